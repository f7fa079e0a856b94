"""Something went out, and its answer never came back."""

from unittest.mock import patch

import pytest
from test_platforms import approved, here, reading, there  # noqa: F401

from tminus.actions import orders, stopping


@pytest.fixture
def shop(here):  # noqa: F811
    """With 900 mugs, and orders for 100 and for 10 more."""
    here.load("sku,supplier,cost\nMUG,Potter,5\n")
    for units in ("100", "10"):
        here.approve(orders.draft_order(here.app, here.who, {"MUG": units}).id)
    return here


@pytest.fixture
def platform(shop, there):  # noqa: F811
    """It took the first delivery, and went down before it could say so."""
    there.drop_connection(meanwhile=there.fail)
    shop.receive("PO-0001")
    assert there.stock("MUG") == 1000 and shop.status().failing
    return there


def test_a_delivery_booked_while_the_last_one_is_unanswered_is_added_too(shop, platform):
    shop.receive("PO-0002")
    platform.fail(False)
    shop.jump_to("2027-11-05T12:00")
    assert (platform.stock("MUG"), shop.product("MUG")["on_hand"], shop.notices()) == (1010, "1010", "")


def test_an_unanswered_delivery_is_not_added_again_after_a_stop(shop, platform):
    stopping.stop_store(shop.app, shop.who)
    platform.fail(False)
    shop.jump_to("2027-11-05T12:00")
    stopping.resume_store(shop.app, shop.who)
    assert (platform.stock("MUG"), shop.product("MUG")["on_hand"]) == (1000, "1000")


def test_the_owner_is_told_to_ask_a_supplier_whose_order_may_not_have_arrived(live, mailbox):
    mailbox.on_data = lambda address, server: address.startswith("orders@") and server.transport.abort()
    live.approve(orders.draft_order(live.app, live.who, {"MUG": "120"}).id)
    live.advance_to("2027-11-06")
    assert len(mailbox.to("orders@potter.example")) == 1
    (told,) = (each for each in mailbox.to("me@shop.example") if "may not have arrived" in each["subject"])
    assert "PO-0001" in told.get_content() and "Ask the supplier" in live.notices()


def test_a_mail_that_waits_for_its_prices_goes_even_if_the_worker_dies_just_after_writing_them(here, mailbox):  # noqa: F811
    approved(here)
    with patch("tminus.scheduler.platform.push._report", side_effect=SystemExit), pytest.raises(SystemExit):
        here.jump_to("2027-11-06T09:00")
    here.jump_to("2027-11-06T09:01")
    assert mailbox.subscribers() == ["ann@example.com"]
