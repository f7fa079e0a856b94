"""Who is asking, and whether they may. Sign-in is always on, on loopback too.

Every route passes through `admit`. One that declares nothing can be read by all of a store's people, and posted to
only by an owner. `@needs(...)` and `@public` say otherwise.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from tminus.app import App
from tminus.db import credentials
from tminus.db.credentials import Visitor
from tminus.db.database import Tx
from tminus.domain.rights import Right

SESSION_COOKIE = "tminus_session"
COPY_COOKIE = "tminus_copy"
"""A second session, on a rehearsal's copy. While it holds, the pages show the copy."""
_READING = ("GET", "HEAD")

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class SignedIn:
    request: Request
    app: App
    who: Visitor
    name: str
    by_token: bool

    def read(self) -> AbstractContextManager[Tx]:
        return self.app.db.read(self.who.store_id)


def app_of(request: Request) -> App:
    app: App = request.app.state.app
    return app


def needs(right: Right | None) -> Callable[[F], F]:
    def declare(endpoint: F) -> F:
        vars(endpoint)["needs"] = right
        return endpoint

    return declare


def public(endpoint: F) -> F:
    """Anybody may call it, so it checks for itself whatever stands in for a sign-in."""
    return needs(None)(endpoint)


def needed(endpoint: object, method: str) -> Right | None:
    return getattr(endpoint, "needs", "read" if method in _READING else "own")


def bearer(app: App, authorization: str) -> Visitor | None:
    """The holder of the token in an `Authorization` header."""
    scheme, _, token = authorization.partition(" ")
    return credentials.holder(app.db, "token", token.strip()) if scheme.lower() == "bearer" else None


def session_holder(request: Request, *cookies: str) -> Visitor | None:
    secrets = (request.cookies[name] for name in cookies if name in request.cookies)
    return next(filter(None, (credentials.holder(app_of(request).db, "session", each) for each in secrets)), None)


def admit(request: Request) -> SignedIn | None:
    right = needed(request.scope["endpoint"], request.method)
    if right is None:
        return None
    app, authorization = app_of(request), request.headers.get("authorization", "")
    by_token = authorization.lower().startswith("bearer")
    visitor = bearer(app, authorization) if by_token else session_holder(request, COPY_COOKIE, SESSION_COOKIE)
    if visitor is None:
        if by_token or request.url.path.startswith("/api/"):
            raise HTTPException(
                401, "Send a token that works: `tminus token` prints one.", {"www-authenticate": "Bearer"}
            )
        raise HTTPException(401, "You are signed out. Reload the page to sign in.")
    if not by_token and request.method not in _READING:
        refuse_cross_site(request)
        if request.headers.get("tminus-store", str(visitor.store_id)) != str(visitor.store_id):
            raise HTTPException(409, "You have gone to another store since this page was opened. Reload it.")
    visitor.must(right)
    who = replace(visitor, person=f"{visitor.person} ({'API' if by_token else 'web'})")
    return SignedIn(request, app, who, visitor.person, by_token)


def refuse_cross_site(request: Request) -> None:
    """A SameSite cookie is not enough: to it, every port of one host is the same site."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    # A proxy may have put its own Host on the request.
    ours = (request.headers.get("host"), urlsplit(str(app_of(request).config.public_url or "")).netloc or None)
    if site != "same-origin" if site else origin is not None and origin.partition("://")[2] not in ours:
        raise HTTPException(403, "That request came from another site, so it was not carried out.")


async def _signed_in(admitted: Annotated[SignedIn | None, Depends(admit)]) -> SignedIn:
    assert admitted, "a public route has no visitor"
    return admitted


Visit = Annotated[SignedIn, Depends(_signed_in)]
