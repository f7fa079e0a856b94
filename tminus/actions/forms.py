"""A person's own form is a proposal and its approval in one."""

from collections.abc import Callable
from typing import Any, TypeVar

from tminus.actions.catch_up import catch_up
from tminus.actions.decisions import Decided, answer, outcome_of
from tminus.app import App
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.proposal import Change, Decision, Draft
from tminus.domain.timetable import DAY
from tminus.graphs.resume import start_write
from tminus.tools.write import WriteTool

C = TypeVar("C", bound=Change[Any])


def submit(app: App, who: Visitor, tool: WriteTool[C], fill_in: Callable[[Tx], tuple[C, str | None]]) -> Decided:
    """`fill_in` gives the change, and the event on whose timeline it belongs."""
    who.must("decide")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        change, event_id = fill_in(tx)
        proposal_id = start_write(tx, tool, Draft(change), tx.now + DAY, event_id, by=who.person)
        answer(tx, who, Decision(proposal_id=proposal_id, verdict="approve", by=who.person))
    catch_up(app, who.store_id)
    return outcome_of(app, who, proposal_id)
