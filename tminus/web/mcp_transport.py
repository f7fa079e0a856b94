"""An MCP server over streamable HTTP, as the answer of an ordinary route.

The route finds out who is calling, as any other does, and leaves the body unread. Nothing is kept between requests,
so any web process can answer any of them. There is no stream to GET and no session to DELETE: route POST alone.
"""

from typing import TYPE_CHECKING, Any

from fastapi import Request
from fastapi.responses import Response
from starlette.types import Message, Receive, Scope, Send

from tminus.web.access import refuse_cross_site

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

_CALLER = "tminus.mcp_caller"


class McpResponse(Response):
    """With `stream`, a tool can send notifications ahead of its result. A `session` goes back as Mcp-Session-Id."""

    def __init__(
        self, request: Request, server: "Server[Any, Any]", caller: object, stream: bool = False, session: str = ""
    ) -> None:
        refuse_cross_site(request)
        super().__init__()
        self._server, self._caller, self._stream, self._session = server, caller, stream, session

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        async def with_session(message: Message) -> None:
            if self._session and message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"mcp-session-id", self._session.encode())]
            await send(message)

        manager = StreamableHTTPSessionManager(self._server, json_response=not self._stream, stateless=True)
        async with manager.run():
            await manager.handle_request({**scope, _CALLER: self._caller}, receive, with_session)


def caller_of(server: "Server[Any, Any]") -> Any:
    """Inside a handler of `server`: the caller that the route gave."""
    request: Any = server.request_context.request
    return request.scope[_CALLER]
