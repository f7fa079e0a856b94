"""The pages at which somebody who is not signed in chooses a password. Opening one uses no link up."""

from fastapi import APIRouter, BackgroundTasks, Request
from fastapi.responses import Response

from tminus.actions import accounts
from tminus.db import members
from tminus.web.access import app_of, public, refuse_cross_site
from tminus.web.forms import Text
from tminus.web.render import bare_page, done
from tminus.web.sessions import keep_session, place_of

router = APIRouter()


@router.get("/join/{secret}")
@public
def invitation(request: Request, secret: str) -> Response:
    app = app_of(request)
    invited, email = accounts.addressee(app, "invitation", secret)
    with app.db.read(invited.store_id) as tx:
        member = members.get(tx, email)
    return bare_page("join", store=tx.store, member=member, known=accounts.has_password(app, email))


@router.post("/join/{secret}")
@public
def join(request: Request, secret: str, name: Text = "", password: Text = "") -> Response:
    refuse_cross_site(request)
    session = accounts.join(app_of(request), secret, name, password, place_of(request))
    return keep_session(request, session, done(request, "/", "Welcome. From now on, sign in with your password."))


@router.get("/recover")
@public
def forgotten(asked: bool = False) -> Response:
    return bare_page("forgotten", asked=asked)


@router.post("/recover")
@public
def ask_for_a_link(request: Request, afterwards: BackgroundTasks, email: Text = "") -> Response:
    """Answers before it looks, so that neither the answer nor its delay tells who has an account."""
    refuse_cross_site(request)
    app = app_of(request)
    afterwards.add_task(accounts.mail_recovery_link, app, accounts.allow_recovery_mail(app, email, place_of(request)))
    return done(request, "/recover?asked=1")


@router.get("/recover/{secret}")
@public
def new_password(request: Request, secret: str) -> Response:
    return bare_page("recover", email=accounts.addressee(app_of(request), "recovery", secret)[1])


@router.post("/recover/{secret}")
@public
def recover(request: Request, secret: str, password: Text = "") -> Response:
    refuse_cross_site(request)
    session = accounts.recover(app_of(request), secret, password)
    return keep_session(request, session, done(request, "/account", "Your password is changed. Check your tokens."))
