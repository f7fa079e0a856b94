"""Inviting people to a store, changing what they may do, and removing them."""

from dataclasses import dataclass
from decimal import Decimal

from tminus.actions.link_mail import mail_link
from tminus.app import App
from tminus.db import accounts, audit, credentials, members, services
from tminus.db.credentials import Visitor
from tminus.db.database import Lock, Tx
from tminus.domain.letter import Letter
from tminus.domain.people import Member, email_key, read_email, read_limit, read_name, refuse_namesake
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.rights import Role

MOST_PEOPLE = 200


@dataclass(frozen=True)
class Invited:
    link: str
    outcome: str


def invite(app: App, who: Visitor, here: str, email: str, role: Role, limit: str = "", name: str = "") -> Invited:
    """`here` is where the web app is, if it has no public address. Inviting again voids the earlier link."""
    email = read_email(email)
    with app.db.write(who.store_id) as tx:
        _begin(tx, who)
        known, name, amount = (
            members.find(tx, email),
            read_name(name, email),
            read_limit(limit, role, tx.store.currency),
        )
        if known and known.joined:
            raise Conflict(f"{email} belongs to this store already.")
        if not known and len(members.every(tx)) >= MOST_PEOPLE:
            raise Refusal(f"A store may have {MOST_PEOPLE} people at most.")
        refuse_namesake(name, email, members.every(tx))
        members.save(tx, email, name, role, amount)
        credentials.void_invitation(tx, email)
        audit.record(tx, "people", f"Invited {email} as {_standing(tx, role, amount)}.", actor=who.person)
        sender = tx.store.settings.mail_from
        can_mail = sender and tx.public_url and services.has_mail(tx) and not tx.store.rehearsal
        server = services.smtp_url(tx) if can_mail else None
    secret = credentials.issue(app.db, "invitation", Visitor(who.store_id, name, email=email))
    link, pass_on = f"{tx.public_url or here}/join/{secret}", f"Give this link to {email}. It works once, for a week."
    if not (server and sender):
        return Invited(link, pass_on)
    text = f"You are invited to {tx.store.name} on T-Minus, as {_standing(tx, role, amount)}.\n\n{link}\n\n"
    letter = Letter(f"Join {tx.store.name} on T-Minus", f"{text}The link works once, for a week.\n")
    if failure := mail_link(app, server, sender, email, letter):
        return Invited(link, f"The invitation could not be mailed ({failure}). {pass_on}")
    return Invited(link, f"The invitation went to {email}. Its link works once, for a week.")


def change_role(app: App, who: Visitor, email: str, role: Role | None, limit: str | None) -> str:
    """What is `None` stays as it is. It holds at once, for their sessions and tokens too."""
    with app.db.write(who.store_id) as tx:
        _begin(tx, who)
        member = members.get(tx, email_key(email))
        role = role or member.role
        kept = member.spending_limit if role == "approver" else None
        amount = kept if limit is None else read_limit(limit, role, tx.store.currency)
        if role != "owner":
            _keep_an_owner(tx, member)
        members.save(tx, member.email, member.name, role, amount)
        members.void_first_approvals(tx, member.email, role, amount)
        text = f"{member.name} ({member.email}) is now {_standing(tx, role, amount)}."
        audit.record(tx, "people", text, actor=who.person)
    return text


def remove(app: App, who: Visitor, email: str) -> str:
    """Their sessions, tokens and first approvals end with it."""
    with app.db.write(who.store_id) as tx:
        _begin(tx, who)
        member = members.get(tx, email_key(email))
        _keep_an_owner(tx, member)
        members.remove(tx, member.email)
        text = f"Removed {member.name} ({member.email})."
        audit.record(tx, "people", text, actor=who.person)
    with app.db.connection() as conn:
        accounts.forget_unless_member(conn, member.email)
    return text


def refuse_on_a_copy(tx: Tx) -> None:
    if tx.store.copy_of:
        raise Refusal("This is a rehearsal's copy, which has no people of its own. Go back to your store first.")


def _begin(tx: Tx, who: Visitor) -> None:
    who.must("own")
    refuse_on_a_copy(tx)
    # The lock of decisions: two owners cannot each remove the other, and nobody approves as they are removed.
    tx.lock(Lock.WRITES)


def _keep_an_owner(tx: Tx, leaving: Member) -> None:
    if [each for each in members.every(tx) if each.joined and each.role == "owner"] == [leaving]:
        raise Conflict(f"{leaving.name} is the only owner. Make somebody else an owner first.")


def _standing(tx: Tx, role: Role, limit: Decimal | None) -> str:
    up_to = "" if limit is None else f", for orders up to {tx.store.currency.show(limit)}"
    return f"{'a' if role == 'viewer' else 'an'} {role}{up_to}"
