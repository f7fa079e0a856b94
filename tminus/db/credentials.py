"""One-time links, sessions and API tokens. Only a hash of each secret is kept."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from tminus.db.database import Database, Tx
from tminus.domain.refusal import NotFound
from tminus.domain.rights import RIGHT_OF, Right, allows, insist, lesser

Kind = Literal["link", "session", "token", "invitation", "recovery"]
LIFETIMES: dict[Kind, timedelta] = {
    "link": timedelta(days=1),
    "session": timedelta(days=30),
    "token": timedelta(days=365),
    "invitation": timedelta(days=7),
    "recovery": timedelta(hours=1),
}
_USE_NOTED_EVERY = timedelta(hours=1)


@dataclass(frozen=True)
class Visitor:
    """With only a store and a name, it is the operator, who may do everything."""

    store_id: int
    person: str
    right: Right = "own"
    email: str | None = None
    """That of their account, which is what tells one person from another."""
    spending_limit: Decimal | None = None

    def may(self, right: Right) -> bool:
        return allows(self.right, right)

    def must(self, right: Right) -> None:
        insist(self.right, right)

    def at_most(self, right: Right) -> "Visitor":
        return replace(self, right=lesser(self.right, right))


@dataclass(frozen=True)
class Token:
    id: int
    label: str
    person: str
    email: str | None
    scope: Right
    used_at: datetime | None
    """To within an hour."""
    expires_at: datetime


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def issue(db: Database, kind: Kind, visitor: Visitor, label: str = "", lasts: timedelta | None = None) -> str:
    """It never has more than the visitor's right, nor more than their role gives when it is used."""
    secret, now = secrets.token_urlsafe(32), db.clock()
    with db.connection() as conn:
        conn.execute("DELETE FROM credentials WHERE store_id = %s AND expires_at < %s", [visitor.store_id, now])
        made = conn.execute(
            """INSERT INTO credentials (store_id, secret_hash, kind, person, email, member_id, scope, label, expires_at)
               SELECT s.id, %(hash)s, %(kind)s, %(person)s, m.email, m.id, %(right)s, %(label)s, %(until)s FROM stores s
               LEFT JOIN members m ON (m.store_id, m.email) = (coalesce(s.copy_of, s.id), %(email)s)
               WHERE s.id = %(store_id)s AND m.email IS NOT DISTINCT FROM %(email)s""",
            vars(visitor)
            | {"hash": _hash(secret), "kind": kind, "label": label, "until": now + (lasts or LIFETIMES[kind])},
        )
        if not made.rowcount:
            raise NotFound(f"{visitor.person} does not belong to that store.")
    return secret


def holder(db: Database, kind: Kind, secret: str, spend: bool = False) -> Visitor | None:
    """Who a secret belongs to, with the role that they have now. Once spent, it belongs to nobody."""
    now, key = db.clock(), _hash(secret)
    valid = "credentials WHERE secret_hash = %s AND kind = %s AND expires_at > %s"
    with db.connection() as conn:
        row = conn.execute(
            f"""WITH c AS ({f"DELETE FROM {valid} RETURNING *" if spend else f"SELECT * FROM {valid}"})
                SELECT c.store_id, coalesce(m.name, c.person), c.scope, c.email, m.spending_limit, m.role, c.used_at
                FROM c LEFT JOIN members m ON m.id = c.member_id
                WHERE c.email IS NULL OR m.joined <> (c.kind = 'invitation')""",
            [key, kind, now],
        ).fetchone()
        if row is None:
            return None
        *identity, role, used_at = row
        if kind == "token" and (used_at is None or used_at + _USE_NOTED_EVERY < now):
            conn.execute("UPDATE credentials SET used_at = %s WHERE secret_hash = %s", [now, key])
    return Visitor(*identity).at_most(RIGHT_OF[role] if role else "own")


def move_session(db: Database, secret: str, store_id: int) -> bool:
    """To another store of the same person's. It ends when it would have."""
    with db.connection() as conn:
        return bool(
            conn.execute(
                """UPDATE credentials c SET store_id = m.store_id, member_id = m.id FROM members m
                   WHERE secret_hash = %s AND kind = 'session' AND (m.store_id, m.email) = (%s, c.email) AND m.joined
                     AND c.store_id IN (SELECT id FROM stores WHERE copy_of IS NULL)""",
                [_hash(secret), store_id],
            ).rowcount
        )


def invited(tx: Tx, now: datetime) -> list[str]:
    """The addresses whose invitation still holds."""
    return tx.column("SELECT email FROM credentials WHERE kind = 'invitation' AND expires_at > %s", [now])


def void_invitation(tx: Tx, email: str) -> None:
    tx.run("DELETE FROM credentials WHERE kind = 'invitation' AND email = %s", [email])


def tokens(tx: Tx, now: datetime) -> list[Token]:
    return tx.all(
        Token,
        """SELECT id, label, person, email, scope, used_at, expires_at FROM credentials
           WHERE kind = 'token' AND expires_at > %s ORDER BY id""",
        [now],
    )


def revoke_token(tx: Tx, token_id: int) -> None:
    tx.run("DELETE FROM credentials WHERE kind = 'token' AND id = %s", [token_id])


def revoke_all(db: Database, store_id: int) -> int:
    """Those of its rehearsal copy too, which holds the same data."""
    with db.connection() as conn:
        sql = "DELETE FROM credentials WHERE store_id IN (SELECT id FROM stores WHERE %s IN (id, copy_of))"
        return conn.execute(sql, [store_id]).rowcount
