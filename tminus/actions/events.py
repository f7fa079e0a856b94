"""Adding, moving and cancelling events."""

from collections.abc import Callable, Sequence

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import events
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.calendar import Event
from tminus.graphs.resume import write_now
from tminus.tools.event import EventChange, SetEvent, cancelled_event, moved_event, new_event, picked_event


def add_event(
    app: App,
    who: Visitor,
    name: str,
    start: str,
    end: str,
    discount: str | None,
    tag: str | None,
    reminder: bool = False,
    clearance: bool = False,
    skus: Sequence[str] = (),
) -> Event:
    return _set(app, who, lambda tx: new_event(tx, name, start, end, discount, tag, reminder, clearance, skus))


def pick_event(app: App, who: Visitor, event_id: str, discount: str | None, tag: str | None) -> Event:
    return _set(app, who, lambda tx: picked_event(tx, event_id, discount, tag))


def move_event(app: App, who: Visitor, event_id: str, start: str | None, end: str | None) -> Event:
    return _set(app, who, lambda tx: moved_event(tx, event_id, start, end))


def cancel_event(app: App, who: Visitor, event_id: str) -> Event:
    return _set(app, who, lambda tx: cancelled_event(tx, event_id))


def _set(app: App, who: Visitor, wanted: Callable[[Tx], Event]) -> Event:
    who.must("decide")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        event = wanted(tx)
        if event != events.find(tx, event.id):
            write_now(tx, who.person, SetEvent(), EventChange(event=event))
        event = events.get(tx, event.id)
    catch_up(app, who.store_id)
    return event
