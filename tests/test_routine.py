"""Approving a week's ordinary restocks together."""

import re
from datetime import timedelta

import pytest
from shop import steady_sales
from team import JSON, Person, quick_hashes  # noqa: F401


@pytest.fixture
def monday(shop):
    """An everyday order from each of the three suppliers, by the supplier's name."""

    def draft():
        shop.load("sku,on_hand\nMUG,90\nJUG,45\nTEA,55\nRUG,22\n")
        shop.set(restock_weeks=1)
        shop.reach("purchase_order")
        return {each.title.split()[-1]: each for each in shop.inbox()}

    return draft


def pins_sold(shop):
    today = shop.now.date()
    return steady_sales({"PIN": 1}, today - timedelta(90), today - timedelta(1))


def offered(client):
    found = re.search(r'name="shown" value="([^"]*)"', client.get("/").text)
    return set(found[1].split()) if found else set()


def approve(client, ids):
    return client.post("/routine/approve", data={"shown": " ".join(ids)}, headers=JSON)


def suppliers(shop):
    return sorted(each.supplier for each in shop.orders())


def test_one_press_places_the_orders_that_were_shown_once_and_no_other(shop, browser, monday):
    orders = monday()
    assert offered(browser) == {each.id for each in orders.values()} and len(orders) == 3
    two = [orders["Potter"], orders["Grocer"]]
    assert approve(browser, [each.id for each in two * 2]).status_code == 200
    assert f"Placed 2 orders, for ${sum(each.worth for each in two):,}." in browser.get("/").text
    assert approve(browser, [each.id for each in two]).status_code == 409
    assert suppliers(shop) == ["Grocer", "Potter"]


@pytest.mark.parametrize("change", ["sku,price\nRUG,19\n", "supplier,min_order_value\nWeaver,90000\n"])
def test_an_order_with_a_large_exception_or_a_warning_must_be_opened(shop, browser, monday, change):
    shop.load(change)
    orders = monday()
    assert offered(browser) == {orders["Potter"].id, orders["Grocer"].id}
    approve(browser, [each.id for each in orders.values()])
    assert suppliers(shop) == ["Grocer", "Potter"]


def test_a_small_exception_is_read_in_the_inbox_and_approved_with_the_rest(shop, browser, monday):
    shop.load("sku,title,price,cost,on_hand,supplier\nPIN,Hat pin,0.05,0.10,0,Weaver\n", pins_sold(shop))
    orders = monday()
    assert orders["Weaver"].exceptions == 1 and offered(browser) == {each.id for each in orders.values()}
    assert re.search(r"Sells below its cost:</b> Hat pin \(\$\d\.\d0\)", browser.get("/").text)


@pytest.mark.parametrize(("price", "on_hand", "waits"), [("0.20", 9, True), ("0.20", 0, False), ("50", 9, False)])
def test_an_order_below_the_minimum_waits_unless_a_shelf_is_bare_or_it_matters(shop, monday, price, on_hand, waits):
    pins = f"sku,price,cost,on_hand,supplier\nPIN,{price},0.10,{on_hand},Pinner\n"
    shop.load(pins, "supplier,lead_time_days,min_order_value\nPinner,3,500\n", pins_sold(shop))
    asked = "Pinner" in monday()
    told = [each for each in shop.audit("skipped") if "Pinner waits for the next restock" in each.text]
    assert (asked, len(told)) == (not waits, waits)


def test_the_cash_cap_holds_across_them_and_the_refusal_is_told(shop, browser, monday):
    orders = list(monday().values())
    shop.set(cash_cap=sum(each.worth for each in orders) - 1)
    approve(browser, [each.id for each in orders])
    assert re.search(r"Placed 2 orders.*Not placed: 1\..*cash cap", browser.get("/").text)
    assert [each.id for each in shop.inbox()] == [orders[-1].id]


def test_an_order_above_ones_limit_or_that_needs_two_people_is_not_among_them(shop, browser, monday):
    *smaller, largest = sorted(monday().values(), key=lambda each: each.worth)
    bob = Person(shop, "Bob", "approver", limit=largest.worth - 1)
    assert offered(bob.browser) == {each.id for each in smaller}
    shop.set(second_approval_above=largest.worth - 1)
    assert offered(Person(shop, "Ann", "owner").browser) == {each.id for each in smaller}
