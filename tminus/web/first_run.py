"""Creating the first store in the browser. Only the link that `tminus serve` printed opens this."""

import secrets
from zoneinfo import available_timezones

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response

from tminus.actions.stores import create_store
from tminus.db import stores
from tminus.db.credentials import Visitor
from tminus.domain.words import one_line
from tminus.web.access import app_of, public
from tminus.web.door import start_session
from tminus.web.forms import Text
from tminus.web.render import bare_page, done

router = APIRouter()


def _admit(request: Request, secret: str) -> None:
    is_ours = secrets.compare_digest(secret.encode(), request.app.state.first_run_secret.encode())
    if not is_ours or stores.names(app_of(request).db, demo=False):
        raise HTTPException(401, "This link has been used, or has expired. `tminus link` prints a new one.")


@router.get("/start/{secret}")
@public
def form(request: Request, secret: str) -> Response:
    _admit(request, secret)
    return bare_page("first_run", zones=sorted(zone for zone in available_timezones() if "/" in zone))


@router.post("/start/{secret}")
@public
def create(
    request: Request, secret: str, name: Text = "", currency: Text = "", timezone: Text = "", person: Text = ""
) -> Response:
    _admit(request, secret)
    store_id = create_store(app_of(request), name, currency, timezone, None)
    return start_session(request, Visitor(store_id, one_line(person)[:80] or "owner"), done(request, "/setup"))
