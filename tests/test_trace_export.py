import json
import os

import pytest
from chatting import Chat
from hypothesis import given
from hypothesis import strategies as st
from model_server import ScriptedModel, call
from shop import Shop
from trace_receivers import PROJECT, Receiver, attributes

from tminus.actions.order_status import answer_message
from tminus.app import open_app
from tminus.config import Config
from tminus.domain.masking import Masker
from tminus.tracing.export import send_due

PRIVATE = ("quibell", "annika", "ann@example.com", "07700 900123", "12 Elm Road", "sk-secret", "hunter2", "9400111899")
ORDERS = """date,sku,quantity,order_id,customer,email,fulfilment,carrier,tracking_number
2027-11-01,MUG,1,1001,c1,ann@example.com,shipped,USPS,9400111899
"""


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    with Receiver() as receiving:
        yield receiving


def make_due(shop):
    with shop.write() as tx:
        tx.run("UPDATE turns SET send_at = statement_timestamp() WHERE send_at IS NOT NULL")


def test_both_services_get_the_tree_masked_and_a_dead_one_gets_it_later(receiver, database_url, tmp_path):
    os.environ |= {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true", "LANGCHAIN_TRACING": "true"}
    os.environ |= {"LANGSMITH_ENDPOINT": receiver.url, "LANGSMITH_API_KEY": "lsv2_key", "LANGSMITH_PROJECT": "Mine"}
    config = Config(home=tmp_path, database_url=database_url, allow_private="127.0.0.1")
    with Receiver() as collector, open_app(config) as app, ScriptedModel("gpt-4o-mini") as model:
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.url
        shop = Shop.stocked(app, tmp_path)
        shop.load("email,name\nann@example.com,Annika Quibell\n", ORDERS)
        shop.add_event()
        shop.reject(shop.reach("price_change").id, "Annika Quibell says no more than 15%")
        Chat(shop, model).ask(
            "Is Quibell of 12 Elm Road on 07700 900123? My key is sk-secret, password: hunter2",
            [call("execute_tool", name="search_customers", arguments={})],
            "Annika is ann@example.com.",
        )
        assert "9400111899" in answer_message(app, shop.id, "Where is #1001? ann@example.com").text
        assert receiver.raw == collector.raw == b""

        receiver.status = 400
        send_due(app)
        sent = len(collector.spans)
        assert sent > 30 and not receiver.runs
        receiver.status = 200
        for _ in range(2):
            make_due(shop)
            send_due(app)
    assert len(collector.spans) == len(receiver.runs) == sent
    for raw in (receiver.raw, collector.raw):
        assert [each for each in PRIVATE if each.lower().encode() in raw.lower()] == []
        assert b"[name] is [email]." in raw

    named = {run["name"]: run for run in receiver.runs.values()}
    assert receiver.runs[named["place_purchase_order"]["parent_run_id"]]["name"] == "approve"
    assert {f"store:{shop.name}", f"thread:{shop.event}", f"event:{shop.event}"} <= set(named["reject"]["tags"])
    assert (named["search_customers"]["run_type"], named["reject"]["session_name"]) == ("tool", "Mine")
    assert named["gpt-4o-mini"]["outputs"]["usage_metadata"]["total_cost"] > 0
    assert [(each.value, each.score) for each in receiver.feedback] == [("approve", 1), ("approve", 1), ("reject", 0)]
    last = receiver.feedback[-1]
    assert (str(last.run_id), str(last.session_id)) == (named["reject"]["trace_id"], PROJECT)
    assert last.comment == "[name] says no more than 15%"

    named = {span.name: span for span in collector.spans}
    assert named["place_purchase_order"].parent_span_id in {
        span.span_id for span in collector.spans if span.name == "approve"
    }
    assert attributes(named["reject"])["session.id"] == f"{shop.id}:{shop.event}"
    assert json.loads(attributes(named["reject"])["input.value"])["by"] == "Owner"
    assert attributes(named["gpt-4o-mini"])["gen_ai.usage.input_tokens"] > 0


def test_a_command_sends_its_traces_as_it_ends_and_outlives_a_service_that_hangs(receiver, home):
    keys = {"LANGFUSE_PUBLIC_KEY": "pk", "LANGFUSE_SECRET_KEY": "sk", "LANGFUSE_HOST": receiver.url}
    home.run("init", "Mine", "--currency", "USD", "--timezone", "UTC", "--rehearsal", "2027-11-05")
    home.env |= keys
    event = home.json("event", "add", "Sale", "--start", "2027-12-01", "--end", "2027-12-02")["id"]
    assert "set_event" in {span.name for span in receiver.spans}
    assert receiver.headers["/api/public/otel/v1/traces"]["authorization"] == "Basic cGs6c2s="
    receiver.answering.clear()
    home.run("event", "cancel", event)
    assert "Cancelled Sale" in home.run("activity", event)
    assert home.run("costs").strip() == "No model has been asked yet."


@pytest.mark.parametrize(
    "text",
    [
        "PO-0012 for $1,204.50 is due on 2027-11-26 09:00, 120 units at 5.00",
        "SKU KIT-101, order #1001, p3kd8w2xa, 2027-11-05T00:00:00+00:00, barcode 5012345678900",
        "Raise assistant_daily_tokens under Settings. Black Friday, 20% off",
    ],
)
def test_masking_leaves_a_shops_own_figures_alone(text):
    assert Masker({"ann black": "name"})(text) == text


@given(
    st.sampled_from(
        [
            *("o'hara+x@mail.example.co.uk", "ZOË ÅNGSTRÖM", "Zoë  Ångström", "+44 7700 900123", "(415) 555-0132"),
            *("221B Baker Street", "SW1A 1AA", "4242 4242 4242 4242", "shpat_0123456789abcdef", "the-store-key"),
            "Xy3_kPq9Zr-LmN2vB8cD4fG6hJ1sT5wA7eU0iO9pQ2x",
        ]
    ),
    st.sampled_from(["{}", "Ask {}.", '"{}"', "({}'s)", "a\n{}\nb", '{{"rows": [["x\\n {}"]]}}']),
    st.sampled_from([lambda text: text, lambda text: [{"a": [text]}], lambda text: {text: 1}]),
)
def test_a_detail_is_masked_wherever_it_stands(detail, sentence, place):
    masked = json.dumps(Masker({"zoë ångström": "name"}, ["the-store-key"])(place(sentence.format(detail))))
    assert not any(json.dumps(part)[1:-1] in masked for part in (detail[:5], detail[-5:]))
