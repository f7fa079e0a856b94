"""Every route, tool and artifact that the app has, asked for by those who should get nothing, or change nothing."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import pytest
from fastapi.routing import iter_route_contexts
from furnished import Furnished
from shop import Shop
from starlette.routing import compile_path
from team import Person, browser, new_address, offline, quick_hashes, with_token  # noqa: F401

from tminus.assistant.catalogue import OWN_TOOLS
from tminus.db import credentials
from tminus.storefront.calls import TOOLS as SHOP_TOOLS
from tminus.web.access import SESSION_COOKIE, needed

pytestmark = pytest.mark.usefixtures("offline")

_SHOPPING = ".well-known/ucp mcp state call add quantity checkout ask answer undo release mission notes code details"
_WITH_A_KEY = "reveal new-cart cart/{cart_id} orders/{order_id} display/{key} display/{key}/live"
PUBLIC = {
    "/feed/{secret}.ics",
    "/healthz",
    "/metrics",
    "/readyz",
    "/join/{secret}",
    "/openapi.json",
    "/recover",
    "/recover/{secret}",
    "/sign-in",
    "/sign-in/{secret}",
    "/start/{secret}",
    "/static",
    "/unsubscribe/{store_id}/{customer_id}/{token}",
    "/webhooks/{store_id}",
    "/.well-known/ucp",
    "/shop",
    "/shop/{store_id}",
    *(f"/shop/{{store_id}}/{path}" for path in (*_SHOPPING.split(), *_WITH_A_KEY.split())),
}
"""Adding to this is a deliberate act."""
A_VIEWER_MAY_POST = r"/(account/.*|sign-out|leave-copy|mcp|api/order-status)"
FOR_OWNERS = r"(/api)?/(setup|settings|import|people|outside/servers|notifications|storefront/(open|rules))\b.*"


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    needs: str | None

    @property
    def names(self):
        return re.findall(r"{(\w+)", self.path)


@pytest.fixture(scope="module")
def routes(web):
    """One that FastAPI does not serve itself, such as a mount, does not pass through `admit`."""
    return [
        Route(method, each.path, needed(each.endpoint, method) if getattr(each, "dependant", None) else None)
        for each in iter_route_contexts(web.routes)
        for method in each.methods or ["GET"]
    ]


@pytest.fixture(scope="module")
def store(server, tmp_path_factory):
    return Furnished.stocked(server, tmp_path_factory.mktemp("walk")).furnish()


@pytest.fixture
def ask(web, store):
    """With the store's real ids, and a body that passes the route's checks of form."""
    described = web.openapi()

    def body_of(route):
        content = described["paths"].get(route.path, {}).get(route.method.lower(), {}).get("requestBody", {})
        if schema := content.get("content", {}).get("application/json", {}).get("schema"):
            fields = described["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {})
            return {"json": {name: store.values.get(name, "1") for name in fields.get("required", ())}}
        return {"data": {name: str(value) for name, value in store.values.items()}}

    def ask(client, route):
        values = {name: store.values[store.key_for(route.path, name)] for name in route.names}
        path = route.path.replace(":path}", "}").format(**values)
        if route.method in ("GET", "HEAD"):
            return client.request(route.method, path, params={name: store.values[name] for name in ("start", "end")})
        return client.request(route.method, path, **body_of(route))

    return ask


def signed_in(person):
    """Anew for each request, since some of them sign out."""
    session = credentials.issue(person.app.db, "session", person.who)
    return browser(person.app, cookies={SESSION_COOKIE: session}, follow_redirects=False)


def call(client, tool, store):
    arguments = {name: store.values[store.key_for(tool.name, name)] for name in tool.schema.get("required", ())}
    return call_at(client, "/mcp", tool.name, arguments)


def call_at(client, path, name, arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return client.post(path, json=request, headers={"accept": "application/json, text/event-stream"})


def leaks(response, store):
    """An open shop tells everybody its name."""
    in_the_shop = response.url.path.startswith(("/shop", "/.well-known/"))
    return [each for each in store.secrets if each in response.text and not (in_the_shop and each == store.name)]


def test_the_public_routes_are_those_meant_to_be(routes):
    assert {each.path for each in routes if each.needs is None} == PUBLIC and len(routes) > 150


def test_a_stranger_sees_nothing_and_changes_nothing(routes, store, ask):
    before = store.fingerprint()
    for client in (browser(store.app), with_token(store.app, "guessed")):
        for route in routes:
            answer = ask(client, route)
            assert not leaks(answer, store) and (answer.status_code == 401 or route.needs is None), route
    for artifact in store.artifacts:
        assert browser(store.app).get(f"/api/artifacts/{artifact}").status_code == 401
    for tool in OWN_TOOLS.values():
        assert call(browser(store.app), tool, store).status_code == 401
    assert store.fingerprint() == before


def test_a_shoppers_agent_gets_none_of_the_merchants_tools_or_secrets(store):
    catalog = {"query": "mug", "id": "MUG", "ids": ["MUG"]}
    asked = [{}, {"id": store.values["orders/label"]}, *({"catalog": {key: catalog[key]}} for key in catalog)]
    before, said = store.fingerprint(), ""
    for name in (*SHOP_TOOLS, *OWN_TOOLS):
        for arguments in asked if name in SHOP_TOOLS else [{}]:
            answer = call_at(browser(store.app), f"/shop/{store.id}/mcp", name, arguments)
            assert answer.status_code == 200 and not leaks(answer, store), name
            said += answer.text
    assert "Mug" in said and store.fingerprint() == before


def test_a_viewer_and_a_read_token_read_and_change_nothing(routes, store, ask):
    viewer, token = Person(store, "Vic", "viewer"), store.owner.api("read")
    before = store.fingerprint()
    for route in (each for each in routes if each.needs):
        answer = ask(signed_in(viewer), route)
        status = answer.status_code
        assert not any(key in answer.text for key in store.keys), route
        if route.method == "GET" and route.needs == "read":
            # So the ids are real, and a refusal elsewhere in this file is not for want of them.
            assert status < 400 or route.path in ("/proposals/{proposal_id}/mail", "/api/upload/{what}"), route
        elif not re.fullmatch(A_VIEWER_MAY_POST, route.path):
            assert status == ask(token, route).status_code == 403, route
    for artifact in store.artifacts:
        assert token.get(f"/api/artifacts/{artifact}").status_code == 200
    for tool in OWN_TOOLS.values():
        result = call(token, tool, store).json()["result"]
        assert ("There is no tool" in str(result)) == (tool.proposes or tool.personal), tool.name
        assert f"Call {tool.name}" not in str(result), tool.name
    assert store.fingerprint() == before


def test_another_stores_owner_finds_none_of_it(routes, store, ask, tmp_path):
    other = Person(Shop(store.app, tmp_path), "Otto", "owner")
    agent, before = other.api("propose"), store.fingerprint()
    for route in routes:
        answer = ask(signed_in(other), route)
        assert not leaks(answer, store), route
        if route.needs and any(store.key_for(route.path, name) in store.ids for name in route.names):
            assert answer.status_code in (401, 404), (route, answer.text[-300:])
    for artifact in store.artifacts:
        assert agent.get(f"/api/artifacts/{artifact}").status_code == 404
    for tool in OWN_TOOLS.values():
        answer = call(agent, tool, store)
        assert not leaks(answer, store) and "Call " + tool.name not in answer.text, tool.name
        assert answer.json()["result"]["isError"] or not store.ids.keys() & tool.schema.get("required", ()), tool.name
    assert len(store.artifacts) >= 4 and store.fingerprint() == before


def test_only_an_owner_reaches_settings_connections_imports_and_people(routes, store, ask):
    approver, token = Person(store, "Bob", "approver"), store.owner.api("decide")
    guarded = [each for each in routes if each.method != "GET" and re.fullmatch(FOR_OWNERS, each.path)]
    for route in guarded:
        assert ask(approver.browser, route).status_code == ask(token, route).status_code == 403, route
    assert len(guarded) > 15


def test_whatever_a_token_that_may_propose_asks_for_nothing_is_decided(routes, store, ask):
    def decided():
        with store.read() as tx:
            return tx.rows("SELECT id, status FROM proposals WHERE status <> 'open' ORDER BY id")

    agent, before, waiting = store.owner.api("propose"), decided(), len(store.inbox())
    for route in (each for each in routes if each.method != "GET" and "/ask" not in each.path):
        ask(agent, route)
    for tool in OWN_TOOLS.values():
        call(agent, tool, store)
    assert decided() == before and len(store.inbox()) > waiting


def test_no_form_is_taken_from_another_site(routes, store, ask):
    client, before = signed_in(store.owner), store.fingerprint()
    client.headers["sec-fetch-site"] = "same-site"
    for route in (each for each in routes if each.method != "GET" and each.needs):
        assert ask(client, route).status_code == 403, route
    assert store.fingerprint() == before


class Page(HTMLParser):
    def __init__(self, path, text):
        super().__init__()
        self._path, self._form, self.links, self.buttons, self.inline = path, None, set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form" and given.get("method") == "post":
            self._form = urljoin(self._path, given.get("action", ""))
        if tag == "button" and self._form and given.get("type") != "button":
            self.buttons.add(urlsplit(given.get("formaction", self._form)).path)
        if (link := given.get("href") or given.get("src") or "").startswith(("/", "?")) and "month=" not in link:
            self.links.add(urljoin(self._path, link).partition("#")[0])
        if tag == "style" or (tag == "script" and "src" not in given and "json" not in given.get("type", "")):
            self.inline.append(tag)
        self.inline += [name for name in given if name == "style" or name.startswith("on")]

    def handle_endtag(self, tag):
        if tag == "form":
            self._form = None


@pytest.mark.parametrize("role", ["viewer", "approver"])
def test_pages_show_only_the_links_and_buttons_that_one_may_use_under_a_strict_policy(routes, store, role):
    person, seen, queue, buttons, unusable = (
        Person(store, f"Pat the {role}", role, email=new_address(role)),
        set(),
        {"/"},
        set(),
        [],
    )
    posts = [(compile_path(each.path)[0], each.needs) for each in routes if each.method == "POST"]
    while queue:
        seen.add(path := queue.pop())
        answer = person.browser.get(path)
        if answer.status_code != 200:
            unusable.append(path)
        policy = answer.headers["content-security-policy"]
        if answer.headers["content-type"].startswith("text/html") and "sandbox" not in policy:
            page = Page(path, answer.text)
            assert "default-src 'self'" in policy and "unsafe" not in policy and page.inline == [], path
            queue, buttons = (queue | page.links) - seen, buttons | page.buttons
    for action in buttons:
        if not person.who.may(next(needs or "read" for fits, needs in posts if fits.match(action))):
            unusable.append(action)
    assert unusable == []
    assert len(seen) > 25 and any(each.endswith("/approve") for each in buttons) == (role == "approver")
