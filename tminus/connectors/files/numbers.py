"""Numbers as people and spreadsheets write them. The decimal mark is settled for a file as a whole."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from babel.numbers import get_currency_symbol

from tminus.domain.money import Currency

_SURELY_DECIMAL = re.compile(
    r"(?:^|[^\d.,])(?:0?|\d{4,})([.,])\d+(?![\d.,])|([.,])(?:\d{1,2}|\d{4,})(?![\d.,])|[.,]\d{3}([.,])"
)
_SHAPES = {
    ".": re.compile(r"(\d{1,3}(?:[, '’]\d{2,3})*[, '’]\d{3}|\d*)(?:\.(\d*))?"),
    ",": re.compile(r"(\d{1,3}(?:[. '’]\d{3})+|\d*)(?:,(\d*))?"),
}
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?[eE][+-]?\d{1,2}")
_THREE_DECIMALS_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Numbers:
    def __init__(self, cells: Iterable[str], delimiter: str, currency: Currency) -> None:
        self._currency = currency
        symbols = {get_currency_symbol(currency.code, locale) for locale in ("en", currency.locale)}
        symbols |= {currency.code, *(symbol[-1] for symbol in symbols if not symbol[-1].isalpha())}
        self._symbol = re.compile("|".join(map(re.escape, sorted(symbols, key=len, reverse=True))), re.IGNORECASE)
        marks = [mark for cell in cells if (mark := self._decimal_mark(cell))]
        self._mark = max(".,", key=marks.count) if marks else "." if delimiter == "," else None

    @staticmethod
    def _decimal_mark(cell: str) -> str | None:
        found = _SURELY_DECIMAL.search(cell)
        mark = next(group for group in found.groups() if group) if found else None
        return mark if mark and cell.count(mark) == 1 else None

    def read(self, cell: str) -> Decimal:
        """Raises `ValueError` with the rest of a sentence about the cell."""
        text = self._symbol.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-")).strip()
        signed = re.fullmatch(r"-([^-]*)|([^-]*)-|\((.*)\)", text)
        digits = (
            next(group for group in signed.groups() if group is not None) if signed else text.removeprefix("+")
        ).strip()
        if _EXPONENT.fullmatch(digits):
            return Decimal(digits.replace(",", ".")) * (-1 if signed else 1)
        if self._mark is None and _THREE_DECIMALS_OR_THOUSANDS.fullmatch(digits):
            raise ValueError(
                "could have decimals or thousands. Write it without a thousands separator, or with two or four decimals"
            )
        found = _SHAPES[self._mark or "."].fullmatch(digits)
        if found is None or not any(found.groups()):
            if any(unicodedata.category(char) == "Sc" for char in digits):
                raise ValueError(f"is not in the store's currency, {self._currency.code}")
            if self._decimal_mark(digits) not in (None, self._mark):
                raise ValueError(f'is not written like the rest of the file, whose decimal mark is "{self._mark}"')
            raise ValueError("is not a number")
        value = Decimal(f"{re.sub(r'[^0-9]', '', found[1]) or 0}.{found[2] or 0}")
        return -value if signed else value
