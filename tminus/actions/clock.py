"""Moving a rehearsal's clock."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import due, history, rehearsal, stores, turns
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.store import read_time


@dataclass(frozen=True)
class Advanced:
    now: datetime
    stopped_for: Literal["decision", "failure"] | None = None


def next_step_at(tx: Tx) -> datetime | None:
    times = due.times(tx)
    return min((times[table] for table in ("runs", "sales", "campaigns") if table in times), default=None)


def advance_clock(app: App, who: Visitor, to: str, stop: bool = True) -> Advanced:
    """Runs what falls due on the way, each thing at its own time."""
    with app.db.holding(Lock.CLOCK, who.store_id) as held:
        if held is None:
            raise Conflict("The clock is being moved already. Try again in a moment.")
        with app.db.read(who.store_id) as tx:
            if not tx.store.rehearsal:
                raise Refusal(f"{tx.store.name} runs on the real clock. Only a rehearsal's can be moved.")
            target = read_time(to, tx.store.zone)
            if target < tx.now:
                raise Refusal(
                    f"The clock only goes forward, and it is {tx.now.astimezone(tx.store.zone):%Y-%m-%d %H:%M}."
                )
            stuck = _stuck(tx)
        while True:
            catch_up(app, who.store_id)
            with app.db.write(who.store_id) as tx:
                if stores.stop_clock_for_new_proposals(tx) and stop:
                    return Advanced(tx.now, "decision")
                if stop and _stuck(tx) - stuck:
                    return Advanced(tx.now, "failure")
                if tx.now >= target or app.stopping.is_set():
                    turns.expire(tx)
                    return Advanced(tx.now)
                tx.lock(Lock.WRITES)
                # What is a worker's job need not hold the clock up.
                times = [
                    at for table, at in due.times(tx).items() if table not in ("artifacts", "services", "conversations")
                ]
                then = max(tx.now, min([target, *times]))
                # A month's total did not sell on its first day. Planners spread it, from the count as it stands.
                if tx.store.day_of(then) > tx.today and history.is_daily(tx):
                    rehearsal.play_sales(tx, tx.store.day_of(then))
                stores.set_clock(tx, then)


def _stuck(tx: Tx) -> set[str]:
    return {each.id for each in due.failing(tx) if each.retry_at is None}
