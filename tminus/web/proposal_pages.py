"""The inbox, and a proposal with its decisions."""

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import decisions
from tminus.actions.routine import approve_routine, routine_orders
from tminus.actions.sales import send_test
from tminus.connectors import letters
from tminus.db import catalogue, events, members, proposals
from tminus.db.routine import exceptions_of
from tminus.domain.proposal import DROP
from tminus.domain.refusal import NotFound
from tminus.domain.wishes import typed_wishes
from tminus.tools.approvers import hindrance
from tminus.tools.campaign import SendCampaign
from tminus.tools.pinned import WRITE_TOOLS
from tminus.tools.status import get_status
from tminus.tools.views import view_of
from tminus.web.access import Visit, needs
from tminus.web.chart import draw
from tminus.web.forms import Fields, Skip, Text, after
from tminus.web.line_parts import parts_of
from tminus.web.render import PAGE, done, letter_page, page

router = APIRouter()


@router.get("/")
def inbox(visit: Visit, skip: Skip = 0) -> Response:
    with visit.read() as tx:
        found = proposals.inbox(tx, skip, PAGE + 1)
        coming = [] if found else events.coming(tx, 3)
        once = members.approved_once(tx, [each.id for each in found]) if tx.store.settings.second_approval_above else []
        routine = routine_orders(tx, visit.who, [each.id for each in found[:PAGE] if not each.event_id])
        routine = routine if len(routine) > 1 else []
        shown = {"proposals": found, "routine": routine, "coming": coming, "once": once}
        return page(visit, tx, "inbox", skip=skip, status=get_status(tx), flagged=exceptions_of(tx, routine), **shown)


@router.post("/routine/approve")
@needs("decide")
def approve_together(visit: Visit, shown: Text = "") -> Response:
    return done(visit.request, "/", approve_routine(visit.app, visit.who, shown.split()))


@router.get("/proposals/{proposal_id}")
def proposal(
    visit: Visit, proposal_id: str, skip: Skip = 0, out: Skip = 0, q: str = "", edit: bool = False
) -> Response:
    with visit.read() as tx:
        found = proposals.get(tx, proposal_id)
        view = view_of(tx, found, skip, PAGE + 1, q.strip(), out)
        is_open = view.status == "open" and view.decide_by > tx.now
        tags = catalogue.tags(tx) if is_open and view.kind == SendCampaign.kind else []
        shown = {"columns": WRITE_TOOLS[view.kind].columns, "drawings": list(map(draw, view.charts)), "tags": tags}
        may_decide = visit.who.may("decide")
        editing = edit and is_open and view.can_edit and may_decide
        paging = {"skip": skip, "out": out, "q": q.strip()}
        return page(
            visit,
            tx,
            "proposal",
            p=view,
            is_open=is_open,
            editing=editing,
            parts=[] if editing or q.strip() else parts_of(view, skip),
            why_not=hindrance(tx, visit.who, found) if is_open and may_decide else None,
            **shown,
            **paging,
        )


@router.get("/proposals/{proposal_id}/mail")
def mail_preview(visit: Visit, proposal_id: str) -> Response:
    with visit.read() as tx:
        found = proposals.get(tx, proposal_id)
        if found.kind != SendCampaign.kind:
            raise NotFound("This proposal is not a campaign.")
        return letter_page(letters.campaign(tx.store, SendCampaign().change(tx, found)))


@router.post("/proposals/{proposal_id}/approve")
@needs("decide")
def approve(visit: Visit, proposal_id: str) -> Response:
    return after(visit, decisions.decide(visit.app, visit.who, proposal_id, "approve"))


@router.post("/proposals/{proposal_id}/reject")
@needs("decide")
def reject(
    visit: Visit,
    proposal_id: str,
    reason: Text = "",
    max_discount: Text = "",
    budget: Text = "",
    skip: Text = "",
    audience: Text = "",
) -> Response:
    wishes = typed_wishes(max_discount, budget, skip, audience)
    return after(visit, decisions.decide(visit.app, visit.who, proposal_id, "reject", reason, wishes=wishes))


@router.post("/proposals/{proposal_id}/edit")
@needs("decide")
def edit(visit: Visit, proposal_id: str, fields: Fields) -> Response:
    if sku := fields.pop("add-sku", "").strip():
        fields[sku] = fields.get("add-units", "")
    fields.pop("add-units", None)
    edits = {name: value for name, value in fields.items() if not name.startswith(f"{DROP}#")}
    edits |= {name.removeprefix(DROP): DROP for name in fields if name.startswith(f"{DROP}#")}
    return after(visit, decisions.decide(visit.app, visit.who, proposal_id, "edit", edits=edits))


@router.post("/proposals/{proposal_id}/redraft")
@needs("propose")
def redraft(visit: Visit, proposal_id: str) -> Response:
    return after(visit, decisions.draft_again(visit.app, visit.who, proposal_id))


@router.post("/proposals/{proposal_id}/undo")
@needs("propose")
def undo(visit: Visit, proposal_id: str) -> Response:
    return after(visit, decisions.undo(visit.app, visit.who, proposal_id))


@router.post("/proposals/{proposal_id}/test")
@needs("decide")
def test_mail(visit: Visit, proposal_id: str) -> Response:
    return done(visit.request, None, send_test(visit.app, visit.who, proposal_id))
