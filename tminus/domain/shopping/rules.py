"""What a merchant sets for the whole shop."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from tminus.domain.shopping.listing import NOBODY
from tminus.domain.shopping.typed import Link, Money, Names, Typed, Whole

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def _groups(typed: str) -> dict[str, str]:
    pairs = [re.fullmatch(r"\s*([^=:]*\w)\s*[=:]\s*(\S{6,})\s*", each) for each in re.split("[,;]", typed) if each]
    groups = {pair[1].casefold(): pair[2] for pair in pairs if pair}
    if len(groups) < len(pairs) or NOBODY in groups:
        raise ValueError('write each group with a code of 6 characters or more, like "trade=OAK-2291"')
    return groups


def _with_items(link: str) -> str:
    if "{items}" not in link:
        raise ValueError("it needs {items} where the cart goes")
    return link


def _weekdays(typed: str) -> frozenset[int]:
    days: set[int] = set()
    for part in filter(None, re.split(r"[,;\s]+", re.sub(r"\s*(-|–|\bto\b)\s*", "-", typed.casefold()))):
        if not all(each[:3] in _WEEKDAYS for each in part.split("-")):
            raise ValueError('write it like "Mon-Fri" or "Tue, Sat"')
        first, last = (_WEEKDAYS.index(part.split("-")[end][:3]) for end in (0, -1))
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days or range(7))


def _compact(postcode: str) -> str:
    return re.sub(r"[\W_]", "", postcode).casefold()


class ShopRules(Typed):
    tagline: str = Field("", max_length=200, description="A line under the shop's name")
    stock_trusted_days: Whole = Field(30, ge=1, le=36_500, description="Days for which a stock count is trusted")
    low_stock: Whole = Field(5, ge=0, le=1000, description="At or below this, shoppers are told how many are left")
    most_units: Whole = Field(50, ge=1, le=10_000, description="More of one product than this needs a quote")
    quote_over: Money | None = Field(None, description="An order worth more than this needs a quote")
    groups: Annotated[dict[str, str], BeforeValidator(_groups)] = Field(
        {}, description='Groups of shoppers with their access codes, such as "trade=OAK-2291"'
    )
    tools_off: Names = Field((), description="Tools that agents may not use")
    checkout_url: Annotated[Link, AfterValidator(_with_items)] | None = Field(
        None, description="Your own checkout, with {items} for SKU:quantity pairs. Shopify and WooCommerce need none"
    )
    hold_minutes: Whole = Field(15, ge=1, le=1440, description="How long a reservation lasts")
    hold_units: Whole = Field(5, ge=1, le=1000, description="Most units that one shopper may reserve")
    collect_days: Whole = Field(3, ge=1, le=60, description="Days for which an order's stock is kept once it is ready")
    orders_per_day: Whole = Field(200, ge=1, le=100_000, description="Most unpaid orders that the shop takes in a day")
    quotes_per_day: Whole = Field(
        10, ge=1, le=1000, description="Most requests for a quote in a day, or waiting at once"
    )
    calls_per_minute: Whole = Field(
        120, ge=1, le=10**6, description="Most tool calls by one shopper. One network address gets 25 times that"
    )
    assistant_tokens: Whole = Field(
        500_000, ge=0, le=10**9, description="Most that the assistant uses in a day. 0 is off"
    )
    assistant_dollars: Money = Field(Decimal(2), description="Most that it may cost in a day, in US dollars")


class Delivery(Typed):
    KEY: ClassVar[str] = "delivery_method"

    delivery_method: str = Field(max_length=60, pattern=r"\w", description="Its name, such as Local delivery")
    areas: Names = Field((), description='How its postcodes begin, or "anywhere". Empty: the shopper collects')
    days: Whole = Field(0, ge=0, le=365, description="Days that it takes")
    weekdays: Annotated[frozenset[int], BeforeValidator(_weekdays)] = Field(
        frozenset(range(7)), description="Such as Mon-Fri. Empty: every day"
    )
    hours: str = Field("", max_length=60, description="Its window, such as 8:00 to 12:00")
    fee: Money = Field(Decimal(0), description="What it costs the shopper")

    def serves(self, postcode: str | None) -> bool | None:
        """`None` if that depends on a postcode which is not known."""
        if not self.areas or {"anywhere", "*"} & set(self.areas):
            return True
        return None if not postcode else any(self._within(area, _compact(postcode)) for area in self.areas)

    @staticmethod
    def _within(area: str, postcode: str) -> bool:
        british = re.fullmatch(r"(([a-z]{1,2})\d[a-z\d]?)\d[a-z]{2}", postcode)
        if british and re.fullmatch(r"[a-z]{1,2}(\d[a-z\d]?)?", area):
            # N1 is not N10, and E is not EH.
            return area in (british[1], british[2], re.sub(r"(?<=\d)[a-z]$", "", british[1]))
        return postcode.startswith(_compact(area))

    def first_day(self, ready: date) -> date:
        days = (ready + timedelta(self.days + wait) for wait in range(7))
        return next(day for day in days if day.weekday() in self.weekdays)


class Policy(Typed):
    KEY: ClassVar[str] = "policy"

    policy: str = Field(max_length=80, description="Its subject, such as Returns")
    text: str = Field(max_length=5000, description="What shoppers and their agents are told")


ROWS: dict[str, type[Delivery | Policy]] = {"deliveries": Delivery, "policies": Policy}
MOST_ROWS = 50
COLLECTION = Delivery.read({"delivery_method": "Collection"})


@dataclass(frozen=True)
class Terms:
    """All that the merchant has set, apart from each product's listing."""

    rules: ShopRules
    deliveries: tuple[Delivery, ...] = ()
    policies: tuple[Policy, ...] = ()
