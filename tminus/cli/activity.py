"""Commands for what ran, and what it cost."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tminus.cli.session import session, table
from tminus.domain import words
from tminus.domain.traces import KIND_NAMES, Span, dollars

if TYPE_CHECKING:
    from tminus.actions.activity import Story
    from tminus.db.stories import RunSummary
    from tminus.domain.store import Store

cli = typer.Typer()


@cli.command()
def activity(
    context: typer.Context,
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Or an event, conversation or proposal.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only runs in which something failed.")] = False,
) -> None:
    """What did it do? List the latest runs, or show one's steps, model calls and decisions."""
    from tminus.actions.activity import list_runs, read_story

    own = session(context)
    with own.read() as tx:
        if run:
            story = read_story(tx, own.who, run)
            own.show(story, *_told(story, tx.store))
        else:
            runs = list_runs(tx, own.who, 50, failed=failed)
            own.show(runs, *(_listed(runs, tx.store) if runs else ["No runs."]))


@cli.command()
def costs(context: typer.Context) -> None:
    """What the model cost, by month, conversation and chain."""
    from tminus.actions.activity import read_costs

    own = session(context)
    with own.read() as tx:
        found = read_costs(tx, own.who)
    rows = [
        (f"{month.month:%Y-%m}", name, f"{spend.model_calls:,}", f"{spend.tokens:,}", spend)
        for month in found.months
        for name, spend in [("All", month.spend), *((KIND_NAMES[kind], each) for kind, each in month.by_kind.items())]
    ]
    lines = [*table(("Month", "For", "Calls", "Tokens", "Cost"), rows), "", *_listed(found.dearest, own.store)]
    own.show(found, *(lines if rows else ["No model has been asked yet."]))


def _listed(runs: list[RunSummary], store: Store) -> list[str]:
    rows = (
        (
            *(run.id, KIND_NAMES[run.kind], store.show_time(run.last_at), run.spend if run.spend.model_calls else ""),
            run.title
            + (f" ({run.failures} failed)" if run.failures else "")
            + (f" [{run.label}]" if run.label else ""),
        )
        for run in runs
    )
    return table(("Run", "Kind", "Last turn", "Cost", "About"), rows)


def _told(story: Story, store: Store) -> Iterator[str]:
    yield words.one_line(f"{story.run.title} ({story.run.id}). Cost: {story.run.spend}.")
    for turn in (turn for turn in story.turns if not turn.is_idle):
        yield f"\n{store.show_time(turn.at)}"
        yield from _tree(turn.spans, None, "  ")


def _tree(spans: list[Span], parent: int | None, indent: str) -> Iterator[str]:
    for span in (span for span in spans if span.parent == parent):
        yield indent + words.one_line(f"{span.kind} {span.name} ({span.ms:,.0f} ms) {_gist(span)}")[:200]
        yield from _tree(spans, span.number, indent + "  ")


def _gist(span: Span) -> str:
    if span.error:
        return f"failed: {span.error}"
    match span.kind:
        case "decision":
            said = span.inputs
            return f"{said['saw']['title']}, by {said['by']} {said.get('edits', '')} {said.get('reason', '')}"
        case "proposal":
            return f"{span.outputs['proposal']} {span.outputs['title']}"
        case "model":
            tokens = "" if span.tokens_in is None else f"{span.tokens_in:,} tokens in, {span.tokens_out:,} out, "
            return f"{tokens}cost {dollars(span.cost)}"
        case "write" | "note":
            return str(span.outputs)
    return str(span.inputs or "") if span.kind == "tool" else ""
