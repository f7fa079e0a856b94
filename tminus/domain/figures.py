"""Finding the figures in a model's answer that it was never given.

A number in a date or a time is no figure. One in a name, like "Set of 12 Mugs", vouches only for that name.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import NamedTuple

from babel.dates import get_month_names

_NUMBER = re.compile(r"\d{1,15}(?:[.,]\d{1,6}){0,5}")
_WRITTEN = (
    (re.compile(r"(\d+|\d{1,3}(,\d{2,3})*,\d{3})(\.\d+)?"), str.maketrans("", "", ",")),
    (re.compile(r"(\d+|\d{1,3}(\.\d{3})+)(,\d+)?"), str.maketrans(",", ".", ".")),
)
"""1,234.50 and 1.234,50."""
_BEFORE = re.compile(r"([^\W\d_]+(?: of)?)([ #-]{0,2})$", re.IGNORECASE)
_AFTER = re.compile(r"[ -]?([^\W\d_]+)(\d?)")
_LIST_MARK = re.compile(r"(?m)^[ #*]{0,9}(\d{1,2})[.)](?=\** \S)|^\| *(\d{1,2}) *(?=\|)")
_NAMES = re.compile(
    r"(^|_)(id|sku|title|name|subject|number|tag|supplier|event|location|email|url|tool|column|more)s?$"
)
"""The fields of a tool's result that hold no amounts."""
_TELLING = 1000
"""From here on a number is not hit by chance, so a year or an order's number may stand alone."""
_LANGUAGES = ("da", "de", "es", "fi", "fr", "it", "nb", "nl", "pl", "pt", "sv")


class _Number(NamedTuple):
    before: str
    value: Decimal
    after: str
    """The words beside it. Both are empty for an amount, which is the same wherever it stands."""


def unchecked(answer: str, sources: Iterable[str], instructions: str = "") -> list[str]:
    """`sources` are what the person said and the tools answered. A figure of theirs may be rounded."""
    given = set(_in_name(instructions)).union(*map(_in_value, sources))
    text, own = _dates().sub(" ", _without_list_marks(answer)), []
    for found in _NUMBER.finditer(text):
        before, after = _beside(found)
        places = [(one, other) for one in ("", before) for other in ("", after)]
        if not any(_Number(one, value, other) in given for value in _readings(found[0]) for one, other in places):
            own.append(found[0])
    return list(dict.fromkeys(own))


def _in_value(value: object, field: str = "") -> Iterator[_Number]:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        if isinstance(columns := value.get("columns"), list) and isinstance(rows := value.get("rows"), list):
            value = value | {
                "rows": [dict(zip(map(str, columns), row, strict=False)) for row in rows if type(row) is list]
            }
        for name, part in value.items():
            yield from _in_name(name)
            yield from _in_value(part, field if _NAMES.search(field) else name)
    elif isinstance(value, list):
        yield from _amount(Decimal(len(value))) if value and isinstance(value[0], dict) and field != "tools" else ()
        for part in value:
            yield from _in_value(part, field)
    elif _NAMES.search(field) or (field == "about" and "." not in str(value)):
        # A result is about a sentence, or else about one thing by its name.
        yield from _in_name(str(value))
    else:
        yield from _in_prose(str(value))


def _in_prose(text: str) -> Iterator[_Number]:
    for date in _dates().finditer(text):
        yield from (_Number("", Decimal(year), "") for year in re.findall(r"\b\d{4}\b", date[0]))
    for found in _NUMBER.finditer(_dates().sub(" ", text)):
        before, after = _beside(found, in_one_word=True) if found[0].isdecimal() else ("", "")
        for value in _readings(found[0])[:1]:
            yield from [_Number(before, value, after)] if (before or after) and value < _TELLING else _amount(value)


def _in_name(text: str) -> Iterator[_Number]:
    for found in _NUMBER.finditer(text):
        before, after = _beside(found)
        for value in _readings(found[0])[:1]:
            if value >= _TELLING:
                yield _Number("", value, "")
            elif before or after:
                yield _Number(before, value, after)


def _amount(value: Decimal) -> list[_Number]:
    rounded = (value.quantize(Decimal(step), ROUND_HALF_UP) for step in ("1", "0.1", "0.01"))
    return [_Number("", each, "") for each in (value, *rounded)]


def _readings(number: str) -> list[Decimal]:
    return [Decimal(number.translate(plain)) for form, plain in _WRITTEN if form.fullmatch(number) and len(number) < 24]


def _beside(found: re.Match[str], in_one_word: bool = False) -> tuple[str, str]:
    """With `in_one_word`, only the letters of a code that it is part of: not the unit of "12kg"."""
    before = _BEFORE.search(found.string[max(found.start() - 40, 0) : found.start()])
    after = _AFTER.match(found.string[found.end() : found.end() + 40])
    if in_one_word:
        before = before if before and before[2] in ("", "-") else None
        after = after if after and after[2] and after.start(1) == 0 else None
    return before[1].lower() if before else "", after[1].lower() if after else ""


def _without_list_marks(answer: str) -> str:
    """A row's first cell is a mark only where the rows count up."""
    last = 0

    def blanked(mark: re.Match[str]) -> str:
        nonlocal last
        if mark[2] and int(mark[2]) not in (1, last + 1):
            return mark[0]
        last = int(mark[1] or mark[2])
        return ""

    return _LIST_MARK.sub(blanked, answer)


@cache
def _dates() -> re.Pattern[str]:
    """Dates and times. English months need their capital, since 12 may run out."""
    english = {*get_month_names("wide", locale="en").values(), *get_month_names("abbreviated", locale="en").values()}
    others = {name for language in _LANGUAGES for name in get_month_names("wide", locale=language).values()}
    month = rf"\b(?:{'|'.join(sorted(english | others))}|Sept)\b"
    day = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th|er|\.(?!\d))?(?![\w%]|[.,]\d)"
    days, year = rf"{day}(?: ?(?:[-–—]|to|and|bis|au|al) ?{day})?", r"(?:,? (?:19|20)\d\d\b)?"
    forms = (
        r"\d{4}-\d\d(?:-\d\d(?:[ T][\d:.]{5,15}(?:[+-]\d\d(?::\d\d)?)?)?)?(?!\d)",
        r"\d\d?(?P<gap>[./])\d\d?(?P=gap)(?:\d\d){1,2}\b|\d\d/\d\d\b",
        r"\d\d?:\d\d(?::\d\d)?|\d\d? ?[ap]m\b|\d\d?(?:st|nd|rd|th)\b",
        rf"{days} (?:of |de )?{month}{year}",
        rf"{month}\.? {days}{year}",
    )
    return re.compile(rf"(?<![\d$£€])(?<!\d[.,])(?:{'|'.join(forms)})")
