"""The secret in the address of a store's calendar feed. It can read deadlines, and nothing else."""

import hashlib
import secrets

from tminus.db.database import Database, Tx


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def renew(tx: Tx) -> None:
    from tminus.db import vault

    secret = secrets.token_urlsafe(32)
    tx.run(
        """INSERT INTO feeds (secret_hash, sealed) VALUES (%s, %s)
           ON CONFLICT (store_id) DO UPDATE SET secret_hash = excluded.secret_hash, sealed = excluded.sealed""",
        [_hash(secret), vault.seal(tx.config, {"secret": secret})],
    )


def revoke(tx: Tx) -> None:
    tx.run("DELETE FROM feeds")


def path(tx: Tx) -> str | None:
    from tminus.db import vault

    sealed = tx.value("SELECT sealed FROM feeds")
    return sealed and f"/feed/{vault.unseal(tx.config, sealed)['secret']}.ics"


def store_of(db: Database, secret: str) -> int | None:
    with db.connection() as conn:
        row = conn.execute("SELECT store_id FROM feeds WHERE secret_hash = %s", [_hash(secret)]).fetchone()
    return row[0] if row else None
