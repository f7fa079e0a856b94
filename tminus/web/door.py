"""The pages that need no session: signing in, and unsubscribing."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from tminus.db import campaigns, credentials
from tminus.domain.refusal import NotFound
from tminus.web.access import SESSION_COOKIE, Visit, app_of
from tminus.web.render import bare_page, done

router = APIRouter()


@router.get("/sign-in/{secret}")
def sign_in(request: Request, secret: str) -> Response:
    db, response = app_of(request).db, RedirectResponse("/", 303)
    if visitor := credentials.holder(db, "link", secret, spend=True):
        response.set_cookie(
            SESSION_COOKIE,
            credentials.issue(db, "session", visitor),
            max_age=int(credentials.LIFETIMES["session"].total_seconds()),
            httponly=True,
            samesite="lax",
            secure=request.url.scheme == "https",
        )
    elif not credentials.holder(db, "session", request.cookies.get(SESSION_COOKIE, "")):
        raise HTTPException(401, "This link has been used, or has expired. `tminus link` prints a new one.")
    return response


@router.post("/sign-out")
def sign_out(visit: Visit) -> Response:
    credentials.holder(visit.app.db, "session", visit.request.cookies.get(SESSION_COOKIE, ""), spend=True)
    return done(visit.request, "/")


@router.get("/unsubscribe/{store_id}/{customer_id}/{token}")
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
def unsubscribe(request: Request, store_id: int, customer_id: int, token: str) -> Response:
    with app_of(request).db.write(store_id) as tx:
        if not campaigns.unsubscribe(tx, customer_id, token):
            raise NotFound("This link is not complete. Open it again from the mail.")
    return bare_page(
        "plain",
        title="Unsubscribed",
        text=f"{tx.store.name} will send you no more offers.",
        button=None,
        home=False,
    )
