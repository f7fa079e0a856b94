"""The pages that need no session: signing in, and unsubscribing."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from tminus.db import audiences, credentials, services
from tminus.db.credentials import Visitor
from tminus.domain.refusal import NotFound
from tminus.web.access import COPY_COOKIE, SESSION_COOKIE, Visit, app_of, needs, public
from tminus.web.render import bare_page, done

router = APIRouter()


def start_session(request: Request, visitor: Visitor, response: Response, cookie: str = SESSION_COOKIE) -> Response:
    response.set_cookie(
        cookie,
        credentials.issue(app_of(request).db, "session", visitor),
        # A copy is left behind when the browser closes.
        max_age=int(credentials.LIFETIMES["session"].total_seconds()) if cookie == SESSION_COOKIE else None,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


@router.get("/sign-in/{secret}")
@public
def sign_in(request: Request, secret: str) -> Response:
    db, response = app_of(request).db, RedirectResponse("/", 303)
    if visitor := credentials.holder(db, "link", secret, spend=True):
        response.delete_cookie(COPY_COOKIE)
        return start_session(request, visitor, response)
    if not credentials.holder(db, "session", request.cookies.get(SESSION_COOKIE, "")):
        raise HTTPException(401, "This link has been used, or has expired. `tminus link` prints a new one.")
    return response


def _end_sessions(visit: Visit, *cookies: str) -> Response:
    response = done(visit.request, "/")
    for cookie in cookies:
        credentials.holder(visit.app.db, "session", visit.request.cookies.get(cookie, ""), spend=True)
        response.delete_cookie(cookie)
    return response


@router.post("/sign-out")
@needs("read")
def sign_out(visit: Visit) -> Response:
    return _end_sessions(visit, COPY_COOKIE, SESSION_COOKIE)


@router.post("/leave-copy")
@needs("read")
def leave_copy(visit: Visit) -> Response:
    return _end_sessions(visit, COPY_COOKIE)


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
