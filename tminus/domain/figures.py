"""Finding the figures in a model's answer that it was never given."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

_FIGURE = re.compile(r"(?<![\d.])(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,15})(?:\.\d{1,6})?")
_IN_A_LIST = re.compile(r"\d{1,15}(?:\.\d{1,6})?")
_DAYS_IN_A_MONTH = 31


def unchecked(answer: str, sources: Iterable[str]) -> list[str]:
    """A rounded figure counts as given. Bare whole numbers up to 31 pass: they are mostly days and list marks."""
    given = {
        _value(figure) for text in sources for pattern in (_FIGURE, _IN_A_LIST) for figure in pattern.findall(text)
    }
    rounded = {value.quantize(step, ROUND_HALF_UP) for value in given for step in (Decimal(1), Decimal("0.1"))}
    known = given | rounded
    own = (each[0] for each in _FIGURE.finditer(answer) if _value(each[0]) not in known and not _is_small(each))
    return list(dict.fromkeys(own))


def _is_small(figure: re.Match[str]) -> bool:
    is_money = figure.start() > 0 and unicodedata.category(figure.string[figure.start() - 1]) == "Sc"
    return figure[0].isdecimal() and int(figure[0]) <= _DAYS_IN_A_MONTH and not is_money


def _value(figure: str) -> Decimal:
    return Decimal(figure.replace(",", ""))
