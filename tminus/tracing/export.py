"""Passing turns on to tracing services: masked, from the database, and long after their runs have committed."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tminus.app import App
from tminus.connectors import trace_services
from tminus.connectors.trace_services import Outgoing, Service
from tminus.db import outgoing_turns, turns
from tminus.db.shop.events import forget_old
from tminus.tracing.masks import masker_for

log = logging.getLogger(__name__)

EVERY_SECONDS = 3
LAST_SECONDS = 2
"""How long a command waits at its end for a service that worked last time. What is not sent by then stays due."""
_TIDY_EVERY_SECONDS = 900


@contextmanager
def looking_after(app: App) -> Iterator[None]:
    """While a command lives, its traces are sent and, if it lives long, old ones expire."""
    ending, sends = threading.Event(), bool(trace_services.wanted())

    def keep_at(work: Callable[[App], object], seconds: float, once_more: bool) -> None:
        while not ending.is_set():
            if ending.wait(seconds) and not once_more:
                return
            try:
                work(app)
            except Exception as error:
                log.warning("Looking after the traces failed: %s", error)

    threading.Thread(target=keep_at, args=[expire_all, _TIDY_EVERY_SECONDS, False], daemon=True).start()
    sender = threading.Thread(target=keep_at, args=[send_due, EVERY_SECONDS, True], name="traces", daemon=True)
    waits = sends and not outgoing_turns.is_behind(app.db)
    if sends:
        sender.start()
    try:
        yield
    finally:
        ending.set()
        if waits:
            sender.join(LAST_SECONDS)


def expire_all(app: App) -> None:
    with app.db.connection() as conn:
        store_ids = [row[0] for row in conn.execute("SELECT id FROM stores")]
    for store_id in store_ids:
        with app.db.write(store_id) as tx:
            forget_old(tx, app.db.clock())
            turns.expire(tx)


def send_due(app: App) -> None:
    """Until none is due. A turn that a service did not take is due again later, for that service alone."""
    services = trace_services.wanted()
    while services and (store_id := outgoing_turns.next_store(app.db)):
        with app.db.write(store_id) as tx:
            claimed = outgoing_turns.claim(tx)
        if not claimed:
            return
        with app.db.read(store_id) as tx:
            mask = masker_for(tx, [turn for turn, _ in claimed])
        batch = {
            turn.id: Outgoing(
                *(turn.uuid, turn.kind, turn.run_id, turn.event_id, tx.store.name, tx.store.id, tx.store.rehearsal),
                *(turn.at, turn.began),
                [span.masked(mask) for span in turn.spans],
            )
            for turn, _ in claimed
        }
        for service in services:
            owed = [turn.id for turn, sent_to in claimed if service not in sent_to]
            if owed and _send(service, [batch[turn_id] for turn_id in owed]):
                with app.db.write(store_id) as tx:
                    outgoing_turns.mark_sent(tx, owed, service, services)


def _send(service: Service, batch: list[Outgoing]) -> bool:
    try:
        if service == "langsmith":
            from tminus.connectors.langsmith_traces import send

            send(batch)
        else:
            from tminus.connectors.otlp_traces import send_to

            send_to(service, batch)
    except Exception as error:
        log.warning("Traces did not reach %s (%s), and will be sent again.", service, type(error).__name__)
        return False
    return True
