"""Finding the figures in a model's answer that it was never given."""

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

_FIGURE = re.compile(r"(?<![\d.])(?:\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,15})(?:\.\d{1,6})?")
_IN_A_LIST = re.compile(r"\d{1,15}(?:\.\d{1,6})?")
_DAYS_IN_A_MONTH = 31


def unchecked(answer: str, sources: Iterable[str]) -> list[str]:
    """A rounded figure counts as given. Whole numbers up to 31 pass: they are mostly days, counts and list marks."""
    given = {
        _value(figure) for text in sources for pattern in (_FIGURE, _IN_A_LIST) for figure in pattern.findall(text)
    }
    rounded = {value.quantize(step, ROUND_HALF_UP) for value in given for step in (Decimal(1), Decimal("0.1"))}
    known = given | rounded | set(map(Decimal, range(_DAYS_IN_A_MONTH + 1)))
    return list(dict.fromkeys(figure for figure in _FIGURE.findall(answer) if _value(figure) not in known))


def _value(figure: str) -> Decimal:
    return Decimal(figure.replace(",", ""))
