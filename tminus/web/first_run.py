"""Creating the first store and its owner in the browser. Only the link that `tminus serve` printed opens this."""

import secrets
from zoneinfo import available_timezones

from fastapi import APIRouter, Request
from fastapi.responses import Response

from tminus.actions.accounts import set_up
from tminus.app import App
from tminus.db import stores
from tminus.domain.rights import Unproven
from tminus.web.access import app_of, public, refuse_cross_site
from tminus.web.forms import Text
from tminus.web.render import bare_page, done
from tminus.web.sessions import keep_session

router = APIRouter()


def first_run_secret(app: App) -> str:
    """The same in every web process, since a proxy may send the link to any."""
    from tminus.db import vault

    return vault.derived(app.config, "first run")


def _admit(app: App, secret: str) -> None:
    is_ours = secrets.compare_digest(secret.encode(errors="replace"), first_run_secret(app).encode())
    if not is_ours or stores.names(app.db, demo=False):
        raise Unproven("This link has been used, or has expired.")


@router.get("/start/{secret}")
@public
def form(request: Request, secret: str) -> Response:
    _admit(app_of(request), secret)
    return bare_page("first_run", zones=sorted(zone for zone in available_timezones() if "/" in zone))


@router.post("/start/{secret}")
@public
def create(
    request: Request,
    secret: str,
    name: Text = "",
    currency: Text = "",
    timezone: Text = "",
    person: Text = "",
    email: Text = "",
    password: Text = "",
) -> Response:
    refuse_cross_site(request)
    _admit(app_of(request), secret)
    session = set_up(app_of(request), name, currency, timezone, person, email, password)
    return keep_session(request, session, done(request, "/setup"))
