"""Signing in and out, going from store to store, and unsubscribing."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import RedirectResponse, Response

from tminus.actions import accounts
from tminus.db import audiences, credentials, services
from tminus.domain.refusal import NotFound
from tminus.domain.rights import Unproven
from tminus.web.access import (
    COPY_COOKIE,
    SESSION_COOKIE,
    Visit,
    app_of,
    needs,
    public,
    refuse_cross_site,
    session_holder,
)
from tminus.web.forms import Text
from tminus.web.render import bare_page, done
from tminus.web.sessions import end_sessions, keep_session, own_path, place_of, start_session

router = APIRouter()


@router.get("/sign-in")
@public
def sign_in_form(to: Annotated[str, Query(alias="next")] = "/") -> Response:
    return bare_page("sign_in", next=own_path(to), text="")


@router.post("/sign-in")
@public
def sign_in(
    request: Request, email: Text = "", password: Text = "", to: Annotated[str, Form(alias="next")] = "/"
) -> Response:
    refuse_cross_site(request)
    secret = accounts.sign_in(app_of(request), email, password, place_of(request))
    return keep_session(request, secret, done(request, own_path(to)))


@router.get("/sign-in/{secret}")
@public
def sign_in_by_link(request: Request, secret: str) -> Response:
    response = RedirectResponse("/", 303)
    if visitor := credentials.holder(app_of(request).db, "link", secret, spend=True):
        return start_session(request, visitor, response)
    if not session_holder(request, SESSION_COOKIE):
        raise Unproven("This link has been used, or has expired. `tminus link` prints a new one.")
    return response


@router.get("/in/{store_id}/{path:path}")
@needs("read")
def open_in_store(visit: Visit, store_id: int, path: str) -> Response:
    """A page of one store, for somebody who may have another open. Notifications link here."""
    request, query = visit.request, visit.request.url.query
    visitor = session_holder(request, SESSION_COOKIE)
    if visitor is None or not (
        visitor.store_id == store_id
        or credentials.move_session(visit.app.db, request.cookies[SESSION_COOKIE], store_id)
    ):
        raise Unproven("That page is of a store that you are not signed in to.")
    return end_sessions(request, RedirectResponse(own_path(f"{path}?{query}" if query else path), 303), COPY_COOKIE)


@router.post("/sign-out")
@needs("read")
def sign_out(visit: Visit) -> Response:
    return end_sessions(visit.request, done(visit.request, "/sign-in"), COPY_COOKIE, SESSION_COOKIE)


@router.post("/leave-copy")
@needs("read")
def leave_copy(visit: Visit) -> Response:
    return end_sessions(visit.request, done(visit.request, "/"), COPY_COOKIE)


@router.get("/unsubscribe/{store_id}/{customer_id}/{token}")
@public
def ask_to_unsubscribe() -> Response:
    """Changes nothing, since mail scanners follow links."""
    return bare_page(
        "plain",
        title="Unsubscribe",
        text="Stop getting offers from this shop?",
        button="Unsubscribe",
        home=False,
    )


@router.post("/unsubscribe/{store_id}/{customer_id}/{token}")
@public
def unsubscribe(request: Request, store_id: int, customer_id: int, token: str) -> Response:
    with app_of(request).db.write(store_id) as tx:
        if not audiences.unsubscribe(tx, customer_id, token):
            raise NotFound("This link is not complete. Open it again from the mail.")
        services.poke(tx)
    return bare_page(
        "plain",
        title="Unsubscribed",
        text=f"{tx.store.name} will send you no more offers.",
        button=None,
        home=False,
    )
