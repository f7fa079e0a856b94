"""A person's own form is a proposal and its approval in one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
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
Filled = tuple[WriteTool[Any], Change[Any], str | None]


def submit(app: App, who: Visitor, tool: WriteTool[C], fill_in: Callable[[Tx], tuple[C, str | None]]) -> Decided:
    """`fill_in` gives the change, and the event on whose timeline it belongs."""
    return submit_together(app, who, lambda tx: [(tool, *fill_in(tx))])


def submit_together(app: App, who: Visitor, fill_in: Callable[[Tx], Iterable[Filled]]) -> Decided:
    """All of the changes, or none. The id is that of the first."""
    who.must("decide")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        made = []
        for tool, change, event_id in fill_in(tx):
            made.append(start_write(tx, tool, Draft(change), tx.now + DAY, event_id, by=who.person))
            answer(tx, who, Decision(proposal_id=made[-1], verdict="approve", by=who.person))
    catch_up(app, who.store_id)
    decided = [outcome_of(app, who, each) for each in made]
    return replace(decided[0], outcome=" ".join(each.outcome for each in decided))
