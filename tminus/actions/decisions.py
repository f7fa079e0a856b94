"""Approving, rejecting, editing, drafting again and undoing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import audit, members, proposals
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain import words
from tminus.domain.proposal import Decision, Proposal, Status, Verdict
from tminus.domain.refusal import Refusal
from tminus.domain.wishes import Wishes, wishes_in
from tminus.graphs.redraft import redraft, refuse_unless_draftable, start_undoing
from tminus.graphs.resume import resume
from tminus.tools.approvers import hindrance, needs_two, still_to_approve
from tminus.tools.gate import refuse_unless_open
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tracing.runs import approving_first
from tminus.tracing.turns import keeping_failure

LONGEST_REASON = 2000


@dataclass(frozen=True)
class Decided:
    id: str
    """After an edit, a new draft or an undo, the proposal that now waits."""
    status: Status
    outcome: str
    successor: str | None = None
    """A proposal that came of this decision: lines that had changed, or a draft that follows a reason."""

    @property
    def waiting(self) -> str | None:
        """The proposal to look at next."""
        return self.id if self.status == "open" else self.successor


def decide(
    app: App,
    who: Visitor,
    proposal_id: str,
    verdict: Verdict,
    reason: str = "",
    edits: Mapping[str, str] | None = None,
    wishes: Wishes | None = None,
) -> Decided:
    who.must("decide")
    if len(reason) > LONGEST_REASON:
        raise Refusal(f"A reason may have {LONGEST_REASON:,} characters at most.")
    reason = words.one_line(reason)
    decision = Decision(
        proposal_id=proposal_id,
        verdict=verdict,
        by=who.person,
        reason=reason,
        wishes=wishes_in(reason).then(wishes or Wishes()),
        edits={words.plain(name): words.plain(value) for name, value in (edits or {}).items()},
    )
    with keeping_failure(app, who.store_id), app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        answer(tx, who, decision)
    catch_up(app, who.store_id)
    decided = outcome_of(app, who, proposal_id)
    if decided.status == "replaced" and decided.successor:
        what = "Your edit is a new proposal" if verdict == "edit" else "It is drafted again from today's figures"
        return Decided(decided.successor, "open", f"{what}, and waits for your approval.")
    if verdict == "reject" and (reason or decision.wishes != Wishes()):
        follows = "A new draft follows it." if decided.successor else "No new draft follows."
        return replace(decided, outcome=f"{decided.outcome} {follows}")
    return decided


def answer(tx: Tx, who: Visitor, decision: Decision) -> None:
    """The caller holds the store's write lock, so of two approvals at once, one is the first and one the second."""
    proposal = proposals.get(tx, decision.proposal_id)
    if decision.verdict == "approve":
        refuse_unless_open(tx, proposal)
        if why_not := hindrance(tx, who, proposal):
            raise why_not
        if needs_two(tx, proposal):
            first = next(iter(members.first_approvals(tx, proposal.id).values()), None)
            if first is None:
                with approving_first(tx, proposal, decision):
                    _approve_first(tx, who, proposal)
                return
            decision = decision.model_copy(update={"by": f"{first} and {decision.by}"})
    resume(tx, proposal.run_id, decision)


def _approve_first(tx: Tx, who: Visitor, proposal: Proposal) -> None:
    assert who.email, "only an account can be one of two"
    members.add_first_approval(tx, proposal.id, who.email, who.person)
    text = f"Gave the first of two approvals: {proposal.preview.title}."
    audit.record(tx, "first_approval", text, WRITE_TOOLS[proposal.kind].about(proposal), who.person)


def outcome_of(app: App, who: Visitor, proposal_id: str) -> Decided:
    with app.db.read(who.store_id) as tx:
        proposal, history = proposals.get(tx, proposal_id), audit.of_proposal(tx, proposal_id)
        if proposal.status == "open":
            return Decided(proposal_id, "open", f"Nothing is ordered yet. {still_to_approve(tx, proposal)}")
    told = [entry.text for entry in history if entry.action in ("applied", "outdated", "rejected", "skipped")]
    return Decided(proposal_id, proposal.status, " ".join(told), proposal.replaced_by)


def draft_again(app: App, who: Visitor, proposal_id: str) -> Decided:
    who.must("propose")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        old = proposals.get(tx, proposal_id)
        refuse_unless_draftable(tx, old)
        if old.status != "open":
            return Decided(redraft(tx, old, who.person), "open", "Drafted again from today's figures.")
    return decide(app, who, proposal_id, "refresh")


def undo(app: App, who: Visitor, proposal_id: str) -> Decided:
    """The inverse is a proposal of its own, which waits like any other."""
    who.must("propose")
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        undoing = start_undoing(tx, proposals.get(tx, proposal_id), who.person)
    return Decided(undoing, "open", "The undoing is a proposal of its own, and waits for your approval.")
