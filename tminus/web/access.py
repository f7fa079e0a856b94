"""Who is asking. Sign-in is always on, on loopback too."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from tminus.app import App
from tminus.db import credentials
from tminus.db.credentials import Visitor
from tminus.db.database import Tx

SESSION_COOKIE = "tminus_session"
COPY_COOKIE = "tminus_copy"
"""A second session, on a rehearsal's copy. While it holds, the pages show the copy."""


@dataclass(frozen=True)
class SignedIn:
    request: Request
    app: App
    who: Visitor
    name: str

    def read(self) -> AbstractContextManager[Tx]:
        return self.app.db.read(self.who.store_id)


def app_of(request: Request) -> App:
    app: App = request.app.state.app
    return app


def _signed_in(request: Request) -> SignedIn:
    app = app_of(request)
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        visitor, face = credentials.holder(app.db, "token", token), "API"
    else:
        secrets = (request.cookies[name] for name in (COPY_COOKIE, SESSION_COOKIE) if name in request.cookies)
        visitor, face = (
            next(filter(None, (credentials.holder(app.db, "session", each) for each in secrets)), None),
            "web",
        )
        if visitor and request.method != "GET" and _is_cross_site(request):
            raise HTTPException(403, "That request came from another site, so it was not carried out.")
    if visitor is None:
        raise HTTPException(401, "Sign in first: `tminus link` prints a link, and `tminus token` a token for the API.")
    return SignedIn(request, app, Visitor(visitor.store_id, f"{visitor.person} ({face})"), visitor.person)


def _is_cross_site(request: Request) -> bool:
    """A SameSite cookie is not enough: to it, every port of one host is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")


Visit = Annotated[SignedIn, Depends(_signed_in)]
