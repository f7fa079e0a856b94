"""Reminding a merchant who works from files that prices are due on their platform."""

from base64 import b64encode
from datetime import datetime, timedelta
from hashlib import sha256

from tminus.db import audit, mirrors, services
from tminus.db.database import Lock, Tx
from tminus.db.services import Service
from tminus.domain import words
from tminus.tools.tell import tell_owner
from tminus.tools.uploads import get_price_file

AGAIN_AFTER = timedelta(hours=24)


def remind_of_upload(tx: Tx, service: Service) -> datetime | None:
    """When prices fall due, and then daily until the upload is confirmed."""
    tx.lock(Lock.WRITES)
    owed = mirrors.owed_prices(tx)
    if not owed:
        return None
    mirrors.prices_on_their_way(tx, owed)
    content = get_price_file(tx).encode()
    fingerprint = sha256(content).hexdigest()
    again_at, same = service.state.get("again_at"), service.state.get("file") == fingerprint
    if same and again_at and tx.now < datetime.fromisoformat(again_at):
        return datetime.fromisoformat(again_at)
    starting = any(each.is_sale_price and each.due.price != each.there.price for each in owed)
    what = "start the sale" if starting else "end the sale"
    due = f"Due on {service.name}, to {what}: {words.count(len(owed), 'price')}."
    text = f"{due} Import the price file there, and then confirm it in your inbox."
    tell_owner(tx, "upload", f"upload prices to {what}", text, {"prices.csv": b64encode(content).decode()})
    audit.record(tx, "reminded", text)
    services.note(tx, service, file=fingerprint, again_at=(tx.now + AGAIN_AFTER).isoformat())
    return tx.now + AGAIN_AFTER
