"""How a run stops, and what it hears when it goes on."""

from dataclasses import dataclass
from datetime import datetime

from langgraph.types import interrupt

from tminus.db.database import Tx
from tminus.db.runs import Run
from tminus.domain.proposal import Decision


@dataclass
class Turn:
    """One go of a graph, from a wait to the next, inside one transaction."""

    tx: Tx
    run: Run
    answered: bool = False
    """Whether the node that was waiting has got its answer."""


def wait(turn: Turn, step: str | None, until: datetime) -> Decision | None:
    """Interrupts. The answer is a person's decision, or `None` when the time has come or the rows have changed.

    The node runs again from its start on resume, so nothing before this call may write.
    """
    answer = interrupt({"step": step, "until": until.isoformat()})
    turn.answered = True
    return Decision(**answer["decision"]) if answer["decision"] else None
