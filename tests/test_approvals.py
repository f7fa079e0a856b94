from concurrent.futures import ThreadPoolExecutor

import pytest
from shop import by_sku, money

from tminus.domain.refusal import Conflict, NotFound, Refusal


def test_a_stale_line_is_not_written_and_comes_back_from_the_new_price(shop):
    shop.load("sku,price,cost\n" + "".join(f"P{number},20.00,5\n" for number in range(796)))
    shop.add_event()
    proposal = shop.reach("price_change")
    assert len(proposal.lines) == 800
    shop.set_price_by_hand("MUG", "25.00")

    follow_up = shop.show(shop.approve(proposal.id).successor)
    assert [(line["sku"], line["before"], line["after"]) for line in follow_up.lines] == [("MUG", "25.00", "20.00")]

    shop.advance_to("2027-11-26")
    shown = {line["sku"]: line["after"] for line in proposal.lines}
    assert {row["sku"]: row["price"] for row in shop.export("products")} == shown | {"MUG": "25.00"}


def test_an_order_is_placed_as_shown_though_the_stock_has_moved(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.load("sku,on_hand\nMUG,3\n")
    shop.approve(order.id)
    written = {row["sku"]: int(row["quantity"]) for row in shop.export("purchase-orders")}
    assert written == {line["sku"]: line["quantity"] for line in order.lines}


def test_an_order_line_whose_cost_has_changed_is_asked_again(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.load("sku,cost\nMUG,6.50\n")
    follow_up = shop.show(shop.approve(order.id).successor)
    assert [row["sku"] for row in shop.export("purchase-orders")] == ["JUG"]
    assert [(line["sku"], line["unit_cost"]) for line in follow_up.lines] == [("MUG", "6.50")]


def test_a_second_approval_learns_who_decided_and_does_not_approve_the_next_step(shop):
    shop.add_event("2027-11-10", "2027-11-11")
    prices = shop.reach("price_change")
    shop.approve(prices.id)
    with pytest.raises(Conflict, match="already approved by Owner on Fri 5 Nov"):
        shop.approve(prices.id)
    assert [each.kind for each in shop.inbox()] == ["campaign"]


def test_silence_brings_a_reminder_then_expiry_and_never_a_write(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.advance_to("2027-12-05")

    reminded, expired = (
        next(each for each in shop.audit(action) if each.proposal_id == order.id) for action in ("reminded", "expired")
    )
    assert reminded.at < order.decide_by == expired.at
    assert [shop.local(each.at) for each in shop.audit("proposed")[2:]] == ["2027-11-16 09:00", "2027-11-19 09:00"]
    assert {row["kind"] for row in shop.export("mail")} == {"reminder", "notice"}
    assert shop.export("purchase-orders") == [] and shop.audit("sale_started") == []
    with pytest.raises(Conflict, match="expired"):
        shop.approve(order.id)


def test_a_proposal_past_its_deadline_cannot_be_approved_even_if_no_worker_has_expired_it(live):
    live.add_event()
    order = live.reach("purchase_order")
    live.clock.now = order.decide_by
    with pytest.raises(Conflict, match="expired"):
        live.approve(order.id)


def test_an_expired_proposal_is_drafted_again_once(shop):
    shop.add_event()
    prices = shop.reach("price_change")
    shop.advance_to("2027-11-20")
    assert [each.id for each in shop.status().expired] == [prices.id]

    again = shop.draft_again(prices.id)
    with pytest.raises(Conflict, match=again.id):
        shop.draft_again(prices.id)
    shop.approve(again.id)
    shop.advance_to("2027-11-26")
    assert shop.price("RUG") == "80.00"


def test_an_edit_is_a_new_proposal_and_the_old_one_cannot_be_approved(shop):
    shop.add_event()
    old = shop.reach("purchase_order")
    new = shop.edit(old.id, MUG="96", JUG="drop")
    assert (new.worth, new.decide_by) == (money("480.00"), old.decide_by)
    assert by_sku(new.left_out)["JUG"]["why"] == "Dropped by Owner."
    assert shop.export("purchase-orders") == []

    with pytest.raises(Conflict, match=f"successor is {new.id}"):
        shop.approve(old.id)
    shop.approve(new.id)
    assert [(row["sku"], row["quantity"]) for row in shop.export("purchase-orders")] == [("MUG", "96")]
    assert shop.show(old.id).lines == old.lines


@pytest.mark.parametrize(
    ("kind", "edits", "message"),
    [
        ("purchase_order", {"MUG": "100"}, "packs of 12.*96 or 108"),
        ("purchase_order", {"MUG": "-12"}, "not a whole number"),
        ("purchase_order", {"MUGG": "12"}, 'Did you mean "MUG"'),
        ("purchase_order", {"MUG": "0", "JUG": "drop"}, "Reject the proposal instead"),
        ("purchase_order", {"MUG": "1200"}, r"largest order value.*most allowed is \$5,000.00"),
        ("price_change", {"RUG": "49.99"}, r"deepest discount of 50%.*lowest price allowed is \$50.00"),
        ("price_change", {"RUG": "120"}, "cannot raise a price"),
        ("price_change", {"RUG": "80.001"}, "not a price in USD"),
        ("price_change", {"RUG": "NaN"}, "not a price in USD"),
        ("price_change", {"RUG": "80"}, "changes nothing"),
        ("campaign", {"subject": " "}, "subject needs"),
        ("campaign", {"RUG": "1.00"}, "come from the approved sale"),
    ],
)
def test_a_bad_edit_is_refused_with_the_cause_and_leaves_the_proposal_open(shop, kind, edits, message):
    shop.set(largest_order=5000)
    shop.add_event()
    proposal = shop.reach(kind)
    with pytest.raises(Refusal, match=message):
        shop.edit(proposal.id, **edits)
    assert [each.id for each in shop.inbox()] == [proposal.id]


def test_a_draft_keeps_to_the_margin_floor_and_the_deepest_discount(shop):
    shop.load("sku,price,cost\nTHIN,12.00,9.00\nNONE,10.00,9.50\n")
    shop.add_event(discount="60")
    proposal = shop.reach("price_change")
    lines = by_sku(proposal.lines)
    assert lines["THIN"]["after"] == "10.00" and "margin floor of 10%" in lines["THIN"]["why"]
    assert lines["RUG"]["after"] == "50.00" and "deepest discount of 50%" in lines["RUG"]["why"]
    assert "margin floor" in by_sku(proposal.left_out)["NONE"]["why"]


def test_limits_are_checked_again_when_a_proposal_is_applied(shop):
    shop.add_event()
    proposal = shop.reach("price_change")
    shop.load("sku,cost\nRUG,81\n")
    with pytest.raises(Refusal, match=r"RUG at \$80.00 breaks your margin floor of 10%.*allowed is \$90.00"):
        shop.approve(proposal.id)
    assert shop.show(proposal.id).status == "open"
    assert shop.approve(shop.edit(proposal.id, RUG="90").id).status == "approved"


def test_a_draft_keeps_within_the_cash_cap_and_lists_what_it_left_out(shop):
    shop.add_event()
    shop.load("sku,cost,pack_size\nJUG,30,600\n")
    shop.set(cash_cap=3000)
    order = shop.reach("purchase_order")
    assert [line["sku"] for line in order.lines] == ["MUG"]
    assert "cash cap" in by_sku(order.left_out)["JUG"]["why"]


def test_two_chains_approved_at_once_cannot_together_break_the_cash_cap(shop):
    shop.load("sku,tags\nMUG,a\nJUG,b\n")
    for tag in "ab":
        shop.add_event(tag=tag, name=tag)
    shop.reach("purchase_order")
    orders = shop.inbox()
    shop.set(cash_cap=max(order.worth for order in orders))

    with ThreadPoolExecutor() as pool:
        errors = [attempt.exception() for attempt in [pool.submit(shop.approve, order.id) for order in orders]]
    (refusal,) = filter(None, errors)
    assert "cash cap" in str(refusal) and len(shop.export("purchase-orders")) == 1


def test_two_overlapping_events_do_not_buy_the_same_demand_twice(shop):
    for name in ("One", "Two"):
        shop.add_event(name=name)
    first = shop.reach("purchase_order")
    shop.approve_until("2027-11-15")
    assert [int(row["quantity"]) for row in shop.export("purchase-orders", sku="MUG")] == [
        by_sku(first.lines)["MUG"]["quantity"]
    ]


def test_the_audit_log_leads_from_the_evidence_to_the_approver_to_the_write(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.approve(order.id)
    story = [(each.action, each.actor) for each in shop.show(order.id).history]
    assert story == [("proposed", "T-Minus"), ("approved", "Owner"), ("applied", "Owner"), ("mailed", "T-Minus")]


def test_another_stores_proposal_does_not_exist(shop, empty_shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    with pytest.raises(NotFound):
        empty_shop.approve(order.id)
