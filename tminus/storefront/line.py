"""Where agents' calls wait. Those that come while a shop is busy are answered together, in its next round.

So a lone call never waits for company, and a crowd shares its queries and its one wait for the disk.
"""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import psycopg
from psycopg.errors import DeadlockDetected

from tminus.app import App
from tminus.db.database import Tx
from tminus.db.shop import carts
from tminus.storefront.calls import Answer, Call, answer_alone, answer_in, failed
from tminus.storefront.rounds import NeedsOwnRound, Refused, round_of
from tminus.storefront.trip import Trip, keep_to_the_rate, leave_uncounted

log = logging.getLogger(__name__)

MOST_IN_A_ROUND = 64
Waiting = tuple[Call, Future[Answer]]


class Line:
    def __init__(self, app: App) -> None:
        # However many shoppers call at once, the merchant's pages keep their threads and their connections.
        self.threads = ThreadPoolExecutor(8, "shop")
        self.app, self._lock = app, threading.Lock()
        self._waiting: dict[int, list[Waiting]] = {}
        """By store, for as long as a round of that store's is under way or about to be."""

    def join(self, call: Call) -> Future[Answer]:
        answer, store_id = Future[Answer](), call.shopper.store_id
        with self._lock:
            if store_id not in self._waiting:
                self.threads.submit(self._serve, store_id)
            self._waiting.setdefault(store_id, []).append((call, answer))
        return answer

    def _serve(self, store_id: int) -> None:
        taken = self._take(store_id)
        answers = answer_together(self.app, store_id, [call for call, _ in taken])
        for (call, future), answer in zip(taken, answers, strict=True):
            if answer:
                future.set_result(answer)
            else:
                self.threads.submit(self._serve_alone, call, future)
        with self._lock:
            if self._waiting[store_id]:
                # At the back, so that a busy shop does not keep a thread from the others.
                self.threads.submit(self._serve, store_id)
            else:
                del self._waiting[store_id]

    def _serve_alone(self, call: Call, future: Future[Answer]) -> None:
        future.set_result(answer_alone(self.app, call))

    def _take(self, store_id: int) -> list[Waiting]:
        """One call for each cart, since its next must see what this one did."""
        taken: dict[str, Waiting] = {}
        with self._lock:
            left = []
            for call, future in self._waiting[store_id]:
                if call.shopper.cart_id in taken or len(taken) == MOST_IN_A_ROUND:
                    left.append((call, future))
                elif future.set_running_or_notify_cancel():
                    taken[call.shopper.cart_id] = (call, future)
            self._waiting[store_id] = left
        return list(taken.values())


def answer_together(app: App, store_id: int, calls: Sequence[Call]) -> list[Answer | None]:
    """For calls that are each of another cart. It never raises. `None` is a call to make alone instead."""
    sharing = [each for each in calls if not (each.tool and each.tool.alone)]
    try:
        answers = _share(app, store_id, sharing) if sharing else {}
    except Exception as error:
        if isinstance(error, psycopg.OperationalError) and not isinstance(error, DeadlockDetected):
            # The commit may have gone through, so none of them can be made again.
            answers = {call.shopper.cart_id: failed(call, error) for call in sharing}
        else:
            # Made alone, only the call that is at fault will fail.
            log.info("A round of %s calls was taken back after %s.", len(sharing), type(error).__name__)
            answers = {}
    return [answers.get(call.shopper.cart_id) for call in calls]


def _share(app: App, store_id: int, calls: list[Call]) -> dict[str, Answer]:
    """By cart. Left out are those that would wait for a lock, name another cart, or are past a limit."""

    def claim(tx: Tx) -> list[str]:
        changing = [each.shopper.cart_id for each in calls if each.writes]
        looking = [each.shopper.cart_id for each in calls if not each.writes]
        return looking + (carts.lock_those_free(tx, changing) if changing else [])

    trips, answers = [], {}
    with round_of(app, store_id, claim, shared=True) as together:
        for call in calls:
            if call.shopper.cart_id in together.found_carts:
                with suppress(Refused):
                    keep_to_the_rate(trip := Trip(together, call.shopper))
                    trips.append((trip, call))
        together.read_stock([item for trip, call in trips for item in call.about(trip)])
        for trip, call in trips:
            try:
                if call.writes and trip.is_new:
                    together.refuse_many_carts(call.shopper.visitor)
                answers[call.shopper.cart_id] = answer_in(trip, call)
            except NeedsOwnRound:
                leave_uncounted(trip)
    return answers
