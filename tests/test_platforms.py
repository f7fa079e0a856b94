"""A connected store, from its first reading to the end of a sale, against each platform's stand-in."""

import logging
from datetime import timedelta
from decimal import Decimal

import pytest
from fastapi.testclient import TestClient
from shop import Clock, Shop
from standins import STANDINS, skip_waits

from tminus.actions import connections, orders, sales
from tminus.app import open_app
from tminus.config import Config
from tminus.db import mirrors, services
from tminus.domain.refusal import Refusal
from tminus.scheduler.platform import push
from tminus.web.server import create_web


@pytest.fixture(params=list(STANDINS))
def there(request, shared, monkeypatch):
    skip_waits(monkeypatch)
    with STANDINS[request.param](shared) as standin:
        standin.name, standin.now = request.param, Clock("2027-11-05T08:00Z")
        standin.add_variant("MUG", title="Mug", price="20.00", cost="5.00", on_hand=900)
        standin.add_variant("RUG", title="Rug", price="100.00", cost="20.00", on_hand=900)
        for age in range(1, 21):
            placed = standin.now() - timedelta(age, hours=-8)
            standin.add_order(str(1000 + age), placed, lines=[("MUG", 10, "20.00")], email="ann@example.com")
        standin.add_customer("ann@example.com", "given")
        yield standin


@pytest.fixture
def reading(server, there, mailbox, tmp_path):
    config = Config(
        home=server.config.home,
        database_url=server.db.address(),
        smtp_url=mailbox.url,
        public_url="https://tminus.example",
    )
    with open_app(config, there.now) as app:
        shop = Shop(app, tmp_path, clock=there.now)
        connections.connect_platform(app, shop.who, there.name, there.values)
        shop.load("email,accepts_marketing\nann@example.com,yes\n")
        assert shop.status().failing == []
        yield shop


@pytest.fixture
def here(reading):
    connections.allow_writes(reading.app, reading.who, True)
    return reading


def approved(shop):
    """Steps overdue, so that all is decided at once. The sale is on the 6th and 7th."""
    shop.add_event("2027-11-06", "2027-11-07")
    shop.approve_until(shop.now.isoformat())
    return shop


def price(there, sku):
    return there.label(sku).price


def test_a_first_reading_brings_products_stock_and_sales_and_writes_nothing(reading, there):
    assert (reading.price("MUG"), reading.product("MUG")["on_hand"]) == ("20.00", "900")
    assert sum(int(row["quantity"]) for row in reading.export("sales")) == 200
    reading.add_event("2027-11-06", "2027-11-07")
    with pytest.raises(Refusal, match="read-only"):
        reading.approve(reading.reach("price_change").id)
    assert there.writes == 0


def test_a_sale_starts_and_ends_on_the_platform_and_the_mail_follows_its_prices(here, there, mailbox):
    regular = there.label("RUG")
    approved(here).jump_to("2027-11-06T00:00")
    assert price(there, "RUG") == 80
    here.jump_to("2027-11-06T09:00")
    assert mailbox.subscribers() == ["ann@example.com"]
    here.jump_to("2027-11-08T00:00")
    assert there.label("RUG") == regular and here.status().failing == []


def test_the_mail_waits_for_a_platform_that_is_down_and_the_sale_still_ends(here, there, mailbox):
    approved(here)
    there.fail(True)
    here.jump_to("2027-11-06T09:00")
    assert mailbox.subscribers() == [] and here.status().failing
    there.fail(False)
    here.jump_to("2027-11-06T09:30")
    assert price(there, "RUG") == 80 and mailbox.subscribers() == ["ann@example.com"]
    there.fail(True)
    for hour in range(7):
        here.jump_to(f"2027-11-08T0{hour}:00")
    there.fail(False)
    here.jump_to("2027-11-08T07:00")
    assert price(there, "RUG") == 100


@pytest.mark.parametrize("noticed", ["in mid-sale", "only at the end"])
def test_a_price_set_on_the_platform_wins(here, there, noticed):
    approved(here).jump_to("2027-11-06T01:00")
    there.set_price("MUG", "17.50")
    if noticed == "in mid-sale":
        here.jump_to("2027-11-07")
    here.jump_to("2027-11-08")
    here.jump_to("2027-11-11")
    assert (price(there, "MUG"), there.label("MUG").compare_at, here.price("MUG")) == (Decimal("17.50"), None, "17.50")
    assert "set yourself were kept: MUG" in here.notices()


def test_a_write_that_was_never_heard_back_is_still_undone_after_the_sale(here, there, monkeypatch):
    approved(here)
    with monkeypatch.context() as broken:
        broken.setattr(push, "_take_results", lambda *_: 1 / 0)
        here.jump_to("2027-11-06T01:00")
    assert price(there, "RUG") == 80
    here.jump_to("2027-11-20")
    assert (price(there, "RUG"), here.price("RUG")) == (100, "100.00")


def test_a_write_carries_on_through_throttling_and_a_dropped_connection_and_lists_what_was_refused(here, there):
    for number in range(300):
        there.add_variant(f"P{number}", title=f"Thing {number}", price="10.00", cost="1.00", on_hand=50)
    connections.sync_now(here.app, here.who)
    approved(here)
    there.refuse("P7")
    there.throttle(3)
    there.drop_connection(after_writes=1)
    here.jump_to("2027-11-06T01:00")
    assert [number for number in range(300) if price(there, f"P{number}") != 8] == [7]
    assert here.price("P7") == "10.00" and "refused 1 sale price, which left the sale: P7" in here.notices()
    with here.read() as tx:
        assert mirrors.owed_prices(tx) == []


def test_a_signed_webhook_brings_changes_at_once_and_an_unsigned_one_nothing(here, there):
    there.now.now += timedelta(minutes=1)
    there.set_stock("MUG", 7)
    there.cancel_order("1001")
    url, client = f"https://tminus.example/webhooks/{here.id}", TestClient(create_web(here.app))
    headers, body = there.webhook(url)
    assert client.post(url, headers=headers, content=body + b" ").status_code == 401
    here.jump_to(here.now.isoformat())
    assert here.product("MUG")["on_hand"] == "900"
    assert client.post(url, headers=headers, content=body).status_code == 200
    here.jump_to(here.now.isoformat())
    assert here.product("MUG")["on_hand"] == "7" and sum(int(row["quantity"]) for row in here.export("sales")) == 190


def test_a_delivery_is_added_to_the_platforms_count_even_if_that_has_just_moved(here, there):
    here.load("sku,supplier,cost\nMUG,Potter,5\n")
    here.approve(orders.draft_order(here.app, here.who, {"MUG": "100"}).id)
    there.set_stock("MUG", 880)
    here.receive("PO-0001")
    assert (there.stock("MUG"), here.product("MUG")["on_hand"]) == (980, "980")


def test_a_file_cannot_change_a_connected_products_price_or_stock(here, there):
    here.load("sku,price,on_hand,pack_size\nMUG,1.00,1,6\n")
    assert [here.product("MUG")[name] for name in ("price", "on_hand", "pack_size")] == ["20.00", "900", "6"]


def test_a_code_goes_to_the_platform_with_the_sale_and_away_with_it(here, there):
    approved(here)
    sales.set_code(here.app, here.who, here.event, "EXTRA", "10")
    assert "EXTRA" not in there.codes and ("Set up EXTRA there yourself" in here.notices()) == (there.name == "square")
    here.jump_to("2027-11-06T00:00")
    assert ("EXTRA" in there.codes) == (there.name != "square")
    here.cancel_event()
    assert "EXTRA" not in there.codes


def test_an_unsubscribe_is_passed_back_where_the_platform_has_the_field(here, there, mailbox):
    approved(here).jump_to("2027-11-06T09:00")
    TestClient(create_web(here.app)).post(
        mailbox.to("ann@example.com")[0]["List-Unsubscribe"].strip("<>")
    ).raise_for_status()
    here.jump_to("2027-11-06T10:00")
    assert (there.consent("ann@example.com") == "refused") == (there.name == "shopify") and here.status().failing == []


def test_a_store_cannot_be_cut_off_from_its_platform_in_mid_sale(here):
    approved(here)
    with here.read() as tx:
        service = services.find(tx, "platform")
    for cut_off in (
        lambda: connections.allow_writes(here.app, here.who, False),
        lambda: connections.disconnect(here.app, here.who, service.id),
    ):
        with pytest.raises(Refusal, match="End it first"):
            cut_off()


def test_credentials_are_in_no_table_and_no_log(here, there, caplog):
    caplog.set_level(logging.DEBUG)
    approved(here)
    there.fail(True)
    here.jump_to("2027-11-06T09:00")
    with here.app.db.connection() as conn:
        tables = [name for (name,) in conn.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    with here.read() as tx:
        readable = [name for name in tables if tx.value("SELECT has_table_privilege(%s, 'SELECT')", [name])]
        dump = str([tx.rows(f"SELECT * FROM {name}") for name in readable])
    secrets = [
        there.values[each.name]
        for each in connections.PLATFORMS[there.name].credentials
        if each.secret and each.name in there.values
    ]
    assert secrets and not any(secret in dump + caplog.text for secret in secrets)


def test_an_overdue_order_stays_open_until_the_platforms_count_rises(here, there):
    here.load("supplier,email,lead_time_days\nPotter,orders@potter.example,5\n", "sku,supplier\nMUG,Potter\n")
    here.approve(orders.draft_order(here.app, here.who, {"MUG": "500"}).id)
    here.jump_to("2027-11-09")
    there.set_stock("MUG", 1380)
    here.approve(orders.draft_order(here.app, here.who, {"MUG": "2000"}).id)
    here.jump_to("2027-11-10")
    here.jump_to("2027-11-17")
    assert {each.number: each.status for each in here.orders()} == {"PO-0001": "received", "PO-0002": "sent"}
    assert there.stock("MUG") == 1380


def test_a_product_export_is_refused_since_it_would_double_the_products(reading):
    export = "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Price\nmug,Mug,Size,Small,MUG,20.00\n"
    with pytest.raises(Refusal, match="come from the connection"):
        reading.load(export)
    assert len(reading.export("products")) == 2
