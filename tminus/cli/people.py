"""Commands that let people and programs in."""

from typing import Annotated

import typer

from tminus.cli.running import DEFAULT_PORT, Port
from tminus.cli.session import Session, login_name, session, table
from tminus.domain.rights import Right, Role
from tminus.domain.words import one_line

cli = typer.Typer()
people = typer.Typer(no_args_is_help=True, help="Invite people, and say what they may do.")
tokens = typer.Typer(no_args_is_help=True, help="List or revoke API tokens.")
cli.add_typer(people, name="people")
cli.add_typer(tokens, name="tokens")

Person = Annotated[str, typer.Option("--name", help="Whose it is, for the audit log.")]
_LIMIT = "The most that an approver may approve for one order. Empty for no limit."


def _here(own: Session, port: int) -> str:
    return str(own.app.config.public_url or f"http://127.0.0.1:{port}").rstrip("/")


@cli.command()
def link(context: typer.Context, port: Port = DEFAULT_PORT, name: Person = "") -> None:
    """Print a new one-time sign-in link, with an owner's rights."""
    from tminus.db import credentials

    own = session(context)
    secret = credentials.issue(own.app.db, "link", credentials.Visitor(own.store_id, one_line(name) or login_name()))
    url = f"{_here(own, port)}/sign-in/{secret}"
    own.show({"link": url}, url)


@cli.command()
def token(
    context: typer.Context,
    scope: Annotated[Right | None, typer.Option(help="Give an agent read or propose. Default: everything.")] = None,
    email: Annotated[str, typer.Option("--for", metavar="EMAIL", help="Act as this person, within their role.")] = "",
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    days: Annotated[int, typer.Option(help="How long it lasts.")] = 365,
    name: Person = "",
) -> None:
    """Print a token for the JSON API. Keep it like a password."""
    from tminus.actions.tokens import create_token, member_as_holder
    from tminus.db.credentials import Visitor

    own = session(context)
    operator = Visitor(own.store_id, one_line(name) or login_name())
    holder = member_as_holder(own.app, own.store_id, email) if email else operator
    secret = create_token(own.app, own.who, holder, scope or holder.right, label, days)
    own.show({"token": secret}, secret)


@cli.command("sign-out")
def sign_out(context: typer.Context) -> None:
    """Revoke all of the store's links, invitations, sessions and tokens."""
    from tminus.actions.tokens import revoke_all

    own = session(context)
    revoked = revoke_all(own.app, own.who)
    own.show({"revoked": revoked}, f"Revoked {revoked}.")


@tokens.command("list")
def list_tokens(context: typer.Context) -> None:
    """Show the tokens that still work."""
    from tminus.actions import tokens as actions

    own = session(context)
    found, day = actions.list_tokens(own.app, own.who), own.store.day_of
    rows = [
        (
            each.id,
            each.email or each.person,
            each.scope,
            each.used_at and day(each.used_at),
            day(each.expires_at),
            each.label,
        )
        for each in found
    ]
    header = ("ID", "Whose", "Scope", "Last used", "Expires", "Label")
    own.show(found, *(table(header, rows) if rows else ["There are none. `tminus token` makes one."]))


@tokens.command()
def revoke(context: typer.Context, token_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Stop a token from working, at once."""
    from tminus.actions.tokens import revoke_token

    own = session(context)
    own.tell(revoke_token(own.app, own.who, token_id))


@people.command("list")
def list_people(context: typer.Context) -> None:
    """Show who belongs to the store, and who is invited."""
    from tminus.db import members

    own = session(context)
    with own.read() as tx:
        found = members.every(tx)
    rows = [
        (each.email, each.role + " (invited)" * (not each.joined), each.spending_limit, each.name) for each in found
    ]
    nobody = "Nobody has an account yet. Begin with `tminus people invite EMAIL --role owner`."
    own.show(found, *(table(("Email", "Role", "Limit", "Name"), rows) if rows else [nobody]))


@people.command()
def invite(
    context: typer.Context,
    email: str,
    role: Role = "viewer",
    limit: Annotated[str, typer.Option(metavar="AMOUNT", help=_LIMIT)] = "",
    name: Person = "",
    port: Port = DEFAULT_PORT,
) -> None:
    """Print a link at which somebody chooses a password, and mail it if mail is set up."""
    from tminus.actions import people as actions

    own = session(context)
    invited = actions.invite(own.app, own.who, _here(own, port), email, role, limit, name)
    own.show(invited, invited.outcome, invited.link)


@people.command("set")
def set_role(
    context: typer.Context,
    email: str,
    role: Role | None = None,
    limit: Annotated[str | None, typer.Option(metavar="AMOUNT", help=_LIMIT)] = None,
) -> None:
    """Change somebody's role or spending limit."""
    from tminus.actions.people import change_role

    own = session(context)
    own.tell(change_role(own.app, own.who, email, role, limit))


@people.command()
def remove(context: typer.Context, email: str) -> None:
    """Take somebody out of the store, with their sessions and tokens, or withdraw an invitation."""
    from tminus.actions import people as actions

    own = session(context)
    own.tell(actions.remove(own.app, own.who, email))


@people.command()
def reset(context: typer.Context, email: str, port: Port = DEFAULT_PORT) -> None:
    """Print a link at which somebody chooses a new password, within an hour."""
    from tminus.actions.accounts import recovery_link

    own = session(context)
    url = recovery_link(own.app, own.who, _here(own, port), email)
    own.show({"link": url}, url)
