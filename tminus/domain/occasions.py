"""The retail events of a country, as suggestions for its calendar."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import holidays
from dateutil.easter import easter
from dateutil.relativedelta import SU, TH, relativedelta

_MOTHERS_DAY = {
    **dict.fromkeys(("ES", "PT", "HU", "LT"), (5, SU(1))),
    **dict.fromkeys(("SE", "FR"), (5, SU(-1))),
    **dict.fromkeys(
        ("US", "CA", "AU", "NZ", "DE", "AT", "CH", "IT", "NL", "BE", "DK", "FI", "CZ", "BR", "JP", "IN", "SG", "ZA"),
        (5, SU(2)),
    ),
    "NO": (2, SU(2)),
    "AR": (10, SU(3)),
}
_FATHERS_DAY = {
    **dict.fromkeys(("US", "CA", "GB", "IE", "FR", "NL", "JP", "IN", "SG", "ZA", "MX", "AR"), (6, SU(3))),
    **dict.fromkeys(("AU", "NZ"), (9, SU(1))),
    **dict.fromkeys(("SE", "NO", "FI"), (11, SU(2))),
    "BR": (8, SU(2)),
}
_FIXED = (
    ("Mother's Day", 5, 10, ("MX",)),
    ("Mother's Day", 5, 26, ("PL",)),
    ("Father's Day", 3, 19, ("ES", "IT", "PT")),
    ("Singles' Day", 11, 11, ("CN", "SG", "MY", "HK", "TW")),
    ("Sinterklaas", 12, 5, ("NL", "BE")),
    ("Halloween", 10, 31, ("US", "CA", "GB", "IE")),
)
_PUBLIC_HOLIDAYS = ("Diwali", "Deepavali", "Chinese New Year", "Lunar New Year", "Eid al-Fitr")
_US_HOLIDAYS = ("Memorial Day", "Independence Day", "Labor Day")


@dataclass(frozen=True)
class Occasion:
    name: str
    first_day: date
    last_day: date


@lru_cache(64)
def occasions(country: str, today: date) -> list[Occasion]:
    """Those that start within a year."""
    every = (each for year in (today.year, today.year + 1) for each in _of_year(country, year))
    return sorted((each for each in every if 0 < (each.first_day - today).days <= 365), key=lambda each: each.first_day)


def _of_year(country: str, year: int) -> Iterator[Occasion]:
    black_friday = date(year, 11, 1) + relativedelta(weekday=TH(4)) + timedelta(1)
    yield Occasion("Black Friday", black_friday, black_friday + timedelta(3))
    if country in ("GB", "IE", "CA", "AU", "NZ"):
        yield Occasion("Boxing Day", date(year, 12, 26), date(year, 12, 31))
    yield Occasion("Christmas", date(year, 12, 8), date(year, 12, 17))
    # Gifts are bought beforehand, so these run through the week before the day.
    for name, day in _gift_days(country, year):
        yield Occasion(name, day - timedelta(7), day - timedelta(1))
    if country == "US":
        for name in _US_HOLIDAYS:
            day = holidays.country_holidays("US", years=year, observed=False).get_named(name)[0]
            yield Occasion(name, day - timedelta(3), day)


def _gift_days(country: str, year: int) -> Iterator[tuple[str, date]]:
    yield "Valentine's Day", date(year, 2, 14)
    if country in ("GB", "IE"):
        yield "Mother's Day", easter(year) - timedelta(21)
    for name, rules in (("Mother's Day", _MOTHERS_DAY), ("Father's Day", _FATHERS_DAY)):
        if country in rules:
            month, sunday = rules[country]
            day = date(year, month, 1) + relativedelta(day=31 if sunday.n == -1 else 1, weekday=sunday)
            is_pentecost = (country, day) == ("FR", easter(year) + timedelta(49))
            yield name, day + timedelta(7 if is_pentecost else 0)
    yield from ((name, date(year, month, day)) for name, month, day, countries in _FIXED if country in countries)
    if country in holidays.list_supported_countries():
        public = holidays.country_holidays(country, years=year, language="en_US", observed=False)
        for name in _PUBLIC_HOLIDAYS:
            if days := public.get_named(name, lookup="istartswith"):
                yield name, min(days)
