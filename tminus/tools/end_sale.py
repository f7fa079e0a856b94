"""The write tool that takes products out of a sale, or ends all of it now."""

from collections.abc import Callable, Mapping, Sequence

from tminus.db import campaigns, events, proposals, sales
from tminus.db.database import Tx
from tminus.db.sales import Sale
from tminus.domain import words
from tminus.domain.prices import PriceLine
from tminus.domain.proposal import Change, Preview, Proposal
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.columns import PRICES
from tminus.tools.unwind import stop_campaign, withdraw_open
from tminus.tools.write import WriteTool


class TakeOff(Change[PriceLine]):
    """Each line goes from its sale price back to its regular one."""

    event_id: str
    sale_ids: list[int]
    with_mail: bool = False
    """The event's unsent mail is withdrawn too."""


def take_off(tx: Tx, event_id: str, some: Sequence[Sale], why: Callable[[int], str | None]) -> TakeOff:
    """`why` gives each product's reason, or `None` to leave it in."""
    unfinished = [sale for sale in some if sale.status in ("scheduled", "running")]
    # A product that is off an event's later sale may still be on its earlier one.
    on = {each.product_id: each for sale in unfinished for each in sales.lines_of(tx, [sale]) if each.state == "on"}
    lines = [
        PriceLine(
            product_id=each.product_id, sku=each.sku, title=each.title, why=reason, before=each.after, after=each.before
        )
        for each in on.values()
        if (reason := why(each.product_id))
    ]
    return TakeOff(event_id=event_id, sale_ids=[sale.id for sale in unfinished], lines=lines)


def all_of_it(tx: Tx, event_id: str) -> TakeOff:
    every = take_off(tx, events.get(tx, event_id).id, sales.of_event(tx, event_id), lambda _: "The sale ends now.")
    return every.model_copy(update={"with_mail": True})


def _featured(tx: Tx, campaign: campaigns.ApprovedCampaign) -> list[int]:
    return [line["product_id"] for line in proposals.lines(tx, proposals.get(tx, campaign.proposal_id))]


def _only_drop(line: PriceLine, typed: str) -> PriceLine:
    if typed != str(line.after):
        raise Refusal(f"{line.sku} can only go back to its regular price. To leave it in the sale, set it to drop.")
    return line


class EndSale(WriteTool[TakeOff]):
    name = "end_sale"
    kind = "end_sale"
    step = "pricing"
    columns = PRICES
    arguments = TakeOff

    def preview(self, tx: Tx, change: TakeOff) -> Preview:
        return Preview(
            title="End the sale now"
            if change.with_mail
            else f"Take {words.count(len(change.lines), 'product')} out of the sale",
            summary="They go back to their regular prices at once, or never leave them.",
            waiting_costs="Without it, they are on sale as approved.",
        )

    def check(self, tx: Tx, change: TakeOff) -> None:
        if not change.lines:
            raise Conflict("No sale price is running or scheduled, so there is nothing to end.")

    def edit(self, tx: Tx, change: TakeOff, edits: Mapping[str, str]) -> TakeOff:
        return change.with_edits(edits, _only_drop)

    def apply(self, tx: Tx, proposal: Proposal, change: TakeOff) -> str:
        sales.take_off(tx, change.sale_ids, [line.product_id for line in change.lines])
        done = f"Took {words.count(len(change.lines), 'product')} out of the sale."
        if not change.with_mail:
            # A mail that is still to start is checked then. One that is under way must stop now, if it names these.
            off, going = {line.product_id for line in change.lines}, campaigns.of_event(tx, change.event_id)
            untrue = [each for each in going if each.status == "released" and not off.isdisjoint(_featured(tx, each))]
            return " ".join([done, *(stop_campaign(tx, each) for each in untrue)])
        withdraw_open(tx, change.event_id, proposal, "The sale was ended.", ("price_change", "campaign", "end_sale"))
        return " ".join([done, *(stop_campaign(tx, each) for each in campaigns.of_event(tx, change.event_id))])
