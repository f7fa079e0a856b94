"""Conversations, against a scripted model."""

import json
import threading
from dataclasses import replace
from decimal import Decimal

import pytest
from chatting import Chat, results_in, rows
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from model_server import ScriptedModel, call
from processes import eventually

from tminus.actions import activity, assistant
from tminus.actions.catch_up import catch_up
from tminus.app import open_app
from tminus.assistant import memory
from tminus.assistant.toolbox import Toolbox
from tminus.config import Config
from tminus.db import conversations, usage
from tminus.domain.refusal import Conflict, NotFound, Refusal

COPY = {"headline": "Make room", "message": "Come and look.", "cancel": False}


def execute(name, /, **arguments):
    return call("execute_tool", name=name, arguments=arguments)


def count(sku, units):
    return execute("propose_stock_count", counts={sku: units})


def clearance(start, end):
    return call("propose_event", name="Clearance", start=start, end=end, discount=90, tag="gifts", clearance=True)


def test_a_question_is_answered_from_the_stores_own_figures(chat):
    reply = chat.ask(
        "What will run out before Christmas?",
        [call("list_stockouts", before="2027-12-25")],
        "| SKU | Runs out |\n|---|---|\n| MUG | 28 Nov |",
    )
    (result,) = results_in(chat.model.requests[-1])
    assert [(row["sku"], row["runs_out_on"]) for row in rows(result)] == [("MUG", "2027-11-28"), ("JUG", "2027-11-29")]
    assert reply.entries[0].details["result"] == result
    assert reply.answer.endswith("| MUG | 28 Nov |") and reply.problem is None
    assert "Friday 2027-11-05" in chat.model.requests[0]["messages"][0]["content"]


def test_an_answer_given_without_looking_says_so_and_a_small_price_is_no_exception(chat):
    with chat.shop.app.db.connection() as conn:
        conn.execute("UPDATE stores SET name = 'Mugs 2 Go' WHERE id = %s", [chat.shop.id])
    assert chat.ask("Mugs?", "At Mugs 2 Go they cost $2, or 3.00, and 5 are left.").entries[-1].details == {
        "unchecked": ["2", "3.00", "5"],
        "blind": True,
    }
    assert not chat.ask("Look", [call("search_products")], "They cost $20.").entries[-1].details["blind"]


def test_a_figure_that_no_tool_gave_is_pointed_out(chat):
    reply = chat.ask("Mugs?", [call("search_products", search="mug")], "You have 230 at $20.00, worth $4,600.")
    assert reply.entries[-1].details["unchecked"] == ["4,600"]


def test_a_near_clearance_brings_its_sale_and_campaign_into_the_chat(shop, chat):
    chat.ask("Clear the gifts without losing money", [clearance("2027-11-08", "2027-11-10")], "It waits for you.")
    assert shop.export("audit", action="applied") == []
    chat.model.answers += ["The prices wait."]
    shop.approve(chat.shown()[0].id)
    assert "was approved by Owner" in chat.last_heard() and chat.shown()[1].id in chat.last_heard()
    chat.model.answers += [COPY, "The mail waits.", "All is set."]
    shop.approve(chat.shown()[1].id)
    assert [each.id for each in shop.inbox()] == [chat.shown()[2].id]
    shop.approve(chat.shown()[2].id)
    assert [each.kind for each in chat.shown()] == ["event", "price_change", "campaign"]
    assert chat.entries()[-1].text == "All is set."
    shop.advance_to("2027-11-09")
    assert (shop.price("TEA"), shop.price("JUG"), shop.orders()) == ("5.00", "40.00", [])
    assert len(shop.export("mail", kind="campaign")) == 3


def test_prices_and_mail_drafted_early_are_not_asked_for_again(shop, chat):
    chat.ask("Clear the gifts", [clearance("2027-12-10", "2027-12-12")], "It waits.")
    event = chat.shown()[0].terms["event"]["id"]
    chat.model.answers += [[execute("propose_campaign", event_id=event), execute("propose_sale", event_id=event)], "Ok"]
    shop.approve(chat.shown()[0].id)
    assert "propose_sale first" in results_in(chat.model.requests[-1])[-2]["error"]
    chat.model.answers += [
        [execute("propose_campaign", event_id=event, headline="Free!", message="90% off")],
        "Ok",
        "Ok",
    ]
    shop.approve(chat.shown()[1].id)
    assert "90%" not in chat.shown()[2].terms["message"]
    shop.approve(chat.shown()[2].id)
    shop.advance_to("2027-12-11")
    assert len(shop.audit("proposed")) == 3 and shop.notices() == ""
    assert shop.price("TEA") == "5.00" and len(shop.export("mail", kind="campaign")) == 3


def test_two_writes_in_one_turn_are_two_proposals_each_applied_once_in_any_order(shop, chat):
    first, second = chat.ask("Count", [count("MUG", 1), count("JUG", 2)], "Both wait.").proposals
    chat.model.answers += ["One.", "Two."]
    shop.approve(second)
    assert [shop.product(sku)["on_hand"] for sku in ("MUG", "JUG")] == ["230", "2"]
    chat.ask("And meanwhile?", "Three.")
    shop.approve(first)
    assert [each.text for each in shop.audit("applied")] == [
        f"Set stock: {x}." for x in ("JUG from 120 to 2", "MUG from 230 to 1")
    ]
    assert [each.text for each in chat.entries("answer")] == ["Both wait.", "One.", "Two.", "Three."]


def test_a_decision_continues_the_conversation_days_later_in_another_process(shop, chat):
    (proposal,) = chat.ask("My secret word is plum. Count 5 mugs", [count("MUG", 5)], "It waits.").proposals
    shop.advance_to("2027-11-08")
    chat.model.answers += ["Left alone."]
    with open_app(Config(home=shop.app.config.home, database_url=shop.app.db.address())) as restarted:
        shop.app, first = restarted, shop.app
        shop.reject(proposal, "It was 50")
    shop.app = first
    assert "plum" in json.dumps(chat.model.requests[-1]) and "It was 50" in chat.last_heard()
    assert chat.entries()[-1].text == "Left alone."


def test_an_edit_shows_in_the_chat_and_with_an_expiry_is_told_only_with_the_next_turn(shop, chat):
    (order,) = chat.ask("Order", [execute("propose_purchase_order", units={"MUG": 24})], "It waits.").proposals
    edited = shop.edit(order, MUG="36")
    shop.advance_to("2027-11-12")
    assert [each.id for each in chat.shown()] == [order, edited.id] and len(chat.model.requests) == 2
    chat.ask("Well?", "It expired.")
    assert "was expired" in json.dumps(chat.model.requests[-1]) and shop.orders() == []


def test_a_limit_refuses_the_assistant_too_and_names_the_nearest_value(shop, chat):
    shop.set(largest_order=100)
    chat.ask("Order", [execute("propose_purchase_order", units={"MUG": 24})], "Too much.")
    assert "The most allowed is $100.00" in chat.last_heard() and shop.inbox() == []


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (call("list_stockouts", '{"before": "2027-12-25" oops]'), "not one whole JSON object"),
        (call("list_stockouts", before="Christmas"), "YYYY-MM-DD"),
        (call("list_stockouts", {"before": "2027-12-25", "x\0": "y\ud800\0"}), "Extra inputs"),
        (call("search_products", '{"skip": 1e999, "search": 99999999999999999999999}'), "skip: "),
        (call("summarize_sales", start="2027-10-01", end="2027-10-02", group_by="colour"), "'weekday'"),
        (call("execute_tool", name="get_product", arguments="[1]"), "not one whole JSON object"),
        (call("execute_tool", arguments={}), '{\\"name\\"'),
        (call("search_tools"), "query"),
        (call("approve_proposal", id="p1"), "There is no tool"),
        (execute("get_product", sku="MUGG"), 'Did you mean \\"MUG'),
        (execute("get_chain", event_id="x"), "list_events shows"),
    ],
)
def test_a_malformed_call_comes_back_as_an_instruction(chat, wrong, told):
    assert chat.ask("Go", [wrong], "Sorry.").answer == "Sorry."
    assert told in chat.last_heard()


def test_a_tool_that_is_found_can_be_called_with_its_arguments_as_text(chat):
    chat.ask(
        "Who supplies us?",
        [call("search_tools", query="list our suppliers")],
        lambda heard: [call("execute_tool", name=json.loads(heard[-1]["content"])["tools"][0]["name"], arguments="{}")],
        "Three.",
    )
    assert [row["name"] for row in rows(json.loads(chat.last_heard()))] == ["Grocer", "Potter", "Weaver"]


def test_a_model_that_never_stops_is_stopped(shop, chat):
    shop.set(assistant_steps=3)
    reply = chat.ask("Go", *[[call("search_products")] * 10] * 5)
    assert "assistant_steps: 3" in reply.problem and len(chat.model.requests) == 3
    assert chat.model.requests[-1]["tool_choice"] == "none"
    assert sum("error" not in each.details["result"] for each in chat.entries("tool")) == 3 * 8
    shop.set(assistant_steps=12, assistant_tokens=1000)
    assert "assistant_tokens" in chat.ask("Go on").problem and len(chat.model.requests) == 4


def test_the_days_spend_and_tokens_are_capped(shop):
    shop.set(assistant_daily_spend="0.01")
    with ScriptedModel("gpt-4o") as model:
        chat = Chat(shop, model)
        assert "assistant_daily_spend" in chat.ask("Go", *[[call("search_products")]] * 9).problem
        with shop.read() as tx:
            assert Decimal("0.01") <= usage.on_day(tx, "assistant", shop.app.db.clock()).cost < Decimal("0.02")
        shop.set(assistant_daily_spend=5, assistant_daily_tokens=100)
        shop.advance_to("2027-11-07")
        with pytest.raises(Refusal, match="assistant_daily_tokens"):
            chat.ask("Go on")


def test_a_long_conversation_stays_inside_the_context_and_keeps_one_checkpoint(shop, chat):
    shop.set(assistant_context=6000)
    for number in range(12):
        assert chat.ask(f"Question {number} " + "word " * 200, [call("search_products")], "Answer.").problem is None
    last = chat.model.requests[-1]
    assert len(json.dumps(last)) / 3 < 6000 - 1500
    assert "Question 10" in json.dumps(last) and "Question 1 " not in json.dumps(last)
    assert len(chat.entries("question")) == 12
    with shop.read() as tx:
        assert tx.value("SELECT count(*) FROM checkpoints WHERE thread_id LIKE '%%:c%%'") == 1


TURNS = st.lists(
    st.tuples(st.integers(1, 3), st.lists(st.lists(st.integers(0, 3000), min_size=1, max_size=3), max_size=3)),
    min_size=1,
    max_size=5,
)


@given(TURNS, st.integers(50, 4000))
def test_what_is_kept_fits_and_never_parts_a_result_from_its_call(turns, room):
    messages = []
    for questions, steps in turns:
        messages += [AIMessage("Done.")] * bool(messages) + [HumanMessage("Why? " * 9) for _ in range(questions)]
        for sizes in steps:
            ids = [f"{len(messages)}-{each}" for each in range(len(sizes))]
            messages.append(AIMessage("", tool_calls=[{"name": "t", "args": {}, "id": each} for each in ids]))
            messages += [ToolMessage("7" * size, tool_call_id=each) for size, each in zip(sizes, ids, strict=True)]
    kept = memory.fit(messages, room)
    if sum(map(memory.size, messages)) <= room:
        assert kept == messages
    if kept is None:
        assert room < 700
        return
    assert sum(map(memory.size, kept)) <= room and kept[0].type == "human"
    calls = [each["id"] for message in kept if message.type == "ai" for each in message.tool_calls]
    assert calls == [message.tool_call_id for message in kept if message.type == "tool"]


def test_without_a_model_it_says_what_to_do_and_keeps_nothing(shop):
    with pytest.raises(Refusal, match="TMINUS_MODEL"):
        assistant.ask(shop.app, shop.who, "Hello")
    with shop.read() as tx:
        assert conversations.latest(tx, shop.who, 0, 1) == []


def test_a_failing_model_says_what_to_do_spoils_no_approval_and_forgets_nothing(shop, chat):
    reply = chat.ask("Count 5 mugs", [count("MUG", 5)])
    assert "500" in reply.problem and "Set-up" in reply.problem and "sk-secret" not in reply.problem
    assert shop.approve(reply.proposals[0]).status == "approved"
    assert shop.product("MUG")["on_hand"] == "5" and shop.status().failing == []
    assert chat.ask("Hello?", "Back.").answer == "Back."
    assert "was approved" in json.dumps(chat.model.requests[-1])


@pytest.mark.parametrize("text", ["", " \0 ", "x" * 4001])
def test_an_empty_or_endless_question_is_refused(chat, text):
    with pytest.raises(Refusal, match="4,000 characters"):
        chat.ask(text)


def test_a_turn_cut_short_after_a_write_goes_on_and_proposes_nothing_twice(shop, chat, monkeypatch):
    real = Toolbox.call

    def dies(*arguments):
        real(*arguments)
        raise SystemExit

    chat.model.answers += [[count("MUG", 5)]]
    chat.id = assistant.put_question(shop.app, shop.who, "Count").conversation
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Toolbox, "call", dies)
        catch_up(shop.app, shop.id)
    chat.model.answers += ["Done."]
    shop.approve(shop.inbox()[0].id)
    assert len(shop.audit("proposed")) == 1 and chat.entries()[-1].text == "Done."
    assert [each["role"] for each in chat.model.requests[-1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "user",
    ]


def test_what_comes_during_a_turn_gets_the_next_one(shop, chat):
    (proposal,) = chat.ask("Count", [count("MUG", 5)], "It waits.").proposals
    go_on = threading.Event()
    chat.model.answers += [lambda _: go_on.wait(60) and "Slow.", "Both heard."]
    slow = threading.Thread(target=chat.ask, args=["Think"])
    slow.start()
    eventually(lambda: len(chat.model.requests) == 3)
    shop.approve(proposal)
    assistant.put_question(shop.app, shop.who, "Another", chat.id)
    with pytest.raises(Conflict, match="is answering"):
        assistant.delete_conversation(shop.app, shop.who, chat.id)
    go_on.set()
    slow.join()
    catch_up(shop.app, shop.id)
    assert [each.text for each in chat.entries("answer")] == ["It waits.", "Slow.", "Both heard."]
    assert [each["role"] for each in chat.model.requests[-1]["messages"][-3:]] == ["assistant", "user", "user"]


def test_a_deleted_conversation_leaves_its_proposal_and_no_words(shop, chat):
    (proposal,) = chat.ask("Count", [count("MUG", 5)], "It waits.").proposals
    assistant.delete_conversation(shop.app, shop.who, chat.id)
    assert shop.approve(proposal).status == "approved"
    with shop.read() as tx:
        assert not tx.value("SELECT count(*) FROM checkpoint_blobs WHERE thread_id LIKE '%%:c%%'")


def test_another_stores_conversation_is_not_found(chat, empty_shop):
    chat.ask("Hello", "Hello.")
    Chat(empty_shop, chat.model)
    with pytest.raises(NotFound):
        assistant.ask(empty_shop.app, empty_shop.who, "What was said?", chat.id)
    with pytest.raises(Refusal):
        assistant.ask(chat.shop.app, replace(chat.shop.who, right="read"), "Hello")


def test_a_conversation_and_its_trace_are_for_whoever_began_it_and_the_owners(shop, chat):
    ann, bob = (replace(shop.who, person=name, right="decide") for name in ("Ann", "Bob"))
    chat.model.answers += ["The key is plum."]
    begun = assistant.ask(shop.app, ann, "What is the key?").conversation
    with shop.read() as tx:
        for reader, may in ((ann, True), (shop.who, True), (bob, False)):
            assert bool(conversations.latest(tx, reader, 0, 9)) == may
            assert ("plum" in str(activity.read_story(tx, reader, begun))) == may
    with pytest.raises(NotFound):
        assistant.ask(shop.app, bob, "Say that again", begun)


def test_questions_cannot_pile_up_behind_a_slow_model(shop, chat):
    with pytest.raises(Conflict, match="yet to answer"):
        for _ in range(6):
            assistant.put_question(shop.app, shop.who, "Hello?")
    shop.set(margin_floor=11)
