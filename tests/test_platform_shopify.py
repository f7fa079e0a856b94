"""Shopify's own traps."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import pytest
from standins.connecting import *  # noqa: F403
from standins.connecting import by_sku, label, reprice, restock
from standins.shopify import ShopifyStandIn

from tminus.connectors.platforms.platform import DiscountCode, PlatformError

NOW = datetime(2027, 11, 1, tzinfo=UTC)
STOCK = '{name: "available", reason: "correction", quantities: [{inventoryItemId: "gid://shopify/InventoryItem/1002"'
STOCK += ', locationId: "gid://shopify/Location/1", quantity: 1}]}'


@pytest.fixture
def name():
    return "shopify"


def once(standin, path, answer):
    """The next request whose path or body has this text gets this answer."""
    answers = [answer]
    standin.intercept = lambda r: answers.pop() if answers and path in r.path + r.body.decode() else None


@pytest.mark.parametrize(
    ("query", "fault"),
    [
        ("{ shop { currency } }", "Cannot query field"),
        ("{ productVariants(first: 250) { nodes { product { id } inventoryItem { unitCost { amount } } } } }", "1000"),
        (f"mutation {{ inventorySetQuantities(input: {STOCK}) {{ __typename }} }}", "@idempotent"),
        (f'mutation {{ inventorySetQuantities(input: {STOCK}) @idempotent(key: "k") {{ __typename }} }}', "changeFrom"),
    ],
)
def test_the_stand_in_fails_a_request_that_shopify_would(shared, query, fault):
    with pytest.raises(AssertionError, match=fault), ShopifyStandIn(shared) as standin:
        standin.add_variant("MUG", on_hand=5)
        headers = {"x-shopify-access-token": standin.permanent_token}
        httpx.post(f"{standin.url}/admin/api/2026-10/graphql.json", json={"query": query}, headers=headers)


def test_a_day_token_is_kept_until_it_expires_and_then_renewed(standin, platform):
    platform.shop()
    platform.shop()
    (first,) = standin.tokens
    standin.expire_token()
    platform.shop()
    assert standin.tokens not in ([], [first])


def test_a_permanent_token_needs_no_secret_but_then_no_webhook_is_believed(standin, connect):
    platform = connect(client_id="", client_secret="", access_token=standin.permanent_token)
    assert "webhooks cannot be checked" in platform.shop().notes[0]
    platform.subscribe_to_changes("https://tminus.example")
    standin.values["client_secret"] = ""
    assert not standin.hooks and not platform.is_genuine("", *standin.webhook(""))
    standin.revoked = True
    with pytest.raises(PlatformError, match="does not accept the access token"):
        platform.shop()


def test_throttling_is_waited_out_for_as_long_as_the_points_take_to_return(standin, platform, waits):
    platform.shop()
    standin.throttle(1)
    platform.shop()
    assert waits == [7]


def test_the_merchant_is_told_when_old_orders_are_out_of_reach(standin, platform):
    assert platform.shop().notes == ()
    standin.scopes.remove("read_all_orders")
    assert "60 days" in platform.shop().notes[0]


def test_a_missing_scope_is_refused_in_shopifys_words(standin, platform):
    standin.add_variant("MUG")
    error = {"message": "Access denied: needs write_products.", "extensions": {"code": "ACCESS_DENIED"}}
    once(standin, "productVariantsBulkUpdate", (200, {"errors": [error], "data": None}))
    with pytest.raises(PlatformError, match="needs write_products"):
        reprice(platform, "MUG", label("16.00"))


def test_an_internal_error_inside_a_200_is_tried_again(standin, platform):
    standin.add_variant("MUG")
    error = {"message": "Internal error.", "extensions": {"code": "INTERNAL_SERVER_ERROR"}}
    once(standin, "productVariantsBulkUpdate", (200, {"errors": [error]}))
    assert reprice(platform, "MUG", label("16.00")).outcome == "written"


def test_a_sale_between_comparing_and_writing_stock_is_not_overwritten(standin, platform):
    standin.add_variant("MUG", on_hand=5)
    standin.before_write = lambda: standin.set_stock("MUG", 4)
    assert (restock(platform, "MUG", 5, 15).outcome, standin.stock("MUG")) == ("changed_there", 4)


def test_stock_is_that_of_the_named_location(standin, connect):
    standin.add_variant("MUG", on_hand=5).own["outlet"] = 2
    standin.add_variant("TEE", on_hand=5)
    outlet = connect(location="outlet")
    assert restock(outlet, "MUG", 2, 3).outcome == "written"
    assert ([each.on_hand for each in outlet.variants(None)], standin.stock("MUG")) == ([3, None], 5)
    with pytest.raises(PlatformError, match="It has: Outlet, Warehouse"):
        connect(location="Attic").shop()


def test_a_new_cost_comes_with_the_next_increment(standin, platform):
    standin.now = lambda: NOW - timedelta(days=1)
    standin.add_variant("MUG", cost="8.00").own["costed"] = NOW
    assert by_sku(platform, NOW)["MUG"].cost == 8


def test_no_export_is_started_when_no_order_has_changed(standin, platform):
    assert (list(platform.orders(NOW)), standin.exports) == ([], [])


def test_a_download_cut_short_starts_again_and_repeats_no_line(standin, platform):
    standin.add_variant("MUG", "Mug\u2028with a line separator")
    once(standin, "/exports/", (200, b'{"id": 1}\n{"i', {"content-length": 999, "connection": "close"}))
    assert [variant.sku for variant in platform.variants(None)] == ["MUG"]


def test_a_failed_export_is_not_taken_for_an_empty_shop(standin, platform):
    standin.export_status = "FAILED"
    with pytest.raises(PlatformError, match="TIMEOUT"):
        by_sku(platform)


def test_an_export_is_not_fetched_over_an_unencrypted_link(standin, platform):
    done = {"status": "COMPLETED", "url": standin.url.replace("http:", "ftp:")}
    once(standin, "bulkOperation(", (200, {"data": {"bulkOperation": done}}))
    with pytest.raises(PlatformError, match="unencrypted"):
        by_sku(platform)


def test_an_export_waits_its_turn(standin, platform):
    standin.add_variant("MUG")
    busy = {"bulkOperation": None, "userErrors": [{"code": "LIMIT_REACHED", "message": "Too many."}]}
    once(standin, "bulkOperationRunQuery", (200, {"data": {"bulkOperationRunQuery": busy}}))
    assert list(by_sku(platform)) == ["MUG"]


def test_a_sign_up_that_is_not_confirmed_is_not_consent(standin, platform):
    standin.add_customer("ann@example.com", "PENDING")
    assert next(platform.customers(None)).consent == "unknown"


def test_a_code_starts_when_asked_and_names_at_most_100_variants(standin, platform):
    for n in range(101):
        standin.add_variant(f"S{n}")
    code = DiscountCode("FRIDAY", Decimal(29), NOW, NOW + timedelta(days=1), [v.id for v in platform.variants(None)])
    with pytest.raises(PlatformError, match="has 101"):
        platform.set_code(code)
    platform.set_code(replace(code, variant_ids=code.variant_ids[:100]))
    assert (standin.codes["FRIDAY"].starts_at, standin.codes["FRIDAY"].percent) == (NOW, 29)


def test_a_shops_own_domain_is_refused_with_where_to_find_the_right_one(connect):
    for typed in "mugs", "Mugs.myshopify.com/admin", "https://admin.shopify.com/store/mugs/products":
        connect(shop=typed)
    with pytest.raises(PlatformError, match="Settings, Domains"):
        connect(shop="mugs.example")
