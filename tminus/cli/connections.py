"""Commands that connect a store to the outside, and check that it works."""

from typing import Annotated, Literal, get_args

import typer

from tminus.cli.running import DEFAULT_PORT
from tminus.cli.session import pairs, secret, session, table

cli = typer.Typer()
connect = typer.Typer(no_args_is_help=True, help="Connect a platform, a mail server, a model or a calendar.")
cli.add_typer(connect, name="connect")


@connect.command()
def platform(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Such as shopify.")],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="[FIELD=VALUE]...", help="Default: asks for each.")
    ] = None,
) -> None:
    """Read products, orders and customers from a shop. It is read-only until you allow writes."""
    from tminus.actions.connections import connect_platform
    from tminus.connectors.platforms.known import PLATFORMS

    own, typed = session(context), pairs(values or (), "url=https://shop.example")
    for field in () if typed or name not in PLATFORMS else PLATFORMS[name].credentials:
        typed[field.name] = secret(field.label) if field.secret else typer.prompt(field.label, default="", err=True)
    with own.progress("Reading the shop"):
        own.tell(connect_platform(own.app, own.who, name, typed))


@connect.command()
def writes(context: typer.Context, allowed: Literal["on", "off"]) -> None:
    """Allow T-Minus to write approved prices, stock and codes to the platform, or stop it."""
    from tminus.actions.connections import allow_writes

    own = session(context)
    own.tell(allow_writes(own.app, own.who, allowed == "on"))


@connect.command()
def chat(context: typer.Context) -> None:
    """Get notifications in a chat. It asks for the chat's address, and sends a first message."""
    from tminus.actions.attention import connect_chat

    own = session(context)
    own.tell(connect_chat(own.app, own.who, secret("Address")))


@connect.command()
def mail(context: typer.Context, host: str, port: str = "587", user: str = "") -> None:
    """Send through this SMTP server. It asks for the password."""
    from tminus.actions.connections import connect_mail

    own = session(context)
    own.tell(connect_mail(own.app, own.who, host, port, user, secret("Password") if user else ""))


@connect.command()
def model(context: typer.Context, name: str, url: Annotated[str, typer.Option(help="Default: OpenAI's.")] = "") -> None:
    """Word mail and read notes with this model. It asks for the key."""
    from tminus.actions.connections import connect_model

    own = session(context)
    own.tell(connect_model(own.app, own.who, name, url, secret("API key")))


@connect.command()
def calendar(
    context: typer.Context,
    url: str,
    as_sales: Annotated[bool, typer.Option("--sales-calendar", help="Every entry is a sale.")] = False,
) -> None:
    """Subscribe to a calendar's .ics address."""
    from tminus.actions.connections import subscribe_to_calendar

    own = session(context)
    own.tell(subscribe_to_calendar(own.app, own.who, url, as_sales))


@connect.command("list")
def list_connections(context: typer.Context) -> None:
    """List what the store is connected to."""
    from tminus.db import services

    own = session(context)
    with own.read() as tx:
        found = [{"id": each.id, "kind": each.kind, "name": each.name} for each in services.every(tx)]
    own.show(found, *table(("Id", "Kind", "Name"), (tuple(each.values()) for each in found)))


@connect.command()
def remove(context: typer.Context, service_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Disconnect, and delete the credentials."""
    from tminus.actions.connections import disconnect

    own = session(context)
    own.tell(disconnect(own.app, own.who, service_id))


@cli.command()
def sync(context: typer.Context) -> None:
    """Read what has changed on the platform now."""
    from tminus.actions.connections import sync_now

    own = session(context)
    with own.progress("Reading the shop"):
        sync_now(own.app, own.who)
    own.tell("Up to date.")


@cli.command()
def upload(
    context: typer.Context,
    what: Literal["prices", "stock", "confirm"],
    version: Annotated[str, typer.Argument(help="To confirm: the one that `tminus status` shows.")] = "",
) -> None:
    """Write the file that is due on the platform to standard output, or confirm that it is uploaded."""
    from tminus.actions.uploads import confirm_upload
    from tminus.tools.uploads import get_price_file, get_stock_file

    own = session(context)
    if what == "confirm":
        own.tell(confirm_upload(own.app, own.who, version))
        return
    with own.read() as tx:
        content = get_price_file(tx) if what == "prices" else get_stock_file(tx)
    own.show({"csv": content}, content.rstrip("\r\n"))


@cli.command()
def doctor(context: typer.Context) -> None:
    """Check the store, its data, suppliers, limits, mail and model. Exits with 1 if a test fails."""
    from tminus.actions.checks import Part, check

    own, lines = session(context), []
    with own.progress("Checking"):
        results = [check(own.app, own.store_id, part) for part in get_args(Part)]
    for each in results:
        state = "FAILED" if each.failed else "to do" if each.missing else "ok"
        lines.append(f"{state:<6} {each.part}: {each.failed or each.found}")
        lines += [f"         - {text}" for text in each.missing]
    own.show(results, *lines)
    if any(each.failed for each in results):
        raise typer.Exit(1)


@cli.command()
def feed(context: typer.Context, change: Annotated[Literal["new", "off"] | None, typer.Argument()] = None) -> None:
    """Print the secret address of the calendar of deadlines. `new` and `off` both end the old one."""
    from tminus.actions import attention

    own = session(context)
    if change:
        attention.set_feed(own.app, own.who, change == "new")
    with own.read() as tx:
        url = attention.feed_address(tx, f"http://127.0.0.1:{DEFAULT_PORT}")
    own.show({"url": url}, url or "The calendar of deadlines is off. `tminus feed new` gives it an address.")
