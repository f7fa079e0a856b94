"""The in-store display. Its address holds a key, so that a screen on the shop floor needs no sign-in."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response

from tminus.db.shop import terms
from tminus.domain.refusal import NotFound, Refusal
from tminus.storefront import views
from tminus.storefront.trip import Trip, new_key, shopping
from tminus.web.access import app_of, public
from tminus.web.render import template
from tminus.web.shop_pages import about, shop_page
from tminus.web.shoppers import StoreId, shopper_of

router = APIRouter(prefix="/shop/{store_id}/display/{key}")

_EVERY_SECONDS = 0.5
Category = Annotated[str, Query(max_length=100)]


@contextmanager
def _watching(request: Request, store_id: int, key: str) -> Iterator[Trip]:
    with shopping(app_of(request), shopper_of(request, store_id, new_key(), "manual")) as trip:
        if not secrets.compare_digest(key.encode(), terms.get(trip.tx).display_key.encode()):
            raise NotFound("This is not the display's address. The shop's owner finds it under Shop.")
        yield trip


@router.get("")
@public
def display(request: Request, store_id: StoreId, key: str, category: Category = "") -> Response:
    with _watching(request, store_id, key) as trip:
        return shop_page(trip, "shop_display", shown=views.display(trip, category))


@router.get("/live")
@public
def live(request: Request, store_id: StoreId, key: str, category: Category = "") -> Response:
    from sse_starlette import EventSourceResponse

    def tiles() -> str:
        with _watching(request, store_id, key) as trip:
            return template("shop_display_tiles").render(about(trip), shown=views.display(trip, category))

    async def changes(html: str) -> AsyncIterator[str]:
        sent = None
        # When the shop closes the stream ends, and the screen goes on trying.
        with suppress(Refusal):
            while True:
                if html != sent:
                    yield (sent := html)
                await asyncio.sleep(_EVERY_SECONDS)
                html = await run_in_threadpool(tiles)

    return EventSourceResponse(changes(tiles()))
