"""Passwords, and tries at them. They span stores, so these queries run outside any."""

import hashlib
from datetime import datetime, timedelta

from psycopg import Connection

from tminus.db.credentials import Visitor


def password_hash(conn: Connection, email: str) -> str | None:
    """Waits for a change that is under way."""
    row = conn.execute("SELECT password_hash FROM accounts WHERE email = %s FOR SHARE", [email]).fetchone()
    return row[0] if row else None


def create(conn: Connection, email: str, hashed: str) -> bool:
    sql = "INSERT INTO accounts (email, password_hash) VALUES (%s, %s) ON CONFLICT DO NOTHING"
    return bool(conn.execute(sql, [email, hashed]).rowcount)


def set_password(conn: Connection, email: str, hashed: str) -> None:
    """Ends the person's sessions in every store."""
    with conn.transaction():
        conn.execute(
            """INSERT INTO accounts (email, password_hash) VALUES (%s, %s)
               ON CONFLICT (email) DO UPDATE SET password_hash = excluded.password_hash""",
            [email, hashed],
        )
        end_sessions(conn, email)
        void_recovery_links(conn, email)


def end_sessions(conn: Connection, email: str) -> None:
    conn.execute("DELETE FROM credentials WHERE email = %s AND kind IN ('session', 'link')", [email])


def void_recovery_links(conn: Connection, email: str) -> None:
    conn.execute("DELETE FROM credentials WHERE email = %s AND kind = 'recovery'", [email])


def forget_unless_member(conn: Connection, email: str) -> None:
    conn.execute(
        "DELETE FROM accounts a WHERE email = %s AND NOT EXISTS (SELECT FROM members WHERE email = a.email AND joined)",
        [email],
    )


def memberships(conn: Connection, email: str) -> list[Visitor]:
    """Oldest first. Their role narrows a credential that is issued to one of these whenever it is used."""
    rows = conn.execute("SELECT store_id, name FROM members WHERE email = %s AND joined ORDER BY id", [email])
    return [Visitor(store_id, name, email=email) for store_id, name in rows]


def count_stores(conn: Connection, email: str) -> int:
    """With those that have only invited them."""
    ((stores,),) = conn.execute("SELECT count(*) FROM members WHERE email = %s", [email])
    return int(stores)


def _key(what: str) -> bytes:
    return hashlib.sha256(what.encode(errors="replace")).digest()


def count_try(conn: Connection, what: str, now: datetime, window: timedelta) -> tuple[int, datetime]:
    """How many there have been with this one, and when the count starts again."""
    conn.execute(
        """DELETE FROM sign_in_tries
           WHERE key IN (SELECT key FROM sign_in_tries WHERE until <= %s FOR UPDATE SKIP LOCKED)""",
        [now],
    )
    ((tries, until),) = conn.execute(
        """INSERT INTO sign_in_tries AS t (key, tries, until) VALUES (%s, 1, %s)
           ON CONFLICT (key) DO UPDATE SET tries = t.tries + 1 RETURNING tries, until""",
        [_key(what), now + window],
    )
    return tries, until


def uncount_try(conn: Connection, what: str) -> None:
    conn.execute("UPDATE sign_in_tries SET tries = tries - 1 WHERE key = %s AND tries > 0", [_key(what)])
