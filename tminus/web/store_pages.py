"""The audit log, the outbox, the settings and downloads."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse, Response

from tminus.actions import sales, stores, uploads
from tminus.db import audit, mail
from tminus.domain.refusal import Refusal
from tminus.web.access import Visit, needs
from tminus.web.forms import Fields, Text, after
from tminus.web.render import PAGE, done, letter_page, page
from tminus.web.setting_fields import GROUPS

router = APIRouter()


@router.get("/live")
def live(visit: Visit) -> Response:
    with visit.read() as tx:
        return PlainTextResponse(audit.version(tx))


@router.get("/audit")
def audit_log(visit: Visit, before: int | None = None) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "audit", entries=audit.latest(tx, before, PAGE + 1))


@router.get("/mail")
def outbox(visit: Visit, before: int | None = None) -> Response:
    with visit.read() as tx:
        return page(visit, tx, "outbox", messages=mail.latest(tx, before, PAGE + 1))


@router.get("/mail/{message_id}")
def message(visit: Visit, message_id: int, status: str | None = None) -> Response:
    with visit.read() as tx:
        found, mails = mail.get(tx, message_id), mail.mails(tx, message_id, PAGE, status)
        return page(visit, tx, "message", message=found, letter=mail.letter(tx, message_id), mails=mails)


@router.get("/mail/{message_id}/html")
def message_html(visit: Visit, message_id: int) -> Response:
    with visit.read() as tx:
        return letter_page(mail.letter(tx, mail.get(tx, message_id).id))


@router.get("/settings")
def settings(visit: Visit, show: str = "") -> Response:
    with visit.read() as tx:
        return page(visit, tx, "settings", groups=GROUPS, show=show)


@router.post("/settings")
def change_settings(visit: Visit, fields: Fields) -> Response:
    stores.change_settings(visit.app, visit.who, fields)
    return done(visit.request, None, "Saved.")


@router.post("/mail/{message_id}/stop")
@needs("decide")
def stop_sending(visit: Visit, message_id: int) -> Response:
    return after(visit, sales.stop_sending(visit.app, visit.who, message_id), None)


@router.post("/upload")
@needs("decide")
def confirm_upload(visit: Visit, version: Text = "") -> Response:
    return done(visit.request, "/", uploads.confirm_upload(visit.app, visit.who, version))


@router.post("/notices/{notice_id}/dismiss")
@needs("decide")
def dismiss(visit: Visit, notice_id: int) -> Response:
    with visit.app.db.write(visit.who.store_id) as tx:
        audit.dismiss(tx, notice_id)
    return done(visit.request, "/")


@router.post("/retry/{work_id}")
@needs("decide")
def retry(visit: Visit, work_id: str) -> Response:
    if failing := stores.retry(visit.app, visit.who, work_id):
        raise Refusal(f"It failed again: {failing.cause}")
    return done(visit.request, None, "Trying again.")
