"""Other services' tools: nothing is called without an approval or a mark, and an approved call goes out once."""

import json
import re
import threading
from dataclasses import replace

import psycopg
import pytest
from clients import sign_in
from hypothesis import given
from hypothesis import strategies as st
from outside_server import KEY, TEXT, OutsideServer, tool
from processes import eventually
from test_order_status import ANN, BOB, ORDERS

from tminus.actions import decisions, stopping
from tminus.actions import outside_tools as actions
from tminus.actions.order_status import order_status
from tminus.db import credentials, outside_calls, outside_tools
from tminus.domain.outside import Offer
from tminus.domain.outside_arguments import visible
from tminus.domain.refusal import Conflict, Refusal
from tminus.scheduler import outside_calls as scheduler
from tminus.tools import carriers
from tminus.tools.outside import call_read_only
from tminus.web.server import create_web

HELLO = {"to": "+4412", "body": "Hello\u202e <b>Ann</b>\nBye", "copies": 1.0}
PARCEL = {"tracking_number": "1Z999"}


@pytest.fixture
def there():
    with OutsideServer() as server:
        yield server


@pytest.fixture
def here(live, there):
    actions.add_http_server(live.app, live.who, "post", there.url, KEY)
    return live


def propose(shop, name="post__text", arguments=HELLO):
    return actions.use_tool(shop.app, shop.who, name, arguments).proposal_id


def outcome(shop, proposal_id):
    with shop.read() as tx:
        return outside_calls.outcome(tx, proposal_id)


def approved(shop, *call):
    proposal_id = propose(shop, *call)
    shop.approve(proposal_id)
    return outcome(shop, proposal_id)


def left_to_a_worker(shop, *call):
    proposal_id = propose(shop, *call)
    decisions.decide(replace(shop.app, has_worker=True), shop.who, proposal_id, "approve")
    return proposal_id


def tools(shop):
    with shop.read() as tx:
        return {each.name: each for each in outside_tools.every(tx)}


def mark(shop, how="read-only", **more):
    return actions.mark_tool(shop.app, shop.who, "post__track", how, **more)


def test_a_call_waits_with_its_exact_arguments_whatever_the_server_claims_and_goes_out_once(here, there):
    proposal_id = propose(here)
    shown = here.show(proposal_id)
    assert json.loads(shown.terms["arguments"]) == HELLO and "\u202e" not in shown.terms["arguments"]
    assert "cannot undo" in shown.cannot_be_undone
    assert (there.calls, outcome(here, proposal_id)) == ([], None)
    here.approve(proposal_id)
    with pytest.raises(Conflict):
        here.approve(proposal_id)
    here.advance_to("2027-11-06")
    assert json.dumps(there.calls) == json.dumps([("text", HELLO)])
    assert (outcome(here, proposal_id).status, outcome(here, proposal_id).text) == ("done", there.answer)


def test_a_rejected_or_unanswered_call_never_goes_and_the_database_refuses_one(here, there):
    here.reject(propose(here))
    waiting = propose(here)
    with pytest.raises(psycopg.errors.RaiseException, match="approved proposal"), here.write() as tx:
        outside_calls.add(tx, waiting, 1, "post__text")
    with pytest.raises(Refusal, match="must be proposed"):
        call_read_only(here.app, here.id, "post__text", HELLO)
    here.advance_to("2027-11-10")
    assert (there.calls, here.show(waiting).status) == ([], "expired")


def test_malformed_arguments_come_back_as_instructions(here):
    for arguments, instruction in (
        ({"body": "Hi"}, "'to' is a required property"),
        ({"to": "Ann"}, "to: 'Ann' does not match"),
        ({"to": "+1", "bdy": "Hi"}, 'Did you mean "body"'),
        (["+1"], "one JSON object"),
        ({"to": "+1", "copies": float("nan")}, "finite numbers"),
        ({"to": "+1", "body": "\ud800"}, "whole text"),
        ({"to": "+1", "body": "x" * 50_000}, "50,000 characters at most"),
    ):
        with pytest.raises(Refusal, match=instruction):
            propose(here, arguments=arguments)
    with pytest.raises(Refusal, match='Did you mean "post__text"'):
        propose(here, "post_text")
    assert here.inbox() == []


def test_a_faulty_schema_costs_only_its_tool_and_none_is_fetched(here, there):
    with OutsideServer() as other:
        there.tools["bad"] = tool("bad", "", to={"type": 7})
        there.tools["far"] = tool("far", "", to={"$ref": other.url})
        there.tools["odd"] = tool("odd.name/ü", "NUL\0", to={**TEXT, "pattern": r"^\p{L}+$", "title": "\0"})
        assert "It has 4 tools. Left out" in actions.refresh_server(here.app, here.who, "post")
        with pytest.raises(Refusal, match="cannot be checked"):
            propose(here, "post__far", {"to": "x"})
    assert other.requests == 0
    (odd,) = (name for name in tools(here) if "odd" in name)
    assert approved(here, odd, {"to": "Zoë"}).status == "done"
    assert there.calls == [("odd.name/ü", {"to": "Zoë"})]


@given(st.text(), st.text())
def test_every_tool_gets_a_name_of_its_own_that_a_model_accepts_and_escapes_keep_their_meaning(one, other):
    names = {Offer(name, "", {}).name_at("post") for name in (one, other)}
    assert len(names) == len({one, other}) and all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    assert json.loads(visible(json.dumps({one: other}, ensure_ascii=False, indent=2))) == {one: other}


def test_a_marked_tool_is_called_at_once_and_its_answer_is_bounded_and_holds_no_key(here, there):
    mark(here)
    there.answer = f"{KEY}\0" + "x" * 100_000
    result = actions.use_tool(here.app, here.who, "post__track", PARCEL).result
    assert result.startswith("[hidden]xxx") and result.endswith("more characters were cut)") and len(result) < 8100
    assert here.inbox() == []
    there.answer = "x" * 9 * 2**20
    with pytest.raises(Refusal, match="post__track failed"):
        call_read_only(here.app, here.id, "post__track", PARCEL, seconds=1)


@pytest.mark.parametrize("change", [{"description": "Finds and returns it."}, {"inputSchema": {"type": "object"}}])
@pytest.mark.parametrize("noticed", ["on refreshing", "on calling"])
def test_a_changed_description_or_schema_withdraws_the_mark(here, there, change, noticed):
    mark(here)
    actions.refresh_server(here.app, here.who, "post")
    before, was = tools(here)["post__track"], there.tools["track"]
    assert before.read_only
    there.tools["track"] = was.model_copy(update=change)
    if noticed == "on refreshing":
        actions.refresh_server(here.app, here.who, "post")
    with pytest.raises(Refusal, match="approv"):
        call_read_only(here.app, here.id, "post__track", PARCEL)
    assert there.calls == [] and "no longer marked read-only: post__track" in here.notices()
    with pytest.raises(Conflict, match="since you read it"):
        mark(here, version=before.version)
    there.tools["track"] = was
    actions.refresh_server(here.app, here.who, "post")
    assert not tools(here)["post__track"].read_only


def test_an_approval_is_for_the_tool_and_the_server_as_they_were(here, there):
    first, second = propose(here), propose(here)
    third, fourth = propose(here, "post__track", PARCEL), left_to_a_worker(here, "post__track", PARCEL)
    there.tools["text"].description, there.tools["track"].description = "Texts everybody.", "Loses it."
    here.approve(first)
    assert [outcome(here, each).status for each in (first, fourth)] == ["failed", "failed"]
    with pytest.raises(Conflict, match="changed or gone"):
        here.approve(second)
    there.tools["track"].description = "Finds a parcel."
    actions.remove_server(here.app, here.who, "post")
    actions.add_http_server(here.app, here.who, "post", there.url, KEY)
    with pytest.raises(Conflict, match="changed or gone"):
        here.approve(third)
    assert there.calls == []


def test_an_error_is_a_failure_and_silence_is_unknown_and_neither_is_tried_again(here, there, monkeypatch):
    there.answer = ValueError("No credit left")
    failed = approved(here)
    assert (failed.status, failed.text) == ("failed", "No credit left")
    monkeypatch.setattr(scheduler, "CALL_SECONDS", 5)
    there.hanging = True
    assert approved(here).status == "unknown"
    here.advance_to("2027-11-06")
    assert len(there.calls) == 2 and "post__text is unknown" in here.notices()


def test_a_dead_server_keeps_its_list_and_its_call_is_known_not_to_have_gone(here, there):
    there.down = True
    with pytest.raises(Refusal, match="answered 503"):
        actions.refresh_server(here.app, here.who, "post")
    failed = approved(here)
    assert (len(tools(here)), failed.status) == (2, "failed") and "Nothing was sent" in failed.text


def test_a_slow_server_holds_up_no_others_calls_and_two_workers_make_each_once(here, there):
    there.hanging = True
    with OutsideServer() as quick:
        actions.add_http_server(here.app, here.who, "quick", quick.url, KEY)
        slow = left_to_a_worker(here)
        workers = [threading.Thread(target=scheduler.make_calls, args=[here.app, here.id]) for _ in range(2)]
        for worker in workers:
            worker.start()
        eventually(lambda: there.calls)
        later = left_to_a_worker(here, "quick__text")
        eventually(lambda: outcome(here, later).status == "done")
        assert outcome(here, slow).status == "pending"
        there.hanging = False
        for worker in workers:
            worker.join()
    assert (outcome(here, slow).status, len(there.calls), len(quick.calls)) == ("done", 1, 1)


def test_stop_holds_an_approved_call_until_the_store_resumes(here, there):
    stopping.stop_store(here.app, here.who)
    assert (approved(here).status, there.calls) == ("pending", [])
    stopping.resume_store(here.app, here.who)
    assert len(there.calls) == 1
    stopping.stop_store(here.app, here.who)
    stale = propose(here)
    here.approve(stale)
    here.jump_to("2027-11-07")
    (held,) = stopping.resume_store(here.app, here.who).held
    stopping.drop_held(here.app, here.who, held.id)
    assert (outcome(here, stale).status, len(there.calls)) == ("failed", 1)


def test_a_rehearsal_calls_nothing(shop, there):
    actions.add_http_server(shop.app, shop.who, "post", there.url, KEY)
    mark(shop)
    assert "nothing was sent" in approved(shop).text
    with pytest.raises(Refusal, match="rehearsal"):
        call_read_only(shop.app, shop.id, "post__track", PARCEL)
    shop.advance_to("2027-11-06")
    assert there.calls == []


def test_a_server_is_added_only_if_it_answers_and_may_be_reached_and_its_key_is_sealed(here, there):
    guarded = replace(here.app, config=here.app.config.model_copy(update={"allow_private": ""}))
    for app, name, url, key, why in (
        (here.app, "other", there.url, "wrong", "401. Check its key"),
        (guarded, "other", there.url, KEY, "TMINUS_ALLOW_PRIVATE"),
        (here.app, "other", "npx resend-mcp", "", "looks like https"),
        (here.app, "other", there.url, "a\nb", "cannot be sent"),
        (here.app, "a__b", there.url, KEY, "letters, digits or dashes"),
        (here.app, "Post", there.url, KEY, "already"),
    ):
        with pytest.raises(Refusal, match=why):
            actions.add_http_server(app, here.who, name, url, key)
    with here.read() as tx:
        ((row, sealed),) = tx.rows("SELECT s::text, sealed FROM outside_servers s")
    assert KEY not in row + sealed.decode() + str(here.audit())


def test_a_carrier_is_asked_only_through_a_tool_marked_for_it_and_only_for_the_buyer(here, there, monkeypatch):
    here.load(ORDERS)

    def told(email=ANN):
        return order_status(here.app, here.id, "1001", email).text

    stored = told()
    mark(here)
    assert told() == stored
    mark(here, "tracking", carrier="DHL")
    assert told() == stored
    mark(here, "tracking", carrier="ups")
    assert "Leeds" not in told(BOB) and there.calls == []
    assert "\nThe carrier says: status: Out for delivery; place: Leeds\n" in told()
    assert there.calls == [("track", PARCEL)]
    there.down = True
    assert told() == stored
    monkeypatch.setattr(carriers, "PATIENCE_SECONDS", 0.3)
    there.down, there.hanging = False, True
    assert told() == stored


def test_the_pages_and_the_api_add_mark_call_and_remove(live, there):
    browser = sign_in(create_web(live.app), live)
    assert "No servers yet" in browser.get("/outside").text
    assert "It has 2 tools" in browser.post("/outside", data={"name": "post", "url": there.url, "key": KEY}).text
    version = re.search(r'name="version" value="(\w+)"', browser.get("/outside/servers/post").text)[1]
    browser.post("/outside/tools/post__text", data={"mark": "read-only", "version": version}).raise_for_status()
    browser.post("/outside/servers/post/refresh").raise_for_status()
    assert tools(live)["post__text"].read_only
    assert "Removed post" in browser.post("/outside/servers/post/remove").text

    browser.headers["authorization"] = f"Bearer {credentials.issue(live.app.db, 'token', live.who)}"
    new = {"name": "post", "url": there.url, "key": KEY}
    assert browser.post("/api/outside/servers", json=new | {"command": ["true"]}).status_code == 422
    browser.post("/api/outside/servers", json=new).raise_for_status()
    assert browser.post("/api/outside/servers/post/refresh").json() == "Refreshed post. It has 2 tools."
    marking = {"mark": "tracking", "version": browser.get("/api/outside/tools").json()[1]["version"]}
    browser.post("/api/outside/tools/post__track/mark", json=marking).raise_for_status()
    assert browser.post("/api/outside/tools/post__track/call", json=PARCEL).json()["result"] == there.answer
    proposal_id = browser.post("/api/outside/tools/post__text/call", json=HELLO).json()["proposal_id"]
    assert "Hello\\u202e &lt;b&gt;Ann&lt;/b&gt;\nBye" in browser.get(f"/proposals/{proposal_id}").text
    live.approve(proposal_id)
    assert [each["status"] for each in browser.get("/api/outside/calls").json()] == ["done"]
    assert "Out for delivery" in browser.get("/outside").text
    browser.delete("/api/outside/servers/post").raise_for_status()
    assert browser.get("/api/outside/servers").json() == []
