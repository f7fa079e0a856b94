"""The worker. Rows are the truth and jobs only hints, so a lost or doubled job does no harm."""

import asyncio
import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import procrastinate
from procrastinate.exceptions import AppNotOpen, ConnectorException
from procrastinate.types import JSONDict
from psycopg import OperationalError

from tminus.app import App
from tminus.db import jobs
from tminus.db.migrate import is_current
from tminus.domain.refusal import Refusal
from tminus.scheduler.lanes import LANES, Crew

log = logging.getLogger(__name__)

TICK_SECONDS = 1
_LOOK_SECONDS = 0.5


def _is_news(record: logging.LogRecord) -> bool:
    """When Postgres restarts, each of procrastinate's tasks reports it, in a hundred tracebacks. One line will do."""
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectorException | AppNotOpen | OperationalError))


for _name in ("asyncio", "procrastinate.utils", "procrastinate.worker", "procrastinate.worker.worker"):
    logging.getLogger(_name).addFilter(_is_news)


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
    """procrastinate's worker ends when Postgres restarts, so it is started again, whatever the crews still wait for."""
    crews = {name: Crew(app, lane) for name, lane in LANES.items()}
    while not app.stopping.is_set():
        cause = "its connection broke"
        try:
            asyncio.run(_work(app, crews))
        except Exception as error:
            cause = str(error)
        if not app.stopping.wait(1):
            log.warning("The worker lost its database, and starts again: %s", cause)
    for crew in crews.values():
        crew.close()


def _queue(app: App, crews: Mapping[str, Crew]) -> procrastinate.App:
    queue = procrastinate.App(
        connector=procrastinate.PsycopgConnector(conninfo=app.db.address(), min_size=1, max_size=4)
    )

    @queue.task(name="work")
    async def work(lane: str, store_id: int) -> None:
        await asyncio.wrap_future(crews[lane].take(store_id))

    @queue.periodic(cron=f"* * * * * */{TICK_SECONDS}")
    @queue.task(name="scan", queue="scans")
    async def tick(timestamp: int) -> None:
        for (lane, again), store_ids in (await asyncio.to_thread(scan, app)).items():
            # A store that has a job under way goes behind those that have none.
            job = work.configure(queue=lane, priority=-again)
            await job.batch_defer_async(*(JSONDict(lane=lane, store_id=each) for each in store_ids))

    return queue


def scan(app: App) -> dict[tuple[str, bool], list[int]]:
    """The stores that need a job, by lane and by whether one is under way. It is all that an idle tick does."""
    jobs.forget_abandoned(app.db, list(LANES))
    return jobs.wanted(app.db, {name: lane.tables for name, lane in LANES.items()})


def _is_outdated(app: App) -> bool:
    try:
        with app.db.connection() as conn:
            is_current(conn)
    except Refusal as refusal:
        log.error("The worker stops. %s", refusal)
        return True
    return False


async def _work(app: App, crews: Mapping[str, Crew]) -> None:
    address = app.db.address()
    async with _queue(app, crews).open_async() as queue:
        workers = [
            asyncio.create_task(
                queue.run_worker_async(
                    queues=[name],
                    concurrency=threads,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    # Listening would cost a connection for each lane in each process.
                    listen_notify=False,
                    fetch_job_polling_interval=_LOOK_SECONDS,
                    shutdown_graceful_timeout=_LOOK_SECONDS,
                )
            )
            for name, threads in {"scans": 1, **{name: lane.threads for name, lane in LANES.items()}}.items()
        ]
        try:
            while not (app.stopping.is_set() or any(worker.done() for worker in workers)):
                await asyncio.sleep(_LOOK_SECONDS)
                # An embedded server that has crashed comes back at another address.
                if await asyncio.to_thread(app.db.address) != address:
                    break
                if await asyncio.to_thread(_is_outdated, app):
                    app.stopping.set()
                # For a container's health check, which asks about this process and no other.
                (app.config.folder / "worker.alive").touch()
                for crew in crews.values():
                    crew.end_long_turns()
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers, timeout=2)
