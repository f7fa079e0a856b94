"""The worker. Rows are the truth and jobs only hints, so a lost or doubled job does no harm."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import procrastinate

from tminus.app import App
from tminus.db import due
from tminus.scheduler import due_work
from tminus.scheduler.outside import work_with_services

log = logging.getLogger(__name__)

TICK_SECONDS = 2
_QUEUES = {"ticks": 1, "steps": 3, "deliveries": 3, "outside": 3}
"""With their threads. Long work has queues of its own, so that it never holds up the next tick."""


@contextmanager
def working(app: App) -> Iterator[None]:
    """Runs a worker in the background. On the way out it finishes the mail or the step that it is at."""
    thread = threading.Thread(target=_keep_working, args=[app], name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        app.stopping.set()
        thread.join(30)


def _keep_working(app: App) -> None:
    """procrastinate's worker ends when Postgres restarts, so it is started again."""
    while not app.stopping.is_set():
        try:
            asyncio.run(_work(app))
        except Exception as error:
            log.warning("The worker lost its database, and starts again: %s", error)
        app.stopping.wait(1)


def _jobs(app: App) -> procrastinate.App:
    jobs = procrastinate.App(
        connector=procrastinate.PsycopgConnector(conninfo=app.db.address(), min_size=1, max_size=4)
    )

    @jobs.task(name="run_due", queue="steps")
    def run_due(store_id: int) -> None:
        due_work.run_due(app, store_id)

    @jobs.task(name="deliver", queue="deliveries")
    def deliver(store_id: int) -> None:
        due_work.deliver(app, store_id)

    @jobs.task(name="keep_in_step", queue="outside")
    def keep_in_step(store_id: int) -> None:
        work_with_services(app, store_id)

    @jobs.periodic(cron=f"* * * * * */{TICK_SECONDS}")
    @jobs.task(name="tick", queue="ticks")
    async def tick(timestamp: int) -> None:
        for task, tables in (
            (run_due, due_work.STEPS),
            (deliver, due_work.DELIVERIES),
            (keep_in_step, due_work.OUTSIDE),
        ):
            for store_id in await asyncio.to_thread(due.stores_with_work, app.db, tables):
                await task.defer_async(store_id=store_id)

    return jobs


async def _work(app: App) -> None:
    # The default pool is sized by processor, and with two of them would be smaller than the queues together.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(sum(_QUEUES.values()) + 2))
    async with _jobs(app).open_async() as jobs:
        workers = [
            asyncio.create_task(
                jobs.run_worker_async(
                    queues=[queue], concurrency=threads, delete_jobs="always", install_signal_handlers=False
                )
            )
            for queue, threads in _QUEUES.items()
        ]
        address = app.db.address()
        # An embedded server that has crashed comes back at another address.
        while not (app.stopping.is_set() or any(worker.done() for worker in workers)):
            await asyncio.sleep(0.5)
            if await asyncio.to_thread(app.db.address) != address:
                break
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers, timeout=5)
