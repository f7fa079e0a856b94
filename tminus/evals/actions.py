"""Doing again what a turn was asked to do, by the product's own code."""

from collections.abc import Callable

from tminus.actions.order_status import answer_message
from tminus.app import App
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.mcp_server import answer_call
from tminus.assistant.turn import take_turn
from tminus.db import conversations
from tminus.db.credentials import Visitor
from tminus.domain.proposal import Decision
from tminus.domain.traces import RunKind
from tminus.evals.cases import Case, Step
from tminus.evals.scratch import STORE
from tminus.graphs.resume import park_at, resume
from tminus.scheduler import due_work, model
from tminus.spans import ID_SOURCE
from tminus.storefront import assistant as shop_assistant
from tminus.storefront.calls import call_tool
from tminus.storefront.catalogue import TOOLS
from tminus.storefront.trip import Shopper
from tminus.tracing.turns import keeping_failure

Action = Callable[[App, Case, Step], object]


def _resume(app: App, case: Case, step: Step) -> None:
    decision = Decision(**step.given["decision"]) if "decision" in step.given else None
    if step.parked:
        with app.db.write(STORE) as tx:
            park_at(tx, step.given["thread"], step.parked.node, step.parked.plan)
    with keeping_failure(app, STORE), app.db.write(STORE) as tx:
        resume(tx, step.given["thread"], decision)


def _schedule(app: App, case: Case, step: Step) -> None:
    work = due_work.reconcile if step.do == "reconcile_prices" else due_work.release
    with keeping_failure(app, STORE), app.db.write(STORE) as tx:
        work(tx, step.given["id"])


def _answer(app: App, case: Case, step: Step) -> None:
    with app.db.write(STORE) as tx:
        if conversations.find(tx, case.run) is None:
            naming = ID_SOURCE.set(lambda prefix: case.run)
            conversations.begin(tx, case.title, step.given["by"])
            ID_SOURCE.reset(naming)
        # It hears what it heard then, and nothing else.
        tx.run("UPDATE conversation_entries SET untold = false")
        for entry in step.given["heard"]:
            conversations.add(tx, case.run, entry["kind"], entry["text"], entry.get("details"))
        conversations.set_due(tx, case.run, tx.now, step.given["by"])
    take_turn(app, STORE, case.run)


def _call_as_an_agent(app: App, case: Case, step: Step) -> None:
    answer_call(app, Visitor(STORE, "the merchant"), step.do, step.given)


def _shop(app: App, case: Case, step: Step) -> None:
    shopper = Shopper(STORE, **step.given["shopper"])
    if step.do == "ask":
        shop_assistant.ask(app, shopper, step.given["request"])
    else:
        call_tool(app, shopper, step.given.get("tool", step.do), step.given["arguments"])


_BY_NAME: dict[str, Action] = {
    "resume": _resume,
    "reconcile_prices": _schedule,
    "release_campaign": _schedule,
    "ask_model": lambda app, case, step: model.answer_next(app, STORE, step.given["call"]),
    "answer": _answer,
    "order_status": lambda app, case, step: answer_message(app, STORE, **step.given),
}


def action_for(kind: RunKind, name: str) -> Action | None:
    """`None` for a turn that is not replayed, such as a person's own form. The next step is given what it wrote."""
    if kind == "storefront" and (name in TOOLS or name in ("ask", "unknown")):
        return _shop
    return _call_as_an_agent if kind == "mcp" and name in OWN_TOOLS else _BY_NAME.get(name)
