"""A live store's mail, against a real SMTP server."""

import pytest
from fastapi.testclient import TestClient
from shop import by_sku

from tminus.actions import stores
from tminus.domain.refusal import Refusal
from tminus.web.server import create_web

EVERYONE = ["ann@example.com", "bob@example.com", "cat@example.com"]


@pytest.fixture
def approved(live):
    """The night before the campaign goes out."""
    live.add_event()
    live.approve_until("2027-11-26T01:00")
    return live


def statuses(shop):
    return [row["status"] for row in shop.export("mail", kind="campaign")]


def test_a_supplier_gets_the_approved_order_once_with_its_lines_attached(live, mailbox):
    live.add_event()
    order = live.reach("purchase_order")
    assert mailbox.received == []
    live.approve(order.id)
    live.advance_to("2027-11-14")
    (mail,) = mailbox.to("orders@potter.example")
    pdf, attachment = mail.iter_attachments()
    assert pdf.get_content().startswith(b"%PDF")
    assert "PO-0001" in mail["Subject"] and mail["From"].addresses[0].addr_spec == "hello@shop.example"
    assert f"MUG,Mug,{by_sku(order.lines)['MUG']['quantity']},5.00," in attachment.get_content()
    assert {row["status"] for row in live.export("purchase-orders")} == {"sent"}


def test_a_rehearsal_sends_nothing_even_with_a_mail_server_set(live, mailbox, tmp_path):
    rehearsal = type(live).stocked(live.app, tmp_path)
    rehearsal.set(mail_from="hello@shop.example")
    rehearsal.add_event()
    rehearsal.approve_until("2027-12-03")
    assert statuses(rehearsal) == ["sent"] * 3 and mailbox.received == []


def test_the_owner_is_reminded_by_mail(live, mailbox):
    live.add_event()
    live.advance_to("2027-11-16")
    _, mail = mailbox.to("me@shop.example")
    assert "from Potter" in mail.get_content() and "https://tminus.example/" in mail.get_content()


def test_the_audience_only_shrinks_after_the_draft(approved, mailbox):
    approved.load("email,accepts_marketing\nBOB@example.com,no\nnew@example.com,yes\ndan@example.com,yes\n")
    approved.advance_to("2027-11-27")
    assert mailbox.subscribers() == ["ann@example.com", "cat@example.com"]
    assert statuses(approved) == ["sent", "skipped", "sent"]


def test_a_campaign_can_be_unsubscribed_from_by_post_but_not_by_a_scanners_get(approved, mailbox):
    approved.advance_to("2027-11-27")
    (mail,) = mailbox.to("ann@example.com")
    link = mail["List-Unsubscribe"].strip("<>")
    assert f"List-Unsubscribe: <{link}>".encode() in dict(mailbox.received)["ann@example.com"]
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    for form in ("plain", "html"):
        assert all(text in mail.get_body([form]).get_content() for text in (link, "1 High St", "$80.00"))

    def consent():
        with approved.read() as tx:
            return tx.value("SELECT consent FROM customers WHERE email = 'ann@example.com'")

    client = TestClient(create_web(approved.app))
    assert client.get(link).status_code == 200 and client.post(link[:-1]).status_code == 404 and consent() == "given"
    assert client.post(link).status_code == 200 and consent() == "refused"


def test_a_refused_address_is_dropped_a_deferred_one_retried_and_the_rest_go_on(approved, mailbox):
    mailbox.answers = {"ann@example.com": "550 No such user", "bob@example.com": "451 Try later"}
    approved.advance_to("2027-11-26T09:00")
    assert statuses(approved) == ["refused", "queued", "sent"]
    mailbox.answers = {}
    approved.advance_to("2027-11-27")
    assert statuses(approved) == ["refused", "sent", "sent"] and mailbox.subscribers() == EVERYONE[1:]


def test_a_mail_whose_fate_is_unknown_is_listed_and_not_sent_again(approved, mailbox):
    mailbox.on_data = lambda address, server: address == "bob@example.com" and server.transport.abort()
    approved.advance_to("2027-11-27")
    assert statuses(approved) == ["sent", "unknown", "sent"] and mailbox.subscribers() == EVERYONE
    assert "1 unknown" in approved.notices()


def test_mail_that_cannot_go_out_is_stuck_with_the_cause_and_goes_once_on_retry(live, mailbox):
    live.add_event()
    order = live.reach("purchase_order")
    mailbox.stop()
    live.approve(order.id)
    live.advance_to("2027-11-13")
    (stuck,) = live.status().failing
    assert stuck.retry_at is None and "refused" in stuck.cause
    assert {row["status"] for row in live.export("purchase-orders")} == {"approved"}
    mailbox.start()
    assert stores.retry(live.app, live.who, stuck.id) is None
    assert len(mailbox.to("orders@potter.example")) == 1


def test_a_campaign_whose_price_is_no_longer_true_is_held_and_corrected(approved, mailbox):
    approved.set_price_by_hand("RUG", "95.00")
    approved.advance_to("2027-11-26T10:00")
    assert mailbox.subscribers() == [] and "Rug costs $95.00, not $80.00" in approved.notices()
    corrected = approved.reach("campaign")
    assert "RUG" not in by_sku(corrected.lines)
    approved.approve(corrected.id)
    assert mailbox.subscribers() == EVERYONE


def test_a_campaign_whose_featured_product_has_sold_out_is_held(approved, mailbox):
    approved.load("sku,on_hand\nRUG,0\n")
    approved.advance_to("2027-11-26T10:00")
    assert mailbox.subscribers() == [] and "Rug is sold out" in approved.reach("campaign").warnings[0]


def test_a_campaign_that_is_hours_late_asks_again(approved, mailbox):
    approved.jump_to("2027-11-27T02:00")
    assert mailbox.subscribers() == [] and "6 hours late" in approved.reach("campaign").warnings[0]


def test_a_real_campaign_needs_a_postal_address(live):
    live.set(postal_address="")
    live.add_event()
    with pytest.raises(Refusal, match="postal_address"):
        live.approve(live.reach("campaign").id)


def test_names_stay_text_in_mail_and_its_headers(live, mailbox):
    live.load('sku,title\nRUG,"<b>Rug</b>\n{{ 7*7 }}"\n')
    live.add_event(name="Sale\r\nBcc: all@example.com é")
    live.approve_until("2027-11-27")
    (mail,) = mailbox.to("ann@example.com")
    assert mail["Bcc"] is None and mail["Subject"] == "Sale Bcc: all@example.com é: 20% off"
    html = mail.get_body(["html"]).get_content()
    assert "&lt;b&gt;Rug&lt;/b&gt;" in html and "{{ 7*7 }}" in html
