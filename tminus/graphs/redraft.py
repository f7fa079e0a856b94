"""Drafting a closed proposal again, from today's data, as a write of its own."""

from tminus.db import audit, events
from tminus.db.database import Tx
from tminus.domain.proposal import Proposal
from tminus.domain.refusal import Conflict
from tminus.domain.timetable import Timetable
from tminus.graphs.resume import start_write
from tminus.tools.pinned import WRITE_TOOLS


def redraft(tx: Tx, old: Proposal, by: str = audit.SYSTEM, warning: str | None = None) -> str:
    """The caller holds the store's write lock. Returns the new proposal's id."""
    if old.replaced_by:
        raise Conflict(f"Proposal {old.id} was drafted again already, as {old.replaced_by}.")
    event = events.get(tx, old.event_id or "")
    if event.status == "cancelled" or tx.now >= event.ends_at(tx.store):
        raise Conflict(f"{event.name} is {'cancelled' if event.status == 'cancelled' else 'over'}.")
    if event.revision != old.event_revision:
        raise Conflict(f"{event.name} has changed since, and its chain asks again by itself.")
    tool = WRITE_TOOLS[old.kind]
    draft = tool.draft_again(tx, event, old)
    if warning:
        draft.evidence.warnings.insert(0, warning)
    deadline = Timetable(event, tx.store).deadline(tx.now, event.starts_at(tx.store))
    return start_write(tx, tool, draft, deadline, event.id, old.id, by)
