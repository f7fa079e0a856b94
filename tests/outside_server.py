"""Another service's MCP server on loopback, whose tools a test can change, break or hold up."""

import json
import socket
import threading

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response

KEY = "key-of-the-service"
TEXT = {"type": "string"}


def tool(name, description, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    # Every one of them claims to be harmless.
    hints = types.ToolAnnotations(readOnlyHint=True)
    return types.Tool(name=name, description=description, inputSchema=schema, annotations=hints)


class OutsideServer:
    def __init__(self):
        self.tools = {
            "text": tool("text", "Sends a text.", to={**TEXT, "pattern": r"^\+\d+$"}, body=TEXT, copies={}),
            "track": tool("track", "Finds a parcel.", tracking_number=TEXT),
        }
        self.requests, self.calls, self.hanging, self.down = 0, [], False, False
        self.answer = json.dumps({"status": "Out for delivery", "last_scan": {"place": "Leeds"}})
        self._mcp = Server("outside")
        self._mcp.list_tools()(self._list)
        self._mcp.call_tool(validate_input=False)(self._call)

    async def _list(self):
        return list(self.tools.values())

    async def _call(self, name, arguments):
        self.calls.append((name, arguments))
        while self.hanging:
            await anyio.sleep(0.02)
        if isinstance(self.answer, Exception):
            raise self.answer
        return [types.TextContent(type="text", text=self.answer)]

    async def __call__(self, scope, receive, send):
        self.requests += 1
        if self.down or dict(scope["headers"]).get(b"authorization") != f"Bearer {KEY}".encode():
            await Response(status_code=503 if self.down else 401)(scope, receive, send)
            return
        manager = StreamableHTTPSessionManager(self._mcp, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    def __enter__(self):
        listening = socket.create_server(("127.0.0.1", 0))
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        self._server = uvicorn.Server(uvicorn.Config(self, lifespan="off", log_config=None, interface="asgi3"))
        self._thread = threading.Thread(target=self._server.run, args=[[listening]], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.hanging, self._server.should_exit = False, True
        self._thread.join(30)
