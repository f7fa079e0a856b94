"""The write tool that adds, moves or cancels an event."""

from collections.abc import Sequence
from dataclasses import replace

from tminus.db import campaigns, catalogue, events, orders, sales
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.db.ids import new_id
from tminus.domain import words
from tminus.domain.calendar import MOST_SKUS, Event, check_event, read_discount
from tminus.domain.catalogue import name_key
from tminus.domain.pricing import spoils
from tminus.domain.proposal import Change, Line, Preview, Proposal
from tminus.domain.refusal import Conflict, Refusal, did_you_mean
from tminus.domain.store import read_day
from tminus.domain.timetable import DAY
from tminus.tools.discount_code import check_room
from tminus.tools.tell import notify
from tminus.tools.unwind import stop_campaign, withdraw_open
from tminus.tools.write import WriteTool


class EventChange(Change[Line]):
    event: Event
    """As it will be."""


def new_event(
    tx: Tx,
    name: str,
    start: str,
    end: str,
    discount: str | None,
    tag: str | None,
    reminder: bool = False,
    clearance: bool = False,
    skus: Sequence[str] = (),
) -> Event:
    """The one on the calendar if it is just the same, so that a form sent twice is one event."""
    if len(skus) > MOST_SKUS:
        raise Refusal(f"An event names {MOST_SKUS:,} SKUs at most. For more products, use a tag.")
    first, last = read_day(start, "The first day"), read_day(end, "The last day")
    event = Event(new_id("e"), words.one_line(name), first, last, tx.store.settings.usual_discount, reminder=reminder)
    keys = sorted({name_key(words.one_line(sku)) for sku in skus} - {""})
    event = replace(_with_offer(event, discount, tag), clearance=clearance, skus=keys)
    twin = events.twin_of(tx, event)
    return twin if twin and twin == replace(event, id=twin.id, revision=twin.revision) else event


def picked_event(tx: Tx, event_id: str, discount: str | None, tag: str | None) -> Event:
    event = events.get(tx, event_id)
    if event.status != "suggested":
        raise Conflict(f"{event.name} is already {event.status}.")
    return replace(_with_offer(event, discount, tag), status="planned")


def moved_event(tx: Tx, event_id: str, start: str | None, end: str | None) -> Event:
    """Without a new last day, it keeps its length."""
    old = events.get(tx, event_id)
    first = read_day(start, "The first day") if start else old.first_day
    last = read_day(end, "The last day") if end else first + (old.last_day - old.first_day)
    return replace(old, first_day=first, last_day=last)


def cancelled_event(tx: Tx, event_id: str) -> Event:
    return replace(events.get(tx, event_id), status="cancelled")


def _with_offer(event: Event, discount: str | None, tag: str | None) -> Event:
    return replace(
        event,
        discount=read_discount(discount) if discount else event.discount,
        tag=words.one_line(tag or "").lower() or None,
    )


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
        warnings = []
        if tx.store.prior_price_rule and event.status == "planned":
            others = [other for other in events.planned(tx, event.first_day - 31 * DAY) if other.id != event.id]
            warnings = [text for other in others if (text := spoils(event, other) or spoils(other, event))]
        return Preview(title=f"{verb} {event.name}", summary=f"{event.dates}, {event.offer}.", warnings=warnings[:3])

    def check(self, tx: Tx, change: EventChange) -> None:
        event, old = change.event, events.find(tx, change.event.id)
        if old and old.status == "cancelled":
            raise Conflict(f"{old.name} is cancelled. Add it again as a new event.")
        if old and old.last_day < tx.today:
            raise Conflict(f"{old.name} is over. Add a new event instead.")
        if old and old.status == "planned" and old.revision != event.revision:
            raise Conflict(f"{old.name} has changed since this was proposed. Reject it, and ask again.")
        if event.status == "cancelled":
            return
        check_event(event, tx.today, old)
        if twin := events.twin_of(tx, event):
            raise Conflict(
                f"{twin.name} is already on the calendar for {twin.dates} ({twin.id}). Move or cancel that one."
            )
        if code := sales.code_of(tx, event.id):
            check_room(tx, event, code)
        is_new = not _planned(tx, event.id)
        if is_new and event.skus:
            catalogue.refuse_unknown(tx, event.skus)
        if is_new and event.tag and not catalogue.is_empty(tx) and event.tag not in (tags := catalogue.tags(tx)):
            hint = did_you_mean(event.tag, tags) or (f" There is: {words.some(tags, 10)}." if tags else "")
            raise Refusal(f'No product has the tag "{event.tag}".{hint}')

    def about(self, proposal: Proposal) -> About:
        return About(self.terms(proposal).event.id, None, proposal.id)

    def apply(self, tx: Tx, proposal: Proposal, change: EventChange) -> str:
        event, old = change.event, _planned(tx, change.event.id)
        events.save(tx, event)
        if old:
            _unwind(tx, event, proposal)
        for warning in proposal.preview.warnings:
            notify(tx, "warned", warning, About(event.id), subject=None)
        if event.status == "cancelled":
            return f"Cancelled {event.name}."
        return (
            f"Moved {event.name} from {old.dates} to {event.dates}."
            if old
            else f"Added {event.name}: {proposal.preview.summary}"
        )


def _unwind(tx: Tx, event: Event, proposal: Proposal) -> None:
    """Takes back what has not yet happened, and tells the merchant what has."""
    cancelled = event.status == "cancelled"
    cause = f"{event.name} was {'cancelled' if cancelled else 'moved'}."
    withdraw_open(tx, event.id, proposal, cause)
    again = "" if cancelled else ", and will be asked again for the new dates"
    told = []
    if sales.cancel_scheduled(tx, event.id):
        told.append(f"The approved prices are cancelled{again}.")
    ends = tx.now if cancelled or event.starts_at(tx.store) > tx.now else event.ends_at(tx.store)
    if sales.end_running_by(tx, event.id, ends):
        told.append(f"The running sale ends {'now' if ends == tx.now else 'on ' + tx.store.show_time(ends)}.")
    told += [stop_campaign(tx, campaign) for campaign in campaigns.of_event(tx, event.id)]
    placed = orders.of_event(tx, event.id)
    if came := [f"{order.number} with {order.supplier}" for order in placed if order.status == "received"]:
        told.append(f"Already delivered: {', '.join(came)}.")
    if coming := [order for order in placed if order.status in orders.OPEN]:
        told.append("These orders still stand, and can be cancelled under Orders:")
        told += [
            f"{order.number} with {order.supplier}, {tx.store.currency.show(order.total)}, "
            f"due {words.day(order.expected_on)}"
            + (" (too late now)." if not cancelled and order.expected_on >= event.first_day else ".")
            for order in coming
        ]
    if told:
        notify(tx, "unwound", "\n".join([cause, *told]), About(event.id), subject=None)
