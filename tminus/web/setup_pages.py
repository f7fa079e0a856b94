"""Set-up: from an empty store to its first proposal."""

from typing import get_args

from fastapi import APIRouter
from fastapi.responses import Response

from tminus.actions import connections
from tminus.actions.checks import Part, check
from tminus.actions.customers import suppress_address
from tminus.connectors.platforms.known import PLATFORMS
from tminus.db import audiences, events, services
from tminus.domain.refusal import Refusal
from tminus.web.access import Visit
from tminus.web.forms import Fields, Text
from tminus.web.render import PAGE, done, page

router = APIRouter()


@router.get("/setup")
def setup(visit: Visit) -> Response:
    checks = {part: check(visit.app, visit.who.store_id, part, reach_out=False) for part in get_args(Part)}
    with visit.read() as tx:
        shown = {"services": services.every(tx), "platforms": PLATFORMS, "suppressed": audiences.suppressed(tx, PAGE)}
        return page(visit, tx, "setup", checks=checks, has_events=bool(events.coming(tx, 1)), **shown)


@router.post("/setup/test/{part}")
def test(visit: Visit, part: Part) -> Response:
    result = check(visit.app, visit.who.store_id, part, send_mail=True)
    if result.failed:
        raise Refusal(result.failed)
    return done(visit.request, "/setup", result.found)


@router.post("/setup/platform/{name}")
def platform(visit: Visit, name: str, fields: Fields) -> Response:
    return done(visit.request, "/setup", connections.connect_platform(visit.app, visit.who, name, fields))


@router.post("/setup/writes")
def writes(visit: Visit, allowed: Text = "") -> Response:
    return done(visit.request, "/setup", connections.allow_writes(visit.app, visit.who, bool(allowed)))


@router.post("/setup/sync")
def sync(visit: Visit) -> Response:
    connections.sync_now(visit.app, visit.who)
    return done(visit.request, "/setup", "Reading what has changed.")


@router.post("/setup/mail")
def mail(visit: Visit, host: Text = "", port: Text = "", user: Text = "", password: Text = "") -> Response:
    return done(visit.request, "/setup", connections.connect_mail(visit.app, visit.who, host, port, user, password))


@router.post("/setup/model")
def model(visit: Visit, model: Text = "", url: Text = "", key: Text = "") -> Response:
    return done(visit.request, "/setup", connections.connect_model(visit.app, visit.who, model, url, key))


@router.post("/setup/calendar")
def calendar(visit: Visit, url: Text = "", as_sales: Text = "") -> Response:
    return done(visit.request, "/setup", connections.subscribe_to_calendar(visit.app, visit.who, url, bool(as_sales)))


@router.post("/setup/disconnect/{service_id}")
def disconnect(visit: Visit, service_id: int) -> Response:
    return done(visit.request, "/setup", connections.disconnect(visit.app, visit.who, service_id))


@router.post("/setup/suppress")
def suppress(visit: Visit, address: Text = "", remove: Text = "") -> Response:
    return done(visit.request, "/setup", suppress_address(visit.app, visit.who, address, bool(remove)))
