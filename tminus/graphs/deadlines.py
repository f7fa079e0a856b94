"""How long there is to decide a proposal that is made outside a step."""

from datetime import datetime

from tminus.db import events
from tminus.db.database import Tx
from tminus.domain.timetable import Timetable, everyday_deadline


def fresh_deadline(tx: Tx, event_id: str | None, steps_left: int = 1) -> datetime:
    """For a proposal that no step's time bounds."""
    event = events.get(tx, event_id) if event_id else None
    if event is None or tx.now >= event.ends_at(tx.store):
        return everyday_deadline(tx.now, tx.store)
    return Timetable(event, tx.store).deadline(tx.now, event.starts_at(tx.store), steps_left)
