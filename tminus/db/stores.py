"""The stores themselves, with their settings and their clocks."""

from datetime import datetime

from psycopg.types.json import Jsonb

from tminus.db import digests
from tminus.db.database import Database, Tx
from tminus.domain.catalogue import name_key
from tminus.domain.refusal import Conflict, NotFound, Refusal
from tminus.domain.settings import StoreSettings


def create(db: Database, name: str, currency: str, timezone: str, now: datetime | None, demo: bool) -> int:
    with db.connection() as conn:
        row = conn.execute(
            """INSERT INTO stores (name, name_key, currency, timezone, rehearsal_now, demo)
               VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING RETURNING id""",
            [name, name_key(name), currency, timezone, now, demo],
        ).fetchone()
    if row is None:
        raise Conflict(f'There is already a store called "{name}".')
    return int(row[0])


def names(db: Database, demo: bool | None = None, copies: bool = False) -> dict[int, str]:
    sql = "SELECT id, name FROM stores WHERE demo = coalesce(%s, demo) AND (%s OR copy_of IS NULL) ORDER BY id"
    with db.connection() as conn:
        return dict(conn.execute(sql, [demo, copies]))


def public_urls(db: Database, containing: str) -> list[str]:
    sql = "SELECT url FROM stores, lower(settings->>'public_url') url WHERE strpos(url, %s) > 0"
    with db.connection() as conn:
        return [url for (url,) in conn.execute(sql, [containing])]


def copy_of(db: Database, store_id: int) -> int | None:
    with db.connection() as conn:
        return next((row[0] for row in conn.execute("SELECT id FROM stores WHERE copy_of = %s", [store_id])), None)


def choose(db: Database, name: str | None) -> int:
    """The named store, or the only one. The demo steps aside once there is a store of the merchant's own."""
    stores = names(db, copies=True) if name else names(db, demo=False) or dict([*names(db).items()][:1])
    listed = ", ".join(f'"{each}"' for each in stores.values())
    if not stores:
        raise NotFound("There is no store yet. Create one with `tminus init`, or try `tminus demo`.")
    if name is None:
        if len(stores) > 1:
            raise Refusal(f"There are several stores. Choose one with --store: {listed}.")
        return next(iter(stores))
    for store_id, each in stores.items():
        if name_key(each) == name_key(name):
            return store_id
    raise NotFound(f'No store is called "{name}". There is: {listed}.')


def locked_settings(tx: Tx) -> StoreSettings:
    return StoreSettings(**tx.value("SELECT settings FROM stores FOR NO KEY UPDATE"))


def save_settings(tx: Tx, settings: StoreSettings) -> None:
    tx.run("UPDATE stores SET settings = %s", [Jsonb(settings.model_dump(mode="json", exclude_defaults=True))])
    digests.schedule(tx, settings)


def set_clock(tx: Tx, now: datetime) -> None:
    tx.run("UPDATE stores SET rehearsal_now = %s", [now])


def stop_clock_for_new_proposals(tx: Tx) -> bool:
    """Whether a proposal waits that the clock has not yet stopped for. From now on, it has."""
    return bool(
        tx.run(
            """UPDATE stores SET clock_stopped_for = newest
               FROM (SELECT max(number) AS newest FROM proposals WHERE status = 'open') waiting
               WHERE newest > clock_stopped_for"""
        )
    )
