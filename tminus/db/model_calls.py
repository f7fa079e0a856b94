"""Questions that a step has for the model. They are asked outside its transaction."""

from dataclasses import dataclass
from typing import Any

from psycopg.types.json import Jsonb

from tminus.db.database import Tx
from tminus.domain.questions import Question


@dataclass(frozen=True)
class ModelCall:
    id: int
    run_id: str
    question: dict[str, Any]
    answer: dict[str, Any] | None
    error: str | None


_CALLS = "SELECT id, run_id, question, answer, error FROM model_calls"


def add(tx: Tx, run_id: str, question: Question) -> int:
    sql = "INSERT INTO model_calls (run_id, question, due_at) VALUES (%s, %s, %s) RETURNING id"
    return int(tx.value(sql, [run_id, question.model_dump_json(), tx.now]))


def get(tx: Tx, call_id: int) -> ModelCall:
    return tx.all(ModelCall, f"{_CALLS} WHERE id = %s", [call_id])[0]


def next_due(tx: Tx) -> ModelCall | None:
    return tx.first(ModelCall, f"{_CALLS} WHERE due_at <= %s ORDER BY due_at LIMIT 1", [tx.now])


def finish(tx: Tx, call_id: int, answer: dict[str, Any] | None, error: str | None) -> None:
    sql = "UPDATE model_calls SET answer = %s, error = %s, due_at = NULL WHERE id = %s"
    tx.run(sql, [answer and Jsonb(answer), error, call_id])
