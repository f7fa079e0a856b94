"""Where is my order: from files and platforms to what a buyer is told."""

import csv
import io
import json
from datetime import datetime, timedelta

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_platforms import reading, there  # noqa: F401

from tminus.actions import connections
from tminus.actions.order_status import answer_message, order_status
from tminus.connectors.files import deliveries
from tminus.db import customer_orders
from tminus.db.migrate import migrate, upgrade
from tminus.domain.customer_orders import Item, Parcel
from tminus.domain.order_messages import address_in, numbers_in
from tminus.domain.refusal import Refusal

HEADER = "date,sku,quantity,order_id,email,status,fulfilment,shipped_on,carrier,tracking_number,tracking_url\n"
ORDERS = f"""{HEADER}2027-11-01,MUG,2,#1001,Ann@Example.com,paid,shipped,2027-11-02,UPS,1Z999,https://ups.example/1Z999
2027-11-01,TEA,1,#1001,,,,,,,
2027-11-03,RUG,1,#1002,bob@example.com,paid,unfulfilled,,,,
2027-11-03,JUG,1,#1003,bob@example.com,cancelled,unfulfilled,,,,
2027-11-09,JUG,1,#1004,bob@example.com,paid,unfulfilled,,,,
"""
ANN, BOB = "ann@example.com", "bob@example.com"


@pytest.fixture
def selling(shop):
    shop.load(ORDERS)
    return shop


def ask(shop, number, email):
    return order_status(shop.app, shop.id, number, email)


@pytest.mark.parametrize(("number", "email"), [("#1001", ANN), (" 1001\n", " ANN@example.COM "), ("# 10-01\0", ANN)])
def test_a_buyer_learns_where_their_order_is_however_they_type_it(selling, number, email):
    assert ask(selling, number, email).text == (
        "Order #1001 of Mon 1 Nov 2027 has left the shop. It was sent on Tue 2 Nov. That is as of Fri 5 Nov.\n"
        "Tracking: UPS 1Z999 https://ups.example/1Z999\nItems: 2 × Mug, 1 × Tea."
    )


def test_a_wrong_address_an_unknown_number_and_another_store_get_the_same_answer(selling, empty_shop):
    unknown = ask(selling, "9999", ANN)
    assert (unknown.outcome, unknown.order) == ("not_found", None)
    assert ask(selling, "1001", BOB) == ask(selling, "100%", ANN) == ask(selling, "1001", "%@example.com") == unknown
    assert ask(empty_shop, "1001", ANN) == unknown


def test_a_cancelled_order_is_found_though_it_is_no_sale_and_one_from_the_future_is_not(selling):
    assert "was cancelled" in ask(selling, "1003", BOB).text
    assert ask(selling, "1004", BOB).outcome == "not_found"


def test_a_later_file_moves_an_order_on_and_one_that_says_nothing_leaves_it(selling):
    selling.load(f'{HEADER}2027-11-03,RUG,1,#1002,{BOB},paid,Shipped,,DHL,"JD1, JD2",javascript:alert(1)\n')
    selling.load(f"date,sku,quantity,order_id,customer\n2027-11-03,RUG,1,#1002,{BOB}\n")
    order = ask(selling, "1002", BOB).order
    assert (order.state, order.parcels) == ("fulfilled", [Parcel("DHL", "JD1", None), Parcel("DHL", "JD2", None)])
    assert order.lines == [Item("RUG", "Rug", 1)]


def test_a_number_that_two_buyers_have_had_shows_neither_the_others_order(selling):
    selling.load(f"date,sku,quantity,order_id,customer\n2027-10-01,RUG,1,#1001,{BOB}\n")
    assert ask(selling, "1001", BOB).order.lines == [Item("RUG", "Rug", 1)]
    assert ask(selling, "1001", BOB).order.parcels == []
    assert len(ask(selling, "1001", ANN).order.lines) == 2
    selling.load(f"{HEADER}2027-11-01,JUG,1,#1001,cat@example.com,,,,,,\n")
    same_day = ask(selling, "1001", "cat@example.com").order
    assert (same_day.lines, same_day.parcels) == ([Item("JUG", "Jug", 1)], [])
    report = selling.load(f"{HEADER}2027-11-04,RUG,1,7,{BOB},,,,,,\n2027-11-04,MUG,1,7,{ANN},,,,,,\n")
    assert "two buyers share the number: 1 order" in " ".join(report.files[0].notes)
    assert ask(selling, "7", ANN).order is ask(selling, "7", BOB).order is None


def test_a_customers_id_stands_for_their_address_unless_two_share_it(shop):
    shop.load("date,sku,quantity,order_id,customer\n2027-11-01,MUG,1,A7,13085\n", f"email,customer\n{ANN},13085\n")
    assert "whether it has been sent is not" in ask(shop, "a7", ANN).text
    with shop.read() as tx:
        assert [each.number for each in customer_orders.listed(tx, email=ANN)] == ["A7"]
    shop.load(f"email,customer\n{BOB},13085\n")
    assert ask(shop, "A7", ANN).order is ask(shop, "A7", BOB).order is None


def test_lines_in_different_states_are_an_order_sent_in_part(shop):
    rows = (f"2027-11-01,{sku},1,5,{ANN},{state}\n" for sku, state in (("MUG", "shipped"), ("RUG", "pending")))
    shop.load("date,sku,quantity,order_id,email,status\n" + "".join(rows))
    assert ask(shop, "5", ANN).order.state == "partial"


def test_a_rounded_tracking_number_and_the_oldest_orders_of_a_long_file_are_reported(shop, monkeypatch):
    monkeypatch.setattr(deliveries, "MOST_ORDERS", 1)
    rows = f"2027-11-02,MUG,1,2,{ANN},,shipped,,UPS,3.57963E+11,\n2027-11-01,MUG,1,1,{ANN},,shipped,,,,\n"
    notes = " ".join(shop.load(HEADER + rows).files[0].notes)
    assert "has rounded them: 1 row" in notes and "the latest 1 orders" in notes
    assert (ask(shop, "2", ANN).order.parcels, ask(shop, "1", ANN).order) == ([], None)


def test_shopifys_export_says_what_has_been_sent(empty_shop, shared):
    empty_shop.load((shared / "data/exports/shopify_orders/shop_c.csv").read_bytes())
    order = ask(empty_shop, "4885", "customer1@example.com").order
    assert (order.state, str(order.shipped_on), order.lines[0].quantity) == ("fulfilled", "2023-06-02", 3)


def test_a_woocommerce_order_goes_by_the_number_that_its_buyer_knows(shop):
    shop.load(
        "Order ID,Order Number,Order Date,Order Status,Billing Email,Tracking Number,SKU,Quantity,Item Cost\n"
        f"88,W-501,2027-11-01,Completed,{ANN},JD7,MUG,2,20.00\n89,W-502,2027-11-01,Pending payment,{ANN},,MUG,1,20.00\n"
    )
    order = ask(shop, "w501", ANN).order
    assert (order.state, order.parcels[0].number, order.lines) == ("fulfilled", "JD7", [Item("MUG", "Mug", 2)])
    assert ask(shop, "W-502", ANN).order.state == "unpaid"


def test_a_platform_keeps_its_orders_up_to_date_and_an_old_export_does_not_undo_that(reading, there):  # noqa: F811
    parcel = "UPS", "1Z9", "https://ups.example/1Z9"
    there.add_order("2001", there.now(), [("RUG", 1, "100.00")], BOB, tracking=parcel)
    there.cancel_order("1001")
    there.now.now += timedelta(minutes=1)
    connections.sync_now(reading.app, reading.who)
    reading.load(f"{HEADER}2027-11-05,RUG,1,2001,{BOB},,unfulfilled,,,,\n")
    order = ask(reading, "2001", BOB).order
    assert (order.state, order.parcels, order.lines) == ("fulfilled", [Parcel(*parcel)], [Item("RUG", "Rug", 1)])
    assert [ask(reading, number, ANN).order.state for number in ("1001", "1002")] == ["void", "unfulfilled"]


def test_an_upgrade_keeps_the_orders_among_the_sales_and_reads_the_platforms_latest_again(database_url):
    upgrade(database_url, "0002")
    with psycopg.connect(database_url, autocommit=True) as conn:
        conn.execute(
            """INSERT INTO stores (name, name_key, currency, timezone) VALUES ('Shop', 'SHOP', 'USD', 'UTC');
               INSERT INTO order_lines (store_id, day, quantity, sku_key, order_id, customer)
               SELECT 1, '2027-11-01', 1, sku, '#1001', 'Ann@example.com' FROM unnest('{MUG,TEA}'::text[]) sku;
               INSERT INTO services (store_id, kind, name, sealed, state)
               VALUES (1, 'platform', 'shopify', '', '{"pulled_at": "2027-11-05T08:00:00+00:00"}')"""
        )
    migrate(database_url)
    with psycopg.connect(database_url) as conn:
        assert conn.execute("SELECT number_key, email FROM customer_orders").fetchall() == [("1001", ANN)]
        (pulled_at,) = conn.execute("SELECT state ->> 'pulled_at' FROM services").fetchone()
    assert str(datetime.fromisoformat(pulled_at).date()) == "2027-10-06"


def test_a_shopper_is_asked_for_what_their_message_lacks(selling):
    nothing = answer_message(selling.app, selling.id, "Where are my 2 mugs? I paid $40.00 on 1/11/2027")
    assert (nothing.outcome, nothing.missing) == ("incomplete", ("number", "email"))
    first = answer_message(selling.app, selling.id, "it's order no.1001!")
    assert first.text == "Please give the email address that you ordered with."
    assert answer_message(selling.app, selling.id, f"<{ANN}>.", first.number, first.email).order.number == "#1001"


def test_every_number_in_a_message_is_tried_but_only_one_address(selling):
    assert answer_message(selling.app, selling.id, f"{ANN}, zip 10083: #1002 or 1001?").order.number == "#1001"
    assert answer_message(selling.app, selling.id, f"#1001 {BOB} {ANN}").order is None
    with pytest.raises(Refusal, match="over 4,000"):
        answer_message(selling.app, selling.id, "1 " * 3000)


@given(st.text(), st.from_regex(r"#[A-Z]{0,2}[0-9]{1,12}", fullmatch=True), st.text())
def test_a_number_and_an_address_are_found_whatever_follows(before, number, after):
    numbers_in(before)
    message = f"{number} from ann99@example.com {after}"
    assert (numbers_in(message)[0], address_in(message)) == (number, "ann99@example.com")


def test_the_number_is_found_in_every_public_tracking_message(shared):
    with (shared / "data/support-intents/train.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["intent"] in ("track_order", "delivery_period")]
    assert len(rows) == 490
    expected = [[row["entity_value"]] if row["entity_type"] == "order_id" else [] for row in rows]
    assert [numbers_in(row["utterance"]) for row in rows] == expected


def test_every_buyer_of_a_public_store_sees_their_own_order_and_no_other(empty_shop, shared):
    data = json.loads((shared / "data/tau2-retail/db.json").read_text())
    # "Processed" means sent in one shop and packed in the next, so it is not guessed at.
    states = {"pending": "unfulfilled", "processed": "unknown", "delivered": "delivered", "cancelled": "cancelled"}
    orders, text = list(data["orders"].values()), io.StringIO()
    rows = csv.writer(text)
    rows.writerow(("date", "sku", "quantity", "order_id", "email", "status", "tracking_number"))
    for order in orders:
        order["email"] = data["users"][order["user_id"]]["email"]
        order["tracking"] = [number for each in order["fulfillments"] for number in each["tracking_id"]]
        said = order["order_id"], order["email"], order["status"], ",".join(order["tracking"])
        rows.writerows(("2027-11-01", item["item_id"], 1, *said) for item in order["items"])
    empty_shop.load(text.getvalue())
    for place, order in enumerate(orders):
        found = answer_message(empty_shop.app, empty_shop.id, f"{order['email']}: where is {order['order_id']}?").order
        units = 0 if order["status"] == "cancelled" else len(order["items"])
        assert (found.state, [each.number for each in found.parcels]) == (states[order["status"]], order["tracking"])
        assert sum(line.quantity for line in found.lines) == units
        other = next(each for each in orders[place:] + orders if each["email"] != order["email"])
        assert ask(empty_shop, order["order_id"], other["email"]).outcome == "not_found"


def test_the_api_and_the_page_look_an_order_up(selling, api, browser):
    assert api.post("/order-status", json={"number": 1001, "email": ANN}).json()["order"]["state"] == "fulfilled"
    assert api.post("/order-status", json={"message": "order 1001"}).json()["missing"] == ["email"]
    assert [each["number"] for each in api.get("/customer-orders", params={"email": BOB}).json()] == ["#1003", "#1002"]
    assert [each["number"] for each in api.get("/customer-orders?state=cancelled").json()] == ["#1003"]
    assert "has left the shop" in browser.get("/customer-orders?q=1001").text
    assert "#1002" in browser.get("/customer-orders").text
    assert "No order has that" in browser.get("/customer-orders?q=%00<b>").text
