"""The write tool that schedules a sale. One approval covers the start and the end."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from tminus.connectors import spreadsheet
from tminus.db import artifacts, catalogue, events, product_history, sales, services
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.catalogue import set_aside
from tminus.domain.price_groups import price_groups
from tminus.domain.prices import Floors, PriceChange, against_doing_nothing, check_prices, with_price
from tminus.domain.pricing import DEEPER, PRIOR_PRICE_DAYS, Circumstances, plan_prices, sale_terms, with_deeper_cuts
from tminus.domain.proposal import Draft, Preview, Proposal
from tminus.domain.questions import Question, reading_question
from tminus.domain.reconcile import Label
from tminus.domain.refusal import NotFound, Refusal
from tminus.domain.wishes import Wishes
from tminus.tools.columns import PRICES
from tminus.tools.end_sale import EndSale, TakeOff, take_off
from tminus.tools.evidence import get_declined_orders, get_outlook
from tminus.tools.read import read_tool
from tminus.tools.uploads import TITLES, file_platform, get_price_file
from tminus.tools.write import Again, NothingToPropose, WriteTool, event_of, refuse_other_days


@read_tool
def draft_prices(tx: Tx, event: Event, terms: PriceChange, only: Collection[int] | None = None) -> Draft[PriceChange]:
    outlook = get_outlook(tx, event.last_day, repricing=replace(event, discount=terms.discount))
    last_moment, month = terms.ends_at - timedelta(seconds=1), timedelta(PRIOR_PRICE_DAYS)
    settled = sales.approved_prices(tx, last_moment, last_moment, event.id)
    covers = [
        cover
        for cover in outlook.covers(event)
        if cover.product.id not in settled and (only is None or cover.product.id in only)
    ]
    prior = {}
    if tx.store.prior_price_rule:
        start = max(terms.starts_at, tx.now)
        sooner = sales.approved_prices(tx, start - month, start - timedelta(seconds=1))
        known = product_history.prior_prices(tx, start)
        prior = {key: min(price, sooner[key].after) if key in sooner else price for key, price in known.items()}
    first, last = (sales.approved_prices(tx, at, at) for at in (max(terms.starts_at, tx.now), last_moment))
    already = {key: max(price.after, last[key].after) for key, price in first.items() if key in last}
    code = sales.deepest_code(tx, terms.starts_at, terms.ends_at)
    later = events.planned(tx, event.first_day, event.last_day + month)
    return plan_prices(
        outlook, event, terms, covers, Circumstances(get_declined_orders(tx, event), code, prior, already, later)
    )


def _read_only(tx: Tx) -> list[str]:
    platform = services.find(tx, "platform")
    if platform is None or platform.state.get("may_write"):
        return []
    return [f"{platform.name} is connected read-only. Allow writes under Set-up, and then approve this."]


class ChangePrices(WriteTool[PriceChange]):
    name = "change_prices"
    kind = "price_change"
    step = "pricing"
    wishable = frozenset({"max_discount", "skip"})
    columns = PRICES
    arguments = PriceChange

    def preview(self, tx: Tx, change: PriceChange) -> Preview:
        nothing, expected, figures = against_doing_nothing(change, tx.store)
        by_hand = services.find(tx, "uploads") is not None
        less = tx.store.currency.show(nothing.margin - expected.margin)
        code = sales.deepest_code(tx, change.starts_at, change.ends_at)
        return Preview(
            title=f"{words.percent(change.discount)} sale on {words.count(len(change.lines), 'product')}",
            summary=f"Prices fall {self._span(tx, change)}, {'by upload' if by_hand else 'by themselves'}.",
            worth=expected.takings,
            worth_label="expected takings",
            waiting_costs="Without it, no price changes and the campaign claims no discount.",
            figures=figures,
            groups=price_groups(change, Floors(tx.store, code, change.wishes.max_discount)),
            warnings=_read_only(tx)
            + [f"Expect about {less} less margin than with no sale."] * (expected.margin < nothing.margin),
        )

    def check(self, tx: Tx, change: PriceChange) -> None:
        days = tx.store.day_of(change.starts_at), tx.store.day_of(change.ends_at) - timedelta(1)
        refuse_other_days(tx, change.event_id, *days)
        products = catalogue.by_id(tx, [line.product_id for line in change.lines])
        code = sales.deepest_code(tx, change.starts_at, change.ends_at)
        check_prices(change, {product.id: product.cost for product in products.values()}, tx.store, code)

    def edit(self, tx: Tx, change: PriceChange, edits: Mapping[str, str]) -> PriceChange:
        by_line = {name: typed for name, typed in edits.items() if name != DEEPER}
        change = with_deeper_cuts(change) if DEEPER in edits else change
        return change.with_edits(by_line, lambda line, typed: with_price(line, typed, tx.store.currency))

    def outdated(self, tx: Tx, change: PriceChange) -> set[int]:
        now = catalogue.by_id(tx, [line.product_id for line in change.lines])
        return {
            line.product_id
            for line in change.lines
            if now[line.product_id].price != line.before or set_aside(now[line.product_id], tx.store.settings)
        }

    def heeds(self, tx: Tx, proposal: Proposal, wishes: Wishes) -> bool:
        change = self.change(tx, proposal)
        cap, products = wishes.max_discount, catalogue.by_id(tx, [line.product_id for line in change.lines])
        too_deep = cap is not None and (
            cap < change.discount
            or any(line.after + tx.store.currency.unit <= line.before * (100 - cap) / 100 for line in change.lines)
        )
        return too_deep or any(map(wishes.skips, products.values()))

    def question(self, tx: Tx, proposal: Proposal, note: str) -> Question:
        return reading_question(f"a sale at {words.percent(self.terms(proposal).discount)} off", note)

    def draft_again(self, tx: Tx, proposal: Proposal, again: Again) -> Draft[PriceChange]:
        event = event_of(tx, proposal)
        draft = draft_prices(tx, event, sale_terms(event, tx.store, again.wishes, again.draft_number), again.only)
        if not draft.change.lines:
            raise NothingToPropose("No product is left that could be discounted.")
        return draft

    def apply(self, tx: Tx, proposal: Proposal, change: PriceChange) -> str:
        for read_only in _read_only(tx):
            raise Refusal(read_only)
        sales.schedule(tx, proposal, change)
        rows = ((line.sku, line.title, line.before, line.after, line.was) for line in change.lines)
        table = spreadsheet.text(("sku", "title", "before", "after", "compare_at_price"), rows)
        artifacts.add(tx, self.about(proposal), "approved-prices.csv", table)
        done = f"Scheduled {words.count(len(change.lines), 'price')} to fall {self._span(tx, change)}."
        if (platform := file_platform(tx)) is None:
            return done
        self._add_files(tx, proposal, change)
        return f"{done} Files for {TITLES[platform]} are ready, and you are reminded when each is due."

    def _add_files(self, tx: Tx, proposal: Proposal, change: PriceChange) -> None:
        """Ahead of time, for a merchant who schedules imports. Those sent with the reminders may be newer."""
        products = catalogue.by_id(tx, [line.product_id for line in change.lines])
        start = {
            line.product_id: Label(line.after, line.was if (line.was or 0) > line.after else None)
            for line in change.lines
        }
        end = {key: Label(product.price, product.compare_at) for key, product in products.items()}
        for name, labels in (("start", start), ("end", end)):
            with suppress(NotFound):
                artifacts.add(tx, self.about(proposal), f"prices-for-the-{name}.csv", get_price_file(tx, labels))

    def inverse(self, tx: Tx, proposal: Proposal, change: PriceChange) -> tuple[EndSale, TakeOff]:
        own = [sale for sale in sales.of_event(tx, change.event_id) if sale.proposal_id == proposal.id]
        return EndSale(), take_off(tx, change.event_id, own, lambda _: "Undoes the approved price.")

    @staticmethod
    def _span(tx: Tx, change: PriceChange) -> str:
        start = "at once" if change.starts_at <= tx.now else f"on {tx.store.show_time(change.starts_at)}"
        return f"{start} and return on {tx.store.show_time(change.ends_at)}"
