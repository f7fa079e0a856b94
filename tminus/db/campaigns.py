"""Approved campaigns, from their approval until they are released to the outbox."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tminus.db.database import Tx
from tminus.domain.campaign import Campaign


@dataclass(frozen=True)
class ApprovedCampaign:
    id: int
    proposal_id: str
    event_id: str
    purpose: str
    message_id: int
    send_at: datetime
    status: str


_CAMPAIGNS = "SELECT id, proposal_id, event_id, purpose, message_id, send_at, status FROM campaigns"


def schedule(tx: Tx, proposal_id: str, campaign: Campaign, message_id: int) -> None:
    send_at = max(campaign.send_at, tx.now)
    tx.run(
        """INSERT INTO campaigns (proposal_id, event_id, purpose, message_id, send_at, due_at)
           VALUES (%s, %s, %s, %s, %s, %s)""",
        [proposal_id, campaign.event_id, campaign.purpose, message_id, send_at, send_at],
    )


def get(tx: Tx, campaign_id: int) -> ApprovedCampaign:
    return tx.all(ApprovedCampaign, f"{_CAMPAIGNS} WHERE id = %s", [campaign_id])[0]


def of_event(tx: Tx, event_id: str) -> list[ApprovedCampaign]:
    """Those that will go out, or have."""
    sql = f"{_CAMPAIGNS} WHERE event_id = %s AND status IN ('scheduled', 'released') ORDER BY send_at"
    return tx.all(ApprovedCampaign, sql, [event_id])


def leave_schedule(tx: Tx, campaign: ApprovedCampaign, status: str) -> bool:
    """False if it has been released, held or cancelled in the meantime."""
    sql = """UPDATE campaigns SET status = %s, due_at = NULL, failures = 0, last_error = NULL
             WHERE id = %s AND status = 'scheduled'"""
    return bool(tx.run(sql, [status, campaign.id]))


def any_within(tx: Tx, at: datetime, gap: timedelta) -> bool:
    sql = (
        "SELECT true FROM campaigns WHERE status IN ('scheduled', 'released') AND send_at > %s AND send_at < %s LIMIT 1"
    )
    return bool(tx.value(sql, [at - gap, at + gap]))


def postpone(tx: Tx, campaign: ApprovedCampaign, until: datetime) -> None:
    tx.run("UPDATE campaigns SET due_at = %s WHERE id = %s", [until, campaign.id])


def wake_postponed(tx: Tx) -> None:
    tx.run("UPDATE campaigns SET due_at = %(now)s WHERE status = 'scheduled' AND send_at <= %(now)s", {"now": tx.now})


def of_message(tx: Tx, message_id: int) -> ApprovedCampaign | None:
    return tx.first(ApprovedCampaign, f"{_CAMPAIGNS} WHERE message_id = %s AND status = 'released'", [message_id])


def cut_short(tx: Tx, campaign: ApprovedCampaign) -> None:
    """The rest of its audience may then be drafted for again."""
    tx.run("UPDATE campaigns SET status = 'held' WHERE id = %s", [campaign.id])
