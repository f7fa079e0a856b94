"""Other services' servers, their tools, and what came of approved calls."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from tminus.actions import outside_tools as actions
from tminus.db import outside_calls, outside_tools
from tminus.domain.outside import Mark, tracking_arguments
from tminus.web.access import Visit, needs
from tminus.web.forms import Text
from tminus.web.render import PAGE, done, page

router = APIRouter()


@router.get("/outside")
@needs("own")
def servers(visit: Visit) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "outside", servers=outside_tools.servers(tx), calls=outside_calls.latest(tx, PAGE))


@router.post("/outside")
def add(visit: Visit, name: Text = "", url: Text = "", key: Text = "", header: Text = "") -> Response:
    return done(visit.request, "/outside", actions.add_http_server(visit.app, visit.who, name, url, key, header))


@router.get("/outside/servers/{name}")
@needs("own")
def server(visit: Visit, name: str) -> Response:
    with visit.read() as tx:
        found, tools = outside_tools.server(tx, name), outside_tools.every(tx, name)
        can_track = {each.name for each in tools if tracking_arguments(each.schema, "", None)}
        tools.sort(key=lambda each: (not each.withdrawn, not each.read_only))
        return page(visit, tx, "outside_server", server=found, tools=tools, can_track=can_track)


@router.post("/outside/servers/{name}/refresh")
def refresh(visit: Visit, name: str) -> Response:
    return done(visit.request, None, actions.refresh_server(visit.app, visit.who, name))


@router.post("/outside/servers/{name}/remove")
def remove(visit: Visit, name: str) -> Response:
    return done(visit.request, "/outside", actions.remove_server(visit.app, visit.who, name))


@router.post("/outside/tools/{name}")
def mark(visit: Visit, name: str, mark: Annotated[Mark, Form()], version: Text, carrier: Text = "") -> Response:
    return done(visit.request, None, actions.mark_tool(visit.app, visit.who, name, mark, version, carrier))
