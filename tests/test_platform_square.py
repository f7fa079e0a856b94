"""Square's own traps."""

from datetime import UTC, datetime

import httpx
import pytest
from standins.connecting import *  # noqa: F403
from standins.connecting import by_sku, label, reprice, restock
from standins.square import SquareStandIn
from standins.square_records import MAIN, OUTLET

NOW = datetime(2027, 11, 1, tzinfo=UTC)


@pytest.fixture
def name():
    return "square"


def test_the_stand_in_fails_a_field_that_square_does_not_have(shared):
    with pytest.raises(AssertionError, match="object_type"), SquareStandIn(shared) as standin:
        headers = {"authorization": f"Bearer {standin.values['access_token']}", "square-version": "2025-08-20"}
        httpx.post(f"{standin.url}/v2/catalog/search", json={"object_type": ["ITEM"]}, headers=headers)


def test_only_the_price_is_compared_and_written(standin, platform):
    standin.add_variant("MUG", cost="7.00")
    written = reprice(platform, "MUG", label("16.00", "20.00"), expected=label("20.00", "25.00"))
    assert (written.outcome, written.live) == ("written", label("16.00"))


@pytest.mark.parametrize(
    ("by_hand", "outcome", "price"), [("17.50", "changed_there", "17.50"), ("20", "written", "16")]
)
def test_an_edit_between_comparing_and_writing_is_compared_again(standin, platform, by_hand, outcome, price):
    standin.add_variant("MUG")
    standin.before_write = lambda: standin.writes == 1 and standin.set_price("MUG", by_hand)
    assert (reprice(platform, "MUG", label("16.00")).outcome, standin.label("MUG")) == (outcome, label(price))


def test_a_locations_own_price_is_the_one_read_and_written(standin, connect):
    overrides = [{"location_id": OUTLET, "price_money": {"amount": 1800, "currency": "USD"}}]
    standin.add_variant("MUG").own["location_overrides"] = overrides
    outlet = connect(location="Outlet")
    assert reprice(outlet, "MUG", label("15.00"), expected=label("18.00")).outcome == "written"
    assert by_sku(connect())["MUG"].label == label("20.00")


def test_stock_is_that_of_the_named_location_and_is_tracked_by_location(standin, connect):
    item = standin.add_variant("MUG", on_hand=5)
    item.own["location_overrides"] = [{"location_id": MAIN, "track_inventory": False}]
    assert by_sku(connect())["MUG"].on_hand is None
    assert restock(connect(location=OUTLET), "MUG", 0, 3).outcome == "written"
    assert (item.own["outlet"], item.on_hand) == (3, 5)


def test_a_price_entered_at_the_till_or_finer_than_a_cent_is_refused(standin, platform):
    standin.add_variant("TIP", price=None)
    standin.add_variant("MUG")
    assert "till" in reprice(platform, "TIP", label("5.00")).detail
    assert "decimals" in reprice(platform, "MUG", label("15.995")).detail
    assert standin.writes == 0


def test_an_open_order_that_nobody_paid_for_is_not_demand(standin, platform):
    standin.add_variant("MUG")
    standin.add_order("1", NOW, [("MUG", 1, "20.00")])
    unpaid = standin.records.order(standin.sales["1"]) | {"tenders": []}
    standin.intercept = lambda request: (200, {"orders": [unpaid]}) if "orders" in request.path else None
    assert next(platform.orders(None)).void


def test_a_webhook_signed_for_another_address_is_not_believed(standin, platform):
    assert not platform.is_genuine("https://tminus.example/hooks/1", *standin.webhook("https://tminus.example/hooks/2"))
