"""The events on a store's calendar."""

from datetime import date

from tminus.db.database import Tx
from tminus.domain.calendar import Event
from tminus.domain.refusal import NotFound

_EVENTS = "SELECT id, name, first_day, last_day, discount, tag, status, reminder, revision, clearance, skus FROM events"


def find(tx: Tx, event_id: str) -> Event | None:
    return tx.first(Event, f"{_EVENTS} WHERE id = %s", [event_id])


def get(tx: Tx, event_id: str) -> Event:
    event = find(tx, event_id)
    if event is None:
        raise NotFound(f'No event has the id "{event_id}". `tminus event list` shows them.')
    return event


def between(tx: Tx, first: date, last: date = date.max, most: int | None = None) -> list[Event]:
    return tx.all(
        Event,
        f"{_EVENTS} WHERE last_day >= %s AND first_day <= %s ORDER BY first_day, name LIMIT %s",
        [first, last, most],
    )


def planned(tx: Tx, first: date, last: date = date.max) -> list[Event]:
    return [event for event in between(tx, first, last) if event.status == "planned"]


def coming(tx: Tx, most: int) -> list[Event]:
    sql = f"{_EVENTS} WHERE status = 'planned' AND last_day >= %s ORDER BY last_day LIMIT %s"
    return tx.all(Event, sql, [tx.today, most])


def twin_of(tx: Tx, event: Event) -> Event | None:
    """Another planned event with the same name and first day."""
    same_day = tx.all(
        Event,
        f"{_EVENTS} WHERE status = 'planned' AND first_day = %(day)s AND last_day >= %(day)s AND id <> %(id)s",
        {"day": event.first_day, "id": event.id},
    )
    return next((other for other in same_day if other.name.casefold() == event.name.casefold()), None)


def from_calendar(tx: Tx, uid: str) -> Event | None:
    return tx.first(Event, f"{_EVENTS} WHERE calendar_uid = %s", [uid])


def save(tx: Tx, event: Event, calendar_uid: str | None = None) -> None:
    """A planned event is left due, for the calendar scan to find."""
    tx.run(
        """INSERT INTO events
               (id, name, first_day, last_day, discount, tag, status, reminder, clearance, skus, calendar_uid, due_at)
           VALUES (%(id)s, %(name)s, %(first_day)s, %(last_day)s, %(discount)s, %(tag)s, %(status)s, %(reminder)s,
                   %(clearance)s, %(skus)s, %(uid)s, %(due)s)
           ON CONFLICT (store_id, id) DO UPDATE
           SET (name, first_day, last_day, discount, tag, status, reminder, due_at, revision) = (
               excluded.name, excluded.first_day, excluded.last_day, excluded.discount, excluded.tag,
               excluded.status, excluded.reminder, excluded.due_at, events.revision + 1)""",
        {**vars(event), "uid": calendar_uid, "due": tx.now if event.status == "planned" else None},
    )
