"""Drafting a closed proposal again, from today's data, as a write of its own."""

from tminus.db import audit
from tminus.db.database import Tx
from tminus.domain.proposal import Proposal
from tminus.domain.refusal import Conflict
from tminus.graphs.deadlines import fresh_deadline
from tminus.graphs.resume import start_write
from tminus.tools.pinned import WRITE_TOOLS


def redraft(tx: Tx, old: Proposal, by: str = audit.SYSTEM, warning: str | None = None) -> str:
    """The caller holds the store's write lock. Returns the new proposal's id."""
    if old.replaced_by:
        raise Conflict(f"Proposal {old.id} was drafted again already, as {old.replaced_by}.")
    tool = WRITE_TOOLS[old.kind]
    draft = tool.draft_again(tx, old, tool.again(old))
    if warning:
        draft.evidence.warnings.insert(0, warning)
    return start_write(tx, tool, draft, fresh_deadline(tx, old.event_id), old.event_id, old.id, by)
