"""The merchant's side of the shop: rules, quotes, orders, figures, and the platform's own checkout."""

import json

import pytest
from shoppers import DETAILS, Local, items, lines, opened, small_shop
from team import Person, quick_hashes  # noqa: F401
from test_platforms import reading, there  # noqa: F401

from tminus.actions import connections, storefront
from tminus.actions.imports import import_files
from tminus.domain.refusal import Conflict, Refusal
from tminus.storefront.report import report


@pytest.fixture
def printer(server, tmp_path):
    return small_shop(server, tmp_path, "printer")


def ask_for_a_quote(agent, units=20):
    agent("evaluate_shopping_plan", items=items({"TOTE": units}), customisation="A logo")
    return agent("request_quote")


def figures(shop):
    with shop.read() as tx:
        return report(tx, shop.app.db.clock())


def test_a_shopper_hears_of_a_quote_only_what_the_merchant_approved(printer):
    refused, ignored, answered = agents = [Local(printer) for _ in range(3)]
    for agent in agents:
        ask_for_a_quote(agent)
    first, _, third = printer.inbox("quote")
    printer.reject(first.id, "Too small to bother with")
    assert "charges nothing for the custom work" in printer.show(third.id).warnings[0]
    with pytest.raises(Refusal, match="more decimals"):
        printer.edit(third.id, TOTE="8.005")
    edited = printer.edit(third.id, TOTE="$8", extra="25,50")
    assert answered("get_cart")["quotes"][0].items() >= {"status": "waiting", "price": None}.items()
    printer.approve(edited.id)
    with pytest.raises(Conflict):
        printer.approve(edited.id)
    printer.advance_to("2027-11-14")
    assert [each("get_cart")["quotes"][0]["status"] for each in agents] == ["declined", "declined", "quoted"]
    assert answered.said[-1]["quotes"][0]["price"] == "185.50"
    assert [each for each in ("bother", "2.80") if each in json.dumps(refused.said + answered.said)] == []
    printer.advance_to("2027-11-25")
    assert answered("get_cart")["quotes"][0]["status"] == "expired" and answered.asks() == ignored.asks() == []


def test_shoppers_cannot_flood_the_inbox(printer):
    opened(printer, quotes_per_day=4)
    asked = [ask_for_a_quote(Local(printer, visitor))["requested"] for visitor in "aaaabc"]
    assert asked == [True, True, True, False, True, False] and len(printer.inbox()) == 4
    for _ in range(5):
        Local(printer, "a").order(TOTE=1)
    with pytest.raises(Refusal, match="another unpaid order"):
        Local(printer, "a").order(TOTE=1)
    assert printer.notices() == "A shopper placed order S1005, for $9.00. Under Shop: 5 orders to hand over."
    printer.advance_to(printer.now.isoformat())
    assert len([each for each in printer.export("mail") if "a new order" in each["subject"]]) == 1


def test_an_order_keeps_its_stock_back_until_the_merchant_hands_it_over_once(shop):
    shop.load("sku,on_hand\nJUG,4\n", "sku,title,price,contains\nSET,Two jugs,70.00,JUG x 2\n")
    opened(shop)
    Local(shop).order(SET=1, JUG=1), Local(shop).order(JUG=1)
    assert shop.product("JUG")["on_hand"] == "4" and not Local(shop)("check_stock", id="JUG")["available"]
    storefront.close_order(shop.app, shop.who, "s1001", cancel=False)
    with pytest.raises(Conflict, match="already handed over"):
        storefront.close_order(shop.app, shop.who, "S1001", cancel=False)
    storefront.close_order(shop.app, shop.who, "1002", cancel=True)
    assert shop.product("JUG")["on_hand"] == "4" and Local(shop)("check_stock", id="JUG")["left"] == 1
    assert len(shop.audit("approved")) == 2 and shop.notices() == ""
    assert Local(shop)("get_order_status", number="S1002", email=DETAILS["email"])["state"] == "cancelled"


def test_demand_refused_for_lack_of_stock_is_ordered_once_and_one_visitor_cannot_swell_it(shop):
    shop.load("sku,title,price,cost,on_hand,supplier\nVASE,Vase,30.00,9.00,0,Potter\n")
    opened(shop).set(restock_weeks=1)
    for visitor, units in (("a", 2), ("b", 40), ("b", 40)):
        Local(shop, visitor)("add_to_cart", id="VASE", quantity=units)
    assert [(each.sku, each.units) for each in figures(shop).refused_demand] == [("VASE", 7)]
    order = shop.reach("purchase_order")
    (line,) = [each for each in order.lines if each["sku"] == "VASE"]
    assert line["quantity"] == 7 and "+ 7 that shoppers asked for and could not have" in line["why"]
    shop.approve(order.id)
    assert figures(shop).refused_demand == []


def test_the_report_counts_traffic_failures_and_what_agents_cannot_tell(shop):
    agent = Local(opened(shop, tools_off="reserve"), via="native")
    shop.load("sku,allergens,stock_trusted_days,substitutes\nMUG,milk,1,\nJUG,,,NONE\n")
    with shop.write() as tx:
        tx.run("UPDATE products SET counted_on = counted_on - 2")
    agent.search("Unicorn"), agent.search("unicorn"), agent.search("mug"), agent("add_to_cart", id="MUG")
    found = figures(shop)
    assert [
        [(each.name, each.calls, each.shoppers) for each in counts]
        for counts in (found.traffic, found.searches_without_a_match, found.failed_carts)
    ] == [
        [("native", 4, 1)],
        [("unicorn", 2, 1)],
        [("STOCK_STALE", 1, 1)],
    ]
    counts = {"Stock age": 1, "Allergens": 3, "Descriptions": 4, "Substitutes": 1}
    assert {gap.subject: gap.count for gap in found.readiness} == counts | {"Policies": 0, "Delivery": 0, "Tools": 0}


def test_only_a_shop_that_sells_food_speaks_of_diets_and_allergens(shop, browser):
    def speaks():
        return "Dietary rules" in browser.get(f"/shop/{shop.id}").text, "Allergens." in browser.get("/storefront").text

    opened(shop).load("sku,allergens\nMUG,none\n")
    assert speaks() == (False, False)
    shop.load("sku,ingredients\nTEA,Black tea\n")
    assert speaks() == (True, True)


def test_rules_come_by_import_and_a_file_changes_only_its_own_columns(shop):
    agent = Local(opened(shop))
    shop.load(
        'SKU;Name;Description;Allergens;Quantity breaks\nTEA;Tea;"<p>Smoky &amp; strong</p>";None;"10: 8,50"\n',
        "Policy,Text\nReturns,Within 30 days.\n",
        "delivery_method,areas,days,fee\nPost,anywhere,2,$3.50\n",
        "Shop rule,Value\nMost units,20\n",
    )
    shop.load("Item code,Description,Stock\nTEA,Tea,50\n", "policy,text\nreturns,Within 60 days.\n")
    with pytest.raises(Refusal, match=r'row 3: allergens cannot be "weat".*Did you mean "wheat".*Nothing was imported'):
        shop.load("sku,allergens\nTEA,milk\nMUG,weat\n")
    tea = agent("get_product", catalog={"id": "TEA"})["product"]
    assert (tea["description"]["plain"], tea["metadata"]["allergens"]) == ("Smoky & strong", [])
    assert agent("add_to_cart", id="TEA", quantity=10)["cart"]["total"] == "88.50"
    assert agent("add_to_cart", id="TEA", quantity=11)["reason"] == "QUOTE_REQUIRED"
    assert agent("search_policies", query="can I return it?")["policies"][0]["text"] == "Within 60 days."


def test_a_platforms_export_brings_its_pictures_and_what_it_hides_stays_hidden(empty_shop, shared):
    import_files(empty_shop.app, empty_shop.who, [shared / "data/exports/woocommerce/sample_products.csv"])
    empty_shop.load("Handle,Title,Body (HTML),Published,Status,Variant Price\nrug,Rug,<b>Wool</b>,false,active,9.00\n")
    agent = Local(opened(empty_shop))
    beanie = agent("search_catalog", catalog={"query": "beanie"})["products"][0]
    assert beanie["media"][0]["url"].endswith("beanie.png") and beanie["categories"] == [{"value": "Clothing"}]
    assert "Hoodie with Pocket" not in agent.search("hoodie with pocket") and agent.search("wool") == []
    storefront.set_listing(empty_shop.app, empty_shop.who, {"visible_to": "everyone"}, "cc-hoodie-with-pocket")
    assert agent.search("hoodie with pocket")[0] == "Hoodie with Pocket"


def test_an_approved_cart_goes_to_the_platforms_own_checkout(reading, there):  # noqa: F811
    there.add_variant("SECRET", title="Secret", on_hand=5).product.hidden = True
    connections.sync_now(reading.app, reading.who)
    agent = Local(opened(reading))
    agent.page.set_details(DETAILS)
    agent("create_checkout", checkout=lines(MUG=2))
    (told, link), mug = agent.answer(), there.item("MUG").id
    if there.name == "square":
        assert link is None and "S1001" in told
        assert "Ring it up" in storefront.close_order(reading.app, reading.who, "S1001", cancel=False).outcome
    else:
        path = f"cart/{mug}:2" if there.name == "shopify" else f"checkout-link/?products={mug}:2"
        assert link == f"{there.url}/{path}" and agent.search("secret") == []
    assert reading.product("MUG")["on_hand"] == "900"


def test_the_owner_runs_the_shop_from_its_pages_and_a_viewer_sees_no_buyer(shop):
    owner, viewer, agent = Person(shop, "Ann", "owner").browser, Person(shop, "Vic", "viewer").browser, Local(shop)
    assert "Open the shop" in owner.get("/storefront").text
    for path, form in {
        "open": {},
        "rules": {"tagline": "Pots.", "groups": "trade=OAK-2291"},
        "rows/deliveries": {"delivery_method": "Van", "areas": "100", "fee": "2"},
        "rows/policies": {"policy": "Returns", "text": "None."},
        "rows/policies/remove": {"name": "returns"},
        "listing": {"tag": "kitchen", "allergens": "none", "category": ""},
        "tools": dict.fromkeys(("get_storefront_capabilities", "create_checkout"), "on"),
    }.items():
        owner.post(f"/storefront/{path}", data=form, headers={"referer": "/storefront/rules"}).raise_for_status()
    shown = agent("get_storefront_capabilities")
    assert (shown["about"], shown["policies"], len(shown["tools"])) == ("Pots.", [], 2)
    assert 'name="allergens" value="none"' in owner.get("/storefront/listing?sku=JUG").text
    agent.order(MUG=1)
    assert DETAILS["address"] in owner.get("/storefront").text
    seen = viewer.get("/storefront").text + viewer.get("/audit").text
    assert "S1001" in seen and not [each for each in (*DETAILS.values(), "OAK-2291", "/display/") if each in seen]
    assert "Ring it up in your till" in owner.post("/storefront/orders/S1001/hand-over").text
    assert owner.post("/storefront/demo/1").status_code == 404
    assert "Open the shop" in owner.post("/storefront/close").text and len(shop.audit("storefront")) == 8


def test_the_api_and_the_commands_do_the_same(shop):
    owner = Person(shop, "Ann", "owner").browser

    def run(*arguments):
        return shop.command("storefront", *arguments)

    def post(path, **body):
        return owner.post(f"/api/storefront/{path}", json=body).raise_for_status().json()["outcome"]

    assert f"/shop/{shop.id}/mcp" in run("enable") and "hold_minutes  30" in run("rules", "hold_minutes=30")
    assert json.loads(run("listing", "TEA", "allergens=milk", "--json"))["allergens"] == "milk"
    assert "Allergens: Unknown for 3 products" in run("report")
    Local(shop).order(TEA=2), Local(shop).order(MUG=1)
    assert "$20.00  2 × TEA" in run("orders") and "Cancelled order S1001" in run("hand-over", "S1001", "--cancel")
    assert [each["number"] for each in owner.get("/api/storefront/orders").json()] == ["S1002"]
    assert "Handed over" in post("orders/S1002/hand-over") and "Closed" in run("disable")
    assert "Opened" in post("enable") and "low_stock to 2" in post("rules", values={"low_stock": 2})
    assert "Mug" in post("listing", sku="MUG", values={"min_age": "18"})
    assert "Returns" in post("rows/policies", values={"policy": "Returns", "text": "Yes."})
    assert owner.get("/api/storefront").json()["products"] == 4 and "Closed" in post("disable")
