"""How many of each product are needed, and the arithmetic that says so."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np

from tminus.domain import words
from tminus.domain.catalogue import Product, Supplier
from tminus.domain.demand import DORMANT_DAYS, stock_target
from tminus.domain.orders import cannot_order, order_quantity
from tminus.domain.outlook import Outlook
from tminus.domain.proposal import Line
from tminus.domain.timetable import arrival

END_OF_SEASON_COST = 50
"""What a unit left at the end of its season costs, in % of its cost."""


@dataclass(frozen=True, slots=True)
class Need:
    product: Product
    shortfall: int
    quantity: int
    """The shortfall in packs and minimums, or 0 where that is not worth buying."""
    stock: int
    on_order: int
    expected: int
    rate: float
    would_sell: float
    unit_margin: Decimal
    why: str
    flag: str | None


def _cannot_plan(outlook: Outlook, row: int, is_part: bool, asked_for: int) -> str | None:
    product, forecaster = outlook.products[row], outlook.forecaster
    if outlook.aside[row] and not (is_part and product.status == "draft"):
        return outlook.aside[row]
    if row in outlook.parts:
        return "It is a bundle, so its parts are ordered instead."
    if product.status == "discontinued":
        return "It is discontinued."
    if product.on_hand is None:
        return "Its stock is not tracked."
    if forecaster.dormant[row] or (forecaster.borrowed[row] and not forecaster.new[row]):
        unsold = f"not sold for over {DORMANT_DAYS} days" if forecaster.dormant[row] else "never sold"
        asked = f" Shoppers have lately asked for {asked_for:,}." if asked_for else ""
        return f"It has {unsold}.{asked} To order it all the same, add it by editing."
    if forecaster.borrowed[row] and not forecaster.rate[row] and not asked_for:
        return "It has no sales history, and no category to borrow one from."
    return None


def find_needs(
    outlook: Outlook,
    now: datetime,
    cover_until: Mapping[int, date],
    suppliers: Mapping[int, Supplier],
    refused: Mapping[int, int],
) -> tuple[list[Need], list[Line]]:
    """For each product in `cover_until`, a need (which may be of nothing) or the reason that it has none.

    `refused` is the units that shoppers could not have. They are added where the shelf is still short or bare.
    """
    store, forecaster, size = outlook.store, outlook.forecaster, len(outlook.stock)
    arrives = {key: arrival(now, each.lead_days(store.settings), store) for key, each in suppliers.items()}
    season_ends = forecaster.season_ends(outlook.today, outlook.until)
    in_bundles = {part for bundle, held in outlook.parts.items() if not outlook.aside[bundle] for part, _ in held}
    arrival_day, cover_end = np.zeros(size, np.intp), np.full(size, -1, np.intp)
    short_cost, leftover_cost = np.ones(size), np.ones(size)
    margins, left_out = {}, []
    for product_id, until in cover_until.items():
        row = outlook.row_of[product_id]
        product, season_end = outlook.products[row], season_ends[row]
        if reason := _cannot_plan(outlook, row, row in in_bundles, refused.get(product_id, 0)) or cannot_order(product):
            left_out.append(Line.of(product, reason))
            continue
        assert product.cost is not None and product.supplier_id is not None
        season_ends[row] = season_end if season_end and season_end <= until else None
        margins[row] = store.without_tax(product.price) - product.cost if product.price else Decimal(0)
        share = max(store.settings.leftover_cost, Decimal(END_OF_SEASON_COST if season_ends[row] else 0))
        leftover_cost[row] = float(product.cost * share / 100)
        # However thin the margin looks, a product that the merchant sells is stocked for its likeliest demand.
        short_cost[row] = max(float(margins[row]), leftover_cost[row])
        arrival_day[row], cover_end[row] = outlook.column(arrives[product.supplier_id]), outlook.column(until)

    arrivals = outlook.incoming.copy()
    # An overdue order is still owed, so it is not bought again.
    arrivals[:, min(1, arrivals.shape[1] - 1)] += outlook.overdue
    target = stock_target(
        forecaster,
        outlook.today,
        stock=outlook.stock,
        arrivals=arrivals,
        arrival_day=arrival_day,
        cover_end=cover_end,
        short_cost=short_cost,
        leftover_cost=leftover_cost,
        promotions=outlook.promotions,
    )
    quantities, asked = np.zeros(size), np.zeros(size, np.intp)
    for row in margins:
        product = outlook.products[row]
        if target.shortfall[row] or outlook.stock[row] + target.incoming[row] < refused.get(product.id, 0):
            asked[row] = refused.get(product.id, 0)
        quantities[row] = order_quantity(
            int(target.shortfall[row] + asked[row]), product.pack_size, product.min_order_qty
        )
    supply = outlook.stock + target.incoming + target.missed
    would_sell = target.demand.expected_shortfall(supply) - target.demand.expected_shortfall(supply + quantities)
    # Where only the safety stock is short, a whole pack is bought only if it should pay for what is left of it.
    pays = would_sell * short_cost >= (quantities - would_sell) * leftover_cost
    quantities *= pays | (target.expected - supply >= 1) | (4 * asked >= quantities)

    figures = (target.shortfall + asked, quantities, outlook.stock, target.incoming, target.expected, target.missed)
    whole, needs = np.column_stack(figures).round().astype(int).tolist(), []
    for row, margin in margins.items():
        product, why = outlook.products[row], ""
        shortfall, quantity, stock, on_order, expected, missed = whole[row]
        if shortfall:
            safety, end = shortfall - asked[row] - (expected - missed - stock - on_order), season_ends[row]
            why = (
                f"{_basis(outlook, row)} {expected:,} expected "
                f"({target.low[row]:,.0f} to {target.high[row]:,.0f}) until "
                + (f"its season ends on {words.day(end)}" if end else words.day(cover_until[product.id]))
                + (f" − {missed:,} missed before delivery" if missed else "")
                + (f" − {-safety:,} for fewer leftovers" if safety < 0 else f" + {safety:,} for safety")
                + f" ({target.service[row]:.0%} chance of not running out)"
                + (f" + {asked[row]:,} that shoppers asked for and could not have" if asked[row] else "")
                + f" − {stock:,} in stock − {on_order:,} on order = {shortfall:,} short."
                + _rounding(product, shortfall, quantity)
                + _count(product, stock, outlook.today)
            )
        flag = _flag(product, shortfall, quantity, margin, bool(forecaster.borrowed[row]))
        rate, sold, rounded = (
            float(forecaster.rate[row]),
            round(float(would_sell[row]), 2),
            round(max(margin, Decimal(0)), 4),
        )
        needs.append(Need(product, shortfall, quantity, stock, on_order, expected, rate, sold, rounded, why, flag))
    return needs, left_out


def _basis(outlook: Outlook, row: int) -> str:
    forecaster = outlook.forecaster
    rate = f"{forecaster.rate[row]:.1f} a day"
    if forecaster.borrowed[row] and forecaster.rate[row]:
        return f'It has no history, so it borrows {rate} from the category "{outlook.products[row].tags[0]}".'
    bundles = ", bundles included" if outlook.own[row] != row else ""
    out = round(forecaster.days_out_of_stock[row])
    return f"Sold {rate} lately{bundles}" + (f", leaving aside {words.count(out, 'day')} out of stock." if out else ".")


def _rounding(product: Product, shortfall: int, quantity: int) -> str:
    if quantity <= shortfall:
        return ""
    terms = [f"a minimum of {product.min_order_qty:,}"] if shortfall < product.min_order_qty else []
    terms += [f"packs of {product.pack_size:,}"] if product.pack_size > 1 else []
    return f" With {' and '.join(terms)}: {quantity:,}."


def _count(product: Product, stock: int, today: date) -> str:
    if product.counted_on is None or product.counted_on >= today or product.on_hand == stock:
        return ""
    return f" Stock is worked out from the {product.on_hand:,} counted on {words.day(product.counted_on)}."


def _flag(product: Product, shortfall: int, quantity: int, margin: Decimal, borrowed: bool) -> str | None:
    if (product.on_hand or 0) < 0:
        return f"Stock is {product.on_hand}, planned as 0"
    if borrowed:
        return "New product"
    if margin < 0:
        return "Sells below its cost"
    if quantity >= 4 * shortfall and quantity > 12:
        return f"Buys {quantity:,} to cover {shortfall:,}"
    return None
