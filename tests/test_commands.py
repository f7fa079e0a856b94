"""Commands, run in this process."""

# ruff: noqa: F811
import json
from typing import get_args

import pytest
from chat_server import Chat
from fastapi.testclient import TestClient
from model_server import ScriptedModel
from shop import Clock, Shop
from test_chain import CALENDAR
from test_platforms import there  # noqa: F401
from test_setup import feed  # noqa: F401
from test_uploads import by_file, prices  # noqa: F401

from tminus.cli import imports
from tminus.connectors.files import layouts
from tminus.db import credentials
from tminus.domain.refusal import NotFound, Refusal


def test_an_event_is_picked_given_a_code_and_a_reminder_and_ended_early(shop):
    assert "Black Friday" in shop.command("event", "suggest")
    shop.load(CALENDAR, suffix=".ics")
    shop.event = next(each["id"] for each in shop.terminal.json("event", "list") if "sale" in each["name"])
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
    (listed,) = shop.terminal.json("connect", "list")
    with shop.write() as tx:
        assert tx.value("UPDATE services SET failures = 1, last_error = 'Down' RETURNING state")["may_write"]
    assert shop.command("retry", f"services:{listed['id']}") == "That worked.\n" and shop.status().failing == []
    shop.command("connect", "remove", listed["id"])
    assert shop.terminal.json("connect", "list") == []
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
    with pytest.raises(Refusal, match="Name the version"):
        by_file.command("upload", "confirm")
    by_file.command("upload", "confirm", by_file.status().upload.version)
    assert by_file.status().upload is None


def test_signing_out_revokes_every_token(shop):
    token = shop.command("token").strip()
    assert credentials.holder(shop.app.db, "token", token)
    assert shop.command("sign-out") == "Revoked 1.\n" and credentials.holder(shop.app.db, "token", token) is None
    assert shop.audit("token")[-1].text == "Revoked every link, session and token: 1."


def test_a_printed_link_signs_in_once(shop, web):
    link = shop.terminal.json("link", "--name", "Ann")["link"]
    assert [TestClient(web).get(link).status_code for _ in range(2)] == [200, 401]


@pytest.mark.parametrize("there", ["shopify"], indirect=True)
def test_a_chat_is_connected_and_its_failure_is_not_the_platforms(live, there, tmp_path):
    shop = Shop(live.app, tmp_path, clock=live.clock)
    with pytest.raises(NotFound, match="There is: shopify"):
        shop.command("connect", "platform", "shopfy")
    shop.command("connect", "platform", there.name, *(f"{name}={value}" for name, value in there.values.items()))
    with Chat() as chat:
        shop.command("connect", "chat", typed=f"{chat.url}\n")
        assert chat.titles() == ["T-Minus is connected"]
    with shop.write() as tx:
        tx.run("UPDATE services SET failures = 1, last_error = 'Down', due_at = NULL WHERE kind = 'chat'")
    assert shop.command("sync") == "Up to date.\n"
    there.fail()
    with pytest.raises(Refusal, match="Keeping in step"):
        shop.command("sync")


def test_a_models_key_is_not_kept_for_an_address_that_others_could_read(shop):
    with pytest.raises(Refusal, match="https"):
        shop.command("connect", "model", "any", "--url", "http://model.invalid/v1", typed="sk-typed\n")
    assert "Saved" in shop.command("connect", "model", "any", "--url", "http://model.invalid/v1", typed="\n")


def test_a_customer_is_exported_and_erased_only_once_that_is_confirmed(shop):
    assert json.loads(shop.command("customer", "export", "Ann@example.com"))["subscriber"]["email"] == "ann@example.com"
    with pytest.raises(Refusal, match="--yes"):
        shop.command("customer", "erase", "ann@example.com", typed="y\n")
    assert "Erased" in shop.command("customer", "erase", "ann@example.com", "--yes")
    with pytest.raises(NotFound, match="has been erased"):
        shop.command("customer", "export", "ann@example.com")


def test_a_mistyped_address_is_not_said_to_be_off_the_suppression_list(shop):
    shop.command("suppress", "bob@example.com")
    with pytest.raises(NotFound, match="not on the suppression list"):
        shop.command("suppress", "bobb@example.com", "--remove")
    shop.command("suppress", "Bob@example.com", "--remove")
    assert shop.terminal.json("suppress") == {}


def test_a_sku_that_is_typed_twice_loses_neither_figure(shop):
    for twice in ("MUG=12", "mug=12"):
        with pytest.raises(Refusal, match="twice"):
            shop.command("count", "MUG=60", twice)
    assert shop.product("MUG")["on_hand"] == "230"


@pytest.mark.parametrize("line", ["mail --stop", "conversations --delete", "suppress --remove"])
def test_an_option_that_acts_on_one_thing_asks_which(empty_shop, line):
    with pytest.raises(Refusal, match="Say which"):
        empty_shop.command(*line.split())


def test_an_export_as_json_has_text_as_it_is_and_as_csv_keeps_it_from_a_spreadsheet(empty_shop):
    empty_shop.load("sku,title\nA,-20°C thermometer\n")
    assert empty_shop.terminal.json("export", "products")[0]["title"] == "-20°C thermometer"
    assert empty_shop.terminal.export("products")[0]["title"] == "'-20°C thermometer"


def test_a_file_can_be_imported_as_each_kind_that_the_page_offers(empty_shop):
    assert get_args(imports.Kind) == get_args(layouts.Kind)
    (file := empty_shop.folder / "terms.csv").write_text("Topic,Words\nReturns,Within a month.\n")
    mapped = ("--map", "Topic=policy", "--map", "Words=text")
    assert "1 row of policies" in empty_shop.command("import", file, "--as", "policies", *mapped)


def test_one_round_of_work_keeps_to_the_named_store(live, tmp_path):
    other = Shop.stocked(live.app, tmp_path, clock=live.clock)
    for shop in (live, other):
        shop.add_event()
    live.clock.now = Clock("2027-11-12T15:00Z").now
    assert live.terminal.json("worker", "--once") == {"stores": [live.name]}
    assert live.inbox() and not other.inbox()
