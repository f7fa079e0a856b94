"""Taking in a calendar's entries."""

from dataclasses import dataclass, replace

from tminus.connectors.files.ics import read_calendar
from tminus.db import events
from tminus.db.database import Tx
from tminus.db.ids import new_id
from tminus.domain.calendar import Event
from tminus.domain.refusal import Refusal
from tminus.graphs.resume import write_now
from tminus.tools.event import EventChange, SetEvent


@dataclass(frozen=True)
class Taken:
    entries: int
    added: int
    notes: list[str]


def take_calendar(tx: Tx, text: str, by: str, as_sales: bool) -> Taken:
    """A calendar has holidays and bin days too, so its entries are suggestions unless it is marked as one of sales.

    The caller holds the store's write lock.
    """
    entries, added = read_calendar(text, tx.today, tx.store.zone), 0
    notes = (
        [] if as_sales else ["Entries are suggestions. Pick the sales on the calendar, or with `tminus event pick`."]
    )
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
    return Taken(len(entries), added, notes)
