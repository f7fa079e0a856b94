from tminus.db import audit, proposals
from tminus.db.database import Tx
from tminus.domain import words
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.tell import mail_owner


def remind(tx: Tx) -> bool:
    """One mail for all the proposals whose deadlines draw near."""
    near = proposals.claim_reminders(tx)
    if not near:
        return False
    listed = "\n".join(
        f"* {each.title} ({each.event or 'everyday'}), by {tx.store.show_time(each.decide_by)}" for each in near
    )
    subject = f"{words.count(len(near), 'decision')} due by {tx.store.show_time(min(each.decide_by for each in near))}"
    mailed = mail_owner(tx, "reminder", subject, f"These expire unless you decide:\n\n{listed}")
    for each in near:
        text = f"Sent a reminder: {each.title}." if mailed else f"No reminder, as owner_email is not set: {each.title}."
        audit.record(tx, "reminded", text, audit.About(each.event_id, WRITE_TOOLS[each.kind].step, each.id))
    return True
