"""What shoppers and their agents can and cannot do."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import ScriptedModel, call
from shoppers import DETAILS, Local, items, lines, opened, small_shop

from tminus.actions import storefront
from tminus.db import services, usage
from tminus.db.shop import orders
from tminus.domain.refusal import Conflict, Refusal
from tminus.storefront import assistant
from tminus.storefront.catalogue import TOOLS


@pytest.fixture
def grocer(server, tmp_path):
    return small_shop(server, tmp_path, "grocer")


@pytest.fixture(scope="module")
def gifts(server, tmp_path_factory):
    return opened(small_shop(server, tmp_path_factory.mktemp("gifts"), "gifts"), calls_per_minute=10**6)


def reason(result):
    return result.get("reason") or next((each["reason"] for each in result.get("messages", ())), None)


def test_the_shop_is_off_until_the_merchant_turns_it_on(shop):
    agent = Local(shop)
    assert reason(agent("search_catalog", catalog={})) == "SHOP_CLOSED"
    assert opened(shop) and agent.search("mugs") == ["Mug"]
    storefront.set_open(shop.app, shop.who, False)
    assert reason(agent("add_to_cart", id="MUG")) == "SHOP_CLOSED"


def test_a_sale_shows_from_its_first_minute_to_its_last_even_if_no_worker_has_run(live):
    agent = Local(opened(live, stock_trusted_days=365))
    live.add_event()
    live.approve_until("2027-11-25T23:59")

    def prices_after(**span):
        live.clock.now += timedelta(**span)
        (variant,) = agent("search_catalog", catalog={"query": "rug"})["products"][0]["variants"]
        return variant["price"]["amount"], variant.get("list_price", {}).get("amount")

    assert prices_after(seconds=59) == (10000, None)
    assert prices_after(seconds=1) == (8000, 10000)
    assert agent("add_to_cart", id="RUG")["cart"]["total"] == "80.00"
    assert prices_after(days=4, seconds=-1) == (8000, 10000)
    assert prices_after(seconds=1) == (10000, None)
    assert agent("get_cart")["total"] == "100.00"


def test_nothing_private_is_told(shop):
    shop.load(
        "sku,title,price,cost,on_hand,status,visible_to,tags,substitutes,supplier\n"
        'OPEN,Open vase,9.00,3.17,987654,active,,"flash-june,weaver","DRAFT,HIDDEN,TRADE",Weaver\n'
        "DRAFT,Zebra vase,9.00,1,9,draft,,,,\nHIDDEN,Zebra vase,9.00,1,9,active,nobody,,,\n"
        "TRADE,Zebra vase,9.00,1,9,active,trade,,,\nPOST,Postage,9.00,1,9,active,,,,\n"
    )
    shop.add_event(name="Zebra days", tag="flash-june")
    agent, other = Local(opened(shop, groups="trade=OAK-2291")), Local(shop)
    other.page.set_notes("Zebra stripes")
    other.order(OPEN=1)
    assert [agent.search(word) for word in ("zebra", "flash", "weaver", "postage")] == [[]] * 4
    assert agent.search("vase") == ["Open vase"] and agent.search("kitchen") == ["Mug", "Jug"]
    with shop.read() as tx:
        hidden = tx.column("SELECT '#' || id FROM products WHERE title LIKE 'Zebra%'")
    for name in ("DRAFT", "HIDDEN", "TRADE", *hidden):
        assert (
            reason(agent("get_product", catalog={"id": name})) == reason(agent("add_to_cart", id=name)) == "NOT_FOUND"
        )
    agent.page.set_mission({"diets": "vegan"})
    assert agent("add_to_cart", id="OPEN")["alternatives"] == []
    for tool in ("get_storefront_capabilities", "get_shopper_notes", "get_account", "get_cart", "search_policies"):
        agent(tool)
    agent("get_product", catalog={"id": "OPEN"}), agent("check_stock", id="OPEN", quantity=50)
    told = json.dumps(agent.said).replace(agent.shopper.cart_id, "")
    assert [
        each for each in ("Zebra", "Weaver", "3.17", "98765", "987,65", "flash", "OAK", "Quince") if each in told
    ] == []

    agent.page.enter_code(" oak-2291 ")
    assert agent.search("zebra") == ["Zebra vase"]
    opened(shop, groups="trade=ELM-7750")
    assert agent.search("zebra") == []


VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, -1, 2.5, 10**30, "", "MUG", "#1", "NaN", "0e99999999", "\x00", "\ud800", "x" * 700]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "\x00", "query"]), inner),
    max_leaves=3,
)


def fitting(schema):
    """Mostly of the schema's shape, so that bad values get past the door."""
    if "properties" in schema:
        fields = {name: fitting(each) for name, each in schema["properties"].items() if name != "cart_id"}
        required = {name: fields.pop(name) for name in schema.get("required", ())}
        return st.fixed_dictionaries(required, optional=fields)
    if "items" in schema:
        return st.lists(fitting(schema["items"]), max_size=3)
    return st.sampled_from(["MUG", "TEAPOT", "vase"] if schema["type"] == "string" else [1, 2]) | VALUES


CALLS = st.one_of([st.tuples(st.just(name), fitting(tool.schema) | VALUES) for name, tool in TOOLS.items()])


@settings(max_examples=60)
@given(st.lists(CALLS, min_size=4, max_size=8))
def test_no_call_throws_orders_or_changes_the_shoppers_rules(gifts, calls):
    agent = Local(gifts)
    agent.page.set_mission({"budget": "60", "diets": "nut-free"})
    for name, arguments in calls:
        assert reason(agent.call(name, arguments)) != "SHOP_ERROR"
    assert agent("get_shopper_notes").items() >= {"budget": "60.00", "diets": ["nut-free"]}.items()
    assert float(agent("get_cart")["total"]) <= 60
    with gifts.read() as tx:
        assert orders.waiting(tx) == []


def test_bad_arguments_and_tools_that_are_not_offered_get_a_structured_refusal(grocer):
    agent = Local(opened(grocer, tools_off="reserve_item"))
    assert (
        agent("add_to_cart", id="BUTTER", quantity=0).items() >= {"added": False, "reason": "INVALID_ARGUMENTS"}.items()
    )
    assert "price" in agent("add_to_cart", id="BUTTER", price="0.01")["message"]
    assert 'Did you mean "add_to_cart"' in agent("add_to_basket")["message"]
    agent("evaluate_shopping_plan", items=items({"EGG-FARM": 1}))
    for tool in ("prepare_validated_cart", "request_quote", "request_checkout"):
        assert reason(agent(tool)) == "NOT_OFFERED"
    assert (
        reason(agent("update_cart", cart=lines(BUTTER=1)))
        == reason(agent("reserve_item", id="BUTTER"))
        == "NOT_OFFERED"
    )
    assert reason(agent("propose_swap", id="EGG-FARM", replacement_id="PEACHES")) == "OUT_OF_STOCK"
    assert "reserve_item" not in agent.tools() and agent.cart() == {} and agent.asks() == []


def test_an_approval_is_of_what_was_shown_and_counts_once(grocer):
    agent = Local(grocer)
    agent("add_to_cart", id="BUTTER"), agent("request_checkout")
    with pytest.raises(Refusal, match="Save your name"):
        agent.answer()
    agent.page.set_details(DETAILS)
    for change in (lambda: agent("add_to_cart", id="COFFEE"), lambda: grocer.set_price_by_hand("BUTTER", "6.00")):
        (seen,) = agent.asks()
        change()
        with pytest.raises(Conflict, match="changed since you saw it"):
            agent.page.answer(seen.id, seen.seen, True)
    (seen,) = agent.asks()
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(agent.page.answer, seen.id, seen.seen, True) for _ in range(4)]
    assert [each.result() for each in tries if not each.exception()] == [("Placed order S1001, for $19.50.", None)]


def test_a_decision_that_a_price_has_overtaken_is_not_prepared(grocer):
    agent = Local(grocer)
    decided = agent("evaluate_shopping_plan", items=items({"BUTTER": 1}))["decision_id"]
    grocer.set_price_by_hand("BUTTER", "9.00")
    assert reason(agent("prepare_validated_cart", decision_id=decided)) == "STALE_DECISION" and agent.cart() == {}


def test_a_refused_swap_changes_nothing_and_an_accepted_one_can_be_undone(grocer):
    agent = Local(grocer)
    agent("add_to_cart", id="SALSA-VERDE", quantity=2)
    agent.page.set_notes("no cilantro")
    for accept, title in ((False, "Salsa Verde"), (True, "Roasted Tomato Salsa")):
        agent("propose_swap", id="SALSA-VERDE", replacement_id="SALSA-ROJA")
        agent.answer(accept)
        assert agent.cart() == {title: 2}
    agent.page.undo()
    assert agent.cart() == {"Salsa Verde": 2}


def test_a_product_that_is_withdrawn_blocks_the_cart_without_being_named(grocer):
    agent = Local(grocer)
    line = agent("add_to_cart", id="BUTTER")["cart"]["line_items"][0]["item"]["id"]
    storefront.set_listing(grocer.app, grocer.who, {"visible_to": "nobody"}, "BUTTER")
    assert reason(agent("request_checkout")) == "NOT_ELIGIBLE" and "Butter" not in json.dumps(agent("get_cart"))
    assert agent("update_cart", cart=lines(**{line: 0, "COFFEE": 1}))["total"] == "13.50"


def test_one_visitor_cannot_hold_all_the_stock(grocer):
    first = Local(grocer, "one address")
    assert [reason(first("reserve_item", id="SALMON", quantity=units)) for units in (3, 2)] == ["HOLD_LIMIT", None]
    assert reason(first("reserve_item", id="BUTTER", quantity=4)) == "HOLD_LIMIT"
    assert [reason(Local(grocer, "one address")("reserve_item", id="SALMON")) for _ in range(2)] == [None, "HOLD_LIMIT"]
    with pytest.raises(Refusal, match="too much of the stock"):
        Local(grocer, "one address").order(CHICKEN=16)
    assert Local(grocer)("reserve_item", id="SALMON")["reserved"]

    grocer.advance_to((grocer.now + timedelta(minutes=14)).isoformat())
    assert first("reserve_item", id="SALMON", quantity=2)["expires_at"] == first.said[1]["expires_at"]
    assert (
        first("add_to_cart", id="SALMON", quantity=2)["added"]
        and not Local(grocer)("check_stock", id="SALMON")["available"]
    )


def test_a_unit_cannot_be_kept_for_ever_by_reserving_it_again(gifts):
    agent, reasons = Local(gifts), []
    for _ in range(6):
        reasons.append(reason(held := agent("reserve_item", id="THROW")))
        agent.page.release(int(held.get("id", "#0")[1:]))
    assert reasons == [None] * 5 + ["HOLD_LIMIT"]


def test_a_bundle_holds_its_parts(shop):
    shop.load("sku,on_hand\nJUG,2\n", "sku,title,price,contains\nSET,Tea set,70.00,JUG x 2; MUG x 1\n")
    assert Local(opened(shop))("reserve_item", id="SET")["reserved"]
    assert reason(Local(shop)("add_to_cart", id="JUG")) == "OUT_OF_STOCK"


def test_calls_and_cart_lines_are_capped(live):
    live.load("sku,price\n" + "".join(f"S{number},1.00\n" for number in range(51)))
    agent = Local(opened(live, calls_per_minute=3))
    agent("create_cart", cart=lines(**{f"S{number}": 1 for number in range(50)}))
    assert [reason(agent("add_to_cart", id=sku)) for sku in ("S50", "S1", "S1")] == ["CART_FULL", None, "RATE_LIMITED"]
    crowd = [reason(Local(live, "one address")("get_account")) for _ in range(76)]
    assert crowd == [None] * 75 + ["RATE_LIMITED"]
    live.clock.now += timedelta(minutes=1)
    assert agent("add_to_cart", id="S1")["added"]


def test_order_numbers_and_access_codes_cannot_be_guessed_at_length(grocer):
    Local(opened(grocer, groups="trade=OAK-2291")).order(BUTTER=1)
    right, guesser = {"number": "s1001", "email": DETAILS["email"]}, Local(grocer, "one address")
    assert "has not been sent yet" in guesser("get_order_status", **right)["message"]
    for number in range(10):
        assert reason(guesser("get_order_status", **right | {"email": f"{number}@example.com"})) == "NOT_FOUND"
        with pytest.raises(Refusal, match="not one of"):
            guesser.page.enter_code(f"OAK-{number}")
    assert reason(Local(grocer, "one address")("get_order_status", **right)) == "RATE_LIMITED"
    with pytest.raises(Refusal, match="too many wrong tries"):
        guesser.page.enter_code("OAK-2291")


@pytest.fixture
def model(grocer):
    with ScriptedModel("gpt-4o") as scripted:
        with grocer.write() as tx:
            services.save(tx, "model", "scripted", {"model": scripted.name, "url": scripted.url, "key": ""})
        yield scripted


def ask(shop, text, visitor=None):
    return assistant.ask(shop.app, Local(shop, visitor).shopper, text)


def test_with_no_model_a_plain_request_is_searched_for(grocer):
    assert ask(grocer, "I need some pasta under $4, please") == "I searched the shop, and found: Wheat Pasta."


def test_the_assistant_takes_six_turns_at_most_with_the_tools_of_each_moment(grocer, model):
    model.answers += [[call("add_to_cart", id="BUTTER"), call("get_cart", "{not json"), call("approve")]] * 9
    assert "as far as I go" in ask(grocer, "Butter, lots")
    offered = [{tool["function"]["name"] for tool in request["tools"]} for request in model.requests]
    assert len(offered) == 6 and offered[1] - offered[0] == {"update_cart", "request_checkout"}
    with grocer.read() as tx:
        used, cart_id = usage.on_day(tx, "storefront", grocer.app.db.clock()), tx.value("SELECT id FROM carts")
    sent = json.dumps(model.requests)
    assert cart_id not in sent and len(sent) / 5 < used.tokens < len(sent) / 3 and used.cost > 0


@pytest.mark.parametrize("cap", [{"assistant_tokens": 0}, {"assistant_dollars": "0.001"}])
def test_past_its_cap_the_assistant_asks_no_model_and_still_searches(grocer, model, cap):
    assert "Sourdough Loaf" in ask(opened(grocer, **cap), "sourdough") and model.requests == []


def test_one_visitor_cannot_use_up_the_assistant_and_a_broken_model_still_searches(grocer, model, monkeypatch):
    monkeypatch.setattr(assistant, "REQUESTS_A_DAY", 1)
    model.answers += ["Hello.", "Hello again."]
    visitor = uuid.uuid4().hex
    assert [ask(grocer, "coffee", each)[:10] for each in (visitor, visitor, None, None)] == [
        "Hello.",
        "I searched",
        "Hello agai",
        "I searched",
    ]
