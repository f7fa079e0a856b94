"""What needs the merchant, apart from decisions."""

from dataclasses import dataclass
from datetime import datetime

from tminus.db import audit, catalogue, due, proposals, services, stop
from tminus.db.database import Tx
from tminus.domain.letter import is_public
from tminus.tools.health import Finding, get_health
from tminus.tools.read import read_tool
from tminus.tools.uploads import Upload, get_upload


@dataclass(frozen=True)
class StoreStatus:
    store: str
    now: datetime
    rehearsal: bool
    failing: list[due.Failing]
    expired: list[proposals.Summary]
    notices: list[audit.Entry]
    to_set_up: list[str]
    upload: Upload | None
    stopped: stop.Stop | None
    held: list[stop.Held]
    worries: list[Finding]


def mail_gaps(tx: Tx) -> list[str]:
    settings = tx.store.settings
    missing = {
        "Give your own address (owner_email), or you get no reminders.": not settings.owner_email,
        "Give the address that mail comes from (mail_from).": not settings.mail_from,
        "Enter a mail server, or no mail can go out.": not services.has_mail(tx),
        "Give your postal address, which every campaign must carry.": not settings.postal_address,
        "Give a public https address (public_url), for a campaign's unsubscribe link.": settings.campaigns_via == "smtp"
        and not is_public(tx.public_url),
    }
    return [text for text, is_missing in missing.items() if is_missing]


@read_tool
def get_status(tx: Tx) -> StoreStatus:
    live = not tx.store.rehearsal
    to_set_up = ["Import your products, or connect your platform."] * catalogue.is_empty(tx)
    return StoreStatus(
        tx.store.name,
        tx.now,
        tx.store.rehearsal,
        due.failing(tx),
        proposals.missed(tx),
        audit.notices(tx),
        to_set_up + mail_gaps(tx) if live else to_set_up,
        get_upload(tx) if live else None,
        stop.current(tx),
        stop.held(tx),
        [each for each in get_health(tx) if not each.ok],
    )
