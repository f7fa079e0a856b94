"""The everyday orders in which there is nothing to read first."""

from collections.abc import Collection
from decimal import Decimal

from tminus.db.database import Tx
from tminus.db.restored import BACKUP_BEFORE


def plain_restocks(tx: Tx, among: Collection[str]) -> list[str]:
    """Open, as the Monday restock first drafted them, and with no exception, warning or suggestion. Dearest first."""
    return tx.column(
        f"""SELECT p.id FROM proposals p JOIN runs r ON (r.store_id, r.id) = (p.store_id, p.run_id)
           WHERE p.id = ANY(%s) AND p.status = 'open' AND p.decide_by > %s
             AND r.graph = 'restock' AND p.replaces IS NULL AND p.flagged_count = 0
             AND p.preview->'warnings' = '[]' AND p.evidence->'warnings' = '[]' AND p.evidence->'suggestions' = '[]'
             AND {BACKUP_BEFORE} IS NULL ORDER BY (p.preview->>'worth')::numeric DESC NULLS LAST""",
        [list(among), tx.now],
    )


def placed_for(tx: Tx, proposal_ids: list[str]) -> tuple[int, Decimal]:
    """How many orders came of these, and what they cost: lines that were out of date are not in them."""
    sql = "SELECT count(*), coalesce(sum(total), 0) FROM purchase_orders WHERE proposal_id = ANY(%s)"
    count, total = tx.rows(sql, [proposal_ids])[0]
    return count, total
