"""Making approved calls of outside tools: each once at most, and never inside a transaction."""

import json
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Lock as ThreadLock

from tminus.app import App
from tminus.db import audit, outside_calls, outside_tools, proposals, stop
from tminus.db.database import Begin, Lock, Tx
from tminus.db.outside_calls import Call
from tminus.domain import words
from tminus.domain.outside import MOST_SERVERS, Outcome, bounded
from tminus.domain.refusal import Refusal
from tminus.tools.outside import send
from tminus.tools.outside_call import CallOutsideTool
from tminus.tools.tell import notify
from tminus.tracing.runs import story_of
from tminus.tracing.turns import turn

CALL_SECONDS = 60.0


def make_calls(app: App, store_id: int) -> None:
    """One server's calls go in the order of their approval, and never wait for another's."""
    with app.db.holding(Lock.OUTSIDE_CALLS, store_id) as conn, ThreadPoolExecutor(MOST_SERVERS) as threads:
        if conn is None:
            return
        one_at_a_time = ThreadLock()
        busy: dict[int, Future[None]] = {}

        @contextmanager
        def begin() -> Iterator[Tx]:
            with one_at_a_time, app.db.begin(conn, store_id) as tx:
                yield tx

        while True:
            with begin() as tx:
                due = [] if app.stopping.is_set() else outside_calls.due(tx)
            for call in due:
                if call.server_id not in busy:
                    busy[call.server_id] = threads.submit(_make, app, begin, call)
            if not busy:
                return
            wait(busy.values(), 0.25, FIRST_COMPLETED)
            for server_id in [server_id for server_id, each in busy.items() if each.done()]:
                busy.pop(server_id).result()


def _make(app: App, begin: Begin, call: Call) -> None:
    # Whoever started it held the lock that is ours now, so they are gone.
    cut_short = call.status == "started"
    try:
        outcome = (
            Outcome("unknown", "T-Minus stopped while it was under way.") if cut_short else _send(app, begin, call)
        )
    except Refusal as refusal:
        outcome = Outcome("failed", f"{refusal} Nothing was sent.")
    if outcome is not None:
        with begin() as tx:
            _record(tx, call, outcome)


def _send(app: App, begin: Begin, call: Call) -> Outcome | None:
    """`None` if Stop holds it."""
    held = False

    def starting() -> None:
        nonlocal held
        with begin() as tx:
            held = stop.holds(tx, "outside_calls", call.id) or not outside_calls.start(tx, call.id)
        if held:
            raise Refusal("The store is stopped.")

    with begin() as tx:
        if stop.holds(tx, "outside_calls", call.id):
            return None
        proposal = proposals.get(tx, call.proposal_id)
        change, story = CallOutsideTool().terms(proposal), story_of(tx, proposal.run_id)
        tool = outside_tools.find(tx, change.tool, change.server_id, change.version)
    if tool is None:
        raise Refusal("The tool has changed or gone since the approval.")
    with turn(app, tx.store.id, story, "call_outside", {"proposal": proposal.id}):
        outcome = send(app, tx.store.id, tool, json.loads(change.arguments), CALL_SECONDS, starting)
    return None if held else outcome


def _record(tx: Tx, call: Call, outcome: Outcome) -> None:
    """A result may hold a secret, so it stays out of the audit log."""
    about = audit.About(proposal_id=call.proposal_id)
    if outcome.status == "unknown":
        outcome = Outcome("unknown", f"{outcome.text} It is not sent again: check there whether it happened.")
    if not outside_calls.finish(tx, call.id, outcome):
        return
    why = bounded(words.one_line(outcome.text), 500)
    if outcome.status == "done":
        audit.record(tx, "called", f"The call of {call.tool} is done.", about)
    elif outcome.status == "failed":
        notify(tx, "call_failed", f"The call of {call.tool} failed. {why}", about, "a call failed")
    else:
        text = f"The outcome of the call of {call.tool} is unknown. {why}"
        notify(tx, "call_unknown", text, about, "a call's outcome is unknown")
