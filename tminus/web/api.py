"""Send `Authorization: Bearer TOKEN`, with a token from `tminus token`.

Money is a decimal string, and times are ISO 8601 with the store's offset.
A refusal is `{"detail": "…"}` with status 404 (no such id), 409 (decided already) or 422 (a limit, or bad input).
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Body, Query, Security
from fastapi.responses import Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict

from tminus.actions import decisions, stores
from tminus.actions import events as event_actions
from tminus.actions.clock import Advanced, advance_clock
from tminus.actions.decisions import Decided
from tminus.actions.documents import to_json
from tminus.db import audit, events, mail, proposals
from tminus.db.database import Tx
from tminus.db.due import Failing
from tminus.domain.calendar import Event
from tminus.domain.letter import Letter
from tminus.domain.settings import StoreSettings
from tminus.tools import views
from tminus.tools.status import StoreStatus, get_status
from tminus.web import store_pages
from tminus.web.access import SignedIn, Visit


class Refused(BaseModel):
    detail: str


router = APIRouter(
    prefix="/api",
    dependencies=[Security(HTTPBearer(auto_error=False))],
    responses={status: {"model": Refused} for status in (401, 404, 409, 422)},
    generate_unique_id_function=lambda route: route.name,
)

Skip = Annotated[int, Query(ge=0, le=10**8)]
Limit = Annotated[int, Query(ge=1, le=100_000)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Offer(Arguments):
    discount: str | None = None
    tag: str | None = None


class NewEvent(Offer):
    name: str
    start: str
    end: str


class Move(Arguments):
    start: str | None = None
    end: str | None = None


class Rejection(Arguments):
    reason: str = ""


class Edit(Arguments):
    set: dict[str, str]
    """By SKU or `#product_id`: a quantity, a price or `drop`. A campaign also has `subject` and `message`."""


class Advance(Arguments):
    to: str
    stop: bool = True


def _read(visit: SignedIn, query: Callable[[Tx], object]) -> Response:
    with visit.read() as tx:
        return Response(to_json(query(tx), tx.store.zone), media_type="application/json")


def _answer(visit: SignedIn, value: object) -> Response:
    return _read(visit, lambda _: value)


@router.get("/status", response_model=StoreStatus)
def get_store_status(visit: Visit) -> Response:
    return _read(visit, get_status)


@router.get("/inbox", response_model=list[proposals.Summary])
def list_inbox(visit: Visit, skip: Skip = 0, limit: Limit = 200) -> Response:
    return _read(visit, lambda tx: proposals.inbox(tx, skip, limit))


@router.get("/proposals/{proposal_id}", response_model=views.ProposalView)
def get_proposal(visit: Visit, proposal_id: str, skip: Skip = 0, limit: Limit = 100_000, search: str = "") -> Response:
    return _read(visit, lambda tx: views.get_proposal(tx, proposal_id, skip, limit, search, skip))


@router.post("/proposals/{proposal_id}/approve", response_model=Decided)
def approve_proposal(visit: Visit, proposal_id: str) -> Response:
    return _answer(visit, decisions.decide(visit.app, visit.who, proposal_id, "approve"))


@router.post("/proposals/{proposal_id}/reject", response_model=Decided)
def reject_proposal(visit: Visit, proposal_id: str, given: Rejection | None = None) -> Response:
    return _answer(visit, decisions.decide(visit.app, visit.who, proposal_id, "reject", given.reason if given else ""))


@router.post("/proposals/{proposal_id}/edit", response_model=Decided)
def edit_proposal(visit: Visit, proposal_id: str, given: Edit) -> Response:
    return _answer(visit, decisions.decide(visit.app, visit.who, proposal_id, "edit", edits=given.set))


@router.post("/proposals/{proposal_id}/redraft", response_model=Decided)
def redraft_proposal(visit: Visit, proposal_id: str) -> Response:
    return _answer(visit, decisions.draft_again(visit.app, visit.who, proposal_id))


@router.get("/events", response_model=list[Event])
def list_events(visit: Visit, limit: Limit = 1000) -> Response:
    return _read(visit, lambda tx: events.between(tx, tx.today.min, most=limit))


@router.post("/events", response_model=Event)
def add_event(visit: Visit, given: NewEvent) -> Response:
    return _answer(visit, event_actions.add_event(visit.app, visit.who, **given.model_dump()))


@router.get("/events/{event_id}", response_model=views.ChainView)
def get_chain(visit: Visit, event_id: str) -> Response:
    return _read(visit, lambda tx: views.get_chain(tx, event_id))


@router.post("/events/{event_id}/pick", response_model=Event)
def pick_event(visit: Visit, event_id: str, given: Offer) -> Response:
    return _answer(visit, event_actions.pick_event(visit.app, visit.who, event_id, given.discount, given.tag))


@router.post("/events/{event_id}/move", response_model=Event)
def move_event(visit: Visit, event_id: str, given: Move) -> Response:
    return _answer(visit, event_actions.move_event(visit.app, visit.who, event_id, given.start, given.end))


@router.post("/events/{event_id}/cancel", response_model=Event)
def cancel_event(visit: Visit, event_id: str) -> Response:
    return _answer(visit, event_actions.cancel_event(visit.app, visit.who, event_id))


@router.post("/clock/advance", response_model=Advanced)
def advance(visit: Visit, given: Advance) -> Response:
    return _answer(visit, advance_clock(visit.app, visit.who, given.to, given.stop))


@router.post("/retry/{work_id}", response_model=Failing | None)
def retry_work(visit: Visit, work_id: str) -> Response:
    """Answers with the failure, if it is still there."""
    return _answer(visit, stores.retry(visit.app, visit.who, work_id))


@router.get("/audit", response_model=list[audit.Entry])
def list_audit(visit: Visit, before: int | None = None, limit: Limit = 100) -> Response:
    return _read(visit, lambda tx: audit.latest(tx, before, limit))


@router.get("/mail", response_model=list[mail.Message])
def list_messages(visit: Visit, before: int | None = None, limit: Limit = 100) -> Response:
    return _read(visit, lambda tx: mail.latest(tx, before, limit))


@router.get("/mail/{message_id}", response_model=Letter)
def get_message(visit: Visit, message_id: int) -> Response:
    return _read(visit, lambda tx: mail.letter(tx, mail.get(tx, message_id).id))


@router.get("/settings", response_model=StoreSettings)
def get_settings(visit: Visit) -> Response:
    return _read(visit, lambda tx: tx.store.settings)


@router.patch("/settings", response_model=StoreSettings)
def change_settings(visit: Visit, given: Annotated[dict[str, str | Decimal | None], Body()]) -> Response:
    """`null` brings back a default."""
    typed = {name: "" if value is None else str(value) for name, value in given.items()}
    return _answer(visit, stores.change_settings(visit.app, visit.who, typed))


router.get("/artifacts/{artifact_id}", response_class=Response)(store_pages.artifact)
router.get("/export/{name}", response_class=Response)(store_pages.export)
