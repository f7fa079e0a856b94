"""Adding other services' MCP servers, marking their tools, and using one."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx

from tminus.app import App
from tminus.connectors.platforms.access import is_private
from tminus.db import audit, outside_tools
from tminus.db.credentials import Visitor
from tminus.domain import words
from tminus.domain.outside import MOST_SERVERS, Mark, tracking_arguments
from tminus.domain.refusal import Conflict, Refusal
from tminus.domain.timetable import DAY
from tminus.tools.outside import address_of, call_read_only, take_offers
from tminus.tools.outside_call import CallOutsideTool, draft_call


@dataclass(frozen=True)
class Used:
    result: str | None = None
    """Of a read-only tool."""
    proposal_id: str | None = None
    """Of any other, which waits."""


def add_http_server(app: App, who: Visitor, name: str, url: str, key: str = "", header: str = "") -> str:
    """The key goes as a bearer token, unless a header is named for it."""
    url, key, header = url.strip(), key.strip(), header.strip()
    try:
        address = httpx.URL(url)
        host = address.host
    except (httpx.InvalidURL, UnicodeError):
        address, host = httpx.URL(), ""
    if not host or (address.port or 0) > 65535 or address.scheme not in ("https", "http"):
        raise Refusal("A server's address looks like https://mcp.example.com/mcp.")
    if not is_private(address):
        raise Refusal("Use the server's https address: with http, others could read its key and your calls.")
    if not re.fullmatch(r"[ -~]{0,8000}", key) or not re.fullmatch(r"[A-Za-z0-9_-]{0,100}", header):
        raise Refusal("The key or its header has a character that cannot be sent. Copy it again.")
    headers = {header or "Authorization": key if header else f"Bearer {key}"} if key else {}
    return _add(app, who, name, host, {"url": url, "headers": json.dumps(headers), "secrets": json.dumps([key, url])})


def add_program_server(
    app: App, who: Visitor, name: str, command: Sequence[str], env: Mapping[str, str], secrets: Sequence[str] = ()
) -> str:
    """For the operator's terminal alone: whoever can do this can run anything on the machine."""
    for variable, value in env.items():
        # The adapter would fill such a reference in from our own environment.
        if not re.fullmatch(r"[A-Za-z_]\w*", variable) or "${" in value:
            raise Refusal(f'"{variable}" needs a plain name and a value without ${{…}}.')
    named = [value for variable, value in env.items() if re.search("key|token|secret|password", variable.lower())]
    given = {"command": list(command), "env": dict(env), "secrets": [*secrets, *named]}
    values = {each: json.dumps(value) for each, value in given.items()} | {"folder": str(Path.cwd())}
    return _add(app, who, name, f"the program {words.one_line(Path(command[0]).name)}", values)


def _add(app: App, who: Visitor, name: str, place: str, values: dict[str, str]) -> str:
    from tminus.connectors.mcp_client import list_offers

    who.must("own")
    name = name.strip().lower().replace(" ", "-")
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,19}", name):
        raise Refusal("A server's name has up to 20 letters, digits or dashes, and starts with a letter.")
    with app.db.read(who.store_id) as tx:
        if len(outside_tools.servers(tx)) >= MOST_SERVERS:
            raise Refusal(f"A store may have {MOST_SERVERS} servers at most. Remove one first.")
    try:
        offers = list_offers(address_of(app, values))
    except Refusal as refusal:
        raise Refusal(f"{name} was not added. {refusal}") from None
    with app.db.write(who.store_id) as tx:
        server = outside_tools.add_server(tx, name, place, values)
        text = f"Added {name} ({place}). {take_offers(tx, server.id, offers)}"
        audit.record(tx, "connected", text, actor=who.person)
    return f"{text} Each asks for approval until you mark it read-only."


def refresh_server(app: App, who: Visitor, name: str) -> str:
    """A server that does not answer keeps its list."""
    from tminus.connectors.mcp_client import list_offers

    who.must("own")
    with app.db.read(who.store_id) as tx:
        server = outside_tools.server(tx, name)
        address = address_of(app, outside_tools.values(tx, server.id))
    try:
        offers = list_offers(address)
    except Refusal as refusal:
        with app.db.write(who.store_id) as tx:
            outside_tools.note_problem(tx, server.id, str(refusal))
        raise Refusal(f"{name} was not refreshed. {refusal}") from None
    with app.db.write(who.store_id) as tx:
        return f"Refreshed {name}. {take_offers(tx, server.id, offers)}"


def remove_server(app: App, who: Visitor, name: str) -> str:
    who.must("own")
    with app.db.write(who.store_id) as tx:
        outside_tools.remove_server(tx, outside_tools.server(tx, name).id)
        text = f"Removed {name}, with its key and its tools."
        audit.record(tx, "disconnected", text, actor=who.person)
    return text


def mark_tool(app: App, who: Visitor, name: str, mark: Mark, version: str = "", carrier: str = "") -> str:
    """`version` is the one that the merchant has read. Without it, the stored one is marked."""
    who.must("own")
    carrier = words.one_line(carrier)[:100] if mark == "tracking" else ""
    with app.db.write(who.store_id) as tx:
        tool = outside_tools.get(tx, name)
        if mark == "tracking" and tracking_arguments(tool.schema, "", None) is None:
            raise Refusal(f"{tool.name} cannot track parcels: it must need a tracking number, and at most a carrier.")
        if not outside_tools.set_mark(tx, tool.name, words.plain(version) or tool.version, mark, carrier):
            raise Conflict(f"{tool.name} has changed since you read it. Read it again.")
        told = {
            "write": "asks for approval",
            "read-only": "is marked read-only, and is called without asking",
            "tracking": f"is marked read-only, and is asked about {f'parcels of {carrier}' if carrier else 'parcels'}",
        }
        text = f"{tool.name} {told[mark]}."
        audit.record(tx, "marked", text, actor=who.person)
    return text


def use_tool(app: App, who: Visitor, name: str, arguments: object) -> Used:
    from tminus.graphs.resume import start_write

    who.must("propose")
    with app.db.write(who.store_id) as tx:
        if not outside_tools.get(tx, name).read_only:
            draft = draft_call(tx, name, arguments)
            return Used(proposal_id=start_write(tx, CallOutsideTool(), draft, tx.now + 3 * DAY, by=who.person))
    return Used(call_read_only(app, who.store_id, name, arguments))
