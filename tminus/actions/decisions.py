"""Approving, rejecting, editing and drafting again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import audit, proposals
from tminus.db.credentials import Visitor
from tminus.db.database import Lock
from tminus.domain import words
from tminus.domain.proposal import Decision, Status
from tminus.domain.refusal import Conflict, Refusal
from tminus.graphs.redraft import redraft
from tminus.graphs.resume import resume

LONGEST_REASON = 2000


@dataclass(frozen=True)
class Decided:
    id: str
    """After an edit or a new draft, the proposal that now waits."""
    status: Status
    outcome: str
    successor: str | None = None
    """A proposal that came of this decision: lines that had changed, or a draft that follows a reason."""


def decide(
    app: App,
    who: Visitor,
    proposal_id: str,
    verdict: Literal["approve", "reject", "edit"],
    reason: str = "",
    edits: Mapping[str, str] | None = None,
) -> Decided:
    if len(reason) > LONGEST_REASON:
        raise Refusal(f"A reason may have {LONGEST_REASON:,} characters at most.")
    typed = {words.plain(name): words.plain(value) for name, value in (edits or {}).items()}
    decision = Decision(
        proposal_id=proposal_id, verdict=verdict, by=who.person, reason=words.one_line(reason), edits=typed
    )
    with app.db.write(who.store_id) as tx:
        resume(tx, proposals.get(tx, proposal_id).run_id, decision)
    catch_up(app, who.store_id)
    with app.db.read(who.store_id) as tx:
        proposal, history = proposals.get(tx, proposal_id), audit.of_proposal(tx, proposal_id)
    successor = proposal.replaced_by
    if verdict == "edit" and successor:
        return Decided(successor, "open", "Your edit is a new proposal, which waits for your approval.")
    outcome = [entry.text for entry in history if entry.action in ("applied", "outdated", "rejected", "skipped")]
    if verdict == "reject" and decision.reason:
        outcome.append("A new draft follows it." if successor else "The chain goes on without a new draft.")
    return Decided(proposal_id, proposal.status, " ".join(outcome), successor)


def draft_again(app: App, who: Visitor, proposal_id: str) -> Decided:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        old = proposals.get(tx, proposal_id)
        if old.status not in ("expired", "rejected") or old.event_id is None:
            raise Conflict(f"Proposal {old.id} is {old.status}. Only an expired or rejected one can be drafted again.")
        return Decided(redraft(tx, old, who.person), "open", "Drafted again from today's figures.")
