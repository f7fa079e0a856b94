"""A platform's word that something has changed. It is never read: it only brings the next reading forward."""

from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import Response

from tminus.db import services
from tminus.scheduler.platform.job import webhook_url
from tminus.scheduler.platform.link import open_platform
from tminus.web.access import app_of, public

router = APIRouter()


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post("/webhooks/{store_id}")
@public
def hear(request: Request, store_id: int, body: Annotated[bytes, Depends(_body)]) -> Response:
    # WooCommerce tries a new webhook with this, unsigned, and takes any refusal for a failure.
    if body.startswith(b"webhook_id="):
        return Response()
    with app_of(request).db.write(store_id) as tx:
        if service := services.find(tx, "platform"):
            with closing(open_platform(tx, service)) as platform:
                if platform.is_genuine(webhook_url(tx), request.headers, body):
                    services.note(tx, service, heard=True)
                    services.poke(tx)
                    return Response()
    raise HTTPException(401, "The signature is not the platform's.")
