"""Getting into an account: signing in, accepting an invitation, and changing or recovering a password.

`place` is where a request came from, for the limit on tries. What lets somebody in returns a session's secret.
"""

import logging
from urllib.parse import urlsplit

from tminus.actions import passwords
from tminus.actions.link_mail import mail_link
from tminus.actions.stores import create_store
from tminus.app import App
from tminus.db import accounts, audit, credentials, members, services, stores
from tminus.db.credentials import Kind, Visitor
from tminus.db.database import Lock
from tminus.domain.letter import Letter
from tminus.domain.people import email_key, read_email, read_name, refuse_namesake
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.rights import Unproven

RECOVERY_MAILS_TO_AN_ACCOUNT, RECOVERY_MAILS_FROM_ONE_PLACE = 3, 10
_USED_UP: dict[Kind, str] = {
    "invitation": "This invitation has been used, or has expired. An owner of the store can send a new one.",
    "recovery": "This link has been used, or has expired. Ask for a new one.",
}


def sign_in(app: App, email: str, password: str, place: str) -> str:
    email = email_key(email)
    return _session(app, email, passwords.prove(app, email, password, place))


def _session(app: App, email: str, hashed: str, store_id: int | None = None) -> str:
    with app.db.connection() as conn:
        theirs = [each for each in accounts.memberships(conn, email) if store_id in (None, each.store_id)]
    if not theirs:
        raise Unproven("You no longer belong to a store here.")
    secret = credentials.issue(app.db, "session", theirs[0])
    with app.db.connection() as conn:
        # A change of password since it was checked has ended every session but this one, which nobody is given.
        if accounts.password_hash(conn, email) != hashed:
            raise Unproven("The password has just been changed.")
    return secret


def set_up(app: App, store: str, currency: str, timezone: str, name: str, email: str, password: str) -> str:
    """The first store, with its owner."""
    email = read_email(email)
    name, hashed = read_name(name, email), passwords.hash_new(password, email)
    store_id = create_store(app, store, currency, timezone, None)
    with app.db.connection() as conn, conn.transaction():
        accounts.set_password(conn, email, hashed)
        with app.db.begin(conn, store_id) as tx:
            members.save(tx, email, name, "owner", None)
            members.join(tx, email, name)
            if email.isascii():
                stores.save_settings(tx, tx.store.settings.changed({"owner_email": email}))
            audit.record(tx, "people", f"{name} ({email}) set the store up, and is its owner.", actor=name)
    return _session(app, email, hashed, store_id)


def addressee(app: App, kind: Kind, secret: str, spend: bool = False) -> tuple[Visitor, str]:
    """Whom an invitation or a recovery link is for, and their address."""
    visitor = credentials.holder(app.db, kind, secret, spend)
    if visitor is None or visitor.email is None:
        raise Unproven(_USED_UP[kind])
    return visitor, visitor.email


def has_password(app: App, email: str) -> bool:
    with app.db.connection() as conn:
        return accounts.password_hash(conn, email) is not None


def join(app: App, secret: str, name: str, password: str, place: str) -> str:
    """Somebody with an account gives its password: the owner who invited them holds this link too."""
    invited, email = addressee(app, "invitation", secret)
    name, is_new = read_name(name or invited.person, email), not has_password(app, email)
    with app.db.read(invited.store_id) as tx:
        refuse_namesake(name, email, members.every(tx))
    hashed = passwords.hash_new(password, email) if is_new else passwords.prove(app, email, password, place)
    addressee(app, "invitation", secret, spend=True)
    with app.db.connection() as conn, conn.transaction():
        if not accounts.create(conn, email, hashed) and is_new:
            raise Conflict(f"{email} has just been given a password. Ask for a new invitation.")
        # One that went through a store's own mail server must not open this store too.
        accounts.void_recovery_links(conn, email)
        with app.db.begin(conn, invited.store_id) as tx:
            tx.lock(Lock.WRITES)
            members.join(tx, members.get(tx, email).email, name)
            audit.record(tx, "people", f"{name} ({email}) accepted the invitation.", actor=name)
    return _session(app, email, hashed, invited.store_id)


def change_password(app: App, who: Visitor, old: str, new: str, place: str) -> str:
    if who.email is None:
        raise Refusal("You came in by a link, and have no password. Invite yourself under People.")
    passwords.prove(app, who.email, old, place)
    return _set_password(app, who.store_id, who.email, passwords.hash_new(new, who.email))


def recover(app: App, secret: str, password: str) -> str:
    visitor, email = addressee(app, "recovery", secret)
    hashed = passwords.hash_new(password, email)
    addressee(app, "recovery", secret, spend=True)
    return _set_password(app, visitor.store_id, email, hashed)


def _set_password(app: App, store_id: int, email: str, hashed: str) -> str:
    with app.db.connection() as conn:
        accounts.set_password(conn, email, hashed)
    return _session(app, email, hashed, store_id)


def recovery_link(app: App, who: Visitor, here: str, email: str) -> str:
    """For the operator alone: it opens all of the person's stores."""
    with app.db.connection() as conn:
        theirs = accounts.memberships(conn, email_key(email))
    with app.db.write(who.store_id) as tx:
        member = members.get(tx, email_key(email))
        if not theirs:
            raise Conflict(f"{member.email} has no password yet. They choose one at their invitation.")
        audit.record(tx, "people", f"Made a link to choose a new password for {member.email}.", actor=who.person)
    # Somebody who is only invited here may need the password of their account elsewhere to accept.
    secret = credentials.issue(app.db, "recovery", min(theirs, key=lambda each: each.store_id != who.store_id))
    return f"{here}/recover/{secret}"


def allow_recovery_mail(app: App, email: str, place: str) -> str:
    email = read_email(email)
    most = {f"mail from {place}": RECOVERY_MAILS_FROM_ONE_PLACE, f"mail to {email}": RECOVERY_MAILS_TO_AN_ACCOUNT}
    passwords.throttle(app, most)
    return email


def mail_recovery_link(app: App, email: str) -> None:
    """Whoever runs a store's mail server or address could read the link, so it serves only that store's own people."""
    with app.db.connection() as conn:
        theirs, has_one_store = accounts.memberships(conn, email), accounts.count_stores(conn, email) == 1
    if not theirs:
        return
    with app.db.read(theirs[0].store_id) as tx:
        if has_one_store:
            server, base = services.has_mail(tx) and services.smtp_url(tx), tx.public_url
        else:
            server, base = str(app.config.smtp_url or ""), str(app.config.public_url or "").rstrip("/")
    failure: str | None = "there is no mail server or public address for it"
    if server and base:
        link = f"{base}/recover/{credentials.issue(app.db, 'recovery', theirs[0])}"
        text = f"Choose a new password for T-Minus here, within an hour:\n\n{link}\n\nIf you did not ask, do nothing.\n"
        # A bounce would take the link to the sender.
        sender = (has_one_store and tx.store.settings.mail_from) or f"no-reply@{urlsplit(base).hostname}"
        failure = mail_link(app, server, sender, email, Letter("Your T-Minus password", text))
    if failure:
        logging.getLogger(__name__).warning("A link to choose a new password was not mailed: %s", failure)
