"""Drafting a closed proposal again from today's data, or undoing it, as a write of its own."""

from tminus.db import audit, proposals
from tminus.db.database import Tx
from tminus.domain.proposal import PLANNED_KINDS, Draft, Proposal
from tminus.domain.refusal import Conflict, Refusal
from tminus.graphs.deadlines import fresh_deadline
from tminus.graphs.resume import start_write
from tminus.tools.pinned import WRITE_TOOLS


def refuse_unless_draftable(tx: Tx, old: Proposal) -> None:
    if old.kind not in PLANNED_KINDS:
        raise Refusal("Only an order, a price change or a campaign can be drafted again.")
    if old.status == "withdrawn" or (old.status == "approved" and not proposals.undoing(tx, old.id)):
        raise Conflict(f"Proposal {old.id} is {old.status}, so it cannot be drafted again.")


def redraft(tx: Tx, old: Proposal, by: str = audit.SYSTEM, warning: str | None = None) -> str:
    """The caller holds the store's write lock. Returns the new proposal's id."""
    if old.replaced_by:
        raise Conflict(f"Proposal {old.id} was drafted again already, as {old.replaced_by}.")
    tool = WRITE_TOOLS[old.kind]
    draft = tool.draft_again(tx, old, tool.again(old))
    if warning:
        draft.evidence.warnings.insert(0, warning)
    return start_write(tx, tool, draft, fresh_deadline(tx, old.event_id), old.event_id, old.id, by)


def start_undoing(tx: Tx, old: Proposal, by: str) -> str:
    """The caller holds the store's write lock. Returns the id of the inverse, which waits like any other proposal."""
    if not any(entry.action == "applied" for entry in audit.of_proposal(tx, old.id)):
        raise Conflict(f"Proposal {old.id} wrote nothing, so there is nothing to undo.")
    if earlier := proposals.undoing(tx, old.id):
        raise Conflict(f"Proposal {earlier} undoes it already.")
    tool = WRITE_TOOLS[old.kind]
    inverse, change = tool.inverse(tx, old, tool.change(tx, old))
    return start_write(tx, inverse, Draft(change), fresh_deadline(tx, old.event_id), old.event_id, by=by, undoes=old.id)
