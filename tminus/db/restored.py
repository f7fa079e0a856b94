"""The rows of a restored store, told that the world has moved on since their backup."""

from datetime import datetime

from tminus.db.database import Tx
from tminus.db.stop import TO_THE_TEAM
from tminus.domain.proposal import Proposal

HARMLESS_TWICE = (
    *("price_change", "end_sale", "discount_code", "stop_campaign"),
    *("event", "terms", "stock_adjustment", "quote", "shop_order"),
)
"""Any other kind would happen twice outside, or on a platform's count, if it were approved again."""
BACKUP_BEFORE = """(SELECT max(backup_at) FROM stops WHERE backup_at IS NOT NULL AND (
    p.created_at <= coalesce(resumed_at, 'infinity')
    OR EXISTS (SELECT FROM events WHERE id = p.event_id AND first_day <= at::date + 1)))"""
"""When the backup was made after which the same as proposal `p` may have been approved. Null if there was none."""


def drop_old_notices(tx: Tx) -> None:
    """Reminders and notices that were waiting at the backup. The store's own people have most likely had them."""
    tx.run(
        f"UPDATE messages SET useless_after = %(now)s, due_at = %(now)s WHERE {TO_THE_TEAM} AND tally ? 'queued'",
        {"now": tx.now},
    )
    tx.run("DELETE FROM chat_messages")


def expect_on_platform(tx: Tx) -> None:
    """A sale price that went out unrecorded would pass for the merchant's own, and never end."""
    tx.run(
        """UPDATE mirrors m SET sent_prices = sent_prices || maybe.prices, sent_compare_ats = sent_compare_ats || wases
           FROM (SELECT product_id, array_agg(after) AS prices, array_agg(was) AS wases FROM (
                     SELECT product_id, after, was FROM sales JOIN sale_prices ON sale_id = id
                     WHERE status = 'scheduled' AND starts_at <= %(now)s AND state = 'on'
                     UNION
                     SELECT (line->>'product_id')::bigint, (line->>'after')::numeric, (line->>'was')::numeric
                     FROM proposals p JOIN proposal_lines ON proposal_id = p.id AND position < line_count
                     WHERE status = 'open' AND kind = 'price_change' AND (terms->>'starts_at')::timestamptz <= %(now)s
                 ) offered GROUP BY 1) maybe
           WHERE m.product_id = maybe.product_id""",
        {"now": tx.now},
    )
    tx.run("UPDATE mirrors m SET stock_sent = true FROM products p WHERE p.id = product_id AND p.on_hand <> m.on_hand")


def steps_missed(tx: Tx) -> list[str]:
    """The events, and the everyday restock, whose next step fell due after the backup."""
    return tx.column(
        """SELECT coalesce(name, 'the everyday restock') FROM runs r LEFT JOIN events e ON e.id = event_id
           WHERE r.due_at <= %s AND graph IN ('chain', 'restock') ORDER BY r.due_at""",
        [tx.now],
    )


def may_repeat(tx: Tx, proposal: Proposal) -> datetime | None:
    """The time of the backup, if the same may have been approved after it, where it was made."""
    if proposal.status != "open" or proposal.kind in HARMLESS_TWICE:
        return None
    made_at: datetime | None = tx.value(f"SELECT {BACKUP_BEFORE} FROM proposals p WHERE id = %s", [proposal.id])
    return made_at
