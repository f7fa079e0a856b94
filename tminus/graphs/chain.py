"""The event chain: one graph and one thread per event, working backward from its first day.

    stock ► decide ► pricing ► decide ► campaign ► decide ► sale ► review
      ▲─ next round ─┘          ▲ redraft ┘

Each step begins by waiting for its time, even if that has come, so that it never shares a transaction with the
decision before it. It goes to `replan` instead if the event has moved or been cancelled.
Runs are parked on these nodes by name, so renaming one needs a migration.
"""

from collections.abc import Callable

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from tminus.db import events
from tminus.domain.timetable import Step, Timetable
from tminus.graphs import reports, steps
from tminus.graphs.nodes import Node, Plan, State, decide, draft_again, go
from tminus.tools.waits import Turn, wait


def build() -> StateGraph[State, Turn, State, State]:
    nodes: dict[str, Node] = {
        "replan": _replan,
        "stock": _step("stock", steps.order_stock, then="next_round"),
        "decide_stock": decide("decide_stock", "stock", then="next_round"),
        "next_round": _next_round,
        "pricing": _step("pricing", steps.set_prices, then="campaign"),
        "decide_pricing": decide("decide_pricing", "pricing", then="campaign", redraft="redraft_pricing"),
        "redraft_pricing": draft_again("pricing", decide="decide_pricing", then="campaign"),
        "campaign": _step("campaign", steps.write_campaign, then="sale"),
        "decide_campaign": decide("decide_campaign", "campaign", then="sale"),
        "sale": _step("sale", reports.check_sale, then="review"),
        "review": _step("review", reports.review, then=END),
    }
    graph = StateGraph(State, Turn)
    for name, node in nodes.items():
        graph.add_node(name, node)
    return graph.add_edge(START, "replan")


def _replan(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
    event = events.get(runtime.context.tx, runtime.context.run.id)
    fresh = Plan(revision=event.revision, suppliers_done=[], stock_done=False)
    return Command(goto=END if event.status == "cancelled" else "stock", update={"plan": fresh})


def _next_round(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
    return go("pricing" if state["plan"]["stock_done"] else "stock", state)


def _step(step: Step, work: Callable[[Turn, Timetable, Plan], Plan], then: str) -> Node:
    def node(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
        turn, tx, plan = runtime.context, runtime.context.tx, state["plan"]
        timetable = Timetable(events.get(tx, turn.run.id), tx.store)
        changed = timetable.event.revision != plan["revision"]
        at = steps.rounds_left(tx, timetable, plan)[0].at if step == "stock" else timetable.time_of(step)
        wait(turn, step, tx.now if changed else at)
        if changed or at > tx.now:
            return go("replan" if changed else step, state)
        done = work(turn, timetable, plan)
        return go(f"decide_{step}" if done.get("waiting") else then, state, done)

    return node
