"""A person's own form is a proposal and its approval in one."""

from collections.abc import Callable
from typing import Any, TypeVar

from tminus.actions.catch_up import catch_up
from tminus.actions.decisions import Decided, outcome_of
from tminus.app import App
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.proposal import Change
from tminus.graphs.resume import write_now
from tminus.tools.write import WriteTool

C = TypeVar("C", bound=Change[Any])


def submit(app: App, who: Visitor, tool: WriteTool[C], fill_in: Callable[[Tx], tuple[C, str | None]]) -> Decided:
    """`fill_in` gives the change, and the event on whose timeline it belongs."""
    who.must("decide")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        proposal_id = write_now(tx, who.person, tool, *fill_in(tx))
    catch_up(app, who.store_id)
    return outcome_of(app, who, proposal_id)
