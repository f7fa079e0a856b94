"""Confirming that a price or stock file is on the platform."""

from tminus.actions.catch_up import catch_up
from tminus.app import App
from tminus.db import audit, campaigns, mirrors, services
from tminus.db.credentials import Visitor
from tminus.db.database import Lock
from tminus.domain import words
from tminus.domain.refusal import Conflict, Refusal
from tminus.tools.uploads import get_upload


def confirm_upload(app: App, who: Visitor, version: str) -> str:
    with app.db.write(who.store_id) as tx:
        tx.lock(Lock.WRITES)
        upload = get_upload(tx)
        if upload is None:
            raise Conflict("Nothing is waiting to be uploaded.")
        if not version:
            raise Refusal("Name the version that you uploaded. `tminus status` shows it.")
        if upload.version != version:
            raise Conflict("What is due has changed since. Download the files again, upload them, and then confirm.")
        mirrors.uploaded(tx)
        campaigns.wake_postponed(tx)
        services.poke(tx)
        prices, counts = words.count(upload.prices, "price"), words.count(upload.counts, "stock count")
        text = f"Confirmed {prices} and {counts} on {upload.platform}."
        audit.record(tx, "uploaded", text, actor=who.person)
    catch_up(app, who.store_id)
    return text
