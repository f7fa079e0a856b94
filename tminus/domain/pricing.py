"""Sale prices: the event's discount, unless a limit, the stock or the margin says otherwise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.charts import Charts
from tminus.domain.outlook import Cover, Outlook
from tminus.domain.price_groups import DEEPER_CUT, IN_ANOTHER_SALE, LOWER_PRIOR, NO_COST, SHORT, SMALLER
from tminus.domain.prices import Floors, PriceChange, SaleLine, discounted, with_ending
from tminus.domain.proposal import Draft, Evidence, Line, Suggestion
from tminus.domain.store import Store
from tminus.domain.wishes import Wishes

PRIOR_PRICE_DAYS = 30
SMALLEST_DISCOUNT = 5
"""Where the stock allows less than this, there is none."""
OVERSTOCK_DAYS = 180
OVERSTOCK_EXTRA = 15
"""Points of discount, on top of the event's."""
DEEPER = "deeper cuts"
"""The edit that takes them all."""


@dataclass(frozen=True)
class Circumstances:
    declined: Mapping[int, str]
    """By product, what became of an order that was not placed."""
    code: Decimal
    """The percent that a discount code takes off on top."""
    prior: Mapping[int, Decimal]
    """Each product's lowest price in the 30 days before the start, where that is known."""
    already: Mapping[int, Decimal]
    """Prices that another sale sets from the first moment to the last."""
    later_events: Sequence[Event] = ()


def sale_terms(event: Event, store: Store, wishes: Wishes, draft_number: int = 1) -> PriceChange:
    return PriceChange(
        event_id=event.id,
        starts_at=event.starts_at(store),
        ends_at=event.ends_at(store),
        discount=min(wishes.max_discount or event.discount, event.discount),
        wishes=wishes,
        draft_number=draft_number,
    )


def why_short(cover: Cover, declined: Mapping[int, str]) -> str:
    stock = (
        f"Only {cover.stock:,} expected in stock at the start, and the event would sell about {cover.demand:,}."
        if cover.stock
        else "None expected in stock at the start."
    )
    return f"{declined.get(cover.product.id, '')} {stock}".strip()


def spoils(earlier: Event, later: Event) -> str | None:
    """Under the prior-price rule, a sale lowers the "was" price of any that starts within 30 days of it."""
    within = earlier.first_day < later.first_day <= earlier.last_day + timedelta(PRIOR_PRICE_DAYS)
    same_products = None in (earlier.tag, later.tag) or earlier.tag == later.tag
    if not (within and same_products and 0 < earlier.discount <= later.discount):
        return None
    left = (later.discount - earlier.discount) / (100 - earlier.discount)
    return (
        f'{earlier.name} spoils {later.name}: its sale prices become that event\'s "was" prices, '
        f"so {words.percent(later.discount)} off could be announced only as {left:.0%}."
    )


def plan_prices(
    outlook: Outlook, event: Event, terms: PriceChange, covers: Sequence[Cover], given: Circumstances
) -> Draft[PriceChange]:
    store = outlook.store
    floors = Floors(store, given.code, terms.wishes.max_discount)
    planned = [_price(cover, terms, store, floors, given) for cover in covers]
    lines = sorted(
        (line for line in planned if isinstance(line, SaleLine)), key=lambda line: -line.baseline * float(line.after)
    )
    left_out = [line for line in planned if not isinstance(line, SaleLine)]
    left_out.sort(key=lambda line: line.product_id not in given.declined)
    short = {cover.product.id for cover in covers if cover.short}
    evidence = _explain(outlook, event, lines, given, sum(line.product_id in short for line in left_out))
    if len(covers) == sum(
        event.covers(product) and not aside for product, aside in zip(outlook.products, outlook.aside, strict=True)
    ):
        left_out += [
            Line.of(each, why)
            for each, why in zip(outlook.products, outlook.aside, strict=True)
            if why and event.covers(each)
        ]
    return Draft(terms.with_lines(lines), evidence, left_out)


def _price(cover: Cover, terms: PriceChange, store: Store, floors: Floors, given: Circumstances) -> Line:
    product, before, currency, discount = cover.product, cover.product.price, store.currency, terms.discount
    if terms.wishes.skips(product):
        return Line.of(product, "You asked to leave it out.")
    if not before:
        return Line.of(product, "It has no price.")
    flag, why = None, f"{words.percent(discount)} off."
    if cover.short:
        room = ((cover.stock or 0) / cover.baseline - 1) / cover.lift if cover.baseline and cover.lift > 0 else 0
        if room < SMALLEST_DISCOUNT or product.id in given.declined:
            return Line.of(product, why_short(cover, given.declined))
        discount = min(discount, Decimal(int(room)))
        flag, why = SHORT, f"{why_short(cover, {})} That allows {words.percent(discount)} off."

    wanted, floor = discounted(before, discount, currency), floors.of(before, product.cost)
    if max(wanted, floor.price) >= before:
        cause = f"Any cut would break {floor.limit}." if wanted < before else "The discount rounds to nothing."
        return Line.of(product, cause)
    if floor.price > wanted and floor.price - currency.unit >= before * (100 - discount) / 100:
        flag = SMALLER
        why = f"{words.percent(discount)} off would be {currency.show(wanted)}, which breaks {floor.limit}."
    ending = store.settings.price_ending
    after = currency.round(with_ending(max(wanted, floor.price), ending, floor.price, before))
    if product.cost is None:
        flag, why = NO_COST, f"{why} The margin could not be checked."
    else:
        margin = 1 - product.cost / store.without_tax(after)
        why += f" Costs {currency.show(product.cost)}, leaving a margin of {margin:.0%}."

    was: Decimal | None = max(before, product.compare_at or before)
    if store.prior_price_rule:
        was = min(given.prior[product.id], before) if product.id in given.prior else None
        if was is None:
            why += ' Its prior price is unknown, so no "was" price is shown.'
        elif was < before:
            flag, why = flag or LOWER_PRIOR, f"{why} It was {currency.show(was)} within the 30 days before."

    if (already := given.already.get(product.id)) and already <= after:
        flag, why = IN_ANOTHER_SALE, f"{why} Another sale has it at {currency.show(already)}, which holds."

    deeper = None
    if cover.stock and cover.days_of_stock > OVERSTOCK_DAYS and product.cost is not None:
        lowest = max(discounted(before, min(discount + OVERSTOCK_EXTRA, Decimal(99)), currency), floor.price)
        lowest = currency.round(with_ending(lowest, ending, floor.price, before))
        if after - lowest >= before * SMALLEST_DISCOUNT / 100:
            deeper, why = lowest, f"{why} Overstocked ({cover.stock:,}): {currency.show(lowest)} would clear it sooner."
    forecast = {"baseline": round(cover.baseline, 2), "lift": round(cover.lift, 5), "stock": cover.stock}
    return SaleLine.of(
        product,
        why,
        flag=flag,
        before=before,
        after=after,
        was=was,
        cost=product.cost,
        deeper=deeper,
        already=already,
        **forecast,
    )


def with_deeper_cuts(change: PriceChange) -> PriceChange:
    taken = {"flag": DEEPER_CUT, "why": "Cut deeper for overstock, within your limits.", "deeper": None}
    return change.with_lines(
        [line.model_copy(update={"after": line.deeper, **taken}) if line.deeper else line for line in change.lines]
    )


def _explain(outlook: Outlook, event: Event, lines: Sequence[SaleLine], given: Circumstances, short: int) -> Evidence:
    store, evidence = outlook.store, outlook.evidence()
    evidence.charts = Charts(outlook).of(lines)
    if store.tax_included:
        assumed = " That is an assumption: set tax_included." if store.settings.tax_included is None else ""
        tax = words.percent(store.tax_included)
        evidence.notes.insert(0, f"Margins are worked out without the {tax} tax in your prices.{assumed}")
    if given.code:
        evidence.notes.append(f"Your limits also hold after a {words.percent(given.code)} discount code, which stacks.")
    if short:
        evidence.warnings.append(f"{words.count(short, 'product')} will not be discounted, for lack of stock.")
    if store.prior_price_rule:
        evidence.notes.append('Each "was" price is the lowest of the 30 days before, as the EU requires.')
        evidence.warnings += filter(None, (spoils(event, later) for later in given.later_events))
        if unknown := sum(line.was is None for line in lines):
            evidence.warnings.append(
                f"The prior price of {words.count(unknown, 'product')} is unknown, with under 30 days of history. "
                'They get their sale price, but no "was" price and no claim in the mail.'
            )
    if overstock := [line for line in lines if line.deeper]:
        tied_up = store.currency.round(
            sum(((line.stock or 0) * (line.cost or Decimal(0)) for line in overstock), Decimal(0))
        )
        text = (
            f"{words.count(len(overstock), 'product')} would still have over {OVERSTOCK_DAYS} days of stock left, "
            f"which ties up {store.currency.show(tied_up)}. "
            f"Up to {OVERSTOCK_EXTRA} points more off would clear it sooner."
        )
        evidence.suggestions.append(Suggestion(text=text, button="Take the deeper cuts", edits={DEEPER: "yes"}))
    return evidence
