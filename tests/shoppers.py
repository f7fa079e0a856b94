"""Shoppers and their agents: in process, over the wire with the official MCP client, and in Chromium."""

import json
import uuid
from contextlib import ExitStack, asynccontextmanager, contextmanager

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import ClientSession, types
from mcp.client.streamable_http import streamable_http_client
from shop import Shop

from tminus.actions import storefront
from tminus.demo.small_shops import SHOPS, stock_small_shop
from tminus.storefront import approvals
from tminus.storefront.calls import call_tool
from tminus.storefront.catalogue import offered_tools
from tminus.storefront.steps import Page
from tminus.storefront.trip import Shopper, new_key, shopping

DETAILS = {
    "name": "Test Shopper",
    "email": "shopper@example.com",
    "phone": "07700 900123",
    "address": "12 Quince Row",
    "postcode": "10027",
}


def small_shop(app, folder, which):
    """A store of its own, with the files of one of the demo's shops."""
    _, currency, timezone = SHOPS[which]
    shop = Shop(app, folder, currency=currency, timezone=timezone)
    stock_small_shop(app, shop.who, which)
    return shop


def opened(shop, **rules):
    storefront.set_open(shop.app, shop.who, True)
    storefront.set_rules(shop.app, shop.who, {name: str(value) for name, value in rules.items()})
    return shop


def lines(**quantities):
    return {"line_items": [{"item": {"id": sku}, "quantity": units} for sku, units in quantities.items()]}


def items(quantities):
    return [{"id": sku, "quantity": units} for sku, units in quantities.items()]


class Agent:
    """`said` is all that the shop has told it."""

    def __init__(self):
        self.said = []

    def __call__(self, tool, /, **arguments):
        self.said.append(self.call(tool, arguments))
        return self.said[-1]

    def search(self, query, **more):
        return [each["title"] for each in self("search_catalog", catalog={"query": query, **more})["products"]]

    def cart(self):
        return {line["item"]["title"]: line["quantity"] for line in self("get_cart")["line_items"]}


class Local(Agent):
    """With the shopper beside it, at `page`."""

    def __init__(self, shop, visitor=None, via="remote"):
        super().__init__()
        self.app, self.shopper = shop.app, Shopper(shop.id, new_key(), via, visitor or uuid.uuid4().hex)
        self.page = Page(shop.app, Shopper(shop.id, self.shopper.cart_id, "manual", self.shopper.visitor), new_key())

    def call(self, tool, arguments):
        return json.loads(json.dumps(call_tool(self.app, self.shopper, tool, arguments).result))

    def tools(self):
        return {each.name for each in offered_tools(self.app, self.shopper)}

    def asks(self):
        with shopping(self.app, self.shopper) as trip:
            return approvals.asks(trip)

    def answer(self, accept=True):
        (ask,) = self.asks()
        return self.page.answer(ask.id, ask.seen, accept)

    def order(self, **quantities):
        self.page.set_details(DETAILS)
        checkout = self("create_checkout", checkout=lines(**quantities))
        self.answer()
        return checkout["id"]


class Remote(Agent):
    def __init__(self, portal, session, changes):
        super().__init__()
        self._portal, self._session, self.changes = portal, session, changes

    def call(self, tool, arguments):
        return self.race(tool, arguments, 1)[0]

    def race(self, tool, arguments, callers):
        calls = [self._portal.start_task_soon(self._session.call_tool, tool, arguments) for _ in range(callers)]
        results = [each.result() for each in calls]
        assert all(not each.isError and json.loads(each.content[0].text) == each.structuredContent for each in results)
        return [each.structuredContent for each in results]

    def tools(self):
        return {each.name for each in self._portal.call(self._session.list_tools).tools}


@asynccontextmanager
async def session_at(url, http, changes=None):
    async def hear(message):
        if isinstance(getattr(message, "root", None), types.ToolListChangedNotification):
            changes.append(message)

    async with (
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write, message_handler=None if changes is None else hear) as session,
    ):
        await session.initialize()
        yield session


def plain_http():
    return httpx.AsyncClient(trust_env=False, verify=False, timeout=60)


@contextmanager
def remote(url):
    with start_blocking_portal() as portal, ExitStack() as stack:
        http, changes = stack.enter_context(portal.wrap_async_context_manager(plain_http())), []
        session = stack.enter_context(portal.wrap_async_context_manager(session_at(url, http, changes)))
        yield Remote(portal, session, changes)


class Native(Agent):
    """It knows only what Chromium's own WebMCP tells it."""

    _RACE = """async ([name, given, callers]) => {
        const context = document.modelContext;
        const tool = (await context.getTools()).find((each) => each.name === name);
        const results = await Promise.all(Array.from({length: callers}, () => context.executeTool(tool, given)));
        return [results, (await context.getTools()).map((each) => each.name)];
    }"""

    def __init__(self, page):
        super().__init__()
        self._page, self.on_return = page, set()

    def call(self, tool, arguments):
        return self.race(tool, arguments, 1)[0]

    def race(self, tool, arguments, callers):
        results, names = self._page.evaluate(self._RACE, [tool, arguments, callers])
        self.on_return = set(names)
        return [json.loads(each) for each in results]

    def tools(self):
        return set(self._page.evaluate("document.modelContext.getTools().then((all) => all.map((each) => each.name))"))
