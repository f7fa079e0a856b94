"""The merchant's MCP server, over streamable HTTP."""

from functools import cache
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from tminus.web.access import Visit, needs
from tminus.web.mcp_transport import McpResponse, caller_of

router = APIRouter()


@cache
def _server() -> Any:
    from tminus.assistant.mcp_server import build

    return build(caller_of)


@router.post("/mcp")
@needs("read")
def merchant_mcp(visit: Visit) -> Response:
    # An agent that held a deciding token could take it to the API, and approve there.
    if not visit.by_token or visit.who.may("decide"):
        raise HTTPException(403, "An agent needs a token that cannot approve: `tminus token --scope propose`.")
    return McpResponse(visit.request, _server(), (visit.app, visit.who))
