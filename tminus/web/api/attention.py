from dataclasses import dataclass

from fastapi.responses import Response

from tminus.actions import attention
from tminus.tools.health import Finding, get_health
from tminus.web.access import Visit, needs
from tminus.web.api.answers import new_router, read

router = new_router("attention")


@dataclass(frozen=True)
class Feed:
    url: str | None


@router.get("/health", response_model=list[Finding])
def get_store_health(visit: Visit) -> Response:
    return read(visit, get_health)


@router.get("/feed", response_model=Feed)
@needs("own")
def get_feed(visit: Visit) -> Response:
    """The secret address of the calendar of deadlines."""
    return read(visit, lambda tx: Feed(attention.feed_address(tx, str(visit.request.base_url))))


@router.post("/feed", response_model=Feed)
def renew_feed(visit: Visit) -> Response:
    """The old address stops working."""
    attention.set_feed(visit.app, visit.who, True)
    return get_feed(visit)


@router.delete("/feed", response_model=Feed)
def revoke_feed(visit: Visit) -> Response:
    attention.set_feed(visit.app, visit.who, False)
    return get_feed(visit)
