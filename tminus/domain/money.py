"""Exact money: amounts are `Decimal`, and a currency knows how to round and show them."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, cached_property, lru_cache

from babel import Locale
from babel.numbers import get_currency_precision

LARGEST_AMOUNT = Decimal(10**12)


@dataclass(frozen=True)
class Currency:
    code: str
    locale: str = "en"

    @cached_property
    def unit(self) -> Decimal:
        """The smallest amount: 0.01 for pounds, 1 for yen, 0.001 for Kuwaiti dinar."""
        return Decimal(1).scaleb(-get_currency_precision(self.code))

    def round(self, amount: Decimal, rounding: str = ROUND_HALF_UP) -> Decimal:
        return amount.quantize(self.unit, rounding)

    def exact(self, amount: Decimal) -> Decimal:
        """With the currency's usual decimals, or more where the amount has them, as a unit cost may."""
        rounded = self.round(amount)
        return rounded if rounded == amount else amount.normalize()

    def show(self, amount: Decimal) -> str:
        return _formatted(self, amount)


@lru_cache(20_000)
def _formatted(currency: Currency, amount: Decimal) -> str:
    """Kept, since a shop has few distinct prices and Babel is slow."""
    locale = _locale(currency.locale)
    return str(
        locale.currency_formats["standard"].apply(amount, locale, currency=currency.code, decimal_quantization=False)
    )


_locale = cache(Locale.parse)
