"""The shop goes on changing between a draft, its approval and the day itself."""

from datetime import date

import pytest
from shop import steady_sales

from tminus.actions import orders, sales, stores
from tminus.domain.refusal import Conflict, Refusal


def test_a_price_that_no_longer_keeps_the_limits_is_offered_for_taking_off_the_sale(shop):
    shop.add_event()
    shop.approve_until("2027-11-18")
    shop.set(excluded="RUG")
    shop.load("sku,cost\nTEA,9.50\n")
    shop.approve_until("2027-11-26T10:00")
    assert "no longer keep your limits" in shop.notices()
    assert (shop.price("RUG"), shop.price("TEA")) == ("100.00", "10.00")


def test_an_order_does_not_go_to_an_address_that_has_changed_since_its_draft(shop):
    shop.add_event()
    draft = shop.reach("purchase_order")
    shop.load("supplier,email\nPotter,new@potter.example\n")
    successor = shop.approve(draft.id).successor
    assert shop.orders() == []
    assert shop.show(successor).terms["email"] == "new@potter.example"


def test_a_typed_quantity_survives_a_change_of_cost(shop):
    draft = orders.draft_order(shop.app, shop.who, {"RUG": "50"})
    shop.load("sku,cost\nRUG,21\n")
    assert shop.show(shop.approve(draft.id).successor).worth == 50 * 21


def test_a_cost_in_one_suppliers_currency_is_converted_when_the_product_moves_to_another(shop):
    shop.load(
        "supplier,email,lead_time_days,currency,exchange_rate\nKyoto,a@kyoto.example,5,JPY,0.007\n",
        "sku,title,price,supplier_cost,on_hand,supplier\nCUP,Cup,30,1500,0,Kyoto\n",
    )
    assert shop.show(orders.draft_order(shop.app, shop.who, {"CUP": "10"}).id).worth == 105
    shop.load("sku,supplier\nCUP,Potter\n")
    assert shop.show(orders.draft_order(shop.app, shop.who, {"CUP": "10"}).id).worth == 105


def test_a_code_keeps_the_margin_floor_of_a_bundle_whose_cost_is_that_of_its_parts(shop):
    shop.load("sku,title,price,contains,tags\nBOX,Box,30.00,RUG,box\n")
    shop.add_event(tag="box")
    shop.approve(shop.reach("price_change").id)
    with pytest.raises(Refusal, match=r"BOX.*margin floor.*most allowed is 7%"):
        sales.set_code(shop.app, shop.who, shop.event, "EXTRA", "30")


def test_an_event_cannot_move_to_where_its_code_would_stack_past_the_limit(shop):
    shop.add_event(discount="45")
    shop.approve_until("2027-11-20")
    other = shop.add_event("2027-12-20", "2027-12-22", "5", name="Other")
    sales.set_code(shop.app, shop.who, other, "EXTRA", "40")
    with pytest.raises(Refusal, match="deepest discount"):
        shop.move_event("2027-11-27")


def test_two_events_cannot_share_a_code(shop):
    sales.set_code(shop.app, shop.who, shop.add_event(), "SAVE", "5")
    with pytest.raises(Conflict, match="has the code SAVE already"):
        sales.set_code(shop.app, shop.who, shop.add_event("2027-12-20", "2027-12-22", name="Other"), "SAVE", "10")


def test_a_sale_inside_a_deeper_one_claims_no_gain(shop):
    shop.load("sku,on_hand\nMUG,5000\nJUG,5000\n")
    shop.add_event(discount="30")
    shop.approve(shop.reach("price_change").id)
    shop.add_event(discount="20", name="Other")
    units, takings, margin, _ = shop.reach("price_change").figures
    assert [each.with_it for each in (units, takings, margin)] == [each.without for each in (units, takings, margin)]


def test_the_everyday_restock_names_what_runs_out_and_cannot_be_ordered(empty_shop):
    empty_shop.set(restock_weeks=1)
    empty_shop.load(
        "sku,title,price,cost,on_hand,supplier\nMUG,Mug,20,,5,Potter\nJUG,Jug,20,5,5,\n",
        steady_sales({"MUG": 10, "JUG": 5}, date(2027, 7, 1), date(2027, 11, 4)),
    )
    empty_shop.advance_to("2027-11-09")
    assert "Jug (JUG): It has no supplier. Mug (MUG): Its cost is unknown." in empty_shop.notices()


def test_a_campaign_that_was_stuck_does_not_go_out_after_its_prices_were_undone(live, mailbox):
    live.add_event()
    prices = live.reach("price_change")
    live.approve_until("2027-11-26T08:00")
    live.set(mail_from="")
    live.advance_to("2027-11-28T12:00")
    live.approve(live.undo(prices.id).id)
    live.set(mail_from="hello@shop.example")
    for work in live.status().failing:
        stores.retry(live.app, live.who, work.id)
    live.advance_to("2027-11-28T13:00")
    assert mailbox.to("ann@example.com") == []


def test_an_order_that_the_mail_server_refuses_is_shown_as_stuck(live, mailbox):
    mailbox.answers["orders@potter.example"] = "554 5.7.1 sender not verified"
    live.approve(orders.draft_order(live.app, live.who, {"MUG": "120"}).id)
    live.advance_to("2027-11-06")
    assert "554 5.7.1" in str(live.status().failing)
    assert live.orders()[0].status == "approved"
