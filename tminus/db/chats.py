"""What is waiting to be said in a store's chats."""

from dataclasses import dataclass
from datetime import timedelta

from tminus.db.database import Tx

_STALE_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class ChatMessage:
    id: int
    title: str
    text: str


def add(tx: Tx, title: str, text: str) -> bool:
    """For every chat. False if there is none."""
    sql = """WITH poked AS (UPDATE services SET due_at = %(now)s, pokes = pokes + 1 WHERE kind = 'chat' RETURNING id)
             INSERT INTO chat_messages (service_id, title, text, created_at)
             SELECT id, %(title)s, %(text)s, %(now)s FROM poked"""
    return bool(tx.run(sql, {"now": tx.now, "title": title, "text": text}))


def next_for(tx: Tx, service_id: int) -> ChatMessage | None:
    """A chat that comes back after days gets no flood of old news."""
    tx.run("DELETE FROM chat_messages WHERE service_id = %s AND created_at < %s", [service_id, tx.now - _STALE_AFTER])
    sql = "SELECT id, title, text FROM chat_messages WHERE service_id = %s ORDER BY id LIMIT 1"
    return tx.first(ChatMessage, sql, [service_id])


def said(tx: Tx, message: ChatMessage) -> None:
    tx.run("DELETE FROM chat_messages WHERE id = %s", [message.id])
