"""Commands for a customer's own data."""

import sys
from typing import Annotated

import typer

from tminus.cli.session import session
from tminus.domain.refusal import Refusal

cli = typer.Typer(no_args_is_help=True, help="Export or erase what is held on one customer.")
Customer = Annotated[str, typer.Argument(metavar="ADDRESS", help="Or their id in your sales.")]


@cli.command()
def export(context: typer.Context, customer: Customer) -> None:
    """Write all that is held on a customer as JSON."""
    from tminus.actions.customers import export_customer
    from tminus.actions.documents import to_json

    own = session(context)
    print(to_json(export_customer(own.app, own.who, customer), own.store.zone))


@cli.command()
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
        outcome = erase_customer(own.app, own.who, customer)
    own.tell(outcome)
