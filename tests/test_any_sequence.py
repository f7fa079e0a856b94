"""A state machine: any sequence of decisions, edits, changes of plan and time, beside a plain model of what is owed."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from email import message_from_bytes, policy

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from shop import Clock, Shop

from tminus.actions import sales as sale_actions
from tminus.domain.refusal import Conflict, Refusal

PICK = st.integers(0, 11)
SKU = st.sampled_from(["MUG", "JUG", "TEA", "RUG"])
SHARE = st.sampled_from(["0.6", "0.9", "0.2", None])
DATES = st.tuples(st.integers(0, 3), st.integers(0, 3))
OFFERS = st.tuples(DATES, st.sampled_from(["10", "20", "30"]), st.sampled_from([None, "gifts", "kitchen"]))


@dataclass
class Offer:
    proposal_id: str
    event_id: str
    sku: str
    price: Decimal
    start: datetime
    end: datetime


def one_of(choices, pick):
    return choices[pick % len(choices)]


class Merchant(RuleBasedStateMachine):
    def __init__(self, app, mailbox, folder, seen):
        super().__init__()
        app.db.clock.now = Clock("2027-11-05T14:00Z").now
        mailbox.received.clear()
        self.shop, self.mailbox, self.seen = Shop.stocked(app, folder, clock=app.db.clock), mailbox, seen
        self.shop.punctual = False
        self.shop.load("sku,on_hand\nMUG,150\n")
        self.first_shown = {row["sku"]: row for row in self.shop.export("products")}
        self.regular = {sku: Decimal(row["price"]) for sku, row in self.first_shown.items()}
        self.events, self.offers, self.approved, self.closed, self.inbox = {}, [], {}, [], []

    def _days(self, dates):
        first = self.shop.now.date() + timedelta(dates[0])
        return first, first + timedelta(dates[1])

    def _drop_offers(self, dropped):
        self.offers = [each for each in self.offers if not dropped(each)]

    @initialize(offers=st.lists(OFFERS, min_size=2, max_size=2), rounds=st.lists(SHARE, min_size=1, max_size=3))
    def two_sales_are_planned(self, offers, rounds):
        for offer in offers:
            self.add_event(offer)
        for share in rounds:
            self.inbox = self.shop.inbox()
            if self.inbox:
                self.edit(0, 0, share)
            self.approve_all()

    @precondition(lambda self: len(self.events) < 4)
    @rule(offer=OFFERS)
    def add_event(self, offer):
        (dates, discount, tag), name = offer, f"Fair {len(self.events)}"
        self.events[self.shop.add_event(*map(str, self._days(dates)), discount, tag, name)] = name

    @precondition(lambda self: self.inbox)
    @rule(pick=PICK)
    def approve(self, pick):
        self._approve(one_of(self.inbox, pick).id)

    @precondition(lambda self: self.inbox)
    @rule()
    def approve_all(self):
        for each in self.shop.inbox():
            self._approve(each.id)

    def _approve(self, proposal_id):
        shown = self.shop.show(proposal_id)
        try:
            self.shop.approve(shown.id)
        except Refusal:
            assert self.shop.show(shown.id).status == shown.status
            return
        self.approved[shown.id] = shown
        self.closed.append(shown.id)
        if shown.kind == "price_change":
            span = shown.terms["starts_at"], shown.terms["ends_at"]
            for line in shown.lines:
                if Decimal(line["before"]) == self.regular[line["sku"]]:
                    self.offers.append(Offer(shown.id, shown.event_id, line["sku"], Decimal(line["after"]), *span))
        if shown.kind == "end_sale":
            with self.shop.read() as tx:
                ended = tx.column("SELECT proposal_id FROM sales WHERE id = ANY(%s)", [shown.terms["sale_ids"]])
            skus = {line["sku"] for line in shown.lines}
            self._drop_offers(lambda each: each.proposal_id in ended and each.sku in skus)

    @precondition(lambda self: self.inbox)
    @rule(pick=PICK, reason=st.sampled_from(["", "no more than 15%"]))
    def reject(self, pick, reason):
        self.closed.append(one_of(self.inbox, pick).id)
        self.shop.reject(self.closed[-1], reason)

    @precondition(lambda self: self.inbox)
    @rule(pick=PICK, line=PICK, share=SHARE)
    def edit(self, pick, line, share):
        shown = self.shop.show(one_of(self.inbox, pick).id)
        if not shown.lines:
            return
        line = one_of(shown.lines, line)
        was = Decimal(line.get("before") or line["quantity"])
        typed = "drop" if share is None else str(round(was * Decimal(share), 2 if "before" in line else 0))
        try:
            edited = self.shop.edit(shown.id, **{line["sku"]: typed})
        except Refusal:
            assert self.shop.show(shown.id).status == "open"
            return
        self.closed.append(shown.id)
        self.seen["edits"] += 1
        left = [each for each in edited.lines if each["sku"] == line["sku"]]
        assert [Decimal(each.get("after") or each["quantity"]) for each in left] == ([Decimal(typed)] if share else [])

    @precondition(lambda self: self.closed)
    @rule(pick=PICK)
    def decide_again(self, pick):
        entries = len(self.shop.audit())
        with pytest.raises(Conflict, match="already"):
            self.shop.approve(one_of(self.closed, pick))
        assert len(self.shop.audit()) == entries

    @precondition(lambda self: self.closed)
    @rule(pick=PICK, undo=st.booleans())
    def think_again(self, pick, undo):
        with suppress(Refusal):
            (self.shop.undo if undo else self.shop.draft_again)(one_of(self.closed, pick))

    @rule(hours=st.sampled_from([3, 10, 24]))
    def time_passes(self, hours):
        self.shop.advance_to((self.shop.now + timedelta(hours=hours)).isoformat())

    @rule(hours=st.sampled_from([10, 24, 50]))
    def nothing_runs_for_a_while(self, hours):
        self.shop.jump_to((self.shop.now + timedelta(hours=hours)).isoformat())

    @rule(sku=SKU)
    def set_a_price_by_hand(self, sku):
        self.regular[sku] += Decimal("1.01")
        self.shop.set_price_by_hand(sku, self.regular[sku])
        self._drop_offers(lambda each: each.sku == sku)

    @rule(pick=PICK, how=st.sampled_from(["move", "move", "cancel", "end"]), dates=DATES)
    def change_the_plan(self, pick, how, dates):
        shop, event = self.shop, one_of(list(self.events), pick)
        shop.event, (first, last), now = event, self._days(dates), shop.now
        was = shop.chain().event
        with suppress(Refusal):
            if how == "move":
                shop.move_event(str(first), str(last))
            else:
                shop.cancel_event() if how == "cancel" else sale_actions.end_sale(shop.app, shop.who, event)
            if how == "move" and (first, last) == (was.first_day, was.last_day):
                return
            goes_on = how == "move" and first == now.date()
            self._drop_offers(lambda each: each.event_id == event and not (goes_on and each.start <= now))
            new_end = datetime.combine(last + timedelta(1), datetime.min.time(), now.tzinfo)
            for each in self.offers:
                each.end = min(each.end, new_end) if each.event_id == event else each.end

    @invariant()
    def each_price_is_the_lowest_approved_for_now_or_else_the_regular_one(self):
        now = self.shop.now
        for row in self.shop.export("products"):
            offered = [each.price for each in self.offers if each.sku == row["sku"] and each.start <= now < each.end]
            assert Decimal(row["price"]) == min([self.regular[row["sku"]], *offered])
            assert Decimal(row["price"]) >= self.regular[row["sku"]] / 2, "the deepest discount is 50%"
            assert offered or row["compare_at_price"] == self.first_shown[row["sku"]]["compare_at_price"]
            self.seen["overlaps"] += len(set(offered)) > 1

    @invariant()
    def each_order_is_an_approved_one_as_shown_and_is_mailed_once(self):
        placed = self.shop.orders()
        lines = self.shop.export("purchase-orders")
        for order in placed:
            shown = {(each["sku"], str(each["quantity"])) for each in self.approved[order.proposal_id].lines}
            assert {(each["sku"], each["quantity"]) for each in lines if each["number"] == order.number} <= shown
        assert sum(b"Subject: Purchase order" in raw for _, raw in self.mailbox.received) == len(placed)
        self.seen["orders"] += bool(placed)

    @invariant()
    def nobody_is_mailed_twice_or_unapproved(self):
        allowed = {each.event for each in self.approved.values() if each.kind == "campaign"}
        mailed = Counter(
            (address, message_from_bytes(raw, policy=policy.default).get_body(["plain"]).get_content()[:6])
            for address, raw in self.mailbox.received
            if address.endswith("@example.com")
        )
        assert all(times == 1 and to != "dan@example.com" and event in allowed for (to, event), times in mailed.items())
        self.seen["campaigns"] += bool(mailed)

    @invariant()
    def nothing_fails_or_waits_past_its_deadline(self):
        self.inbox = self.shop.inbox()
        assert self.shop.status().failing == []
        with self.shop.read() as tx:
            assert not tx.column("SELECT id FROM proposals WHERE status = 'open' AND decide_by <= %s", [tx.now])

    def teardown(self):
        self.shop.jump_to((self.shop.now + timedelta(30)).isoformat())
        self.each_price_is_the_lowest_approved_for_now_or_else_the_regular_one()
        with self.shop.read() as tx:
            assert tx.column("SELECT graph FROM runs WHERE num_nonnulls(step, interrupt_id) > 0") == ["restock"]


def test_any_sequence_of_decisions_edits_and_days_leaves_exactly_what_was_approved(live, mailbox, tmp_path):
    seen = Counter()
    # Under --hypothesis-profile=long, it runs for as long as that profile says.
    runs = settings(
        max_examples=settings().max_examples // 15, stateful_step_count=20, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Merchant(live.app, mailbox, tmp_path, seen), settings=runs)
    assert all(seen[each] for each in ("edits", "overlaps", "orders", "campaigns")), seen
