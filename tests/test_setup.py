"""Editing terms, subscribing to calendars, and checking the set-up."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from model_server import ScriptedModel
from shop import day
from test_chain import CALENDAR

from tminus.actions import connections, terms
from tminus.actions.checks import check
from tminus.db import events
from tminus.db import terms as stored
from tminus.db.terms import Search
from tminus.domain.refusal import Refusal


def on_calendar(shop):
    with shop.read() as tx:
        return events.between(tx, day("2000-01-01"))


@pytest.fixture
def feed(tmp_path):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    (tmp_path / "private-token.ics").write_text(CALENDAR)
    yield f"http://127.0.0.1:{server.server_port}/private-token.ics", tmp_path / "private-token.ics"
    server.shutdown()


def test_products_are_moved_to_their_real_supplier_in_bulk(shop):
    terms.edit_products(shop.app, shop.who, Search(text="gifts"), {"supplier": "Wholesaler", "pack_size": "24"})
    assert [(row["sku"], row["pack_size"]) for row in shop.export("products", supplier="Wholesaler")] == [
        ("MUG", "24"),
        ("TEA", "24"),
    ]
    assert "Wholesaler" in " ".join(check(shop.app, shop.id, "suppliers").missing)
    terms.edit_suppliers(shop.app, shop.who, "whole", {"email": "w@example.org", "lead_time_days": "30"})
    assert check(shop.app, shop.id, "suppliers").missing == []


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"lead_time_days": "soon"}, 'Weaver: lead_time_days cannot be "soon"'),
        ({"currency": "EUR"}, "needs an exchange_rate"),
        ({"name_key": "x"}, "cannot be edited"),
    ],
)
def test_a_bad_cell_is_named_and_no_row_is_saved(shop, typed, message):
    with shop.read() as tx:
        before = stored.suppliers(tx)
    with pytest.raises(Refusal, match=message):
        terms.edit_rows(shop.app, shop.who, "suppliers", {before[0].id: {"freight": "5"}, before[2].id: typed})
    with shop.read() as tx:
        assert stored.suppliers(tx) == before


def test_a_subscribed_calendar_is_read_again_and_a_moved_event_is_announced_but_not_moved(live, feed):
    url, file = feed
    connections.subscribe_to_calendar(live.app, live.who, url, as_sales=True)
    assert [each.status for each in on_calendar(live)] == ["planned", "planned"]
    file.write_text(CALENDAR.replace("20251130", "20251202"))
    live.advance_to("2027-11-06T12:00")
    assert on_calendar(live)[1].last_day == day("2027-11-29") and len(live.audit("calendar")) == 1
    file.unlink()
    live.advance_to("2027-11-06T18:00")
    assert "404" in live.status().failing[0].cause and "private-token" not in str(live.status()) + live.export_text(
        "audit"
    )


def test_a_calendar_address_that_gives_no_calendar_is_not_kept(live, feed):
    feed[1].write_text("<html>Sign in</html>")
    with pytest.raises(Refusal, match="not a calendar"):
        connections.subscribe_to_calendar(live.app, live.who, feed[0], as_sales=False)
    live.advance_to("2027-11-06")
    assert live.status().failing == []


def test_every_public_calendar_imports_as_suggestions_and_only_once(shop, shared):
    files = [path.read_bytes() for path in sorted((shared / "data" / "exports" / "ics").glob("*.ics"))]
    assert sum(each.added for each in shop.load(*files, suffix=".ics").files) == len(on_calendar(shop)) > 10
    assert sum(each.added for each in shop.load(*files, suffix=".ics").files) == 0
    assert {each.status for each in on_calendar(shop)} == {"suggested"}


def test_a_stores_own_model_is_tested_and_never_gets_the_operators_key(shop, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-operator")
    with ScriptedModel() as model:
        connections.connect_model(shop.app, shop.who, "scripted", model.url, "")
        assert "Error 500" in check(shop.app, shop.id, "model").failed
        model.answers = [{"headline": "Hello", "message": "Welcome.", "cancel": False}]
        assert check(shop.app, shop.id, "model").failed is None and model.keys == {"Bearer none"}


def test_doctor_lists_what_is_missing_and_fails_on_a_dead_mail_server(terminal, mailbox):
    terminal.run("init", "Shop", "--currency", "GBP", "--timezone", "Europe/London")
    assert "Enter a mail server" in terminal.run("doctor")
    terminal.run("connect", "mail", "127.0.0.1", "--port", mailbox.port)
    assert "lets us in" in terminal.run("doctor")
    mailbox.stop()
    result = terminal.attempt("doctor")
    mailbox.start()
    assert result.returncode == 1 and "FAILED mail" in result.stdout
