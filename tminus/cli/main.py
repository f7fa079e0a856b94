"""The entry point: the options that every command takes, and errors without tracebacks."""

import os
import signal
import sys
from typing import Annotated

import typer

from tminus.cli import (
    activity,
    assistant,
    attention,
    backups,
    calendar,
    connections,
    customer_orders,
    customers,
    data,
    decisions,
    evals,
    imports,
    outside_tools,
    people,
    running,
    stock,
    stopping,
    storefront,
)
from tminus.cli.session import Session
from tminus.domain.refusal import Refusal

cli = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for commands in (running.cli, data.cli, imports.cli, calendar.cli, decisions.cli, stock.cli, connections.cli):
    cli.add_typer(commands)
cli.add_typer(people.cli)
cli.add_typer(assistant.cli)
cli.add_typer(activity.cli)
cli.add_typer(evals.cli)
cli.add_typer(stopping.cli)
cli.add_typer(attention.cli)
cli.add_typer(backups.cli)
cli.add_typer(customers.cli, name="customer")
cli.add_typer(storefront.cli)
cli.add_typer(customer_orders.cli)
cli.add_typer(outside_tools.cli)


@cli.callback()
def options(
    context: typer.Context,
    store: Annotated[str | None, typer.Option(metavar="NAME", help="Which store, if there are several.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False,
) -> None:
    """T-Minus sees a sale on the calendar and works backward: orders, prices, the campaign. You approve each."""
    context.obj = Session(context, store, as_json)


def _shared_options_first(arguments: list[str]) -> list[str]:
    """`--store` and `--json` may stand anywhere on the line."""
    shared, own = [], []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            own += [argument, *rest]
        elif argument == "--store":
            shared += [argument, next(rest, "")]
        elif argument == "--json" or argument.startswith("--store="):
            shared.append(argument)
        else:
            own.append(argument)
    return shared + own


def main() -> None:
    # An orderly exit, so that the last command out still stops the embedded server.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        cli(_shared_options_first(sys.argv[1:]), prog_name="tminus")
    except Refusal as refusal:
        sys.exit(str(refusal))
    except Exception as error:
        if os.environ.get("TMINUS_DEBUG"):
            raise
        sys.exit(f"That failed: {type(error).__name__}: {error}\nSet TMINUS_DEBUG=1 to see where.")
