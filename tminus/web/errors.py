"""Every failure as a sentence: JSON for the API and for forms, and a page for a browser."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import psycopg
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from tminus.domain.refusal import Conflict, NotFound, Refusal
from tminus.domain.rights import Forbidden, TooManyTries, Unproven
from tminus.web.render import bare_page, wants_json
from tminus.web.sessions import own_path

_TITLES = {403: "Not allowed", 404: "Not found"}


def explain(request: Request, error: Exception) -> Response:
    status, text = _cause(error)
    if wants_json(request):
        response: Response = JSONResponse({"detail": text}, status)
    elif status == 401:
        response = bare_page("sign_in", status, next=_way_back(request), text=text * isinstance(error, Unproven))
    else:
        title = _TITLES.get(status, "That did not work")
        has_inbox = not request.url.path.startswith("/shop")
        response = bare_page("plain", status, title=title, text=text, button=None, home=has_inbox)
    if isinstance(error, TooManyTries):
        response.headers["retry-after"] = str(error.seconds)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _way_back(request: Request) -> str:
    """The page that was asked for, or the one that a form was on. A link that has failed would fail again."""
    url = urlsplit(str(request.url) if request.method == "GET" else request.headers.get("referer", ""))
    is_door = url.path.startswith(("/sign-in", "/join/", "/recover", "/start/"))
    return "/" if is_door else own_path(f"{url.path}?{url.query}" if url.query else url.path)


def _fault(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']}."
    return f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}."


def _cause(error: Exception) -> tuple[int, str]:
    match error:
        case Unproven():
            return 401, str(error)
        case TooManyTries():
            return 429, str(error)
        case Forbidden():
            return 403, str(error)
        case Refusal():
            return 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 422, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, " ".join(map(_fault, error.errors()))
        case psycopg.DataError() | UnicodeError():
            return 422, "A value in the request is out of range, or holds a character that text cannot."
        case psycopg.OperationalError():
            return 503, "The database did not answer. Look at the inbox before you try again."
    return 500, "T-Minus failed at this. Its log has the cause."
