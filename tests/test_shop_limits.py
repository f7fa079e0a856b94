"""Where the shop meets the rest of the store: its stock, its limits, Stop, erasure and its connections."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from shop import Clock, Shop
from shoppers import DETAILS, Local, items, opened

from tminus.actions import stopping, storefront
from tminus.app import open_app
from tminus.config import Config
from tminus.db import turns
from tminus.db.shop import events, shoppers
from tminus.domain.refusal import Conflict, Refusal
from tminus.storefront import browsing, rounds, trip
from tminus.tools.evidence import get_outlook
from tminus.tracing.export import expire_all
from tminus.web.server import create_web


@pytest.fixture
def cups(empty_shop):
    empty_shop.load("sku,title,price,cost,on_hand,allergens\nCUP,Cup,10.00,6.00,20,almonds\n")
    return opened(empty_shop, low_stock=50)


def left(shop):
    return Local(shop)("check_stock", id="CUP").get("left", 0)


def quoted(shop, units=12):
    agent = Local(shop)
    agent.page.set_details(DETAILS)
    agent("evaluate_shopping_plan", items=items({"CUP": units}), customisation="A logo")
    agent("request_quote")
    return agent


def test_an_order_is_looked_up_with_no_connection_in_hand(cups, monkeypatch):
    def spying(app, *asked, real=browsing.order_status):
        with app.db.connection() as conn:
            sql = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction' "
            in_hand.append(conn.execute(f"{sql}AND datname = current_database()").fetchone()[0])
        return real(app, *asked)

    in_hand, agent = [], Local(cups)
    monkeypatch.setattr(browsing, "order_status", spying)
    agent("get_order_status", number="1", email="a@example.com")
    assert in_hand == [0]
    with ThreadPoolExecutor(40) as pool:
        said = pool.map(lambda _: agent("get_order_status", number="1", email="a@example.com")["reason"], range(40))
    assert sorted(said) == ["NOT_FOUND"] * 9 + ["RATE_LIMITED"] * 31


def test_what_has_sold_is_not_sold_again_and_a_hand_over_counts_once(cups):
    Local(cups).order(CUP=8)
    storefront.close_order(cups.app, cups.who, "S1001", cancel=False)
    cups.advance_to("2027-11-06")
    assert left(cups) == 12
    cups.load("date,sku,quantity\n2027-11-05,CUP,11\n")
    with cups.read() as tx:
        assert get_outlook(tx, tx.today).stock[0] == left(cups) == 9
    cups.load("sku,on_hand\nCUP,7\n")
    assert left(cups) == 7


@pytest.mark.parametrize(
    "note", ["I am allergic to almonds", "Severe peanut and walnut allergy", "No cashews", "Allergies: tree nuts"]
)
def test_an_allergy_in_a_note_rules_out_its_whole_allergen(cups, note):
    agent = Local(cups)
    agent.page.set_notes(note)
    assert agent("add_to_cart", id="CUP")["reason"] == "DIETARY_CONFLICT"


def test_a_reserved_unit_is_not_reserved_again_inside_a_bundle(cups):
    cups.load("sku,on_hand\nCUP,2\n", "sku,title,price,contains\nBOX,Box,12.00,CUP x 1\n")
    first, second = Local(cups), Local(cups)
    assert first("reserve_item", id="CUP")["reserved"] and second("reserve_item", id="CUP")["reserved"]
    assert second("reserve_item", id="BOX")["reason"] == "OUT_OF_STOCK" and first("add_to_cart", id="CUP")["added"]


def test_one_unpaid_order_cannot_empty_the_shelves(cups):
    cups.load("sku,price,on_hand\nCUP,1.00,9\n" + "".join(f"S{number},1.00,1\n" for number in range(6)))
    for wanted in ({"CUP": 9}, {f"S{number}": 1 for number in range(6)}):
        with pytest.raises(Refusal, match="too much of the stock"):
            Local(cups).order(**wanted)
    Local(cups).order(CUP=4, S0=1)


def test_a_quote_starts_from_the_regular_price_and_keeps_to_the_stores_limits(shop):
    opened(shop).add_event()
    shop.approve_until("2027-11-27")
    agent = Local(shop)
    agent("evaluate_shopping_plan", items=items({"RUG": 1}), customisation="Initials")
    agent("request_quote")
    (waiting,) = shop.inbox("quote")
    assert (shop.price("RUG"), shop.show(waiting.id).lines[0]["unit_price"]) == ("80.00", "100.00")
    with pytest.raises(Refusal, match=r"the lowest allowed is \$50.00"):
        shop.edit(waiting.id, RUG="49")


def test_two_quotes_cannot_both_take_the_same_stock(cups):
    first, second = quoted(cups), quoted(cups)
    for each in cups.inbox("quote"):
        cups.approve(each.id)
    first.answer()
    with pytest.raises(Conflict, match="no longer be had as quoted"):
        second.answer()


def test_a_look_is_no_demand_and_what_has_long_not_sold_is_only_listed(shop):
    shop.load(
        "sku,title,price,cost,on_hand,supplier\nOLD,Old,30.00,9.00,0,Potter\n", "date,sku,quantity\n2027-01-05,OLD,3\n"
    )
    agent = Local(opened(shop))
    agent("check_stock", id="OLD")
    with shop.read() as tx:
        assert events.refused_demand(tx) == {}
    agent("add_to_cart", id="OLD", quantity=2)
    shop.add_event()
    order = shop.reach("purchase_order")
    assert ["asked for 2" in each["why"] for each in order.left_out if each["sku"] == "OLD"] == [True]


def test_a_large_count_cannot_be_found_by_asking_for_more_and_more(shop):
    agent = Local(opened(shop))
    enough, too_many = (agent("check_stock", id="MUG", quantity=units) for units in (230, 231))
    assert (enough["available"], enough["reasons"]) == (too_many["available"], too_many["reasons"])


def test_every_request_counts_against_its_address_and_so_does_every_cart(cups, monkeypatch):
    monkeypatch.setattr(rounds, "CARTS_AT_AN_ADDRESS", 2)
    crowd = [Local(cups, "one address") for _ in range(3)]
    assert [each("add_to_cart", id="CUP").get("reason") for each in (*crowd, crowd[0])] == [
        None,
        None,
        "RATE_LIMITED",
        None,
    ]
    page = TestClient(create_web(opened(cups, calls_per_minute=1).app))
    page.get(f"/shop/{cups.id}")
    assert [page.post(f"/shop/{cups.id}/reveal").is_success for _ in range(25)] == [True] * 24 + [False]


def test_the_past_of_carts_goes_with_the_shoppers_turns(cups):
    Local(cups)("add_to_cart", id="CUP")
    with cups.write() as tx:
        tx.run("UPDATE row_changes SET at = at - interval '3 hours'")
        tx.run("UPDATE turns SET (kind, began) = ('assistant', began - interval '9 hours')")
        assert "carts" in tx.column("SELECT relation FROM row_changes")
        turns.expire(tx)
        assert "carts" not in tx.column("SELECT relation FROM row_changes")


def test_a_closed_shop_forgets_its_old_carts_too(database_url, tmp_path):
    clock = Clock("2027-11-05T08:00Z")
    with open_app(Config(home=tmp_path, database_url=database_url), clock) as app:
        shop = Shop(app, tmp_path)
        Local(opened(shop)).page.set_notes("Diabetic")
        storefront.set_open(app, shop.who, False)
        for days, kept in ((29, 2), (2, 0)):
            clock.now += timedelta(days)
            expire_all(app)
            with shop.read() as tx:
                assert tx.value("SELECT (SELECT count(*) FROM carts) + (SELECT count(*) FROM shop_events)") == kept


def test_erasing_a_shopper_finds_their_later_carts(cups):
    page = Local(cups).page
    page.set_details(DETAILS), page.set_notes("Diabetic")
    page.start_again(trip.new_key()), page.join(trip.new_key())
    Local(cups)("add_to_cart", id="CUP")
    with cups.write() as tx:
        shoppers.erase(tx, DETAILS["email"])
        assert ["Diabetic" in each for each in tx.column("SELECT state::text FROM carts")] == [False]


def test_a_stopped_store_takes_no_order_and_gives_no_quote(cups):
    asking, buying = quoted(cups), Local(cups)
    stopping.stop_store(cups.app, cups.who)
    cups.approve(cups.inbox("quote")[0].id)
    with pytest.raises(Refusal, match="not taking orders"):
        buying.order(CUP=1)
    assert asking("get_cart")["quotes"][0]["price"] is None and asking.asks() == []
    stopping.resume_store(cups.app, cups.who)
    assert "S1001" in buying.answer()[0] and asking("get_cart")["quotes"][0]["price"] == "120.00"
