"""Rehearsing an event on a copy, and the events that a country's calendar suggests."""

from copy import copy

import pytest
from shop import day

from tminus.actions import orders
from tminus.actions.rehearsals import rehearse
from tminus.db import stores
from tminus.domain.occasions import occasions

EXPORTS = ("products", "sales", "purchase-orders", "mail", "audit")


def rehearsed(shop):
    played, twin = rehearse(shop.app, shop.who, shop.event), copy(shop)
    twin.id, twin.event = played.store_id, played.event_id
    return twin


def test_a_rehearsal_plays_the_whole_event_sends_nothing_and_leaves_the_store_as_it_was(live, mailbox):
    live.load("sku,price,contains\nBOX,60,MUG x 2\n")
    live.approve(orders.draft_order(live.app, live.who, {"JUG": "600"}).id)
    live.add_event()
    before, sent = [live.export_text(name) for name in EXPORTS], len(mailbox.received)

    twin = rehearsed(live)
    assert {step.state for step in twin.chain().steps} == {"done"}
    assert len(twin.export("mail", kind="campaign")) == 3 and twin.product("BOX")["contains"] == "MUG x 2"
    assert [(row["sku"], row["status"]) for row in twin.export("purchase-orders")] == [
        ("JUG", "received"),
        ("MUG", "received"),
    ]
    assert [live.export_text(name) for name in EXPORTS] == before and len(mailbox.received) == sent
    assert twin.id not in stores.names(live.app.db)


def test_a_second_rehearsal_replaces_the_first_and_starts_from_regular_prices(shop):
    shop.add_event("2027-11-06", "2027-11-08", name="Running")
    shop.approve_until("2027-11-07")
    shop.add_event()
    first, second = rehearsed(shop), rehearsed(shop)
    assert (shop.price("RUG"), second.price("RUG")) == ("80.00", "100.00")
    assert first.id not in stores.names(shop.app.db, copies=True)
    assert not list((shop.app.config.folder / "artifacts" / str(first.id)).rglob("*.*"))


@pytest.mark.parametrize(
    ("country", "name", "last_day"),
    [
        ("US", "Black Friday", "2027-11-29"),
        ("US", "Mother's Day", "2027-05-08"),
        ("US", "Labor Day", "2027-09-06"),
        ("GB", "Mother's Day", "2027-03-06"),
        ("FR", "Mother's Day", "2027-05-29"),
        ("AU", "Father's Day", "2027-09-04"),
        ("IN", "Diwali", "2027-10-28"),
        ("SG", "Chinese New Year", "2027-02-05"),
        ("", "Valentine's Day", "2027-02-13"),
    ],
)
def test_the_calendar_suggests_the_countrys_own_retail_events(country, name, last_day):
    assert [each.last_day for each in occasions(country, day("2027-01-02")) if each.name == name] == [day(last_day)]
