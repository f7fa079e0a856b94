"""Telling the merchant something that they did not ask about."""

from tminus.db import audit, mail
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain.letter import Letter

_REHEARSAL_OWNER = "owner@example.invalid"


def owner_address(tx: Tx) -> str | None:
    return tx.store.settings.owner_email or (_REHEARSAL_OWNER if tx.store.rehearsal else None)


def mail_owner(tx: Tx, kind: str, subject: str, text: str, attachments: dict[str, str] | None = None) -> bool:
    """False if there is no address to write to."""
    address = owner_address(tx)
    if address is None:
        return False
    where = f"{tx.public_url}/" if tx.public_url else "T-Minus"
    letter = Letter(
        f"{tx.store.name}: {subject}", f"{text}\n\nOpen {where} to see more.\n", attachments=attachments or {}
    )
    mail.address_to(tx, mail.write(tx, kind, letter), address)
    return True


def notify(tx: Tx, action: str, text: str, about: About, subject: str | None) -> None:
    """Stays in the inbox until dismissed. With a subject it is mailed too."""
    audit.add_notice(tx, audit.record(tx, action, text, about))
    if subject:
        mail_owner(tx, "notice", subject, text)
