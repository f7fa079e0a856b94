"""Work with a store's platform, calendars and chats. One process at a time does it, and never inside a transaction."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from tminus.app import App
from tminus.connectors.network import Network
from tminus.db import services
from tminus.db.database import Begin, Lock
from tminus.db.services import Service
from tminus.scheduler.attempts import record_failure
from tminus.scheduler.chats import speak

CALENDAR_EVERY = timedelta(hours=6)


def work_with_services(app: App, store_id: int) -> bool:
    """False if none was due, or another process is at it."""
    worked = False
    with app.db.holding(Lock.SERVICES, store_id) as conn:
        while conn is not None and not app.stopping.is_set():
            begin = partial(app.db.begin, conn, store_id)
            with begin() as tx:
                service = services.next_due(tx)
            if service is None:
                break
            worked = True
            try:
                until = _WORK[service.kind](begin, service)
                with begin() as tx:
                    services.rest(tx, service, until)
            except Exception as error:
                with begin() as tx:
                    if service.id in (each.id for each in services.every(tx)):
                        record_failure(tx, "services", service.id, error)
    return worked


def _platform(begin: Begin, service: Service) -> datetime:
    from tminus.scheduler.platform.job import keep_in_step

    return keep_in_step(begin, service)


def _uploads(begin: Begin, service: Service) -> datetime | None:
    from tminus.scheduler.platform.uploads import remind_of_upload

    with begin() as tx:
        return remind_of_upload(tx, service)


def _calendar(begin: Begin, service: Service) -> datetime:
    from tminus.connectors.calendar_feed import fetch
    from tminus.scheduler.calendars import take_subscribed

    with begin() as tx:
        url = services.values(tx, service)["url"]
    text = fetch(Network(tx.config.allow_private), url)
    with begin() as tx:
        take_subscribed(tx, service, text)
    return tx.now + CALENDAR_EVERY


_WORK: dict[str, Callable[[Begin, Service], datetime | None]] = {
    "platform": _platform,
    "uploads": _uploads,
    "calendar": _calendar,
    "chat": speak,
}
