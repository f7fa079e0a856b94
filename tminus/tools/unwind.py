"""Taking back what has not yet happened."""

from collections.abc import Collection

from tminus.db import audit, campaigns, mail, proposals, runs
from tminus.db.audit import About
from tminus.db.campaigns import ApprovedCampaign
from tminus.db.database import Tx
from tminus.domain.proposal import Proposal


def withdraw_open(
    tx: Tx, event_id: str, because_of: Proposal, cause: str, kinds: Collection[str] | None = None
) -> None:
    # This waits for a step that is drafting right now, so that its proposals are withdrawn too.
    runs.wake_event(tx, event_id)
    for waiting in proposals.of_event(tx, event_id):
        if waiting.status == "open" and (kinds is None or waiting.kind in kinds):
            proposals.close(tx, waiting.id, "withdrawn", because_of.decided_by or audit.SYSTEM, cause)
            audit.record(tx, "withdrawn", f"Withdrew: {waiting.title}. {cause}", About(event_id, None, waiting.id))


def stop_campaign(tx: Tx, campaign: ApprovedCampaign) -> str:
    what = "mail" if campaign.purpose == "launch" else "last-day reminder"
    if campaigns.leave_schedule(tx, campaign, "cancelled"):
        return f"The approved {what} is cancelled."
    if not mail.stop(tx, campaign.message_id):
        return f"The {what} has gone out, and nobody is mailed again."
    campaigns.cut_short(tx, campaign)
    return f"The {what} had begun to go out. No more of it will, and nobody who got it is mailed again."
