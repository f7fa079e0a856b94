"""The turns that tracing services have yet to get. Times here are the database's, in a rehearsal too."""

from collections.abc import Sequence

from tminus.db.database import Database, Tx
from tminus.db.stories import TURN, Turn, read_turns

_AT_ONCE = 200
_DUE = "send_at <= statement_timestamp() AND send_at > statement_timestamp() - interval '7 days'"
"""Turning a service on sends it the last week."""


def next_store(db: Database) -> int | None:
    with db.connection() as conn:
        row = conn.execute(f"SELECT store_id FROM turns WHERE {_DUE} ORDER BY send_at LIMIT 1").fetchone()
    return row[0] if row else None


def is_behind(db: Database) -> bool:
    """Whether turns have been offered and not taken."""
    with db.connection() as conn:
        return bool(conn.execute("SELECT FROM turns WHERE send_at > statement_timestamp() LIMIT 1").rowcount)


def claim(tx: Tx) -> list[tuple[Turn, list[str]]]:
    """Each with the services that have it. They fall due again unless marked as sent: the older, the later."""
    rows = tx.rows(
        f"""UPDATE turns SET send_at = statement_timestamp()
                + least(interval '1 hour', interval '1 minute' + (statement_timestamp() - ended) / 2)
            WHERE id IN (SELECT id FROM turns WHERE {_DUE} ORDER BY send_at LIMIT {_AT_ONCE} FOR UPDATE SKIP LOCKED)
            RETURNING {TURN}, sent_to"""
    )
    return list(zip(read_turns(rows), [row[-1] for row in rows], strict=True))


def mark_sent(tx: Tx, turn_ids: list[int], service: str, all_services: Sequence[str]) -> None:
    tx.run(
        """UPDATE turns SET sent_to = sent_to || %(service)s::text,
                            send_at = CASE WHEN NOT sent_to || %(service)s::text @> %(all)s::text[] THEN send_at END
           WHERE id = ANY(%(ids)s)""",
        {"service": service, "all": list(all_services), "ids": turn_ids},
    )
