"""Adding, moving and cancelling events."""

from collections.abc import Callable
from dataclasses import replace

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import events
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.db.ids import new_id
from tminus.domain import words
from tminus.domain.calendar import Event, read_discount
from tminus.domain.refusal import Conflict
from tminus.domain.store import read_day
from tminus.graphs.resume import write_now
from tminus.tools.event import EventChange, SetEvent


def add_event(
    app: App,
    who: Visitor,
    name: str,
    start: str,
    end: str,
    discount: str | None,
    tag: str | None,
    reminder: bool = False,
) -> Event:
    def new(tx: Tx) -> Event:
        first, last = read_day(start, "The first day"), read_day(end, "The last day")
        event = _with_offer(
            Event(new_id("e"), words.one_line(name), first, last, tx.store.settings.usual_discount, reminder=reminder),
            discount,
            tag,
        )
        twin = events.twin_of(tx, event)
        # The same form sent twice is one event.
        return twin if twin and twin == replace(event, id=twin.id, revision=twin.revision) else event

    return _set(app, who, new)


def pick_event(app: App, who: Visitor, event_id: str, discount: str | None, tag: str | None) -> Event:
    def picked(tx: Tx) -> Event:
        event = events.get(tx, event_id)
        if event.status != "suggested":
            raise Conflict(f"{event.name} is already {event.status}.")
        return replace(_with_offer(event, discount, tag), status="planned")

    return _set(app, who, picked)


def move_event(app: App, who: Visitor, event_id: str, start: str | None, end: str | None) -> Event:
    """Without a new last day, it keeps its length."""

    def moved(tx: Tx) -> Event:
        old = events.get(tx, event_id)
        first = read_day(start, "The first day") if start else old.first_day
        last = read_day(end, "The last day") if end else first + (old.last_day - old.first_day)
        return replace(old, first_day=first, last_day=last)

    return _set(app, who, moved)


def cancel_event(app: App, who: Visitor, event_id: str) -> Event:
    return _set(app, who, lambda tx: replace(events.get(tx, event_id), status="cancelled"))


def _with_offer(event: Event, discount: str | None, tag: str | None) -> Event:
    return replace(
        event,
        discount=read_discount(discount) if discount else event.discount,
        tag=words.one_line(tag or "").lower() or None,
    )


def _set(app: App, who: Visitor, wanted: Callable[[Tx], Event]) -> Event:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        event = wanted(tx)
        if event != events.find(tx, event.id):
            write_now(tx, who.person, SetEvent(), EventChange(event=event))
        event = events.get(tx, event.id)
    catch_up(app, who.store_id)
    return event
