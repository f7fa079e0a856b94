from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx
from tminus.domain.proposal import Proposal


@dataclass(frozen=True)
class ApprovedCampaign:
    id: int
    proposal_id: str
    event_id: str
    message_id: int
    send_at: datetime
    status: str


_CAMPAIGNS = "SELECT id, proposal_id, event_id, message_id, send_at, status FROM campaigns"


def freeze_audience(tx: Tx) -> tuple[int, int]:
    """The id and size of today's subscribers, kept so that an approval is of these people and no others."""
    audience_id, size = tx.rows(
        """INSERT INTO audiences (customer_ids)
           SELECT coalesce(array_agg(id), '{}') FROM customers WHERE consent = 'given'
           RETURNING id, cardinality(customer_ids)"""
    )[0]
    return audience_id, size


def schedule(tx: Tx, proposal: Proposal, message_id: int, send_at: datetime) -> None:
    tx.run(
        "INSERT INTO campaigns (proposal_id, event_id, message_id, send_at, due_at) VALUES (%s, %s, %s, %s, %s)",
        [proposal.id, proposal.event_id, message_id, send_at, send_at],
    )


def get(tx: Tx, campaign_id: int) -> ApprovedCampaign:
    return tx.all(ApprovedCampaign, f"{_CAMPAIGNS} WHERE id = %s", [campaign_id])[0]


def of_event(tx: Tx, event_id: str) -> ApprovedCampaign | None:
    """The one that will go out, or has."""
    sql = f"{_CAMPAIGNS} WHERE event_id = %s AND status IN ('scheduled', 'released')"
    return tx.first(ApprovedCampaign, sql, [event_id])


def set_status(tx: Tx, campaign: ApprovedCampaign, status: str) -> None:
    sql = "UPDATE campaigns SET status = %s, due_at = NULL, failures = 0, last_error = NULL WHERE id = %s"
    tx.run(sql, [status, campaign.id])


def unsubscribe(tx: Tx, customer_id: int, token: str) -> bool:
    sql = "UPDATE customers SET consent = 'refused' WHERE id = %s AND unsubscribe_token::text = %s"
    return bool(tx.run(sql, [customer_id, token]))
