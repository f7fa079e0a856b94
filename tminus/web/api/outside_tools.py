from typing import Any

from fastapi.responses import Response

from tminus.actions import outside_tools as actions
from tminus.db import outside_calls, outside_tools
from tminus.domain.outside import Mark, OutsideTool
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, new_router, read

router = new_router("outside tools")


class NewServer(Arguments):
    name: str
    url: str
    key: str = ""
    header: str = ""
    """That carries the key. Without one, it goes as a bearer token."""


class Marking(Arguments):
    mark: Mark
    version: str
    """Of the tool as you read it."""
    carrier: str = ""


@router.get("/outside/servers", response_model=list[outside_tools.Server])
def list_outside_servers(visit: Visit) -> Response:
    return read(visit, outside_tools.servers)


@router.post("/outside/servers", response_model=str)
def add_outside_server(visit: Visit, given: NewServer) -> Response:
    """A server that is a program is added in the terminal only."""
    return answer(visit, actions.add_http_server(visit.app, visit.who, given.name, given.url, given.key, given.header))


@router.post("/outside/servers/{name}/refresh", response_model=str)
def refresh_outside_server(visit: Visit, name: str) -> Response:
    return answer(visit, actions.refresh_server(visit.app, visit.who, name))


@router.delete("/outside/servers/{name}", response_model=str)
def remove_outside_server(visit: Visit, name: str) -> Response:
    return answer(visit, actions.remove_server(visit.app, visit.who, name))


@router.get("/outside/tools", response_model=list[OutsideTool])
def list_outside_tools(visit: Visit, server: str | None = None) -> Response:
    return read(visit, lambda tx: outside_tools.every(tx, server))


@router.post("/outside/tools/{name}/mark", response_model=str)
def mark_outside_tool(visit: Visit, name: str, given: Marking) -> Response:
    return answer(visit, actions.mark_tool(visit.app, visit.who, name, given.mark, given.version, given.carrier))


@router.post("/outside/tools/{name}/call", response_model=actions.Used)
@needs("propose")
def call_outside_tool(visit: Visit, name: str, arguments: dict[str, Any]) -> Response:
    """A read-only tool is called at once. Any other becomes a proposal."""
    return answer(visit, actions.use_tool(visit.app, visit.who, name, arguments))


@router.get("/outside/calls", response_model=list[outside_calls.Call])
@needs("own")
def list_outside_calls(visit: Visit, limit: Limit = 100) -> Response:
    """Approved calls, the latest first."""
    return read(visit, lambda tx: outside_calls.latest(tx, limit))
