"""The tools that a model or another agent is given."""

import re

import pytest
from chatting import rows, use
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from shop import Shop, day, steady_sales

from tminus.actions import events
from tminus.assistant.catalogue import OWN_TOOLS
from tminus.assistant.found import LONGEST_RESULT, as_text
from tminus.assistant.toolbox import Toolbox
from tminus.db.tables import store_tables
from tminus.domain.refusal import Refusal

VERBS = ("get", "list", "search", "count", "summarize", "propose", "execute")
FREE_TEXT = {"search", "name", "tag", "code", "email", "number", "location", "supplier", "headline", "message"}
OF_TRACING = {"turns", "row_changes", "told_in"}
OF_PROPOSING = {"proposals", "proposal_lines", "runs", "audit", "audiences", "agent_requests"}


@pytest.fixture(scope="module")
def busy(server, tmp_path_factory):
    """With something for every tool to find, and far more of it than one result may hold."""
    shop, title = Shop.stocked(server, tmp_path_factory.mktemp("busy")), "Very long title " * 12
    skus = [f"X{number}" for number in range(60)]
    shop.load(
        "sku,title,price,cost,on_hand,supplier,tags\n"
        + "".join(f"{sku},{title},9,2,{900 * (at % 2)},Potter,t{at}\n" for at, sku in enumerate(skus)),
        steady_sales(dict.fromkeys(skus, 3), day("2027-08-07"), day("2028-01-04")),
        "date,sku,quantity,order_id,customer\n2027-11-01,MUG,1,1001,ann@example.com\n",
    )
    shop.set(main_location="Shop")
    shop.load("sku,location,on_hand\nRUG,Shop,900\nRUG,Barn,50\n")
    shop.add_event()
    shop.approve_until("2027-11-20")
    shop.later = events.add_event(
        shop.app, shop.who, "Later", "2028-01-20", "2028-01-21", "10", None, clearance=True
    ).id
    shop.plain = events.add_event(shop.app, shop.who, "News", "2028-02-20", "2028-02-21", "0", None).id
    shop.order = use(shop, "propose_purchase_order", units={"RUG": 5})["proposal_id"]
    shop.approve(shop.order)
    shop.rejected = use(shop, "propose_sale", event_id=shop.later)["proposal_id"]
    shop.reject(shop.rejected)
    return shop


def good_arguments(shop):
    number = shop.orders()[0].number
    mail = rows(use(shop, "list_mail"))[0]["id"]
    event, span = {"event_id": shop.event}, {"start": "2027-12-01", "end": "2027-12-05"}
    return {
        "get_product": {"sku": "mug"},
        "list_stockouts": {"before": "2028-03-01"},
        "summarize_sales": {"start": "2027-10-01", "end": "2027-10-31", "group_by": "product"},
        "get_forecast": span,
        "get_customer_order": {"number": "#1001"},
        "get_purchase_order": {"number": shop.orders()[-1].number},
        "get_chain": event,
        "list_sale_prices": event,
        "get_mail": {"mail_id": mail},
        "get_proposal": {"proposal_id": shop.rejected},
        "propose_product_terms": {"skus": ["MUG"], "cost": 6.5},
        "propose_stock_count": {"counts": {"MUG": 3}},
        "propose_transfer": {"location": "Barn", "units": {"RUG": 5}},
        "propose_purchase_order": {"units": {"TEA": 7}},
        "propose_restock": {"supplier": "potter", "until": "2028-02-01"},
        "propose_order_change": {"number": number, "action": "expect", "expected_on": "2027-12-20"},
        "propose_receipt": {"number": number},
        "propose_supplier_terms": {"supplier": "Potter", "lead_time_days": 9},
        "propose_event": {"name": "Flash", "discount": 15, "skus": ["rug"], **span},
        "propose_event_move": {**event, "start": "2027-11-27"},
        "propose_event_cancellation": event,
        "propose_sale": {"event_id": shop.later, "max_discount": 5},
        "propose_sale_end": event,
        "propose_discount_code": {**event, "code": "more", "percent": 5},
        "propose_campaign": {"event_id": shop.plain},
        "propose_campaign_stop": event,
        "propose_undo": {"proposal_id": shop.order},
        "propose_redraft": {"proposal_id": shop.rejected},
    }


def contents(shop):
    with shop.read() as tx:
        digest = "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {} t"
        return {table: tx.value(digest.format(table)) for table in (*store_tables(tx.conn), "stores")}


def every_declaration():
    yield from ((tool.name, tool.description, tool.schema) for tool in OWN_TOOLS.values())
    yield from (tuple(each["function"].values()) for each in Toolbox().bound()[-2:])


@pytest.mark.parametrize(("name", "description", "schema"), list(every_declaration()), ids=lambda each: str(each)[:24])
def test_a_tool_is_a_verb_and_an_object_and_says_when_to_use_it_and_when_not(name, description, schema):
    assert re.fullmatch(rf"({'|'.join(VERBS)})(_[a-z]+)+", name)
    use_it, not_for = description.split(" Not for ")
    assert "Use it " in use_it and (len(description) < 350 or name == "search_tools")
    instead = set(re.findall(rf"\b(?:{'|'.join(VERBS)})_\w+", not_for))
    assert instead and instead <= {*OWN_TOOLS, "search_tools"} - {name}
    Draft202012Validator.check_schema(schema)
    for argument, part in schema["properties"].items():
        assert part["type"] != "string" or part.keys() & {"enum", "description"} or argument in FREE_TEXT, argument


@pytest.mark.parametrize("name", OWN_TOOLS)
def test_a_tool_answers_within_bounds_and_changes_nothing_but_the_inbox(busy, name):
    arguments, before = good_arguments(busy).get(name, {}), contents(busy)
    result = use(busy, name, **arguments)
    assert "error" not in result and len(as_text(result)) <= LONGEST_RESULT
    changed = {table for table, digest in contents(busy).items() if digest != before[table]}
    assert OWN_TOOLS[name].proposes == name.startswith("propose_") == ("proposal_id" in result)
    if OWN_TOOLS[name].proposes:
        assert "proposals" in changed and changed - OF_PROPOSING <= OF_TRACING
        assert use(busy, name, **arguments)["proposal_id"] == result["proposal_id"]
        assert busy.show(result["proposal_id"]).status == "open"
        busy.reject(result["proposal_id"])
    else:
        assert changed <= OF_TRACING
    assert f"Call {name} again" in use(busy, name, **arguments, nonsense=1)["error"]


ODD = st.sampled_from(
    [None, "", "\0", "'%s;", "x" * 300, -1, 0, 1.5, 10**30, True, [], [[]], {}, {"": -1}, {"MUG": 0}, "0001-01-01"]
)


@given(st.sampled_from(sorted(OWN_TOOLS)), st.integers(0, 9), ODD | st.dates(day("1970-01-01")).map(str))
@settings(suppress_health_check=list(HealthCheck))
def test_no_value_makes_a_tool_fail(busy, name, which, value):
    names = list(OWN_TOOLS[name].schema["properties"]) or ["none"]
    result = use(busy, name, **good_arguments(busy).get(name, {}) | {names[which % len(names)]: value})
    assert len(as_text(result)) <= LONGEST_RESULT
    if "proposal_id" in result:
        busy.reject(result["proposal_id"])


def test_pages_cut_short_by_their_size_still_give_every_row_once(busy):
    seen, skip = [], 0
    while skip is not None:
        result = use(busy, "search_products", search="very long", skip=skip)
        seen += [row["sku"] for row in rows(result)]
        skip = int(re.search(r"skip=(\d+)", result["more"])[1]) if "more" in result else None
    assert seen == sorted(f"X{number}" for number in range(60))


def test_sales_are_summed_as_they_were_imported(empty_shop):
    empty_shop.load(
        'sku,title,price,tags\nA,Apple,2,"fruit,red"\nB,Bean,1,\n',
        "date,sku,quantity,unit_price,order_id\n2027-10-01,A,2,1.50,1\n2027-10-01,B,10,0.10,1\n"
        "2027-11-02,A,1,2.00,2\n2027-11-09,A,500,2.00,3\n",
    )

    def summed(**more):
        result = use(empty_shop, "summarize_sales", start="2027-10-01", end="2027-11-30", **more)
        assert result["notes"] == ["The data covers 35 of these 61 days. The others are unknown."]
        return result["rows"]

    assert summed() == [["all", 13, "6.00", 2]]
    assert summed(group_by="month") == [["2027-10", 12, "4.00", 1], ["2027-11", 1, "2.00", 1]]
    assert summed(group_by="product", rank="most_units") == [["B", "Bean", 10, "1.00"], ["A", "Apple", 3, "5.00"]]
    assert summed(group_by="tag") == [["fruit", 3, "5.00"], ["red", 3, "5.00"], ["untagged", 10, "1.00"]]
    assert summed(group_by="weekday", search="fruit") == [["2 Tuesday", 1, "2.00", 1], ["5 Friday", 2, "3.00", 1]]
    assert [summed(group_by=by)[0][0] for by in ("day", "week", "supplier", "customer")] == [
        *("2027-10-01", "2027-09-27", "none", "unknown")
    ]
    assert (
        "unknown, which is not zero"
        in use(empty_shop, "summarize_sales", start="2026-01-01", end="2026-02-01")["error"]
    )


def test_what_is_on_order_counts_against_running_out(shop):
    shop.approve(use(shop, "propose_purchase_order", units={"MUG": 600})["proposal_id"])
    (jug,) = rows(use(shop, "list_stockouts", before="2027-12-25"))
    assert (jug["sku"], jug["in_stock"], jug["could_arrive"]) == ("JUG", 120, "2027-11-10")
    assert jug["short"] == jug["demand"] - 120 == pytest.approx(130, abs=5)


def test_overstock_comes_with_the_deepest_discount_that_the_limits_allow(shop):
    shop.set(margin_floor=60, deepest_discount=80)
    left = {row["sku"]: row for row in rows(use(shop, "list_overstock", days=29))}
    assert {sku: row["deepest_discount"] for sku, row in left.items()} == {"RUG": 50, "TEA": 50}
    assert left["RUG"]["left"] == pytest.approx(840, abs=3)
    assert rows(use(shop, "get_stock_value"))[0]["at_cost"] == "30350.00"


def test_a_clearance_of_chosen_products_discounts_only_those_and_nothing_restocks_them(shop):
    asked = use(
        shop,
        "propose_event",
        name="Go",
        start="2027-11-18",
        end="2027-11-19",
        discount=10,
        skus=["mug"],
        clearance=True,
    )
    assert "10% off 1 chosen product (MUG), as a clearance" in asked["about"]
    shop.approve(asked["proposal_id"])
    restock = use(shop, "propose_restock", supplier="Potter", until="2028-01-31")
    assert [line["sku"] for line in shop.show(restock["proposal_id"]).lines] == ["JUG"]
    shop.reject(restock["proposal_id"])
    shop.approve_until("2027-11-18T12:00")
    assert ([shop.price(sku) for sku in ("MUG", "JUG")], shop.orders()) == (["18.00", "40.00"], [])
    with pytest.raises(Refusal, match='Did you mean "MUG"'):
        events.add_event(shop.app, shop.who, "Typo", "2027-12-01", "2027-12-02", "5", None, skus=["MUGG"])


def test_a_change_of_terms_shows_each_row_as_it_is_and_never_overwrites_a_newer_value(shop):
    asked = use(shop, "propose_supplier_terms", supplier="Potter", email="new@potter.example")
    assert "Sets email to new@potter.example. Now Potter has email orders@potter.example." in asked["about"]
    asked = use(shop, "propose_product_terms", skus=["MUG", "JUG"], cost=1, supplier="Grocer")
    assert "Jug (JUG) has supplier Potter, cost 10" in asked["about"]
    shop.load("sku,cost\nJUG,7\n")
    with pytest.raises(Refusal, match="has changed since"):
        shop.approve(asked["proposal_id"])


def test_the_worst_sellers_begin_with_what_never_sold_and_days_can_be_ranked(shop):
    shop.load("sku,title\nNEW,Never sold\n", "date,sku,quantity\n2027-10-09,TEA,99\n")
    october = {"start": "2027-10-01", "end": "2027-10-31"}
    assert rows(use(shop, "summarize_sales", **october, group_by="product", rank="fewest_units"))[0]["sku"] == "NEW"
    assert rows(use(shop, "summarize_sales", **october, group_by="day", rank="most_units"))[0]["day"] == "2027-10-09"


def test_prices_are_not_drafted_ahead_of_the_orders_that_they_depend_on(shop):
    assert "orders, which come first" in use(shop, "propose_sale", event_id=shop.add_event())["error"]
    shop.approve_until("2027-11-13")
    assert len(shop.show(use(shop, "propose_sale", event_id=shop.event)["proposal_id"]).lines) == 4


def test_what_was_rejected_ahead_of_the_chain_is_not_asked_again(shop):
    shop.add_event()
    shop.approve_until("2027-11-13")
    for tool in ("propose_sale", "propose_campaign"):
        shop.reject(use(shop, tool, event_id=shop.event)["proposal_id"])
    shop.approve_until("2027-11-27")
    assert shop.price("RUG") == "100.00" and shop.export("mail", kind="campaign") == []


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("mugs", "M-1 M-10"),
        ("mug red", "M-1"),
        ("Boxes", "B"),
        ("berries", "M-10"),
        ("m-1", "M-1 M-10"),
        ("(50%", "B"),
        ("é", ""),
    ],
)
def test_products_are_found_by_plurals_and_in_any_order(empty_shop, search, found):
    empty_shop.load("sku,title\nM-1,Red mug\nM-10,Berry mug\nS,Smuggler\nB,Box (50% recycled)\n")
    assert [row["sku"] for row in rows(use(empty_shop, "search_products", search=search))] == found.split()
