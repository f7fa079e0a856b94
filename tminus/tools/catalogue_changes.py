"""What must follow when data comes in from outside, by file or from a platform."""

from collections.abc import Iterator
from contextlib import contextmanager

from tminus.db import product_history, runs, sales
from tminus.db.database import Lock, Tx
from tminus.domain.timetable import next_restock


@contextmanager
def changing_catalogue(tx: Tx) -> Iterator[None]:
    """Around whatever writes products' prices or stock."""
    tx.lock(Lock.WRITES)
    yield
    sales.recheck_running(tx)
    product_history.record(tx)


def data_changed(tx: Tx) -> None:
    """New lead times may move timers, and new products may mend a stuck step."""
    tx.lock(Lock.WRITES)
    runs.wake_all(tx)
    runs.create(tx, runs.Run(runs.RESTOCK, runs.RESTOCK, None, step="restock", due_at=next_restock(tx.now, tx.store)))
