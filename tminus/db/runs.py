"""A row for each thread of a graph, which says what it waits for and until when."""

from dataclasses import dataclass
from datetime import datetime

from tminus.db.database import Tx


@dataclass(frozen=True)
class Run:
    id: str
    graph: str
    event_id: str | None
    interrupt_id: str | None = None
    """`None` before it has begun, and once it has finished."""
    step: str | None = None
    due_at: datetime | None = None


RESTOCK = "restock"
"""The id, and the graph, of a store's one everyday restock."""
_RUNS = "SELECT id, graph, event_id, interrupt_id, step, due_at FROM runs WHERE id = %s"


def create(tx: Tx, run: Run) -> bool:
    """False if it exists already."""
    sql = "INSERT INTO runs (id, graph, event_id, step, due_at) VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
    return bool(tx.run(sql, [run.id, run.graph, run.event_id, run.step, run.due_at]))


def find(tx: Tx, run_id: str) -> Run | None:
    return tx.first(Run, _RUNS, [run_id])


def lock(tx: Tx, run_id: str) -> Run:
    return tx.all(Run, f"{_RUNS} FOR NO KEY UPDATE", [run_id])[0]


def thread_of(tx: Tx, run_id: str) -> str:
    return f"{tx.store.id}:{run_id}"


def park(tx: Tx, run_id: str, interrupt_id: str | None, step: str | None, until: datetime | None) -> None:
    """Only its latest checkpoint is kept, or the restock, which never ends, would grow for ever.

    LangGraph's own `prune()` needs a transaction to itself.
    """
    tx.run(
        """WITH latest AS (SELECT checkpoint_id AS id, checkpoint->'channel_versions' AS versions FROM checkpoints
                           WHERE thread_id = %(thread)s AND checkpoint_ns = '' ORDER BY checkpoint_id DESC LIMIT 1),
                a AS (DELETE FROM checkpoints WHERE thread_id = %(thread)s AND checkpoint_id < (SELECT id FROM latest)),
                b AS (DELETE FROM checkpoint_writes
                      WHERE thread_id = %(thread)s AND checkpoint_id < (SELECT id FROM latest)),
                c AS (DELETE FROM checkpoint_blobs
                      WHERE thread_id = %(thread)s AND version <> (SELECT versions FROM latest)->>channel)
           UPDATE runs SET interrupt_id = %(interrupt)s, step = %(step)s, due_at = %(until)s, failures = 0,
                           last_error = NULL WHERE id = %(run)s""",
        {"interrupt": interrupt_id, "step": step, "until": until, "run": run_id, "thread": thread_of(tx, run_id)},
    )


def wake(tx: Tx, run_id: str) -> None:
    tx.run("UPDATE runs SET due_at = %s WHERE id = %s AND interrupt_id IS NOT NULL", [tx.now, run_id])


def wake_event(tx: Tx, event_id: str) -> None:
    """Waking is always safe: a run looks at the rows, and waits again if its time has not come."""
    tx.run(
        "UPDATE runs SET due_at = %s WHERE event_id = %s AND num_nonnulls(interrupt_id, step) > 0", [tx.now, event_id]
    )


def wake_all(tx: Tx) -> None:
    """For a change of lead times or settings, which may move any timer or mend a stuck step."""
    sql = "UPDATE runs SET due_at = %(now)s WHERE (due_at > %(now)s AND interrupt_id IS NOT NULL) OR failures > 0"
    tx.run(sql, {"now": tx.now})
