"""The write tool that sets a stock count by hand."""

from collections.abc import Mapping

from tminus.db import catalogue, stock
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.orders import read_quantity
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.domain.receipts import CountLine, StockCount
from tminus.domain.refusal import Refusal
from tminus.tools.columns import Columns, units
from tminus.tools.write import Again, WriteTool


def draft_count(tx: Tx, typed: Mapping[str, str]) -> StockCount:
    lines = {}
    for name, text in typed.items():
        product = catalogue.named(tx, name)
        dates = {"counted_before": product.counted_on, "counted_after": tx.today}
        count = read_quantity(product.sku, text.strip())
        lines[product.id] = CountLine.of(product, "Counted by hand.", before=product.on_hand, after=count, **dates)
    return StockCount(lines=list(lines.values()))


def _rebased(tx: Tx, line: CountLine) -> CountLine:
    """The same change in units, from today's count: what has sold since stays sold."""
    product = catalogue.by_id(tx, [line.product_id])[line.product_id]
    after = line.after
    if after is not None and line.before is not None and product.on_hand is not None:
        after = max(product.on_hand + after - line.before, min(after, 0))
    counted = line.counted_after if product.counted_on == line.counted_before else product.counted_on
    moved = {"before": product.on_hand, "after": after, "counted_before": product.counted_on}
    return line.model_copy(update={**moved, "counted_after": None if after is None else counted})


class AdjustStock(WriteTool[StockCount]):
    name = "adjust_stock"
    kind = "stock_adjustment"
    columns = Columns(("Before", "After"), lambda line, _: [units(line["before"]), units(line["after"])], 1, "after")
    arguments = StockCount

    def preview(self, tx: Tx, change: StockCount) -> Preview:
        return Preview(
            title=f"Set the stock of {words.count(len(change.lines), 'product')}", summary=f"{self._list(change)}."
        )

    def check(self, tx: Tx, change: StockCount) -> None:
        if not change.lines:
            raise Refusal("Name a product and its count, like MUG-01=40.")

    def outdated(self, tx: Tx, change: StockCount) -> set[int]:
        products = catalogue.by_id(tx, [line.product_id for line in change.lines])
        return {line.product_id for line in change.lines if products[line.product_id].on_hand != line.before}

    def draft_again(self, tx: Tx, proposal: Proposal, again: Again) -> Draft[StockCount]:
        lines = (
            line for line in self.change(tx, proposal).lines if again.only is None or line.product_id in again.only
        )
        return Draft(StockCount(lines=[_rebased(tx, line) for line in lines]))

    def apply(self, tx: Tx, proposal: Proposal, change: StockCount) -> str:
        stock.set_counts(tx, change.lines)
        return f"Set stock: {self._list(change)}."

    def inverse(self, tx: Tx, proposal: Proposal, change: StockCount) -> tuple["AdjustStock", StockCount]:
        def swapped(line: CountLine) -> CountLine:
            dates = {"counted_before": line.counted_after, "counted_after": line.counted_before}
            return line.model_copy(
                update={"before": line.after, "after": line.before, "why": "Undoes a count.", **dates}
            )

        return self, StockCount(lines=[_rebased(tx, swapped(line)) for line in change.lines])

    @staticmethod
    def _list(change: StockCount) -> str:
        return words.some([f"{line.sku} from {units(line.before)} to {units(line.after)}" for line in change.lines])
