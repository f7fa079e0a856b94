"""What needs the merchant, apart from decisions."""

from dataclasses import dataclass
from datetime import datetime

from tminus.db import audit, catalogue, due, proposals
from tminus.db.database import Tx
from tminus.tools.read import read_tool


@dataclass(frozen=True)
class StoreStatus:
    store: str
    now: datetime
    rehearsal: bool
    failing: list[due.Failing]
    expired: list[proposals.Summary]
    notices: list[audit.Entry]
    to_set_up: list[str]


@read_tool
def get_status(tx: Tx) -> StoreStatus:
    settings, config, live = tx.store.settings, tx.config, not tx.store.rehearsal
    missing = {
        "There are no products yet. Import them with: tminus import FILE…": catalogue.is_empty(tx),
        "Set owner_email, or you get no reminders.": live and not settings.owner_email,
        "Set mail_from, or no mail can go out.": live and not settings.mail_from,
        "Set TMINUS_SMTP_URL, or no mail can go out.": live and not config.smtp_url,
        "Set postal_address, which every campaign must carry.": live and not settings.postal_address,
        "Set TMINUS_PUBLIC_URL, for a campaign's unsubscribe link.": live and not config.public_url,
    }
    return StoreStatus(
        tx.store.name,
        tx.now,
        tx.store.rehearsal,
        due.failing(tx),
        proposals.missed(tx),
        audit.notices(tx),
        [text for text, is_missing in missing.items() if is_missing],
    )
