"""The entry point: the options that every command takes, and errors without tracebacks."""

import os
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tminus.cli import (
    activity,
    assistant,
    backups,
    calendar,
    connections,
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

_SECTIONS = {
    "Start": "demo serve init import connect settings doctor",
    "Decide": "inbox show approve reject edit redraft undo test-mail",
    "Plan": "event forecast backtest order count rehearse clock",
    "Keep watch": "status stop resume held retry audit mail artifact activity costs feed",
    "Agents": "ask conversations mcp outside storefront eval",
    "Data and customers": "sync upload export order-status suppress customer",
    "People and servers": "people link token tokens sign-out worker backup restore",
}


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(100)) for name in names.split()])


cli = typer.Typer(
    cls=_InSections, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for subject in (
    *(activity, assistant, backups, calendar, connections, customers, data, decisions, evals),
    *(imports, outside_tools, people, running, stock, stopping, storefront),
):
    cli.add_typer(subject.cli)


@cli.callback()
def options(
    context: typer.Context,
    store: Annotated[str | None, typer.Option(metavar="NAME", help="Which store, if there are several.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False,
) -> None:
    """T-Minus sees a sale on the calendar and works backward: orders, prices, the campaign. You approve each."""
    context.obj = Session(context, store, as_json)


def shared_options_first(arguments: list[str]) -> list[str]:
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
        cli(shared_options_first(sys.argv[1:]), prog_name="tminus")
    except Refusal as refusal:
        sys.exit(str(refusal))
    except Exception as error:
        if os.environ.get("TMINUS_DEBUG"):
            raise
        sys.exit(f"That failed: {type(error).__name__}: {error}\nSet TMINUS_DEBUG=1 to see where.")
