"""The rules engine and the search, with no database."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tminus.domain.money import Currency
from tminus.domain.refusal import Refusal
from tminus.domain.shopping.cart import Plan, Profile
from tminus.domain.shopping.diet import ruled_out
from tminus.domain.shopping.engine import Given, decide
from tminus.domain.shopping.listing import Item, Listing, Stock
from tminus.domain.shopping.rules import COLLECTION, Delivery, ShopRules
from tminus.domain.shopping.search import Index

FRIDAY = date(2027, 11, 5)
VAN = Delivery.read({"delivery_method": "Van", "areas": "N1, 100", "days": "1", "weekdays": "Mon-Fri", "fee": "4"})


def item(key=1, price="10.00", regular=None, parts=None, title="Soup", **listing):
    prices = Decimal(price), Decimal(regular or price)
    return Item(key, f"S{key}", title, *prices, None, Listing.read(listing), parts or ((key, 1),))


def shop(*items, stock=None, deliveries=(COLLECTION,), rules=None, **shopper):
    counts = {part: stock or Stock(100, FRIDAY) for each in items for part, _ in each.parts}
    by_id = {each.id: each for each in items}
    return Given(FRIDAY, Currency("USD"), ShopRules.read(rules or {}), deliveries, by_id, counts, Profile(**shopper))


@pytest.mark.parametrize(
    ("given", "plan", "verdict", "reasons"),
    [
        (shop(item()), {}, "valid", []),
        (shop(item(), stock=Stock(None, None)), {}, "valid", []),
        (shop(item(), stock=Stock(5, FRIDAY)), {}, "valid", ["LOW_STOCK informative"]),
        (shop(item(), stock=Stock(-3, FRIDAY)), {}, "blocked", ["OUT_OF_STOCK blocking"]),
        (shop(item(), stock=Stock(9, FRIDAY, held=8)), {}, "blocked", ["OUT_OF_STOCK blocking"]),
        (shop(item(), stock=Stock(9, date(2027, 10, 6))), {}, "valid", []),
        (shop(item(), stock=Stock(9, date(2027, 10, 5))), {}, "blocked", ["STOCK_STALE blocking"]),
        (replace(shop(item()), lapsed={1}), {}, "valid", ["RESERVATION_EXPIRED informative"]),
        (shop(item(), budget=20), {}, "valid", []),
        (shop(item(), budget="19.99"), {"budget": 500}, "blocked", ["OVER_BUDGET blocking"]),
        (shop(item(), budget=500), {"budget": 0}, "blocked", ["OVER_BUDGET blocking"]),
        (shop(item(), deliveries=[VAN], postcode="10027", budget=23), {}, "blocked", ["OVER_BUDGET blocking"]),
        (shop(item(visible_to="trade")), {}, "blocked", ["NOT_ELIGIBLE blocking"]),
        (shop(item(sold_to="Trade"), groups=["trade"]), {}, "valid", []),
        (shop(item(sold_to="no"), groups=["trade"]), {}, "blocked", ["NOT_ELIGIBLE blocking"]),
        (shop(item(min_age="18")), {}, "blocked", ["NOT_ELIGIBLE blocking"]),
        (shop(item(min_age="18"), age=18), {}, "valid", []),
        (shop(item(), deliveries=[VAN]), {}, "valid", ["UNDELIVERABLE conditional"]),
        (shop(item(), deliveries=[VAN], postcode="n1 9gu"), {"within_days": 3}, "valid", []),
        (shop(item(), deliveries=[VAN], postcode="N1 9GU"), {"within_days": 2}, "blocked", ["UNDELIVERABLE blocking"]),
        (shop(item(), deliveries=[VAN], postcode="N10 3AB"), {}, "blocked", ["UNDELIVERABLE blocking"]),
        (shop(item(delivery_methods="Van")), {}, "blocked", ["UNDELIVERABLE blocking"]),
        (shop(item(quote_from="2")), {}, "quote_required", ["QUOTE_REQUIRED conditional"]),
        (shop(item(), rules={"quote_over": "$19"}), {}, "quote_required", ["QUOTE_REQUIRED conditional"]),
        (
            shop(item(), stock=Stock(0, FRIDAY)),
            {"customisation": "A logo"},
            "quote_required",
            ["OUT_OF_STOCK conditional", "QUOTE_REQUIRED conditional"],
        ),
    ],
)
def test_each_rule_gives_its_reason_and_a_next_step(given, plan, verdict, reasons):
    made = decide(Plan(lines={1: 2}, **plan), given)
    assert (made.verdict, [f"{each.code} {each.severity}" for each in made.every_reason]) == (verdict, reasons)
    assert all(each.next_step for each in made.every_reason)


@pytest.mark.parametrize(
    ("listing", "shopper", "suits"),
    [
        ({}, {"diets": ["gluten-free"]}, False),
        ({"allergens": "N/A"}, {"diets": ["gluten-free"]}, False),
        ({"allergens": "None"}, {"diets": ["gluten-free"]}, True),
        ({"allergens": "none"}, {"diets": ["vegan"]}, False),
        ({"allergens": "Contains Barley. May contain traces of nuts"}, {"diets": ["gluten-free"]}, False),
        ({"allergens": "peanuts"}, {"diets": ["nut-free"]}, False),
        ({"allergens": "milk", "suitable_for": "Vegan"}, {"diets": ["vegan"]}, False),
        ({"suitable_for": "vegan; Gluten free"}, {"diets": ["vegetarian", "gluten-free"]}, True),
        ({"ingredients": "Lime, black olive"}, {"notes": "No olives"}, False),
        ({"title": "Cilantro-free salsa"}, {"notes": "no cilantro"}, True),
        ({}, {"notes": "Ann is allergic to nuts"}, False),
        ({"allergens": "milk"}, {"notes": "No nuts or cheese"}, True),
    ],
)
def test_what_is_not_known_is_never_safe(listing, shopper, suits):
    assert (decide(Plan(lines={1: 1}), shop(item(**listing), **shopper)).verdict == "valid") == suits


def test_a_note_rules_out_only_what_it_says_no_to():
    notes = "No cilantro or raw onions please, but we love garlic. I don’t like olives in salads. Nothing fancy"
    assert ruled_out(notes) == ("cilantro", "raw onions", "olives")


@pytest.mark.parametrize("breaks", ["10: 9.00; 50: 20%", "50=20 %, 10=$9", "10+:9,00;50:8,00", "10:9,50:20%"])
def test_a_quantity_break_is_off_the_regular_price_and_never_deepens_a_sale(breaks):
    def prices(soup):
        return [str(soup.unit_price(units, Currency("USD"))) for units in (9, 10, 50)]

    assert prices(item(quantity_breaks=breaks)) == ["10.00", "9.00", "8.00"]
    assert prices(item(price="8.50", regular="10.00", quantity_breaks=breaks)) == ["8.50", "8.50", "8.00"]


@pytest.mark.parametrize(
    ("shape", "typed", "says"),
    [
        (Listing, {"allergens": "glutten"}, 'Did you mean "gluten"'),
        (Listing, {"allergens": "gluten free"}, '"free" is not an allergen'),
        (Listing, {"allergens": "may contain"}, "names no allergen"),
        (Listing, {"quantity_breaks": "10: 100%"}, "above nothing"),
        (Listing, {"quantity_breaks": "cheap"}, "write it like"),
        (Listing, {"picture_url": "javascript:alert(1)"}, "https://"),
        (Listing, {"alergens": "none"}, 'Did you mean "allergens"'),
        (ShopRules, {"groups": "trade=123"}, "6 characters"),
        (ShopRules, {"checkout_url": "https://shop.example/cart"}, "{items}"),
        (Delivery, {"delivery_method": "Van", "weekdays": "often"}, "Mon-Fri"),
        (Delivery, {"fee": "1"}, "delivery_method cannot be empty"),
    ],
)
def test_a_rule_that_cannot_be_read_is_refused_with_its_cause(shape, typed, says):
    with pytest.raises(Refusal) as refused:
        shape.read(typed)
    assert says in str(refused.value)


def test_numbers_may_be_typed_with_thousands_separators():
    for typed in ("250,000", "250.000", "250 000"):
        assert ShopRules.read({"assistant_tokens": typed}).assistant_tokens == 250_000


@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 12)), max_size=4, unique_by=lambda line: line[0]), st.data()
)
def test_a_decision_is_the_same_in_any_order_and_a_valid_one_fits_stock_and_budget(wanted, data):
    items = item(1, "3.33", quantity_breaks="3: 10%"), item(2), item(3, parts=((1, 2), (2, 1))), item(4, "0.99")
    free, budget = data.draw(st.integers(0, 30)), data.draw(st.integers(0, 300))
    given = shop(*items, stock=Stock(free + 2, FRIDAY, held=2), budget=budget)
    made, units = decide(Plan(lines=dict(wanted)), given), dict.fromkeys(range(1, 5), 0) | dict(wanted)
    again = decide(Plan(lines=dict(data.draw(st.permutations(wanted)))), given)
    assert (repr(made), made.id) == (repr(again), again.id)
    fits = max(units[1] + 2 * units[3], units[2] + units[3], units[4]) <= free
    total = (
        units[1] * Decimal("3.00" if units[1] >= 3 else "3.33")
        + 10 * (units[2] + units[3])
        + units[4] * Decimal("0.99")
    )
    assert (made.verdict == "valid", made.total) == (fits and total <= budget, total)


NAMES = ["Sourdough Loaf", "Crème Brûlée Dish", "Blue Mug", "Large Blue Travel Mug", "Strawberry Jam", "Secret Mugs"]


@pytest.mark.parametrize(
    ("query", "rows", "whole"),
    [
        ("mugs", [2, 3], True),
        ("MUG, blue large", [3], True),
        ("loaves", [0], True),
        ("strawberries", [4], True),
        ("strawbery", [4], True),
        ("suordough", [0], True),
        ("sourd", [0], True),
        ("creme brulee dishes", [1], True),
        ("do you have any jam?", [4], True),
        ("green mug", [2, 3], False),
        ("secret", [], False),
        ("unicorn", [], False),
        ("???", [], False),
        ("", [0, 1, 2, 3, 4], True),
    ],
)
def test_search_understands_plurals_word_order_and_small_typos(query, rows, whole):
    found = Index((name, "") for name in NAMES).find(query, np.array([True] * 5 + [False]))
    assert (found.rows.tolist(), found.whole) == (rows, whole)
