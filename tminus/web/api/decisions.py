from fastapi.responses import Response

from tminus.actions import decisions, sales
from tminus.actions.decisions import Decided
from tminus.db import proposals
from tminus.domain.wishes import typed_wishes
from tminus.tools import views
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, new_router, read
from tminus.web.forms import Skip

router = new_router("decisions")


class Rejection(Arguments):
    reason: str = ""
    max_discount: str = ""
    budget: str = ""
    skip: str = ""
    """SKUs or tags, with commas between."""
    audience: str = ""


class Edit(Arguments):
    set: dict[str, str]
    """By SKU or `#product_id`: a quantity, a price or `drop`. A campaign also has `subject`, `message`, `audience`."""


@router.get("/inbox", response_model=list[proposals.Summary])
def list_inbox(visit: Visit, skip: Skip = 0, limit: Limit = 100) -> Response:
    return read(visit, lambda tx: proposals.inbox(tx, skip, limit))


@router.get("/proposals/{proposal_id}", response_model=views.ProposalView)
def get_proposal(visit: Visit, proposal_id: str, skip: Skip = 0, limit: Limit = 100_000, search: str = "") -> Response:
    return read(visit, lambda tx: views.get_proposal(tx, proposal_id, skip, limit, search))


@router.post("/proposals/{proposal_id}/approve", response_model=Decided)
@needs("decide")
def approve_proposal(visit: Visit, proposal_id: str) -> Response:
    return answer(visit, decisions.decide(visit.app, visit.who, proposal_id, "approve"))


@router.post("/proposals/{proposal_id}/reject", response_model=Decided)
@needs("decide")
def reject_proposal(visit: Visit, proposal_id: str, given: Rejection | None = None) -> Response:
    given = given or Rejection()
    wishes = typed_wishes(**given.model_dump(exclude={"reason"}))
    return answer(visit, decisions.decide(visit.app, visit.who, proposal_id, "reject", given.reason, wishes=wishes))


@router.post("/proposals/{proposal_id}/edit", response_model=Decided)
@needs("decide")
def edit_proposal(visit: Visit, proposal_id: str, given: Edit) -> Response:
    return answer(visit, decisions.decide(visit.app, visit.who, proposal_id, "edit", edits=given.set))


@router.post("/proposals/{proposal_id}/redraft", response_model=Decided)
@needs("propose")
def redraft_proposal(visit: Visit, proposal_id: str) -> Response:
    return answer(visit, decisions.draft_again(visit.app, visit.who, proposal_id))


@router.post("/proposals/{proposal_id}/undo", response_model=Decided)
@needs("propose")
def undo_proposal(visit: Visit, proposal_id: str) -> Response:
    return answer(visit, decisions.undo(visit.app, visit.who, proposal_id))


@router.post("/proposals/{proposal_id}/test", response_model=str)
@needs("decide")
def send_test_mail(visit: Visit, proposal_id: str) -> Response:
    return answer(visit, sales.send_test(visit.app, visit.who, proposal_id))
