"""Stop, resume, and saying what becomes of work that waited too long to go unasked."""

from dataclasses import dataclass
from datetime import timedelta

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import audit, sales, services, stop
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.db.stop import MAYBE_GONE, Held
from tminus.domain import words
from tminus.domain.refusal import Conflict


@dataclass(frozen=True)
class Stopped:
    stop: stop.Stop | None
    """`None` while the store runs."""
    held: list[Held]
    sales: list[sales.Sale]
    """Those whose start has come, and which start on resuming."""
    outcome: str = ""


def get_stop(tx: Tx, outcome: str = "") -> Stopped:
    now = stop.current(tx)
    waiting = [sale for sale in sales.started(tx) if now and sale.status == "scheduled" and sale.ends_at > tx.now]
    return Stopped(now, stop.held(tx), waiting, outcome)


def stop_store(app: App, who: Visitor) -> Stopped:
    """Pressing it twice is no fault."""
    with app.db.write(who.store_id) as tx:
        text = "Stopped. No mail, order or new price goes out until you resume. Sales that are running still end."
        if stop.press(tx, who.person):
            audit.record(tx, "stopped", text, actor=who.person)
        return get_stop(tx, text)


def resume_store(app: App, who: Visitor) -> Stopped:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        stopped = stop.current(tx)
        if stopped is None:
            raise Conflict(f"{tx.store.name} is not stopped.")
        hours = tx.store.settings.mail_grace_hours
        stop.hold_all_due(tx)
        if stopped.backup_at:
            stop.doubt_all(tx, MAYBE_GONE)
        stop.doubt_late(tx, timedelta(hours=hours), f"It has waited more than {words.count(hours, 'hour')}.")
        stop.resume(tx)
        sales.wake_scheduled(tx)
        services.poke(tx)
        asking = len(stop.held(tx))
        text = "Resumed." + (f" Still held, until you say whether to send: {asking:,}." if asking else "")
        audit.record(tx, "resumed", text, actor=who.person)
    return _after(app, who, text)


def send_held(app: App, who: Visitor, held_id: str) -> Stopped:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        if stop.is_stopped(tx):
            raise Conflict(f"{tx.store.name} is stopped. Resume it first.")
        taken = stop.take(tx, held_id)
        stop.send(tx, taken)
        text = f"{taken.what} is held no longer."
        audit.record(tx, "released", text, actor=who.person)
    return _after(app, who, text)


def drop_held(app: App, who: Visitor, held_id: str) -> Stopped:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        taken = stop.take(tx, held_id)
        maybe_gone = taken.doubt == MAYBE_GONE
        stop.drop(tx, taken, MAYBE_GONE if maybe_gone else "It was held, and then dropped.", maybe_gone)
        text = f"{taken.what} will not be sent."
        audit.record(tx, "dropped", text, actor=who.person)
    return _after(app, who, text)


def _after(app: App, who: Visitor, outcome: str) -> Stopped:
    catch_up(app, who.store_id)
    with app.db.read(who.store_id) as tx:
        return get_stop(tx, outcome)
