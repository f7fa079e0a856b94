"""A purchase order's life after its approval, and stock changed by hand."""

import io

import pytest
from pypdf import PdfReader
from shop import by_sku, money

from tminus.actions import orders
from tminus.domain.refusal import Conflict, Refusal


def place(shop, **quantities):
    proposal_id = orders.draft_order(shop.app, shop.who, quantities).id
    shop.approve(proposal_id)
    return proposal_id


@pytest.fixture
def ordered(shop):
    place(shop, RUG="100")
    return shop


def test_a_part_delivery_raises_the_stock_and_the_rest_stays_on_order_until_it_is_closed(ordered):
    assert "40 outstanding" in ordered.receive("PO-0001", RUG=60).outcome
    assert ordered.product("RUG")["on_hand"] == "960" and ordered.orders()[0].status == "part_received"
    ordered.change_order("po-1", "close")
    ordered.advance_to("2027-11-20")
    assert ordered.product("RUG")["on_hand"] == str(960 - 15 * 2) and ordered.orders()[0].status == "closed"


def test_receiving_twice_by_mistake_is_caught(ordered):
    ordered.receive("PO-0001", RUG=30)
    with pytest.raises(Conflict, match="Owner booked in just this delivery today"):
        ordered.receive("PO-0001", RUG=30)
    ordered.receive("PO-0001", RUG=30, again=True)
    with pytest.raises(Conflict, match="60 of 100 are received already, so the most allowed is 40"):
        ordered.receive("PO-0001", RUG=60)
    ordered.receive("PO-0001", counted=True)
    with pytest.raises(Conflict, match="received already"):
        ordered.receive("PO-0001")
    assert ordered.product("RUG")["on_hand"] == "960"


def test_a_receipt_is_undone_by_a_proposal_of_its_own_and_only_once(ordered):
    receipt = ordered.receive("PO-0001").id
    inverse = ordered.undo(receipt)
    assert ordered.product("RUG")["on_hand"] == "1000"
    ordered.approve(inverse.id)
    assert ordered.product("RUG")["on_hand"] == "900" and ordered.orders()[0].status == "sent"
    with pytest.raises(Conflict, match="undoes it already"):
        ordered.undo(receipt)


def test_undoing_a_stock_count_keeps_what_has_sold_since(shop):
    count = orders.count_stock(shop.app, shop.who, {"RUG": "500"}).id
    shop.advance_to("2027-11-07")
    inverse = shop.undo(count)
    assert [(line["before"], line["after"]) for line in inverse.lines] == [(496, 896)]
    shop.advance_to("2027-11-08")
    shop.approve(shop.approve(inverse.id).successor)
    assert shop.product("RUG")["on_hand"] == "894"


def test_undoing_an_order_cancels_it_tells_the_supplier_and_frees_the_cash(live, mailbox):
    live.set(cash_cap=2000)
    inverse = live.undo(place(live, RUG="100"))
    assert "orders@weaver.example" in inverse.cannot_be_undone
    with pytest.raises(Refusal, match="cash cap"):
        place(live, RUG="1")
    live.approve(inverse.id)
    assert [mail["Subject"].split(" from")[0] for mail in mailbox.to("orders@weaver.example")] == [
        "Purchase order PO-0001",
        "Cancellation of PO-0001",
    ]
    place(live, RUG="100")
    assert sorted(order.status for order in live.orders()) == ["cancelled", "sent"]


def test_a_supplier_gets_a_pdf_and_a_csv_in_their_own_skus_and_currency_with_freight(live, mailbox):
    live.load(
        "supplier,currency,exchange_rate,freight,free_freight_over\nWeaver,EUR,1.10,€25,1000\n",
        'sku,title,supplier_sku,supplier_cost\nRUG,"Łódź <b>ковёр</b>\n=1+1",W-77,18.50\n',
    )
    order = live.show(place(live, RUG="10"))
    assert order.worth == money("231.00") and "billed as €210.00, with €25.00 freight" in order.summary
    pdf, table = mailbox.to("orders@weaver.example")[0].iter_attachments()
    text = PdfReader(io.BytesIO(pdf.get_content())).pages[0].extract_text()
    assert all(part in text for part in ("PO-0001", "W-77", "Łódź <b>ковёр</b> =1+1", "€18.50", "Total: €210.00"))
    assert "10,18.50,185.00,EUR,RUG" in table.get_content()
    assert live.show(place(live, RUG="100")).worth == money("2035.00")


def test_a_supplier_in_another_currency_needs_a_rate(shop):
    with pytest.raises(Refusal, match="Weaver is paid in EUR, so it needs an exchange_rate"):
        shop.load("supplier,currency\nWeaver,EUR\n")


def test_a_late_order_is_announced_once(live, mailbox):
    live.punctual = False
    place(live, RUG="10")
    live.advance_to("2027-11-13")
    assert mailbox.to("me@shop.example") == []
    live.advance_to("2027-11-20")
    (warning,) = mailbox.to("me@shop.example")
    assert "PO-0001 is late" in warning["Subject"]


@pytest.mark.parametrize("slip", ["a new date", "silence", "a cancellation"])
def test_a_delivery_that_slips_past_the_start_brings_corrected_proposals_before_the_mail(live, mailbox, slip):
    live.load("supplier,lead_time_days\nPotter,10\n")
    live.punctual = False
    live.add_event()
    live.approve_until("2027-11-20")
    assert "MUG" in by_sku(live.show(live.chain().steps[2].proposals[0].id).lines)
    if slip == "silence":
        live.advance_to("2027-11-23T10:00")
    else:
        live.change_order("PO-0001", *(("expect", "2027-11-29") if slip == "a new date" else ("cancel",)))

    prices, mail = (live.show(live.inbox(kind)[0].id) for kind in ("end_sale", "campaign"))
    assert set(by_sku(prices.lines)) == {"MUG", "JUG"} and set(by_sku(mail.lines)) == {"TEA", "RUG"}
    assert "PO-0001 will not be here in time" in live.notices()
    assert any("delivery will be late" in each["Subject"] for each in mailbox.to("me@shop.example"))
    live.approve_until("2027-11-27")
    assert (live.price("MUG"), live.price("RUG")) == ("20.00", "80.00")
    (sent,) = mailbox.to("ann@example.com")
    assert "up to 20%" in sent["Subject"] and "Mug" not in sent.get_body(["plain"]).get_content()


def test_a_slip_that_nobody_answers_sends_no_untrue_mail(shop):
    shop.load("supplier,lead_time_days\nPotter,10\n")
    shop.add_event()
    shop.approve_until("2027-11-20")
    shop.change_order("PO-0001", "expect", "2027-12-10")
    shop.advance_to("2027-12-05")
    assert shop.export("mail", kind="campaign") == [] and len(shop.audit("slipped")) == 1


def test_a_product_that_is_selling_out_during_the_sale_is_announced_once(shop):
    shop.add_event()
    shop.approve_until("2027-11-26T12:00")
    shop.load("sku,on_hand\nTEA,20\n")
    shop.approve_until("2027-12-03")
    (warning,) = shop.audit("selling_out")
    assert "Tea (12 left" in warning.text and shop.local(warning.at) == "2027-11-27 09:00"


def test_the_review_sets_the_forecast_against_what_sold_with_the_margin_and_the_stock_left(shop):
    shop.add_event()
    prices = shop.reach("price_change")
    shop.approve_until("2027-12-03")
    (review,) = shop.audit("reviewed")
    forecast = prices.figures[0].with_it
    assert f"sold 100 against a forecast of {forecast}" in review.text and "Stock left: $" in review.text
    assert "for $2,176.00, at a margin of $1,552.00" in review.text
