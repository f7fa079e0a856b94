"""Starting and resuming runs. The store's changes, the audit rows and the checkpoint share the caller's transaction."""

from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command
from psycopg import Connection

from tminus.db import audit, proposals, runs
from tminus.db.database import Lock, Tx
from tminus.db.ids import new_id
from tminus.db.runs import Run
from tminus.domain.proposal import Change, Decision, Draft
from tminus.domain.timetable import DAY
from tminus.graphs import chain, restock, single_write
from tminus.graphs.nodes import State
from tminus.tools.gate import propose, refuse_unless_open
from tminus.tools.waits import Turn
from tminus.tools.write import WriteTool
from tminus.tracing.runs import resuming, starting_write

Graph = CompiledStateGraph[State, Turn, State, State]
_GRAPHS = {"chain": chain.build, runs.RESTOCK: restock.build, "single_write": single_write.build}


@cache
def compiled(name: str, entry: str | None = None) -> Graph:
    """With `entry`, it starts at that node."""
    graph = _GRAPHS[name]()
    if entry:
        graph.edges = {(source, entry if source == START else target) for source, target in graph.edges}
    return graph.compile(name=name)


@lru_cache(64)
def _saving_through(conn: Connection[Any], graph: Graph) -> tuple[Graph, PostgresSaver]:
    saver = PostgresSaver(conn)
    return graph.copy({"checkpointer": saver}), saver


def start_write(
    tx: Tx,
    tool: WriteTool[Any],
    draft: Draft[Any],
    decide_by: datetime,
    event_id: str | None = None,
    replaces: str | None = None,
    by: str = audit.SYSTEM,
    undoes: str | None = None,
) -> str:
    """Returns the id of the proposal that now waits."""
    turn = Turn(tx, Run(new_id("w"), "single_write", event_id), answered=True)
    with starting_write(tx, turn.run, draft.change, by):
        runs.create(tx, turn.run)
        waiting = propose(turn, tool, draft, decide_by, replaces, by, undoes)
        _go(turn, {"plan": {"waiting": waiting}})
    return next(iter(waiting))


def write_now(tx: Tx, by: str, tool: WriteTool[Any], change: Change[Any], event_id: str | None = None) -> str:
    """A person's own form: the proposal and its approval in one.

    The caller holds the store's write lock. Returns the proposal's id.
    """
    proposal_id = start_write(tx, tool, Draft(change), tx.now + DAY, event_id, by=by)
    approval = Decision(proposal_id=proposal_id, verdict="approve", by=by)
    resume(tx, proposals.get(tx, proposal_id).run_id, approval)
    return proposal_id


def resume(tx: Tx, run_id: str, decision: Decision | None = None) -> None:
    """Answers a run's wait with a decision or, without one, with the time. A run that has not begun begins."""
    if decision:
        # Limits span runs: without the store's lock, two approvals could each fit a cap that both break.
        tx.lock(Lock.WRITES)
    run = runs.lock(tx, run_id)
    with resuming(tx, run, decision):
        _answer(tx, run, decision)


def _answer(tx: Tx, run: Run, decision: Decision | None) -> None:
    if decision:
        refuse_unless_open(tx, proposals.get(tx, decision.proposal_id))
    if run.interrupt_id is None:
        assert run.step is not None, "a finished run is never due"
        _go(Turn(tx, run, answered=True), {"plan": {}})
        return
    _go(Turn(tx, run), Command(resume={run.interrupt_id: {"decision": decision and decision.model_dump()}}))


def park_at(tx: Tx, run_id: str, node: str, plan: object) -> None:
    """For a replay, in a scratch store: has the run wait where it once did."""
    run = runs.lock(tx, run_id)
    _saving_through(tx.conn, compiled(run.graph))[1].delete_thread(runs.thread_of(tx, run_id))
    _go(Turn(tx, run, answered=True), {"plan": plan}, compiled(run.graph, node))


def _go(turn: Turn, given: Any, graph: Graph | None = None) -> None:
    tx, run = turn.tx, turn.run
    (graph, saver), thread = _saving_through(tx.conn, graph or compiled(run.graph)), runs.thread_of(tx, run.id)
    # One connection saves everything, so a second thread would only cost its start.
    config: RunnableConfig = {"configurable": {"thread_id": thread}, "max_concurrency": 1}
    result = graph.invoke(given, config, context=turn, durability="exit")
    if not turn.answered:
        # LangGraph ends a thread in silence when the node it was parked on is gone.
        raise RuntimeError(f"run {run.id} is parked at a point that this version of T-Minus does not have")
    for waits in result.get("__interrupt__", ()):
        runs.park(tx, run.id, waits.id, waits.value["step"], datetime.fromisoformat(waits.value["until"]))
        return
    runs.park(tx, run.id, None, None, None)
    # Its story is in the audit log, and nothing will resume it.
    saver.delete_thread(thread)
