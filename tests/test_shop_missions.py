"""The five missions, each through Chromium's native WebMCP and over the wire. The shopper answers on the page."""

import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta

import anyio
import pytest
from anyio.from_thread import start_blocking_portal
from clients import launched, new_page
from model_server import ScriptedModel, call
from playwright.sync_api import expect
from processes import eventually
from shoppers import DETAILS, Local, Native, items, lines, plain_http, remote, session_at, small_shop

from tminus.db import services
from tminus.db.shop import orders, terms


@pytest.fixture(scope="module")
def chromium():
    with launched("--enable-features=WebMCP") as browser:
        yield browser


@dataclass
class Mission:
    shop: object
    page: object
    agent: object
    via: str
    url: str

    def press(self, name, within="body"):
        with self.page.expect_response(lambda response: response.request.method == "POST"):
            self.page.locator(within).get_by_role("button", name=name, exact=True).click()
        expect(self.page.locator("form[aria-busy]")).to_have_count(0)

    def set_mission(self, budget, *diets):
        self.page.get_by_label("Budget, in").fill(budget)
        for diet in diets:
            self.page.get_by_label(diet).check()
        self.press("Save mission")

    def save_details(self):
        self.page.get_by_text("Your details", exact=True).last.click()
        for name, value in DETAILS.items():
            self.page.locator(f"#details [name={name}]").fill(value)
        self.press("Save details")

    def approve(self, *shown):
        for text in shown:
            expect(self.page.locator("#asks")).to_contain_text(text)
        self.press("Approve", "#asks")
        expect(self.page.locator("#asks")).to_be_empty()

    def orders(self):
        with self.shop.read() as tx:
            return orders.waiting(tx)


@pytest.fixture
def begin(server, site, chromium, tmp_path):
    with ExitStack() as stack:
        page = stack.enter_context(new_page(chromium))

        def start(which, via):
            shop = small_shop(server, tmp_path, which)
            url = f"{site}/shop/{shop.id}"
            agent = Native(page) if via == "native" else stack.enter_context(remote(f"{url}/mcp"))
            page.goto(url if via == "native" else agent("get_storefront_capabilities")["continue_url"])
            page.wait_for_selector("body[data-ready]")
            return Mission(shop, page, agent, via, url)

        yield start


both_ways = pytest.mark.parametrize("via", ["native", "remote"])


@both_ways
def test_stale_eggs_are_swapped_with_the_shoppers_approval(begin, via):
    mission = begin("grocer", via)
    agent = mission.agent
    mission.set_mission("30")
    assert (agent.search("farm egg"), agent.search("sourdoug")) == (["Farm Eggs"], ["Sourdough Loaf"])
    assert not {"find_valid_alternatives", "propose_swap", "request_checkout"} & agent.tools()

    plan = agent("evaluate_shopping_plan", items=items({"EGG-FARM": 1, "SOURDOUGH": 1}))
    assert (plan["verdict"], plan["reason_codes"], plan["total"]) == ("blocked", ["STOCK_STALE"], "15.49")
    assert "propose_swap" in agent.on_return if via == "native" else agent.changes
    assert "prepare_validated_cart" not in agent.tools()
    best = agent("find_valid_alternatives")["alternatives"][0]
    assert (best["title"], best["price_difference"], best["same_delivery"]) == ("Cage-Free Eggs", "0.50", True)
    assert agent("propose_swap", id="EGG-FARM", replacement_id=best["id"])["status"] == "pending_human_approval"
    assert "prepare_validated_cart" not in agent.tools()

    mission.approve("Swap Farm Eggs for Cage-Free Eggs?", "$0.50 more. The same delivery.")
    assert {"prepare_validated_cart", "propose_swap"} & agent.tools() == {"prepare_validated_cart"}
    asked = {"decision_id": agent("get_cart")["plan"]["decision_id"], "items": items({"SOURDOUGH": 1, "EGG-FREE": 1})}
    raced = agent.race("prepare_validated_cart", asked, 2)
    assert sorted(each["created"] for each in raced) == [False, True]
    assert raced[0]["cart"] == raced[1]["cart"] and raced[0]["cart"]["total"] == "15.99"

    cart = agent("update_cart", cart=lines(**{"EGG-FREE": 1, "SOURDOUGH": 2}))
    assert (cart["total"], cart["remaining"]) == ("24.49", "5.51")
    assert agent("prepare_validated_cart", **asked)["cart"]["total"] == "24.49"
    expect(mission.page.locator("#cart")).to_contain_text("$5.51 left of $30.00")
    expect(mission.page.locator(f".timeline .{via}").first).to_contain_text("prepare_validated_cart")
    expect(mission.page.locator(".timeline .manual")).to_contain_text(["Accepted the swap", "Set the mission"])


@both_ways
def test_printed_shirts_need_a_quote_which_the_merchant_answers_from_the_inbox(begin, via):
    mission = begin("printer", via)
    agent, shop, shirts = mission.agent, mission.shop, {"TEE-BLK-YS": 6, "TEE-BLK-M": 11, "TEE-BLK-L": 8}
    wishes = {"customisation": "One-colour logo on the front", "within_days": 15, "budget": "500.00"}
    assert len(agent.search("shirts black")) == 3 and "request_quote" not in agent.tools()
    plan = agent("evaluate_shopping_plan", items=items(shirts), **wishes)
    assert (plan["reason_codes"], plan["total"], plan["fulfilment"]) == (["QUOTE_REQUIRED"], None, None)
    assert "prepare_validated_cart" not in agent.tools()

    quote = agent("request_quote")["quote"]
    assert wishes.items() <= quote.items() and [each["quantity"] for each in quote["items"]] == [6, 11, 8]
    assert (quote["status"], quote["price"], quote["delivery_promise"]) == ("waiting", None, None)
    assert agent("request_quote")["quote"] == quote and agent.cart() == {}

    (waiting,) = shop.inbox("quote")
    shop.approve(shop.edit(waiting.id, extra="120", days="12").id)
    (quote,) = agent("get_cart")["quotes"]
    assert (quote["price"], quote["delivery_promise"]) == ("442.60", {"days_after_acceptance": 12})
    assert mission.orders() == []
    mission.save_details()
    mission.approve("$442.60", "One-colour logo on the front")
    assert [str(each.bought.total) for each in mission.orders()] == ["442.60"]


@both_ways
def test_the_guardrails_hold_and_nothing_is_ordered_until_the_shopper_approves(begin, via):
    mission = begin("grocer", via)
    agent = mission.agent
    mission.set_mission("60", "Gluten-free")
    pasta = agent("add_to_cart", id="PASTA-WHEAT")
    assert (pasta["added"], pasta["reason"]) == (False, "DIETARY_CONFLICT")
    assert pasta["alternatives"][0]["title"] == "Brown Rice Pasta"
    assert agent("add_to_cart", id="BROWNIE")["message"] == "Bake Sale Brownies is not known to be gluten-free."
    assert all(agent("add_to_cart", id=sku)["added"] for sku in ("PASTA-RICE", "SAUCE", "CHICKEN", "SALSA-VERDE"))
    salmon = agent("add_to_cart", id="SALMON")
    assert (salmon["added"], salmon["reason"], salmon["remaining"]) == (False, "OVER_BUDGET", "28.74")

    mission.page.get_by_label("Notes to your agent").fill("No cilantro, please.")
    mission.press("Save notes")
    assert agent("get_shopper_notes")["ruled_out"] == ["cilantro"]
    assert agent("request_checkout")["reason"] == "DIETARY_CONFLICT"
    (other,) = agent("find_valid_alternatives", id="SALSA-VERDE")["alternatives"]
    agent("propose_swap", id="SALSA-VERDE", replacement_id=other["id"])
    mission.approve("contains cilantro", "Roasted Tomato Salsa")
    assert set(agent.cart()) == {"Brown Rice Pasta", "Tomato and Basil Sauce", "Chicken Thighs", "Roasted Tomato Salsa"}

    assert agent("request_checkout")["status"] == "pending_human_approval"
    mission.save_details()
    assert mission.orders() == []
    mission.approve("Approve this order?", "$31.46")
    assert [(each.number, str(each.bought.total)) for each in mission.orders()] == [("S1001", "31.46")]
    assert agent.cart() == {} and "request_checkout" not in agent.tools()


@both_ways
def test_a_gift_waits_on_a_card_and_the_saved_details_stay_out_of_sight(begin, via):
    mission = begin("gifts", via)
    agent, page = mission.agent, mission.page
    mission.save_details()
    sent = []
    page.on("requestfinished", lambda request: sent.append(request.response().text()))
    assert agent("get_account").items() >= {"has_shipping": True, "has_phone": True}.items()
    gift = agent("recommend_gift", recipient="someone who cooks", budget=40)
    assert gift["pick"]["sku"] in ("SKILLET", "SPICES", "APRON") and float(gift["cost"]) < 40 and gift["reason"]
    assert agent.cart() == {}

    mission.approve(gift["pick"]["title"], f"£{gift['cost']}", gift["reason"])
    assert agent.cart() == {gift["pick"]["title"]: 1} and "request_checkout" in agent.tools()
    mission.press("Undo Last")
    assert agent.cart() == {} and "request_checkout" not in agent.tools()

    typed = page.evaluate("[...document.querySelectorAll('input')].map((each) => each.value).join()")
    everything = json.dumps(agent.said) + page.content() + typed + "".join(sent) + page.request.get(mission.url).text()
    assert [value for value in DETAILS.values() if value in everything] == []
    mission.press("Reveal")
    expect(page.get_by_label("Address", exact=True)).to_have_value(DETAILS["address"])


async def race_over_the_wire(url, shoppers):
    results, ready = [], []

    async def shop(http):
        async with session_at(url, http) as session:
            ready.append(session)
            while len(ready) < shoppers:
                await anyio.sleep(0.02)
            results.append((await session.call_tool("reserve_item", {"id": "TEAPOT"})).structuredContent)

    async with plain_http() as http, anyio.create_task_group() as group:
        for _ in range(shoppers):
            group.start_soon(shop, http)
    return results


@both_ways
def test_a_reservation_shows_on_the_display_and_returns_when_it_expires(begin, via):
    mission = begin("gifts", via)
    agent, shop, display = mission.agent, mission.shop, mission.page.context.new_page()
    with shop.read() as tx:
        display.goto(f"{mission.url}/display/{terms.get(tx).display_key}")
    tile = display.locator("[data-sku=TEAPOT]")
    expect(tile).to_have_class("tile")
    assert agent.search("do you have a blue teapot?") == ["Blue Stoneware Teapot"]
    expect(tile).to_have_class("tile lit")
    assert agent("check_stock", id="TEAPOT").items() >= {"available": True, "left": 1}.items()
    assert agent("reserve_item", id="TEAPOT")["reserved"]
    expect(tile).to_have_class("tile reserved")

    shop.advance_to((shop.now + timedelta(minutes=2)).isoformat())
    expect(tile).not_to_contain_text("reserved")
    assert agent("get_cart")["reservations"][0]["status"] == "RESERVATION_EXPIRED"
    assert agent("check_stock", id="TEAPOT")["available"]


def test_of_fifty_shoppers_who_race_for_the_last_unit_one_gets_it(server, site, tmp_path):
    shop = small_shop(server, tmp_path, "gifts")
    with start_blocking_portal() as portal:
        results = portal.call(race_over_the_wire, f"{site}/shop/{shop.id}/mcp", 50)
    assert Counter(each.get("reason") for each in results) == {None: 1, "OUT_OF_STOCK": 49}
    late = Local(shop)
    assert not late("add_to_cart", id="TEAPOT")["added"]
    shop.advance_to((shop.now + timedelta(minutes=2)).isoformat())
    assert late("reserve_item", id="TEAPOT")["reserved"]


def test_a_plain_request_to_the_assistant_ends_in_a_reservation_and_a_click_is_never_an_agents_call(begin):
    mission = begin("gifts", "native")
    page = mission.page
    with ScriptedModel() as model:
        with mission.shop.write() as tx:
            services.save(tx, "model", "scripted", {"model": "scripted", "url": model.url, "key": ""})
        model.answers += [
            [call("search_catalog", catalog={"query": "blue teapot"})],
            lambda said: [call("check_stock", id=json.loads(said[-1]["content"])["products"][0]["id"])],
            lambda said: [call("reserve_item", id=json.loads(said[-1]["content"])["id"])],
            "It is held for you.",
        ]
        page.get_by_label("Ask the shop's assistant").fill("Please keep a blue teapot for me")
        mission.press("Ask")
    expect(page.locator(".hero")).to_contain_text("It is held for you.")
    expect(page.locator("#cart")).to_contain_text("1 × Blue Stoneware Teapot Reserved")
    expect(page.locator(".timeline .assistant code")).to_have_text(
        ["reply", "reserve_item", "check_stock", "search_catalog"]
    )

    mission.press("Add Speckled Mug")
    page.get_by_text("Agent tools").click()
    page.get_by_label("Tool").select_option("update_cart")
    page.get_by_label("Arguments, as JSON").fill(json.dumps({"cart": lines(MUG=3)}))
    mission.press("Call it")
    expect(page.locator("#result")).to_contain_text('"total": "42.00"')
    expect(page.locator(".timeline .manual code")).to_have_text(["update_cart", "add_to_cart", "ask"])
    expect(page.locator(".timeline .native")).to_have_count(0)

    # A tool that ends its own offer still returns its result, and can be offered again at once.
    agent = mission.agent
    assert agent("update_cart", cart=lines())["line_items"] == []
    assert agent("add_to_cart", id="MUG")["added"] and "update_cart" in agent.on_return
    assert agent("update_cart", cart=lines(MUG=2))["total"] == "28.00"
    assert agent("update_cart", cart=lines())["line_items"] == []
    eventually(lambda: "update_cart" not in agent.tools())
