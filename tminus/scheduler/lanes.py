"""Each kind of work has threads of its own, and the stores take turns at them.

So a service that hangs holds up only its own kind of work, and a store with a large job only itself.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from tminus.app import App
from tminus.db.due import Work
from tminus.scheduler import due_work
from tminus.scheduler.conversations import continue_conversations
from tminus.scheduler.outside_calls import make_calls
from tminus.scheduler.services import work_with_services


@dataclass(frozen=True)
class Lane:
    tables: tuple[Work, ...]
    work: Callable[[App, int], object]
    """Does what is due in one store, and returns at the next clean point once `app.stopping` is set."""
    threads: int
    """Each may hold one of the pool's connections, which the pages need too."""
    turn_seconds: float
    """After this long a store gives way, if all the threads are taken."""


def _steps(tables: tuple[Work, ...], threads: int) -> Lane:
    return Lane(tables, lambda app, store_id: due_work.run_due(app, store_id, tables=tables), threads, 3)


LANES = {
    "planning": _steps(tuple(table for table in due_work.STEPS if table != "model_calls"), 3),
    "model": _steps(("model_calls",), 2),
    "assistant": Lane(("conversations",), continue_conversations, 2, 10),
    "mail": Lane(("messages",), due_work.send_mail, 4, 10),
    "calls": Lane(("outside_calls",), make_calls, 4, 10),
    "storage": Lane(("artifacts",), due_work.store_artifacts, 1, 3),
    "services": Lane(("services",), work_with_services, 4, 10),
}


@dataclass(frozen=True)
class _Turn:
    began: float
    over: threading.Event


class Crew:
    """One process's threads for one lane. A store has one of them at most."""

    def __init__(self, app: App, lane: Lane) -> None:
        self._app, self._lane = app, lane
        self._threads = ThreadPoolExecutor(lane.threads)
        self._turns: dict[int, _Turn] = {}

    def take(self, store_id: int) -> Future[None]:
        return self._threads.submit(self._work, store_id)

    def _work(self, store_id: int) -> None:
        turn = _Turn(time.monotonic(), threading.Event())
        if self._turns.setdefault(store_id, turn) is not turn:
            return
        try:
            if not self._app.stopping.is_set():
                self._lane.work(replace(self._app, stopping=turn.over), store_id)
        finally:
            del self._turns[store_id]

    def end_long_turns(self) -> None:
        turns = list(self._turns.values())
        for turn in turns:
            is_up = len(turns) == self._lane.threads and time.monotonic() > turn.began + self._lane.turn_seconds
            if is_up or self._app.stopping.is_set():
                turn.over.set()

    def close(self) -> None:
        self.end_long_turns()
        self._threads.shutdown(cancel_futures=True)
