"""Who may approve a proposal, and who still must."""

from decimal import Decimal

from tminus.db import members
from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.domain.people import Member
from tminus.domain.proposal import Proposal
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.rights import Forbidden
from tminus.tools.purchase_order import PlaceOrder
from tminus.tools.terms import EditTerms

_SETS_THE_COST = {"cost", "currency", "exchange_rate", "freight", "free_freight_over"}


def _spend(proposal: Proposal) -> Decimal:
    return (proposal.preview.worth or Decimal(0)) if proposal.kind == PlaceOrder.kind else Decimal(0)


def needs_two(tx: Tx, proposal: Proposal) -> bool:
    """Never on a rehearsal's copy, which has no people of its own and spends nothing."""
    above = tx.store.settings.second_approval_above
    return above is not None and _spend(proposal) > above and not tx.store.copy_of


def hindrance(tx: Tx, who: Visitor, proposal: Proposal) -> Refusal | None:
    """Why somebody who may decide may not approve this."""
    show, above = tx.store.currency.show, tx.store.settings.second_approval_above
    # Read again, since the role may have changed while the decision waited for the store's lock.
    member = members.find(tx, who.email) if who.email else None
    if who.email and not tx.store.copy_of and not (member and member.may_spend(_spend(proposal))):
        if member is None or member.spending_limit is None:
            return Forbidden("You are no longer one of this store's approvers.")
        return Forbidden(f"This costs {show(_spend(proposal))}, above your limit of {show(member.spending_limit)}.")
    is_bound = above is not None or (member and member.spending_limit is not None)
    if is_bound and not who.may("own") and _changes_costs(proposal):
        return Forbidden("Spending limits are measured in these costs, so only an owner can change them.")
    if not needs_two(tx, proposal):
        return None
    if who.email is None:
        return Forbidden(
            "This needs two people, and the terminal, its links and its tokens do not say who you are. "
            "Sign in with your password, or use a token from `tminus token --for EMAIL`."
        )
    if who.email in members.first_approvals(tx, proposal.id):
        return Conflict("The second approval must be another person's.")
    return None


def _changes_costs(proposal: Proposal) -> bool:
    edits = EditTerms().terms(proposal).edits if proposal.kind == EditTerms.kind else []
    return any(_SETS_THE_COST & edit.values.keys() for edit in edits)


def still_to_approve(tx: Tx, proposal: Proposal) -> str:
    """Empty when the word of anybody who may decide is enough."""
    if proposal.status != "open" or not (spend := _spend(proposal)):
        return ""
    deciders = [each for each in members.every(tx) if each.may_spend(Decimal(0))]
    able = [each for each in deciders if each.may_spend(spend)]
    if not needs_two(tx, proposal):
        return "" if able == deciders else f"This amount needs {_any_of(able) or 'an owner'}."
    given = members.first_approvals(tx, proposal.id)
    left = [each for each in able if each.email not in given]
    so_far = f"{next(iter(given.values()))} has approved it." if given else "This amount needs two people."
    if len(left) < (1 if given else 2):
        return f"{so_far} Too few may approve it: an owner can add an approver, or raise a limit, under People."
    if given:
        return f"{so_far} {_any_of(left)} must still approve."
    return f"{so_far} It waits for {' and '.join(each.name for each in left) if len(left) == 2 else _two_of(left)}."


def _any_of(people: list[Member]) -> str:
    return " or ".join(each.name for each in people)


def _two_of(people: list[Member]) -> str:
    return f"two of {', '.join(each.name for each in people)}"
