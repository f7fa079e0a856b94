"""How much is ordered, seen through whole chains."""

import random
import re
from datetime import timedelta
from itertools import pairwise

import pytest
from shop import DAILY, PRODUCTS, SUPPLIERS, Shop, by_sku, day, steady_sales

from tminus.actions import orders as order_actions
from tminus.db import catalogue
from tminus.db.history import load as load_history
from tminus.domain.refusal import Refusal
from tminus.tools.evidence import get_forecast, get_outlook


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
    assert "Not ordered, for lack of a cost: RUG." in order.warnings
    assert "planned as 0" in by_sku(order.lines)["JUG"]["flag"]
    assert "TEA" in by_sku(shop.reach("price_change").lines)


def test_an_order_below_the_suppliers_minimum_says_by_how_much(shop):
    shop.load("supplier,min_order_value\nPotter,9000\n")
    shop.add_event()
    order = shop.reach("purchase_order")
    assert f"${9000 - order.worth:,} below Potter's minimum" in " ".join(order.warnings)


def history(shop, rows, header="date,sku,quantity"):
    shop.load(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def ago(days):
    return day("2027-11-05") - timedelta(days)


def forecast(shop, first="2027-11-05", last="2027-11-14"):
    with shop.read() as tx:
        return {line.sku: line for line in get_forecast(tx, day(first), day(last))}


def test_days_out_of_stock_are_not_days_without_demand(empty_shop):
    empty_shop.load("sku\nMUG\n")
    history(
        empty_shop,
        ((ago(n), "MUG", 10 * (n > 14), "yes" if n > 14 else "no") for n in range(1, 61)),
        "date,sku,quantity,in_stock",
    )
    assert 90 <= forecast(empty_shop)["MUG"].expected <= 110


def test_our_own_stock_history_tells_of_a_stock_out_too(empty_shop):
    empty_shop.load(
        "sku,on_hand\nMUG,0\nJUG,9999\n",
        steady_sales({"MUG": 10}, ago(60), ago(1)),
        steady_sales({"JUG": 5}, ago(60), ago(-30)),
    )
    empty_shop.advance_to("2027-11-19")
    empty_shop.load("sku,on_hand\nMUG,500\n")
    assert 90 <= forecast(empty_shop, "2027-11-19", "2027-11-28")["MUG"].expected <= 110


@pytest.mark.parametrize("period", ["week", "month"])
def test_sales_may_be_weekly_or_monthly_totals(empty_shop, period):
    months = [day(f"2027-{month:02}-01") for month in range(1, 12)]
    totals = (
        [(ago(4 + 7 * n), 70) for n in range(30)]
        if period == "week"
        else [(a, 10 * (b - a).days) for a, b in pairwise(months)]
    )
    empty_shop.load("sku\nMUG\n")
    history(empty_shop, ((date, "MUG", units) for date, units in totals))
    line = forecast(empty_shop)["MUG"]
    assert 90 <= line.expected <= 110 and line.p50 <= line.p90


def test_days_that_no_import_covers_are_unknown_and_the_proposal_says_how_old_its_data_is(empty_shop):
    empty_shop.load(PRODUCTS, SUPPLIERS, steady_sales(DAILY, ago(120), ago(90)), steady_sales(DAILY, ago(34), ago(15)))
    assert 90 <= forecast(empty_shop)["MUG"].expected <= 110
    empty_shop.add_event()
    assert "ends 22 days ago" in " ".join(empty_shop.reach("purchase_order").warnings)


def test_a_cancelled_wholesale_order_raises_nothing(shop):
    history(shop, [(ago(9), "MUG", 80_000, "A"), (ago(6), "MUG", -80_000, "B")], "date,sku,quantity,order_id")
    assert 80 <= forecast(shop)["MUG"].expected <= 115


def test_every_line_shows_arithmetic_that_adds_up(shop):
    shop.load("sku,on_hand\nMUG,90\n")
    shop.add_event()
    order = shop.reach("purchase_order")
    for line in order.lines:
        terms = re.findall(r"(?:([−+]) )?([\d,]+) (?:expected|missed|for|in stock|on order)", line["why"])
        total = sum(int(number.replace(",", "")) * (-1 if sign == "−" else 1) for sign, number in terms)
        assert f"= {total} short" in line["why"] and total <= line["quantity"] < total + line["pack_size"]
        assert re.search(r"expected \(\d+ to \d+\)", line["why"])
    assert "5 days lead time" in order.evidence[0] and "of margin is lost" in order.waiting_costs
    chart = order.charts[0]
    assert chart.sold[-1] in (35, 70) and chart.low[0] <= chart.expected[0] <= chart.high[0] and chart.stock[-1] == 0


def test_what_is_on_order_is_not_ordered_again(shop):
    shop.load("sku,pack_size,min_order_qty\nMUG,1,1\n")
    shop.add_event()
    first = shop.reach("purchase_order")
    needed = by_sku(first.lines)["MUG"]["quantity"]
    shop.approve(order_actions.draft_order(shop.app, shop.who, {"MUG": "50"}).id)
    refreshed = shop.draft_again(first.id)
    assert (by_sku(refreshed.lines)["MUG"]["quantity"], by_sku(refreshed.lines)["MUG"]["on_order"]) == (needed - 50, 50)
    shop.approve(refreshed.id)
    shop.move_event("2027-11-26", "2027-11-28")
    assert shop.inbox() == []


def test_a_higher_margin_is_stocked_deeper(empty_shop):
    chance = random.Random(1)
    empty_shop.load(SUPPLIERS, "sku,price,cost,on_hand,supplier\nFAT,50,5,200,Potter\nTHIN,5.6,5,200,Potter\n")
    history(
        empty_shop,
        ((ago(n), sku, units) for n in range(-20, 90) for units in [chance.randint(0, 20)] for sku in ("FAT", "THIN")),
    )
    empty_shop.add_event(discount="0")
    lines = by_sku(empty_shop.reach("purchase_order").lines)
    assert lines["FAT"]["quantity"] > lines["THIN"]["quantity"] + 20


def test_the_top_up_is_what_sells_soonest_and_meets_the_minimum(shop):
    shop.load("supplier,min_order_value\nPotter,2400\n", "sku,supplier\nRUG,Potter\n")
    shop.add_event()
    order = shop.reach("purchase_order")
    (top_up,) = order.suggestions
    topped = shop.edit(order.id, **top_up.edits)
    assert 2400 <= topped.worth < 2470 and topped.warnings == topped.suggestions == []
    assert set(by_sku(topped.lines)) == {"MUG", "JUG"}


def test_a_cash_cap_keeps_the_lines_with_most_margin_for_the_cash_and_prices_what_it_cut(shop):
    shop.load("sku,cost\nJUG,30\n")
    shop.set(cash_cap=1000)
    shop.add_event()
    order = shop.reach("purchase_order")
    lines = by_sku(order.lines)
    assert (
        1000 - 6 * 30 < order.worth <= 1000
        and lines["MUG"]["flag"] is None
        and lines["JUG"]["flag"].startswith("Cut from")
    )
    assert re.search(r"cash cap.*loses about \$[1-9]", by_sku(order.left_out)["JUG"]["why"])


def test_a_rejection_with_a_budget_or_a_product_to_skip_brings_a_draft_that_keeps_to_both(shop):
    shop.add_event()
    second = shop.show(shop.reject(shop.reach("purchase_order").id, "Too much. No more than $900 please").successor)
    third = shop.show(shop.reject(second.id, skip="mugs").successor)
    assert second.worth <= 900 and third.worth <= 900 and set(by_sku(third.lines)) == {"JUG"}
    assert "no more than $900.00; without mugs" in third.evidence[0]


def test_demand_for_a_gift_box_orders_its_parts_and_not_boxes(shop):
    shop.load(
        "sku,price,supplier,contains,tags,on_hand\nBOX,60,Potter,MUG x 2; TEA,boxes,0\n",
        steady_sales({"BOX": 5}, ago(90), ago(-60)),
    )
    shop.add_event(tag="boxes", discount="0")
    order = shop.reach("purchase_order")
    (mugs,) = order.lines
    assert (
        mugs["sku"] == "MUG"
        and "Sold 20.0 a day lately, bundles included" in mugs["why"]
        and mugs["in_stock"] == 230 - 7 * 20
    )
    assert "parts are ordered" in by_sku(order.left_out)["BOX"]["why"]
    assert 90 <= forecast(shop, "2027-11-12", "2027-11-21")["MUG"].expected <= 110


def test_a_box_is_discounted_only_while_its_parts_cover_it(shop):
    shop.load(
        "sku,price,contains\nBOX,60,2 x MUG\nSET,40,TEA x 3\n", steady_sales({"BOX": 5, "SET": 1}, ago(90), ago(-60))
    )
    shop.add_event()
    shop.reject(shop.reach("purchase_order").id)
    prices = shop.reach("price_change")
    assert (
        "from Potter was rejected" in by_sku(prices.left_out)["BOX"]["why"]
        and "Costs $6.00" in by_sku(prices.lines)["SET"]["why"]
    )


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_spare_stock_elsewhere_is_proposed_as_a_transfer_before_any_purchase(shop, verdict):
    shop.set(main_location="Shop")
    shop.load("sku,location,on_hand,keep\nMUG,shop,230,\nMUG,Warehouse,1000,\nJUG,Warehouse,30,20\n")
    shop.add_event()
    transfer = shop.reach("transfer")
    assert [each.kind for each in shop.inbox()] == ["transfer"] and by_sku(transfer.lines)["JUG"]["quantity"] == 10
    getattr(shop, verdict)(transfer.id)
    order = shop.show(shop.inbox("purchase_order")[0].id)
    assert set(by_sku(order.lines)) == ({"JUG"} if verdict == "approve" else {"JUG", "MUG"})


def test_a_new_product_borrows_from_its_category_and_the_rest_are_listed_with_their_reason(shop):
    shop.load(
        "sku,title,price,cost,on_hand,supplier,tags,status\nNEW,Bowl,20,5,0,Potter,kitchen,\nODD,Odd,20,5,0,Potter,,\n"
        "OLD,Old,20,5,0,Potter,kitchen,discontinued\nPOST,Postage,5,1,0,Potter,,\nLONE,Lone,20,5,0,,kitchen,\n",
        steady_sales({"OLD": 7, "POST": 30, "LONE": 7}, ago(90), ago(-60)),
    )
    shop.add_event()
    order = shop.reach("purchase_order")
    assert 'from the category "kitchen"' in by_sku(order.lines)["NEW"]["why"] and set(by_sku(order.lines)) == {
        "MUG",
        "JUG",
        "NEW",
    }
    reasons = {sku: line["why"] for sku, line in by_sku(order.left_out).items()}
    assert "no sales history" in reasons["ODD"] and "discontinued" in reasons["OLD"] and "postage" in reasons["POST"]
    assert "In no order, for lack of a supplier: LONE." in order.evidence


def test_a_product_that_has_long_stopped_selling_is_ordered_only_if_the_merchant_confirms_it(shop):
    shop.load(
        "sku,price,cost,on_hand,supplier\nFAD,20,5,0,Potter\n",
        steady_sales({"FAD": 20}, ago(420), ago(200)),
        steady_sales(DAILY, ago(420), ago(91)),
    )
    shop.add_event()
    order = shop.reach("purchase_order")
    assert "not sold for over 180 days" in by_sku(order.left_out)["FAD"]["why"]
    confirmed = shop.edit(order.id, FAD="100")
    assert by_sku(confirmed.lines)["FAD"]["quantity"] == 100 and "FAD" not in by_sku(confirmed.left_out)
    with pytest.raises(Refusal, match="does not come from Potter"):
        shop.edit(confirmed.id, TEA="5")


def test_the_everyday_restock_keeps_the_shelves_full_with_no_event(shop):
    shop.set(restock_weeks=1)
    for offset in range(1, 50):
        shop.approve_until(str(ago(-offset)))
        assert 0 < int(shop.product("MUG")["on_hand"]) < 260
    drafted = [each.at for each in shop.audit("proposed")]
    assert len(drafted) >= 4 and {at.weekday() for at in drafted} == {0}
    assert {row["sku"] for row in shop.export("purchase-orders")} == {"MUG", "JUG"}


def test_the_everyday_restock_never_buys_what_an_events_order_covers(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.set(restock_weeks=1)
    shop.advance_to("2027-11-15T12:00")
    assert [each.id for each in shop.inbox()] == [order.id]
    shop.approve_until("2027-11-28")
    assert len(shop.orders()) == 1


def test_the_everyday_restock_buys_only_up_to_an_events_own_order(shop):
    shop.load("sku,on_hand,pack_size,min_order_qty\nMUG,0,1,1\n")
    shop.set(restock_weeks=1)
    shop.add_event()
    everyday = shop.reach("purchase_order")
    # Monday's order comes on the 13th, and the event's on the 17th.
    assert everyday.event is None and 40 <= by_sku(everyday.lines)["MUG"]["quantity"] <= 60


def test_promoted_days_reach_the_forecaster_and_the_export(empty_shop):
    shop = empty_shop
    shop.load(
        "sku,title,price\nMUG,Mug,20\n",
        "date,sku,quantity,promoted,featured\n2027-11-02,MUG,3,no,\n2027-11-03,MUG,9,yes,no\n2027-11-04,MUG,4,,\n",
    )
    with shop.read() as tx:
        past = load_history(tx, catalogue.products(tx))
    assert (str(past.promoted[0].tolist()), str(past.featured[0].tolist())) == ("[0.0, 1.0, nan]", "[nan, 0.0, nan]")
    assert [row["promoted"] for row in shop.export("sales")] == ["no", "yes", ""]


def test_a_draft_is_not_forecast_and_a_plan_says_how_much_rests_on_products_that_never_sold(shop):
    unsold = "".join(f"CUP{n},Cup,20,kitchen,{'active' if n else 'draft'}\n" for n in range(4))
    shop.load("sku,title,price,tags,status\n" + unsold)
    with shop.read() as tx:
        forecast = {line.sku for line in get_forecast(tx, day("2027-11-08"), day("2027-11-14"))}
    assert "CUP1" in forecast and "CUP0" not in forecast
    shop.add_event()
    assert "products that have never sold" in " ".join(shop.reach("price_change").evidence)


def test_a_real_shops_products_that_never_sold_are_not_forecast_as_new(empty_shop, tmp_path, shared):
    shop = Shop(empty_shop.app, tmp_path, now="2023-05-19")
    shop.load(*((shared / f"data/exports/shopify_{kind}/shop_c.csv").read_bytes() for kind in ("products", "orders")))
    with shop.read() as tx:
        outlook = get_outlook(tx, day("2023-06-01"))
        expected = sum(line.expected for line in get_forecast(tx, tx.today, outlook.until))
    assert expected / 14 == pytest.approx(189, rel=0.2)
    listed = [row for row, product in enumerate(outlook.products) if product.status == "active"]
    assert outlook.forecaster.borrowed[listed].sum() > 1500 and not outlook.forecaster.new[listed].any()


def test_many_products_that_never_sold_are_listed_and_a_later_launch_is_ordered(shop):
    header = "sku,title,price,cost,on_hand,supplier,tags\n"
    shop.load(header + "".join(f"CUP{n},Cup,20,5,0,Potter,mugs\n" for n in range(9)), "sku,tags\nMUG,mugs\n")
    shop.add_event()
    shop.advance_to("2027-11-06")
    shop.load(header + "NEW,Bowl,20,5,0,Potter,kitchen\n")
    order = shop.reach("purchase_order")
    assert set(by_sku(order.lines)) == {"MUG", "JUG", "NEW"}
    assert by_sku(order.left_out)["CUP1"]["why"].startswith("It has never sold.")


def test_each_line_reaches_its_own_product_and_day_and_an_unknown_sku_reaches_none(empty_shop):
    chance, first = random.Random(1), day("2027-08-01")
    lines = {(chance.randrange(400), chance.randrange(90)): chance.randint(-5, 99) or 1 for _ in range(2000)}
    empty_shop.load(
        "sku,title\n" + "".join(f"S{n},Thing\n" for n in range(300)),
        "date,sku,quantity,unit_price\n"
        + "".join(f"{first + timedelta(at)},S{n},{units},{n}.25\n" for (n, at), units in lines.items()),
    )
    with empty_shop.read() as tx:
        products = catalogue.products(tx)
        past = load_history(tx, products)
    cells = {(int(products[row].sku[1:]), at): (row, at) for row, at in zip(*past.units.nonzero(), strict=True)}
    assert {key: past.units[cell] for key, cell in cells.items()} == {k: v for k, v in lines.items() if k[0] < 300}
    assert all(past.price[cell] == key[0] + 0.25 for key, cell in cells.items() if lines[key] > 0)
