"""The everyday restock: one graph and one thread per store, which orders for what would run out, week after week."""

from datetime import datetime, timedelta

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from tminus.db import catalogue, history
from tminus.domain.timetable import everyday_deadline, next_restock
from tminus.graphs.nodes import State, decide, go
from tminus.graphs.ordering import order_round
from tminus.tools.restocking import get_everyday_request
from tminus.tools.waits import Turn, wait

_WHILE_OFF = timedelta(days=365)


def build() -> StateGraph[State, Turn, State, State]:
    graph = StateGraph(State, Turn)
    graph.add_node("restock", _restock)
    graph.add_node("decide", decide("decide", "restock", then=lambda _: "restock"))
    return graph.add_edge(START, "restock")


def _restock(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
    turn, tx, plan = runtime.context, runtime.context.tx, state["plan"]
    weeks = tx.store.settings.restock_weeks
    at = next_restock(datetime.fromisoformat(plan["last_round"]), tx.store, weeks) if "last_round" in plan else tx.now
    wait(turn, "restock", at if weeks else tx.now + _WHILE_OFF)
    if not weeks or at > tx.now:
        return go("restock", plan)
    if history.last_day(tx):
        request = get_everyday_request(tx, catalogue.suppliers(tx))
        plan = plan | order_round(turn, request, everyday_deadline(tx.now, tx.store), plan)
    if not plan.get("transfers_asked"):
        plan = plan | {"last_round": tx.now.isoformat()}
    return go("decide" if plan.get("waiting") else "restock", plan)
