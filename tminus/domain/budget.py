"""Fitting orders into the cash there is: the lines that earn most for their cost go first."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Decimal

from tminus.domain.orders import Ceiling, OrderLine, PurchaseOrder, cash_left, largest_order
from tminus.domain.proposal import Line
from tminus.domain.store import Store


class Cut(Line):
    lost_margin: Decimal


def fit_to_limits(
    orders: Sequence[PurchaseOrder], store: Store, committed: Decimal
) -> list[tuple[PurchaseOrder, list[Cut]]]:
    """Each order with what is left of it, and what was cut."""
    currency, cash = store.currency, cash_left(store, committed)
    if not (cash or largest_order(store) or any(order.wishes.budget for order in orders)):
        return [(order, []) for order in orders]
    kept: list[list[OrderLine]] = [[] for _ in orders]
    cuts: list[list[Cut]] = [[] for _ in orders]
    spent, spent_in_all = [Decimal(0) for _ in orders], Decimal(0)
    wanted = [(number, line) for number, order in enumerate(orders) for line in order.lines]
    for number, line in sorted(wanted, key=lambda each: -each[1].margin_at_stake / each[1].total):
        order = orders[number]
        ceilings = (largest_order(store), order.wishes.budget and Ceiling(order.wishes.budget, "your budget"))
        rooms = [Ceiling(each.most - spent[number], each.limit) for each in ceilings if each]
        room = min([*rooms, Ceiling(cash.most - spent_in_all, cash.limit)] if cash else rooms, default=None)
        freight = Decimal(0) if kept[number] else (order.freight or 0) * order.exchange_rate
        quantity = line.quantity
        if room is not None:
            affordable = int((currency.round(room.most, ROUND_FLOOR) - freight) / line.unit_cost)
            quantity = min(quantity, affordable - affordable % line.pack_size)
        smaller = line.model_copy(update={"quantity": quantity if quantity >= line.min_order_qty else 0})
        if room is not None and smaller.quantity < line.quantity:
            lost = currency.round(line.margin_at_stake - smaller.margin_at_stake)
            why = (
                f"{line.quantity - smaller.quantity:,}{' more' if smaller.quantity else ''} would cost "
                f"{currency.show(currency.round(line.total - smaller.total))}, past {room.limit}. "
                f"Going without loses about {currency.show(lost)} of margin."
            )
            cuts[number].append(
                Cut(product_id=line.product_id, sku=line.sku, title=line.title, why=why, lost_margin=lost)
            )
            smaller = smaller.model_copy(update={"flag": f"Cut from {line.quantity:,}"})
        if smaller.quantity:
            kept[number].append(smaller)
            before, spent[number] = spent[number], spent[number] + smaller.total + freight
            # Each order's total is rounded on its own, so the cap counts them as they will be charged.
            spent_in_all += currency.round(spent[number]) - currency.round(before)
    return [
        (order.with_lines(lines), sorted(cut, key=lambda each: -each.lost_margin))
        for order, lines, cut in zip(orders, kept, cuts, strict=True)
    ]
