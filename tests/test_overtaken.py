"""Approvals that something else has overtaken, and parts of a platform that fail alone."""

from dataclasses import replace
from datetime import timedelta

import pytest
from test_platforms import approved, here, price, reading, there  # noqa: F401

from tminus.actions import orders, sales
from tminus.actions.connections import connect_platform
from tminus.db import audiences, campaigns, due, events, services
from tminus.db.orders import arrivals
from tminus.domain.pricing import sale_terms
from tminus.domain.proposal import Draft
from tminus.domain.refusal import Conflict
from tminus.domain.timetable import DAY
from tminus.domain.wishes import Wishes
from tminus.graphs.resume import start_write
from tminus.scheduler.prices import reconcile_prices
from tminus.tools.campaign import SendCampaign, draft_campaign
from tminus.tools.event import EventChange, SetEvent, moved_event
from tminus.tools.price_change import ChangePrices, draft_prices
from tminus.tools.receipt import ReceiveOrder, draft_receipt

# ruff: noqa: F811
on_shopify = pytest.mark.parametrize("there", ["shopify"], indirect=True)


def place(shop, **quantities):
    shop.approve(orders.draft_order(shop.app, shop.who, quantities).id)


def waiting(shop, tool, draft, event_id=None):
    """As an agent leaves it."""
    with shop.write() as tx:
        return start_write(tx, tool, draft(tx), tx.now + DAY, event_id)


def retry(shop):
    with shop.write() as tx:
        for each in due.failing(tx):
            due.retry(tx, each.id)
    shop.jump_to(shop.now.isoformat())


def deny(standin, mutation):
    """As Shopify answers an app that lacks the scope."""
    answer = standin.answer
    denied = {"errors": [{"message": "Access denied", "extensions": {"code": "ACCESS_DENIED"}}]}
    standin.answer = lambda request: (200, denied) if mutation.encode() in request.body else answer(request)


def test_an_order_that_loses_a_line_is_not_sent_with_freight_that_nobody_saw(shop):
    shop.load("supplier,freight,free_freight_over\nPotter,90,100\n")
    draft = orders.draft_order(shop.app, shop.who, {"MUG": "12", "JUG": "6"})
    assert shop.show(draft.id).worth == 120
    shop.load("sku,cost\nJUG,11.00\n")
    successor = shop.approve(draft.id).successor
    assert shop.orders() == [] and shop.show(successor).worth == 126


def test_a_cancellation_goes_where_the_order_went(live, mailbox):
    mailbox.answers["orders@potter.example"] = "550 no such user"
    place(live, MUG="12")
    live.load("supplier,email\nPotter,new@potter.example\n")
    retry(live)
    live.change_order("PO-0001", "cancel")
    assert [each["Subject"].split()[0] for each in mailbox.to("new@potter.example")] == ["Purchase", "Cancellation"]


def test_an_order_that_was_closed_before_it_went_out_never_goes(live, mailbox):
    mailbox.answers["orders@potter.example"] = "451 try later"
    place(live, MUG="12")
    live.change_order("PO-0001", "close")
    mailbox.answers.clear()
    retry(live)
    assert mailbox.to("orders@potter.example") == []


def test_a_waiting_receipt_does_not_bring_a_cancelled_order_back(shop):
    place(shop, RUG="100")
    receipt = waiting(shop, ReceiveOrder(), lambda tx: Draft(draft_receipt(tx, "1", {"RUG": "60"}, False, False)))
    shop.change_order("PO-0001", "cancel")
    with pytest.raises(Conflict, match="cancelled already"):
        shop.approve(receipt)


def test_a_waiting_move_does_not_overrule_a_later_one(shop):
    shop.add_event()
    move = waiting(shop, SetEvent(), lambda tx: Draft(EventChange(event=moved_event(tx, shop.event, "2027-12-03", ""))))
    shop.move_event("2027-12-10")
    with pytest.raises(Conflict, match="has changed"):
        shop.approve(move)


def test_what_was_being_drafted_while_its_event_moved_is_not_proposed(shop):
    shop.add_event()
    with shop.write() as tx:
        event = events.get(tx, shop.event)
        prices = draft_prices(tx, event, sale_terms(event, tx.store, Wishes()))
        mail = draft_campaign(tx, event, "launch", Wishes())
    shop.move_event("2027-12-10")
    for tool, draft in ((ChangePrices(), prices), (SendCampaign(), mail)):
        with pytest.raises(Conflict, match="has changed"):
            waiting(shop, tool, lambda _, draft=draft: draft, shop.event)


@pytest.fixture
def on_sale(empty_shop):
    empty_shop.load("sku,price\nRUG,100.00\nTEA,10.00\n")
    empty_shop.add_event("2027-11-05", "2027-11-07")
    empty_shop.approve_until("2027-11-05T01:00")
    assert empty_shop.price("RUG") == "80.00"
    return empty_shop


def test_a_worker_whose_clock_is_behind_does_not_take_back_a_sale_that_has_started(on_sale):
    with on_sale.write() as tx:
        reconcile_prices(replace(tx, now=tx.store.at(tx.today) - timedelta(seconds=1)))
    assert on_sale.price("RUG") == "80.00"


def test_ending_a_sale_now_ends_a_product_that_was_taken_out_of_its_extension_alone(on_sale):
    on_sale.move_event("2027-11-05", "2027-11-09")
    extension = on_sale.reach("price_change")
    on_sale.approve(extension.id)
    on_sale.approve(on_sale.edit(on_sale.undo(extension.id).id, TEA="drop").id)
    assert on_sale.price("RUG") == "80.00"
    sales.end_sale(on_sale.app, on_sale.who, on_sale.event)
    assert on_sale.price("RUG") == "100.00"


def test_a_mail_goes_out_as_approved_when_the_merchant_keeps_a_price_below_the_floor(shop):
    shop.add_event("2027-11-06", "2027-11-07")
    shop.approve_until("2027-11-05T01:00")
    shop.load("sku,cost\nRUG,79.00\n")
    shop.reject(shop.inbox("end_sale")[0].id)
    shop.advance_to("2027-11-06T10:00")
    assert len(shop.export("mail", kind="campaign", status="sent")) == 3


@on_shopify
def test_the_rest_of_a_part_delivery_that_the_platform_counted_stays_on_order(here, there):
    here.load("supplier,email,lead_time_days\nPotter,orders@potter.example,5\n", "sku,supplier\nMUG,Potter\n")
    place(here, MUG="100")
    there.set_stock("MUG", 960)
    here.jump_to("2027-11-06")
    mistyped = here.receive("PO-0001", MUG=6)
    here.approve(here.undo(mistyped.id).id)
    assert there.stock("MUG") == 960
    here.receive("PO-0001", MUG=60)
    with here.read() as tx:
        assert (there.stock("MUG"), [each.quantity for each in arrivals(tx)]) == (960, [40])
    here.receive("PO-0001", MUG=40)
    assert there.stock("MUG") == 1000


@on_shopify
def test_a_write_that_the_platform_denies_holds_up_neither_its_opt_outs_nor_a_code(here, there, mailbox):
    here.load("email,accepts_marketing\nbob@example.com,yes\ncat@example.com,yes\n")
    there.add_customer("bob@example.com", "given")
    sales.set_code(here.app, here.who, here.add_event("2027-11-06", "2027-11-07"), "EXTRA", "10")
    here.approve_until(here.now.isoformat())
    deny(there, "inventorySetQuantities")
    deny(there, "customerEmailMarketingConsentUpdate")
    with here.write() as tx:
        tx.run("UPDATE products SET on_hand = on_hand + 1")
        audiences.unsubscribe(
            tx, *tx.rows("SELECT id, unsubscribe_token::text FROM customers WHERE email = 'bob@example.com'")[0]
        )
    there.add_customer("cat@example.com", "refused")
    here.jump_to("2027-11-06T00:00")
    here.jump_to("2027-11-06T09:00")
    assert (mailbox.subscribers(), list(there.codes)) == (["ann@example.com"], ["EXTRA"])
    assert "Access denied" in here.status().failing[0].cause


@on_shopify
def test_a_mail_waits_for_its_code_which_leaves_out_a_product_that_was_deleted(here, there, mailbox):
    sales.set_code(here.app, here.who, here.add_event("2027-11-06", "2027-11-07"), "EXTRA", "10")
    answer = there.answer
    there.answer = lambda request: (500, {}) if b"updated_at" in request.body else answer(request)
    here.clock.now += timedelta(hours=1)
    here.approve_until(here.now.isoformat())
    there.delete_variant("RUG")
    here.jump_to("2027-11-06T09:00")
    assert price(there, "MUG") == 16 and not there.codes
    with here.read() as tx:
        assert [each.status for each in campaigns.of_event(tx, here.event)] == ["scheduled"]
    there.answer = answer
    retry(here)
    assert there.codes["EXTRA"].skus == ["MUG"]


@on_shopify
def test_a_product_keeps_its_sales_when_the_platform_changes_its_sku(reading, there):
    reading.jump_to("2027-11-06")
    there.item("MUG").sku = "CUP"
    reading.jump_to("2027-11-07")
    assert sum(int(row["quantity"]) for row in reading.export("sales", sku="CUP")) == 200


def test_a_product_keeps_its_sales_when_a_file_changes_its_sku_and_no_day_counts_twice(empty_shop):
    empty_shop.load(
        "id,sku\n1,MUG\n2,JUG\n", "date,sku,quantity\n2027-11-01,MUG,3\n2027-11-02,MUG,4\n2027-11-02,JUG,1\n"
    )
    empty_shop.load("id,sku\n1,CUP\n2,JUG\n", "date,sku,quantity\n2027-11-02,CUP,4\n")
    assert [row["quantity"] for row in empty_shop.export("sales", sku="CUP")] == ["3", "4"]


def test_a_product_given_anothers_sku_by_mistake_has_its_sales_again_once_that_is_mended(empty_shop):
    empty_shop.load("id,sku\n1,MUG\n2,JUG\n", "date,sku,quantity\n2027-11-01,MUG,3\n2027-11-02,JUG,1\n")
    empty_shop.load("id,sku\n2,MUG\n")
    empty_shop.load("id,sku\n2,JUG\n")
    assert [(row["sku"], row["quantity"]) for row in empty_shop.export("sales")] == [("MUG", "3"), ("JUG", "1")]


@on_shopify
def test_new_keys_are_taken_for_a_renamed_shop_and_not_for_its_namesake(reading, there, shared):
    with reading.write() as tx:
        services.note(tx, services.find(tx, "platform"), shop="Its old name")
    assert "Connected to Stand-in Shop" in connect_platform(reading.app, reading.who, "shopify", there.values)
    with type(there)(shared) as namesake, pytest.raises(Conflict, match="Disconnect that first"):
        connect_platform(reading.app, reading.who, "shopify", namesake.values)
