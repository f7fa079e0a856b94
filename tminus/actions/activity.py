"""What did it do? Reading a run's story, and saying whether it was right."""

from dataclasses import dataclass, replace

from tminus.app import App
from tminus.db import conversations, stories
from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.db.stories import MonthsCost, RunSummary, Turn
from tminus.domain import words
from tminus.domain.refusal import Refusal
from tminus.domain.traces import Label, RunKind
from tminus.tracing.masks import masker_for

MOST_TURNS = 200
LONGEST_NOTE = 1000
_DEAREST = 25


@dataclass(frozen=True)
class Story:
    run: RunSummary
    turns: list[Turn]
    earlier: int | None
    """To pass as `before`, if there are turns before these."""


@dataclass(frozen=True)
class Costs:
    months: list[MonthsCost]
    dearest: list[RunSummary]


def _is_private(tx: Tx, who: Visitor, run: RunSummary) -> bool:
    return run.kind == "assistant" and not (
        who.may("own") or (who.may("propose") and conversations.find(tx, run.id, who))
    )


def _as_seen_by(tx: Tx, who: Visitor, run: RunSummary) -> RunSummary:
    """A conversation's title is its first words."""
    return replace(run, title="A conversation") if _is_private(tx, who, run) else run


def list_runs(
    tx: Tx, who: Visitor, most: int, before: int | None = None, kind: RunKind | None = None, failed: bool = False
) -> list[RunSummary]:
    return [_as_seen_by(tx, who, run) for run in stories.latest(tx, most, before, kind, failed)]


def read_story(tx: Tx, who: Visitor, named: str, before: int | None = None) -> Story:
    """Only an owner sees customers' details in it."""
    run = _as_seen_by(tx, who, stories.get(tx, named))
    found = [replace(turn, replay=None) for turn in stories.turns_of(tx, run.id, MOST_TURNS, before)]
    earlier = min(turn.id for turn in found) if len(found) == MOST_TURNS else None
    if not who.may("own") and (run.kind != "assistant" or _is_private(tx, who, run)):
        found = [turn for turn in found if turn.spans[0].name != "answer"]
    if not who.may("own"):
        mask = masker_for(tx, found)
        run = replace(run, title=mask(run.title))
        found = [replace(turn, error=mask(turn.error), spans=[s.masked(mask) for s in turn.spans]) for turn in found]
    return Story(run, found, earlier)


def read_costs(tx: Tx, who: Visitor) -> Costs:
    return Costs(stories.by_month(tx), [_as_seen_by(tx, who, run) for run in stories.dearest(tx, _DEAREST)])


def label_run(app: App, who: Visitor, named: str, label: Label | None, note: str = "") -> RunSummary:
    """`None` takes the label off."""
    who.must("decide")
    if len(note) > LONGEST_NOTE:
        raise Refusal(f"A note may have {LONGEST_NOTE:,} characters at most.")
    with app.db.write(who.store_id) as tx:
        run_id = stories.get(tx, named).id
        stories.set_label(tx, run_id, label, words.one_line(note), who.person)
        return stories.get(tx, run_id)
