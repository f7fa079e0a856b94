"""What the database shows of whether work is being done."""

from dataclasses import dataclass
from datetime import timedelta
from typing import get_args

import psycopg

from tminus.db.database import Database
from tminus.db.due import ALL_WORK, Fallible

WORKER_GONE_AFTER = timedelta(seconds=45)
"""Workers give a sign every ten."""


@dataclass(frozen=True)
class Backlog:
    work: str
    due: int
    oldest_seconds: float
    failing: int


def worker_silence(conn: psycopg.Connection) -> timedelta | None:
    """`None` if every worker has left in good order, or none ever ran."""
    silence: timedelta | None = conn.execute("SELECT worker_silence()").fetchall()[0][0]
    return silence


def has_worker(conn: psycopg.Connection) -> bool:
    silence = worker_silence(conn)
    return silence is not None and silence < WORKER_GONE_AFTER


def backlogs(db: Database) -> list[Backlog]:
    """Of all live stores together."""
    live = "store_id NOT IN (SELECT id FROM stores WHERE rehearsal_now IS NOT NULL)"
    failing = {table: f"(SELECT count(*) FROM {table} WHERE failures > 0 AND {live})" for table in get_args(Fallible)}
    each = (
        f"""SELECT '{table}', count(*), coalesce(extract(epoch FROM %(now)s - min(due_at)), 0)::float,
                   {failing.get(table, 0)}
            FROM {table} WHERE due_at <= %(now)s AND store_id > 0 AND {live}"""
        for table in ALL_WORK
    )
    with db.connection() as conn:
        return [Backlog(*row) for row in conn.execute(" UNION ALL ".join(each), {"now": db.clock()})]


def totals(db: Database) -> dict[str, int]:
    sql = """SELECT (SELECT count(*) FROM stores), (SELECT count(*) FROM stops WHERE resumed_at IS NULL),
                    (SELECT count(*) FROM proposals WHERE status = 'open'), (SELECT count(*) FROM held_work)"""
    with db.connection() as conn:
        row = conn.execute(sql).fetchall()[0]
    return dict(zip(("stores", "stopped_stores", "open_proposals", "held_work"), row, strict=True))
