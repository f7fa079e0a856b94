from decimal import Decimal

import psycopg
import pytest

from tminus.connectors.files.headers import Choice
from tminus.db import orders
from tminus.domain.refusal import Refusal

OPEN_ORDER = "PO Number,Supplier,SKU,Qty,Received,Unit cost,ETA\nA-7,Potter,MUG,100,40,5,2027-11-20\nA-7,,JUG,6,,,\n"


def on_order(shop):
    with shop.read() as tx:
        return sorted(each.quantity for each in orders.arrivals(tx))


@pytest.mark.parametrize(
    "content",
    [
        "Item number,Description,Trade price,RRP,Case pack\nMugs,,,,\nMUG,MUG STONEWARE,4.25,30,24\nVASE,Vase,9,20,1\n",
        "Supplier SKU,Price,Pack size\nP-1,4.25,24\nP-2,POA,\nTEA,1,1\n",
    ],
)
def test_a_price_list_sets_what_we_pay_and_never_what_we_charge(shop, content):
    shop.load("sku,supplier_sku\nMUG,P-1\nJUG,P-2\n")
    before = shop.export("products")
    report = shop.load(content, choices=Choice(supplier="Potter")).files[0]
    assert shop.export("products") == [before[0] | {"cost": "4.25", "pack_size": "24"}, *before[1:]]
    assert "no product has the code" in report.notes[-1]


def test_a_price_that_could_be_either_is_asked_about(shop):
    with pytest.raises(Refusal, match="--as products or --as supplier-prices"):
        shop.load("sku,price\nMUG,4\n", suffix=" price list.csv")
    shop.load("sku,price\nMUG,4\n", suffix=" price list.csv", choices=Choice("supplier-prices"))
    assert (shop.price("MUG"), shop.product("MUG")["cost"]) == ("20.00", "4.00")


def test_a_foreign_suppliers_prices_are_in_its_own_currency(shop):
    price_list = "sku,trade price,currency\nMUG,4,EUR\n"
    with pytest.raises(Refusal, match=r"row 2.*in EUR"):
        shop.load(price_list)
    shop.load(price_list, "supplier,currency,exchange_rate\nPotter,EUR,1.1\n")
    assert (shop.product("MUG")["supplier_cost"], shop.product("MUG")["cost"]) == ("4.00", "5.00")


def test_an_open_order_counts_once_as_on_order_is_mailed_to_nobody_and_takes_no_cash(shop):
    shop.load(OPEN_ORDER, OPEN_ORDER)
    shop.load(shop.export_text("purchase-orders"))
    assert on_order(shop) == [6, 60] and not shop.export("mail")
    assert [(each.number, each.total) for each in shop.orders()] == [("PO-0001", Decimal(560))]
    with shop.read() as tx:
        assert orders.committed(tx) == 0


def test_what_was_booked_in_or_cancelled_here_survives_the_same_file(shop):
    shop.load(OPEN_ORDER)
    shop.receive("PO-0001", MUG=50, JUG=0)
    shop.load(OPEN_ORDER)
    assert on_order(shop) == [6, 10]
    shop.change_order("PO-0001", "cancel")
    shop.load(OPEN_ORDER)
    assert on_order(shop) == [] and not shop.export("mail")


def test_an_overdue_order_is_still_on_order_until_a_file_says_that_it_came(shop):
    order = "po,supplier,sku,qty,eta,status\n1,Potter,MUG,12,2027-10-01,{}\n"
    assert "Overdue" in " ".join(shop.load(order.format("Not received")).files[0].notes)
    shop.load(order.format("Received"))
    assert on_order(shop) == [] and [each.status for each in shop.orders()] == ["received"]


def test_an_imported_order_arrives_in_a_rehearsal(shop):
    shop.load(OPEN_ORDER)
    shop.advance_to("2027-11-21")
    assert shop.orders()[0].status == "received"


def test_only_an_imported_order_can_do_without_an_approval(shop):
    with pytest.raises(psycopg.errors.RaiseException, match="needs an approved proposal"), shop.write() as tx:
        tx.run(
            """INSERT INTO purchase_orders (number, supplier_id, total, promised_on, expected_on)
               SELECT 1, min(id), 0, current_date, current_date FROM suppliers"""
        )
