"""Trying a piece of work so that its failure is recorded, retried and shown, and stops nothing else."""

import logging
import time
from collections.abc import Callable
from typing import Any

from tminus.app import App
from tminus.db import due
from tminus.db.audit import About
from tminus.db.database import Lock, Tx
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.tools.tell import notify
from tminus.tracing.turns import keep_failure

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.05


def attempt_next(
    app: App, store_id: int, table: due.Fallible, work: Callable[[Tx, Any], None], writes: bool = False
) -> bool:
    """Claims due rows and works on them, as many to a transaction as are quick. False if there was none."""
    with app.db.write(store_id) as tx:
        if writes:
            tx.lock(Lock.WRITES)
        commit_at, worked = time.monotonic() + _BATCH_SECONDS, False
        while not (worked and time.monotonic() > commit_at) and (row_id := due.claim(tx, table)) is not None:
            worked = True
            try:
                with tx.conn.transaction():
                    work(tx, row_id)
            except Exception as error:
                if tx.conn.closed:
                    raise
                record_failure(tx, table, row_id, error)
    return worked


def record_failure(tx: Tx, table: due.Fallible, row_id: object, error: Exception) -> None:
    expected = isinstance(error, Refusal | OSError)
    log.warning("%s %s failed: %s", table, row_id, error, exc_info=not expected, extra={"store": tx.store.id})
    cause = words.one_line(str(error) if expected else f"{type(error).__name__}: {error}")[:500]
    keep_failure(tx, error)
    failing = due.fail(tx, table, row_id, cause)
    if failing.failures == len(due.BACK_OFF) + 1:
        text = f"{failing.what} is stuck: {cause}"
        # Word that mail is stuck can go only by chat.
        notify(tx, "stuck", text, About(failing.event_id), "something is stuck", by_mail=table != "messages")
