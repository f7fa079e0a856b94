"""The everyday orders that need not be opened."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from tminus.db.database import Tx, as_json
from tminus.db.restored import BACKUP_BEFORE

MOST_EXCEPTIONS = 8
LARGEST_SHARE = Decimal("0.1")
_IDS = "array(SELECT json_array_elements_text(%s::json))"
"""With a list of known length, Postgres would plan these anew for every look at the inbox."""
_EXCEPTIONS = "proposal_lines l WHERE l.proposal_id = p.id AND l.position < p.flagged_count"
_COST = "(l.line->>'quantity')::numeric * (l.line->>'unit_cost')::numeric"


@dataclass(frozen=True)
class Flagged:
    proposal_id: str
    title: str
    flag: str
    cost: Decimal


def plain_restocks(tx: Tx, among: Collection[str]) -> list[str]:
    """Open, as the Monday restock first drafted them, and with no warning or suggestion. Their exceptions are few
    enough to read in the inbox, and a small part of the cost. Dearest first."""
    return tx.column(
        f"""SELECT p.id FROM proposals p JOIN runs r ON (r.store_id, r.id) = (p.store_id, p.run_id)
           WHERE p.id = ANY({_IDS}) AND p.status = 'open' AND p.decide_by > %s
             AND r.graph = 'restock' AND p.replaces IS NULL AND p.flagged_count <= %s
             AND (SELECT coalesce(sum({_COST}), 0) FROM {_EXCEPTIONS}) <= %s * (p.preview->>'worth')::numeric
             AND p.preview->'warnings' = '[]'
             AND p.evidence @@ '$.warnings.size() == 0 && $.suggestions.size() == 0'
             AND {BACKUP_BEFORE} IS NULL ORDER BY (p.preview->>'worth')::numeric DESC NULLS LAST""",
        [as_json(list(among)), tx.now, MOST_EXCEPTIONS, LARGEST_SHARE],
    )


def exceptions_of(tx: Tx, proposal_ids: list[str]) -> list[Flagged]:
    sql = f"""SELECT p.id AS proposal_id, l.line->>'title' AS title, l.line->>'flag' AS flag, {_COST} AS cost
              FROM proposals p, {_EXCEPTIONS} AND p.id = ANY({_IDS}) ORDER BY cost DESC"""
    return tx.all(Flagged, sql, [as_json(proposal_ids)]) if proposal_ids else []


def placed_for(tx: Tx, proposal_ids: list[str]) -> tuple[int, Decimal]:
    """How many orders came of these, and what they cost: lines that were out of date are not in them."""
    sql = "SELECT count(*), coalesce(sum(total), 0) FROM purchase_orders WHERE proposal_id = ANY(%s)"
    count, total = tx.rows(sql, [proposal_ids])[0]
    return count, total
