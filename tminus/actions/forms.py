"""A person's own form is a proposal and its approval in one."""

from collections.abc import Callable
from typing import Any, TypeVar

from tminus.actions.catch_up import catch_up
from tminus.actions.decisions import Decided, outcome_of
from tminus.app import App
from tminus.db import proposals
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.proposal import Change, Decision, Draft
from tminus.domain.timetable import DAY
from tminus.graphs.resume import resume, start_write
from tminus.tools.write import WriteTool

C = TypeVar("C", bound=Change[Any])


def write_now(tx: Tx, who: Visitor, tool: WriteTool[C], change: C, event_id: str | None = None) -> str:
    """The caller holds the store's write lock. Returns the proposal's id."""
    proposal_id = start_write(tx, tool, Draft(change), tx.now + DAY, event_id, by=who.person)
    approval = Decision(proposal_id=proposal_id, verdict="approve", by=who.person)
    resume(tx, proposals.get(tx, proposal_id).run_id, approval)
    return proposal_id


def submit(app: App, who: Visitor, tool: WriteTool[C], fill_in: Callable[[Tx], tuple[C, str | None]]) -> Decided:
    """`fill_in` gives the change, and the event on whose timeline it belongs."""
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        proposal_id = write_now(tx, who, tool, *fill_in(tx))
    catch_up(app, who.store_id)
    return outcome_of(app, who, proposal_id)
