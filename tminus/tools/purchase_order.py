"""The write tool that orders stock from one supplier."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from tminus.connectors import letters
from tminus.db import artifacts, catalogue, mail, orders
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.catalogue import Product, name_key, set_aside
from tminus.domain.money import Currency
from tminus.domain.orders import PurchaseOrder, cannot_order, check_order, with_quantity
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.domain.questions import Question, reading_question
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.timetable import arrival
from tminus.domain.wishes import Wishes
from tminus.tools.columns import Columns, units, with_total
from tminus.tools.order_change import ChangeOrder, OrderChange
from tminus.tools.restocking import assess, get_event_request, get_everyday_request
from tminus.tools.write import Again, NothingToPropose, WriteTool, event_of

_TERMS = {"email", "lead_days", "currency", "exchange_rate", "freight", "free_freight_over"}


class PlaceOrder(WriteTool[PurchaseOrder]):
    name = "place_purchase_order"
    kind = "purchase_order"
    step = "stock"
    wishable = frozenset({"budget", "skip"})
    columns = Columns(
        ("In stock", "Order", "Unit cost", "Total"),
        lambda line, currency: [units(line["in_stock"]), *with_total(line, currency)],
        1,
    )
    arguments = PurchaseOrder

    def preview(self, tx: Tx, change: PurchaseOrder) -> Preview:
        currency, theirs = tx.store.currency, Currency(change.currency, tx.store.currency.locale)
        arrives = arrival(tx.now, change.lead_days, tx.store)
        late = change.needed_before is not None and arrives >= change.needed_before
        warnings = []
        if change.needed_before and late:
            warnings.append(
                f"This order cannot arrive in time. With a lead time of {words.count(change.lead_days, 'day')} "
                f"it comes on {words.day(arrives)}, and the event starts on {words.day(change.needed_before)}."
            )
        if change.min_order_value and change.below_minimum:
            warnings.append(
                f"It is {theirs.show(change.below_minimum)} below {change.supplier}'s minimum order of "
                f"{theirs.show(change.min_order_value)}, so they may refuse it."
            )
        if change.email is None:
            warnings.append(f"{change.supplier} has no email address, so you will have to send the order yourself.")
        summary = f"{words.count(sum(line.quantity for line in change.lines), 'unit')}"
        if change.exchange_rate != 1:
            summary += f", billed as {theirs.show(change.goods + change.freight_due)}"
        if change.freight_due:
            summary += f", with {theirs.show(change.freight_due)} freight"
        at_stake = currency.round(sum((line.margin_at_stake for line in change.lines), Decimal(0)))
        waiting = (
            f"Without it, about {currency.show(at_stake)} of margin is lost to empty shelves. " if at_stake else ""
        )
        if change.needed_before and not late:
            waiting += "What runs short is kept out of the sale and the campaign."
        else:
            waiting += "Each working day's wait delays it by a day."
        return Preview(
            title=f"Order {words.count(len(change.lines), 'product')} from {change.supplier}"
            + (" (cannot arrive in time)" if late else ""),
            summary=f"{summary}. Due {words.day(arrives)} if approved on {words.day(tx.today)}.",
            worth=change.total(currency),
            worth_label="to pay",
            waiting_costs=waiting,
            cannot_be_undone=f"Approving mails this order to {change.email}." if change.email else "",
            warnings=warnings,
        )

    def check(self, tx: Tx, change: PurchaseOrder) -> None:
        check_order(change, tx.store, orders.committed(tx))

    def edit(self, tx: Tx, change: PurchaseOrder, edits: Mapping[str, str]) -> PurchaseOrder:
        """Naming another of the supplier's products adds it, which is how one that was left out is confirmed."""
        present = {name for line in change.lines for name in (name_key(line.sku), f"#{line.product_id}")}
        named = (catalogue.named(tx, name) for name in edits if name_key(name) not in present)
        added = {product.id: change.line(_orderable(tx, product, change), 0, "Added by you.") for product in named}
        return change.with_lines([*change.lines, *added.values()]).with_edits(edits, with_quantity)

    def outdated(self, tx: Tx, change: PurchaseOrder) -> set[int]:
        """A stock count that moves is no cause: the approval is of these quantities. A second order is."""
        ordered = orders.products_ordered_after(tx, change.last_order_number)
        now = catalogue.by_id(tx, [line.product_id for line in change.lines])
        same_terms = _empty(tx, change).model_dump(include=_TERMS) == change.model_dump(include=_TERMS)
        outdated = {
            line.product_id
            for line in change.lines
            for product in [now[line.product_id]]
            if product.id in ordered or not same_terms or _fault(tx, product, change) or product.cost != line.unit_cost
        }
        # On its own the rest may owe freight, or miss the supplier's minimum, which nobody has approved.
        rest = change.with_lines([line for line in change.lines if line.product_id not in outdated])
        is_worse = rest.freight_due > change.freight_due or (rest.below_minimum and not change.below_minimum)
        return set(now) if is_worse else outdated

    def heeds(self, tx: Tx, proposal: Proposal, wishes: Wishes) -> bool:
        products = catalogue.by_id(tx, [line.product_id for line in self.change(tx, proposal).lines])
        over_budget = wishes.budget is not None and wishes.budget < (proposal.preview.worth or 0)
        return over_budget or any(map(wishes.skips, products.values()))

    def question(self, tx: Tx, proposal: Proposal, note: str) -> Question:
        return reading_question("a purchase order", note)

    def draft_again(self, tx: Tx, proposal: Proposal, again: Again) -> Draft[PurchaseOrder]:
        old = self.change(tx, proposal)
        supplier = [catalogue.supplier(tx, old.supplier_id)]
        if proposal.event_id:
            request = get_event_request(tx, event_of(tx, proposal), supplier)
        else:
            request = get_everyday_request(tx, supplier, replacing={line.product_id for line in old.lines})
        cover = {key: until for key, until in request.cover_until.items() if again.only is None or key in again.only}
        request = replace(request, cover_until=cover, wishes=again.wishes, draft_number=again.draft_number)
        (draft,) = assess(tx, request).drafts(tx)
        lines = {line.product_id: line for line in draft.change.lines}
        # A quantity that the merchant typed is theirs, and is only priced again.
        typed = [line for line in old.lines if line.typed and again.only is not None and line.product_id in again.only]
        products = catalogue.by_id(tx, [line.product_id for line in typed])
        for line in typed:
            if not _fault(tx, product := products[line.product_id], old):
                lines[product.id] = draft.change.line(
                    product, line.quantity, "The quantity that you typed.", typed=True
                )
        if not lines:
            raise NothingToPropose(f"Nothing more is needed from {old.supplier} that your limits allow.")
        return replace(draft, change=draft.change.with_lines(list(lines.values())))

    def apply(self, tx: Tx, proposal: Proposal, change: PurchaseOrder) -> str:
        order = orders.place(tx, proposal, change, arrival(tx.now, change.lead_days, tx.store))
        letter, files = letters.purchase_order(tx.store, order.number, change, order.expected_on)
        for name, content in files.items():
            artifacts.add(tx, self.about(proposal), name, content)
        if change.email:
            mail.address_to(tx, mail.write(tx, self.kind, letter, proposal.event_id, proposal.id), change.email)
        return (
            f"Placed {order.number} with {change.supplier}: {words.count(len(change.lines), 'product')} for "
            f"{tx.store.currency.show(order.total)}, due {words.day(order.expected_on)}."
            + ("" if change.email else f" They have no email address, so send them {order.number}.pdf yourself.")
        )

    def inverse(self, tx: Tx, proposal: Proposal, change: PurchaseOrder) -> tuple[ChangeOrder, OrderChange]:
        order = orders.of_proposal(tx, proposal.id)
        if order is None:
            raise Conflict("No order was placed, so there is nothing to undo.")
        return ChangeOrder(), OrderChange(number=order.number, action="cancel")


def order_of(tx: Tx, quantities: Mapping[str, str]) -> PurchaseOrder:
    """For typed quantities, from the supplier of the first."""
    first = catalogue.named(tx, next(iter(quantities), ""))
    if first.supplier_id is None:
        raise Refusal(f"{first.sku} cannot be ordered. It has no supplier.")
    empty = PurchaseOrder.empty(catalogue.supplier(tx, first.supplier_id), tx.store, None, orders.last_number(tx))
    order = PlaceOrder().edit(tx, empty, quantities)
    if not order.lines:
        raise Refusal("No quantity is above 0, so there is nothing to order.")
    return order


def _empty(tx: Tx, order: PurchaseOrder) -> PurchaseOrder:
    return PurchaseOrder.empty(catalogue.supplier(tx, order.supplier_id), tx.store, None, 0)


def _fault(tx: Tx, product: Product, order: PurchaseOrder) -> str | None:
    if product.status == "discontinued":
        return "It is discontinued."
    # A draft may be a bundle's part.
    reason = cannot_order(product) or (None if product.status == "draft" else set_aside(product, tx.store.settings))
    return reason or (None if product.supplier_id == order.supplier_id else f"It does not come from {order.supplier}.")


def _orderable(tx: Tx, product: Product, order: PurchaseOrder) -> Product:
    if reason := _fault(tx, product, order):
        raise Refusal(f"{product.sku} cannot be added. {reason}")
    return product
