"""The nodes that both graphs share: deciding, and drafting again after a reasoned rejection."""

from typing import Any, Protocol, TypedDict

from langgraph.runtime import Runtime
from langgraph.types import Command

from tminus.db import audit, events, proposals
from tminus.domain.timetable import Timetable
from tminus.tools.gate import Waiting, gate, propose
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.waits import Turn, wait
from tminus.tools.write import NothingToPropose


class Plan(TypedDict, total=False):
    """All that a run remembers. It is one value, since a checkpoint pays for each field it has."""

    waiting: Waiting
    to_redraft: list[str]
    revision: int
    """The version of the event that the plan is for."""
    suppliers_done: list[int]
    stock_done: bool


class State(TypedDict):
    plan: Plan


class Node(Protocol):
    def __call__(self, state: State, *, runtime: Runtime[Turn]) -> Any: ...


def go(node: str, state: State, changes: Plan | None = None) -> Command[str]:
    return Command(goto=node, update={"plan": state["plan"] | changes} if changes else None)


def decide(name: str, step: str | None, then: str, redraft: str | None = None) -> Node:
    """Loops on itself until no proposal waits."""

    def node(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
        settled = gate(runtime.context, step, state["plan"]["waiting"])
        following = redraft if redraft and settled.to_redraft else name if settled.waiting else then
        return go(following, state, {"waiting": settled.waiting, "to_redraft": settled.to_redraft})

    return node


def draft_again(step: str | None, decide: str, then: str) -> Node:
    def node(state: State, *, runtime: Runtime[Turn]) -> Command[str]:
        turn, waiting = runtime.context, dict(state["plan"]["waiting"])
        # Already due. It ends the rejection's transaction, which a failing draft must not undo.
        wait(turn, step, turn.tx.now)
        for proposal_id in state["plan"]["to_redraft"]:
            waiting |= _follow_reason(turn, proposal_id)
        return go(decide if waiting else then, state, {"waiting": waiting, "to_redraft": []})

    return node


def _follow_reason(turn: Turn, proposal_id: str) -> Waiting:
    tx = turn.tx
    rejected = proposals.get(tx, proposal_id)
    event, tool = events.get(tx, rejected.event_id or ""), WRITE_TOOLS[rejected.kind]
    if rejected.replaced_by or event.revision != rejected.event_revision or tx.now >= event.ends_at(tx.store):
        return {}
    try:
        draft = tool.draft_again(tx, event, rejected)
    except NothingToPropose as nothing:
        audit.record(tx, "skipped", str(nothing), tool.about(rejected))
        return {}
    deadline = Timetable(event, tx.store).deadline(tx.now, rejected.decide_by, steps_left=2)
    return propose(turn, tool, draft, deadline, replaces=rejected.id)
