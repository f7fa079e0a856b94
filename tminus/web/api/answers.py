"""What all of the API's routes share."""

from collections.abc import Callable
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Security
from fastapi.responses import Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict

from tminus.actions.documents import to_json
from tminus.db.database import Tx
from tminus.web.access import SignedIn


class Refused(BaseModel):
    detail: str


class Told(BaseModel):
    outcome: str


def new_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/api",
        tags=[tag],
        dependencies=[Security(HTTPBearer(auto_error=False))],
        responses={status: {"model": Refused} for status in (401, 403, 404, 409, 422)},
        generate_unique_id_function=lambda route: route.name,
    )


Limit = Annotated[int, Query(ge=1, le=100_000)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def read(visit: SignedIn, query: Callable[[Tx], object]) -> Response:
    with visit.read() as tx:
        return Response(to_json(query(tx), tx.store.zone), media_type="application/json")


def answer(visit: SignedIn, value: object) -> Response:
    return read(visit, lambda _: value)


def tell(visit: SignedIn, outcome: str) -> Response:
    return answer(visit, Told(outcome=outcome))


def as_download(name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
