"""The status page, health and readiness, metrics, and the log."""

# ruff: noqa: F811

import json
import logging
from dataclasses import replace

import psycopg
import pytest
from clients import sign_in
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr
from test_platforms import reading, there  # noqa: F401

from tminus.config import Config
from tminus.db import credentials
from tminus.logs import start_logging
from tminus.web.server import create_web

TOKEN = "the operator's own token"


@pytest.fixture
def last_heartbeat(server):
    def change(ago=None):
        with server.db.connection() as conn:
            conn.execute("DELETE FROM procrastinate_workers")
            if ago:
                conn.execute("INSERT INTO procrastinate_workers (last_heartbeat) VALUES (now() - %s::interval)", [ago])

    change()
    yield change
    change()


def test_the_status_page_and_the_inbox_say_when_no_worker_is_alive(live, last_heartbeat):
    owner = sign_in(create_web(live.app), live)
    assert all("No worker is running" in owner.get(path).text for path in ("/", "/status"))
    assert [owner.get(path).status_code for path in ("/healthz", "/readyz", "/readyz?worker=1")] == [200, 200, 503]
    last_heartbeat("5 seconds")
    assert "All is well" in owner.get("/status").text and owner.get("/readyz?worker=1").status_code == 200
    last_heartbeat("3 hours")
    live.add_event()
    live.clock.now = live.clock.now.replace(day=14, hour=15)
    worker, timing = (each["text"] for each in owner.get("/api/health").json())
    assert worker.startswith("No worker has been running for 3 hours") and timing == "A step is 6 days overdue."


@pytest.mark.parametrize("there", ["woocommerce"], indirect=True)
def test_a_sync_that_is_behind_is_named(reading, there, last_heartbeat):
    last_heartbeat("5 seconds")
    assert reading.status().worries == []
    there.fail(True)
    reading.jump_to("2027-11-05T08:30-02:00")
    assert [each.text for each in reading.status().worries] == [
        "WooCommerce was last read 2 hours ago, so stock, sales and opt-outs here are behind."
    ]


def test_without_its_database_the_web_app_is_alive_but_not_ready(web, server, monkeypatch):
    def refused():
        raise psycopg.OperationalError("connection refused")

    monkeypatch.setattr(server.db, "connection", refused)
    assert [TestClient(web).get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_metrics_are_for_the_operator_alone(live, api, last_heartbeat):
    assert api.get("http://testserver/metrics").status_code == 401
    config = live.app.config.model_copy(update={"metrics_token": SecretStr(TOKEN)})
    site = TestClient(create_web(replace(live.app, config=config)))
    assert site.get("/metrics", headers=api.headers).status_code == 401
    live.add_event()
    live.clock.now = live.clock.now.replace(day=14)
    text = site.get("/metrics", headers={"authorization": f"Bearer {TOKEN}"}).text
    found = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert found["tminus_worker_alive",] == 0 and found["tminus_work_oldest_seconds", "runs"] >= 42 * 3600
    assert found["tminus_request_seconds_count", "/metrics", "401"] >= 2 and live.name not in text


@pytest.fixture
def logged(capsys, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "sesame-in-the-environment")
    monkeypatch.setattr(logging.root, "handlers", [])

    def start():
        start_logging(Config(log_level="info"))
        return lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    yield start
    logging.getLogger("tminus").setLevel(logging.NOTSET)


def test_a_request_is_logged_by_its_route_and_not_its_secret(web, shop, logged):
    read, secret = logged(), credentials.issue(shop.app.db, "link", shop.who)
    TestClient(web).get(f"/sign-in/{secret}", follow_redirects=False)
    TestClient(web).get("/healthz")
    (line,) = read()
    assert (line["route"], line["level"]) == ("/sign-in/{secret}", "info") and secret not in str(line)


def test_no_secret_or_address_reaches_the_log_even_in_a_traceback(logged):
    read, word = logged(), "sesame"
    try:
        raise OSError(
            f"smtp://me:{word}@mail.example:587 https://hooks.example/{word}?k={word} password={word} "
            f"Bearer {word} {word}-in-the-environment {word}@example.com\nDETAIL: Key ({word}) exists"
        )
    except OSError as error:
        logging.getLogger("some.library").exception("It failed: %s", error)
    (line,) = read()
    assert word not in str(line) and "smtp://mail.example:587" in line["event"] and "OSError" in line["exception"]
