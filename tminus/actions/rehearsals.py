"""Playing an event through on a copy of a store."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tminus.actions.clock import advance_clock
from tminus.actions.decisions import decide
from tminus.actions.events import add_event
from tminus.actions.sales import set_code
from tminus.app import App
from tminus.db import audit, copies, events, proposals, sales
from tminus.db.credentials import Visitor
from tminus.db.database import Lock
from tminus.domain import words
from tminus.domain.calendar import Event
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.timetable import Timetable


@dataclass(frozen=True)
class Rehearsed:
    store_id: int
    store: str
    event_id: str


def rehearse(app: App, who: Visitor, event_id: str, progress: Callable[[str], None] = lambda _: None) -> Rehearsed:
    """Each proposal on the copy is approved as drafted. Nothing is sent, and the store itself is only read."""
    with app.db.holding(Lock.COPY, who.store_id) as held:
        if held is None:
            raise Conflict("A rehearsal of this store is being played already.")
        with app.db.read(who.store_id) as tx:
            event, code, name = events.get(tx, event_id), sales.code_of(tx, event_id), f"{tx.store.name} (rehearsal)"
            if tx.store.copy_of:
                raise Refusal("This is a rehearsal's copy. Rehearse from the store itself.")
            if event.first_day < tx.today:
                raise Conflict(f"{event.name} has begun already.")
            others = [each for each in events.planned(tx, tx.today, event.last_day) if each.id != event.id]
        progress("Copying the store")
        store_id, replaced = copies.replace_copy(app.db, who.store_id, name, tx.now)
        if replaced:
            app.storage.delete_all(str(replaced))
        on_copy = Visitor(store_id, f"{who.person}, rehearsing")
        with app.db.write(store_id) as copy:
            alone = f" Not played: {words.count(len(others), 'other event')} before its end." if others else ""
            audit.record(copy, "copied", f"Copied from {tx.store.name}.{alone}", actor=who.person)
        played = add_event(
            app,
            on_copy,
            event.name,
            str(event.first_day),
            str(event.last_day),
            str(event.discount),
            event.tag,
            event.reminder,
            event.clearance,
            event.skus,
        )
        if code:
            set_code(app, on_copy, played.id, code.code, str(code.percent))
        _play(app, on_copy, replace(event, id=played.id), progress)
    return Rehearsed(store_id, name, played.id)


def _play(app: App, who: Visitor, event: Event, progress: Callable[[str], None]) -> None:
    while not app.stopping.is_set():
        with app.db.read(who.store_id) as tx:
            waiting, end = proposals.inbox(tx), Timetable(event, tx.store).time_of("review")
        if waiting:
            progress(f"{tx.store.show_time(tx.now)}: {waiting[0].title}")
            try:
                decide(app, who, waiting[0].id, "approve")
            except Refusal as refusal:
                decide(app, who, waiting[0].id, "reject", f"Could not be approved. {refusal}"[:500])
        elif tx.now < end:
            advance_clock(app, who, end.isoformat())
        else:
            return
