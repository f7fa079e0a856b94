"""Work is a row with a `due_at`. This finds it, claims it and records its failures, whatever its table."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from tminus.db.database import Tx
from tminus.domain.refusal import NotFound

Fallible = Literal["runs", "sales", "campaigns", "messages", "artifacts", "services"]
Work = Literal[
    Fallible, "purchase_orders", "events", "proposals", "model_calls", "outside_calls", "conversations", "digests"
]
ALL_WORK: tuple[Work, ...] = get_args(Work)
BACK_OFF = (timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=2))
"""The wait after each failure in a row. One more, and the work is stuck."""


@dataclass(frozen=True)
class Failing:
    id: str
    """`table:id`, which `retry` takes."""
    what: str
    event_id: str | None
    cause: str
    failures: int
    retry_at: datetime | None
    """`None` once it is stuck."""


_NAMES: dict[Fallible, str] = {
    "runs": "'The ' || coalesce(step, 'next') || ' step'",
    "sales": "'Changing prices'",
    "campaigns": "'Releasing the campaign'",
    "messages": """'Sending "' || subject || '"'""",
    "artifacts": "'Storing ' || name",
    "services": "CASE kind WHEN 'chat' THEN 'Writing to ' ELSE 'Keeping in step with ' END || name",
}


def times(tx: Tx) -> dict[Work, datetime]:
    """The earliest due time in each table that has one."""
    row = tx.rows("SELECT " + ", ".join(f"(SELECT min(due_at) FROM {table})" for table in ALL_WORK))[0]
    return {table: at for table, at in zip(ALL_WORK, row, strict=True) if at is not None}


def claim(tx: Tx, table: Work) -> Any:
    """Locks the row that has been due longest and that no other worker has. Returns its id, or `None`."""
    sql = f"SELECT id FROM {table} WHERE due_at <= %s ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED"
    return tx.value(sql, [tx.now])


def done(tx: Tx, table: Work, row_id: object) -> None:
    healthy = ", failures = 0, last_error = NULL" if table in _NAMES else ""
    tx.run(f"UPDATE {table} SET due_at = NULL{healthy} WHERE id = %s", [row_id])


def mended(tx: Tx, table: Fallible, row_id: object) -> None:
    """Its failures are forgotten, and it stays due."""
    tx.run(f"UPDATE {table} SET failures = 0, last_error = NULL WHERE id = %s", [row_id])


def fail(tx: Tx, table: Fallible, row_id: object, cause: str) -> Failing:
    failures = 1 + tx.value(f"SELECT failures FROM {table} WHERE id = %s FOR NO KEY UPDATE", [row_id])
    retry_at = tx.now + BACK_OFF[failures - 1] if failures <= len(BACK_OFF) else None
    if table in ("sales", "services"):
        # Sales must end, here and on the platform, so these never give up and never wait long.
        retry_at = tx.now + BACK_OFF[min(failures, 2) - 1]
    if table == "messages" and retry_at is None:
        # A stuck campaign is settled when its event ends, so that everyone in it is accounted for.
        retry_at = tx.value("SELECT useless_after FROM messages WHERE id = %s AND useless_after > %s", [row_id, tx.now])
    return tx.all(
        Failing,
        f"UPDATE {table} SET failures = %s, last_error = %s, due_at = %s WHERE id = %s RETURNING {_failing(table)}",
        [failures, cause, retry_at, row_id],
    )[0]


def _failing(table: Fallible) -> str:
    event = "NULL" if table == "services" else "event_id"
    return f"""'{table}:' || id AS id, {_NAMES[table]} AS what, {event} AS event_id, last_error AS cause, failures,
               CASE WHEN failures <= {len(BACK_OFF)} OR {table != "messages"} THEN due_at END AS retry_at"""


def failing(tx: Tx) -> list[Failing]:
    each = (f"(SELECT {_failing(table)} FROM {table} WHERE failures > 0 LIMIT 20)" for table in _NAMES)
    return tx.all(Failing, " UNION ALL ".join(each))


def retry(tx: Tx, work_id: str) -> None:
    table, _, row_id = work_id.partition(":")
    sql = f"UPDATE {table} SET due_at = %s WHERE failures > 0 AND id::text = %s"
    if table not in _NAMES or not tx.run(sql, [tx.now, row_id]):
        raise NotFound(f'Nothing with the id "{work_id}" has failed. `tminus status` lists what has.')
