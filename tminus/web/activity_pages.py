"""What did it do, and what did it cost?"""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Form
from fastapi.responses import Response

from tminus.actions import activity
from tminus.domain.traces import KIND_NAMES, RunKind, dollars
from tminus.web.access import Visit, needs
from tminus.web.forms import Before, Text
from tminus.web.render import PAGE, done, page

router = APIRouter()

_LONGEST_SHOWN = 6000


def _pretty(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, indent=1, ensure_ascii=False)
    return (
        text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}… (`tminus activity RUN --json` has it all)"
    )


@router.get("/activity")
def runs(visit: Visit, kind: RunKind | None = None, failed: bool = False, before: Before = None) -> Response:
    with visit.read() as tx:
        found = activity.list_runs(tx, visit.who, PAGE + 1, before, kind, failed)
        return page(visit, tx, "activity", runs=found, kind=kind, failed=failed, kinds=KIND_NAMES)


@router.get("/activity/costs")
def costs(visit: Visit) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "activity_costs", costs=activity.read_costs(tx, visit.who), kinds=KIND_NAMES)


@router.get("/activity/{run_id}")
def story(visit: Visit, run_id: str, before: Before = None) -> Response:
    with visit.read() as tx:
        told = activity.read_story(tx, visit.who, run_id, before)
        return page(
            visit, tx, "activity_story", story=told, named=run_id, kinds=KIND_NAMES, dollars=dollars, pretty=_pretty
        )


@router.post("/activity/{run_id}/label")
@needs("decide")
def label(
    visit: Visit, run_id: str, label: Annotated[Literal["right", "wrong", "none"], Form()], note: Text = ""
) -> Response:
    run = activity.label_run(visit.app, visit.who, run_id, None if label == "none" else label, note)
    return done(visit.request, f"/activity/{run.id}", f"Labelled {label}." if run.label else "The label is off.")
