from fastapi.responses import Response

from tminus.actions import activity
from tminus.db.stories import RunSummary
from tminus.domain.traces import Label, RunKind
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, new_router, read
from tminus.web.forms import Before

router = new_router("activity")


class Labelling(Arguments):
    label: Label | None
    note: str = ""


@router.get("/activity", response_model=list[RunSummary])
def list_runs(
    visit: Visit, kind: RunKind | None = None, failed: bool = False, before: Before = None, limit: Limit = 100
) -> Response:
    return read(visit, lambda tx: activity.list_runs(tx, visit.who, limit, before, kind, failed))


@router.get("/costs", response_model=activity.Costs)
def get_costs(visit: Visit) -> Response:
    """In US dollars. `known_cost` leaves out the `unpriced_calls`, whose cost is unknown."""
    return read(visit, lambda tx: activity.read_costs(tx, visit.who))


@router.get("/activity/{run_id}", response_model=activity.Story)
def get_run(visit: Visit, run_id: str, before: Before = None) -> Response:
    """By the id of a run, an event, a conversation or a proposal."""
    return read(visit, lambda tx: activity.read_story(tx, visit.who, run_id, before))


@router.post("/activity/{run_id}/label", response_model=RunSummary)
@needs("decide")
def label_run(visit: Visit, run_id: str, given: Labelling) -> Response:
    return answer(visit, activity.label_run(visit.app, visit.who, run_id, given.label, given.note))
