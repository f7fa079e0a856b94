"""The Stop button, and what waits behind it."""

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import stopping
from tminus.web.access import Visit, needs
from tminus.web.render import done, page

router = APIRouter()


@router.get("/stop")
def stopped(visit: Visit) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "stop", state=stopping.get_stop(tx))


@router.post("/stop")
@needs("propose")
def stop(visit: Visit) -> Response:
    stopping.stop_store(visit.app, visit.who)
    return done(visit.request, "/stop")


@router.post("/resume")
@needs("decide")
def resume(visit: Visit) -> Response:
    return done(visit.request, "/", stopping.resume_store(visit.app, visit.who).outcome)


@router.post("/held/{held_id}/send")
@needs("decide")
def send(visit: Visit, held_id: str) -> Response:
    return done(visit.request, None, stopping.send_held(visit.app, visit.who, held_id).outcome)


@router.post("/held/{held_id}/drop")
@needs("decide")
def drop(visit: Visit, held_id: str) -> Response:
    return done(visit.request, None, stopping.drop_held(visit.app, visit.who, held_id).outcome)
