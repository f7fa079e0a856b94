"""The services that a store reaches, each keeping its own record of what reached it."""

import asyncio
import json
from datetime import timedelta
from decimal import Decimal

from mailbox_server import Mailbox
from mcp.types import TextContent
from model_server import ScriptedModel
from outside_server import OutsideServer
from standins import STANDINS
from standins.server import StandIn

AMPLE = {f"AMPLE-{number}": Decimal(20 + 10 * number) for number in range(7)}
"""Enough to fill a mail, so that none is held for featuring what has sold out."""
SCARCE = {"SCARCE-0": Decimal(15), "SCARCE-1": Decimal(25)}
REGULAR = AMPLE | SCARCE


def _no_news(*_):
    """Connections break all the time here."""


class MailServer(Mailbox):
    def __init__(self, trouble):
        super().__init__()
        self._trouble = trouble

    async def handle_DATA(self, server, session, envelope):
        def take():
            self.received.extend((address, envelope.content) for address in envelope.rcpt_tos)
            return "250 OK"

        answer = await asyncio.to_thread(self._trouble.meet, "mail", take, "451 Try again later")
        if answer is None and server.transport:
            server.transport.abort()
        return answer or "421 Closing"


class Bucket(StandIn):
    """As much of S3 as storing and fetching a file takes."""

    def __init__(self, trouble):
        super().__init__("USD")
        self.files, self._trouble = {}, trouble
        self._server.handle_error = _no_news

    def serve(self, request):
        def answer():
            if request.method == "PUT":
                self.files[request.path] = request.body
            return 200, b"" if request.method == "PUT" else self.files[request.path], {"etag": '"1"'}

        return self._trouble.meet("storage", answer, (503, b""))


class Model(ScriptedModel):
    def __init__(self, trouble):
        super().__init__()
        self._trouble = trouble
        self._server.handle_error = _no_news

    def respond(self, request):
        def answer():
            self.answers.append({"headline": "Come and see", "message": "We have picked these.", "cancel": False})
            return ScriptedModel.respond(self, request)

        if answered := self._trouble.meet("model", answer, (500, json.dumps({"error": {"message": "Overloaded"}}))):
            return answered
        raise ConnectionAbortedError


class Texter(OutsideServer):
    """Another service's MCP server. `texts` has those that it sent."""

    def __init__(self, trouble):
        super().__init__()
        self.texts, self._trouble = [], trouble

    async def _call(self, name, arguments):
        def send():
            self.texts.append(arguments["body"])
            return "Sent"

        answer = await asyncio.to_thread(self._trouble.meet, "outside tool", send, "Refused")
        if answer == "Refused":
            raise RuntimeError(answer)
        return [TextContent(type="text", text=answer or "Cut the line")]

    async def __call__(self, scope, receive, send):
        async def unless_cut(message):
            # uvicorn closes the connection of an answer that is left unfinished.
            if b"Cut the line" not in message.get("body", b""):
                await send(message)

        await super().__call__(scope, receive, unless_cut)


def new_shop(platform, shared, clock, trouble):
    """A stand-in that notes each price written to it in `written`."""

    class Troubled(STANDINS[platform]):
        def serve(self, request):
            service = "shop write" if self.is_write(request) else "shop read"
            return trouble.meet(service, lambda: StandIn.serve(self, request), (500, b"<h1>Server Error</h1>"))

        def reprice(self, item, price, compare_at):
            super().reprice(item, price, compare_at)
            self.written.append((item.sku, item.price))

        def trade(self, days_ago=0):
            """A day's orders, which empty the shelves of what is scarce."""
            lines = [(sku, 5, str(self.label(sku).price)) for sku in REGULAR]
            self.add_order(str(next(self.ids)), clock() - timedelta(days_ago), lines)
            for sku in SCARCE:
                self.set_stock(sku, 0)

    shop = Troubled(shared)
    shop.platform, shop.now, shop.written = platform, clock, []
    shop._server.handle_error = _no_news
    for sku, price in REGULAR.items():
        shop.add_variant(sku, price=str(price), cost="4.00", on_hand=100_000)
    for days_ago in range(21, 0, -1):
        shop.trade(days_ago)
    return shop
