"""A store, with the money and the time that it keeps."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from babel.core import get_global
from babel.localedata import exists
from babel.numbers import is_currency

from tminus.domain import words
from tminus.domain.money import Currency
from tminus.domain.refusal import Refusal, did_you_mean
from tminus.domain.settings import StoreSettings

_EU = {
    *("AT", "BE", "BG", "CY", "CZ", "DE", "DK", "EE", "ES", "FI", "FR", "GR", "HR", "HU"),
    *("IE", "IT", "LT", "LU", "LV", "MT", "NL", "PL", "PT", "RO", "SE", "SI", "SK"),
}
YEARS = range(1970, 2200)


@dataclass(frozen=True)
class Store:
    id: int
    name: str
    currency_code: str
    timezone: str
    rehearsal: bool
    settings: StoreSettings
    copy_of: int | None = None
    """The store that this one was copied from, to rehearse an event."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def currency(self) -> Currency:
        return _currency(self.currency_code, self.timezone)

    @property
    def country(self) -> str:
        return self.settings.country or _country(self.timezone)

    @property
    def prior_price_rule(self) -> bool:
        rule = self.settings.prior_price_rule
        return self.country in _EU if rule is None else rule

    def without_tax(self, price: Decimal) -> Decimal:
        return price * 100 / (100 + self.tax_included)

    @property
    def tax_included(self) -> Decimal:
        if self.settings.tax_included is not None:
            return self.settings.tax_included
        return Decimal(0 if self.country in ("US", "CA") else 20)

    def at(self, day: date, hour: int = 0) -> datetime:
        """That hour of the store's day. In UTC, where comparing and adding times knows no daylight saving."""
        return datetime.combine(day, time(hour), self.zone).astimezone(UTC)

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def show_time(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{words.day(local)} {local.hour:02}:{local.minute:02}"


@cache
def _country(timezone: str) -> str:
    zone = get_global("zone_aliases").get(timezone, timezone)
    return str(get_global("zone_territories").get(zone, ""))


@cache
def _currency(code: str, timezone: str) -> Currency:
    locale = f"en_{_country(timezone)}"
    return Currency(code, locale if exists(locale) else "en")


def read_currency(text: str) -> str:
    code = text.strip().upper()
    if not is_currency(code):
        raise Refusal(f'"{text}" is not a currency. Use its three-letter code, such as GBP, EUR or USD.')
    return code


def read_timezone(text: str) -> str:
    known = available_timezones()
    for name in known:
        if name.casefold() == text.strip().casefold():
            return name
    hint = did_you_mean(text, known) or " Use a name such as Europe/London or America/New_York."
    raise Refusal(f'"{text}" is not a time zone.{hint}')


def read_day(text: str, what: str) -> date:
    try:
        value = date.fromisoformat(text.strip())
    except ValueError:
        value = date.min
    if value.year not in YEARS:
        raise Refusal(f'{what} "{text}" is not a date. Write it as year-month-day, such as 2027-11-26.')
    return value


def read_time(text: str, zone: ZoneInfo) -> datetime:
    """A typed date or time. Without an offset it is in `zone`."""
    try:
        value = datetime.fromisoformat(text.strip())
    except ValueError:
        value = None
    if value is None or value.year not in YEARS:
        raise Refusal(f'"{text}" is not a date or time. Write 2027-11-26, or 2027-11-26T09:30.')
    return value.replace(tzinfo=value.tzinfo or zone).astimezone(UTC)
