"""The Stop button, and the approved work that waits behind it.

Whatever sends asks `holds` first. A new kind of delivery also gets an entry in `_KINDS`.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tminus.db.database import Lock, Tx
from tminus.domain.refusal import NotFound

TEAMS_KINDS = ("reminder", "notice", "upload", "test", "news", "digest", "invitation")
TO_THE_TEAM = f"kind IN {TEAMS_KINDS}"
"""The messages that are for the store's own people, and so go on."""
MAYBE_GONE = "It may have gone out after the backup was made."
STOPPED = "EXISTS (SELECT FROM stops WHERE resumed_at IS NULL)"


@dataclass(frozen=True)
class Stop:
    at: datetime
    by: str
    backup_at: datetime | None
    """If a restore stopped the store, when its backup was made."""


@dataclass(frozen=True)
class Held:
    id: str
    """`table:id`, which `send` and `drop` take."""
    what: str
    since: datetime
    doubt: str | None
    """Why it asks before it goes. With none, resuming is enough."""


@dataclass(frozen=True)
class _Kind:
    """SQL about a row `w` of its table."""

    what: str
    waits: str
    drop: str
    """Makes sure that it never goes. Its table's worker then closes it, if `waits` no longer holds it."""
    checks_itself: str = "false"
    """Whether it asks for a new approval by itself when it is late."""


_KINDS = {
    "messages": _Kind(
        what="""'The mail "' || subject || '" to ' || CASE WHEN kind = 'campaign'
                THEN to_char((tally->'queued')::integer, 'FM999,999,999') || ' more of its audience'
                ELSE (SELECT min(address) FROM mails WHERE message_id = w.id) END""",
        waits=f"NOT {TO_THE_TEAM} AND tally ? 'queued' AND (useless_after > %(now)s) IS NOT false",
        # As `unknown`, they are left out of any later version of the campaign too.
        drop="""WITH dropped AS (
                    UPDATE mails SET status = CASE WHEN %(maybe_gone)s THEN 'unknown' ELSE 'skipped' END,
                                     detail = %(why)s
                    WHERE message_id = %(id)s::bigint AND status = 'queued')
                UPDATE messages SET useless_after = %(now)s, due_at = %(now)s WHERE id = %(id)s::bigint""",
        checks_itself="kind = 'campaign'",
    ),
    "outside_calls": _Kind(
        what="'The call of ' || tool",
        waits="status = 'pending'",
        drop="""UPDATE outside_calls SET status = CASE WHEN %(maybe_gone)s THEN 'unknown' ELSE 'failed' END,
                                         result = %(why)s, due_at = NULL WHERE id = %(id)s::bigint""",
    ),
    "campaigns": _Kind(
        what="""(SELECT 'The campaign "' || subject || '"' FROM messages WHERE id = message_id)""",
        waits="status = 'scheduled'",
        drop="UPDATE campaigns SET status = 'cancelled', due_at = NULL WHERE id = %(id)s::bigint",
        checks_itself="true",
    ),
}
_ITS_ROW = "h.work = '{table}' AND h.row_id = w.id::text"


def current(tx: Tx) -> Stop | None:
    return tx.first(Stop, "SELECT at, by, backup_at FROM stops WHERE resumed_at IS NULL")


def is_stopped(tx: Tx) -> bool:
    return bool(tx.value(f"SELECT {STOPPED}"))


def press(tx: Tx, by: str, backup_at: datetime | None = None) -> bool:
    """False if it was stopped already. It waits for no lock, so a long import cannot delay it."""
    if backup_at:
        tx.run("UPDATE stops SET resumed_at = %s WHERE resumed_at IS NULL", [tx.now])
    sql = "INSERT INTO stops (at, by, backup_at) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
    return bool(tx.run(sql, [tx.now, by, backup_at]))


def holds(tx: Tx, table: str, row_id: object) -> bool:
    """Whether this due row must not go now. If so it is due no more, until the store resumes.

    It may take the store's write lock, so ask before locking the row, or with that lock held.
    """
    given = {"id": row_id, "text": str(row_id), "work": table, "now": tx.now}
    sql = f"""SELECT true FROM {table} w WHERE id = %(id)s AND {_KINDS[table].waits}
              AND ({STOPPED} OR EXISTS (SELECT FROM held_work WHERE work = %(work)s AND row_id = %(text)s))"""
    if not tx.value(sql, given):
        return False
    # Asked again under the lock that resuming takes, so that nothing is put aside just after it has looked.
    tx.lock(Lock.WRITES)
    if not tx.value(sql, given):
        return False
    _put_aside(tx, table, "id = %(id)s", given)
    return True


def _put_aside(tx: Tx, table: str, which: str, given: dict[str, object]) -> None:
    rows = f"{table} w WHERE {which} AND {_KINDS[table].waits}"
    tx.run(
        f"""INSERT INTO held_work (work, row_id, since)
            SELECT '{table}', id, least(due_at, %(now)s) FROM {rows} ON CONFLICT DO NOTHING""",
        given,
    )
    tx.run(f"UPDATE {table} SET due_at = NULL WHERE id IN (SELECT id FROM {rows})", given)


def hold_all_due(tx: Tx) -> None:
    """Also what no worker has looked at. The caller holds the store's write lock."""
    for table in _KINDS:
        _put_aside(tx, table, "due_at <= %(now)s", {"now": tx.now})


def hold_all_failed(tx: Tx) -> None:
    for table in _KINDS:
        _put_aside(tx, table, "failures > 0", {"now": tx.now})


def held(tx: Tx) -> list[Held]:
    each = (
        f"""SELECT '{table}:' || w.id AS id, {kind.what} AS what, h.since, h.doubt
            FROM held_work h JOIN {table} w ON {_ITS_ROW.format(table=table)} WHERE {kind.waits}"""
        for table, kind in _KINDS.items()
    )
    if not tx.value("SELECT true FROM held_work LIMIT 1"):
        return []
    return tx.all(Held, f"{' UNION ALL '.join(each)} ORDER BY since, id", {"now": tx.now})


def doubt_all(tx: Tx, doubt: str) -> None:
    tx.run("UPDATE held_work SET doubt = %s", [doubt])


def doubt_late(tx: Tx, grace: timedelta, doubt: str) -> None:
    for table, kind in _KINDS.items():
        tx.run(
            f"""UPDATE held_work h SET doubt = %s FROM {table} w WHERE {_ITS_ROW.format(table=table)}
                AND h.doubt IS NULL AND h.since < %s AND NOT {kind.checks_itself}""",
            [doubt, tx.now - grace],
        )


def resume(tx: Tx) -> None:
    """What has no doubt on it is due again. The caller holds the store's write lock."""
    tx.run("UPDATE stops SET resumed_at = %s WHERE resumed_at IS NULL", [tx.now])
    for table, kind in _KINDS.items():
        tx.run(
            f"""WITH freed AS (
                    DELETE FROM held_work h USING {table} w WHERE {_ITS_ROW.format(table=table)}
                    AND (h.doubt IS NULL OR NOT ({kind.waits})) RETURNING w.id, ({kind.waits}) AS waits)
                UPDATE {table} SET due_at = %(now)s WHERE id IN (SELECT id FROM freed WHERE waits)""",
            {"now": tx.now},
        )
    # A campaign whose event ended meanwhile waits no more, and has yet to account for its readers.
    tx.run(
        "UPDATE messages SET due_at = %(now)s WHERE due_at IS NULL AND useless_after <= %(now)s AND tally ? 'queued'",
        {"now": tx.now},
    )


def take(tx: Tx, held_id: str) -> Held:
    """Off the list, for `send` or `drop`. The caller holds the store's write lock."""
    found = next((each for each in held(tx) if each.id == held_id), None)
    if found is None:
        raise NotFound(f'Nothing with the id "{held_id}" is held. `tminus held` lists what is.')
    tx.run("DELETE FROM held_work WHERE work || ':' || row_id = %s", [held_id])
    return found


def send(tx: Tx, taken: Held) -> None:
    table, _, row_id = taken.id.partition(":")
    tx.run(f"UPDATE {table} SET due_at = %s WHERE id::text = %s", [tx.now, row_id])


def drop(tx: Tx, taken: Held, why: str, maybe_gone: bool) -> None:
    table, _, row_id = taken.id.partition(":")
    tx.run(_KINDS[table].drop, {"id": row_id, "now": tx.now, "why": why, "maybe_gone": maybe_gone})
