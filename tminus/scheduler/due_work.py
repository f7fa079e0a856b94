"""Doing what is due in one store. The worker, the CLI, the pages and the rehearsal clock all call this."""

import time
from collections.abc import Callable

from tminus.app import App
from tminus.db import artifacts, due, runs
from tminus.db.database import Tx
from tminus.graphs.resume import resume
from tminus.scheduler import campaigns, delivery, digest, model, orders, reminders
from tminus.scheduler.attempts import attempt_next
from tminus.scheduler.outside_calls import make_calls
from tminus.scheduler.prices import reconcile_prices
from tminus.tracing.runs import for_its_event

STEPS: tuple[due.Work, ...] = (
    "sales",
    "purchase_orders",
    "events",
    "proposals",
    "campaigns",
    "runs",
    "model_calls",
    "digests",
)
"""What a caller waits for, most urgent first."""
_PATIENCE_SECONDS = 120


def run_due(app: App, store_id: int, wait: bool = False, tables: tuple[due.Work, ...] = STEPS) -> None:
    """With `wait`, it also waits for what another process is in the middle of."""
    patience = time.monotonic() + (_PATIENCE_SECONDS if wait else 0)
    while not app.stopping.is_set():
        with app.db.read(store_id) as tx:
            times = due.times(tx)
        mine = (*tables, "messages") if tx.store.rehearsal else tables
        pending = [table for table in mine if table in times and times[table] <= tx.now]
        if not any(_WORKERS[table](app, store_id) for table in pending):
            if not pending or time.monotonic() >= patience:
                return
            time.sleep(0.05)


def deliver(app: App, store_id: int) -> None:
    """What leaves the database: a live store's mail, artifacts to object storage, and outside calls."""
    send_mail(app, store_id)
    store_artifacts(app, store_id)
    make_calls(app, store_id)


def send_mail(app: App, store_id: int) -> None:
    with app.db.read(store_id) as tx:
        live = not tx.store.rehearsal
    if live:
        delivery.send_due(app, store_id)
    while not live and delivery.capture_next(app, store_id):
        pass


def store_artifacts(app: App, store_id: int) -> None:
    def store(tx: Tx, artifact_id: int) -> None:
        artifact, content = artifacts.get(tx, artifact_id)
        app.storage.put(artifact.key, content or b"")
        artifacts.mark_stored(tx, artifact_id)

    while not app.stopping.is_set() and attempt_next(app, store_id, "artifacts", store):
        pass


def _scan_calendar(app: App, store_id: int) -> bool:
    with app.db.write(store_id) as tx:
        event_id = due.claim(tx, "events")
        if event_id is not None:
            runs.create(tx, runs.Run(event_id, "chain", event_id, step="stock", due_at=tx.now))
            due.done(tx, "events", event_id)
    return event_id is not None


def _remind(app: App, store_id: int) -> bool:
    with app.db.write(store_id) as tx:
        return reminders.remind(tx)


reconcile = for_its_event("sales", "reconcile_prices", lambda tx, _: reconcile_prices(tx))
release = for_its_event("campaigns", "release_campaign", campaigns.release)
_WORKERS: dict[due.Work, Callable[[App, int], bool]] = {
    "sales": lambda app, store_id: attempt_next(app, store_id, "sales", reconcile, writes=True),
    "purchase_orders": orders.order_falls_due,
    "model_calls": model.answer_next,
    "events": _scan_calendar,
    "proposals": _remind,
    "digests": digest.send_digest,
    "campaigns": lambda app, store_id: attempt_next(app, store_id, "campaigns", release, writes=True),
    "runs": lambda app, store_id: attempt_next(app, store_id, "runs", resume),
    "messages": delivery.capture_next,
}
