"""Commands about one customer: their order, their mail and their data."""

import sys
from typing import Annotated

import typer

from tminus.cli.session import session, table
from tminus.domain.refusal import Refusal

cli = typer.Typer()
customers = typer.Typer(no_args_is_help=True, help="Export or erase what is held on one customer.")
cli.add_typer(customers, name="customer")

Customer = Annotated[str, typer.Argument(metavar="ADDRESS", help="Or their id in your sales.")]


@customers.command()
def export(context: typer.Context, customer: Customer) -> None:
    """Write all that is held on a customer as JSON."""
    from tminus.actions.customers import export_customer
    from tminus.actions.documents import to_json

    own = session(context)
    print(to_json(export_customer(own.app, own.who, customer), own.store.zone))


@customers.command()
def erase(
    context: typer.Context,
    customer: Customer,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a customer everywhere, for good. Their sales still count, as nobody's."""
    from tminus.actions.customers import erase_customer

    own = session(context)
    if not (yes or (sys.stdin.isatty() and typer.confirm(f"Erase {customer}? It cannot be undone", err=True))):
        raise Refusal("Nothing was erased. It cannot be undone, so confirm it, or add --yes.")
    with own.progress("Erasing"):
        own.tell(erase_customer(own.app, own.who, customer))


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


@cli.command()
def suppress(
    context: typer.Context,
    address: Annotated[str | None, typer.Argument(help="Default: lists them.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take it off the list.")] = False,
) -> None:
    """Keep all campaigns from an address."""
    from tminus.actions import customers
    from tminus.db import audiences

    own = session(context)
    if address:
        return own.tell(customers.suppress_address(own.app, own.who, address, remove))
    if remove:
        raise Refusal("Say which address to take off the list. `tminus suppress` shows them.")
    with own.read() as tx:
        found = audiences.suppressed(tx)
    return own.show(found, *table(("Address", "Why"), found.items()))
