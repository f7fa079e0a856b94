"""Whole folders of cases: running and comparing them, damaged files, and LangSmith."""

import json
import os

import pytest
from model_server import call
from replaying import frozen, last_run
from shop import PRODUCTS, Shop
from terminal import Terminal
from trace_receivers import Receiver

from tminus.actions.order_status import answer_message
from tminus.assistant import prompt
from tminus.domain.refusal import Refusal
from tminus.evals import cases, datasets, grading, results
from tminus.evals.results import Result, Results
from tminus.evals.suite import replayer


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
