"""The files that steps make. Each commits as a row, and moves to object storage later."""

from dataclasses import dataclass

from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.db.ids import new_id
from tminus.domain.refusal import NotFound


@dataclass(frozen=True)
class Artifact:
    id: int
    step: str
    name: str
    key: str


def add(tx: Tx, about: About, name: str, content: str | bytes) -> None:
    step = about.step or "stock"
    key = f"{tx.store.id}/{about.event_id or 'everyday'}/{step}/{new_id('')}-{name}"
    tx.run(
        """INSERT INTO artifacts (event_id, proposal_id, step, name, key, content, due_at)
           VALUES (%s, %s, %s, %s, %s, %s, %s)""",
        [
            about.event_id,
            about.proposal_id,
            step,
            name,
            key,
            content.encode() if isinstance(content, str) else content,
            tx.now,
        ],
    )


def of_proposal(tx: Tx, proposal_id: str | None) -> list[Artifact]:
    return tx.all(
        Artifact, "SELECT id, step, name, key FROM artifacts WHERE proposal_id = %s ORDER BY id", [proposal_id]
    )


def of_event(tx: Tx, event_id: str) -> list[Artifact]:
    return tx.all(Artifact, "SELECT id, step, name, key FROM artifacts WHERE event_id = %s ORDER BY id", [event_id])


def get(tx: Tx, artifact_id: int) -> tuple[Artifact, bytes | None]:
    """With its content, if that has not yet moved to object storage."""
    for *artifact, content in tx.rows(
        "SELECT id, step, name, key, content FROM artifacts WHERE id = %s", [artifact_id]
    ):
        return Artifact(*artifact), content
    raise NotFound(f"No artifact has the id {artifact_id}. `tminus event show` lists an event's.")


def mark_stored(tx: Tx, artifact_id: int) -> None:
    sql = "UPDATE artifacts SET content = NULL, due_at = NULL, failures = 0, last_error = NULL WHERE id = %s"
    tx.run(sql, [artifact_id])


def text_ids(tx: Tx) -> set[int]:
    return set(tx.column("SELECT id FROM artifacts WHERE name NOT LIKE '%.pdf'"))


def replace(tx: Tx, artifact_id: int, content: bytes) -> None:
    tx.run("UPDATE artifacts SET content = %s, due_at = %s WHERE id = %s", [content, tx.now, artifact_id])
