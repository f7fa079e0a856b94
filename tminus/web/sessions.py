"""A session's cookie, and where a request came from."""

from functools import lru_cache
from ipaddress import ip_network
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import Response

from tminus.db import credentials
from tminus.db.credentials import Visitor
from tminus.domain.addresses import read_address
from tminus.web.access import COPY_COOKIE, SESSION_COOKIE, app_of


def start_session(request: Request, visitor: Visitor, response: Response, cookie: str = SESSION_COOKIE) -> Response:
    return keep_session(request, credentials.issue(app_of(request).db, "session", visitor), response, cookie)


def keep_session(request: Request, secret: str, response: Response, cookie: str = SESSION_COOKIE) -> Response:
    """It takes the place of the one that the browser had."""
    end_sessions(request, response, *{COPY_COOKIE, cookie})
    response.set_cookie(
        cookie,
        secret,
        # A copy is left behind when the browser closes.
        max_age=int(credentials.LIFETIMES["session"].total_seconds()) if cookie == SESSION_COOKIE else None,
        httponly=True,
        samesite="lax",
        secure=is_https(request),
    )
    return response


def end_sessions(request: Request, response: Response, *cookies: str) -> Response:
    for cookie in filter(request.cookies.__contains__, cookies):
        credentials.holder(app_of(request).db, "session", request.cookies[cookie], spend=True)
        response.delete_cookie(cookie)
    return response


def is_https(request: Request) -> bool:
    """A form's origin says so even when the proxy does not."""
    return request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://")


def place_of(request: Request) -> str:
    return _place(request.client.host if request.client else "")


@lru_cache(10_000)
def _place(host: str) -> str:
    """One household has a whole /64 of IPv6 addresses."""
    try:
        address = read_address(host)
    except ValueError:
        return host
    return str(address if address.version == 4 else ip_network((address, 64), strict=False))


def own_path(typed: str) -> str:
    """Whatever it is given, a path on this site."""
    return "/" + quote(typed, safe="/?&=%#+,:").lstrip("/")
