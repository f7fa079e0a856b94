"""Telling the merchant something that they did not ask about."""

from tminus.db import audit, chats, mail, services
from tminus.db.audit import About
from tminus.db.database import Tx
from tminus.domain.letter import Letter
from tminus.domain.timetable import DAY

_REHEARSAL_OWNER = "owner@example.invalid"


def owner_address(tx: Tx) -> str | None:
    return tx.store.settings.owner_email or (_REHEARSAL_OWNER if tx.store.rehearsal else None)


def link_to(tx: Tx, path: str) -> str | None:
    """It holds no secret and changes nothing, so it is safe in a chat, and from a mail scanner."""
    return tx.public_url and f"{tx.public_url}/in/{tx.store.id}{path}"


def tell_owner(
    tx: Tx,
    kind: str,
    subject: str,
    text: str,
    attachments: dict[str, str] | None = None,
    by_mail: bool = True,
) -> bool:
    """By mail, and in every chat. False if there is nowhere to write to."""
    can_mail = tx.store.rehearsal or (tx.store.settings.mail_from and services.has_mail(tx))
    link, address = link_to(tx, "/"), owner_address(tx) if by_mail and can_mail else None
    letter = Letter(
        f"{tx.store.name}: {subject}",
        f"{text}\n\n{f'See more: {link}' if link else 'Open T-Minus to see more.'}\n",
        attachments=attachments or {},
    )
    if address:
        # A mail server that comes back after a week must not bring a week of digests.
        useless_after = tx.now + DAY if kind in ("news", "digest") else None
        mail.address_to(tx, mail.write(tx, kind, letter, useless_after=useless_after), address)
    return chats.add(tx, letter.subject, letter.text) or bool(address)


def notify(tx: Tx, action: str, text: str, about: About, subject: str | None, by_mail: bool = True) -> None:
    """Stays in the inbox until dismissed. With a subject it is sent too."""
    audit.add_notice(tx, audit.record(tx, action, text, about))
    if subject:
        tell_owner(tx, "notice", subject, text, by_mail=by_mail)
