"""Every failure as a sentence: JSON for the API and for forms, and a page for a browser."""

import psycopg
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from tminus.domain.refusal import Conflict, NotFound, Refusal
from tminus.domain.rights import Forbidden
from tminus.web.render import bare_page, wants_json

_TITLES = {401: "Sign in", 403: "Not allowed", 404: "Not found"}


def explain(request: Request, error: Exception) -> Response:
    status, text = _cause(error)
    if wants_json(request):
        return JSONResponse({"detail": text}, status)
    return bare_page(
        "plain",
        status,
        title=_TITLES.get(status, "That did not work"),
        text=text,
        button=None,
        home=status != 401,
    )


def _cause(error: Exception) -> tuple[int, str]:
    match error:
        case Forbidden():
            return 403, str(error)
        case Refusal():
            return 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 422, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case psycopg.DataError() | UnicodeError():
            return 422, "A value in the request is out of range, or holds a character that text cannot."
        case psycopg.OperationalError():
            return 503, "The database did not answer. Look at the inbox before you try again."
    return 500, "T-Minus failed at this. Its log has the cause."
