"""Commands for a store and its data."""

import io
import sys
from base64 import b64encode
from typing import Annotated, Literal

import typer

from tminus.cli.session import pairs, session, table
from tminus.domain.refusal import Refusal

cli = typer.Typer()


@cli.command()
def init(
    context: typer.Context,
    name: str,
    currency: Annotated[str, typer.Option(help="Such as GBP.")],
    timezone: Annotated[str, typer.Option(help="Such as Europe/London.")],
    rehearsal: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Start a clock there that you move by hand. Nothing is sent."),
    ] = None,
) -> None:
    """Create a store."""
    from tminus.actions.stores import create_store

    own = session(context)
    own.store_id = create_store(own.app, name, currency, timezone, rehearsal)
    what = "as a rehearsal, in which nothing is sent" if rehearsal else "on the real clock"
    own.show({"name": own.store.name}, f"Created {own.store.name}, {what}.", "Next: tminus import FILE…")


@cli.command()
def export(context: typer.Context, what: Literal["products", "sales", "purchase-orders", "mail", "audit"]) -> None:
    """Write CSV to standard output."""
    from tminus.actions import documents

    own = session(context)
    if own.as_json:
        own.show(documents.export_rows(own.app, own.store_id, what))
    else:
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(encoding="utf-8", newline="", write_through=False)
        documents.export(own.app, own.store_id, what, sys.stdout)


@cli.command()
def settings(
    context: typer.Context,
    changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None,
) -> None:
    """Show the store's limits and settings, or change them. An empty value brings back the default."""
    from tminus.actions.stores import change_settings

    own, typed = session(context), pairs(changes or (), "margin_floor=15")
    current = change_settings(own.app, own.who, typed) if typed else own.store.settings
    fields = type(current).model_fields
    rows = [(name, value, fields[name].description) for name, value in current if not typed or name in typed]
    own.show(current, *table(("Setting", "Value", "Meaning"), rows))


@cli.command()
def audit(context: typer.Context, last: Annotated[int, typer.Option(min=1, max=10**6)] = 30) -> None:
    """Show the end of the audit log."""
    from tminus.db import audit

    own = session(context)
    with own.read() as tx:
        entries = audit.latest(tx, None, last)[::-1]
    rows = ((tx.store.show_time(each.at), each.actor, each.proposal_id, each.text) for each in entries)
    own.show(entries, *table(("When", "Who", "Proposal", "What"), rows))


@cli.command()
def mail(
    context: typer.Context,
    message_id: Annotated[int | None, typer.Argument(metavar="[ID]")] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Send no more of this campaign.")] = False,
) -> None:
    """List the outbox, or read one message."""
    from tminus.db import mail
    from tminus.domain.letter import describe_tally

    own = session(context)
    if stop:
        from tminus.actions.sales import stop_sending

        if message_id is None:
            raise Refusal("Say which message to stop. `tminus mail` lists them.")
        own.report(stop_sending(own.app, own.who, message_id))
        return
    with own.read() as tx:
        if message_id is None:
            messages = mail.latest(tx, None, 100)[::-1]
            rows = ((each.id, each.kind, describe_tally(each.tally), each.subject) for each in messages)
            own.show(messages, *table(("Id", "Kind", "Mails", "Subject"), rows))
            return
        message, letter = mail.get(tx, message_id), mail.letter(tx, message_id)
    own.show({**vars(message), **vars(letter)}, letter.subject, describe_tally(message.tally), "", letter.text)


@cli.command()
def artifact(context: typer.Context, artifact_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Write one of a chain's files to standard output."""
    from tminus.actions.documents import read_artifact

    own = session(context)
    name, content = read_artifact(own.app, own.store_id, artifact_id)
    if own.as_json:
        own.show({"name": name, "base64": b64encode(content).decode()})
    else:
        sys.stdout.buffer.write(content)
