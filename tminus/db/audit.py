"""The audit log, which can only be added to, and the notices that point into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx
from tminus.domain.refusal import NotFound
from tminus.spans import note

SYSTEM = "T-Minus"
VERSION = """md5(concat((SELECT max(id) FROM audit), (SELECT rehearsal_now FROM stores),
                        (SELECT string_agg(tally::text, '') FROM messages WHERE due_at IS NOT NULL)))"""


@dataclass(frozen=True)
class About:
    """Where an entry belongs."""

    event_id: str | None = None
    step: str | None = None
    proposal_id: str | None = None


@dataclass(frozen=True)
class Entry:
    id: int
    at: datetime
    actor: str
    action: str
    text: str
    event_id: str | None
    step: str | None
    proposal_id: str | None


THE_STORE = About()
_ENTRIES = "SELECT id, at, actor, action, text, event_id, step, proposal_id FROM audit"


def record(tx: Tx, action: str, text: str, about: About = THE_STORE, actor: str = SYSTEM) -> int:
    note(action, text)
    return int(
        tx.value(
            """INSERT INTO audit (at, actor, action, text, event_id, step, proposal_id)
               VALUES (%s, %s, %s, %s, %s, %s, %s) RETURNING id""",
            [tx.now, actor, action, text, about.event_id, about.step, about.proposal_id],
        )
    )


def latest(tx: Tx, before: int | None, most: int) -> list[Entry]:
    sql = f"{_ENTRIES} WHERE id < coalesce(%s::bigint, 1::bigint << 62) ORDER BY id DESC LIMIT %s"
    return tx.all(Entry, sql, [before, most])


def between(tx: Tx, after: int, last: int, actions: Sequence[str]) -> list[Entry]:
    sql = f"{_ENTRIES} WHERE id > %s AND id <= %s AND action = ANY(%s) ORDER BY id"
    return tx.all(Entry, sql, [after, last, list(actions)])


def of_event(tx: Tx, event_id: str) -> list[Entry]:
    return tx.all(Entry, f"{_ENTRIES} WHERE event_id = %s ORDER BY id", [event_id])


def of_proposal(tx: Tx, proposal_id: str) -> list[Entry]:
    return tx.all(Entry, f"{_ENTRIES} WHERE proposal_id = %s ORDER BY id", [proposal_id])


def version(tx: Tx) -> str:
    """Changes whenever something has happened that an open page should show."""
    return str(tx.value(f"SELECT {VERSION}"))


def add_notice(tx: Tx, audit_id: int) -> None:
    tx.run("INSERT INTO notices (audit_id) VALUES (%s)", [audit_id])


def notices(tx: Tx) -> list[Entry]:
    return tx.all(Entry, f"{_ENTRIES} WHERE id IN (SELECT audit_id FROM notices ORDER BY 1 DESC LIMIT 20) ORDER BY id")


def retire_notices(tx: Tx, event_id: str, actions: list[str]) -> None:
    """They are no longer news. The audit log keeps them."""
    sql = "DELETE FROM notices n USING audit a WHERE a.id = n.audit_id AND a.event_id = %s AND a.action = ANY(%s)"
    tx.run(sql, [event_id, actions])


def dismiss(tx: Tx, audit_id: int) -> None:
    if not tx.run("DELETE FROM notices WHERE audit_id = %s", [audit_id]):
        raise NotFound(f"No notice has the id {audit_id}. It may have been dismissed already.")
