"""UCP against its own schemas, MCP against its conformance suite, and the links between them and the page."""

import json
import subprocess
import uuid

import pytest
from fastapi.testclient import TestClient
from jsonschema import Draft202012Validator
from programs import node_command
from referencing import Registry, Resource
from shop import Shop
from shoppers import DETAILS, Local, lines, opened, remote, small_shop

from tminus.actions import storefront
from tminus.app import open_app
from tminus.config import Config
from tminus.db import stores
from tminus.demo.small_shops import open_small_shops
from tminus.storefront.steps import Page
from tminus.storefront.trip import Shopper, new_key
from tminus.web.server import create_web

META = {"ucp-agent": {"profile": "https://agent.example/profile.json"}}
CONFORMANCE = ("@modelcontextprotocol/conformance", "0.1.16")
JSON = {"accept": "application/json"}


@pytest.fixture
def grocer(server, tmp_path):
    return small_shop(server, tmp_path, "grocer")


@pytest.fixture(scope="module")
def ucp(shared):
    """A validator for the result of each of UCP's methods, and one for a profile."""
    folder, registry = shared / "specs" / "ucp", Registry()
    for path in folder.rglob("*.json"):
        # The profile's own id is one folder deeper than its references assume.
        contents = {key: value for key, value in json.loads(path.read_text()).items() if key != "$id"}
        contents.setdefault("$schema", "https://json-schema.org/draft/2020-12/schema")
        registry = registry.with_resource(
            f"https://ucp.dev/{path.relative_to(folder)}", Resource.from_contents(contents)
        )
    service = "services/shopping/mcp.openrpc.json"
    methods = json.loads((folder / service).read_text())["methods"]
    places = {each["name"]: f"{service}#/methods/{at}/result/schema" for at, each in enumerate(methods)}
    places["profile"] = "discovery/profile_schema.json#/$defs/business_profile"
    checks = {"registry": registry, "format_checker": Draft202012Validator.FORMAT_CHECKER}
    return {name: Draft202012Validator({"$ref": f"https://ucp.dev/{at}"}, **checks) for name, at in places.items()}


def test_every_ucp_answer_fits_its_schema_from_discovery_to_the_order(grocer, site, web, ucp):
    profile, called = TestClient(web, base_url=site).get(f"/shop/{grocer.id}/.well-known/ucp").json(), set()
    ucp["profile"].validate(profile)
    storefront.set_listing(grocer.app, grocer.who, {"picture_url": "https://shop.example/a.jpg"}, "CHICKEN")
    with remote(profile["ucp"]["services"]["dev.ucp.shopping"][0]["endpoint"]) as agent:

        def ask(method, **arguments):
            result = agent(method, meta=META | {"idempotency-key": str(uuid.uuid4())}, **arguments)
            ucp[method].validate(result)
            called.add(method)
            return result

        def codes(result):
            return [each["code"] for each in result["messages"] if each["type"] == "error"]

        methods = ucp.keys() - {"profile"}
        assert len(methods) == 13 and methods <= agent.tools()
        for method in methods:
            for wrong in ({"id": 5, "catalog": 5}, {"id": "none", "cart": lines(X=1), "checkout": lines(X=1)}):
                assert ask(method, **wrong)["ucp"]["status"] == "error", method

        first = ask("search_catalog", catalog={"pagination": {"limit": 10}})
        rest = ask("search_catalog", catalog={"pagination": {"cursor": first["pagination"]["cursor"]}})
        assert len({each["id"] for each in first["products"] + rest["products"]}) == 16
        filters = {"categories": ["pantry"], "price": {"min": 479, "max": 499}}
        assert len(ask("search_catalog", catalog={"query": "dinner unicorn", "filters": filters})["products"]) == 3
        chicken = ask("get_product", catalog={"id": "chicken"})["product"]
        found = ask("lookup_catalog", catalog={"ids": [chicken["id"], "CHICKEN", "NONE"]})
        assert [len(each["variants"][0]["inputs"]) for each in found["products"]] == [2] and found["messages"]

        cart = ask("create_cart", cart=lines(SALMON=1, PEACHES=1))
        assert codes(cart) == ["out_of_stock"] and cart["totals"][-1] == {"type": "total", "amount": 3800}
        page = Page(grocer.app, Shopper(grocer.id, cart["id"], "manual"), new_key())
        page.set_mission({"budget": "50", "diets": "gluten-free", "delivery": "Local delivery"})
        wanted = lines(SALMON=2, SOURDOUGH=1, GREENS=1)
        cart = ask("update_cart", id=cart["id"], cart=wanted | {"context": {"postal_code": "10027"}})
        assert set(codes(cart)) == {"over_budget", "dietary_conflict"} and cart["total"] == "46.50"
        assert ask("get_cart", id=cart["id"])["line_items"] == cart["line_items"]

        withdrawn = ask("create_checkout", checkout={"cart_id": cart["id"]})["id"]
        assert [ask("cancel_checkout", id=withdrawn)["status"] for _ in range(2)] == ["canceled"] * 2
        key = ask("create_checkout", checkout={"cart_id": cart["id"], "line_items": []})["id"]
        assert ask("update_checkout", id=key, checkout=lines())["status"] == "incomplete"
        ask("update_checkout", id=key, checkout=lines(GREENS=2))
        done = ask("complete_checkout", id=key, checkout={"payment": {"instruments": []}})
        assert (done["status"], done["continue_url"]) == ("requires_escalation", cart["continue_url"])
        assert codes(ask("get_order", id=key)) == ["not_found"]

        shopper = Local(grocer)
        shopper.shopper, shopper.page = page.shopper, page
        page.set_details(DETAILS)
        shopper.answer()
        assert ask("get_checkout", id=key)["order"]["label"] == "S1001"
        assert codes(ask("cancel_checkout", id=key)) == ["checkout_closed"]
        storefront.close_order(grocer.app, grocer.who, "S1001", cancel=False)
        order = ask("get_order", id=key)
        assert order["line_items"][0]["quantity"]["fulfilled"] == 2 and order["totals"][-1]["amount"] == 1300
        shown = TestClient(web).get(order["permalink_url"]).text
        assert "Handed over" in shown and DETAILS["name"] not in shown + json.dumps(agent.said)

        opened(grocer, checkout_url="https://shop.example/pay?cart={items}")
        key = ask("create_checkout", checkout=lines(GREENS=1, SAUCE=2))["id"]
        shopper.answer()
        assert ask("get_checkout", id=key)["continue_url"] == "https://shop.example/pay?cart=SAUCE:2,GREENS:1"
        assert ask("cancel_cart", id=cart["id"])["line_items"] == []
    assert called == methods and not ucp["get_cart"].is_valid(cart | {"totals": []})


def test_a_client_with_no_session_works_by_the_carts_id_and_a_retry_makes_no_second_cart(grocer):
    asked = {"meta": META | {"idempotency-key": str(uuid.uuid4())}, "cart": lines(BUTTER=1)}
    first, again = Local(grocer)("create_cart", **asked), Local(grocer)("create_cart", **asked)
    assert first == again
    assert Local(grocer)("add_to_cart", id="BUTTER", cart_id=first["id"])["cart"]["total"] == "10.50"
    assert Local(grocer)("get_cart")["line_items"] == []


def test_a_second_cart_is_no_way_round_the_shoppers_rules(grocer):
    agent = Local(grocer)
    agent.page.set_mission({"budget": "10"})
    first, second = agent("create_cart", cart=lines(BUTTER=1)), agent("create_cart", cart=lines(GREENS=1, SALMON=1))
    assert first["id"] != second["id"] and second["total"] == "4.50" and agent.cart() == {"Cultured Butter": 1}


@pytest.mark.parametrize(
    "scenario", ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]
)
def test_the_general_scenarios_of_the_mcp_conformance_suite_pass(empty_shop, site, scenario, tmp_path):
    command = [*node_command(*CONFORMANCE), "server", "--url", f"{site}/shop/{opened(empty_shop).id}/mcp"]
    run = subprocess.run([*command, "--scenario", scenario], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0 and "0 failed" in run.stdout and "Passed: 0/" not in run.stdout, run.stdout + run.stderr


def test_the_root_answers_for_the_one_real_store_and_the_demo_steps_aside(database_url, tmp_path):
    with open_app(Config(home=tmp_path, database_url=database_url)) as app:
        client = TestClient(create_web(app), follow_redirects=False)

        def endpoint(**headers):
            answer = client.get("/.well-known/ucp", headers=headers | JSON)
            return answer.is_success and answer.json()["ucp"]["services"]["dev.ucp.shopping"][0]["endpoint"]

        open_small_shops(app), open_small_shops(app)
        assert len(stores.names(app.db)) == 3 and stores.choose(app.db, None) == 1
        assert endpoint() == "http://testserver/shop/1/mcp"
        own = Shop(app, tmp_path)
        assert not endpoint() and client.post(f"/shop/{own.id}/mcp", json={}).status_code == 404
        assert opened(own) and endpoint() == f"http://testserver/shop/{own.id}/mcp"
        assert client.get("/shop").headers["location"] == f"/shop/{own.id}"
        other = opened(Shop(app, tmp_path))
        other.set(public_url="https://other.example")
        assert not endpoint() and endpoint(host="other.example") == f"https://other.example/shop/{other.id}/mcp"


def at_the_page(web, shop):
    client = TestClient(web, base_url=f"http://testserver/shop/{shop.id}", headers=JSON)
    client.get(f"http://testserver/shop/{shop.id}").raise_for_status()
    return client


def test_an_agents_link_asks_before_it_joins_a_page_and_never_leads_to_the_saved_details(grocer, web):
    agent, shopper = Local(grocer), at_the_page(web, grocer)
    link = f"/cart/{agent('create_cart', cart=lines(SOURDOUGH=1))['id']}"
    shopper.post("/details", data=DETAILS), shopper.post("/add", data={"item": "GREENS"})
    shopper.post("/mission", data={"budget": "$1,000", "diets": ["vegan", "gluten-free"]})
    assert "Share a cart with this agent?" in shopper.get(link).text and agent("get_shopper_notes")["diets"] == []
    shopper.post(link)
    assert agent.cart() == {"Sourdough Loaf": 1, "Salad Greens": 1} and agent("get_account")["has_shipping"]
    assert agent("request_checkout")["reason"] == "DIETARY_CONFLICT" and agent("get_cart")["budget"] == "1000.00"

    loaf = agent("get_cart")["line_items"][0]["item"]["id"][1:]
    shopper.post("/quantity", data={"item": loaf, "quantity": 0}), shopper.post("/checkout")
    elsewhere, (ask,) = at_the_page(web, grocer), agent.asks()
    assert "Approve this order?" in elsewhere.get(link).text and elsewhere.post("/reveal").json() == {"details": {}}
    approval = {"ask": ask.id, "seen": ask.seen, "verdict": "accept"}
    assert elsewhere.post("/answer", data=approval).status_code == 422
    assert shopper.post("/answer", data=approval, headers={"sec-fetch-site": "cross-site"}).status_code == 403

    shopper.post("/new-cart"), shopper.post("/details", data={"forget": "1"})
    assert "It is empty" in shopper.get("/state").json()["parts"]["cart"] and agent.cart() == {"Salad Greens": 1}
    assert shopper.post("/reveal").json() == {"details": {}}


def test_the_page_shows_everyones_text_as_text_and_refuses_what_it_cannot_read(grocer, web):
    script = '<script>alert("x")</script>'
    grocer.load("sku,title,price,category\nX,<script>x</script> jam,1.00,<script>\n")
    shopper = at_the_page(web, opened(grocer, tagline=script, groups="trade=OAK-2291"))
    shopper.post("/notes", data={"notes": script}), shopper.post("/ask", data={"request": script + " jam"})
    gift = {"recipient": "x", "id": "X", "reason": script}
    answer = shopper.post("/call", json={"name": "recommend_gift", "arguments": gift, "via": "native"}).json()
    page = shopper.get(f"http://testserver/shop/{grocer.id}", params={"q": script + "\x00"}).text
    assert "<script>" not in page + "".join(answer["parts"].values()) and page.count("&lt;script&gt;") > 5
    for path, sent in {
        "/mission": {"budget": "lots"},
        "/details": {"name": "A", "email": "no"},
        "/notes": {"notes": "x" * 1001},
        "/ask": {},
        "/release": {"item": 10**30},
        "/undo": {},
        "/code": {"code": "\x00"},
        "/cart/short": {},
    }.items():
        assert shopper.post(path, data=sent).status_code in (404, 409, 422), path
    assert shopper.post("/call", json={"name": "get_cart", "via": "remote"}).status_code == 422
    assert shopper.get("/display/guessed").status_code == shopper.get("/display/guessed/live").status_code == 404


def test_the_address_on_the_page_gives_a_remote_agent_that_pages_cart(grocer, web, site):
    shopper = at_the_page(web, grocer)
    cart_id = shopper.cookies["tminus_shopper"].partition(".")[2]
    with remote(f"{site}/shop/{grocer.id}/mcp?cart={cart_id}") as agent:
        agent("add_to_cart", id="BUTTER")
    assert "Cultured Butter" in shopper.get("/state").json()["parts"]["cart"]
