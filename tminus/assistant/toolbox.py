"""Calling tools by name. Whatever goes wrong comes back as an instruction, and nothing is raised."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import psycopg

from tminus.assistant.arguments import Misfit
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.found import Result, as_text, error
from tminus.assistant.search import best_tools
from tminus.assistant.tool import AgentTool, Call
from tminus.connectors.meaning import embedder
from tminus.domain.refusal import Refusal

log = logging.getLogger(__name__)

HOT = ("search_products", "list_stockouts", "list_overstock", "summarize_sales", "propose_event")
"""Bound in every prompt. The others are found, and then called through `execute_tool`."""
MOST_FOUND = 5
_LONGEST_FOUND = 7000
_IN_TOOL_WORDS = {
    "`tminus event list`": "list_events",
    "`tminus inbox`": "list_proposals",
    "`tminus order list`": "list_purchase_orders",
    "`tminus backtest`": "get_backtest",
}


def declared(name: str, description: str, schema: Mapping[str, object]) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def call_tool(tools: Mapping[str, AgentTool], call: Call, name: str, arguments: object) -> Result:
    """`arguments` may still be JSON text."""
    if (tool := tools.get(name)) is None:
        near = ", ".join(each.name for each in best_tools(list(tools.values()), name, 3))
        return error(f'There is no tool "{name[:100]}".{f" Try one of: {near}." if near else " Look for another."}')
    try:
        return tool.run(call, _as_object(arguments))
    except Misfit as misfit:
        return error(f"{misfit} Call {name} again, with arguments that fit this schema: {as_text(tool.schema)}")
    except Refusal as refusal:
        text = str(refusal)
        for command, instead in _IN_TOOL_WORDS.items():
            text = text.replace(command, instead)
        return error(f"{text} Nothing was {'proposed' if tool.proposes else 'found'}. Correct the call, or say why.")
    except psycopg.OperationalError:
        raise
    except Exception:
        log.exception("The tool %s failed", name)
        return error(f"{name} failed, and nothing was changed. Do not call it again: tell the merchant.")


def _as_object(arguments: object) -> Mapping[str, object]:
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments or "{}")
    if arguments is not None and not isinstance(arguments, dict):
        raise Misfit("The arguments were not one whole JSON object.")
    return arguments or {}


class Toolbox:
    """A few tools that are always bound, and two that reach all the others."""

    def __init__(self, outside: Sequence[AgentTool] = (), by_meaning: bool = False) -> None:
        self.tools, self._by_meaning = {tool.name: tool for tool in outside} | OWN_TOOLS, by_meaning

    def bound(self) -> list[dict[str, Any]]:
        unbound = ", ".join(name for name in OWN_TOOLS if name not in HOT)
        services = Counter(tool.service for tool in self.tools.values() if tool.service)
        elsewhere = "".join(f", and {count} of the service {service}" for service, count in services.items())
        query = {"type": "string", "description": "What you need to do in a few English words, or a tool's name"}
        inner = {"name": {"type": "string"}, "arguments": {"type": "object", "description": "As its schema says"}}
        return [
            *(declared(name, OWN_TOOLS[name].description, OWN_TOOLS[name].schema) for name in HOT),
            declared(
                "search_tools",
                f"Finds more tools, with their schemas. Use it when no tool here fits. There are: "
                f"{unbound}{elsewhere}. Not for products: use search_products.",
                {"type": "object", "properties": {"query": query}, "required": ["query"]},
            ),
            declared(
                "execute_tool",
                "Calls a tool by name. Use it for what search_tools finds. Not for finding one: use search_tools.",
                {"type": "object", "properties": inner, "required": ["name", "arguments"]},
            ),
        ]

    @staticmethod
    def unwrap(name: str, arguments: object) -> tuple[str, object]:
        """The tool that is really meant. A write gets no other path for having come through `execute_tool`."""
        if name == "execute_tool" and isinstance(arguments, dict) and isinstance(arguments.get("name"), str):
            beside = {key: value for key, value in arguments.items() if key != "name"}
            return arguments["name"], arguments.get("arguments", beside)
        return name, arguments

    def call(self, call: Call, name: str, arguments: object) -> Result:
        if name == "execute_tool":
            return error('Call execute_tool with a JSON object like {"name": "list_events", "arguments": {}}.')
        if name != "search_tools":
            return call_tool(self.tools, call, name, arguments)
        if not (isinstance(arguments, dict) and isinstance(query := arguments.get("query"), str)):
            return error('Call search_tools with a JSON object like {"query": "late purchase orders"}.')
        return self._search(query[:500])

    def _search(self, query: str) -> Result:
        found, room = [], _LONGEST_FOUND
        for tool in best_tools(list(self.tools.values()), query, MOST_FOUND, embedder() if self._by_meaning else None):
            whole = {"name": tool.name, "description": tool.description[:800], "schema": tool.schema}
            if len(as_text(whole)) > room:
                # The best match gets the room. Searching for another by its name makes that the best.
                names = list(tool.schema.get("properties", ()))[:30]
                whole = {"name": tool.name, "description": tool.description[:200], "arguments": names}
            room -= len(as_text(whole))
            found.append(whole)
        if not found:
            return error("No tool matches. Try other words, or tell the merchant that this cannot be done here.")
        return {"about": "Call one with execute_tool.", "tools": found}
