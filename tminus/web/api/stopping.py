from fastapi.responses import Response

from tminus.actions import stopping
from tminus.actions.stopping import Stopped
from tminus.web.access import Visit, needs
from tminus.web.api.answers import answer, new_router, read

router = new_router("stop")


@router.get("/stop", response_model=Stopped)
def get_stop(visit: Visit) -> Response:
    return read(visit, stopping.get_stop)


@router.post("/stop", response_model=Stopped)
@needs("propose")
def stop_store(visit: Visit) -> Response:
    """No mail, order or new price goes out until the store is resumed. Running sales still end."""
    return answer(visit, stopping.stop_store(visit.app, visit.who))


@router.post("/resume", response_model=Stopped)
@needs("decide")
def resume_store(visit: Visit) -> Response:
    """Answers with what is still held, because it has waited too long or may have gone out already."""
    return answer(visit, stopping.resume_store(visit.app, visit.who))


@router.post("/held/{held_id}/send", response_model=Stopped)
@needs("decide")
def send_held(visit: Visit, held_id: str) -> Response:
    return answer(visit, stopping.send_held(visit.app, visit.who, held_id))


@router.post("/held/{held_id}/drop", response_model=Stopped)
@needs("decide")
def drop_held(visit: Visit, held_id: str) -> Response:
    return answer(visit, stopping.drop_held(visit.app, visit.who, held_id))
