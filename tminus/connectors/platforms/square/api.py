"""Square's way of asking: cursors, lists of errors, and money in the currency's smallest unit."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from typing import TypeVar

import httpx

from tminus.connectors.platforms.client import Client, Json, Unsure
from tminus.connectors.platforms.platform import Declined
from tminus.connectors.platforms.writing import Line
from tminus.domain.money import Currency

T = TypeVar("T")

VERSION = "2025-08-20"


class Rejected(Declined):
    """Square found fault with what was sent, and changed nothing."""


@cache
def smallest_unit(currency: str) -> Decimal:
    return Currency(currency).unit


def money(written: Json) -> Decimal | None:
    return written.get("amount", 0) * smallest_unit(written["currency"]) if written else None


def sifted(lines: Sequence[Line[T]], send: Callable[[Sequence[Line[T]]], object]) -> Iterator[tuple[str, str]]:
    """Square rejects a whole batch for one bad line, so a rejected batch is halved until that line is alone."""
    if not lines:
        return
    try:
        send(lines)
    except Rejected as rejection:
        if len(lines) == 1:
            yield lines[0][0].variant_id, str(rejection)
        else:
            yield from sifted(lines[: len(lines) // 2], send)
            yield from sifted(lines[len(lines) // 2 :], send)


class Api:
    def __init__(self, client: Client) -> None:
        self.client = client

    def send(self, path: str, body: Json = None) -> Json:
        """Raises `Unsure` when the answer is lost."""
        return self.client.send("GET" if body is None else "POST", f"v2/{path}", self._read, json=body)

    def ask(self, path: str, body: Json = None) -> Json:
        return self.client.persist(partial(self.send, path, body))

    def pages(self, path: str, name: str, body: Json) -> Iterator[Json]:
        while True:
            page = self.ask(path, body)
            yield from page.get(name, [])
            if not page.get("cursor"):
                return
            body = body | {"cursor": page["cursor"]}

    def _read(self, response: httpx.Response) -> Json:
        body = self.client.json(response)
        errors = body.get("errors", [])
        if response.is_success and not errors:
            return body
        words = " ".join(error.get("detail", error["code"]) for error in errors) or f"HTTP {response.status_code}"
        if any(error["code"] in ("VERSION_MISMATCH", "CONFLICT") for error in errors):
            raise Unsure("had the product changed by somebody else", 0)
        if response.status_code in (401, 403):
            raise self.client.refusal(f"{words} Check the access token and its permissions.")
        raise Rejected(str(self.client.refusal(words)))
