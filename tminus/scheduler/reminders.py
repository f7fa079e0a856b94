"""Word of the proposals that wait: when they are new, and when their deadline draws near."""

from collections.abc import Sequence

from tminus.db import audit, proposals
from tminus.db.database import Tx
from tminus.db.proposals import Summary
from tminus.domain import words
from tminus.tools.approvers import still_to_approve
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.tell import link_to, tell_owner

_MOST_LISTED = 15


def remind(tx: Tx) -> bool:
    """One message for all that are new, and one for all whose deadlines draw near."""
    if new := proposals.claim_news(tx):
        subject = f"{words.count(len(new), 'new decision')}, due by {_first_deadline(tx, new)}"
        tell_owner(tx, "news", subject, f"Nothing happens until you decide:\n\n{listed(tx, new)}")
    near = proposals.claim_reminders(tx)
    if not near:
        return bool(new)
    subject = f"{words.count(len(near), 'decision')} due by {_first_deadline(tx, near)}"
    told = tell_owner(tx, "reminder", subject, f"These expire unless you decide:\n\n{listed(tx, near)}")
    for each in near:
        text = (
            f"Sent a reminder: {each.title}." if told else f"No reminder, as mail to you is not set up: {each.title}."
        )
        audit.record(tx, "reminded", text, audit.About(each.event_id, WRITE_TOOLS[each.kind].step, each.id))
    return True


def _first_deadline(tx: Tx, some: Sequence[Summary]) -> str:
    return tx.store.show_time(min(each.decide_by for each in some))


def listed(tx: Tx, some: Sequence[Summary]) -> str:
    lines = []
    for each in some[:_MOST_LISTED]:
        worth = f", {tx.store.currency.show(each.worth)} {each.worth_label}" if each.worth else ""
        lines.append(f"* {each.title} ({each.event or 'everyday'}){worth}, by {tx.store.show_time(each.decide_by)}")
        if whose_turn := still_to_approve(tx, proposals.get(tx, each.id)):
            lines.append(f"  {whose_turn}")
        if link := link_to(tx, f"/proposals/{each.id}"):
            lines.append(f"  {link}")
    if len(some) > _MOST_LISTED:
        lines.append(f"* and {len(some) - _MOST_LISTED:,} more")
    return "\n".join(lines)
