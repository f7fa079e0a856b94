"""Creating a store, and changing its settings."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

from tminus.actions.catch_up import catch_up, catch_up_on
from tminus.app import App
from tminus.db import audit, due, runs, stores
from tminus.db.credentials import Visitor
from tminus.db.database import Lock
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.domain.settings import StoreSettings
from tminus.domain.store import read_currency, read_time, read_timezone

LONGEST_NAME = 80


def create_store(app: App, name: str, currency: str, timezone: str, rehearsal: str | None, demo: bool = False) -> int:
    name, code, zone = words.one_line(name), read_currency(currency), read_timezone(timezone)
    if not 0 < len(name) <= LONGEST_NAME:
        raise Refusal(f"A store needs a name of at most {LONGEST_NAME} characters.")
    now = None if rehearsal is None else read_time(rehearsal, ZoneInfo(zone))
    return stores.create(app.db, name, code, zone, now, demo)


def change_settings(app: App, who: Visitor, typed: Mapping[str, str]) -> StoreSettings:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        old = stores.locked_settings(tx)
        new = old.changed(typed)
        changes = [
            f"{name} to {'its default' if value is None else value}"
            for name, value in new
            if value != getattr(old, name)
        ]
        if changes:
            stores.save_settings(tx, new)
            runs.wake_all(tx)
            audit.record(tx, "settings", f"Set {', '.join(changes)}.", actor=who.person)
    catch_up(app, who.store_id)
    return new


def retry(app: App, who: Visitor, work_id: str) -> due.Failing | None:
    """Tries failed work again now. Returns the failure, if it is still there."""
    with app.db.write(who.store_id) as tx:
        due.retry(tx, work_id)
        audit.record(tx, "retried", f"Asked to try {work_id} again.", actor=who.person)
    return catch_up_on(app, who.store_id, work_id)
