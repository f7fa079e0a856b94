"""The write tool that adds, moves or cancels an event."""

from tminus.db import audit, campaigns, catalogue, events, mail, orders, proposals, runs, sales
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.calendar import Event, check_event
from tminus.domain.proposal import Change, Line, Preview, Proposal
from tminus.domain.refusal import Conflict, Refusal, did_you_mean
from tminus.tools.tell import notify
from tminus.tools.write import WriteTool


class EventChange(Change[Line]):
    event: Event
    """As it will be."""


def _planned(tx: Tx, event_id: str) -> Event | None:
    old = events.find(tx, event_id)
    return old if old and old.status == "planned" else None


class SetEvent(WriteTool[EventChange]):
    name = "set_event"
    kind = "event"
    arguments = EventChange

    def preview(self, tx: Tx, change: EventChange) -> Preview:
        event = change.event
        verb = "Cancel" if event.status == "cancelled" else "Move" if _planned(tx, event.id) else "Add"
        scope = f'products tagged "{event.tag}"' if event.tag else "all products"
        offer = f"{words.percent(event.discount)} off" if event.discount else "no discount on"
        return Preview(title=f"{verb} {event.name}", summary=f"{event.dates}, {offer} {scope}.")

    def check(self, tx: Tx, change: EventChange) -> None:
        event, old = change.event, events.find(tx, change.event.id)
        if old and old.status == "cancelled":
            raise Conflict(f"{old.name} is cancelled. Add it again as a new event.")
        if old and old.last_day < tx.today:
            raise Conflict(f"{old.name} is over. Add a new event instead.")
        if event.status == "cancelled":
            return
        check_event(event, tx.today, old)
        if twin := events.twin_of(tx, event):
            raise Conflict(
                f"{twin.name} is already on the calendar for {twin.dates} ({twin.id}). Move or cancel that one."
            )
        is_new = not _planned(tx, event.id)
        if is_new and event.tag and not catalogue.is_empty(tx) and event.tag not in (tags := catalogue.tags(tx)):
            hint = did_you_mean(event.tag, tags) or (f" There is: {words.some(tags, 10)}." if tags else "")
            raise Refusal(f'No product has the tag "{event.tag}".{hint}')

    def about(self, proposal: Proposal) -> About:
        return About(self.terms(proposal).event.id, None, proposal.id)

    def apply(self, tx: Tx, proposal: Proposal, change: EventChange) -> str:
        event, old = change.event, _planned(tx, change.event.id)
        events.save(tx, event)
        # This waits for a step that is drafting right now, so that its proposals are withdrawn too.
        runs.wake_event(tx, event.id)
        if old:
            _unwind(tx, event, proposal.decided_by or audit.SYSTEM)
        if event.status == "cancelled":
            return f"Cancelled {event.name}."
        return (
            f"Moved {event.name} from {old.dates} to {event.dates}."
            if old
            else f"Added {event.name}: {proposal.preview.summary}"
        )


def _unwind(tx: Tx, event: Event, by: str) -> None:
    """Takes back what has not yet happened, and tells the merchant what has."""
    cancelled = event.status == "cancelled"
    cause = f"{event.name} was {'cancelled' if cancelled else 'moved'}."
    for waiting in proposals.of_event(tx, event.id):
        if waiting.status == "open":
            proposals.close(tx, waiting.id, "withdrawn", by, cause)
            audit.record(tx, "withdrawn", f"Withdrew: {waiting.title}. {cause}", About(event.id, None, waiting.id))
    again = "" if cancelled else ", and will be asked again for the new dates"
    told = []
    if sales.cancel_scheduled(tx, event.id):
        told.append(f"The approved prices are cancelled{again}.")
    ends = tx.now if cancelled or event.starts_at(tx.store) > tx.now else event.ends_at(tx.store)
    if sales.end_running_by(tx, event.id, ends):
        told.append(f"The running sale ends {'now' if ends == tx.now else 'on ' + tx.store.show_time(ends)}.")
    campaign = campaigns.of_event(tx, event.id)
    if campaign and campaign.status == "scheduled":
        campaigns.set_status(tx, campaign, "cancelled")
        told.append(f"The approved mail is cancelled{again}.")
    elif campaign:
        mail.stop(tx, campaign.message_id)
        told.append("The campaign has gone out, or begun to. No more of it will, and nobody is mailed again.")
    if placed := orders.of_event(tx, event.id):
        listed = "; ".join(
            f"{order.number} with {order.supplier}, {tx.store.currency.show(order.total)}, "
            f"due {words.day(order.expected_on)}"
            + (" (too late now)" if not cancelled and order.expected_on >= event.first_day else "")
            for order in placed
        )
        told.append(f"These orders still stand, so ask the supplier if you want one changed: {listed}.")
    if told:
        notify(tx, "unwound", " ".join([cause, *told]), About(event.id), subject=None)
