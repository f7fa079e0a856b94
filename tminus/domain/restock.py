"""What to order from each supplier, in packs and minimums, within the store's limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_FLOOR, Decimal

from tminus.domain import words
from tminus.domain.catalogue import Product, Supplier
from tminus.domain.money import Currency
from tminus.domain.outlook import Outlook
from tminus.domain.proposal import Change, Draft, Evidence, Line
from tminus.domain.refusal import Refusal
from tminus.domain.store import Store
from tminus.domain.timetable import Timetable, arrival

LARGEST_QUANTITY = 10_000_000


class OrderLine(Line):
    quantity: int
    unit_cost: Decimal
    in_stock: int
    on_order: int
    expected: int
    pack_size: int
    min_order_qty: int

    @property
    def total(self) -> Decimal:
        return self.quantity * self.unit_cost


class PurchaseOrder(Change[OrderLine]):
    supplier_id: int
    supplier: str
    email: str | None
    lead_days: int
    min_order_value: Decimal | None
    needed_before: date
    last_order_number: int
    """The newest order that the draft knew of. A later one may have bought the same demand."""

    def total(self, currency: Currency) -> Decimal:
        return currency.round(sum((line.total for line in self.lines), Decimal(0)))


def order_quantity(shortfall: int, pack_size: int, minimum: int) -> int:
    """The least we can buy that covers the shortfall."""
    if shortfall <= 0:
        return 0
    return math.ceil(max(shortfall, minimum) / pack_size) * pack_size


def with_quantity(line: OrderLine, typed: str) -> OrderLine | None:
    if not (typed.isdecimal() and len(typed) < 9 and int(typed) <= LARGEST_QUANTITY):
        raise Refusal(f'{line.sku}: "{typed}" is not a whole number of units up to {LARGEST_QUANTITY:,}.')
    quantity = int(typed)
    if quantity == line.quantity:
        return line
    above = order_quantity(quantity, line.pack_size, line.min_order_qty)
    if above != quantity:
        below = above - line.pack_size
        nearest = f"{below} or {above}" if below >= line.min_order_qty else str(above)
        raise Refusal(
            f"{line.sku} comes in packs of {line.pack_size}, with a minimum of {line.min_order_qty}. "
            f"The nearest quantity allowed is {nearest}."
        )
    edited = {"quantity": quantity, "flag": f"Edited from {line.quantity:,}"}
    return line.model_copy(update=edited) if quantity else None


def check_order(order: PurchaseOrder, store: Store, committed: Decimal) -> None:
    """`committed` is what the orders approved in the last 30 days cost."""
    settings, currency = store.settings, store.currency
    total = order.total(currency)
    ceilings = []
    if settings.largest_order is not None:
        ceilings.append((settings.largest_order, "your largest order value (largest_order)"))
    if settings.cash_cap is not None:
        cap = f"your cash cap of {currency.show(settings.cash_cap)} (cash_cap)"
        used = f", of which {currency.show(committed)} is committed" if committed else ""
        ceilings.append((max(settings.cash_cap - committed, Decimal(0)), cap + used))
    if ceilings and total > min(ceilings)[0]:
        most, limit = min(ceilings)
        raise Refusal(
            f"This order costs {currency.show(total)}, which breaks {limit}. "
            f"The most allowed is {currency.show(currency.round(most, ROUND_FLOOR))}."
        )


def cannot_order(product: Product) -> str | None:
    if product.on_hand is None:
        return "Its stock is not tracked."
    if product.supplier_id is None:
        return "It has no supplier."
    if product.cost is None:
        return "Its cost is unknown."
    return None


@dataclass
class _Basket:
    supplier: Supplier
    wanted: list[tuple[Product, OrderLine]]
    left_out: list[Line]


def plan_orders(
    outlook: Outlook,
    suppliers: Sequence[Supplier],
    store: Store,
    now: datetime,
    committed: Decimal,
    last_order_number: int,
) -> list[Draft[PurchaseOrder]]:
    """A draft per supplier, the slowest first. One with no lines only explains what was left out."""
    timetable = Timetable(outlook.event, store)
    baskets = [_fill(outlook, supplier, timetable, now) for supplier in sorted(suppliers, key=timetable.order_by)]
    over_limit = _over_limit(baskets, store, committed)
    drafts = []
    for basket in baskets:
        supplier = basket.supplier
        lines = [line for _, line in basket.wanted if line.product_id not in over_limit]
        cut = [over_limit[product.id] for product, _ in basket.wanted if product.id in over_limit]
        order = PurchaseOrder(
            lines=sorted(lines, key=lambda line: -line.total),
            supplier_id=supplier.id,
            supplier=supplier.name,
            email=supplier.email,
            lead_days=supplier.lead_days(store.settings),
            min_order_value=supplier.min_order_value,
            needed_before=outlook.event.first_day,
            last_order_number=last_order_number,
        )
        evidence = _explain(outlook, supplier, timetable, len(cut))
        drafts.append(Draft(order, evidence, cut + basket.left_out, timetable.order_by(supplier)))
    return drafts


def _fill(outlook: Outlook, supplier: Supplier, timetable: Timetable, now: datetime) -> _Basket:
    store = timetable.store
    arrives, until = arrival(now, supplier.lead_days(store.settings), store), timetable.cover_until(supplier)
    window = outlook.span(outlook.today, until)
    demand = outlook.demand[:, window].sum(axis=1)
    incoming = outlook.incoming[:, window].sum(axis=1)
    turned_away = outlook.run_down(arrives)[1]
    off_season = outlook.forecast.off_season[:, window][:, -1]
    basket = _Basket(supplier, [], [])
    for row in outlook.rows:
        product = outlook.products[row]
        if product.supplier_id != supplier.id:
            continue
        if reason := cannot_order(product):
            basket.left_out.append(Line.of(product, reason))
            continue
        stock, on_order = int(outlook.stock[row]), int(incoming[row])
        expected, lost = round(demand[row]), round(turned_away[row])
        safety = round((expected - lost) * store.settings.safety_stock / 100)
        shortfall = expected - lost + safety - stock - on_order
        quantity = order_quantity(shortfall, product.pack_size, product.min_order_qty)
        if not quantity:
            if not stock and not outlook.forecast.rate[row]:
                basket.left_out.append(Line.of(product, "Out of stock, but it has no recent sales to go by."))
            continue
        ends = "the end of its season" if off_season[row] else words.day(until)
        why = (
            f"Sells {outlook.forecast.rate[row]:.1f} a day. {expected:,} expected until {ends}"
            + (f" − {lost:,} missed before delivery" if lost else "")
            + f" + {safety:,} for safety − {stock:,} in stock − {on_order:,} on order = {shortfall:,} short."
            + _rounding(product, shortfall, quantity)
            + _count(product, stock, outlook.today)
        )
        line = OrderLine.of(
            product,
            why,
            flag=_flag(product, shortfall, quantity),
            quantity=quantity,
            unit_cost=product.cost,
            in_stock=stock,
            on_order=on_order,
            expected=expected,
            pack_size=product.pack_size,
            min_order_qty=product.min_order_qty,
        )
        basket.wanted.append((product, line))
    return basket


def _rounding(product: Product, shortfall: int, quantity: int) -> str:
    if quantity == shortfall:
        return ""
    terms = [f"a minimum of {product.min_order_qty:,}"] if shortfall < product.min_order_qty else []
    terms += [f"packs of {product.pack_size:,}"] if product.pack_size > 1 else []
    return f" With {' and '.join(terms)}: {quantity:,}."


def _count(product: Product, stock: int, today: date) -> str:
    if product.counted_on is None or product.counted_on >= today or product.on_hand == stock:
        return ""
    return f" Stock is worked out from the {product.on_hand:,} counted on {words.day(product.counted_on)}."


def _flag(product: Product, shortfall: int, quantity: int) -> str | None:
    if (product.on_hand or 0) < 0:
        return f"Stock is {product.on_hand}, planned as 0"
    if quantity >= 4 * shortfall and quantity > 12:
        return f"Buys {quantity:,} to cover {shortfall:,}"
    return None


def _over_limit(baskets: Sequence[_Basket], store: Store, committed: Decimal) -> dict[int, Line]:
    """The lines that the limits leave no room for. Those with most margin for the cash are kept."""
    settings, currency = store.settings, store.currency
    unlimited = Decimal("Infinity")
    cash = unlimited if settings.cash_cap is None else settings.cash_cap - committed
    spent = {basket.supplier.id: Decimal(0) for basket in baskets}
    wanted = [(basket.supplier.id, product, line) for basket in baskets for product, line in basket.wanted]
    cut = {}
    for supplier_id, product, line in sorted(wanted, key=lambda each: -(each[1].price or 0) / each[2].unit_cost):
        cost = currency.round(spent[supplier_id] + line.total) - currency.round(spent[supplier_id])
        room = (settings.largest_order or unlimited) - currency.round(spent[supplier_id])
        if cost <= min(cash, room):
            cash -= cost
            spent[supplier_id] += line.total
            continue
        limit = "cash cap (cash_cap)" if cash < room else "largest order value (largest_order)"
        left = currency.show(max(min(cash, room), Decimal(0)))
        why = f"{line.quantity:,} would cost {currency.show(cost)}, and your {limit} leaves {left}."
        cut[product.id] = Line.of(product, why)
    return cut


def _explain(outlook: Outlook, supplier: Supplier, timetable: Timetable, cut: int) -> Evidence:
    settings = timetable.store.settings
    evidence = outlook.evidence.model_copy(deep=True)
    lead = words.count(supplier.lead_days(settings), "day")
    evidence.notes.insert(
        0,
        f"It covers from today to {words.day(timetable.cover_until(supplier))}, when the first order placed "
        f"after the event could arrive ({lead} lead time), with {words.percent(settings.safety_stock)} on top "
        "for safety.",
    )
    if supplier.lead_time_days is None:
        evidence.warnings.append(f"{supplier.name} has no lead time on file, so {lead} is assumed.")
    if cut:
        evidence.warnings.append(f"Your limits leave no room for {words.count(cut, 'more product')} that it needs.")
    return evidence
