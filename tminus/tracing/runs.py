"""The turns and spans of chains, restocks and single writes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from tminus.db import runs, turns
from tminus.db.database import Tx
from tminus.db.runs import Run
from tminus.domain.calendar import Event
from tminus.domain.proposal import Decision, Preview, Proposal
from tminus.domain.traces import Of, Span
from tminus.spans import RECORDER, span
from tminus.tracing.turns import turn_in


def story_of(tx: Tx, thread: str) -> Of:
    """For a proposal's or a model call's `run_id`."""
    return story(tx, runs.find(tx, thread) or Run(thread, "single_write", None))


def story(tx: Tx, run: Run) -> Of:
    if run.graph == "single_write":
        return turns.story_of(tx, run.id) or Of("single_write", run.id, event_id=run.event_id)
    return Of("chain", run.id, event_id=run.event_id) if run.event_id else Of("restock", run.id, "Everyday restock")


def resuming(tx: Tx, run: Run, decision: Decision | None) -> AbstractContextManager[Span]:
    given = {"decision": decision.model_dump(mode="json", exclude_defaults=True)} if decision else {}
    return turn_in(tx, story(tx, run), "resume", {"thread": run.id, **given})


@contextmanager
def starting_write(tx: Tx, run: Run, change: object, by: str) -> Iterator[None]:
    """It is told in the story of the turn that started it, or else in its event's."""
    event = getattr(change, "event", None)
    event_id = event.id if isinstance(event, Event) else run.event_id
    if outer := RECORDER.get():
        turns.tell_in(tx, run.id, Of(outer.of.kind, outer.of.run_id, event_id=event_id))
        yield
        return
    of = Of("chain", event_id, event_id=event_id) if event_id else Of("single_write", run.id)
    if event_id:
        turns.tell_in(tx, run.id, of)
    with turn_in(tx, of, "propose", {"thread": run.id, "by": by}):
        yield


def for_its_event(table: str, name: str, work: Callable[[Tx, Any], None]) -> Callable[[Tx, Any], None]:
    """What the scheduler does for an event, between its chain's own turns."""

    def traced(tx: Tx, row_id: int) -> None:
        event_id = tx.value(f"SELECT event_id FROM {table} WHERE id = %s", [row_id])
        of = Of("chain", event_id, event_id=event_id) if event_id else Of("single_write", table, "Sale prices")
        with turn_in(tx, of, name, {"id": row_id}):
            work(tx, row_id)

    return traced


@contextmanager
def approving_first(tx: Tx, proposal: Proposal, decision: Decision) -> Iterator[None]:
    """The first of two approvals does not resume the run, but belongs in its story."""
    with turn_in(tx, story_of(tx, proposal.run_id), "approve_first", {}), deciding(proposal, decision):
        yield


def proposed(proposal_id: str, preview: Preview) -> dict[str, str]:
    return {"proposal": proposal_id, "title": preview.title, "summary": preview.summary}


def deciding(proposal: Proposal, decision: Decision) -> AbstractContextManager[Span]:
    """What the decision causes, the write above all, goes under it."""
    preview = proposal.preview
    saw = preview.model_dump(mode="json", include={"title", "summary", "worth", "worth_label", "cannot_be_undone"})
    saw |= {"lines": proposal.line_count, "warnings": [*preview.warnings, *proposal.evidence.warnings]}
    said = decision.model_dump(mode="json", exclude_defaults=True, exclude={"proposal_id"})
    return span("decision", decision.verdict, {"proposal": proposal.id, **said, "saw": saw})
