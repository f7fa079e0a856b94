"""When a live store's next digest is due, and what the last one covered."""

from tminus.db import audit
from tminus.db.audit import Entry
from tminus.db.database import Tx
from tminus.domain.settings import StoreSettings
from tminus.domain.timetable import DAY

_TOLD = (
    *("applied", "expired", "sale_started", "sale_ended", "sale_missed", "mailed", "pushed", "arrived", "late"),
    *("held", "left_sale", "refused", "stuck", "stopped", "resumed", "dropped", "restored"),
)
_NEWEST = "(SELECT coalesce(max(id), 0) FROM audit)"


def schedule(tx: Tx, settings: StoreSettings) -> None:
    if tx.store.rehearsal:
        return
    at = next(at for days in range(3) if (at := tx.store.at(tx.today + days * DAY, settings.digest_hour)) > tx.now)
    tx.run(
        f"""INSERT INTO digests (told_up_to, due_at) VALUES ({_NEWEST}, %s)
            ON CONFLICT (store_id) DO UPDATE SET due_at = excluded.due_at""",
        [at if settings.daily_digest else None],
    )


def claim(tx: Tx) -> list[Entry] | None:
    """What has happened since the last, if one is due and no other worker has it."""
    since = tx.value("SELECT told_up_to FROM digests WHERE due_at <= %s FOR NO KEY UPDATE SKIP LOCKED", [tx.now])
    if since is None:
        return None
    newest = tx.value(f"UPDATE digests SET told_up_to = {_NEWEST} RETURNING told_up_to")
    schedule(tx, tx.store.settings)
    return audit.between(tx, since, newest, _TOLD)
