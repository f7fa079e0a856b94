"""The status page, and where notifications go."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from tminus.actions import attention, connections
from tminus.db import services
from tminus.tools.health import get_health
from tminus.tools.status import get_status
from tminus.web.access import Visit, app_of, needs, public
from tminus.web.forms import Text
from tminus.web.render import done, page

router = APIRouter()


@router.get("/status")
def status(visit: Visit) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "status", status=get_status(tx), findings=get_health(tx))


@router.get("/notifications")
@needs("own")
def notifications(visit: Visit) -> Response:
    with visit.read() as tx:
        chats = [each for each in services.every(tx) if each.kind == "chat"]
        feed = attention.feed_address(tx, str(visit.request.base_url))
        return page(visit, tx, "notifications", chats=chats, feed=feed, has_links=bool(tx.public_url))


@router.post("/notifications/chat")
def connect_chat(visit: Visit, url: Text = "") -> Response:
    return done(visit.request, "/notifications", attention.connect_chat(visit.app, visit.who, url))


@router.post("/notifications/chat/{service_id}/remove")
def remove_chat(visit: Visit, service_id: int) -> Response:
    return done(visit.request, "/notifications", connections.disconnect(visit.app, visit.who, service_id))


@router.post("/notifications/feed")
def set_feed(visit: Visit, on: Text = "") -> Response:
    return done(visit.request, "/notifications", attention.set_feed(visit.app, visit.who, bool(on)))


@router.get("/feed/{secret}.ics")
@public
def feed(request: Request, secret: str) -> Response:
    return Response(attention.read_feed(app_of(request), secret), media_type="text/calendar")
