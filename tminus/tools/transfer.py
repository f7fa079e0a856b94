"""The write tool that fetches stock from another location."""

from collections.abc import Mapping
from decimal import Decimal

from tminus.connectors import spreadsheet
from tminus.db import artifacts, catalogue, stock
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.orders import read_quantity
from tminus.domain.proposal import Preview, Proposal
from tminus.domain.refusal import Refusal
from tminus.domain.transfers import Transfer, TransferLine
from tminus.tools.columns import AT_COST
from tminus.tools.write import WriteTool


def _with_quantity(line: TransferLine, typed: str) -> TransferLine | None:
    quantity = read_quantity(line.sku, typed)
    return line.model_copy(update={"quantity": quantity}) if quantity else None


class TransferStock(WriteTool[Transfer]):
    name = "transfer_stock"
    kind = "transfer"
    step = "stock"
    columns = AT_COST
    arguments = Transfer

    def preview(self, tx: Tx, change: Transfer) -> Preview:
        products = words.count(len(change.lines), "product")
        return Preview(
            title=f"Move {products} {'back to' if change.back else 'from'} {change.location}",
            summary=f"{words.count(sum(line.quantity for line in change.lines), 'unit')}. Both counts change at once, "
            "and you get a list to pick from.",
            worth=tx.store.currency.round(sum((line.quantity * line.unit_cost for line in change.lines), Decimal(0))),
            worth_label="at cost",
            waiting_costs=""
            if change.back
            else "Orders are drafted once this is decided. Without it, they buy these too.",
        )

    def check(self, tx: Tx, change: Transfer) -> None:
        ids = [line.product_id for line in change.lines]
        spare, products = stock.spare(tx, ids), catalogue.by_id(tx, ids)
        for line in change.lines:
            there = sum(each.quantity for each in spare.get(line.product_id, ()) if each.location == change.location)
            most = max(products[line.product_id].on_hand or 0, 0) if change.back else there
            if line.quantity > most:
                raise Refusal(f"{line.sku}: there are not {line.quantity:,} to spare. The most allowed is {most:,}.")

    def edit(self, tx: Tx, change: Transfer, edits: Mapping[str, str]) -> Transfer:
        return change.with_edits(edits, _with_quantity)

    def apply(self, tx: Tx, proposal: Proposal, change: Transfer) -> str:
        sign = -1 if change.back else 1
        stock.fetch(tx, change.location, {line.product_id: sign * line.quantity for line in change.lines})
        rows = ((line.sku, line.title, line.quantity) for line in change.lines)
        artifacts.add(tx, self.about(proposal), "pick-list.csv", spreadsheet.text(("sku", "title", "quantity"), rows))
        units = words.count(sum(line.quantity for line in change.lines), "unit")
        return f"Moved {units} {'back to' if change.back else 'from'} {change.location}. pick-list.csv lists them."

    def inverse(self, tx: Tx, proposal: Proposal, change: Transfer) -> tuple["TransferStock", Transfer]:
        lines = [line.model_copy(update={"why": "Undoes a transfer."}) for line in change.lines]
        return self, Transfer(location=change.location, back=not change.back, lines=lines)
