"""The gate: every write is stored as a proposal, waits here for a person, and is then applied as shown."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from tminus.db import audit, proposals, services
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.proposal import Change, Decision, Draft, Line, Proposal, Status, Verdict
from tminus.domain.refusal import Conflict, Refusal
from tminus.spans import span
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.waits import Turn, wait
from tminus.tools.write import WriteTool
from tminus.tracing.runs import deciding, proposed

_LAST_CHANCE = timedelta(minutes=15)
"""A draft's own deadline is ignored if it leaves less time than this to decide."""
_CLOSED_AS: dict[Verdict, tuple[Status, str]] = {
    "approve": ("approved", "approved"),
    "reject": ("rejected", "rejected"),
    "edit": ("replaced", "edited"),
    "refresh": ("replaced", "refreshed"),
}

Waiting = dict[str, str]
"""Open proposals, each with its deadline, as they are kept in a run's state."""


@dataclass(frozen=True)
class Settled:
    waiting: Waiting
    decision: Decision | None = None


def propose(
    turn: Turn,
    tool: WriteTool[Any],
    draft: Draft[Any],
    decide_by: datetime,
    replaces: str | None = None,
    by: str = audit.SYSTEM,
    undoes: str | None = None,
) -> Waiting:
    tx, run = turn.tx, turn.run
    if type(WRITE_TOOLS.get(tool.kind)) is not type(tool):
        raise TypeError(f"{tool.name} is not in the pinned list of write tools")
    tool.check(tx, draft.change)
    if draft.useless_after and draft.useless_after - tx.now >= _LAST_CHANCE:
        decide_by = min(decide_by, draft.useless_after)
    preview = tool.preview(tx, draft.change)
    with span("proposal", tool.name) as stored:
        proposal_id = proposals.add(tx, run.id, run.event_id, tool.kind, draft, preview, decide_by, replaces, undoes)
        stored.outputs = proposed(proposal_id, preview)
    about = audit.About(run.event_id, tool.step, proposal_id)
    audit.record(tx, "proposed", f"Proposed: {preview.title}. {preview.summary}", about, by)
    return {proposal_id: decide_by.isoformat()}


def gate(turn: Turn, step: str | None, waiting: Waiting, other_times: Iterable[datetime] = ()) -> Settled:
    """Waits once for a whole set, settles what was answered, and returns what is still open."""
    decision = wait(turn, step, min([*map(datetime.fromisoformat, waiting.values()), *other_times]))
    if decision is None:
        return Settled(_expire(turn.tx, waiting))
    if decision.proposal_id not in waiting:
        raise Conflict(f"Proposal {decision.proposal_id} is not one that this step waits for.")
    proposal = proposals.get(turn.tx, decision.proposal_id)
    others = {other: deadline for other, deadline in waiting.items() if other != proposal.id}
    settle = {"approve": _approve, "reject": _reject, "edit": _edit, "refresh": _refresh}[decision.verdict]
    with deciding(proposal, decision):
        return Settled(others | settle(turn, WRITE_TOOLS[proposal.kind], proposal, decision), decision)


def refuse_unless_open(tx: Tx, proposal: Proposal) -> None:
    if proposal.status == "open" and proposal.decide_by > tx.now:
        return
    if proposal.decided_at is None or proposal.status == "expired":
        what = f"expired on {tx.store.show_time(proposal.decide_by)}"
    else:
        what = f"was already {proposal.status} by {proposal.decided_by} on {tx.store.show_time(proposal.decided_at)}"
    if proposal.replaced_by:
        what += f". Its successor is {proposal.replaced_by}"
    elif what.startswith("expired"):
        what += f". Draft it again with `tminus redraft {proposal.id}`"
    raise Conflict(f"Proposal {proposal.id} {what}.")


def _close(tx: Tx, tool: WriteTool[Any], proposal: Proposal, decision: Decision) -> Proposal:
    status, action = _CLOSED_AS[decision.verdict]
    proposals.close(tx, proposal.id, status, decision.by, decision.reason, decision.wishes)
    text = f"{action.capitalize()}: {proposal.preview.title}."
    if decision.reason:
        text += f' Reason: "{decision.reason}"'
    elif wished := decision.wishes.describe(tx.store.currency):
        text += f" Asked for: {wished}."
    audit.record(tx, action, text, tool.about(proposal), decision.by)
    return proposal.model_copy(update={"status": status, "decided_by": decision.by})


def _reject(turn: Turn, tool: WriteTool[Any], proposal: Proposal, decision: Decision) -> Waiting:
    _close(turn.tx, tool, proposal, decision)
    return {}


def _refresh(turn: Turn, tool: WriteTool[Any], proposal: Proposal, decision: Decision) -> Waiting:
    draft = tool.draft_again(turn.tx, proposal, tool.again(proposal))
    _close(turn.tx, tool, proposal, decision)
    return propose(turn, tool, draft, proposal.decide_by, proposal.id, decision.by, proposal.undoes)


def _approve(turn: Turn, tool: WriteTool[Any], proposal: Proposal, decision: Decision) -> Waiting:
    tx = turn.tx
    change: Change[Line] = tool.change(tx, proposal)
    outdated = tool.outdated(tx, change)
    holding = change.with_lines([line for line in change.lines if line.product_id not in outdated])
    holds = bool(holding.lines) or not outdated
    if holds:
        tool.check(tx, holding)
    proposal = _close(tx, tool, proposal, decision)
    if holds:
        with span("write", tool.name, {"proposal": proposal.id}) as write:
            write.outputs = tool.apply(tx, proposal, holding)
        audit.record(tx, "applied", write.outputs, tool.about(proposal), decision.by)
        services.poke(tx)
    if not outdated:
        return {}
    skus = [line.sku for line in change.lines if line.product_id in outdated]
    text = f"{words.count(len(skus), 'line')} had changed since the draft, and so went unwritten: {words.some(skus)}."
    try:
        draft = tool.draft_again(tx, proposal, tool.again(proposal, only=outdated))
        tool.check(tx, draft.change)
    except Refusal as nothing:
        audit.record(tx, "outdated", f"{text} {nothing}", tool.about(proposal))
        return {}
    audit.record(tx, "outdated", f"{text} A new proposal starts from today's figures.", tool.about(proposal))
    return propose(turn, tool, replace(draft, left_out=()), proposal.decide_by, replaces=proposal.id)


def _edit(turn: Turn, tool: WriteTool[Any], proposal: Proposal, decision: Decision) -> Waiting:
    tx = turn.tx
    old: Change[Line] = tool.change(tx, proposal)
    new: Change[Line] = tool.edit(tx, old, decision.edits)
    if new.model_dump() == old.model_dump():
        raise Refusal("That changes nothing, so the proposal stands as it is.")
    if tool.needs_lines and not new.lines:
        raise Refusal("That would leave no lines. Reject the proposal instead.")
    kept = {line.product_id for line in new.lines}
    dropped = [
        Line(product_id=line.product_id, sku=line.sku, title=line.title, why=f"Dropped by {decision.by}.")
        for line in old.lines
        if line.product_id not in kept
    ]
    before = map(Line.model_validate, proposals.lines(tx, proposal, "left_out"))
    added = kept - {line.product_id for line in old.lines}
    left_out = [*dropped, *(line for line in before if line.product_id not in added)]
    untaken = [each for each in proposal.evidence.suggestions if each.edits.keys().isdisjoint(decision.edits)]
    draft = Draft(new, proposal.evidence.model_copy(update={"suggestions": untaken}), left_out)
    _close(tx, tool, proposal, decision)
    return propose(turn, tool, draft, proposal.decide_by, proposal.id, decision.by, proposal.undoes)


def _expire(tx: Tx, waiting: Waiting) -> Waiting:
    """Silence never approves. Proposals withdrawn in the meantime drop out here too."""
    statuses, still = proposals.statuses(tx, waiting), {}
    for proposal_id, deadline in waiting.items():
        if statuses[proposal_id] != "open":
            continue
        if datetime.fromisoformat(deadline) > tx.now:
            still[proposal_id] = deadline
            continue
        proposal = proposals.get(tx, proposal_id)
        proposals.close(tx, proposal_id, "expired", audit.SYSTEM)
        text = f"Expired unanswered: {proposal.preview.title}. It counts as rejected."
        audit.record(tx, "expired", text, WRITE_TOOLS[proposal.kind].about(proposal))
    return still
