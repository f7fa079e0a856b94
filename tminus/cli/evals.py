"""Commands for regression cases."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tminus.cli.session import Session, session, table
from tminus.domain import words
from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from tminus.evals.datasets import Moved
    from tminus.evals.results import Comparison, Result

cli = typer.Typer()
evals = typer.Typer(no_args_is_help=True, help="Freeze runs as cases, and replay them against today's code.")
cli.add_typer(evals, name="eval")

Run = Annotated[str, typer.Argument(metavar="RUN", help="A run, event or conversation, or one proposal.")]
Folder = Annotated[Path, typer.Argument(metavar="[FOLDER]")]
Dataset = Annotated[str, typer.Argument(metavar="DATASET")]
_FOLDER = Path("evals")


def _show(own: Session, value: object, *lines: str) -> None:
    """Unlike `own.show`, this needs no store."""
    from pydantic_core import to_json

    print(to_json(value).decode() if own.as_json else "\n".join(lines))


def _told(results: list[Result]) -> Iterator[str]:
    for result in results:
        yield f"  {result.status:8}{result.case}"
        yield from (f"          {words.one_line(each)}" for each in result.why)


@evals.command()
def label(
    context: typer.Context,
    run: Run,
    label: Literal["right", "wrong", "none"],
    note: Annotated[str, typer.Option(metavar="TEXT", help="What it should have done.")] = "",
) -> None:
    """Say whether a run was right."""
    from tminus.actions.activity import label_run

    own = session(context)
    labelled = label_run(own.app, own.who, run, None if label == "none" else label, note)
    own.show(labelled, f"{labelled.id} is {f'labelled {label}' if labelled.label else 'not labelled'}.")


@evals.command()
def offered(context: typer.Context) -> None:
    """The edits and rejections that would make cases."""
    from tminus.db import stories

    own = session(context)
    with own.read() as tx:
        offers = stories.offered(tx, 100)
    rows = [(each.proposal_id, own.store.show_time(each.at), each.verdict, each.title, each.said) for each in offers]
    lines = [*table(("Proposal", "When", "Verdict", "Title", "Said"), rows), "Freeze one with `tminus eval add ID`."]
    own.show(offers, *(lines if offers else ["No proposal has been edited or rejected lately."]))


@evals.command()
def add(
    context: typer.Context,
    run: Run,
    folder: Folder = _FOLDER,
    corrected: Annotated[bool, typer.Option("--corrected", help="Expect the draft to be your edit of it.")] = False,
) -> None:
    """Freeze a run as an anonymised case, and check that it replays."""
    from tminus.evals import cases
    from tminus.evals.freezing import freeze
    from tminus.evals.suite import run_cases

    own = session(context)
    with own.progress("Winding the store back") as progress:
        case = freeze(own.app, own.store_id, run, corrected)
        cases.write(case, path := folder / cases.file_name(case, run, corrected))
        progress("Replaying it")
        (result,) = run_cases({path.stem: path}, "added").results
    if result.status == "passed":
        lines = ["It replays as the run went."]
    elif case.label == "wrong" and result.status == "failed":
        lines = ["It fails for as long as T-Minus does the same:", *_told([result])]
    else:
        lines = ["It does not replay as the run went:", *_told([result])]
    steps = words.count(len(case.steps), "step")
    _show(own, {"file": path, **dict(result)}, f"Wrote {path}, with {steps}. {lines[0]}", *lines[1:])


@evals.command()
def run(
    context: typer.Context,
    folder: Folder = _FOLDER,
    name: Annotated[str | None, typer.Option(help="To keep the results under. By default, a number.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Ask TMINUS_MODEL, which may cost money.")] = False,
    record: Annotated[
        bool, typer.Option("--record", help="With --live: keep its answers where a case passes.")
    ] = False,
) -> None:
    """Replay cases in a scratch store. Exits with 1 unless all pass."""
    from tminus.config import read_config
    from tminus.evals import cases, results
    from tminus.evals.suite import run_cases

    if record and not live:
        raise Refusal("--record keeps a live model's answers, so it needs --live.")
    own, home = session(context), read_config().folder
    name = results.checked_name(name) if name else results.next_name(home)
    with own.progress("Starting a scratch store") as progress:
        found = run_cases(cases.case_files(folder), name, live, record, progress)
    results.save(home, found)
    lines = [*_told([each for each in found.results if each.status != "passed"])]
    lines += [f"{found.summary} It took {found.seconds:.0f} s, and is kept as {name} for `tminus eval compare`."]
    _show(own, found, *lines, *["Record stale cases again with --live --record."] * bool(found.stale))
    raise typer.Exit(1 if found.failed else 0)


@evals.command()
def compare(
    context: typer.Context,
    before: Annotated[str, typer.Argument(metavar="A", help="Kept results, or a file of `eval run --json`.")],
    after: Annotated[str, typer.Argument(metavar="B")],
) -> None:
    """What broke and what was fixed from A to B. Exits with 1 if a case that passed broke, or is gone."""
    from tminus.config import read_config
    from tminus.evals import results

    found = results.compare(
        *(
            results.read(Path(each).read_bytes(), each)
            if Path(each).is_file()
            else results.read_saved(read_config().folder, each)
            for each in (before, after)
        )
    )
    _show(session(context), found, *_compared(found))
    raise typer.Exit(1 if found.regression else 0)


def _compared(found: Comparison) -> Iterator[str]:
    for heading, results in (("Broke", found.broke), ("Fixed", found.fixed)):
        yield from [f"{heading}:", *_told(results)] if results else ()
    for heading, names in (("Only in A", found.removed), ("Only in B", found.added)):
        yield from [f"{heading}: {words.some(names)}."] if names else ()
    rows = (
        (s.name, s.model or "recorded", f"{s.passed} of {found.cases}", s.spend, f"{s.median_ms:,.0f} ms")
        for s in (found.before, found.after)
    )
    yield from table(("Results", "Model", "Passed", "Cost", "Median"), rows)
    yield f"{len(found.broke)} broke and {len(found.fixed)} fixed. {found.verdict} {found.latency}"


def _moved(own: Session, moved: Moved, where: str) -> None:
    _show(own, moved, *moved.left_out, f"{words.count(moved.cases, 'case')} in {where}.")
    raise typer.Exit(1 if moved.left_out else 0)


@evals.command()
def push(context: typer.Context, dataset: Dataset, folder: Folder = _FOLDER) -> None:
    """Send cases to a LangSmith data set."""
    from tminus.evals import cases, datasets

    _moved(session(context), datasets.push(cases.case_files(folder), dataset), dataset)


@evals.command()
def pull(context: typer.Context, dataset: Dataset, folder: Folder = _FOLDER) -> None:
    """Write a LangSmith data set's examples as cases."""
    from tminus.evals import datasets

    _moved(session(context), datasets.pull(dataset, folder), str(folder))
