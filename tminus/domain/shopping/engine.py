"""Visibility, eligibility, price, fulfilment, quote. The same input gives the same decision, byte for byte."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from tminus.domain import words
from tminus.domain.money import Currency
from tminus.domain.shopping.cart import Plan, Profile
from tminus.domain.shopping.diet import against_diet, against_note, ruled_out
from tminus.domain.shopping.listing import NOBODY, Item, Stock, admits
from tminus.domain.shopping.reasons import Reason, reason
from tminus.domain.shopping.rules import Delivery, ShopRules

Verdict = Literal["valid", "blocked", "quote_required"]


@dataclass(frozen=True)
class Given:
    today: date
    currency: Currency
    rules: ShopRules
    deliveries: Sequence[Delivery]
    """Empty where the store's own checkout decides."""
    items: Mapping[int, Item]
    stock: Mapping[int, Stock]
    shopper: Profile
    lapsed: Collection[int] = ()
    """Items whose reservation has run out."""


@dataclass(frozen=True, slots=True)
class Line:
    id: int
    item: Item | None
    """`None` for what the shopper may not see."""
    quantity: int
    unit_price: Decimal
    short: int
    reasons: tuple[Reason, ...]

    @property
    def total(self) -> Decimal:
        return self.unit_price * self.quantity

    @property
    def title(self) -> str:
        return self.item.title if self.item else "A product that is no longer sold"

    @property
    def blocked(self) -> bool:
        return any(each.severity == "blocking" for each in self.reasons)


@dataclass(frozen=True, slots=True)
class Fulfilment:
    method: str
    on: date
    hours: str
    fee: Decimal
    collected: bool


@dataclass(frozen=True)
class Decision:
    lines: tuple[Line, ...]
    fulfilment: Fulfilment | None
    subtotal: Decimal
    total: Decimal
    budget: Decimal | None
    remaining: Decimal | None
    reasons: tuple[Reason, ...]
    """Those of the whole. Each line has its own."""

    @property
    def every_reason(self) -> list[Reason]:
        return [*(each for line in self.lines for each in line.reasons), *self.reasons]

    @property
    def verdict(self) -> Verdict:
        if any(each.severity == "blocking" for each in self.every_reason):
            return "blocked"
        return "quote_required" if any(each.code == "QUOTE_REQUIRED" for each in self.every_reason) else "valid"

    @property
    def id(self) -> str:
        """Of what would be bought, and on what terms. Another shopper's purchase does not change it."""
        lines = [(line.id, line.quantity, str(line.unit_price)) for line in self.lines]
        return "d" + hashlib.sha256(repr((lines, self.fulfilment, self.verdict)).encode()).hexdigest()[:16]

    def obstacles(self, item_id: int) -> list[Reason]:
        """What keeps that line out of a cart."""
        own = (each for line in self.lines if line.id == item_id for each in line.reasons)
        found = [each for each in (*own, *self.reasons) if each.severity == "blocking" or each.code == "QUOTE_REQUIRED"]
        return sorted(found, key=lambda each: each.severity != "blocking")


def decide(plan: Plan, given: Given, spent: Decimal = Decimal(0)) -> Decision:
    """`spent` is what the budget must cover besides."""
    lines = list(_lines(plan, given))
    subtotal = given.currency.round(sum((line.total for line in lines), Decimal(0)))
    quote = _quote(plan, subtotal, given)
    quoted = bool(quote) or any(each.code == "QUOTE_REQUIRED" for line in lines for each in line.reasons)
    if quoted:
        # The merchant may make it or order it in, and sets the price and the day.
        lines = [replace(line, reasons=tuple(map(_left_to_the_merchant, line.reasons))) for line in lines]
    lines, fulfilment, undelivered = _fulfil(lines, None if quoted else plan.within_days, given)
    total = subtotal + (fulfilment.fee if fulfilment else 0)
    budget = min((each for each in (given.shopper.budget, plan.budget) if each is not None), default=None)
    # A plan's own budget is for the plan. The shopper's is for all that they buy.
    limits = ((given.shopper.budget, spent), (plan.budget, 0))
    left = min((limit - used - total for limit, used in limits if limit is not None), default=None)
    reasons = [*undelivered, *quote]
    if budget is not None and left is not None and left < 0:
        text = f"It is {given.currency.show(-left)} over the budget of {given.currency.show(budget)}."
        over = reason("OVER_BUDGET", "blocking", text)
        reasons.append(replace(over, severity="informative", text=f"At list prices: {text}") if quoted else over)
    return Decision(tuple(lines), None if quoted else fulfilment, subtotal, total, budget, left, tuple(reasons))


def visible(item: Item | None, shopper: Profile) -> Item | None:
    return item if item and admits(item.listing.visible_to, shopper.groups) else None


def eligibility(item: Item, shopper: Profile) -> list[Reason]:
    listing, found = item.listing, []
    if not admits(listing.sold_to, shopper.groups):
        how = "is not sold online" if NOBODY in listing.sold_to else "needs an access code"
        found.append(reason("NOT_ELIGIBLE", "blocking", f"{item.title} {how}."))
    if listing.min_age and (shopper.age or 0) < listing.min_age:
        found.append(reason("NOT_ELIGIBLE", "blocking", f"{item.title} is for buyers of {listing.min_age} or over."))
    known, described = (listing.allergens, listing.suitable_for), f"{item.title}, {listing.ingredients}"
    clashes = [against_diet(diet, *known) for diet in shopper.diets]
    clashes += [against_note(thing, described, *known) for thing in ruled_out(shopper.notes)]
    return found + [reason("DIETARY_CONFLICT", "blocking", f"{item.title} {clash}.") for clash in clashes if clash]


def free_units(item: Item, stock: Mapping[int, Stock], taken: Mapping[int, int] | None = None) -> int | None:
    """A bundle has as many as its scarcest part allows."""
    counts = [
        max(free - (taken or {}).get(part, 0), 0) // each
        for part, each in item.parts
        if (free := stock[part].free) is not None
    ]
    return min(counts, default=None)


def stale_for(item: Item, stock: Mapping[int, Stock], rules: ShopRules, today: date) -> int | None:
    """The age of its count in days, if that is more than the merchant trusts."""
    counted = (stock[part].counted_on for part, _ in item.parts if stock[part].on_hand is not None)
    age = max(((today - day).days for day in counted if day), default=0)
    return age if age > (item.listing.stock_trusted_days or rules.stock_trusted_days) else None


def _lines(plan: Plan, given: Given) -> Iterator[Line]:
    wanted = [(key, visible(given.items.get(key), given.shopper), units) for key, units in sorted(plan.lines.items())]
    used: Counter[int] = Counter()
    for _, item, quantity in wanted:
        used.update({part: each * quantity for part, each in item.parts} if item else {})
    for key, item, quantity in wanted:
        if item is None:
            gone = reason("NOT_ELIGIBLE", "blocking", "It is no longer sold.", "Take it out.")
            yield Line(key, None, quantity, Decimal(0), 0, (gone,))
            continue
        free = free_units(item, given.stock, {part: used[part] - each * quantity for part, each in item.parts})
        reasons = [*eligibility(item, given.shopper), *_stock(item, quantity, free, given)]
        if quantity >= (least := min(item.listing.quote_from or 10**9, given.rules.most_units + 1)):
            reasons.append(reason("QUOTE_REQUIRED", "conditional", f"From {least:,} up, {item.title} needs a quote."))
        short = 0 if free is None else max(quantity - free, 0)
        yield Line(key, item, quantity, item.unit_price(quantity, given.currency), short, tuple(reasons))


def _stock(item: Item, quantity: int, free: int | None, given: Given) -> Iterator[Reason]:
    if item.id in given.lapsed:
        yield reason("RESERVATION_EXPIRED", "informative", f"The reservation of {item.title} has run out.")
    # Past `most_units` the merchant answers, so the count cannot be found by asking for more and more.
    if free is None or quantity > given.rules.most_units:
        return
    low = free <= given.rules.low_stock
    if free < quantity:
        there = (
            "is out of stock" if not free else f"has only {free} left" if low else f"has fewer than {quantity:,} left"
        )
        yield reason("OUT_OF_STOCK", "blocking", f"{item.title} {there}.")
    elif age := stale_for(item, given.stock, given.rules, given.today):
        text = f"The stock of {item.title} was counted {words.count(age, 'day')} ago, too long to rely on."
        yield reason("STOCK_STALE", "blocking", text)
    elif low:
        yield reason("LOW_STOCK", "informative", f"{item.title} has only {free} left.")


def _quote(plan: Plan, subtotal: Decimal, given: Given) -> list[Reason]:
    over = given.rules.quote_over
    causes = ["Custom work needs a quote."] if plan.customisation else []
    causes += [f"An order over {given.currency.show(over)} needs a quote."] if over and subtotal > over else []
    return [reason("QUOTE_REQUIRED", "conditional", text) for text in causes]


def _left_to_the_merchant(each: Reason) -> Reason:
    if each.code not in ("OUT_OF_STOCK", "STOCK_STALE"):
        return each
    return replace(each, severity="conditional", next_step="The merchant settles this in the quote.")


def _fulfil(lines: list[Line], within: int | None, given: Given) -> tuple[list[Line], Fulfilment | None, list[Reason]]:
    """By the method that the shopper chose, or else the first of the merchant's that can bring it all."""
    shopper, items = given.shopper, [line.item for line in lines if line.item]
    if not (given.deliveries and items):
        return lines, None, []
    methods = [each for each in given.deliveries if each.delivery_method == shopper.delivery] or given.deliveries

    def arrives(method: Delivery, some: Sequence[Item]) -> date | None:
        day = method.first_day(given.today + timedelta(max(item.listing.ready_in_days for item in some)))
        carried = all(admits(item.listing.delivery_methods, [method.delivery_method.casefold()]) for item in some)
        in_time = within is None or (day - given.today).days <= within
        return day if carried and in_time and method.serves(shopper.postcode) is not False else None

    for method in methods:
        if day := arrives(method, items):
            fee = given.currency.round(method.fee)
            text, step = (
                f"{method.delivery_method} is for some postcodes only.",
                "The shopper gives theirs on the page.",
            )
            unsure = [] if method.serves(shopper.postcode) else [reason("UNDELIVERABLE", "conditional", text, step)]
            return lines, Fulfilment(method.delivery_method, day, method.hours, fee, not method.areas), unsure
    when = "" if within is None else f" within {words.count(within, 'day')}"
    marked = [
        replace(line, reasons=(*line.reasons, reason("UNDELIVERABLE", "blocking", text)))
        if line.item and not any(arrives(method, [line.item]) for method in methods)
        else line
        for line in lines
        for text in [f"{line.title} cannot reach the shopper{when}."]
    ]
    apart = reason("UNDELIVERABLE", "blocking", f"No one delivery method can bring all of these{when}.")
    return marked, None, [apart] if marked == lines else []
