"""The inbox, and a proposal with its decisions."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request
from fastapi.responses import Response

from tminus.actions import decisions
from tminus.actions.decisions import Decided
from tminus.connectors import letters
from tminus.db import events, proposals
from tminus.domain.proposal import DROP
from tminus.domain.refusal import NotFound
from tminus.tools.campaign import SendCampaign
from tminus.tools.status import get_status
from tminus.tools.views import get_proposal
from tminus.web.access import Visit
from tminus.web.render import PAGE, done, letter_page, page

router = APIRouter()

Skip = Annotated[int, Query(ge=0, le=10**8)]


async def _fields(request: Request) -> dict[str, str]:
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


Fields = Annotated[dict[str, str], Depends(_fields)]


@router.get("/")
def inbox(visit: Visit, skip: Skip = 0) -> Response:
    with visit.read() as tx:
        found = proposals.inbox(tx, skip, PAGE + 1)
        coming = [] if found else events.coming(tx, 3)
        return page(visit, tx, "inbox", proposals=found, skip=skip, status=get_status(tx), coming=coming)


@router.get("/proposals/{proposal_id}")
def proposal(
    visit: Visit, proposal_id: str, skip: Skip = 0, out: Skip = 0, q: str = "", edit: bool = False
) -> Response:
    with visit.read() as tx:
        view = get_proposal(tx, proposal_id, skip, PAGE + 1, q.strip(), out)
        is_open = view.status == "open" and view.decide_by > tx.now
        return page(
            visit,
            tx,
            "proposal",
            p=view,
            skip=skip,
            out=out,
            q=q.strip(),
            is_open=is_open,
            editing=edit and is_open,
        )


@router.get("/proposals/{proposal_id}/mail")
def mail_preview(visit: Visit, proposal_id: str) -> Response:
    with visit.read() as tx:
        found = proposals.get(tx, proposal_id)
        if found.kind != SendCampaign.kind:
            raise NotFound("This proposal is not a campaign.")
        return letter_page(letters.campaign(tx.store, SendCampaign().change(tx, found)))


def _after(visit: Visit, decided: Decided) -> Response:
    waiting = decided.id if decided.status == "open" else decided.successor
    return done(visit.request, f"/proposals/{waiting}" if waiting else "/", decided.outcome)


@router.post("/proposals/{proposal_id}/approve")
def approve(visit: Visit, proposal_id: str) -> Response:
    return _after(visit, decisions.decide(visit.app, visit.who, proposal_id, "approve"))


@router.post("/proposals/{proposal_id}/reject")
def reject(visit: Visit, proposal_id: str, reason: Annotated[str, Form()] = "") -> Response:
    return _after(visit, decisions.decide(visit.app, visit.who, proposal_id, "reject", reason))


@router.post("/proposals/{proposal_id}/edit")
def edit(visit: Visit, proposal_id: str, fields: Fields) -> Response:
    edits = {name: value for name, value in fields.items() if not name.startswith(DROP)}
    edits |= {name.removeprefix(DROP): DROP for name in fields if name.startswith(DROP)}
    return _after(visit, decisions.decide(visit.app, visit.who, proposal_id, "edit", edits=edits))


@router.post("/proposals/{proposal_id}/redraft")
def redraft(visit: Visit, proposal_id: str) -> Response:
    return _after(visit, decisions.draft_again(visit.app, visit.who, proposal_id))
