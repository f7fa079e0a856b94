"""Calls that wait at the same moment are answered in one transaction, and none of them can tell."""

import json
import random
from concurrent.futures import wait

import psycopg
import pytest
from shoppers import Local, items, lines, opened

from tminus.db.database import Lock
from tminus.db.shop import carts, events
from tminus.storefront import buying, rounds
from tminus.storefront.calls import Call
from tminus.storefront.line import Line, answer_together


@pytest.fixture
def cups(empty_shop):
    empty_shop.load("sku,title,price,on_hand\nCUP,Cup,10.00,20\nJUG,Jug,25.00,2\nPOT,Tea pot,30.00,0\n")
    return opened(empty_shop, calls_per_minute=1000)


def together(shop, *calls):
    return answer_together(shop.app, shop.id, [Call(agent.shopper, *asked) for agent, *asked in calls])


def timeline(shop, agent):
    with shop.read() as tx:
        return [(each.tool, each.text, each.reason) for each in events.of_cart(tx, agent.shopper.cart_id, 100)]


def test_a_shopper_in_a_crowd_is_told_what_they_would_be_told_alone(cups):
    def any_call():
        sku, units = chance.choice(["CUP", "JUG", "POT", "NONE"]), chance.randint(1, 3)
        return chance.choice(
            [
                ("add_to_cart", {"id": sku, "quantity": units}),
                ("evaluate_shopping_plan", {"items": items({sku: units})}),
                ("check_stock", {"id": sku}),
                ("search_catalog", {"catalog": {"query": sku}}),
                ("prepare_validated_cart", {}),
                ("find_valid_alternatives", {}),
                ("get_cart", {}),
            ]
        )

    chance, twins = random.Random(6), [(Local(cups), Local(cups)) for _ in range(6)]
    for _ in range(8):
        calls = [any_call() for _ in twins]
        answers = together(cups, *((crowded, *call) for (crowded, _), call in zip(twins, calls, strict=True)))
        for (crowded, alone), call, answer in zip(twins, calls, answers, strict=True):
            told = json.dumps(answer.result).replace(crowded.shopper.cart_id, alone.shopper.cart_id)
            assert json.loads(told) == alone.call(*call)
    assert all(timeline(cups, crowded) == timeline(cups, alone) != [] for crowded, alone in twins)
    with cups.read() as tx:
        (turns,) = zip(*tx.rows("SELECT count(*) FROM turns GROUP BY run_id"), strict=True)
        assert len(turns) == 12 and all(turns.count(each) % 2 == 0 for each in turns)


def test_each_of_one_shoppers_calls_sees_the_one_before(cups):
    line, agents = Line(cups.app), [Local(cups) for _ in range(3)]
    wait([line.join(Call(each.shopper, "add_to_cart", {"id": "CUP"})) for _ in range(7) for each in agents])
    assert [each.cart() for each in agents] == [{"Cup": 7}] * 3


def test_a_call_that_fails_takes_nothing_from_the_others(cups, monkeypatch):
    def failing(trip, item, quantity, real=buying.try_line):
        return 1 / 0 if item.sku == "JUG" else real(trip, item, quantity)

    monkeypatch.setattr(buying, "try_line", failing)
    line, asked = Line(cups.app), [(Local(cups), sku) for sku in ["CUP", "CUP", "JUG", "CUP"] * 2]
    answers = [line.join(Call(agent.shopper, "add_to_cart", {"id": sku})) for agent, sku in asked]
    assert [each.result().reason for each in answers] == [None, None, "SHOP_ERROR", None] * 2
    assert [agent.cart() for agent, _ in asked] == [{"Cup": 1}, {"Cup": 1}, {}, {"Cup": 1}] * 2


def test_a_call_that_would_wait_or_that_names_another_cart_is_left_to_a_round_of_its_own(cups):
    busy, free, naming, reserving = (Local(cups) for _ in range(4))
    with cups.write() as tx:
        carts.lock(tx, busy.shopper.cart_id)
        tx.lock(Lock.SHOP)
        answers = together(
            cups,
            (busy, "add_to_cart", {"id": "CUP"}),
            (free, "add_to_cart", {"id": "CUP"}),
            (naming, "add_to_cart", {"id": "CUP", "cart_id": free.shopper.cart_id}),
            (reserving, "reserve_item", {"id": "CUP"}),
        )
    assert [each is not None for each in answers] == [False, True, False, False]


def test_the_last_units_go_to_the_first_in_a_round_and_the_rest_see_them_gone(cups):
    asked = [("check_stock", {"id": "JUG"}), *[("reserve_item", {"id": "JUG"})] * 3, ("check_stock", {"id": "JUG"})]
    answers = together(cups, *((Local(cups), *call) for call in asked))
    assert [each.reason for each in answers] == [None, None, None, "OUT_OF_STOCK", "OUT_OF_STOCK"]


def test_an_address_past_its_carts_for_the_day_holds_nothing_and_holds_up_nobody(cups, monkeypatch):
    monkeypatch.setattr(rounds, "CARTS_AT_AN_ADDRESS", 1)
    (first := Local(cups, "one address"))("create_cart", cart=lines(CUP=1))
    answers = together(
        cups,
        (Local(cups, "one address"), "reserve_item", {"id": "JUG"}),
        (first, "create_checkout", {"checkout": lines(JUG=1)}),
        (Local(cups), "check_stock", {"id": "JUG"}),
    )
    assert answers[:2] == [None, None] and answers[2].result["left"] == 2


def test_a_round_whose_commit_is_in_doubt_is_not_made_again(cups, monkeypatch):
    def committed_unheard(self, real=rounds.Round.write):
        real(self)
        self.tx.conn.pgconn.exec_(b"COMMIT; BEGIN")
        raise psycopg.OperationalError("The connection was lost.")

    agent = Local(cups)
    with monkeypatch.context() as patch:
        patch.setattr(rounds.Round, "write", committed_unheard)
        answer = Line(cups.app).join(Call(agent.shopper, "add_to_cart", {"id": "CUP"})).result()
    assert (answer.reason, agent.cart()) == ("SHOP_ERROR", {"Cup": 1})


def test_a_call_that_leaves_its_round_counts_once_against_the_rate(cups):
    line, agent, other = Line(opened(cups, calls_per_minute=4).app), Local(cups), Local(cups)
    other("add_to_cart", id="CUP")
    call = Call(agent.shopper, "get_cart", {"id": other.shopper.cart_id})
    assert [line.join(call).result().reason for _ in range(5)] == [None] * 4 + ["RATE_LIMITED"]
