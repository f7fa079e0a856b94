"""A turn is one go of a run. All that happens inside it is traced: spans, and LangChain's steps, models and tools.

A turn's `name` and `inputs` are also how it is replayed, so they hold all that it was given. See `evals/actions.py`.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import psycopg

from tminus.app import App
from tminus.db import turns
from tminus.db.database import Tx
from tminus.db.turns import Recorded, Start
from tminus.domain.traces import Of, Span
from tminus.spans import RECORDER, Recorder, span

__all__ = ["Of", "keep_failure", "keeping_failure", "turn", "turn_from", "turn_in"]

log = logging.getLogger(__name__)

_UNSAVED = "unsaved_turn"


@contextmanager
def turn(app: App, store_id: int, of: Of, name: str, inputs: dict[str, Any]) -> Iterator[Span]:
    """For work that has transactions of its own. A lookup inside another turn is a tool call of that one."""
    if RECORDER.get() and of.kind == "order_status":
        with span("tool", name, inputs) as nested:
            yield nested
        return

    def save(recorded: Recorded, _: BaseException | None) -> None:
        try:
            with app.db.connection() as conn:
                turns.save(conn, recorded)
        except psycopg.Error as error:
            log.warning("The trace of %s was not kept: %s", of.run_id, error)

    with app.db.connection() as conn:
        start = turns.start(conn, store_id, app.config, app.db.clock())
    with _recording(of, start, name, inputs, save) as root:
        yield root


def turn_in(tx: Tx, of: Of, name: str, inputs: dict[str, Any]) -> AbstractContextManager[Span]:
    """Commits with `tx`."""
    start = turns.start(tx.conn, tx.store.id, tx.config, tx.now)
    return turn_from(start, partial(turns.save, tx.conn), of, name, inputs)


def turn_from(
    start: Start, keep: Callable[[Recorded], None], of: Of, name: str, inputs: dict[str, Any]
) -> AbstractContextManager[Span]:
    """If the work fails, the turn goes with the error, for `keep_failure` after the rollback."""

    def save(recorded: Recorded, error: BaseException | None) -> None:
        if error is None:
            keep(recorded)
        else:
            setattr(error, _UNSAVED, recorded)

    return _recording(of, start, name, inputs, save)


def keep_failure(tx: Tx, error: BaseException) -> None:
    if recorded := vars(error).pop(_UNSAVED, None):
        turns.save(tx.conn, recorded)


@contextmanager
def keeping_failure(app: App, store_id: int) -> Iterator[None]:
    """Goes around a transaction that has a `turn_in`."""
    try:
        yield
    except Exception as error:
        if hasattr(error, _UNSAVED) and not isinstance(error, psycopg.OperationalError):
            with app.db.write(store_id) as tx:
                keep_failure(tx, error)
        raise


@contextmanager
def _recording(
    of: Of, start: Start, name: str, inputs: dict[str, Any], save: Callable[[Recorded, BaseException | None], None]
) -> Iterator[Span]:
    from tminus.tracing.callbacks import HANDLER, Tracer

    recorder, failure = Recorder(of), None
    recording, handling = RECORDER.set(recorder), HANDLER.set(Tracer(recorder))
    try:
        with span("turn", name, inputs) as root:
            yield root
    except BaseException as error:
        failure = error
        raise
    finally:
        RECORDER.reset(recording)
        HANDLER.reset(handling)
        save(Recorded(recorder.of, start, recorder.spans, recorder.ids), failure)
