"""The commands that steer an event, a connection or an upload, run in this process."""

# ruff: noqa: F811
import json

import pytest
from model_server import ScriptedModel
from shop import Shop
from test_chain import CALENDAR
from test_platforms import there  # noqa: F401
from test_setup import feed  # noqa: F401
from test_uploads import by_file, prices  # noqa: F401

from tminus.db import credentials
from tminus.domain.refusal import NotFound


def test_an_event_is_picked_given_a_code_and_a_reminder_and_ended_early(shop):
    assert "Black Friday" in shop.command("event", "suggest")
    shop.load(CALENDAR, suffix=".ics")
    shop.event = next(
        each["id"] for each in json.loads(shop.command("--json", "event", "list")) if "sale" in each["name"]
    )
    shop.command("event", "pick", shop.event, "--discount", 10)
    shop.command("event", "code", shop.event, "more", "--percent", 5)
    shop.approve(shop.reach("purchase_order").id)
    assert "Cancelled PO-0001" in shop.command("order", "cancel", "PO-0001")
    campaign = shop.reach("campaign")
    shop.command("test-mail", campaign.id)
    assert len(shop.export("mail", kind="test")) == 1 and campaign.terms["code"]["code"] == "MORE"
    shop.approve(campaign.id)
    shop.command("event", "remind", shop.event)
    assert shop.inbox()[0].title.startswith("Remind")
    shop.approve_until("2027-11-27")
    assert shop.price("RUG") == "90.00"
    shop.command("event", "end-sale", shop.event)
    assert shop.price("RUG") == "100.00"


def test_a_clearance_of_named_products_is_added(shop):
    dates = ("--start", "2027-11-08", "--end", "2027-11-09")
    assert "as a clearance" in shop.command("event", "add", "Go", *dates, "--sku", "mug", "--sku", "JUG", "--clearance")
    assert [each.title for each in shop.inbox()] == ["20% sale on 2 products"]


def test_a_platform_is_connected_synced_retried_and_removed(live, there, tmp_path):
    shop = Shop(live.app, tmp_path, clock=live.clock)
    shop.command("connect", "platform", there.name, *(f"{name}={value}" for name, value in there.values.items()))
    there.add_variant("CUP", title="Cup", price="3.00", cost="1.00", on_hand=5)
    assert shop.command("sync") == "Up to date.\n" and shop.price("CUP") == "3.00"
    shop.command("connect", "writes", "on")
    (listed,) = json.loads(shop.command("--json", "connect", "list"))
    with shop.write() as tx:
        assert tx.value("UPDATE services SET failures = 1, last_error = 'Down' RETURNING state")["may_write"]
    assert shop.command("retry", f"services:{listed['id']}") == "That worked.\n" and shop.status().failing == []
    shop.command("connect", "remove", listed["id"])
    assert json.loads(shop.command("--json", "connect", "list")) == []
    with pytest.raises(NotFound):
        shop.command("retry", f"services:{listed['id']}")


def test_a_model_and_a_calendar_are_connected(live, feed):
    with ScriptedModel() as model:
        live.command("connect", "model", "scripted", "--url", model.url, typed="sk-typed\n")
        model.answers.append("Hello.")
        assert live.command("ask", "Hello").startswith("Hello.\n! ") and model.keys == {"Bearer sk-typed"}
    live.command("connect", "calendar", feed[0])
    assert "Bin day" in live.command("event", "list")


def test_the_price_file_that_is_due_is_written_and_confirmed(by_file):
    by_file.advance_to("2027-11-26T01:00")
    assert prices(by_file.command("upload", "prices"))["MUG-S"] == "16.00"
    by_file.command("upload", "confirm", by_file.status().upload.version)
    assert by_file.status().upload is None


def test_signing_out_revokes_every_token(shop):
    token = shop.command("token").strip()
    assert credentials.holder(shop.app.db, "token", token)
    assert shop.command("sign-out") == "Revoked 1.\n" and credentials.holder(shop.app.db, "token", token) is None
