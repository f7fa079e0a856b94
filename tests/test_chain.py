from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest
from shop import Shop, by_sku, day

from tminus.actions import documents, events, stores
from tminus.actions.clock import advance_clock
from tminus.domain.refusal import Conflict, Refusal
from tminus.graphs import steps
from tminus.scheduler.due_work import run_due


def times(shop, action):
    return [shop.local(each.at) for each in shop.audit(action) if each.step]


def test_a_chain_works_backward_from_the_first_day(shop):
    shop.add_event()
    shop.approve_until("2027-12-10")
    assert times(shop, "proposed") == ["2027-11-12 09:00", "2027-11-16 09:00", "2027-11-19 09:00"]
    assert times(shop, "sale_started") == ["2027-11-26 00:00"]
    assert times(shop, "verified") == ["2027-11-26 09:00"]
    assert times(shop, "sale_ended") == ["2027-11-30 00:00"]
    assert times(shop, "reviewed") == ["2027-12-02 09:00"]
    assert [row["to"] for row in shop.export("mail", kind="campaign", status="sent")] == [
        f"{name}@example.com" for name in ("ann", "bob", "cat")
    ]
    assert {step.state for step in shop.chain().steps} == {"done"}
    assert "It sold 100 units" in shop.notices()


def test_the_offsets_are_settings_and_move_timers_that_are_already_set(shop):
    shop.add_event()
    shop.set(stock_days=20, pricing_days=5, campaign_days=2, review_days=1, step_hour=7)
    shop.approve_until("2027-12-10")
    assert times(shop, "proposed") == ["2027-11-06 07:00", "2027-11-21 07:00", "2027-11-24 07:00"]
    assert times(shop, "reviewed") == ["2027-11-30 07:00"]


def test_artifacts_go_to_object_storage_by_store_chain_and_step(shop):
    shop.add_event()
    shop.approve_until("2027-12-10")
    folder = shop.app.config.folder / "artifacts" / str(shop.id) / shop.event
    assert {path.name for path in folder.iterdir()} == {"stock", "pricing", "campaign", "sale", "review"}
    (prices,) = shop.chain().steps[1].artifacts
    assert b"RUG,Rug,100.00,80.00" in documents.read_artifact(shop.app, shop.id, prices.id)[1]


def test_a_slow_supplier_is_asked_early_and_the_others_still_wait(server, tmp_path):
    shop = Shop.stocked(server, tmp_path, now="2027-10-01")
    shop.add_event()
    shop.load("supplier,lead_time_days\nWeaver,45\n", "sku,on_hand\nRUG,100\n")

    slow = shop.reach("purchase_order")
    assert slow.terms["supplier"] == "Weaver" and len(shop.inbox()) == 1
    assert slow.decide_by - shop.now >= timedelta(days=3)
    shop.advance_to((slow.decide_by - timedelta(minutes=1)).isoformat())
    assert shop.now.weekday() < 5
    shop.approve(slow.id)
    assert day(shop.export("purchase-orders")[0]["expected_on"]) < day("2027-11-26")

    assert shop.reach("purchase_order").terms["supplier"] == "Potter"
    assert shop.local(shop.now) == "2027-11-12 09:00"


def test_overdue_steps_run_now_in_order_each_with_time_to_decide(shop):
    shop.load("supplier,lead_time_days\nPotter,10\n")
    shop.add_event("2027-11-10", "2027-11-12")
    seen = []
    while waiting := shop.inbox():
        (proposal,) = waiting
        assert timedelta(hours=24) < proposal.decide_by - shop.now <= timedelta(days=5, hours=1)
        seen.append(shop.show(proposal.id))
        shop.advance_to(proposal.decide_by.isoformat())
    assert [each.kind for each in seen] == ["purchase_order", "price_change", "campaign"]
    assert shop.local(seen[-1].decide_by) == "2027-11-09 09:00"
    assert "cannot arrive in time" in seen[0].title and "Mon 15 Nov" in seen[0].warnings[0]


def test_an_event_that_starts_today_still_gets_its_prices_and_its_mail(shop):
    shop.advance_to("2027-11-05T15:00")
    shop.add_event("2027-11-05", "2027-11-06")
    shop.approve_until("2027-11-05T15:00")
    assert shop.price("RUG") == "80.00" and len(shop.export("mail", kind="campaign")) == 3


def test_scanning_the_calendar_again_and_from_many_workers_starts_one_chain(shop):
    assert shop.add_event() == shop.add_event()
    with shop.write() as tx:
        tx.run("UPDATE events SET due_at = %s", [tx.now])
        tx.run("UPDATE stores SET rehearsal_now = '2027-11-12 15:00Z'")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run_due(shop.app, shop.id), range(6)))
    assert len(shop.inbox()) == 1


CALENDAR = """BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:sale
SUMMARY:Late November sale
DTSTART;VALUE=DATE:20251126
DTEND;VALUE=DATE:20251130
RRULE:FREQ=YEARLY
END:VEVENT
BEGIN:VEVENT
UID:bins
SUMMARY:Bin day
DTSTART:20271109T020000Z
DTEND:20271109T030000Z
END:VEVENT
END:VCALENDAR
"""


def test_a_calendar_imported_twice_gives_one_chain_and_only_for_what_was_picked(shop):
    shop.load(CALENDAR, suffix=".ics")
    with shop.read() as tx:
        bins, sale = tx.rows("SELECT id, first_day::text, last_day::text FROM events ORDER BY first_day")
    assert bins[1:] == ("2027-11-08", "2027-11-08") and sale[1:] == ("2027-11-26", "2027-11-29")
    events.pick_event(shop.app, shop.who, sale[0], "20", None)
    assert shop.load(CALENDAR, suffix=".ics").files[0].added == 0
    shop.advance_to("2027-11-13")
    assert [each.event for each in shop.inbox()] == ["Late November sale"]


def test_moving_an_event_withdraws_open_proposals_and_moves_the_timers(shop):
    shop.add_event()
    order = shop.reach("purchase_order")
    shop.move_event("2027-12-10")
    assert shop.inbox() == [] and shop.chain().event.last_day == day("2027-12-13")
    with pytest.raises(Conflict, match="withdrawn"):
        shop.approve(order.id)
    shop.reach("purchase_order")
    assert shop.local(shop.now) == "2027-11-26 09:00"


def test_moving_an_event_asks_again_for_prices_and_mail_and_lists_sent_orders(shop):
    shop.add_event()
    shop.approve_until("2027-11-20")
    shop.move_event("2027-12-03")
    assert "PO-0001 with Potter" in shop.notices()

    shop.approve_until("2027-11-27")
    assert shop.price("RUG") == "100.00" and shop.export("mail", kind="campaign") == []
    shop.approve_until("2027-12-04")
    assert shop.price("RUG") == "80.00" and len(shop.export("mail", kind="campaign")) == 3


@pytest.mark.parametrize(
    ("moves", "asked_again"),
    [
        ([("2027-11-29", None)], False),
        ([("2027-11-30", None)], True),
        ([("2027-11-26", "2027-12-02")], True),
        ([("2027-11-28", None), ("2027-11-30", None)], True),
    ],
)
def test_suppliers_are_not_asked_twice_for_an_event_that_slips_three_days_at_most(shop, moves, asked_again):
    shop.add_event()
    shop.approve_until("2027-11-17")
    shop.set(restock_weeks=1)
    for start, end in moves:
        shop.move_event(start, end)
    shop.approve_until("2027-11-23")
    orders = [each for each in shop.chain().steps[0].proposals if each.status == "approved"]
    assert (len(orders) > 1) == asked_again
    assert shop.chain().steps[1].proposals[-1].status == "approved"


def test_extending_a_running_sale_keeps_it_on_and_mails_nobody_twice(shop):
    shop.add_event()
    shop.approve_until("2027-11-27")
    shop.move_event("2027-11-26", "2027-12-01")
    assert shop.price("RUG") == "80.00"
    shop.approve_until("2027-12-01T23:59")
    assert shop.price("RUG") == "80.00"
    shop.approve_until("2027-12-02")
    assert shop.price("RUG") == "100.00" and len(shop.export("mail", kind="campaign")) == 3


@pytest.mark.parametrize("when", ["2027-11-06", "2027-11-20", "2027-11-26T01:00"])
def test_cancelling_stops_all_that_has_not_gone_out(shop, when):
    shop.add_event()
    shop.approve_until(when)
    shop.cancel_event()
    assert shop.price("RUG") == "100.00"
    shop.advance_to("2027-11-27")
    assert shop.price("RUG") == "100.00" and shop.inbox() == [] and shop.export("mail", kind="campaign") == []
    with shop.read() as tx:
        assert tx.value("SELECT count(*) FROM checkpoints WHERE thread_id LIKE %s", [f"%:{shop.event}"]) == 0


@pytest.mark.parametrize("fate", ["was rejected", "expired"])
def test_what_was_not_ordered_is_neither_discounted_nor_featured_and_both_say_why(shop, fate):
    shop.add_event()
    order = shop.reach("purchase_order")
    if fate == "expired":
        shop.advance_to(order.decide_by.isoformat())
    else:
        shop.reject(order.id)
    for kind in ("price_change", "campaign"):
        proposal = shop.reach(kind)
        assert set(by_sku(proposal.lines)) == {"TEA", "RUG"}
        assert f"The order from Potter {fate}." in by_sku(proposal.left_out)["MUG"]["why"]
    assert proposal.terms["subject"] == "Black Friday: up to 20% off"


def test_rejected_pricing_changes_no_price_and_the_campaign_claims_no_discount(shop):
    shop.add_event()
    shop.reject(shop.reach("price_change").id, "Not this year")
    campaign = shop.reach("campaign")
    assert "%" not in campaign.terms["subject"] and all(line["before"] == line["after"] for line in campaign.lines)
    shop.approve_until("2027-11-27")
    assert shop.price("RUG") == "100.00" and len(shop.export("mail", kind="campaign")) == 3


def test_a_reason_brings_a_new_draft_that_follows_it_three_drafts_at_most(shop):
    shop.add_event()
    second = shop.show(shop.reject(shop.reach("price_change").id, "no more than 15%").successor)
    assert by_sku(second.lines)["RUG"]["after"] == "85.00"
    third = shop.show(shop.reject(second.id, "10% max please").successor)
    assert by_sku(third.lines)["RUG"]["after"] == "90.00"
    assert shop.reject(third.id, "no more than 5%").successor is None and shop.inbox() == []


def test_the_campaign_claims_the_discount_that_was_approved_not_the_one_first_asked(shop):
    shop.add_event()
    shop.reject(shop.reach("price_change").id, "no more than 15%")
    assert shop.reach("campaign").terms["subject"] == "Black Friday: 15% off"


def test_the_campaign_claims_the_deeper_cuts_that_were_approved_and_is_not_held_for_it(shop):
    shop.add_event()
    prices = shop.reach("price_change")
    shop.edit(prices.id, RUG="65.00")
    campaign = shop.reach("campaign")
    assert campaign.terms["subject"] == "Black Friday: up to 35% off"
    shop.approve(campaign.id)
    shop.advance_to("2027-11-26 12:00")
    assert shop.inbox("campaign") == []


def test_one_deep_cut_among_many_products_is_not_announced(shop):
    shop.load("sku,title,price,cost,on_hand\n" + "".join(f"P{n},Pot {n},10.00,1.00,900\n" for n in range(8)))
    shop.add_event()
    shop.edit(shop.reach("price_change").id, RUG="65.00")
    assert shop.reach("campaign").terms["subject"] == "Black Friday: 20% off"


def test_a_failing_step_backs_off_then_is_stuck_with_its_cause_while_other_chains_go_on(shop, monkeypatch):
    broken, working = shop.add_event(name="Broken"), shop.add_event(name="Working")
    get_request, tried = steps.get_event_request, []

    def flaky(tx, event, *rest):
        if event.id == broken:
            tried.append(tx.now)
            tx.run("SELECT 1 / 0")
        return get_request(tx, event, *rest)

    monkeypatch.setattr(steps, "get_event_request", flaky)
    shop.advance_to("2027-11-13")
    assert [(later - earlier).seconds // 60 for earlier, later in pairwise(tried)] == [1, 5, 30, 120]
    (stuck,) = shop.status().failing
    assert stuck.retry_at is None and "division by zero" in stuck.cause
    assert [each.event_id for each in shop.inbox()] == [working]
    assert "stuck" in shop.export("mail", kind="notice")[0]["subject"]

    monkeypatch.undo()
    assert stores.retry(shop.app, shop.who, stuck.id) is None
    assert {each.event_id for each in shop.inbox()} == {broken, working}


def test_a_step_that_fails_after_an_approval_does_not_undo_it(shop, monkeypatch):
    monkeypatch.setattr(steps, "draft_prices", lambda *_: 1 / 0)
    shop.add_event("2027-11-14", "2027-11-18")
    shop.approve(shop.reach("purchase_order").id)
    assert shop.export("purchase-orders") and shop.status().failing


def test_an_event_added_before_any_products_goes_on_once_they_are_imported(empty_shop):
    empty_shop.add_event("2027-11-10", "2027-11-11")
    assert "no products" in empty_shop.status().failing[0].cause
    empty_shop.load("sku,price\nMUG,10\n")
    assert [each.kind for each in empty_shop.inbox()] == ["price_change"]


def test_the_clock_stops_once_for_each_new_decision(shop):
    shop.add_event("2027-11-10", "2027-11-11")
    start = shop.now
    assert advance_clock(shop.app, shop.who, "2027-12-01").now == start
    assert start < advance_clock(shop.app, shop.who, "2027-12-01").now < start + timedelta(5)


def test_in_a_rehearsal_sales_play_out_and_orders_arrive(shop):
    shop.add_event()
    ordered = by_sku(shop.reach("purchase_order").lines)["MUG"]["quantity"]
    shop.approve_until("2027-11-16")
    assert shop.product("MUG")["on_hand"] == str(230 - 11 * 10)
    shop.approve_until("2027-11-17")
    assert shop.product("MUG")["on_hand"] == str(230 - 12 * 10 + ordered)


def test_planners_never_see_sales_dated_after_now(server, tmp_path):
    plain, spiked = (Shop.stocked(server, tmp_path) for _ in range(2))
    spiked.load("date,sku,quantity\n" + "".join(f"2027-11-{number},MUG,900\n" for number in range(12, 30)))
    for shop in (plain, spiked):
        shop.add_event()
    assert [line["quantity"] for line in plain.reach("purchase_order").lines] == [
        line["quantity"] for line in spiked.reach("purchase_order").lines
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": "26/11/2027"}, "year-month-day"),
        ({"end": "2027-11-31"}, 'last day "2027-11-31" is not a date'),
        ({"end": "2027-11-25"}, "before the first"),
        ({"start": "2027-11-04"}, "in the past"),
        ({"end": "2028-11-29"}, "Check the year"),
        ({"discount": "0.2"}, "write 20"),
        ({"discount": "100"}, "percentage"),
        ({"discount": "NaN"}, "percentage"),
        ({"tag": "kitchn"}, 'Did you mean "kitchen"'),
        ({"name": " \x00"}, "needs a name"),
    ],
)
def test_a_bad_event_is_refused_with_the_cause_and_changes_nothing(shop, arguments, message):
    before = shop.audit()
    with pytest.raises(Refusal, match=message):
        shop.add_event(**arguments)
    assert shop.audit() == before


def test_only_a_rehearsals_clock_moves_and_only_forward(shop, live):
    with pytest.raises(Refusal, match="only goes forward"):
        shop.advance_to("2027-11-04")
    with pytest.raises(Refusal, match="real clock"):
        advance_clock(live.app, live.who, "2027-12-01")


def test_the_inbox_keeps_only_the_latest_word_on_selling_out_and_only_until_the_review(shop):
    shop.add_event()
    shop.approve_until("2027-11-26T01:00")
    for day_of_month, sku in [(27, "MUG"), (28, "JUG")]:
        shop.load(f"sku,on_hand\n{sku},1\n")
        shop.approve_until(f"2027-11-{day_of_month}T10:00")
    assert len(shop.audit("selling_out")) == 2 and shop.notices().count("may sell out") == 1
    shop.approve_until("2027-12-04")
    assert "may sell out" not in shop.notices()
