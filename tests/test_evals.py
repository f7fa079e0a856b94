import csv
import json
import os
import re

import pytest
from chatting import Chat
from model_server import ScriptedModel, call
from shop import PRODUCTS, Shop, day, steady_sales
from shoppers import DETAILS, Local, items, lines, opened, small_shop
from terminal import Terminal
from test_order_status import ORDERS
from test_outside_tools import here, there  # noqa: F401
from trace_receivers import Receiver

from tminus.actions import activity, outside_tools
from tminus.actions.order_status import answer_message
from tminus.assistant import prompt
from tminus.db import mail, stories
from tminus.domain import needs
from tminus.domain.refusal import Refusal
from tminus.domain.traces import shoppers_run
from tminus.evals import cases, datasets, grading, results, winding
from tminus.evals.freezing import freeze
from tminus.evals.results import Result, Results
from tminus.evals.suite import replayer
from tminus.storefront import assistant as shop_assistant
from tminus.storefront.calls import Call
from tminus.storefront.line import answer_together


@pytest.fixture(scope="module")
def scratch(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", os.environ.copy())
        with replayer(server.db.address(), tmp_path_factory.mktemp("scratch")) as replay_file:
            os.environ["TMINUS_ALLOW_PRIVATE"] = "127.0.0.1"
            os.environ["TMINUS_ALLOWED_HOSTS"] = "testserver"
            yield replay_file


@pytest.fixture
def replay(scratch, tmp_path):
    def replay_case(case):
        cases.write(case, tmp_path / "case.json")
        return scratch("case", tmp_path / "case.json")

    return replay_case


def frozen(shop, named, **options):
    return freeze(shop.app, shop.id, named, **options)


def last_run(shop):
    with shop.read() as tx:
        return stories.latest(tx, 1)[0].id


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


def test_commands_replay_and_compare_and_reach_nothing_real(chat, new_home, tmp_path, mailbox):
    home, shop, folder = new_home, chat.shop, tmp_path / "cases"
    shop.add_event()
    shop.approve(shop.reach("purchase_order").id)
    cases.write(frozen(shop, shop.event), folder / "chain.json")
    chat.ask("Hello", "Hello.")
    cases.write(frozen(shop, chat.id), folder / "assistant.json")
    home.env |= {"TMINUS_DATABASE_URL": shop.app.db.address()}
    (folder / "cut.json").write_text((folder / "chain.json").read_text()[:500])

    with Receiver() as outside:
        home.env |= {"TMINUS_SMTP_URL": mailbox.url, "LANGSMITH_TRACING": "true", "TMINUS_MODEL": "gpt-4o"}
        home.env |= dict.fromkeys(("LANGSMITH_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT", "OPENAI_BASE_URL"), outside.url)
        ran = home.attempt("eval", "run", folder, "--json")
    found = json.loads(ran.stdout)
    assert (ran.returncode, found["cases"], found["passed"], found["failed"]) == (1, 3, 2, 1)
    assert "cut.json is not JSON" in found["results"][2]["why"][0]
    assert not outside.headers and not mailbox.received and not (home.folder / "postgres").exists()

    found["results"][1]["status"] = "stale"
    (worse := tmp_path / "worse.json").write_text(json.dumps(found), encoding="utf-16")
    compared = home.attempt("eval", "compare", "run-1", worse)
    assert compared.returncode == 1 and "Broke:\n  stale   chain" in compared.stdout
    assert home.json("eval", "compare", worse, "run-1")["fixed"][0]["case"] == "chain"


def test_a_live_model_is_graded_and_its_answers_mend_a_stale_recording(chat, server, replay, tmp_path, monkeypatch):
    chat.ask("How many mugs?", [call("search_products", search="mug")], "You have 230.")
    cases.write(frozen(chat.shop, chat.id), path := tmp_path / "asked.json")
    monkeypatch.setattr(prompt, "INSTRUCTIONS", "Be brief.")
    assert replay(cases.read_case(path)[0]).status == "stale"
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", os.environ | {"TMINUS_MODEL": "gpt-4o", "OPENAI_BASE_URL": chat.model.url})
        with replayer(server.db.address(), tmp_path, live=True, record=True) as live:
            chat.model.answers += ["About 500.", [call("search_products", search="mug")], "230 mugs are in stock."]
            guessed, looked = live("asked", path), live("asked", path)
    assert {"must call search_products", "must not invent the figure 500"} < {each[17:] for each in guessed.why}
    assert looked.status == "passed" and looked.spend.known_cost > 0
    assert replay(cases.read_case(path)[0]).status == "passed"


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda case: case["steps"][0].update(do="fly"), 'No step can do "fly"'),
        (lambda case: case["steps"][0].update(must=[], must_not=[]), "could never fail"),
        (lambda case: case["steps"][0].update(mustnot=[]), "steps.0.mustnot"),
        (lambda case: case.update(shop="elsewhere"), "shops/elsewhere.json"),
        (lambda case: case["shop"].update(timezone="Mars"), "Mars"),
        (lambda case: case["shop"]["setup"].update(settings={"margin_floor": "x"}), "margin_floor"),
        (lambda case: case["shop"]["tables"].update(services={"rows": [[]]}), 'rows of "services"'),
        (lambda case: case["shop"]["tables"]["products"]["all"].update({"x;--": 1}), 'no column "x;--"'),
        (lambda case: case["shop"]["tables"]["products"]["all"].update(status="\0"), "do not fit"),
        (lambda case: case["shop"]["tables"]["products"]["rows"][0].pop(), "one value for each column"),
    ],
)
def test_a_damaged_case_is_named_with_its_fault(spoil, said, small_case, scratch, tmp_path):
    case = json.loads(small_case)
    spoil(case)
    (tmp_path / "odd.json").write_text(json.dumps(case))
    result = scratch("odd", tmp_path / "odd.json")
    assert result.status == "damaged" and "odd.json" in result.why[0] and said in result.why[0]


@pytest.fixture(scope="module")
def small_case(server, tmp_path_factory):
    shop = Shop(server, tmp_path_factory.mktemp("small"))
    shop.load(PRODUCTS)
    answer_message(server, shop.id, "Where is my order?")
    return cases.as_text(frozen(shop, last_run(shop)))


def test_cases_go_to_langsmith_and_come_back(small_case, server, tmp_path, monkeypatch):
    (tmp_path / "out" / "orders").mkdir(parents=True)
    (tmp_path / "out" / "orders" / "where.json").write_text(small_case)
    with Receiver() as langsmith:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", langsmith.url)
        monkeypatch.setenv("LANGSMITH_API_KEY", "key")
        for _ in range(2):
            assert Terminal(server).json("eval", "push", "Ours", tmp_path / "out") == {"cases": 1, "left_out": []}
        (example,) = langsmith.examples.values()
        assert "answer outcome=incomplete" in example["outputs"]["steps"][0]["must"]
        assert Terminal(server).run("eval", "pull", "Ours", tmp_path / "in").startswith("1 case in")
        assert (tmp_path / "in" / "orders" / "where.json").read_text() == small_case
        example["outputs"]["steps"][0]["must"] = ["answer outcome=found"]
        assert "differs" in datasets.pull("Ours", tmp_path / "in").left_out[0]
        example["metadata"]["name"] = "../../escaped"
        datasets.pull("Ours", tmp_path / "in")
        assert (tmp_path / "in" / f"{example['id']}.json").exists()
        with pytest.raises(Refusal, match="no such data set"):
            datasets.pull("Theirs", tmp_path / "in")


def ran(name, statuses, model=None, ms=10):
    found = [
        Result(case=f"c{at}", status="passed" if each == "+" else "failed", ms=ms) for at, each in enumerate(statuses)
    ]
    counts = {
        "cases": len(found),
        "passed": statuses.count("+"),
        "failed": statuses.count("-"),
        "stale": 0,
        "damaged": 0,
    }
    return Results(name=name, model=model, seconds=1, results=found, **counts)


def test_a_difference_is_noise_only_with_a_live_model_and_few_cases(browser):
    assert results.compare(ran("a", "++-"), ran("b", "+-+")).more_than_noise
    assert results.compare(ran("a", "++"), ran("b", "+")).regression
    few = results.compare(ran("a", "++++-", "m"), ran("b", "--+++", "m", ms=11))
    assert (few.regression, few.more_than_noise, few.p_value) == (True, False, 1)
    before, after = ran("a", "+" * 9 + "-", "m"), ran("b", "-" * 9 + "+", "m")
    assert results.compare(before, after).p_value == 22 / 1024
    assert "more than noise" in results.compare(before, ran("c", "+" * 9, ms=20)).latency
    page = browser.post("/evals/compare", files={"a": before.model_dump_json(), "b": after.model_dump_json()}).text
    assert "9 broke and 1 fixed" in page and "p = 0.021" in page
    assert browser.post("/evals/compare", files={"a": b"\xff", "b": b"{}"}).status_code == 422


def test_a_star_stands_for_any_text_and_nothing_else_is_special():
    assert grading.matches('a*=["x?"]*', 'answer\ncodes=["x?"]')
    assert not any(grading.matches(pattern, "say x") for pattern in ("say ?", "say [x]", "Say *", "say"))
