from decimal import Decimal
from typing import Annotated

from fastapi import Body
from fastapi.responses import Response
from pydantic import StrictBool

from tminus.actions import sales, stores
from tminus.actions.decisions import Decided
from tminus.db import audit, mail
from tminus.db.due import Failing
from tminus.domain.letter import Letter
from tminus.domain.settings import StoreSettings
from tminus.tools.status import StoreStatus, get_status
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Limit, answer, new_router, read

router = new_router("store")


@router.get("/status", response_model=StoreStatus)
def get_store_status(visit: Visit) -> Response:
    return read(visit, get_status)


@router.post("/retry/{work_id}", response_model=Failing | None)
@needs("decide")
def retry_work(visit: Visit, work_id: str) -> Response:
    """Answers with the failure, if it is still there."""
    return answer(visit, stores.retry(visit.app, visit.who, work_id))


@router.get("/audit", response_model=list[audit.Entry])
def list_audit(visit: Visit, before: int | None = None, limit: Limit = 100) -> Response:
    return read(visit, lambda tx: audit.latest(tx, before, limit))


@router.get("/mail", response_model=list[mail.Message])
def list_messages(visit: Visit, before: int | None = None, limit: Limit = 100) -> Response:
    return read(visit, lambda tx: mail.latest(tx, before, limit))


@router.get("/mail/{message_id}", response_model=Letter)
def get_message(visit: Visit, message_id: int) -> Response:
    return read(visit, lambda tx: mail.letter(tx, mail.get(tx, message_id).id))


@router.post("/mail/{message_id}/stop", response_model=Decided)
@needs("decide")
def stop_sending(visit: Visit, message_id: int) -> Response:
    return answer(visit, sales.stop_sending(visit.app, visit.who, message_id))


@router.get("/settings", response_model=StoreSettings)
def get_settings(visit: Visit) -> Response:
    return read(visit, lambda tx: tx.store.settings)


@router.patch("/settings", response_model=StoreSettings)
def change_settings(visit: Visit, given: Annotated[dict[str, str | StrictBool | Decimal | None], Body()]) -> Response:
    """`null` brings back a default."""
    typed = {name: "" if value is None else str(value) for name, value in given.items()}
    return answer(visit, stores.change_settings(visit.app, visit.who, typed))
