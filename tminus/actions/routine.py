"""Approving a week's ordinary restocks with one press. Each is still a decision of its own, with its own checks."""

from collections.abc import Sequence
from itertools import dropwhile

from tminus.actions.decisions import decide
from tminus.app import App
from tminus.db import proposals
from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.db.routine import placed_for, plain_restocks
from tminus.domain import words
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.approvers import hindrance, needs_two


def routine_orders(tx: Tx, who: Visitor, among: Sequence[str]) -> list[str]:
    """Those of which the inbox can tell this person all there is to heed, and on which their word is enough."""
    if not (among and who.may("decide")):
        return []

    def is_beyond_them(proposal_id: str) -> bool:
        return needs_two(tx, found := proposals.get(tx, proposal_id)) or hindrance(tx, who, found) is not None

    # Whoever may approve one order alone may approve the cheaper ones too.
    plain = set(dropwhile(is_beyond_them, plain_restocks(tx, among)))
    return [each for each in dict.fromkeys(among) if each in plain]


def approve_routine(app: App, who: Visitor, shown: Sequence[str]) -> str:
    """Only what was shown is approved. One that is refused stays in the inbox, and does not hold up the others."""
    who.must("decide")
    with app.db.read(who.store_id) as tx:
        chosen = routine_orders(tx, who, shown)
    if not chosen:
        raise Conflict("None of these orders can be approved together any more. Look at the inbox again.")
    placed, refusals = [], []
    for proposal_id in chosen:
        try:
            decide(app, who, proposal_id, "approve")
            placed.append(proposal_id)
        except Refusal as refusal:
            refusals.append(refusal)
    if not placed:
        raise refusals[0]
    with app.db.read(who.store_id) as tx:
        count, total = placed_for(tx, placed)
        told = f"Placed {words.count(count, 'order')}, for {tx.store.currency.show(total)}."
    if left := len(set(shown)) - count:
        return f"{told} Not placed: {left}. {refusals[0] if refusals else 'Look at the inbox again.'}"
    return told
