"""The event chain: one graph and one thread per event, working backward from its first day.

    stock ► decide ► pricing ► decide ► campaign ► (copy) ► decide ► check ► sale ► review
      ▲─ next round ─┘                                                 └──┴─ a delivery slips: decide a correction

Each step begins by waiting for its time, even if that has come, so that it never shares a transaction with the
decision before it. It goes to `replan` instead if the event has moved or been cancelled.
Runs are parked on these nodes by name, so renaming one needs a migration.
"""

from collections.abc import Callable
from datetime import datetime

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from tminus.db import events
from tminus.db.database import Tx
from tminus.domain.timetable import Step, Timetable
from tminus.graphs import review, steps, watch
from tminus.graphs.nodes import Node, Plan, State, Then, answered_at, decide, go
from tminus.tools.waits import Turn, wait

Work = Callable[[Turn, Timetable, Plan], Plan]
When = Callable[[Tx, Timetable, Plan], datetime]


def _after_stock(plan: Plan) -> str:
    return "pricing" if plan["stock_done"] else "stock"


def _after_campaign(plan: Plan) -> str:
    return "copy" if plan.get("copy_asked") else "check"


def _after_check(plan: Plan) -> str:
    return "sale" if plan.get("checked") else "check"


def _after_sale(plan: Plan) -> str:
    return "review" if plan.get("watch_at", "") is None else "sale"


def _next_round(tx: Tx, timetable: Timetable, plan: Plan) -> datetime:
    return steps.rounds_left(tx, timetable, plan)[0].at


def _copy_is_back(tx: Tx, timetable: Timetable, plan: Plan) -> datetime:
    return answered_at(tx, plan["copy_asked"])


def build() -> StateGraph[State, Turn, State, State]:
    graph = StateGraph(State, Turn)

    def add(step: Step, work: Work, then: Then, when: When | None = None, if_woken: Work | None = None) -> None:
        graph.add_node(step, _step(step, step, work, then, when, if_woken))
        graph.add_node(f"decide_{step}", decide(f"decide_{step}", step, then))

    graph.add_node("replan", _replan)
    add("stock", steps.order_stock, then=_after_stock, when=_next_round)
    add("pricing", steps.set_prices, then=lambda _: "campaign")
    add("campaign", steps.start_campaign, then=_after_campaign)
    graph.add_node("copy", _step("copy", "campaign", steps.write_campaign, _after_campaign, _copy_is_back, None))
    add("check", watch.last_check, then=_after_check, if_woken=watch.correct)
    add("sale", watch.watch_sale, then=_after_sale, when=watch.next_look, if_woken=watch.correct)
    graph.add_node("review", _step("review", "review", review.review, lambda _: END, None, None))
    return graph.add_edge(START, "replan")


def _replan(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
    tx = runtime.context.tx
    event = events.get(tx, runtime.context.run.id)
    fresh = Plan(revision=event.revision, stock_done=False) | steps.orders_that_stand(tx, event, state["plan"])
    # A sale that is made longer or shorter while it runs needs prices, and it is too late for orders.
    under_way = "revision" in state["plan"] and tx.now >= event.starts_at(tx.store)
    return go(END if event.status == "cancelled" else "pricing" if under_way else "stock", fresh)


def _step(name: str, step: Step, work: Work, then: Then, when: When | None, if_woken: Work | None) -> Node:
    def node(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
        turn, tx, plan = runtime.context, runtime.context.tx, state["plan"]
        timetable = Timetable(events.get(tx, turn.run.id), tx.store)
        changed = timetable.event.revision != plan["revision"]
        at = when(tx, timetable, plan) if when else timetable.time_of(step)
        wait(turn, step, tx.now if changed else at)
        if changed:
            return go("replan", plan)
        due = work if at <= tx.now else if_woken
        if due is None:
            return go(name, plan)
        plan = plan | due(turn, timetable, plan)
        return go(f"decide_{step}" if plan.get("waiting") else then(plan), plan)

    return node
