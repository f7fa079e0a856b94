"""Who a shopper is. They have no account: an agent has its cart's id, and a browser has a cookie."""

import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

import anyio
from fastapi import Depends, Path, Request
from fastapi.responses import Response

from tminus.db.shop.events import Via
from tminus.domain.refusal import Refusal
from tminus.storefront.steps import Page
from tminus.storefront.trip import Shopper, is_key, new_key
from tminus.web.access import app_of, refuse_cross_site
from tminus.web.sessions import place_of

StoreId = Annotated[int, Path(ge=1, lt=2**31)]
_COOKIE, _A_YEAR = "tminus_shopper", 365 * 24 * 3600

# However many shoppers are at the page, the merchant's pages keep their threads and their connections.
_seats = anyio.Semaphore(12)


def origin_of(request: Request) -> str:
    return f"{request.scope['scheme']}://{request.headers['host']}"


def shopper_of(request: Request, store_id: int, cart_id: str, via: Via) -> Shopper:
    visitor = hashlib.sha256(f"{store_id} {place_of(request)}".encode()).hexdigest()[:12]
    return Shopper(store_id, cart_id, via, visitor, origin_of(request))


@dataclass(frozen=True)
class Browser:
    request: Request
    page: Page
    key: str

    @property
    def home(self) -> str:
        return f"/shop/{self.page.shopper.store_id}"

    def remembered(self, response: Response, cart_id: str | None = None) -> Response:
        value, secure = f"{self.key}.{cart_id or self.page.shopper.cart_id}", self.request.url.scheme == "https"
        response.set_cookie(_COOKIE, value, _A_YEAR, path=self.home, secure=secure, httponly=True, samesite="lax")
        return response


async def _seated() -> AsyncIterator[None]:
    async with _seats:
        yield


async def _browser(
    request: Request, store_id: StoreId, _seat: Annotated[None, Depends(_seated, scope="function")]
) -> Browser:
    key, _, cart_id = request.cookies.get(_COOKIE, "").partition(".")
    known = is_key(key) and is_key(cart_id)
    if request.method != "GET":
        refuse_cross_site(request)
        if not known:
            raise Refusal("The shop needs a cookie to keep your cart. Allow it, and reload the page.")
    if not known:
        key, cart_id = new_key(), new_key()
    return Browser(request, Page(app_of(request), shopper_of(request, store_id, cart_id, "manual"), key), key)


AtPage = Annotated[Browser, Depends(_browser)]
