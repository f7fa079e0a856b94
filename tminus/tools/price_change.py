"""The write tool that schedules a sale. One approval covers the start and the end."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from decimal import Decimal

from tminus.connectors import spreadsheet
from tminus.db import artifacts, catalogue, sales
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.pricing import (
    MOST_DRAFTS,
    PriceChange,
    cap_in,
    check_prices,
    plan_prices,
    sale_terms,
    with_price,
)
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.tools.evidence import get_declined_orders, get_outlook
from tminus.tools.write import NothingToPropose, WriteTool


def draft_prices(tx: Tx, event: Event, terms: PriceChange, only: Collection[int] | None = None) -> Draft[PriceChange]:
    outlook = get_outlook(tx, event, event.last_day)
    settled = sales.approved_prices(tx, terms.ends_at - timedelta(seconds=1), event.id)
    covers = [
        cover
        for cover in outlook.covers()
        if cover.product.id not in settled and (only is None or cover.product.id in only)
    ]
    return plan_prices(terms, covers, get_declined_orders(tx, event), tx.store, outlook.evidence)


class ChangePrices(WriteTool[PriceChange]):
    name = "change_prices"
    kind = "price_change"
    step = "pricing"
    arguments = PriceChange

    def preview(self, tx: Tx, change: PriceChange) -> Preview:
        return Preview(
            title=f"{words.percent(change.discount)} sale on {words.count(len(change.lines), 'product')}",
            summary=f"Prices fall {self._span(tx, change)}, by themselves.",
            worth=sum((line.expected * line.after for line in change.lines), Decimal(0)),
            worth_label="expected sales",
            waiting_costs="Without it, no price changes and the campaign claims no discount.",
        )

    def check(self, tx: Tx, change: PriceChange) -> None:
        products = catalogue.by_id(tx, [line.product_id for line in change.lines])
        check_prices(change, {product.id: product.cost for product in products.values()}, tx.store)

    def edit(self, tx: Tx, change: PriceChange, edits: Mapping[str, str]) -> PriceChange:
        return change.with_edits(edits, lambda line, typed: with_price(line, typed, tx.store.currency))

    def outdated(self, tx: Tx, change: PriceChange) -> set[int]:
        products = catalogue.by_id(tx, [line.product_id for line in change.lines])
        prices = {product.id: product.price for product in products.values()}
        return {line.product_id for line in change.lines if prices.get(line.product_id) != line.before}

    def follows_reason(self, proposal: Proposal) -> bool:
        terms, cap = self.terms(proposal), cap_in(proposal.reason or "")
        return cap is not None and cap < terms.discount and terms.draft_number < MOST_DRAFTS

    def draft_again(
        self, tx: Tx, event: Event, proposal: Proposal, only: Collection[int] | None = None
    ) -> Draft[PriceChange]:
        old, cap = self.terms(proposal), cap_in(proposal.reason or "")
        terms = sale_terms(event, tx.store, cap or old.cap, old.draft_number + (cap is not None))
        draft = draft_prices(tx, event, terms, only)
        if not draft.change.lines:
            raise NothingToPropose("No product is left that could be discounted.")
        return draft

    def apply(self, tx: Tx, proposal: Proposal, change: PriceChange) -> str:
        sales.schedule(tx, proposal, change)
        if proposal.event_id:
            rows = ((line.sku, line.title, line.before, line.after) for line in change.lines)
            table = spreadsheet.text(("sku", "title", "before", "after"), rows)
            artifacts.add(tx, proposal.event_id, self.step, "approved-prices.csv", table)
        return f"Scheduled {words.count(len(change.lines), 'price')} to fall {self._span(tx, change)}."

    @staticmethod
    def _span(tx: Tx, change: PriceChange) -> str:
        start = "at once" if change.starts_at <= tx.now else f"on {tx.store.show_time(change.starts_at)}"
        return f"{start} and return on {tx.store.show_time(change.ends_at)}"
