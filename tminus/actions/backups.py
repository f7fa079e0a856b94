"""Every store into one file, and out of it into an empty T-Minus."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import IO
from zipfile import ZipFile

import psycopg

from tminus.app import App
from tminus.connectors import backup_file
from tminus.connectors.backup_file import Contents, Manifest, artifact_member, table_member
from tminus.db import migrate, snapshot, vault
from tminus.domain.refusal import Conflict, NotFound, Refusal

_STORED = "SELECT id, key FROM artifacts WHERE content IS NULL ORDER BY id"
_STORES = "SELECT id, name, rehearsal_now IS NULL FROM stores WHERE copy_of IS NULL ORDER BY id"


@dataclass(frozen=True)
class BackedUp:
    stores: list[str]
    artifacts: int
    missing: list[str]
    """Artifacts that storage no longer has. A lost file is no reason to go without a backup."""


@dataclass(frozen=True)
class RestoredStore:
    name: str
    stopped: bool
    to_check: list[str]
    """What may have happened after the backup was made."""


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    stores: list[RestoredStore]


def back_up(app: App, out: IO[bytes]) -> BackedUp:
    """One moment of the database, which holds up no other work. The artifacts that it names never change."""
    with backup_file.writing(out) as archive:
        with app.db.connection() as conn, conn.transaction():
            conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            made_at, names = app.db.clock(), [name for _, name, _ in conn.execute(_STORES)]
            if not names:
                raise Refusal("There is no store here to back up. Check TMINUS_HOME and TMINUS_DATABASE_URL.")
            contents, stored = dump(conn, archive), conn.execute(_STORED).fetchall()
        kept, missing = [], []
        for artifact_id, key in stored:
            try:
                archive.writestr(artifact_member(artifact_id), app.storage.get(key))
                kept.append(artifact_id)
            except NotFound:
                missing.append(key)
        manifest = Manifest(made_at=made_at, database=contents, artifacts=kept, secret_key=vault.key(app.config))
        archive.writestr(backup_file.MANIFEST, manifest.model_dump_json())
    return BackedUp(names, len(kept), missing)


def dump(conn: psycopg.Connection, archive: ZipFile) -> Contents:
    columns = snapshot.columns(conn)
    snapshot.dump(conn, columns, lambda table: archive.open(table_member(table), "w", force_zip64=True))
    return Contents(format=snapshot.format_of(conn), columns=columns, sequences=snapshot.sequences(conn))


def _load(archive: ZipFile, contents: Contents, conn: psycopg.Connection) -> None:
    snapshot.load(conn, contents.columns, contents.sequences, lambda table: archive.open(table_member(table)))


def restore(app: App, source: IO[bytes]) -> Restored:
    """In one transaction, so a worker that is running sees a live store only once it is stopped."""
    from tminus.scheduler.restored import stop_restored

    archive, manifest = backup_file.opened(source)
    if manifest.database.format not in migrate.revisions():
        raise Refusal(
            f"This backup (format {manifest.database.format}) is from a newer T-Minus. Upgrade to restore it."
        )
    with ExitStack() as stack:
        conn = stack.enter_context(app.db.connection())
        _refuse_unless_empty(conn)
        tables, contents = archive, manifest.database
        if contents.format != migrate.FORMAT:
            tables = stack.enter_context(backup_file.writing(stack.enter_context(tempfile.TemporaryFile())))
            with snapshot.upgraded(app.db.address(), contents.format, partial(_load, archive, contents)) as scratch:
                contents = dump(scratch, tables)
        stack.enter_context(conn.transaction())
        conn.execute("LOCK TABLE stores IN EXCLUSIVE MODE")
        _refuse_unless_empty(conn)
        _load(tables, contents, conn)
        snapshot.reseal(conn, partial(vault.reseal, app.config, manifest.secret_key))
        kept = set(manifest.artifacts)
        for artifact_id, key in conn.execute(_STORED).fetchall():
            if artifact_id in kept:
                app.storage.put(key, archive.read(artifact_member(artifact_id)))
        stores = []
        for store_id, name, live in conn.execute(_STORES).fetchall():
            with app.db.begin(conn, store_id) as tx:
                stores.append(RestoredStore(name, live, stop_restored(tx, manifest.made_at) if live else []))
            conn.execute("RESET ROLE")
    return Restored(manifest.made_at, stores)


def _refuse_unless_empty(conn: psycopg.Connection) -> None:
    for _, name, _ in conn.execute(_STORES):
        raise Conflict(
            f'This T-Minus has a store already, "{name}", so nothing was changed. '
            "Restore with a new TMINUS_HOME, or an empty database."
        )
