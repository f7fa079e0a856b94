"""What the pages and the API make of a request, before and after the action that they share."""

import re

import pytest
from fastapi import Request

from tminus.web.sessions import place_of
from tminus.web.shoppers import shopper_of


def test_a_bad_count_in_the_products_table_saves_no_other_cell(shop, browser):
    (mugs,) = re.findall(r'name="(\d+)\.on_hand" value="230"', browser.get("/products").text)
    answer = browser.post("/rows/products", data={f"{mugs}.on_hand": "lots", f"{mugs}.pack_size": "4"})
    assert (answer.status_code, shop.product("MUG")["pack_size"]) == (422, "12")


def test_the_api_edits_all_of_the_rows_that_it_is_given_or_none(shop, api):
    mugs = api.get("/products", params={"q": "mug"}).json()[0]["id"]
    answer = api.patch("/terms/products", json={mugs: {"pack_size": "4"}, 0: {"pack_size": "4"}})
    assert (answer.status_code, shop.product("MUG")["pack_size"]) == (404, "12")
    api.patch("/terms/products", json={mugs: {"pack_size": 4, "on_hand": 9}}).raise_for_status()
    assert (shop.product("MUG")["pack_size"], shop.product("MUG")["on_hand"]) == ("4", "9")


@pytest.mark.parametrize(
    ("request_line", "body", "told"),
    [
        ("POST /events", '{"name": "Sale",}', "The body is not JSON"),
        ("PATCH /settings", '{"excluded": ["MUG"]}', "excluded"),
        ("POST /counts", '{"units": {"MUG": null}}', "units.MUG: "),
    ],
)
def test_a_malformed_request_is_told_where_its_fault_is(api, request_line, body, told):
    answer = api.request(*request_line.split(), content=body, headers={"content-type": "application/json"})
    assert answer.status_code == 422 and answer.json()["detail"].startswith(told)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("2001:db8::1", "2001:db8::2", True),
        ("2001:db8::1", "2001:db8:0:1::1", False),
        ("::ffff:192.0.2.1", "192.0.2.1", True),
        ("64:ff9b::192.0.2.1", "64:ff9b::192.0.2.2", False),
    ],
)
def test_limits_count_one_household_as_one_at_the_door_and_in_the_shop(one, other, same):
    requests = [
        Request({"type": "http", "scheme": "http", "headers": [(b"host", b"shop")], "client": (each, 1)})
        for each in (one, other)
    ]
    assert (len(set(map(place_of, requests))) == 1) == same
    assert (len({shopper_of(each, 1, "", "manual").visitor for each in requests}) == 1) == same
