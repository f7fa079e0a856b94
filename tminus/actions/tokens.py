"""Making, listing and revoking API tokens."""

from dataclasses import replace
from datetime import timedelta

from tminus.app import App
from tminus.db import audit, credentials, members
from tminus.db.credentials import Token, Visitor
from tminus.domain import words
from tminus.domain.people import email_key
from tminus.domain.refusal import Conflict, NotFound, Refusal
from tminus.domain.rights import RIGHT_OF, Right

LONGEST_LABEL, LONGEST_DAYS = 80, 365


def member_as_holder(app: App, store_id: int, email: str) -> Visitor:
    with app.db.read(store_id) as tx:
        member = members.get(tx, email_key(email))
    if not member.joined:
        raise Conflict(f"{member.email} has not accepted the invitation yet.")
    return Visitor(store_id, member.name, RIGHT_OF[member.role], member.email)


def create_token(app: App, who: Visitor, holder: Visitor, scope: Right, label: str, days: int = LONGEST_DAYS) -> str:
    """`who` makes it, and it acts as `holder`."""
    label = words.one_line(label)
    holder.must(scope)
    if len(label) > LONGEST_LABEL:
        raise Refusal(f"A token's label may have {LONGEST_LABEL} characters at most.")
    if not 1 <= days <= LONGEST_DAYS:
        raise Refusal(f"A token lasts from 1 to {LONGEST_DAYS} days.")
    secret = credentials.issue(app.db, "token", replace(holder, right=scope), label, timedelta(days))
    with app.db.write(who.store_id) as tx:
        audit.record(tx, "token", f"Made {_named(label, holder.person)}, with the scope {scope}.", actor=who.person)
    return secret


def list_tokens(app: App, who: Visitor) -> list[Token]:
    """An owner sees everybody's."""
    with app.db.read(who.store_id) as tx:
        every = credentials.tokens(tx, app.db.clock())
    return [each for each in every if who.may("own") or (who.email and each.email == who.email)]


def revoke_token(app: App, who: Visitor, token_id: int) -> str:
    token = next((each for each in list_tokens(app, who) if each.id == token_id), None)
    if token is None:
        raise NotFound(f"No token has the id {token_id}. `tminus tokens list` shows them.")
    text = f"Revoked {_named(token.label, token.person)}."
    with app.db.write(who.store_id) as tx:
        credentials.revoke_token(tx, token_id)
        audit.record(tx, "token", text, actor=who.person)
    return text


def revoke_all(app: App, who: Visitor) -> int:
    """Links, invitations and sessions too."""
    revoked = credentials.revoke_all(app.db, who.store_id)
    with app.db.write(who.store_id) as tx:
        audit.record(tx, "token", f"Revoked every link, session and token: {revoked:,}.", actor=who.person)
    return revoked


def _named(label: str, person: str) -> str:
    return f'the token "{label}" of {person}' if label else f"a token of {person}"
