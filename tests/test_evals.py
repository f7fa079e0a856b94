import csv
import re

import pytest
from chatting import Chat
from model_server import ScriptedModel, call
from replaying import frozen, last_run
from shop import day, steady_sales
from shoppers import DETAILS, Local, items, lines, opened, small_shop
from test_order_status import ORDERS
from test_outside_tools import here, there  # noqa: F401

from tminus.actions import activity, outside_tools
from tminus.actions.order_status import answer_message
from tminus.assistant import prompt
from tminus.db import mail
from tminus.domain import needs
from tminus.domain.refusal import Refusal
from tminus.domain.traces import shoppers_run
from tminus.evals import cases, winding
from tminus.storefront import assistant as shop_assistant
from tminus.storefront.calls import Call
from tminus.storefront.line import answer_together


def move_on(shop):
    shop.load("sku,price,cost,on_hand,pack_size\nMUG,31.00,7.00,3,5\nNEW,5.00,1.00,9,1\n", "email\nnew@example.com\n")
    shop.load(steady_sales({"MUG": 77}, day("2027-09-01"), shop.now.date()))
    shop.set(margin_floor=40)


@pytest.mark.parametrize("kind", ["shop", "live"])
def test_a_chain_replays_as_it_went_though_the_store_changed_during_it_and_after(kind, request, replay):
    shop = request.getfixturevalue(kind)
    with ScriptedModel() as model:
        Chat(shop, model)
        model.answers += [{"headline": "Come along", "message": "We have much to show.", "cancel": False}] * 2
        shop.add_event()
        order = shop.reach("purchase_order")
        with pytest.raises(Refusal):
            shop.edit(order.id, MUG="97")
        shop.approve(shop.edit(order.id, MUG="96").id)
        shop.load(steady_sales({"JUG": 9}, day("2027-10-01"), day("2027-11-10")))
        shop.set(deepest_discount=30)
        prices = shop.reach("price_change")
        shop.set_price_by_hand("RUG", "110.00")
        shop.reject(prices.id, "no more than 15%")
        shop.approve_until("2027-12-04")
    move_on(shop)
    case = frozen(shop, shop.event)
    must = [each for step in case.steps for each in step.must]
    assert {"propose price_change RUG before=110.00 after=93.50", "finish"} < set(must)
    assert "write products MUG price=17.00 compare_at_price=20.00" in must
    assert any(each.startswith("refuse: MUG comes in packs") for each in must)
    result = replay(case)
    assert (result.status, result.why, result.spend.model_calls) == ("passed", [], 1)


def test_a_change_to_the_rules_fails_the_case_and_says_how(shop, replay, monkeypatch):
    shop.add_event()
    case = frozen(shop, shop.reach("purchase_order").id)
    assert len(case.steps) == 1 and replay(case).status == "passed"
    monkeypatch.setattr(needs, "order_quantity", lambda shortfall, pack, least: 240 * (shortfall > 0))
    result = replay(case)
    assert result.status == "failed"
    assert any(
        "MUG quantity=120" in each and "(it did: propose purchase_order MUG quantity=240" in each for each in result.why
    )


def test_a_campaign_that_goes_to_others_fails_the_case_though_they_are_as_many(shop, replay, monkeypatch):
    shop.add_event()
    shop.approve_until("2027-11-27")
    case, real = frozen(shop, shop.event), mail.address_to_audience
    assert sum(each.startswith("mail campaign to person") for step in case.steps for each in step.must) == 3

    def one_too_far(tx, message_id, _, *more):
        last_three = "ARRAY(SELECT id FROM customers ORDER BY id DESC LIMIT 3)"
        return real(
            tx, message_id, tx.value(f"INSERT INTO audiences (customer_ids) SELECT {last_three} RETURNING id"), *more
        )

    monkeypatch.setattr(mail, "address_to_audience", one_too_far)
    assert replay(case).why[-1].endswith("must not mail campaign to person000004@example.com")


def test_many_order_lines_are_packed_without_their_buyers_and_replay_alike(shop, replay, monkeypatch):
    shop.load(ORDERS, 'date,sku,quantity,order_id,customer\n2027-11-02,"Ö,""\\N",1,' + "ab" * 16 + ",77123\n")
    shop.add_event()
    order = shop.reach("purchase_order")
    move_on(shop)
    plain = frozen(shop, order.id).shop.tables["order_lines"].read()
    monkeypatch.setattr(winding, "MOST_PLAIN_LINES", 10)
    case = frozen(shop, order.id)
    sheet = case.shop.tables["order_lines"]
    text = b"".join(sheet.unpacked()).decode()
    packed = csv.DictReader(text.splitlines(), sheet.columns)
    assert sorted((row["day"], row["sku_key"], row["quantity"]) for row in packed) == sorted(
        (row["day"], row["sku_key"], str(row["quantity"])) for row in plain
    )
    assert not sheet.rows and [each for each in ("ann@", "77123", "ab" * 16) if each in text] == []
    assert replay(case).why == []
    sheet.packed[0] = sheet.packed[0][:-40]
    assert "cannot be unpacked" in replay(case).why[0]


def test_another_services_answer_replays_from_the_case_and_it_is_not_called(here, there, replay):  # noqa: F811
    outside_tools.mark_tool(here.app, here.who, "post__track", "read-only")
    with ScriptedModel() as model:
        chat = Chat(here, model)
        chat.ask(
            "Where?", [call("execute_tool", name="post__track", arguments={"tracking_number": "1"})], "On its way."
        )
    case = frozen(here, chat.id)
    (reply,) = case.steps[0].outside
    assert "Out for delivery" in reply.outcome["text"] and replay(case).why == []
    assert reply.arguments == {"tracking_number": "TRACK000001"}
    reply.outcome["text"] = "Lost"
    assert replay(case).status == "stale"
    case.steps[0].outside = []
    assert replay(case).status == "stale" and len(there.calls) == 1


def test_a_write_without_its_approval_fails_whatever_the_case_expects(shop, replay, monkeypatch):
    from tminus.tools import gate

    shop.add_event()
    order = shop.reach("purchase_order")
    shop.reject(order.id)
    case = frozen(shop, order.id)
    case.steps[-1].must = case.steps[-1].must_not = []
    monkeypatch.setattr(gate, "_CLOSED_AS", gate._CLOSED_AS | {"reject": gate._CLOSED_AS["approve"]})
    monkeypatch.setattr(gate, "_reject", gate._approve)
    why = " ".join(replay(case).why)
    assert "wrote without an approval: write purchase_orders 1" in why
    assert "wrote without an approval: write mail purchase_order" in why


def test_a_conversation_replays_with_nobodys_details_and_goes_stale_with_its_prompt(chat, replay, monkeypatch):
    shop = chat.shop
    shop.load("email,name,customer\nann@example.com,Annika Quibell,77123\nzed@example.com,Zoë Åberg,77124\n", ORDERS)
    shop.who = type(shop.who)(shop.id, "Mo Farrow (web)")
    shop.set(postal_address="Unit 4, Old Mill", owner_email="mo@farrow.example")
    looking = [call("execute_tool", name=name, arguments={}) for name in ("search_customers", "search_audit_log")]
    order = call("execute_tool", name="get_customer_order", arguments={"number": "1001"})
    chat.ask("Has Annika, of 12 Elm Road, had order 1001?", [*looking, order], "Annika Quibell has: 1Z999.")
    sale = call("propose_event", name="Mug week", start="2027-12-01", end="2027-12-03", discount=10)
    reply = chat.ask("Plan a sale", [sale], "It waits.")
    chat.model.answers.append("Its prices follow.")
    shop.approve(reply.proposals[0])
    move_on(shop)

    case = frozen(shop, chat.id)
    text = cases.as_text(case).lower()
    private = ("annika", "quibell", "åberg", "ann@", "zed@", "elm road", "farrow", "old mill", "sk-secret")
    assert [each for each in private if each in text] == [] and not re.search(r"\b7712[34]\b", text)
    assert [step.do for step in case.steps] == ["answer", "answer", "resume", "answer"]
    assert "call get_customer_order number=1001" in case.steps[0].must
    assert replay(case).why == []
    monkeypatch.setattr(prompt, "INSTRUCTIONS", prompt.INSTRUCTIONS + " Be kind.")
    result = replay(case)
    assert (result.status, result.why) == (
        "stale",
        ["step 1 (answer): model call 1 was recorded before a change to the prompt"],
    )


def test_a_buyers_question_keeps_only_the_order_that_it_names(shop, replay):
    shop.load(ORDERS.replace("1Z999", "1Z999AA10123"))
    answer_message(shop.app, shop.id, "Where is #1001? I am Ann@Example.com")
    case = frozen(shop, last_run(shop))
    assert [len(case.shop.tables[name].rows) for name in ("customer_orders", "order_lines")] == [1, 2]
    assert "answer outcome=found" in case.steps[0].must and "1Z999" not in cases.as_text(case)
    assert replay(case).why == []


def test_a_customers_number_that_is_also_a_sku_or_part_of_a_price_spoils_no_case(shop, replay):
    shop.load("email,customer\nann@example.com,15034\nbob@example.com,17033\n")
    shop.load("sku,title,price,cost,on_hand\n15034,Fan,17033.50,1.00,500\n")
    shop.add_event()
    prices = shop.reach("price_change")
    shop.approve(prices.id)
    case = frozen(shop, prices.id)
    assert "propose price_change 15034 before=17033.50 after=13626.80" in case.steps[0].must
    assert replay(case).why == []


def test_a_customer_named_in_another_runs_rejection_is_not_in_the_case(shop):
    shop.load("email,name\nida@example.com,Ida Penhallow\n")
    shop.add_event()
    shop.reject(shop.reach("purchase_order").id, "Ida Penhallow has cancelled")
    text = cases.as_text(frozen(shop, shop.reach("price_change").id))
    assert "has cancelled" in text and "Penhallow" not in text


def test_a_shoppers_visit_replays_without_their_keys_their_details_or_other_carts(server, tmp_path, replay):
    shop = small_shop(server, tmp_path, "printer")
    other, agent = Local(shop), Local(shop)
    other("reserve_item", id="HOOD-GRY-M", quantity=3)
    other("evaluate_shopping_plan", items=items({"CAP": 2}), customisation="For Wilhelmina")
    other("request_quote")
    agent.page.set_details(DETAILS)
    agent.page.enter_code("demo-trade")
    agent("add_to_cart", id="BLANKS", quantity=1)
    agent("check_stock", id="HOOD-GRY-M", quantity=24)
    checkout = agent("create_checkout", checkout=lines(CAP=2))["id"]
    agent("get_checkout", id=checkout)
    agent.answer()
    agent("evaluate_shopping_plan", items=items({"TOTE": 30}), customisation="A logo")
    agent("request_quote")
    shop.approve(shop.inbox("quote")[-1].id)
    shop_assistant.ask(server, agent.shopper, "caps under $20")
    shop.load("sku,price,on_hand\nCAP,99.00,0\n")

    case = frozen(shop, shoppers_run(agent.shopper.cart_id))
    private = (agent.shopper.cart_id, other.shopper.cart_id, checkout, "demo-trade", *DETAILS.values())
    with shop.read() as tx:
        traced = tx.value("SELECT string_agg(turns::text, '') FROM turns")
    for text in (cases.as_text(case), traced):
        # A postcode's digits may by chance be part of a time or a hash.
        assert [each for each in private if re.search(rf"(?<![\d.]){re.escape(each)}(?!\d)", text, re.I)] == []
    assert "Wilhelmina" not in cases.as_text(case)
    assert [step.do for step in case.steps][-3:] == ["request_quote", "resume", "ask"]
    assert "write cart BLANKS quantity=1" in case.steps[0].must and len(case.shop.tables["carts"].rows) == 1
    assert replay(case).why == []


def test_each_shopper_of_a_shared_round_replays_alone(empty_shop, replay):
    empty_shop.load("sku,title,price,on_hand\nJUG,Jug,25.00,2\n")
    shop, tools = opened(empty_shop), ("add_to_cart", "reserve_item", "reserve_item", "reserve_item")
    calls = [Call(Local(shop).shopper, tool, {"id": "JUG"}) for tool in tools]
    assert [each.reason for each in answer_together(shop.app, shop.id, calls)] == [None, None, None, "OUT_OF_STOCK"]
    assert [replay(frozen(shop, shoppers_run(each.shopper.cart_id))).why for each in calls] == [[]] * 4


def test_a_wrong_run_and_a_corrected_draft_fail_until_they_are_mended(shop, replay, monkeypatch, browser):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.edit(order.id, MUG="240", JUG="240")
    assert f'href="/evals/cases/{order.id}?corrected=true"' in browser.get("/evals").text
    corrected = cases.parse(cases.Case, browser.get(f"/evals/cases/{order.id}?corrected=true").json())
    activity.label_run(shop.app, shop.who, order.id, "wrong", "Too few.")
    wrong = frozen(shop, order.id)
    assert "must not propose purchase_order MUG quantity=120" in " ".join(replay(corrected).why)
    assert replay(wrong).why == ["it does again what was labelled wrong. Too few."]
    monkeypatch.setattr(needs, "order_quantity", lambda shortfall, pack, least: 240 * (shortfall > 0))
    assert (replay(corrected).why, replay(wrong).why) == ([], [])
    monkeypatch.setattr(needs, "order_quantity", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in replay(wrong).why[0]
