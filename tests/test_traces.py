from decimal import Decimal

import pytest
from chatting import Chat
from fastapi.testclient import TestClient
from model_server import ScriptedModel, call
from shoppers import Local, opened

from tminus.actions import activity, assistant
from tminus.actions.order_status import order_status
from tminus.assistant.mcp_server import answer_call
from tminus.db import credentials, stories, turns
from tminus.db.credentials import Visitor
from tminus.domain.refusal import NotFound, Refusal
from tminus.graphs import steps


def story(shop, named, who=None):
    with shop.read() as tx:
        return activity.read_story(tx, who or shop.who, named)


def spans(told, kind):
    return [span for turn in told.turns for span in turn.spans if span.kind == kind]


def runs(shop, **which):
    with shop.read() as tx:
        return activity.list_runs(tx, shop.who, 50, **which)


def test_a_chain_is_one_story_with_each_decision_above_the_write_that_it_allowed(shop, browser, api):
    shop.add_event()
    order = shop.reach("purchase_order")
    edited = shop.edit(order.id, MUG="96")
    shop.reject(shop.reach("price_change").id, "no more than 15%")
    shop.approve_until("2027-12-04")

    told = story(shop, order.id)
    assert (told.run.id, told.run.title, told.run.kind) == (shop.event, "Black Friday", "chain")
    assert (told.run.last_at - told.run.first_at).days > 21
    assert [each.name for each in spans(told, "write")] == [
        *("set_event", "place_purchase_order", "change_prices", "send_campaign")
    ]
    for turn in told.turns:
        for write in (span for span in turn.spans if span.kind == "write"):
            decision = turn.spans[write.parent]
            assert (decision.name, decision.inputs["proposal"]) == ("approve", write.inputs["proposal"])
    _, edit, approval, rejection, *_ = (each.inputs for each in spans(told, "decision"))
    assert (edit["by"], edit["edits"], edit["saw"]["summary"]) == ("Owner", {"MUG": "96"}, order.summary)
    assert (approval["saw"]["summary"], rejection["reason"]) == (edited.summary, "no more than 15%")
    assert {"sale_started", "verified", "sale_ended"} <= {each.name for each in spans(told, "note")}
    assert "get_outlook" in {each.name for each in spans(told, "tool")}

    for path in (f"/events/{shop.event}", f"/proposals/{order.id}"):
        assert f'href="/activity/{path.rpartition("/")[2]}">What did it do?' in browser.get(path).text
    page = browser.get(f"/activity/{order.id}").text
    assert "Edit: MUG → 96" in page and "no more than 15%" in page and "The sale ended" in page
    assert "Black Friday" in browser.get("/activity?kind=chain").text
    assert len(api.get(f"/activity/{shop.event}").json()["turns"]) == len(told.turns)
    assert [each["id"] for each in api.get("/activity?kind=chain").json()] == [shop.event]


def test_a_failed_step_and_a_refused_edit_are_kept_though_their_work_is_rolled_back(shop, monkeypatch, browser):
    shop.add_event()
    with monkeypatch.context() as patched:
        patched.setattr(steps, "order_round", lambda *_, **__: 1 / 0)
        shop.advance_to("2027-11-12T09:00")
    prices = shop.reach("price_change")
    with pytest.raises(Refusal) as refused:
        shop.edit(prices.id, MUG="1.00")
    failed = [turn for turn in story(shop, shop.event).turns if turn.error]
    assert [turn.error for turn in failed] == ["ZeroDivisionError: division by zero", str(refused.value)]
    assert [(span.kind, span.name) for span in failed[0].spans if span.error][-1] == ("step", "stock")
    assert [run.id for run in runs(shop, failed=True)] == [shop.event]
    assert "Owner tried to edit" in browser.get(f"/activity/{shop.event}").text


def test_a_price_that_is_not_known_is_unknown_and_never_zero(shop, browser, api):
    costs = []
    for name in ("gpt-4o-mini", "homemade"):
        with ScriptedModel(name) as model:
            chat = Chat(shop, model)
            chat.ask("Mugs?", [call("search_products", search="mug")], "230 are in stock.")
        costs.append(story(shop, chat.id))
    priced, unpriced = costs
    for each in spans(priced, "model"):
        assert each.cost == (each.tokens_in * Decimal("0.15") + each.tokens_out * Decimal("0.60")) / 10**6 > 0
    assert priced.run.spend.known_cost == sum(each.cost for each in spans(priced, "model"))
    assert [each.cost for each in spans(unpriced, "model")] == [None, None] and str(unpriced.run.spend) == "unknown"
    (month,) = api.get("/costs").json()["months"]
    assert (month["month"], month["spend"]["model_calls"], month["spend"]["unpriced_calls"]) == ("2027-11-01", 4, 2)
    assert f"{priced.run.spend} + unknown" in browser.get("/activity/costs").text
    assert "cost unknown" in browser.get(f"/activity/{unpriced.run.id}").text


def test_a_chains_model_call_is_in_its_story_and_its_cost(chat):
    chat.model.answers.append({"headline": "Hello", "message": "Come and look.", "cancel": False})
    chat.shop.add_event()
    chat.shop.reach("campaign")
    told = story(chat.shop, chat.shop.event)
    (asked,) = spans(told, "model")
    assert "Black Friday" in asked.inputs["messages"][1]["content"] and "Come and look." in asked.outputs["text"]
    assert told.run.spend.tokens == asked.tokens_in + asked.tokens_out > 0


def test_a_conversation_tells_its_tools_by_name_and_the_decision_on_what_it_proposed(chat, browser):
    shop, sale = chat.shop, {"name": "Mug week", "start": "2027-12-01", "end": "2027-12-03", "discount": 10}
    listing = call("execute_tool", name="list_events", arguments={})
    reply = chat.ask("Plan <b>mugs</b>", [listing, call("propose_event", sale)], "It waits.")
    chat.model.answers.append("Good.")
    shop.approve(reply.proposals[0])
    told = story(shop, reply.proposals[0])
    assert told.run.id == chat.id
    assert [each.name for each in spans(told, "tool")] == ["list_events", "propose_event"]
    first = told.turns[0].spans
    assert {first[each.parent].name for each in spans(told, "tool")} == {"tools"}
    assert first[spans(told, "proposal")[0].parent].name == "propose_event"
    assert [each.name for each in spans(told, "write")] == ["set_event"]
    assert f'href="/activity/{chat.id}"' in browser.get(f"/ask/{chat.id}").text
    assert "Plan &lt;b&gt;mugs" in browser.get(f"/activity/{chat.id}").text

    assistant.delete_conversation(shop.app, shop.who, chat.id)
    gone = story(shop, chat.id)
    assert (gone.turns, gone.run.title, gone.run.spend) == ([], "No longer kept", told.run.spend)


def test_order_status_and_an_agents_calls_are_traced_whatever_they_are_given(shop):
    order_status(shop.app, shop.id, "1001", "ann@example.com")
    answer_call(shop.app, shop.who, "no\0tool\ud800", {"x": float("nan"), "y": "\0\ud800"})
    called, asked = (story(shop, run.id) for run in runs(shop)[:2])
    assert [each.name for each in spans(asked, "step")] == ["read_message", "find_order", "answer"]
    assert asked.turns[0].spans[0].outputs["outcome"] == "not_found"
    assert called.run.kind == "mcp" and "There is no tool" in called.turns[0].error


def test_only_an_owner_sees_a_customers_details_and_a_viewer_sees_no_conversation(chat):
    shop = chat.shop
    shop.load("email,name\nann@example.com,Ann Quibell\n")
    chat.ask("Who is Ann Quibell?", [call("execute_tool", name="search_customers", arguments={})], "Ann is a buyer.")
    seen = {right: repr(story(shop, chat.id, Visitor(shop.id, "Owner", right))) for right in ("own", "decide", "read")}
    assert "Quibell" in seen["own"] and "ann@example.com" in seen["own"]
    assert "[name] is a buyer" in seen["decide"] and "Quibell" not in seen["decide"] and "ann@" not in seen["decide"]
    assert "is a buyer" not in seen["read"] and "Who is" not in seen["read"]


def test_a_run_is_labelled_on_its_page_and_by_no_other_store(shop, empty_shop, web, browser, api):
    shop.add_event()
    page = browser.post(f"/activity/{shop.event}/label", data={"label": "wrong", "note": "Too\0 late"}).text
    assert "Labelled wrong by Owner (web): “Too late”" in page
    assert api.post(f"/activity/{shop.event}/label", json={"label": "right"}).json()["label"] == "right"
    assert api.post(f"/activity/{shop.event}/label", json={"label": None}).json()["label"] is None
    other = {"authorization": f"Bearer {credentials.issue(shop.app.db, 'token', empty_shop.who)}"}
    assert TestClient(web).get(f"/api/activity/{shop.event}", headers=other).status_code == 404


def test_old_traces_go_but_not_their_cost_or_a_chain_that_still_waits(chat):
    shop = chat.shop
    shop.set(trace_days=2)
    shop.add_event()
    chat.ask("Hello", "Hello.")
    order_status(shop.app, shop.id, "1", "ann@example.com")
    asked, spent = runs(shop)[0].id, story(shop, chat.id).run.spend
    shop.advance_to("2027-11-06")
    assert story(shop, asked).turns
    shop.advance_to("2027-11-08")
    with pytest.raises(NotFound, match="kept for 2 days"):
        story(shop, asked)
    assert story(shop, chat.id).turns == [] and spans(story(shop, shop.event), "write")
    with shop.read() as tx:
        assert stories.by_month(tx)[0].spend == spent


def test_shoppers_cannot_fill_the_disk_with_turns_or_earlier_carts(shop, monkeypatch):
    monkeypatch.setattr(turns, "MOST_PUBLIC_TURNS", 2)
    agent = Local(opened(shop))
    for _ in range(5):
        agent("add_to_cart", id="TEA")
    with shop.write() as tx:
        turns.expire(tx)
        assert tx.value("SELECT count(*) FROM turns WHERE kind = 'storefront'") == 2
        assert tx.value("SELECT count(*) FROM row_changes WHERE relation = 'carts'") == 2


def test_forgetting_a_customer_leaves_them_in_no_trace_and_no_earlier_row(shop):
    shop.add_event()
    order_status(shop.app, shop.id, "1", "Ann@example.com")
    with shop.write() as tx:
        tx.run("DELETE FROM customers")
        kept = (
            "SELECT concat((SELECT string_agg(t::text, '') FROM turns t), string_agg(c::text, '')) FROM row_changes c"
        )
        assert tx.value(kept).count("ann@example.com") >= 2
        turns.forget(tx, "ann@example.com")
        assert "ann@example.com" not in tx.value(kept) and "bob@example.com" in tx.value(kept)
