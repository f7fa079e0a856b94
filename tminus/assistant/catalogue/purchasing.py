"""Tools for suppliers and purchase orders."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from tminus.assistant.arguments import Day, Number, OrderNumber, Skip, Text, Units
from tminus.assistant.catalogue.stock import refuse_past_the_forecast
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import Start, ask_for, proposes, reads
from tminus.db import catalogue, orders, terms
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.proposal import Draft
from tminus.domain.refusal import Refusal
from tminus.domain.wishes import typed_wishes
from tminus.tools.order_change import ChangeOrder, OrderChange
from tminus.tools.purchase_order import PlaceOrder, order_of
from tminus.tools.receipt import ReceiveOrder, draft_receipt
from tminus.tools.restocking import assess, get_everyday_request
from tminus.tools.terms import EditTerms, read_edit, to_review

Supplier = Annotated[Text, Field(description="From list_suppliers")]
_ORDER = "number supplier status total promised_on expected_on"


@reads("vendor wholesaler manufacturer who buy from how long take deliver contact shipping")
def list_suppliers(tx: Tx, search: Text = "", skip: Skip = 0) -> Found:
    """Suppliers, with their email address, lead time, minimum order value and freight. Use it for their terms.

    Not for what is on order from them: use list_purchase_orders.
    """
    found = terms.suppliers(tx, search)
    rows = [
        pick(each, "name email lead_time_days min_order_value currency freight free_freight_over") for each in found
    ]
    return Found(f"{words.count(len(found), 'supplier')}.", rows[skip:])


@reads("po vendor incoming inbound arriving expected deliveries way outstanding overdue due open ordered")
def list_purchase_orders(
    tx: Tx, status: Literal["open", "late", "all"] = "open", supplier: Supplier = "", skip: Skip = 0
) -> Found:
    """Purchase orders placed with suppliers, with their totals and dates. Use it for what is on order or late.

    Not for customers' orders: use search_customer_orders.
    """
    name = supplier and catalogue.supplier_named(tx, supplier).name
    found = [
        each
        for each in orders.listed(tx)
        if name in ("", each.supplier)
        and (status == "all" or (each.status in orders.OPEN and (status == "open" or each.expected_on < tx.today)))
    ]
    return Found(
        f"{words.count(len(found), 'purchase order')} ({status}).",
        [pick(each, _ORDER) for each in found[skip : skip + MOST_ROWS + 1]],
        {"total": sum(each.total for each in found if each.status != "cancelled")},
    )


@reads("po vendor contents items details contain")
def get_purchase_order(tx: Tx, number: OrderNumber, skip: Skip = 0) -> Found:
    """One purchase order, with each line's quantity, cost and units received. Use it for what is in an order.

    Not for one that is still to be approved: use get_proposal.
    """
    order = orders.get(tx, number)
    lines = orders.lines(tx, order.id)
    rows = [pick(each, "sku title quantity received unit_cost") for each in lines[skip : skip + MOST_ROWS + 1]]
    return Found(f"{order.number}, with {words.count(len(lines), 'line')}.", rows, pick(order, _ORDER))


@proposes("po vendor buy place raise create reorder get more units")
def propose_purchase_order(tx: Tx, units: Annotated[Units, Field(min_length=1)]) -> Start:
    """Proposes to order exact quantities of one supplier's products. Use it when the merchant names the quantities.

    Not for working out what is needed: use propose_restock.
    """
    return ask_for(tx, PlaceOrder(), Draft(order_of(tx, {sku: str(count) for sku, count in units.items()})))


@proposes("po vendor buy replenish reorder top up whatever need low enough cover inventory")
def propose_restock(
    tx: Tx,
    supplier: Supplier,
    until: Annotated[Day, Field(description="The last day that the stock must last, YYYY-MM-DD")] | None = None,
    budget: Number | None = None,
) -> Start:
    """Works out from the forecast what to order from a supplier, and proposes that purchase order. Use it to restock.

    Not for quantities that the merchant has chosen: use propose_purchase_order.
    """
    if until:
        refuse_past_the_forecast(tx, until)
    chosen = catalogue.supplier_named(tx, supplier)
    request = get_everyday_request(tx, [chosen])
    cover = dict.fromkeys(request.cover_until, until) if until else request.cover_until
    request = replace(request, cover_until=cover, wishes=typed_wishes(budget="" if budget is None else str(budget)))
    (draft,) = assess(tx, request).drafts(tx)
    if not draft.change.lines:
        why = " ".join(draft.evidence.warnings) or "Nothing runs short, apart from what other proposals would buy."
        raise Refusal(f"There is no order for {chosen.name}. {why} Tell the merchant, or try a later day.")
    return ask_for(tx, PlaceOrder(), draft)


@proposes("po vendor delayed late postponed reschedule new date eta slip scrap withdraw")
def propose_order_change(
    tx: Tx, number: OrderNumber, action: Literal["expect", "close", "cancel"], expected_on: Day | None = None
) -> Start:
    """Proposes to expect a purchase order on another day, to close the rest of it, or to cancel it with the supplier.
    Use it when a delivery is delayed or no longer wanted.

    Not for goods that have come: use propose_receipt.
    """
    if (action == "expect") != bool(expected_on):
        raise Refusal('Give expected_on with the action "expect", and with no other.')
    order = orders.get(tx, number)
    change = OrderChange(number=order.number, action=action, expected_on=expected_on)
    return ask_for(tx, ChangeOrder(), Draft(change), order.event_id)


@proposes("po vendor receive received arrived came turned up delivered mark check in shipment goods partial")
def propose_receipt(tx: Tx, number: OrderNumber, units: Units | None = None) -> Start:
    """Proposes to book a purchase order's delivery into stock: all that is outstanding, or the units given. Use it
    when goods have arrived.

    Not for a count of the shelf: use propose_stock_count.
    """
    receipt = draft_receipt(tx, number, {sku: str(count) for sku, count in (units or {}).items()}, False, False)
    return ask_for(tx, ReceiveOrder(), Draft(receipt), orders.get(tx, number).event_id)


@proposes("vendor wholesaler update edit set now takes days weeks shipping contact")
def propose_supplier_terms(
    tx: Tx,
    supplier: Supplier,
    email: Text | None = None,
    lead_time_days: int | None = None,
    min_order_value: Number | None = None,
    freight: Number | None = None,
) -> Start:
    """Proposes new terms for a supplier. Use it to change their lead time, minimum order value, freight or email.

    Not for one product's cost: use propose_product_terms.
    """
    given = {"email": email, "lead_time_days": lead_time_days, "min_order_value": min_order_value, "freight": freight}
    typed = {name: str(value) for name, value in given.items() if value is not None}
    edit = read_edit("suppliers", [catalogue.supplier_named(tx, supplier).id], typed)
    return ask_for(tx, EditTerms(), Draft(to_review(tx, edit)))
