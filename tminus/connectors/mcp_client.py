"""Talking to another service's MCP server. Each use has a session of its own, so one server cannot spoil another's."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import anyio
import httpx
from langchain_mcp_adapters.sessions import create_session
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession, McpError, types

from tminus.connectors import guarded_http
from tminus.connectors.network import Network
from tminus.domain.outside import LONGEST_RESULT, Offer, Outcome, bounded
from tminus.domain.refusal import Refusal

LISTING_SECONDS = 60.0
"""A package runner may have to fetch its server first."""
_CLOSING_SECONDS = 5
_LARGEST_RESPONSE = 8 * 2**20
_NEVER_BEGUN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

# Its tracebacks quote addresses, which may hold a key. Every failure is reported from here instead.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Address:
    values: Mapping[str, str]
    """`url` and `headers`, or `command`, `folder` and `env`. Those that are not text are in JSON."""
    network: Network

    def connection(self, seconds: float) -> Any:
        if "url" in self.values:
            return {
                "transport": "streamable_http",
                "url": self.values["url"],
                "headers": json.loads(self.values["headers"]) | {"accept-encoding": "identity"},
                "timeout": seconds,
                "httpx_client_factory": lambda **options: guarded_http.async_client(
                    self.network, event_hooks={"response": [_limit]}, **options
                ),
            }
        program, *arguments = json.loads(self.values["command"])
        # Of our own environment, the child gets only HOME, LOGNAME, PATH, SHELL, TERM and USER.
        env = json.loads(self.values["env"])
        return {"transport": "stdio", "command": program, "args": arguments, "cwd": self.values["folder"], "env": env}

    def without_secrets(self, text: str) -> str:
        """A server may repeat its key, in an error above all."""
        for secret in json.loads(self.values["secrets"]):
            text = text.replace(secret, "[hidden]") if len(secret) >= 8 else text
        return text


class _Limited(httpx.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > _LARGEST_RESPONSE:
                raise Refusal(f"Its answer is larger than {_LARGEST_RESPONSE // 2**20} MB.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit(response: httpx.Response) -> None:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise Refusal("It compressed its answer, though it was asked not to.")
    response.stream = _Limited(response.stream)


def list_offers(address: Address) -> list[Offer]:
    listed: list[list[Offer]] = []

    async def work(session: ClientSession) -> None:
        listed.append(await _offers(session))

    trouble = _in_session(address, LISTING_SECONDS, work)
    if not listed:
        raise Refusal(trouble)
    return listed[0]


def call(
    address: Address, name: str, arguments: dict[str, Any], seconds: float, go_ahead: Callable[[list[Offer]], None]
) -> Outcome:
    """`go_ahead` gets what the server offers right now, and stops the call by refusing. It is never sent twice."""
    sent, outcome = False, None

    async def work(session: ClientSession) -> None:
        nonlocal sent, outcome
        go_ahead(await _offers(session))
        sent = True
        try:
            result = await session.call_tool(name, arguments)
            outcome = Outcome("failed" if result.isError else "done", _text(result))
        except McpError as error:
            if error.error.code not in _NEVER_BEGUN:
                raise
            outcome = Outcome("failed", error.error.message)

    trouble = _in_session(address, seconds, work)
    if outcome is not None:
        return Outcome(outcome.status, bounded(address.without_secrets(outcome.text), LONGEST_RESULT))
    return Outcome("unknown", trouble) if sent else Outcome("failed", f"{trouble} Nothing was sent.")


def _in_session(address: Address, seconds: float, work: Callable[[ClientSession], Awaitable[None]]) -> str:
    """Returns what went wrong, which matters only if the work has no result: it may be the closing that failed."""

    async def run() -> None:
        with anyio.fail_after(seconds + _CLOSING_SECONDS):
            async with create_session(address.connection(seconds)) as session:
                # Only a session that is left in order ends a program's children, such as the server behind npx.
                with anyio.fail_after(seconds):
                    await session.initialize()
                    await work(session)

    try:
        asyncio.run(run())
    except Exception as error:
        return bounded(address.without_secrets(_explain(error, seconds)), 400)
    return "It closed the connection."


def _explain(error: BaseException, seconds: float) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _explain(error.exceptions[0], seconds)
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return f"It did not answer within {seconds:g} seconds."
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        return f"It answered {status}. Check its {'key' if status in (401, 403) else 'address'}."
    if isinstance(error, httpx.ConnectError):
        return "It cannot be reached."
    if isinstance(error, McpError) and error.error.code != types.CONNECTION_CLOSED:
        # The SDK's words for a 404.
        return re.sub("^Session terminated$", "It answered 404. Check its address", error.error.message) + "."
    if isinstance(error, FileNotFoundError | PermissionError):
        return f"It cannot be started: {error.filename}: {error.strerror}."
    return f"It broke off, or did not answer as an MCP server does ({type(error).__name__})."


async def _offers(session: ClientSession) -> list[Offer]:
    return [
        Offer(tool.name, tool.description, tool.args_schema)
        for tool in await load_mcp_tools(session)
        if isinstance(tool.args_schema, dict)
    ]


def _text(result: types.CallToolResult) -> str:
    """Pictures and files are left out, and links are not followed."""
    parts = []
    for each in result.content:
        held = each.resource if isinstance(each, types.EmbeddedResource) else each
        parts.append(getattr(held, "text", None) or f"[{each.type} left out]")
    return "\n".join(parts) or (json.dumps(result.structuredContent) if result.structuredContent else "")
