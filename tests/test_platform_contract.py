"""What every platform's connector must do, each over HTTP against its stand-in."""

import logging
import traceback
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from standins.connecting import *  # noqa: F403
from standins.connecting import by_sku, label, reprice, restock
from standins.store import REFUSAL, Code

from tminus.connectors.platforms.known import PLATFORMS
from tminus.connectors.platforms.platform import DiscountCode, PlatformError, Write
from tminus.domain.customer_orders import Parcel

MONDAY = datetime(2027, 11, 1, 9, 30, tzinfo=UTC)
# Not in UTC, as a store's own times are not.
TUESDAY = (MONDAY + timedelta(days=1)).astimezone(timezone(timedelta(hours=9)))
HOOK = "https://tminus.example/hooks/1"
with_codes = pytest.mark.parametrize("name", ["shopify", "woocommerce"])
with_compare_at = pytest.mark.parametrize("name", [name for name, each in PLATFORMS.items() if each.has_compare_at])


@pytest.fixture(params=PLATFORMS)
def name(request):
    return request.param


def code_for(platform, *skus):
    ids = [by_sku(platform)[sku].id for sku in skus]
    return DiscountCode("FRIDAY", Decimal("12.5"), MONDAY, TUESDAY, ids)


def test_a_variant_is_read_with_its_price_cost_stock_and_tags(standin, platform):
    standin.add_variant("MUG", "Mug & Saucer", price="19.99", cost="7.10", on_hand=12, tags=["Kitchen"])
    standin.add_variant("TEE-S", "Tee", option="S", on_hand=-2)
    standin.add_variant("TEE-M", "Tee", option="M", on_hand=0)
    standin.add_variant("PRINT")
    read = by_sku(platform)
    mug = read["MUG"]
    assert (mug.title, mug.label, mug.cost, mug.tags) == ("Mug & Saucer", label("19.99"), Decimal("7.10"), ("Kitchen",))
    assert (mug.status, mug.type, read["PRINT"].cost, read["TEE-S"].title) == ("active", None, None, "Tee - S")
    assert {sku: each.on_hand for sku, each in read.items()} == {"MUG": 12, "TEE-S": -2, "TEE-M": 0, "PRINT": None}


def test_gift_cards_and_products_that_are_not_for_sale_are_told_apart(standin, platform):
    standin.add_variant("CARD", type="gift card")
    standin.add_variant("SOON", status="draft")
    standin.add_variant("OLD", status="archived")
    read = by_sku(platform)
    assert (read["CARD"].type, read["OLD"].status) == ("gift card", "archived")
    assert read["SOON"].status != "active"


def test_variants_that_share_a_sku_or_have_none_are_all_kept(standin, platform):
    for sku, title in ("MUG", "Red"), ("MUG", "Blue"), ("", "Bowl"), ("", "Plate"):
        standin.add_variant(sku, title)
    assert len({variant.id for variant in platform.variants(None)}) == 4


def test_an_empty_shop_reads_as_empty(platform):
    assert [*platform.variants(None), *platform.orders(None), *platform.customers(None)] == []


def test_an_increment_brings_what_changed_and_no_more(standin, platform):
    standin.now = lambda: MONDAY
    for sku in "PRICED", "COUNTED", "RENAMED", "SAME":
        standin.add_variant(sku, on_hand=5)
        standin.add_variant(f"{sku}-S", f"{sku} tee", option="S", on_hand=5)
    for number in "1", "2":
        standin.add_order(number, MONDAY, [("SAME", 1, "20.00")])
    standin.add_customer("old@example.com", "given")
    standin.now = lambda: TUESDAY
    for suffix in "", "-S":
        standin.set_price(f"PRICED{suffix}", "21.00")
        standin.set_stock(f"COUNTED{suffix}", 4)
        standin.rename(f"RENAMED{suffix}", "New")
    standin.cancel_order("2")
    standin.add_customer("new@example.com", "given")
    assert set(by_sku(platform, TUESDAY)) == {f"{a}{b}" for a in ("PRICED", "COUNTED", "RENAMED") for b in ("", "-S")}
    assert [(order.number, order.void) for order in platform.orders(TUESDAY)] == [("2", True)]
    assert [customer.email for customer in platform.customers(TUESDAY)] == ["new@example.com"]


def test_an_order_is_read_at_the_prices_paid_with_its_tracking(standin, platform):
    standin.add_variant("MUG")
    standin.add_variant("TEE-S", "Tee", option="S")
    parcel = "UPS", "1Z999", "https://ups.example/1Z999"
    lines = [("MUG", 3, "16.10"), ("TEE-S", 1, "9.00")]
    standin.add_order("#1001", MONDAY, lines, "ann@example.com", discount="3.90", tracking=parcel)
    standin.add_order("#1002", MONDAY, lines)
    sent, waiting = sorted(platform.orders(None), key=lambda order: order.number)
    assert (sent.number, sent.placed_at, sent.email, sent.void) == ("#1001", MONDAY, "ann@example.com", False)
    assert [(line.variant_id, line.sku, line.quantity, line.unit_price) for line in sent.lines] == [
        (by_sku(platform)[sku].id, sku, quantity, Decimal(price)) for sku, quantity, price in lines
    ]
    assert (sent.fulfilment, sent.parcels) == ("fulfilled", (Parcel(*parcel),))
    assert (waiting.fulfilment, waiting.parcels, waiting.email) == ("unfulfilled", (), None)


@pytest.mark.parametrize("since", [None, TUESDAY])
def test_cancelled_and_fully_refunded_orders_are_void_but_a_partly_refunded_one_is_not(standin, platform, since):
    standin.now = lambda: MONDAY
    standin.add_variant("MUG")
    for number in "cancelled", "full", "part":
        standin.add_order(number, MONDAY, [("MUG", 2, "20.00")])
    standin.refund_order("full", "25.00")
    standin.now = lambda: TUESDAY
    standin.cancel_order("cancelled")
    standin.refund_order("full", "15.00")
    standin.refund_order("part", "20.00")
    read = sorted((order.number, order.void) for order in platform.orders(since))
    assert read == [("cancelled", True), ("full", True), ("part", False)]


def test_orders_and_customers_are_read_past_the_first_page(standin, platform):
    standin.now = lambda: TUESDAY
    standin.add_variant("MUG")
    for n in range(230):
        standin.add_customer(f"{n}@example.com", "unknown")
        standin.add_order(str(n), MONDAY, [("MUG", 1, "20.00")], f"{n}@example.com")
    assert sorted(order.email for order in platform.orders(MONDAY)) == sorted(standin.shoppers)
    assert sorted(customer.email for customer in platform.customers(MONDAY)) == sorted(standin.shoppers)


def test_consent_is_only_ever_what_the_platform_recorded(name, standin, platform):
    for consent in "given", "refused", "unknown":
        standin.add_customer(f"{consent}@example.com", consent)
    read = [customer.consent for customer in sorted(platform.customers(None), key=lambda each: each.email)]
    recorded = {"shopify": ["given", "refused", "unknown"], "square": ["unknown", "refused", "unknown"]}
    assert read == recorded.get(name, ["unknown"] * 3)


def test_an_unsubscribe_is_passed_back_only_where_it_is_reported_to_be(name, standin, platform):
    standin.add_customer("ann@example.com", "given")
    for _ in range(2):
        platform.unsubscribe("ann@example.com")
        assert (standin.consent("ann@example.com") == "refused") == (name == "shopify")
    platform.unsubscribe("nobody@example.com")


@with_compare_at
@pytest.mark.parametrize("option", [None, "S"])
@pytest.mark.parametrize("compare_at", [None, "25.00"])
def test_both_price_fields_come_back_exactly_after_a_sale(standin, platform, compare_at, option):
    standin.add_variant("MUG", compare_at=compare_at, option=option)
    assert reprice(platform, "MUG", label("16.00", "20.00")).outcome == "written"
    assert standin.label("MUG") == label("16.00", "20.00")
    assert reprice(platform, "MUG", label("20.00", compare_at)).outcome == "written"
    assert standin.label("MUG") == label("20.00", compare_at)


def test_a_price_set_by_hand_is_not_overwritten(standin, platform):
    standin.add_variant("MUG", price="17.50")
    written = reprice(platform, "MUG", label("20.00"), expected=label("16.00"))
    assert (written.outcome, written.live, standin.writes) == ("changed_there", label("17.50"), 0)


def test_a_repeated_price_write_sends_nothing(standin, platform):
    standin.add_variant("MUG", price="16.00")
    written = reprice(platform, "MUG", label("16.00"), expected=label("20.00"))
    assert (written.outcome, standin.writes) == ("written", 0)


@pytest.mark.parametrize("price", [None, "-5"])
def test_a_missing_or_negative_price_is_never_sent(standin, platform, price):
    standin.add_variant("MUG")
    assert (reprice(platform, "MUG", label(price)).outcome, standin.writes) == ("refused", 0)


@pytest.mark.parametrize(("currency", "old", "new"), [("JPY", "2000", "1.6E+3"), ("KWD", "6.125", "4.905")])
def test_money_is_exact_with_no_decimals_and_with_three(standin, platform, currency, old, new):
    standin.add_variant("MUG", price=old, cost=new)
    standin.add_order("1", MONDAY, [("MUG", 3, old)])
    assert platform.shop().currency == currency
    assert (by_sku(platform)["MUG"].label, by_sku(platform)["MUG"].cost) == (label(old), Decimal(new))
    assert next(platform.orders(None)).lines[0].unit_price == Decimal(old)
    assert reprice(platform, "MUG", label(new)).live == standin.label("MUG") == label(new)


def test_a_refused_or_deleted_variant_does_not_take_its_siblings_down(standin, platform):
    for size in "S", "M", "L", "XL":
        standin.add_variant(size, "Tee", option=size, on_hand=5)
    ids = [by_sku(platform)[size].id for size in ("S", "M", "L", "XL")]
    standin.refuse("M")
    standin.delete_variant("L")
    prices = list(platform.write_prices([Write(id, label("20.00"), label("16.00")) for id in ids]))
    stock = list(platform.write_stock([Write(id, 5, 9) for id in ids], "delivery 1"))
    for results in prices, stock:
        assert [each.outcome for each in results] == ["written", "refused", "refused", "written"]
        assert REFUSAL in results[1].detail and results[2].live is None
    assert [(standin.label(size).price, standin.stock(size)) for size in ("S", "M", "XL")] == [
        (16, 9),
        (20, 5),
        (16, 9),
    ]


def test_stock_that_has_moved_or_is_not_tracked_is_left_alone(standin, platform):
    standin.add_variant("MUG", on_hand=4)
    standin.add_variant("PRINT")
    moved, untracked = restock(platform, "MUG", 5, 15), restock(platform, "PRINT", 0, 10)
    assert (moved.outcome, moved.live, standin.stock("MUG")) == ("changed_there", 4, 4)
    assert (untracked.outcome, standin.stock("PRINT")) == ("refused", None)


@pytest.mark.parametrize("left", [14, 5])
def test_a_stock_write_whose_answer_is_lost_counts_once_though_some_is_sold_meanwhile(standin, platform, left):
    standin.add_variant("MUG", on_hand=5)
    standin.drop_connection(meanwhile=lambda: standin.set_stock("MUG", left))
    written = restock(platform, "MUG", 5, 15)
    assert (written.outcome, written.live, standin.stock("MUG")) == ("written", left, left)


def test_a_stock_write_repeated_after_a_crash_counts_once_but_a_new_delivery_counts(standin, connect):
    standin.add_variant("MUG", on_hand=5)
    restock(connect(), "MUG", 5, 15)
    standin.set_stock("MUG", 5)
    assert (restock(connect(), "MUG", 5, 15).outcome, standin.stock("MUG")) == ("written", 5)
    assert (restock(connect(), "MUG", 5, 15, "delivery 2").outcome, standin.stock("MUG")) == ("written", 15)


def test_a_price_set_by_hand_while_an_answer_is_lost_stays(standin, platform):
    standin.add_variant("MUG")
    standin.drop_connection(meanwhile=lambda: standin.set_price("MUG", "17.50"))
    assert (reprice(platform, "MUG", label("16.00")).outcome, standin.label("MUG")) == ("changed_there", label("17.50"))


def test_4000_prices_end_verified_through_throttling_and_a_dropped_connection(standin, platform, waits):
    for n in range(4000):
        standin.add_variant(f"S{n}", f"Tee {n // 8}" if n % 2 else None, option=f"O{n}" if n % 2 else None)
    refused = {"S7", "S2048", "S3999"}
    for sku in refused:
        standin.refuse(sku)
    skus = {variant.id: variant.sku for variant in platform.variants(None)}
    assert len(skus) == 4000 and standin.requests < 70
    results, dropped = [], []
    for written in platform.write_prices([Write(id, label("20.00"), label("16.00")) for id in skus]):
        results.append(written)
        if len(results) % 1000 == 0:
            standin.throttle(3)
            standin.expire_token()
        if len(results) == 2000:
            standin.drop_connection(after_writes=1, meanwhile=lambda: dropped.append(True))
    assert [each.variant_id for each in results] == list(skus)
    failed = {skus[each.variant_id]: each for each in results if each.outcome != "written"}
    assert set(failed) == refused and all(REFUSAL in each.detail for each in failed.values())
    assert all(each.live == standin.label(skus[each.variant_id]) for each in results)
    assert {sku for sku in skus.values() if standin.label(sku) != label("16.00")} == refused
    assert dropped and len(waits) > 9 and standin.requests < 800


def test_a_platform_that_is_down_is_given_up_on_and_works_again_later(standin, platform, waits):
    standin.fail(True)
    with pytest.raises(PlatformError, match="HTTP 500"):
        platform.shop()
    assert waits == [1, 2, 4, 8, 16]
    standin.fail(False)
    assert platform.shop().name == "Stand-in Shop"


def test_endless_throttling_ends_in_a_refusal(standin, platform):
    standin.throttle(1000)
    with pytest.raises(PlatformError, match="slow down"):
        platform.shop()


@with_codes
def test_a_code_is_made_once_changed_and_removed(standin, platform):
    standin.add_variant("MUG")
    standin.add_variant("TEE-S", "Tee", option="S")
    standin.drop_connection()
    platform.set_code(code_for(platform, "MUG"))
    assert (standin.codes["FRIDAY"].percent, standin.codes["FRIDAY"].ends_at) == (Decimal("12.5"), TUESDAY)
    assert standin.writes == 1
    platform.set_code(replace(code_for(platform, "TEE-S"), percent=Decimal(7)))
    assert (standin.codes["FRIDAY"].percent, standin.codes["FRIDAY"].skus) == (7, ["TEE-S"])
    standin.drop_connection()
    platform.remove_code("FRIDAY")
    assert standin.codes == {}


@with_codes
def test_the_merchants_own_code_is_neither_changed_nor_removed(standin, platform):
    standin.add_variant("MUG")
    standin.codes["FRIDAY"] = Code(Decimal(5), MONDAY, None, ["MUG"])
    with pytest.raises(PlatformError, match="of its own"):
        platform.set_code(code_for(platform, "MUG"))
    platform.remove_code("FRIDAY")
    assert standin.writes == 0


@with_codes
def test_a_code_for_no_products_is_refused(platform):
    with pytest.raises(PlatformError, match="whole shop"):
        platform.set_code(code_for(platform))


def test_subscribing_twice_adds_no_webhooks_and_only_signed_ones_are_believed(standin, connect):
    unkeyed = {"signature_key": "", "webhook_secret": ""}
    standin.drop_connection()
    kept = connect(**unkeyed).subscribe_to_changes(HOOK)
    hooks = len(standin.hooks)
    assert connect(**unkeyed).subscribe_to_changes(HOOK) == kept
    assert len(standin.hooks) == hooks > 0
    platform, (headers, body) = connect(**unkeyed | dict(kept)), standin.webhook(HOOK)
    assert platform.is_genuine(HOOK, headers, body)
    assert not platform.is_genuine(HOOK, headers, body + b" ")
    assert not platform.is_genuine(HOOK, {}, body)
    assert not platform.is_genuine(HOOK, dict.fromkeys(headers, "é"), body)


def test_no_secret_reaches_a_log_an_error_or_a_repr(name, standin, platform, caplog):
    caplog.set_level(logging.DEBUG)
    standin.add_variant("MUG")
    reprice(platform, "MUG", label("16.00"))
    platform.subscribe_to_changes(HOOK)
    secrets = [standin.values.get(each.name) for each in PLATFORMS[name].credentials if each.secret]
    secrets = [*filter(None, secrets), *getattr(standin, "tokens", [])]
    echo = " ".join(secrets)
    standin.intercept = lambda _: (400, {"message": echo, "errors": [{"code": "BAD", "detail": echo}]})
    with pytest.raises(PlatformError, match="hidden") as refusal:
        platform.subscribe_to_changes(HOOK)
    shown = caplog.text + repr(platform) + "".join(traceback.format_exception(refusal.value))
    assert "HTTP Request" in shown
    assert [secret for secret in [*secrets, "signed0link"] if secret in shown] == []


def test_revoked_credentials_are_refused_without_waiting(standin, platform, waits):
    standin.revoked = True
    with pytest.raises(PlatformError, match="Check"):
        platform.shop()
    assert waits == []


@pytest.mark.parametrize(("status", "advice"), [(301, "redirects"), (200, "is not from")])
def test_a_redirect_or_a_web_page_is_explained_and_not_followed(standin, platform, status, advice):
    standin.intercept = lambda _: (status, b"<html>", {"location": f"{standin.url}/elsewhere"})
    with pytest.raises(PlatformError, match=advice):
        platform.shop()
    assert standin.requests == 1


@pytest.mark.parametrize("address", ["http://a.myshopify.com", "https://me:hunter2@a.myshopify.com", "https://", "a b"])
def test_an_unsafe_or_impossible_address_is_refused_at_once(connect, address):
    with pytest.raises(PlatformError) as refusal:
        connect(shop=address, address=address)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("key", ["", "hunter2\nx"])
def test_a_missing_or_garbled_key_is_refused_at_once(name, connect, key):
    with pytest.raises(PlatformError) as refusal:
        connect(**{each.name: key for each in PLATFORMS[name].credentials if each.secret})
    assert "hunter2" not in str(refusal.value)
