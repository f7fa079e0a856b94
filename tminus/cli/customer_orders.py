"""The command that says where a customer's order is."""

from typing import Annotated

import typer

from tminus.cli.session import session

cli = typer.Typer()


@cli.command("order-status")
def order_status(
    context: typer.Context,
    number: Annotated[str, typer.Argument(help="As the buyer knows it.")] = "",
    email: Annotated[str, typer.Argument(help="The buyer's.")] = "",
    message: Annotated[str, typer.Option(metavar="TEXT", help="Take both from what the buyer wrote.")] = "",
) -> None:
    """Say where a customer's order is, in words for its buyer. Exits with 1 if none is found."""
    from tminus.actions.order_status import answer_message

    own = session(context)
    status = answer_message(own.app, own.store_id, message, number, email)
    own.show(status, status.text)
    if status.order is None:
        raise typer.Exit(1)
