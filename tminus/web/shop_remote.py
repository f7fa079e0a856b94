"""The shop for remote agents: its MCP server, and the profile by which UCP finds it."""

import asyncio
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, RedirectResponse, Response
from pydantic_core import to_json

from tminus.app import App
from tminus.db import stores
from tminus.db.shop import terms
from tminus.domain.refusal import NotFound, Refusal
from tminus.storefront import ucp
from tminus.storefront.calls import Call
from tminus.storefront.catalogue import INSTRUCTIONS, offered_tools
from tminus.storefront.line import Line
from tminus.storefront.trip import Shopper, is_key, new_key, shopping
from tminus.web.access import app_of, public
from tminus.web.mcp_transport import McpResponse, caller_of
from tminus.web.shoppers import StoreId, shopper_of

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

T = TypeVar("T")

router = APIRouter()


async def _in_thread(line: Line, work: Callable[[App, Shopper], T], shopper: Shopper) -> T:
    return await asyncio.wrap_future(line.threads.submit(work, line.app, shopper))


@cache
def shop_server() -> "Server[Any, Any]":
    from mcp import McpError, types
    from mcp.server.lowlevel import NotificationOptions, Server

    class Changing(Server[Any, Any]):
        def get_capabilities(self, _: Any, experimental: Any) -> types.ServerCapabilities:
            return super().get_capabilities(NotificationOptions(tools_changed=True), experimental)

    server = Changing("tminus-shop", "1", INSTRUCTIONS)

    async def list_tools(_: types.ListToolsRequest) -> types.ServerResult:
        line, shopper = caller_of(server)
        try:
            offered = await _in_thread(line, offered_tools, shopper)
        except Refusal as refusal:
            raise McpError(types.ErrorData(code=types.INVALID_REQUEST, message=str(refusal))) from None
        return types.ServerResult(types.ListToolsResult(tools=[types.Tool(**each.described) for each in offered]))

    async def call(request: types.CallToolRequest) -> types.ServerResult:
        (line, shopper), asked, context = caller_of(server), request.params, server.request_context
        answer = await asyncio.wrap_future(line.join(Call(shopper, asked.name, asked.arguments)))
        if answer.tools_changed:
            changed = types.ServerNotification(types.ToolListChangedNotification())
            await context.session.send_notification(changed, context.request_id)
        text = types.TextContent(type="text", text=to_json(answer.result).decode())
        return types.ServerResult(types.CallToolResult(content=[text], structuredContent=answer.result))

    # The SDK's decorators keep one list of tools for all callers, and here each has their own.
    server.request_handlers |= {types.ListToolsRequest: list_tools, types.CallToolRequest: call}
    return server


@router.post("/shop/{store_id}/mcp")
@public
async def shop_mcp(request: Request, store_id: StoreId) -> Response:
    """The session's id is its cart's. `?cart=` names the cart of a shopper who has given their agent that address."""
    given = (request.query_params.get("cart", ""), request.headers.get("mcp-session-id", ""))
    cart_id = next(filter(is_key, given), None)
    line, shopper = request.app.state.line, shopper_of(request, store_id, cart_id or new_key(), "remote")
    if not is_key(given[1]):
        # A new session learns at once that the shop is closed.
        await _in_thread(line, shop_url, shopper)
    return McpResponse(request, shop_server(), (line, shopper), stream=True, session=shopper.cart_id)


def shop_url(app: App, shopper: Shopper) -> str:
    with shopping(app, shopper) as trip:
        return trip.shop_url


@router.get("/shop/{store_id}/.well-known/ucp")
@public
def shop_profile(request: Request, store_id: StoreId) -> Response:
    profile = ucp.profile(shop_url(app_of(request), shopper_of(request, store_id, new_key(), "remote")))
    return JSONResponse(profile, headers={"cache-control": "public, max-age=60", "access-control-allow-origin": "*"})


def store_at(request: Request) -> int:
    """The shop whose own address this is, or else the only one. The demo steps aside for a store of the merchant's."""
    db, host = app_of(request).db, request.headers["host"].lower()
    shops, real = terms.open_stores(db), stores.names(db, demo=False)
    own = [key for key, url in shops.items() if url and urlsplit(url).netloc == host]
    found = own or ([key for key in shops if key in real] if real else list(shops)[:1])
    if len(found) != 1:
        raise NotFound(
            "Several shops are open here. Each is at /shop/ and its number." if found else "No shop is open."
        )
    return found[0]


@router.get("/.well-known/ucp")
@public
def profile(request: Request) -> Response:
    return shop_profile(request, store_at(request))


@router.get("/shop")
@public
def the_shop(request: Request) -> Response:
    return RedirectResponse(f"/shop/{store_at(request)}")
