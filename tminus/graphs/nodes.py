"""What the graphs share: their state, the node that waits for decisions, and questions to the model."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Protocol, TypedDict

from langgraph.runtime import Runtime
from langgraph.types import Command

from tminus.db import audit, model_calls, proposals, services
from tminus.db.database import Tx
from tminus.domain.proposal import Decision
from tminus.domain.questions import Copy, Question, Reading, trusted_wishes
from tminus.domain.refusal import Conflict
from tminus.domain.timetable import LEAST_TIME_TO_DECIDE
from tminus.domain.wishes import MOST_DRAFTS, Wishes, wishes_in
from tminus.graphs.deadlines import fresh_deadline
from tminus.tools.gate import Waiting, gate, propose
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.waits import Turn
from tminus.tools.write import NothingToPropose

MODEL_PATIENCE = timedelta(minutes=10)


class Asked(TypedDict):
    call: int
    give_up_at: str


class Plan(TypedDict, total=False):
    """All that a run remembers. It is one value, since a checkpoint pays for each field it has."""

    waiting: Waiting
    to_redraft: dict[str, Asked | None]
    """Rejected proposals, each with the question about its note, if the model was asked."""
    revision: int
    """The version of the event that the plan is for."""
    ordered_for: list[str]
    """The first and last day for which orders were worked out."""
    suppliers_done: list[int]
    stock_done: bool
    transfers_asked: bool
    """This round's transfers are proposed, and its orders come next."""
    copy_asked: Asked | None
    checked: bool
    watch_at: str | None
    """When the sale's stock is next looked at. It is missing before the first look, and `None` after the last."""
    warned: list[int]
    """The products that the merchant has been told may sell out."""
    last_round: str
    """When the everyday restock last ran."""


class State(TypedDict):
    plan: Plan


class Node(Protocol):
    def __call__(self, state: State, *, runtime: Runtime[Turn]) -> Any: ...


Then = Callable[[Plan], str]


def go(node: str, plan: Plan) -> Command[str]:
    return Command(goto=node, update={"plan": plan})


def ask_model(turn: Turn, question: Question) -> Asked:
    """The call is made after this transaction, and wakes the run."""
    call = model_calls.add(turn.tx, turn.run.id, question)
    return {"call": call, "give_up_at": (turn.tx.now + MODEL_PATIENCE).isoformat()}


def answered_at(tx: Tx, asked: Asked | None) -> datetime:
    """Now, if there is an answer or no question; and otherwise when to stop waiting for one."""
    if asked is None or (call := model_calls.get(tx, asked["call"])).answer or call.error:
        return tx.now
    return datetime.fromisoformat(asked["give_up_at"])


def answer_to(tx: Tx, asked: Asked) -> Copy | Reading | str:
    """Or else why there is none."""
    call = model_calls.get(tx, asked["call"])
    if call.answer is None:
        return call.error or "it did not answer in time"
    return Copy(**call.answer) if call.question["form"] == "copy" else Reading(**call.answer)


def decide(name: str, step: str | None, then: Then) -> Node:
    """Loops on itself until nothing waits. A new draft gets a turn of its own, so it cannot undo a decision."""

    def node(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
        turn, plan = runtime.context, state["plan"]
        to_redraft = dict(plan.get("to_redraft", {}))
        times = {proposal_id: answered_at(turn.tx, asked) for proposal_id, asked in to_redraft.items()}
        settled = gate(turn, step, plan["waiting"], times.values())
        waiting = settled.waiting
        if settled.decision is None:
            for proposal_id in (key for key, at in times.items() if at <= turn.tx.now):
                waiting |= _follow_rejection(turn, proposal_id, to_redraft.pop(proposal_id))
        elif settled.decision.verdict == "reject":
            to_redraft |= _what_follows(turn, settled.decision)
        plan = plan | {"waiting": waiting, "to_redraft": to_redraft}
        return go(name if waiting or to_redraft else then(plan), plan)

    return node


def _what_follows(turn: Turn, decision: Decision) -> dict[str, Asked | None]:
    tx = turn.tx
    rejected = proposals.get(tx, decision.proposal_id)
    tool = WRITE_TOOLS[rejected.kind]
    heeded = tool.heeds(tx, rejected, decision.wishes)
    if tool.terms(rejected).draft_number >= MOST_DRAFTS:
        return {}
    needs_reading = decision.reason and not (heeded and wishes_in(decision.reason) != Wishes())
    if needs_reading and services.has_model(tx) and (question := tool.question(tx, rejected, decision.reason)):
        return {rejected.id: ask_model(turn, question)}
    return {rejected.id: None} if heeded else {}


def _follow_rejection(turn: Turn, proposal_id: str, asked: Asked | None) -> Waiting:
    tx = turn.tx
    rejected = proposals.get(tx, proposal_id)
    tool, answer = WRITE_TOOLS[rejected.kind], answer_to(tx, asked) if asked else None
    read = trusted_wishes(answer, rejected.reason or "") if isinstance(answer, Reading) else Wishes()
    again = tool.again(rejected, more=read.then(rejected.wishes or Wishes()))
    if isinstance(answer, Copy) and not answer.cancel:
        again = replace(again, copy=answer)
    if isinstance(answer, str):
        audit.record(tx, "skipped", f"The model could not read the note: {answer}.", tool.about(rejected))
    if rejected.replaced_by or not (again.copy or tool.heeds(tx, rejected, again.wishes)):
        return {}
    try:
        draft = tool.draft_again(tx, rejected, again)
    except (NothingToPropose, Conflict) as nothing:
        audit.record(tx, "skipped", str(nothing), tool.about(rejected))
        return {}
    wished = again.wishes.describe(tx.store.currency) or f'"{rejected.reason}"'
    draft.evidence.notes.insert(0, f"Draft {again.draft_number} of {MOST_DRAFTS} follows what you asked: {wished}.")
    in_time = rejected.decide_by - tx.now >= LEAST_TIME_TO_DECIDE
    deadline = rejected.decide_by if in_time else fresh_deadline(tx, rejected.event_id, steps_left=3)
    return propose(
        turn, tool, draft, min(deadline, max(rejected.decide_by, tx.now + LEAST_TIME_TO_DECIDE)), rejected.id
    )
