"""Taking in a calendar's entries."""

from dataclasses import dataclass, replace

from tminus.connectors.files.ics import read_calendar
from tminus.db import events, services
from tminus.db.audit import About
from tminus.db.database import Lock, Tx
from tminus.db.ids import new_id
from tminus.db.services import Service
from tminus.domain.calendar import Event
from tminus.domain.refusal import Refusal
from tminus.graphs.resume import write_now
from tminus.tools.event import EventChange, SetEvent
from tminus.tools.tell import notify


@dataclass(frozen=True)
class Taken:
    entries: int
    added: int
    as_sales: bool
    differences: list[str]

    @property
    def notes(self) -> list[str]:
        hint = "Entries are suggestions. Pick the sales on the calendar, or with `tminus event pick`."
        return self.differences if self.as_sales else [hint, *self.differences]


def take_calendar(tx: Tx, text: str, by: str, as_sales: bool) -> Taken:
    """A calendar has holidays and bin days too, so its entries are suggestions unless it is marked as one of sales.

    The caller holds the store's write lock.
    """
    entries, added = read_calendar(text, tx.today, tx.store.zone), 0
    notes = []
    for entry in entries:
        old, discount = events.from_calendar(tx, entry.uid), tx.store.settings.usual_discount
        event = Event(
            old.id if old else new_id("e"), entry.name, entry.first_day, entry.last_day, discount, status="suggested"
        )
        if old is None or old.status == "suggested":
            added += old is None
            events.save(tx, event, entry.uid)
            try:
                with tx.conn.transaction():
                    if as_sales:
                        write_now(tx, by, SetEvent(), EventChange(event=replace(event, status="planned")))
            except Refusal as refusal:
                notes.append(f"{entry.name} stays a suggestion. {refusal}")
        elif old.status == "planned" and old.dates != event.dates:
            notes.append(f"{old.name} ({old.id}) is planned for {old.dates}, but the calendar says {event.dates}.")
    return Taken(len(entries), added, as_sales, notes)


def take_subscribed(tx: Tx, service: Service, text: str) -> None:
    """The merchant is told once of each event whose dates have come to differ from the calendar's."""
    tx.lock(Lock.WRITES)
    taken = take_calendar(tx, text, f"{service.state['by']}'s calendar", service.state["as_sales"])
    for difference in set(taken.differences) - set(service.state.get("told", ())):
        notify(tx, "calendar", difference, About(), subject="your calendar has changed")
    services.note(tx, service, told=taken.differences)
