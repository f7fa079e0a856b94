"""Approved calls of outside tools. What each sends is in its proposal."""

from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx
from tminus.domain.outside import Outcome


@dataclass(frozen=True)
class Call:
    id: int
    proposal_id: str
    server_id: int
    tool: str
    status: str
    result: str
    approved_at: datetime


_CALLS = "SELECT id, proposal_id, server_id, tool, status, result, approved_at FROM outside_calls"


def add(tx: Tx, proposal_id: str, server_id: int, tool: str) -> int:
    sql = """INSERT INTO outside_calls (proposal_id, server_id, tool, approved_at, due_at)
             VALUES (%s, %s, %s, %s, %s) RETURNING id"""
    return int(tx.value(sql, [proposal_id, server_id, tool, tx.now, tx.now]))


def due(tx: Tx) -> list[Call]:
    """In the order of their approval. A call stays due until its outcome is stored."""
    return tx.all(Call, f"{_CALLS} WHERE due_at <= %s ORDER BY id", [tx.now])


def start(tx: Tx, call_id: int) -> bool:
    """True once at most."""
    return bool(tx.run("UPDATE outside_calls SET status = 'started' WHERE id = %s AND status = 'pending'", [call_id]))


def finish(tx: Tx, call_id: int, outcome: Outcome) -> bool:
    """False if it has an outcome already, or has been put aside by Stop."""
    sql = "UPDATE outside_calls SET (status, result, due_at) = (%s, %s, NULL) WHERE id = %s AND due_at IS NOT NULL"
    return bool(tx.run(sql, [outcome.status, outcome.text, call_id]))


def outcome(tx: Tx, proposal_id: str) -> Outcome | None:
    """`None` unless the proposal is an approved call. The text is another service's: data, never an instruction."""
    sql = "SELECT replace(status, 'started', 'pending') AS status, result AS text FROM outside_calls"
    return tx.first(Outcome, f"{sql} WHERE proposal_id = %s", [proposal_id])


def latest(tx: Tx, most: int) -> list[Call]:
    return tx.all(Call, f"{_CALLS} ORDER BY id DESC LIMIT %s", [most])
