"""A store's people, and one's own account with its tokens."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form
from fastapi.responses import Response

from tminus.actions import accounts, people, tokens
from tminus.db import accounts as stored_accounts
from tminus.db import credentials, members, stores
from tminus.db.database import Tx
from tminus.domain.rights import Forbidden, Right, Role
from tminus.web.access import COPY_COOKIE, SESSION_COOKIE, SignedIn, Visit, needs
from tminus.web.forms import Text
from tminus.web.render import done, page
from tminus.web.sessions import end_sessions, is_https, keep_session, place_of

_SHOWN_ONCE = "tminus_shown_once"


def _in_person(visit: Visit) -> None:
    """A token that could make tokens or invite people would outlive its revocation."""
    if visit.by_token:
        raise Forbidden("People and tokens are managed in the browser or the terminal, and not with a token.")
    if visit.request.method != "GET":
        with visit.read() as tx:
            people.refuse_on_a_copy(tx)


router = APIRouter(dependencies=[Depends(_in_person)])


def _show_once(visit: SignedIn, path: str, message: str, secret: str) -> Response:
    response = done(visit.request, path, message)
    secure = is_https(visit.request)
    response.set_cookie(_SHOWN_ONCE, secret, 60, path=path, secure=secure, httponly=True, samesite="strict")
    return response


def _page(visit: SignedIn, tx: Tx, name: str, **values: object) -> Response:
    secret = visit.request.cookies.get(_SHOWN_ONCE)
    response = page(visit, tx, name, secret=secret, me=visit.who.email, **values)
    if secret:
        response.delete_cookie(_SHOWN_ONCE, visit.request.url.path)
    return response


@router.get("/people")
@needs("own")
def people_page(visit: Visit) -> Response:
    with visit.read() as tx:
        return _page(
            visit, tx, "people", people=members.every(tx), invited=credentials.invited(tx, visit.app.db.clock())
        )


@router.post("/people")
def invite(
    visit: Visit, role: Annotated[Role, Form()], email: Text = "", name: Text = "", limit: Text = ""
) -> Response:
    here = visit.request.headers.get("origin") or str(visit.request.base_url).rstrip("/")
    invited = people.invite(visit.app, visit.who, here, email, role, limit, name)
    return _show_once(visit, "/people", invited.outcome, invited.link)


@router.post("/people/change")
def change_role(visit: Visit, role: Annotated[Role, Form()], email: Text = "", limit: Text = "") -> Response:
    outcome = people.change_role(visit.app, visit.who, email, role, limit if role == "approver" else "")
    return done(visit.request, "/account" if email == visit.who.email else "/people", outcome)


@router.post("/people/remove")
def remove(visit: Visit, email: Text = "") -> Response:
    return done(visit.request, "/people", people.remove(visit.app, visit.who, email))


@router.get("/account")
def account(visit: Visit) -> Response:
    app, who = visit.app, visit.who
    with app.db.connection() as conn:
        theirs = {each.store_id for each in stored_accounts.memberships(conn, who.email or "")} - {who.store_id}
    others = {key: name for key, name in stores.names(app.db).items() if key in theirs} if theirs else {}
    listed = tokens.list_tokens(app, who)
    with visit.read() as tx:
        return _page(visit, tx, "account", member=members.find(tx, who.email or ""), others=others, tokens=listed)


@router.post("/account/password")
@needs("read")
def change_password(visit: Visit, old: Text = "", password: Text = "") -> Response:
    secret = accounts.change_password(visit.app, visit.who, old, password, place_of(visit.request))
    message = "Your password is changed, and you are signed out everywhere else."
    return keep_session(visit.request, secret, done(visit.request, "/account", message))


@router.post("/account/sign-out")
@needs("read")
def sign_out_everywhere(visit: Visit) -> Response:
    with visit.app.db.connection() as conn:
        stored_accounts.end_sessions(conn, visit.who.email or "")
    return end_sessions(visit.request, done(visit.request, "/sign-in"), COPY_COOKIE, SESSION_COOKIE)


@router.post("/account/tokens")
@needs("read")
def create_token(
    visit: Visit, scope: Annotated[Right, Form()], label: Text = "", days: Annotated[int, Form()] = tokens.LONGEST_DAYS
) -> Response:
    secret = tokens.create_token(visit.app, visit.who, replace(visit.who, person=visit.name), scope, label, days)
    return _show_once(visit, "/account", "Copy the token now. It is not shown again.", secret)


@router.post("/account/tokens/{token_id}/revoke")
@needs("read")
def revoke_token(visit: Visit, token_id: int) -> Response:
    return done(visit.request, "/account", tokens.revoke_token(visit.app, visit.who, token_id))
