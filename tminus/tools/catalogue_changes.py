"""What must follow when data comes in from outside, by file or from a platform."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from tminus.db import mirrors, product_history, runs, sales, services, uploads
from tminus.db.database import Lock, Tx
from tminus.domain.timetable import next_restock
from tminus.tools.uploads import TITLES


@contextmanager
def changing_catalogue(tx: Tx) -> Iterator[None]:
    """Around a file's writing of products' prices or stock. A rehearsal is its own platform."""
    tx.lock(Lock.WRITES)
    connected = services.find(tx, "platform") is not None
    with nullcontext() if tx.store.rehearsal else mirrors.file_import(tx, connected):
        yield
    if (platform := uploads.platform(tx)) and not (connected or tx.store.rehearsal):
        services.save(tx, "uploads", TITLES[platform], {})
    sales.recheck_running(tx)
    product_history.record(tx)


def data_changed(tx: Tx) -> None:
    """New lead times may move timers, and new products may mend a stuck step."""
    tx.lock(Lock.WRITES)
    runs.wake_all(tx)
    runs.create(tx, runs.Run(runs.RESTOCK, runs.RESTOCK, None, step="restock", due_at=next_restock(tx.now, tx.store)))
