"""WooCommerce's own traps."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from standins.connecting import *  # noqa: F403
from standins.connecting import by_sku, label, reprice, restock

NOW = datetime(2027, 11, 1, tzinfo=UTC)
ENDS = {"date_on_sale_to_gmt": "2027-12-24T23:59:59"}


@pytest.fixture
def name():
    return "woocommerce"


def answer_with(standin, path, body):
    standin.intercept = lambda request: (200, body) if request.path.endswith(path) else None


def recorded_order(standin, platform, line=None, **changed):
    order = standin.records.recorded["order"]["body"]
    answer_with(standin, "orders", [order | {"line_items": [order["line_items"][0] | (line or {})]} | changed])
    return list(platform.orders(None))


def test_recorded_answers_are_read_as_they_came(standin, platform):
    answer_with(standin, "products", standin.records.recorded["page"]["body"])
    variant = by_sku(platform)["S97"]
    assert (variant.id, variant.title, variant.label, variant.on_hand) == ("107", "P97", label("10.00"), 5)
    (order,) = recorded_order(standin, platform)
    assert (order.number, order.placed_at) == ("113", datetime(2027, 1, 2, 9, 48, 6, tzinfo=UTC))
    assert [(line.variant_id, line.quantity, line.unit_price) for line in order.lines] == [("10", 2, 10)]


def test_where_prices_include_tax_so_does_the_price_paid(standin, platform):
    (order,) = recorded_order(standin, platform, {"total_tax": "4.00"}, prices_include_tax=True)
    assert order.lines[0].unit_price == Decimal("12.00")


def test_an_unpaid_checkout_is_not_demand(standin, platform):
    assert recorded_order(standin, platform, status="checkout-draft") == []
    assert recorded_order(standin, platform, status="pending")[0].void
    assert not recorded_order(standin, platform, status="on-hold")[0].void


def test_a_sale_that_the_merchant_has_scheduled_is_not_spoiled(standin, platform):
    standin.add_variant("MUG").own.update(ENDS, sale_price="12.00", date_on_sale_from_gmt="2027-12-20T00:00:00")
    assert by_sku(platform)["MUG"].label == label("20.00")
    written = reprice(platform, "MUG", label("16.00", "20.00"))
    assert (written.outcome, standin.writes) == ("refused", 0)
    assert "scheduled" in written.detail


def test_a_running_sale_can_be_lowered_and_restored_but_not_cut_from_its_dates(standin, platform):
    standin.add_variant("MUG", price="18.00", compare_at="20.00").own.update(ENDS)
    assert reprice(platform, "MUG", label("15.00")).outcome == "refused"
    assert reprice(platform, "MUG", label("15.00", "20.00")).outcome == "written"
    assert reprice(platform, "MUG", label("18.00", "20.00")).outcome == "written"
    assert reprice(platform, "MUG", label("20.00")).outcome == "written"


def test_a_sale_price_that_woocommerce_silently_drops_is_not_reported_as_written(standin, platform):
    standin.add_variant("MUG")
    written = reprice(platform, "MUG", label("25.00", "20.00"))
    assert (written.outcome, written.live) == ("refused", label("20.00"))


def test_stock_that_a_plugin_silently_keeps_is_not_reported_as_written(standin, platform):
    standin.add_variant("MUG", on_hand=5).own["stock_quantity"] = 5
    assert [restock(platform, "MUG", 5, 15).outcome for _ in range(2)] == ["refused", "refused"]


def test_stock_shared_by_a_products_variations_is_not_counted_for_each(standin, platform):
    standin.add_variant("TEE-S", "Tee", option="S").own.update(manage_stock="parent", stock_quantity=30)
    assert by_sku(platform)["TEE-S"].on_hand is None
    assert (restock(platform, "TEE-S", 30, 40).outcome, standin.writes) == ("refused", 0)


def test_a_version_that_lists_variations_only_by_product_works_too(standin, platform):
    standin.lists_all_variations = False
    for n in range(120):
        standin.add_variant(f"TEE-{n}", "Tee", option=str(n))
    assert reprice(platform, "TEE-119", label("16.00", "20.00")).outcome == "written"
    assert len(by_sku(platform, NOW)) == 120


def test_retry_after_is_obeyed(standin, platform, waits):
    standin.throttle(2)
    platform.shop()
    assert waits == [7, 7]


def test_subscribing_again_revives_a_webhook_that_was_switched_off(standin, platform):
    platform.subscribe_to_changes("https://tminus.example")
    standin.hooks[0]["status"] = "disabled"
    platform.subscribe_to_changes("https://tminus.example")
    assert {hook["status"] for hook in standin.hooks} == {"active"}
