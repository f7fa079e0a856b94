"""Commands for other services' MCP servers and their tools."""

import json
from typing import Annotated, Literal

import typer

from tminus.cli.session import secret, session, table
from tminus.domain.refusal import Refusal

cli = typer.Typer()
outside = typer.Typer(no_args_is_help=True, help="Use other services' tools, through their MCP servers.")
cli.add_typer(outside, name="outside")


@outside.command()
def add(
    context: typer.Context,
    name: str,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="A program to run.")] = None,
    url: Annotated[str, typer.Option(help="Instead of a program. It asks for the key.")] = "",
    header: Annotated[str, typer.Option(help="That carries the key. Default: a bearer token.")] = "",
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=VALUE]", help="For the program. Without a value, it asks.")
    ] = None,
) -> None:
    """Add a server, and read its tools."""
    from tminus.actions.outside_tools import add_http_server, add_program_server

    own = session(context)
    if bool(url) == bool(command) or (url and env) or (command and header):
        raise Refusal("Give either --url, with --header if need be, or any --env and then -- and a command.")
    if not command:
        own.tell(add_http_server(own.app, own.who, name, url, secret("Key, if it needs one"), header))
        return
    plain = dict(each.split("=", 1) for each in env or () if "=" in each)
    asked = {each: secret(each) for each in env or () if "=" not in each}
    own.tell(add_program_server(own.app, own.who, name, command, plain | asked, list(asked.values())))


@outside.command("list")
def list_servers(context: typer.Context) -> None:
    """List the servers."""
    from tminus.db import outside_tools

    own = session(context)
    with own.read() as tx:
        found = outside_tools.servers(tx)
    rows = ((each.name, each.place, each.tools, own.store.show_time(each.listed_at), each.problem) for each in found)
    own.show(found, *table(("Server", "Where", "Tools", "Listed", "Problem"), rows))


@outside.command()
def refresh(context: typer.Context, name: str) -> None:
    """Read a server's tools again."""
    from tminus.actions.outside_tools import refresh_server

    own = session(context)
    own.tell(refresh_server(own.app, own.who, name))


@outside.command()
def remove(context: typer.Context, name: str) -> None:
    """Remove a server, with its key and its tools."""
    from tminus.actions.outside_tools import remove_server

    own = session(context)
    own.tell(remove_server(own.app, own.who, name))


@outside.command()
def tools(context: typer.Context, name: Annotated[str, typer.Argument(help="One tool, in full.")] = "") -> None:
    """List the tools, or show one."""
    from tminus.db import outside_tools

    own = session(context)
    with own.read() as tx:
        found = [outside_tools.get(tx, name)] if name else outside_tools.every(tx)
    lines = table(("Tool", "Mark", "Does"), ((each.name, each.mark, each.description[:70]) for each in found))
    if name:
        lines = [f"{name}: {found[0].mark}", found[0].description, json.dumps(found[0].schema, indent=2)]
    own.show(found, *lines)


@outside.command()
def mark(
    context: typer.Context,
    tool: str,
    mark: Literal["read-only", "tracking", "write"],
    carrier: Annotated[str, typer.Option(help="With tracking: only this carrier's parcels.")] = "",
) -> None:
    """Say that a tool only reads, that it also tracks parcels, or that it must ask for approval."""
    from tminus.actions.outside_tools import mark_tool

    own = session(context)
    own.tell(mark_tool(own.app, own.who, tool, mark, carrier=carrier))


@outside.command()
def call(context: typer.Context, tool: str, arguments: Annotated[str, typer.Argument(metavar="[JSON]")] = "{}") -> None:
    """Call a read-only tool, or propose a call of any other."""
    from tminus.actions.outside_tools import use_tool

    own = session(context)
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        raise Refusal("""The arguments are one JSON object, such as '{"limit": 5}'.""") from None
    used = use_tool(own.app, own.who, tool, given)
    waits = f"It waits for your approval: tminus show {used.proposal_id}"
    own.show(used, waits if used.result is None else used.result)


@outside.command()
def calls(context: typer.Context) -> None:
    """List the latest approved calls, with their outcomes."""
    from tminus.db import outside_calls

    own = session(context)
    with own.read() as tx:
        found = outside_calls.latest(tx, 25)
    rows = ((each.proposal_id, each.tool, each.status, each.result[:200]) for each in found)
    own.show(found, *table(("Proposal", "Tool", "Outcome", "Result"), rows))
