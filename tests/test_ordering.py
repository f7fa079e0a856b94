"""How much is ordered, seen through whole chains."""

from datetime import timedelta

from shop import SUPPLIERS, Shop, by_sku, day, steady_sales


def ordered(shop, sku="MUG"):
    return by_sku(shop.reach("purchase_order").lines)[sku]


def test_an_order_has_one_line_per_product_and_one_supplier(shop):
    shop.load("sku,on_hand\nTEA,0\n")
    shop.add_event()
    shop.reach("purchase_order")
    orders = {each.terms["supplier"]: each.lines for each in (shop.show(waiting.id) for waiting in shop.inbox())}
    assert {name: sorted(line["sku"] for line in lines) for name, lines in orders.items()} == {
        "Potter": ["JUG", "MUG"],
        "Grocer": ["TEA"],
    }
    assert by_sku(orders["Potter"])["MUG"]["quantity"] % 12 == 0


def test_an_order_covers_from_today_until_the_next_delivery_after_the_event(shop):
    shop.add_event(discount="0")
    line = ordered(shop)
    # 12 November to 4 December, since an order placed on the 30th comes on the 5th.
    assert line["in_stock"] == 160 and abs(line["expected"] - 23 * 10) <= 7
    shop.approve_until("2027-12-05")
    assert 0 < int(shop.product("MUG")["on_hand"]) < 70


def test_an_old_stock_count_is_brought_up_to_date_with_the_sales_since(live):
    live.add_event()
    line = ordered(live)
    assert live.product("MUG")["on_hand"] == "230"
    assert line["in_stock"] == 160 and "230 counted on Fri 5 Nov" in line["why"]


def test_what_an_empty_shelf_misses_before_the_delivery_is_not_bought(shop):
    shop.load("sku,on_hand,pack_size\nMUG,0,1\n")
    shop.add_event(discount="0")
    assert 18 * 10 <= ordered(shop)["quantity"] < 23 * 10


def test_a_seasonal_products_cover_ends_with_its_season(server, tmp_path):
    shop = Shop(server, tmp_path, now="2027-11-01")
    today = day("2027-11-01")
    shop.load(
        SUPPLIERS.replace(",5,", ",30,"),
        "sku,price,cost,on_hand,supplier\nTREE,9,3,310,Potter\nMUG,9,3,310,Potter\n",
        steady_sales({"MUG": 10}, today - timedelta(800), today + timedelta(60)),
        *(steady_sales({"TREE": 10}, day(f"{year}-09-15"), day(f"{year}-12-22")) for year in (2025, 2026, 2027)),
    )
    shop.add_event("2027-12-17", "2027-12-20", discount="0")
    lines = by_sku(shop.reach("purchase_order").lines)
    # The order comes on 15 December, and the trees stop selling on the 22nd.
    assert "season" in lines["TREE"]["why"] and 60 <= lines["TREE"]["quantity"] <= 150
    assert lines["MUG"]["quantity"] >= 330


def test_unknown_stock_or_cost_is_listed_with_its_reason_and_never_ordered(shop):
    shop.load("sku,on_hand,cost,supplier\nTEA,,2,Potter\nRUG,0,0,Potter\nJUG,-4,10,Potter\n")
    shop.add_event()
    order = shop.reach("purchase_order")
    assert {sku: line["why"] for sku, line in by_sku(order.left_out).items()} == {
        "TEA": "Its stock is not tracked.",
        "RUG": "Its cost is unknown.",
    }
    assert "planned as 0" in by_sku(order.lines)["JUG"]["flag"]
    assert "TEA" in by_sku(shop.reach("price_change").lines)


def test_an_order_below_the_suppliers_minimum_says_by_how_much(shop):
    shop.load("supplier,min_order_value\nPotter,9000\n")
    shop.add_event()
    order = shop.reach("purchase_order")
    assert f"${9000 - order.worth:,} below Potter's minimum" in " ".join(order.warnings)
