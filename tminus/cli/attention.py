"""The command for the calendar of deadlines."""

from typing import Annotated, Literal

import typer

from tminus.cli.running import DEFAULT_PORT
from tminus.cli.session import session

cli = typer.Typer()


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
