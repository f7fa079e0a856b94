"""The write tool that orders stock from one supplier."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tminus.connectors import letters
from tminus.db import artifacts, catalogue, mail, orders
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import Supplier
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.domain.restock import PurchaseOrder, check_order, plan_orders, with_quantity
from tminus.domain.timetable import Timetable, arrival
from tminus.tools.evidence import get_outlook
from tminus.tools.write import NothingToPropose, WriteTool


def draft_orders(tx: Tx, event: Event, suppliers: Sequence[Supplier]) -> list[Draft[PurchaseOrder]]:
    if not suppliers:
        return []
    # Read before the orders themselves: one approved in between must count as later, not as known.
    last_number = orders.last_number(tx)
    outlook = get_outlook(tx, event, max(map(Timetable(event, tx.store).cover_until, suppliers)))
    return plan_orders(outlook, suppliers, tx.store, tx.now, orders.committed(tx), last_number)


class PlaceOrder(WriteTool[PurchaseOrder]):
    name = "place_purchase_order"
    kind = "purchase_order"
    step = "stock"
    arguments = PurchaseOrder

    def preview(self, tx: Tx, change: PurchaseOrder) -> Preview:
        show, total = tx.store.currency.show, change.total(tx.store.currency)
        arrives = arrival(tx.now, change.lead_days, tx.store)
        late = arrives >= change.needed_before
        warnings = []
        if late:
            warnings.append(
                f"This order cannot arrive in time. With a lead time of {words.count(change.lead_days, 'day')} "
                f"it comes on {words.day(arrives)}, and the event starts on {words.day(change.needed_before)}."
            )
        if change.min_order_value and total < change.min_order_value:
            warnings.append(
                f"It is {show(change.min_order_value - total)} below {change.supplier}'s minimum order of "
                f"{show(change.min_order_value)}. Raise some quantities, or they may refuse it."
            )
        if change.email is None:
            warnings.append(f"{change.supplier} has no email address, so you will have to send the order yourself.")
        units = sum(line.quantity for line in change.lines)
        return Preview(
            title=f"Order {words.count(len(change.lines), 'product')} from {change.supplier}"
            + (" (cannot arrive in time)" if late else ""),
            summary=f"{words.count(units, 'unit')}, due {words.day(arrives)} if approved now.",
            worth=total,
            worth_label="to pay",
            waiting_costs="Each working day's wait delays it by a day."
            if late
            else "Without it, products that run short are kept out of the sale and the campaign.",
            cannot_be_undone=f"Approving mails this order to {change.email}." if change.email else "",
            warnings=warnings,
        )

    def check(self, tx: Tx, change: PurchaseOrder) -> None:
        check_order(change, tx.store, orders.committed(tx))

    def edit(self, tx: Tx, change: PurchaseOrder, edits: Mapping[str, str]) -> PurchaseOrder:
        return change.with_edits(edits, with_quantity)

    def outdated(self, tx: Tx, change: PurchaseOrder) -> set[int]:
        """A stock count that moves is no cause: the approval is of these quantities. A second order is."""
        ordered = orders.products_ordered_after(tx, change.last_order_number)
        now = catalogue.by_id(tx, [line.product_id for line in change.lines])
        return {
            line.product_id
            for line in change.lines
            if line.product_id in ordered
            or (product := now.get(line.product_id)) is None
            or (product.cost, product.supplier_id) != (line.unit_cost, change.supplier_id)
        }

    def draft_again(
        self, tx: Tx, event: Event, proposal: Proposal, only: Collection[int] | None = None
    ) -> Draft[PurchaseOrder]:
        terms = self.terms(proposal)
        supplier = [each for each in catalogue.suppliers(tx, event.tag) if each.id == terms.supplier_id]
        for draft in draft_orders(tx, event, supplier):
            if lines := [line for line in draft.change.lines if only is None or line.product_id in only]:
                return replace(draft, change=draft.change.with_lines(lines))
        raise NothingToPropose(f"Nothing more is needed from {terms.supplier} that your limits allow.")

    def apply(self, tx: Tx, proposal: Proposal, change: PurchaseOrder) -> str:
        expected_on = arrival(tx.now, change.lead_days, tx.store)
        number = orders.place(tx, proposal, change, expected_on)
        letter = letters.purchase_order(tx.store, number, change, expected_on)
        if proposal.event_id:
            for name, table in letter.attachments.items():
                artifacts.add(tx, proposal.event_id, self.step, name, table)
        if change.email:
            mail.address_to(tx, mail.write(tx, self.kind, letter, proposal.event_id, proposal.id), change.email)
        return (
            f"Placed {number} with {change.supplier}: {words.count(len(change.lines), 'product')} for "
            f"{tx.store.currency.show(change.total(tx.store.currency))}, due {words.day(expected_on)}."
            + ("" if change.email else f" They have no email address: send them {number}.csv from the event's page.")
        )
