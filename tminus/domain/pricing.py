"""Sale prices: the event's discount, unless a limit, the stock or the margin says otherwise."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_CEILING, Decimal, InvalidOperation

from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.money import LARGEST_AMOUNT, Currency
from tminus.domain.outlook import Cover
from tminus.domain.proposal import Change, Draft, Evidence, Line
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store

MOST_DRAFTS = 3


class PriceLine(Line):
    before: Decimal
    after: Decimal
    expected: int
    """Units expected to sell during the event."""


class PriceChange(Change[PriceLine]):
    starts_at: datetime
    ends_at: datetime
    discount: Decimal
    cap: Decimal | None = None
    """The merchant's "no more than", from an earlier draft."""
    draft_number: int = 1


@dataclass(frozen=True, order=True)
class Floor:
    price: Decimal
    limit: str


def discounted(price: Decimal, discount: Decimal, currency: Currency) -> Decimal:
    return currency.round(price * (100 - discount) / 100)


class Floors:
    """The lowest price that each of the store's limits allows."""

    def __init__(self, store: Store, cap: Decimal | None = None) -> None:
        settings = store.settings
        self.currency, self.tax = store.currency, store.tax_included
        self.margin, self.deepest = settings.margin_floor, settings.deepest_discount
        self.by_margin = f"your margin floor of {words.percent(self.margin)}"
        self.by_depth = f"your deepest discount of {words.percent(self.deepest)}"
        if cap is not None and cap < self.deepest:
            self.deepest, self.by_depth = cap, f'your "no more than {words.percent(cap)}"'

    def of(self, price: Decimal, cost: Decimal | None) -> Floor:
        floor = Floor(self.currency.round(price * (100 - self.deepest) / 100, ROUND_CEILING), self.by_depth)
        if cost is None:
            return floor
        lowest = cost * (100 + self.tax) / (100 - self.margin)
        return max(floor, Floor(self.currency.round(lowest, ROUND_CEILING), self.by_margin))

    def margin_at(self, price: Decimal, cost: Decimal) -> int:
        return round(100 - cost * (100 + self.tax) / price)


def why_short(cover: Cover, declined: Mapping[int, str]) -> str:
    """`declined` says, by product, what became of an order that was not placed."""
    stock = (
        f"Only {cover.stock:,} expected in stock at the start, and the event would sell about {cover.demand:,}."
        if cover.stock
        else "None expected in stock at the start."
    )
    return f"{declined.get(cover.product.id, '')} {stock}".strip()


def plan_prices(
    terms: PriceChange, covers: Iterable[Cover], declined: Mapping[int, str], store: Store, basis: Evidence
) -> Draft[PriceChange]:
    floors, currency = Floors(store, terms.cap), store.currency
    off = f"{words.percent(terms.discount)} off"
    lines, left_out, short = [], [], 0
    for cover in covers:
        product, before = cover.product, cover.product.price
        if not before:
            left_out.append(Line.of(product, "It has no price."))
            continue
        if cover.short:
            short += 1
            left_out.append(Line.of(product, why_short(cover, declined)))
            continue
        wanted, floor = discounted(before, terms.discount, currency), floors.of(before, product.cost)
        after = max(wanted, floor.price)
        if after >= before:
            cause = f"Any cut would break {floor.limit}." if wanted < before else f"{off} rounds to nothing."
            left_out.append(Line.of(product, cause))
            continue
        flag, why = None, f"{off}."
        only_rounding = floor.limit == floors.by_depth and floors.deepest >= terms.discount
        if after > wanted and not only_rounding:
            flag, why = (
                "Smaller discount",
                f"{off} would be {currency.show(wanted)}, which breaks {floor.limit}.",
            )
        if product.cost is None:
            flag, why = "Cost unknown", f"{why} The margin could not be checked."
        else:
            why += f" Costs {currency.show(product.cost)}, leaving a {floors.margin_at(after, product.cost)}% margin."
        lines.append(PriceLine.of(product, why, flag=flag, before=before, after=after, expected=cover.demand))
    lines.sort(key=lambda line: -line.expected * line.after)
    left_out.sort(key=lambda line: line.product_id not in declined)
    return Draft(terms.with_lines(lines), _explain(terms, store, basis, short), left_out)


def _explain(terms: PriceChange, store: Store, basis: Evidence, short: int) -> Evidence:
    evidence = basis.model_copy(deep=True)
    if store.tax_included:
        assumed = " That is an assumption: set tax_included." if store.settings.tax_included is None else ""
        evidence.notes.insert(
            0,
            f"Margins are worked out without the {words.percent(store.tax_included)} tax in your prices.{assumed}",
        )
    if terms.cap is not None:
        evidence.notes.insert(
            0, f"Draft {terms.draft_number} follows your note: no more than {words.percent(terms.cap)} off."
        )
    if short:
        evidence.warnings.append(
            f"{words.count(short, 'product')} will not be discounted, for lack of stock to cover the event."
        )
    return evidence


def sale_terms(event: Event, store: Store, cap: Decimal | None = None, draft_number: int = 1) -> PriceChange:
    return PriceChange(
        starts_at=event.starts_at(store),
        ends_at=event.ends_at(store),
        discount=event.discount if cap is None else min(cap, event.discount),
        cap=cap,
        draft_number=draft_number,
    )


def with_price(line: PriceLine, typed: str, currency: Currency) -> PriceLine | None:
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
    edited = {
        "after": currency.round(price),
        "flag": "Edited",
        "why": f"Edited from {currency.show(line.after)}.",
    }
    return line.model_copy(update=edited) if price < line.before else None


def check_prices(change: PriceChange, costs: Mapping[int, Decimal | None], store: Store) -> None:
    floors, show = Floors(store), store.currency.show
    broken = [
        f"{line.sku} at {show(line.after)} breaks {floor.limit}: the lowest price allowed is {show(floor.price)}."
        for line in change.lines
        if line.after < (floor := floors.of(line.before, costs.get(line.product_id))).price
    ]
    if broken:
        more = f" So do {len(broken) - 3:,} more." if len(broken) > 3 else ""
        raise Refusal(" ".join(broken[:3]) + more)


_PERCENT = r"(\d{1,2}(?:[.,]\d{1,2})?)\s*(?:%|per\s?cent)"
_AT_MOST = (
    r"(?:no|not|nothing|never|don['’]?t)\b[\w ]{0,20}?\b(?:more than|deeper than|higher than|over|above|beyond|exceed)"
    r"|at most|up to|max(?:imum)?(?: of| discount(?: of)?)?|cap(?:ped)?(?: it)?(?: at)?|limit(?: it)?(?: to)?"
    r"|only|try|make it"
)
_CAP = re.compile(
    rf"\b(?:{_AT_MOST})[ :.]*{_PERCENT}(?! margin)"
    rf"|\b{_PERCENT}(?: off)? (?:max|at most|tops|or less|instead|is enough)"
    rf"|^{_PERCENT}(?: off)?\.?$",
    re.IGNORECASE,
)


def cap_in(reason: str) -> Decimal | None:
    """The deepest discount that a rejection's reason allows, if it names one: "no more than 15%"."""
    found = _CAP.search(reason.strip())
    if found is None:
        return None
    return Decimal(next(number for number in found.groups() if number).replace(",", ".")) or None
