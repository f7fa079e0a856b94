"""What a price proposal holds, and why."""

from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shop import CUSTOMERS, Shop, by_sku, day, money, steady_sales

from tminus.actions import sales
from tminus.domain.prices import with_ending
from tminus.domain.refusal import Conflict, Refusal


def priced(shop, **event):
    shop.add_event(**event)
    return shop.reach("price_change")


def code(shop, percent):
    return sales.set_code(shop.app, shop.who, shop.event, "extra", percent)


def test_the_margin_floor_holds_after_a_code_that_stacks_and_after_an_ending(shop):
    shop.load("sku,price,cost\nTHIN,12.00,9.00\nMYSTERY,12.00,\n")
    shop.set(price_ending="0.99")
    proposal = priced(shop, discount="30")
    assert (
        by_sku(proposal.lines)["THIN"]["after"] == "10.00"
        and by_sku(proposal.lines)["MYSTERY"]["flag"] == "Cost unknown"
    )

    code(shop, "10")
    with pytest.raises(Refusal, match=r"margin floor of 10% with the 10% code: the lowest price allowed is \$11.12"):
        shop.approve(proposal.id)
    lines = by_sku(shop.draft_again(proposal.id).lines)
    assert (lines["THIN"]["after"], lines["RUG"]["after"]) == ("11.12", "69.99")
    assert shop.reach("campaign").terms["code"] == {"code": "EXTRA", "percent": 10}


def test_a_code_that_would_break_a_limit_on_approved_prices_is_refused_with_the_most_allowed(shop):
    shop.load("sku,price,cost\nTHIN,15.00,9.00\n")
    shop.approve(priced(shop).id)
    with pytest.raises(Refusal, match=r"THIN.*margin floor of 10%. The most allowed is 16%"):
        code(shop, "20")
    assert code(shop, "16").status == "approved"


@given(
    st.decimals("0.05", "500", places=2),
    st.decimals("0", "1", places=2),
    st.sampled_from(["0.99", "0.95", "0.5", "0", "9"]),
)
def test_an_ending_stays_near_the_intended_price_and_within_its_bounds(price, floor_share, ending):
    floor, below = price * floor_share, price + Decimal("0.05")
    ended = with_ending(price, Decimal(ending), floor, below)
    assert floor <= ended < below and abs(ended - price) <= price / 40
    assert ended == price or ended % (10 if ending == "9" else 1) == Decimal(ending)


def test_a_marked_down_product_is_cut_from_its_selling_price_and_a_cheap_one_gets_no_ending(shop):
    shop.load("sku,price,cost\nPIN,0.85,0.1\n")
    shop.set(price_ending="0.99")
    lines = by_sku(priced(shop).lines)
    assert (lines["PIN"]["after"], lines["TEA"]["before"], lines["TEA"]["after"]) == ("0.68", "10.00", "7.99")


def test_the_margin_is_on_the_price_without_tax_which_is_assumed_outside_north_america(server, tmp_path):
    shop = Shop(server, tmp_path, currency="GBP", timezone="Europe/London")
    shop.load("sku,price,cost\nTHIN,12.00,9.50\nOKAY,12.00,8.00\n")
    proposal = priced(shop)
    assert (
        by_sku(proposal.lines)["OKAY"]["after"] == "10.67"
        and "margin floor" in by_sku(proposal.left_out)["THIN"]["why"]
    )
    assert "20% tax in your prices. That is an assumption" in " ".join(proposal.evidence)
    shop.set(tax_included=0)
    assert by_sku(shop.draft_again(proposal.id).lines)["THIN"]["after"] == "10.56"


def test_gift_cards_fees_drafts_and_exclusions_are_never_ordered_discounted_or_featured(shop):
    shop.load(
        "sku,title,price,cost,on_hand,supplier,status,type,tags\n"
        "GC,Gift Card,50,1,9,Potter,,,\nV,Token,50,1,9,Potter,,gift card,\n"
        "FEE,Gift wrap fee,50,1,9,Potter,,,\nD,Draft,50,1,9,Potter,draft,,\nA,Archived,50,1,9,Potter,archived,,\n"
        "X,Special,50,1,9,Potter,,,fixed\nHOLD,Gift card holder,50,1,9000,Potter,,,\n",
        steady_sales(
            dict.fromkeys(("GC", "V", "FEE", "D", "A", "X", "HOLD"), 30), day("2027-09-01"), day("2027-12-30")
        ),
    )
    shop.set(excluded="fixed, jug")
    shop.add_event()
    never = {"GC", "V", "FEE", "D", "A", "X", "JUG"}
    for kind in ("purchase_order", "price_change", "campaign"):
        proposal = shop.reach(kind)
        assert never.isdisjoint(by_sku(proposal.lines)) and (
            kind == "campaign" or never <= set(by_sku(proposal.left_out))
        )
    assert "HOLD" in by_sku(proposal.lines) and proposal.terms["subject"] == "Black Friday: 20% off"


def test_a_proposal_sets_the_sale_against_doing_nothing_and_says_that_its_response_is_assumed(shop):
    shop.load("sku,tags\nRUG,rugs\n")
    proposal = priced(shop, tag="rugs")
    assert [(each.label, each.without, each.with_it) for each in proposal.figures] == [
        ("Units", "8", "10"),
        ("Takings", "$800.00", "$800.00"),
        ("Margin", "$640.00", "$600.00"),
        ("Extra units to break even", "", "+33% needed, +25% expected"),
    ]
    assert any(note.startswith("Assumed") and "1.5% more" in note for note in proposal.evidence)
    assert shop.edit(proposal.id, RUG="50").figures[0].with_it == "14"


def test_stock_that_covers_only_part_of_the_lift_gets_a_smaller_discount(shop):
    shop.load("sku,on_hand,supplier,tags\nTEA,205,,tea\n")
    line = by_sku(priced(shop, tag="tea").lines)["TEA"]
    assert line["flag"] == "Limited by stock" and money("8.50") < money(line["after"]) <= money("9.50")


def test_deeper_cuts_are_suggested_for_overstock_and_taken_only_on_request(shop):
    proposal = priced(shop)
    (suggestion,) = proposal.suggestions
    assert by_sku(proposal.lines)["RUG"]["after"] == "80.00" and suggestion.text.startswith("2 products")
    taken = shop.edit(proposal.id, **suggestion.edits)
    assert {sku: line["after"] for sku, line in by_sku(taken.lines).items()} == {
        "RUG": "65.00",
        "TEA": "6.50",
        "MUG": "16.00",
        "JUG": "32.00",
    }
    capped = shop.show(shop.reject(taken.id, max_discount="25").successor)
    assert by_sku(capped.lines)["RUG"]["after"] == "80.00" and by_sku(capped.lines)["RUG"]["deeper"] == "75.00"


@pytest.fixture
def eu(server, tmp_path):
    shop = Shop(server, tmp_path, now="2027-10-01", currency="EUR", timezone="Europe/Berlin")
    shop.load("sku,price,cost\nMUG,20.00,2\n", CUSTOMERS)
    return shop


def test_in_the_eu_the_was_price_is_the_lowest_of_the_last_thirty_days(eu):
    for date, price in (("2027-11-03", "18.00"), ("2027-11-05", "20.00")):
        eu.advance_to(date)
        eu.set_price_by_hand("MUG", price)
    (line,) = priced(eu).lines
    assert (line["before"], line["after"], line["was"], line["flag"]) == (
        "20.00",
        "16.00",
        "18.00",
        "Lower prior price",
    )
    assert eu.reach("campaign").terms["subject"] == "Black Friday: up to 11% off"
    eu.approve_until("2027-11-27")
    assert eu.product("MUG")["compare_at_price"] == "18.00" and len(eu.export("mail", kind="campaign")) == 3


def test_prices_paid_stand_in_for_the_days_before_our_own_record_and_too_few_leave_it_unknown(server, tmp_path):
    shop, today = Shop(server, tmp_path, now="2027-11-16", currency="EUR", timezone="Europe/Paris"), day("2027-11-16")
    paid = "".join(f"{today - timedelta(n)},MUG,3,{18 if n == 12 else 20}\n" for n in range(1, 60))
    shop.load(
        "sku,price,cost\nMUG,20.00,2\nNEW,20.00,2\n", f"date,sku,quantity,unit_price\n{paid}2027-11-10,NEW,1,20\n"
    )
    proposal = priced(shop)
    assert {sku: line["was"] for sku, line in by_sku(proposal.lines).items()} == {"MUG": "18.00", "NEW": None}
    assert "prior price of 1 product is unknown" in proposal.warnings[0]
    shop.approve_until("2027-11-27")
    assert (shop.price("NEW"), shop.product("NEW")["compare_at_price"]) == ("16.00", "")


def test_a_price_lowered_after_the_approval_still_lowers_the_was_price(eu):
    eu.add_event()
    eu.approve_until("2027-11-20")
    for date, price in (("2027-11-21", "19.00"), ("2027-11-22", "20.00")):
        eu.advance_to(date)
        eu.set_price_by_hand("MUG", price)
    eu.advance_to("2027-11-26T10:00")
    assert eu.product("MUG")["compare_at_price"] == "19.00" and "was held" in eu.notices()


def test_a_small_sale_that_would_spoil_a_bigger_one_warns_at_once_and_only_under_the_rule(eu, shop):
    for each in (eu, shop):
        each.add_event(discount="30")
        each.add_event("2027-11-11", "2027-11-12", "10", name="Flash")
    assert "Flash spoils Black Friday" in eu.notices() and "only as 22%" in eu.notices() and shop.notices() == ""
    assert "Flash spoils Black Friday" in " ".join(eu.reach("price_change").warnings)


def test_ending_a_sale_now_brings_the_prices_back_and_withdraws_its_unsent_mail(shop):
    shop.add_event(reminder=True)
    shop.approve_until("2027-11-26T01:00")
    sales.end_sale(shop.app, shop.who, shop.event)
    assert shop.price("RUG") == "100.00"
    shop.approve_until("2027-12-03")
    assert shop.export("mail", kind="campaign") == []
    with pytest.raises(Conflict, match="nothing to end"):
        sales.end_sale(shop.app, shop.who, shop.event)


@pytest.mark.parametrize("when", ["2027-11-20", "2027-11-27"])
def test_undoing_a_price_change_is_a_proposal_of_its_own(shop, when):
    proposal = priced(shop)
    shop.approve_until(when)
    live_price, inverse = shop.price("RUG"), shop.undo(proposal.id)
    assert (by_sku(inverse.lines)["RUG"]["before"], by_sku(inverse.lines)["RUG"]["after"]) == ("80.00", "100.00")
    assert shop.price("RUG") == live_price
    shop.approve(inverse.id)
    shop.advance_to("2027-11-28")
    assert shop.price("RUG") == "100.00"


@pytest.mark.parametrize(("currency", "price", "shown"), [("JPY", "1999", "¥1,599"), ("KWD", "1.999", "KWD1.599")])
def test_totals_and_mail_have_their_currencys_decimals(server, tmp_path, currency, price, shown):
    shop = Shop(server, tmp_path, currency=currency)
    shop.load(f"sku,price\nFAN,{price}\n", CUSTOMERS, steady_sales({"FAN": 1}, day("2027-09-01"), day("2027-12-01")))
    proposal = priced(shop)
    assert (
        proposal.worth == 5 * money(proposal.lines[0]["after"])
        and proposal.worth.as_tuple().exponent == money(price).as_tuple().exponent
    )
    shop.approve_until("2027-11-27")
    with shop.read() as tx:
        assert f"{shown} (was" in tx.value("SELECT text FROM messages WHERE kind = 'campaign'")
