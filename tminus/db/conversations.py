"""Conversations with the assistant, and the proposals that agents have made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from psycopg.types.json import Json

from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.db.ids import new_id
from tminus.db.runs import thread_of
from tminus.db.tables import CHECKPOINT_TABLES
from tminus.domain.refusal import NotFound

Kind = Literal["question", "answer", "tool", "proposal", "news", "problem"]


@dataclass(frozen=True)
class Conversation:
    id: str
    number: int
    title: str
    person: str
    draft: str
    """The answer so far, while the model writes it."""
    busy: bool
    at: datetime
    """Of its last entry."""


@dataclass(frozen=True)
class Entry:
    id: int
    at: datetime
    kind: Kind
    text: str
    """Of a tool call, the tool's name."""
    details: dict[str, Any]
    """A question's `by`, an answer's `unchecked` figures, a call's `arguments` and `result`, or `more` of news."""
    proposal_id: str | None


_CONVERSATIONS = """
    SELECT id, number, title, person, draft, due_at IS NOT NULL AS busy,
           (SELECT at FROM conversation_entries e WHERE conversation_id = c.id AND e.id = last_entry)
    FROM conversations c"""
_ENTRIES = "SELECT id, at, kind, text, details, proposal_id FROM conversation_entries WHERE conversation_id = %s"


def begin(tx: Tx, title: str, person: str) -> str:
    conversation_id = new_id("c")
    sql = "INSERT INTO conversations (id, title, begun_by, person) VALUES (%s, %s, %s, %s)"
    tx.run(sql, [conversation_id, title, person, person])
    return conversation_id


def _only_of(reader: Visitor | None) -> str | None:
    return None if reader is None or reader.may("own") else reader.person


def find(tx: Tx, conversation_id: str, reader: Visitor | None = None) -> Conversation | None:
    """With a reader, only if they may open it."""
    sql = f"{_CONVERSATIONS} WHERE id = %s AND begun_by = coalesce(%s, begun_by)"
    return tx.first(Conversation, sql, [conversation_id, _only_of(reader)])


def get(tx: Tx, conversation_id: str, reader: Visitor | None = None) -> Conversation:
    found = find(tx, conversation_id, reader)
    if found is None:
        raise NotFound(f'No conversation of yours has the id "{conversation_id}". `tminus conversations` lists them.')
    return found


def latest(tx: Tx, reader: Visitor, skip: int, most: int) -> list[Conversation]:
    sql = f"{_CONVERSATIONS} WHERE begun_by = coalesce(%s, begun_by) ORDER BY last_entry DESC OFFSET %s LIMIT %s"
    return tx.all(Conversation, sql, [_only_of(reader), skip, most])


def due(tx: Tx) -> list[str]:
    return tx.column("SELECT id FROM conversations WHERE due_at <= %s ORDER BY due_at", [tx.now])


def hold(tx: Tx, conversation_id: str) -> None:
    """Waits for a question or a decision that is being committed, so that what is read next includes it."""
    tx.run("SELECT FROM conversations WHERE id = %s FOR NO KEY UPDATE", [conversation_id])


def set_due(tx: Tx, conversation_id: str, at: datetime | None, person: str | None = None) -> None:
    sql = "UPDATE conversations SET due_at = %s, person = coalesce(%s, person) WHERE id = %s"
    tx.run(sql, [at, person, conversation_id])


def set_draft(tx: Tx, conversation_id: str, text: str) -> None:
    tx.run("UPDATE conversations SET draft = %s WHERE id = %s", [text, conversation_id])


def add(tx: Tx, conversation_id: str, kind: Kind, text: str, details: Mapping[str, object] | None = None) -> int:
    """Whatever the model adds takes the place of its draft."""
    sql = """WITH added AS (INSERT INTO conversation_entries (conversation_id, at, kind, text, details, untold)
                            VALUES (%(id)s, %(now)s, %(kind)s, %(text)s, %(details)s, %(untold)s) RETURNING id)
             UPDATE conversations
             SET last_entry = (SELECT id FROM added), draft = CASE WHEN %(untold)s THEN draft ELSE '' END
             WHERE id = %(id)s RETURNING last_entry"""
    given = {"id": conversation_id, "now": tx.now, "kind": kind, "text": text, "details": Json(details or {})}
    return int(tx.value(sql, given | {"untold": kind in ("question", "news")}))


def set_details(tx: Tx, conversation_id: str, entry_id: int, details: Mapping[str, object]) -> None:
    sql = "UPDATE conversation_entries SET details = %s WHERE conversation_id = %s AND id = %s"
    tx.run(sql, [Json(details), conversation_id, entry_id])


def entries(tx: Tx, conversation_id: str, most: int, after: int = 0, before: int | None = None) -> list[Entry]:
    """The last of those between the two."""
    sql = f"{_ENTRIES} AND id > %s AND id < %s ORDER BY id DESC LIMIT %s"
    return tx.all(Entry, sql, [conversation_id, after, before or 2**62, most])[::-1]


def version(tx: Tx, conversation_id: str) -> str:
    """Changes when an entry is added or filled in, or a proposal may have been decided."""
    sql = """SELECT md5(concat_ws(' ', max(id), count(details->'result'), (SELECT max(id) FROM audit)))
             FROM (SELECT * FROM conversation_entries WHERE conversation_id = %s ORDER BY id DESC LIMIT 3) last"""
    return str(tx.value(sql, [conversation_id]))


def untold(tx: Tx, conversation_id: str) -> list[Entry]:
    return tx.all(Entry, f"{_ENTRIES} AND untold ORDER BY id", [conversation_id])


def mark_told(tx: Tx, conversation_id: str, entry_ids: Collection[int]) -> None:
    sql = "UPDATE conversation_entries SET untold = false WHERE conversation_id = %s AND id = ANY(%s::bigint[])"
    tx.run(sql, [conversation_id, list(entry_ids)])


def delete(tx: Tx, conversation_id: str) -> None:
    """Its proposals stay."""
    tx.run("DELETE FROM conversations WHERE id = %s", [conversation_id])
    for table in CHECKPOINT_TABLES:
        tx.run(f"DELETE FROM {table} WHERE thread_id = %s", [thread_of(tx, conversation_id)])


def proposal_for(tx: Tx, call_key: str | None, digest: str) -> str | None:
    """The one that this very call made, or an open one for the same request."""
    found: str | None = tx.value(
        """SELECT id FROM agent_requests JOIN proposals ON id = proposal_id
           WHERE call_key = %s OR (digest = %s AND status = 'open' AND decide_by > %s)""",
        [call_key, digest, tx.now],
    )
    return found


def note_proposal(tx: Tx, proposal_id: str, conversation_id: str | None, call_key: str | None, digest: str) -> None:
    sql = "INSERT INTO agent_requests (proposal_id, call_key, digest) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
    tx.run(sql, [proposal_id, call_key, digest])
    if conversation_id:
        tx.run(
            """INSERT INTO conversation_entries (conversation_id, at, kind, proposal_id, follows, untold)
               SELECT %s, %s, 'proposal', id, CASE kind WHEN 'event' THEN terms->'event'->>'id' END, true
               FROM proposals WHERE id = %s ON CONFLICT DO NOTHING""",
            [conversation_id, tx.now, proposal_id],
        )
