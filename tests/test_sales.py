"""Sales start, overlap and end, whatever else happens."""

import pytest
from shop import Shop

from tminus.db import sales


def test_prices_change_at_local_midnight_across_a_change_of_daylight_saving(server, tmp_path):
    shop = Shop.stocked(server, tmp_path, now="2027-10-10", currency="GBP", timezone="Europe/London")
    shop.add_event("2027-10-29", "2027-11-01")
    expected = {
        "2027-10-28T22:59Z": "100.00",
        "2027-10-28T23:00Z": "80.00",
        "2027-11-01T23:59Z": "80.00",
        "2027-11-02T00:00Z": "100.00",
    }
    for time, price in expected.items():
        shop.approve_until(time)
        assert shop.price("RUG") == price, time


def test_prices_are_restored_when_the_scheduler_returns(live):
    live.add_event()
    live.approve_until("2027-11-27")
    assert live.price("RUG") == "80.00"
    live.jump_to("2027-12-20")
    assert live.price("RUG") == "100.00"


def test_a_sale_that_is_already_over_never_starts_and_its_mail_never_goes(live, mailbox):
    live.add_event()
    live.approve_until("2027-11-20")
    live.jump_to("2027-11-30")
    assert live.price("RUG") == "100.00" and live.audit("sale_started") == []
    assert mailbox.subscribers() == [] and "never started" in live.notices()


def test_a_reconciler_that_fails_keeps_trying_until_the_sale_has_ended(shop, monkeypatch):
    shop.add_event()
    shop.approve_until("2027-11-29T23:00")
    monkeypatch.setattr(sales, "write_prices", lambda *_: 1 / 0)
    shop.advance_to("2027-11-30T01:00")
    assert shop.price("RUG") == "80.00" and "stuck" in shop.notices()
    monkeypatch.undo()
    shop.advance_to("2027-11-30T01:05")
    assert shop.price("RUG") == "100.00" and shop.status().failing == []


def test_price_and_compare_at_price_come_back_exactly_as_they_were(shop):
    def labels():
        return {row["sku"]: (row["price"], row["compare_at_price"]) for row in shop.export("products")}

    before = labels()
    shop.add_event()
    shop.approve_until("2027-11-27")
    assert (labels()["TEA"], labels()["RUG"]) == (("8.00", "12.50"), ("80.00", "100.00"))
    shop.approve_until("2027-11-30")
    assert labels() == before


@pytest.mark.parametrize("discounts", [("20", "30"), ("30", "20")])
def test_overlapping_sales_give_the_deeper_price_and_never_stack(shop, discounts):
    shop.add_event("2027-11-15", "2027-11-28", discounts[0], name="First")
    shop.add_event("2027-11-27", "2027-12-01", discounts[1], name="Second")
    alone = [f"{100 - int(discount)}.00" for discount in discounts]
    for time, price in {"11-26": alone[0], "11-28": "70.00", "11-29": alone[1], "12-02": "100.00"}.items():
        shop.approve_until(f"2027-{time}")
        assert shop.price("RUG") == price, time


def test_a_product_picked_by_two_tags_is_discounted_once(shop):
    for tag in ("kitchen", "gifts"):
        shop.add_event(tag=tag, name=tag)
    shop.approve_until("2027-11-27")
    assert [shop.price(sku) for sku in ("MUG", "JUG", "TEA", "RUG")] == ["16.00", "32.00", "8.00", "100.00"]


@pytest.mark.parametrize("when", ["2027-11-20", "2027-11-27"])
def test_a_manual_price_survives_the_sale_and_the_review_says_so(shop, when):
    shop.add_event()
    shop.approve_until(when)
    shop.set_price_by_hand("MUG", "17.50")
    shop.approve_until("2027-11-28")
    assert shop.price("MUG") == "17.50"
    shop.approve_until("2027-12-03")
    assert (shop.price("MUG"), shop.product("MUG")["compare_at_price"]) == ("17.50", "")
    assert "set yourself were kept: MUG" in shop.notices()


def test_a_catalogue_exported_and_imported_in_mid_sale_never_makes_the_sale_price_regular(shop):
    shop.add_event()
    shop.approve_until("2027-11-27")
    shop.load(shop.export_text("products"))
    shop.approve_until("2027-11-30")
    assert shop.price("RUG") == "100.00"


@pytest.mark.parametrize(("currency", "price", "sale_price"), [("JPY", "1999", "1599"), ("KWD", "1.999", "1.599")])
def test_prices_have_their_currencys_decimals(server, tmp_path, currency, price, sale_price):
    shop = Shop(server, tmp_path, currency=currency)
    shop.load(f"sku,price\nFAN,{price}\n")
    shop.add_event()
    shop.approve_until("2027-11-27")
    assert shop.price("FAN") == sale_price
