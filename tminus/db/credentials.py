"""One-time links, sessions and API tokens. Only a hash of each secret is kept."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from tminus.db.database import Database

Kind = Literal["link", "session", "token"]
LIFETIMES: dict[Kind, timedelta] = {
    "link": timedelta(days=1),
    "session": timedelta(days=30),
    "token": timedelta(days=365),
}


@dataclass(frozen=True)
class Visitor:
    store_id: int
    person: str


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def issue(db: Database, kind: Kind, visitor: Visitor) -> str:
    secret = secrets.token_urlsafe(32)
    with db.write(visitor.store_id) as tx:
        tx.run("DELETE FROM credentials WHERE expires_at < %s", [db.clock()])
        tx.run(
            "INSERT INTO credentials (secret_hash, kind, person, expires_at) VALUES (%s, %s, %s, %s)",
            [_hash(secret), kind, visitor.person, db.clock() + LIFETIMES[kind]],
        )
    return secret


def holder(db: Database, kind: Kind, secret: str, spend: bool = False) -> Visitor | None:
    """Who a secret belongs to. Once spent, it belongs to nobody."""
    valid = "credentials WHERE secret_hash = %s AND kind = %s AND expires_at > %s"
    sql = f"DELETE FROM {valid} RETURNING store_id, person" if spend else f"SELECT store_id, person FROM {valid}"
    with db.connection() as conn:
        row = conn.execute(sql, [_hash(secret), kind, db.clock()]).fetchone()
    return Visitor(*row) if row else None


def revoke_all(db: Database, store_id: int) -> int:
    """Those of its rehearsal copy too, which holds the same data."""
    with db.connection() as conn:
        sql = "DELETE FROM credentials WHERE store_id IN (SELECT id FROM stores WHERE %s IN (id, copy_of))"
        return conn.execute(sql, [store_id]).rowcount
