from fastapi.responses import Response

from tminus.actions import events as event_actions
from tminus.actions import rehearsals, sales
from tminus.actions.clock import Advanced, advance_clock
from tminus.actions.decisions import Decided
from tminus.db import events
from tminus.domain.calendar import Event
from tminus.domain.occasions import Occasion, occasions
from tminus.tools import views
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, new_router, read

router = new_router("calendar")


class Offer(Arguments):
    discount: str | None = None
    tag: str | None = None


class NewEvent(Offer):
    name: str
    start: str
    end: str
    reminder: bool = False
    clearance: bool = False
    skus: tuple[str, ...] = ()


class Move(Arguments):
    start: str | None = None
    end: str | None = None


class NewCode(Arguments):
    code: str
    percent: str


class Advance(Arguments):
    to: str
    stop: bool = True


@router.get("/events", response_model=list[Event])
def list_events(visit: Visit, limit: Limit = 1000) -> Response:
    return read(visit, lambda tx: events.between(tx, tx.today.min, most=limit))


@router.post("/events", response_model=Event)
@needs("decide")
def add_event(visit: Visit, given: NewEvent) -> Response:
    return answer(visit, event_actions.add_event(visit.app, visit.who, **given.model_dump()))


@router.get("/events/{event_id}", response_model=views.ChainView)
def get_chain(visit: Visit, event_id: str) -> Response:
    return read(visit, lambda tx: views.get_chain(tx, event_id))


@router.post("/events/{event_id}/pick", response_model=Event)
@needs("decide")
def pick_event(visit: Visit, event_id: str, given: Offer) -> Response:
    return answer(visit, event_actions.pick_event(visit.app, visit.who, event_id, given.discount, given.tag))


@router.post("/events/{event_id}/move", response_model=Event)
@needs("decide")
def move_event(visit: Visit, event_id: str, given: Move) -> Response:
    return answer(visit, event_actions.move_event(visit.app, visit.who, event_id, given.start, given.end))


@router.post("/events/{event_id}/cancel", response_model=Event)
@needs("decide")
def cancel_event(visit: Visit, event_id: str) -> Response:
    return answer(visit, event_actions.cancel_event(visit.app, visit.who, event_id))


@router.post("/clock/advance", response_model=Advanced)
@needs("decide")
def advance(visit: Visit, given: Advance) -> Response:
    return answer(visit, advance_clock(visit.app, visit.who, given.to, given.stop))


@router.post("/events/{event_id}/end-sale", response_model=Decided)
@needs("decide")
def end_sale(visit: Visit, event_id: str) -> Response:
    return answer(visit, sales.end_sale(visit.app, visit.who, event_id))


@router.post("/events/{event_id}/code", response_model=Decided)
@needs("decide")
def set_code(visit: Visit, event_id: str, given: NewCode) -> Response:
    return answer(visit, sales.set_code(visit.app, visit.who, event_id, given.code, given.percent))


@router.post("/events/{event_id}/remind", response_model=Decided)
@needs("propose")
def draft_reminder(visit: Visit, event_id: str) -> Response:
    return answer(visit, sales.draft_reminder(visit.app, visit.who, event_id))


@router.post("/events/{event_id}/rehearse", response_model=views.ChainView)
@needs("decide")
def rehearse_event(visit: Visit, event_id: str) -> Response:
    """Answers with the timeline of the copy."""
    played = rehearsals.rehearse(visit.app, visit.who, event_id)
    with visit.app.db.read(played.store_id) as tx:
        chain = views.get_chain(tx, played.event_id)
    return answer(visit, chain)


@router.get("/occasions", response_model=list[Occasion])
def list_occasions(visit: Visit) -> Response:
    return read(visit, lambda tx: occasions(tx.store.country, tx.today))
