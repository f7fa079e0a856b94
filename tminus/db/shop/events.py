"""What shoppers and their agents did, and the demand that was turned away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from tminus.db.database import Tx, as_json

Via = Literal["native", "remote", "assistant", "manual"]
KEPT = timedelta(days=30)
MOST_KEPT = 500_000
DEMAND_COUNTS_FOR = timedelta(days=28)
MOST_UNITS_COUNTED = 5


@dataclass(frozen=True)
class Event:
    via: Via
    tool: str
    text: str
    reason: str | None = None
    """Why it was refused."""
    query: str | None = None
    product_ids: Sequence[int] = ()


class Kept(NamedTuple):
    at: datetime
    cart_id: str
    visitor: str
    event: Event


@dataclass(frozen=True)
class Past:
    id: int
    at: datetime
    via: Via
    tool: str
    text: str
    reason: str | None
    product_ids: list[int]


def record(tx: Tx, kept: Sequence[Kept], durable: bool) -> None:
    """The record of a mere look is not worth waiting for the disk."""
    columns = "at, cart_id, visitor, via, tool, text, reason, query, product_ids"
    tx.run(
        f"""INSERT INTO shop_events ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::shop_events, %s)
            {"" if durable else "RETURNING set_config('synchronous_commit', 'off', true)"}""",
        [as_json([{"at": at, "cart_id": cart, "visitor": who, **vars(event)} for at, cart, who, event in kept])],
    )


def of_cart(tx: Tx, cart_id: str, most: int) -> list[Past]:
    sql = """SELECT id, at, via, tool, text, reason, product_ids FROM shop_events
             WHERE cart_id = %s ORDER BY id DESC LIMIT %s"""
    return tx.all(Past, sql, [cart_id, most])


def tries(tx: Tx, visitor: str, tool: str, since: datetime, reason: str | None = None) -> int:
    """The caller holds the visitor's lock, or tries made at once would not count each other."""
    return int(
        tx.value(
            """SELECT count(*) FROM shop_events WHERE tool IN ('ask', 'enter_code', 'get_order_status')
               AND visitor = %(visitor)s AND tool = %(tool)s AND at > %(since)s
               AND (%(reason)s::text IS NULL OR reason = %(reason)s)""",
            {"visitor": visitor, "tool": tool, "since": since, "reason": reason},
        )
    )


def matched(tx: Tx, since: datetime) -> list[int]:
    """The products that shoppers have just been shown, the latest first."""
    found = tx.column(
        """SELECT unnest(product_ids) FROM (SELECT * FROM shop_events ORDER BY id DESC LIMIT 50) latest
           WHERE at > %s AND (query IS NOT NULL OR tool <> 'search_catalog')""",
        [since],
    )
    return list(dict.fromkeys(found))


def counts(tx: Tx, since: datetime, by: str, where: str = "true") -> list[tuple[str, int, int]]:
    """The commonest values of a column, each with its calls and its shoppers."""
    return tx.rows(
        f"""SELECT {by}, count(*), count(DISTINCT cart_id) FROM shop_events
            WHERE at > %s AND {where} GROUP BY 1 ORDER BY 3 DESC, 2 DESC, 1 LIMIT 20""",
        [since],
    )


def refuse_demand(tx: Tx, units: Mapping[tuple[int, str], int]) -> None:
    """By product and visitor."""
    tx.conn.cursor().executemany(
        """INSERT INTO refused_demand AS d (product_id, visitor, units, refused_at) VALUES (%s, %s, %s, %s)
           ON CONFLICT (store_id, product_id, visitor) DO UPDATE
           SET (units, refused_at) = (excluded.units, excluded.refused_at)
           WHERE excluded.units > d.units OR excluded.refused_at > d.refused_at + interval '1 day'""",
        [(*key, min(units[key], MOST_UNITS_COUNTED), tx.now) for key in sorted(units)],
    )


def refused_demand(tx: Tx) -> dict[int, int]:
    """Units that shoppers lately could not have, and that no order has been approved for since."""
    return dict(
        tx.rows(
            """SELECT product_id, sum(units) FROM refused_demand d WHERE refused_at > %s AND NOT EXISTS (
                   SELECT FROM purchase_order_lines l JOIN purchase_orders o ON o.id = order_id
                   WHERE l.product_id = d.product_id AND approved_at >= refused_at AND status <> 'cancelled')
               GROUP BY 1 ORDER BY 2 DESC, 1""",
            [tx.now - DEMAND_COUNTS_FOR],
        )
    )


def forget_old(tx: Tx, wall: datetime) -> None:
    """Rows that another transaction has in hand are left for next time."""
    too_many = f"id <= (SELECT id FROM shop_events ORDER BY id DESC OFFSET {MOST_KEPT} LIMIT 1)"
    for table, old in {
        "shop_events": f"at < %(then)s OR {too_many}",
        "carts": "at < %(then)s",
        "holds": "wall_until < %(then)s",
        "shop_orders": "at < %(then)s AND number IS NULL",
        "shopper_details": "at < %(then)s - interval '11 months'",
        "refused_demand": "refused_at < %(counted)s",
    }.items():
        tx.run(
            f"DELETE FROM {table} WHERE ctid = ANY(array(SELECT ctid FROM {table} WHERE {old} FOR UPDATE SKIP LOCKED))",
            {"then": wall - KEPT, "counted": tx.now - DEMAND_COUNTS_FOR},
        )
