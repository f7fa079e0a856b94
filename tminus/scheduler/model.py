"""Asking the model, outside any transaction. A failure is an answer too: the run goes on without it."""

import logging

from psycopg import Connection

from tminus.app import App
from tminus.connectors import model
from tminus.db import model_calls, runs, services
from tminus.db.database import Lock
from tminus.domain.questions import Question
from tminus.domain.refusal import Refusal
from tminus.tracing.runs import story_of
from tminus.tracing.turns import turn

log = logging.getLogger(__name__)


def answer_next(app: App, store_id: int, call_id: int | None = None) -> bool:
    with app.db.holding(Lock.MODEL, store_id) as conn:
        if conn is None:
            return False
        with app.db.begin(conn, store_id, read_only=True) as tx:
            call = model_calls.get(tx, call_id) if call_id else model_calls.next_due(tx)
            if call is None:
                return False
            of = story_of(tx, call.run_id)
        with turn(app, store_id, of, "ask_model", {"call": call.id}):
            _answer(app, conn, store_id, call)
    return True


def _answer(app: App, conn: Connection, store_id: int, call: model_calls.ModelCall) -> None:
    answer, error = None, None
    try:
        with app.db.begin(conn, store_id, read_only=True) as tx:
            chosen = services.model(tx)
        answer = model.ask(chosen, Question(**call.question))
    except Refusal as refusal:
        error = str(refusal).rstrip(".")
        log.warning("The model was asked, but %s", error)
    with app.db.begin(conn, store_id) as tx:
        model_calls.finish(tx, call.id, answer, error)
        runs.wake(tx, call.run_id)
