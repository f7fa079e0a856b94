"""Stop: nothing more leaves the store until it is resumed, and running sales still end."""

# ruff: noqa: F811

import pytest
from test_platforms import approved, here, price, reading, there  # noqa: F401
from test_sending import ready, tally

from tminus.actions import orders, sales
from tminus.actions.stopping import drop_held, resume_store, send_held, stop_store
from tminus.db import due
from tminus.domain.refusal import Conflict, NotFound
from tminus.scheduler.platform import push

POTTER = "orders@potter.example"


def stop(shop):
    return stop_store(shop.app, shop.who)


def resume(shop):
    return resume_store(shop.app, shop.who)


def order_while_stopped(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    stop(shop)
    shop.approve(order.id)


def test_an_order_approved_while_stopped_waits_and_goes_once_on_resuming(live, mailbox):
    order_while_stopped(live)
    with live.read() as tx:
        assert mailbox.to(POTTER) == [] and "messages" not in due.times(tx)
    assert POTTER in live.status().held[0].what
    assert resume(live).held == [] and len(mailbox.to(POTTER)) == 1 and live.orders()[0].status == "sent"


@pytest.mark.parametrize(("answer", "mails"), [(send_held, 1), (drop_held, 0)])
def test_an_order_that_waited_for_a_day_asks_before_it_goes(live, mailbox, answer, mails):
    order_while_stopped(live)
    live.jump_to("2027-11-13T12:00")
    (held,) = resume(live).held
    live.jump_to("2027-11-14")
    assert mailbox.to(POTTER) == [] and "more than 6 hours" in held.doubt
    assert answer(live.app, live.who, held.id).held == [] and len(mailbox.to(POTTER)) == mails
    with pytest.raises(NotFound):
        send_held(live.app, live.who, held.id)


def test_a_held_order_cannot_be_sent_past_the_stop_and_a_cancelled_one_never_goes(live, mailbox):
    order_while_stopped(live)
    with pytest.raises(Conflict, match="Resume it first"):
        send_held(live.app, live.who, live.status().held[0].id)
    live.change_order("PO-0001", "cancel")
    resume(live)
    assert [row["status"] for row in live.export("mail", kind="purchase_order")] == ["skipped"]


def stop_in_mid_campaign(shop, mailbox):
    ready(shop, 197)
    mailbox.on_data = lambda *_: len(mailbox.subscribers()) == 50 and stop(shop)
    shop.advance_to("2027-11-26T09:00")
    assert 50 <= len(mailbox.subscribers()) <= 50 + 4
    return len(mailbox.subscribers())


def test_a_campaign_halts_in_mid_send_and_goes_on_to_the_rest(live, mailbox):
    stop_in_mid_campaign(live, mailbox)
    live.advance_to("2027-11-26T10:00")
    resume(live)
    assert tally(live) == {"sent": 200} and len(mailbox.subscribers()) == len(set(mailbox.subscribers())) == 200


def test_a_campaign_halted_overnight_asks_again_for_those_who_did_not_get_it(live, mailbox):
    sent = stop_in_mid_campaign(live, mailbox)
    live.advance_to("2027-11-27T10:00")
    resume(live)
    (again,) = live.inbox("campaign")
    assert len(mailbox.subscribers()) == sent and again.title == f"Mail {200 - sent} subscribers"


def test_a_campaign_halted_past_its_event_accounts_for_everyone(live, mailbox):
    sent = stop_in_mid_campaign(live, mailbox)
    live.advance_to("2027-12-01")
    assert live.price("RUG") == "100.00"
    resume(live)
    assert tally(live) == {"sent": sent, "skipped": 200 - sent}


def test_a_sale_does_not_start_while_stopped_and_its_mail_waits_too(shop):
    ready_at = "2027-11-25T12:00"
    shop.add_event()
    shop.approve_until(ready_at)
    stop(shop)
    shop.advance_to("2027-11-26T10:00")
    assert shop.price("RUG") == "100.00" and shop.export("mail", kind="campaign") == []
    resume(shop)
    assert shop.price("RUG") == "80.00" and len(shop.export("mail", kind="campaign", status="sent")) == 3


def test_a_sale_that_is_over_by_the_time_of_resuming_never_happens(shop):
    shop.add_event()
    shop.approve_until("2027-11-25T12:00")
    stop(shop)
    shop.advance_to("2027-12-01")
    resume(shop)
    assert shop.price("RUG") == "100.00" and shop.export("mail", kind="campaign") == []
    assert "because the store was stopped" in shop.notices()


def test_a_running_sale_ends_on_the_platform_while_stock_waits(here, there):
    approved(here).jump_to("2027-11-06T01:00")
    stop(here)
    orders.count_stock(here.app, here.who, {"RUG": "7"})
    here.jump_to("2027-11-08")
    assert price(there, "RUG") == 100 and there.stock("RUG") == 900
    resume(here)
    assert there.stock("RUG") == 7


@pytest.mark.parametrize("there", ["shopify"], indirect=True)
def test_sale_prices_and_codes_that_have_not_reached_the_platform_wait(here, there):
    approved(here)
    sales.set_code(here.app, here.who, here.event, "EXTRA", "5")
    there.fail(True)
    here.jump_to("2027-11-06T01:00")
    stop(here)
    there.fail(False)
    writes = there.writes
    here.jump_to("2027-11-06T02:00")
    assert there.writes == writes and price(there, "RUG") == 100
    resume(here)
    assert price(there, "RUG") == 80


@pytest.mark.parametrize("there", ["shopify"], indirect=True)
def test_prices_halt_in_mid_write_and_those_that_went_still_end(here, there, monkeypatch):
    approved(here)
    monkeypatch.setattr(push, "_BATCH", 1)
    monkeypatch.setattr("tminus.connectors.platforms.shopify.catalogue.WRITES_PER_REQUEST", 1)
    reprice = there.reprice
    monkeypatch.setattr(there, "reprice", lambda *given: (reprice(*given), stop(here)))
    here.jump_to("2027-11-06T01:00")
    assert [price(there, "MUG") < 20, price(there, "RUG") < 100].count(True) == 1
    here.jump_to("2027-11-08")
    assert (price(there, "MUG"), price(there, "RUG")) == (20, 100)


def test_every_page_has_the_button_and_then_says_that_the_store_is_stopped(browser, shop):
    assert all('action="/stop"' in browser.get(path).text for path in ("/", "/orders", "/setup", "/stop"))
    order_while_stopped(shop)
    assert POTTER in browser.post("/stop").text and "Nothing goes out" in browser.get("/calendar").text
    shop.advance_to("2027-11-14")
    assert "Send it" in browser.post("/resume").text
    browser.post(f"/held/{shop.status().held[0].id}/send")
    assert [row["status"] for row in shop.export("mail", to=POTTER)] == ["sent"]


def test_the_api_stops_and_resumes(api, shop):
    assert api.post("/resume").status_code == 409 and api.post("/stop").json()["stop"]["by"] == "Owner (API)"
    order_while_stopped(shop)
    (held,) = api.get("/stop").json()["held"]
    assert api.post(f"/held/{held['id']}/send").status_code == 409
    assert api.post(f"/held/{held['id']}/drop").json()["held"] == []
    assert api.post("/resume").json()["stop"] is None and len(shop.audit("stopped")) == 1
