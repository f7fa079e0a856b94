"""A price change: its lines, what they should earn, and the floors that they must keep."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal, InvalidOperation

from tminus.domain import words
from tminus.domain.money import LARGEST_AMOUNT, Currency
from tminus.domain.proposal import Change, Figure, Line
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store

ENDING_REACH = Decimal("0.025")
"""An ending may move a price by this share of it, and no further."""


class PriceLine(Line):
    before: Decimal
    after: Decimal
    was: Decimal | None = None
    """The price that shoppers may be shown as the former one."""


class SaleLine(PriceLine):
    cost: Decimal | None
    baseline: float
    """Units expected during the event at the regular price."""
    lift: float
    stock: int | None
    deeper: Decimal | None = None
    """The price suggested for overstock."""
    already: Decimal | None = None
    """The price that another sale gives it on all of these days."""

    def units(self, price: Decimal) -> int:
        price = min(price, self.already or price)
        wanted = round(self.baseline * (1 + self.lift * float(100 - 100 * price / self.before)))
        return wanted if self.stock is None else min(wanted, self.stock)


class PriceChange(Change[SaleLine]):
    event_id: str
    starts_at: datetime
    ends_at: datetime
    discount: Decimal


@dataclass(frozen=True, slots=True)
class SalePrice:
    after: Decimal
    was: Decimal | None


@dataclass(frozen=True, order=True)
class Floor:
    price: Decimal
    limit: str


def discounted(price: Decimal, discount: Decimal, currency: Currency) -> Decimal:
    return currency.round(price * (100 - discount) / 100)


class Floors:
    """The lowest price that each limit allows, once a discount code of `code` percent has come off it too."""

    def __init__(self, store: Store, code: Decimal = Decimal(0), cap: Decimal | None = None) -> None:
        settings, self._currency = store.settings, store.currency
        with_code = f" with the {words.percent(code)} code" if code else ""
        self._markup = (100 + store.tax_included) * 100, (100 - settings.margin_floor) * (100 - code)
        self._by_margin = f"your margin floor of {words.percent(settings.margin_floor)}{with_code}"
        deepest = f"your deepest discount of {words.percent(settings.deepest_discount)}{with_code}"
        self._depths = [(100 - settings.deepest_discount, 100 - code, deepest)]
        if cap is not None:
            self._depths.append((100 - cap, Decimal(100), f'your "no more than {words.percent(cap)}"'))

    def of(self, price: Decimal, cost: Decimal | None) -> Floor:
        lowest = [(price * keep / whole, limit) for keep, whole, limit in self._depths]
        if cost is not None:
            lowest.append((cost * self._markup[0] / self._markup[1], self._by_margin))
        exact, limit = max(lowest)
        return Floor(self._currency.round(exact, ROUND_CEILING), limit)


def with_ending(price: Decimal, ending: Decimal | None, floor: Decimal, below: Decimal) -> Decimal:
    """The nearest price that ends so: 0.99 repeats with each whole unit, and 9 with each ten."""
    if ending is None:
        return price
    step = Decimal(1) if ending < 1 else Decimal(10) ** (ending.adjusted() + 1)
    lower = ((price - ending) / step).to_integral_value(ROUND_FLOOR) * step + ending
    near = [
        each for each in (lower, lower + step) if abs(each - price) <= price * ENDING_REACH and floor <= each < below
    ]
    return min(near, key=lambda each: abs(each - price), default=price)


def with_price(line: SaleLine, typed: str, currency: Currency) -> SaleLine | None:
    try:
        price = Decimal(typed)
        valid = 0 <= price < LARGEST_AMOUNT and price == currency.round(price)
    except InvalidOperation:
        valid = False
    if not valid:
        raise Refusal(f'{line.sku}: "{typed}" is not a price in {currency.code}. Write it like {line.after}.')
    if price > line.before:
        raise Refusal(f"{line.sku}: a sale cannot raise a price. The most allowed is {currency.show(line.before)}.")
    if price == line.after:
        return line
    why = f"Edited from {currency.show(line.after)}."
    edited = {"after": currency.round(price), "flag": "Edited", "why": why, "deeper": None}
    return line.model_copy(update=edited) if price < line.before else None


def check_prices(change: PriceChange, costs: Mapping[int, Decimal | None], store: Store, code: Decimal) -> None:
    floors, show = Floors(store, code), store.currency.show
    broken = [
        f"{line.sku} at {show(line.after)} breaks {floor.limit}: the lowest price allowed is {show(floor.price)}."
        for line in change.lines
        if line.after < (floor := floors.of(line.before, costs.get(line.product_id))).price
    ]
    if broken:
        more = f" So do {len(broken) - 3:,} more." if len(broken) > 3 else ""
        raise Refusal(" ".join(broken[:3]) + more)


@dataclass(frozen=True)
class Outcome:
    """Margins are before tax, on the lines whose cost is known."""

    units: int
    takings: Decimal
    margin: Decimal


def outcome(change: PriceChange, store: Store, on_sale: bool, lifted: bool) -> Outcome:
    units, takings, costed_takings, costs = 0, Decimal(0), Decimal(0), Decimal(0)
    for line in change.lines:
        sold, price = line.units(line.after if lifted else line.before), line.after if on_sale else line.before
        price = min(price, line.already or price)
        units, takings = units + sold, takings + sold * price
        if line.cost is not None:
            costed_takings, costs = costed_takings + sold * price, costs + sold * line.cost
    return Outcome(
        units, store.currency.round(takings), store.currency.round(store.without_tax(costed_takings) - costs)
    )


def against_doing_nothing(change: PriceChange, store: Store) -> tuple[Outcome, Outcome, list[Figure]]:
    show = store.currency.show
    nothing, sale, unlifted = (outcome(change, store, *case) for case in ((False, False), (True, True), (True, False)))
    figures = [
        Figure(label="Units", without=f"{nothing.units:,}", with_it=f"{sale.units:,}"),
        Figure(label="Takings", without=show(nothing.takings), with_it=show(sale.takings)),
        Figure(label="Margin", without=show(nothing.margin), with_it=show(sale.margin)),
    ]
    if nothing.units and unlifted.margin > 0:
        needed, expected = nothing.margin / unlifted.margin - 1, sale.units / nothing.units - 1
        lift = f"{needed:+.0%} needed, {expected:+.0%} expected"
        figures.append(Figure(label="Extra units to break even", without="", with_it=lift))
    return nothing, sale, figures if nothing.units else []
