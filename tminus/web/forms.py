"""Reading a form, and where to go after it."""

from typing import Annotated

from fastapi import Depends, Form, Query, Request
from fastapi.responses import Response

from tminus.actions.decisions import Decided
from tminus.web.access import SignedIn
from tminus.web.render import done

MOST_FIELDS = 20_000


async def _fields(request: Request) -> dict[str, str]:
    return {
        name: value for name, value in (await request.form(max_fields=MOST_FIELDS)).items() if isinstance(value, str)
    }


Fields = Annotated[dict[str, str], Depends(_fields)]
Text = Annotated[str, Form()]
Skip = Annotated[int, Query(ge=0, le=10**8)]
Before = Annotated[int | None, Query(ge=0, lt=2**62)]


def after(visit: SignedIn, decided: Decided, otherwise: str | None = "/") -> Response:
    """On to the proposal that now waits, if one does."""
    return done(visit.request, f"/proposals/{decided.waiting}" if decided.waiting else otherwise, decided.outcome)
