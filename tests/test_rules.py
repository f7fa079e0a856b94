"""The pure rules, on many cases."""

from datetime import date, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tminus.domain.calendar import Event
from tminus.domain.catalogue import Supplier
from tminus.domain.orders import order_quantity
from tminus.domain.prices import Floors
from tminus.domain.reconcile import Label, Offer, reconcile
from tminus.domain.refusal import Refusal
from tminus.domain.settings import StoreSettings
from tminus.domain.store import Store
from tminus.domain.timetable import Timetable, arrival
from tminus.domain.wishes import wishes_in

prices = st.decimals("0.01", "999.99", places=2)
zones = st.sampled_from(["Europe/London", "America/Santiago", "Asia/Kolkata", "Pacific/Auckland"])
first_days = st.dates(date(2027, 1, 1), date(2028, 12, 31))


def store(zone="Europe/London", currency="GBP", **settings):
    return Store(1, "Shop", currency, zone, True, StoreSettings(**settings))


def timetable(first, zone):
    return Timetable(Event("e", "Sale", first, first + timedelta(3), Decimal(20)), store(zone))


@pytest.mark.parametrize(("need", "pack", "minimum", "bought"), [(8, 6, 1, 12), (8, 12, 50, 60), (0, 6, 50, 0)])
def test_an_order_is_rounded_up_to_packs_and_minimums(need, pack, minimum, bought):
    assert order_quantity(need, pack, minimum) == bought


@given(st.integers(1, 10_000), st.integers(1, 200), st.integers(1, 500))
def test_an_order_is_the_least_that_covers_the_need(need, pack, minimum):
    bought = order_quantity(need, pack, minimum)
    assert bought % pack == 0 and bought - pack < max(need, minimum) <= bought


@given(prices, prices, st.integers(0, 80), st.integers(0, 27), st.integers(1, 99))
def test_the_floor_is_the_lowest_price_that_keeps_every_limit(price, cost, margin, tax, deepest):
    def allowed(candidate):
        return candidate * (100 - margin) >= cost * (100 + tax) and candidate * 100 >= price * (100 - deepest)

    floor = Floors(store(margin_floor=margin, tax_included=tax, deepest_discount=deepest)).of(price, cost).price
    assert allowed(floor) and not allowed(floor - Decimal("0.01"))


@given(st.none() | prices, st.lists(st.lists(st.integers(1, 99), max_size=3), max_size=8))
def test_any_run_of_sales_shows_the_deepest_and_ends_where_it_began(compare_at, moments):
    regular = Label(Decimal(100), compare_at)
    live, markdown = regular, None
    for afters in [*moments, []]:
        result = reconcile(
            live, markdown, [Offer(after, Decimal(100), Decimal(after), Decimal(100)) for after in afters]
        )
        live, markdown = result.label, result.markdown
        assert live.price == min(afters, default=100) and result.leaves == []
    assert (live, markdown) == (regular, None)


@given(first_days, zones, st.lists(st.integers(0, 120), max_size=12))
def test_every_supplier_has_three_days_to_decide_and_still_delivers_before_the_event(first, zone, leads):
    plan = timetable(first, zone)
    rounds = plan.rounds(Supplier(number, "", lead_time_days=lead) for number, lead in enumerate(leads))
    assert sum(len(each.suppliers) for each in rounds) == len(leads) and rounds[-1].at == plan.time_of("stock")
    for each, next_at in zip(rounds, [*(later.at for later in rounds[1:]), plan.time_of("pricing")], strict=True):
        for supplier in each.suppliers:
            decide_by = min(next_at, plan.order_by(supplier))
            assert decide_by - each.at >= timedelta(days=3, hours=-1)
            assert arrival(decide_by, supplier.lead_time_days, plan.store) < first
            assert supplier.lead_time_days > 7 or each is rounds[-1]


@given(first_days, zones, st.integers(1, 30 * 86_400), st.integers(1, 3))
def test_no_deadline_lies_in_the_past_or_after_the_event(first, zone, seconds_left, steps_left):
    plan = timetable(first, zone)
    end = plan.event.ends_at(plan.store)
    now = end - timedelta(seconds=seconds_left)
    assert now < plan.deadline(now, plan.time_of("pricing"), steps_left) <= end


@pytest.mark.parametrize(
    ("reason", "cap"),
    [
        ("no more than 15%", "15"),
        ("Too deep. Don't go above 12,5 %", "12.5"),
        ("max 15 percent", "15"),
        ("20% is too much, try 10%", "10"),
        ("15%", "15"),
        ("15% is too much", None),
        ("at least 25%", None),
        ("that leaves only 5% margin", None),
        ("not this year", None),
    ],
)
def test_a_reason_caps_the_discount_only_when_it_says_so(reason, cap):
    assert wishes_in(reason).max_discount == (cap and Decimal(cap))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"margin_flor": "5"}, 'Did you mean "margin_floor"'),
        ({"margin_floor": "100"}, 'margin_floor cannot be "100".*less than 100'),
        ({"cash_cap": "lots"}, 'cash_cap cannot be "lots"'),
        ({"pricing_days": "20"}, "stock_days must be above pricing_days"),
        ({"mail_from": "a@b\nBcc: c@example.com"}, "not an email address"),
        ({"shop_url": "javascript:alert(1)"}, "shop_url cannot be"),
    ],
)
def test_a_bad_setting_is_refused_with_the_cause(typed, message):
    with pytest.raises(Refusal, match=message):
        StoreSettings().changed(typed)


@pytest.mark.parametrize(
    ("zone", "currency", "shown"),
    [("Europe/London", "GBP", "£1,234.00"), ("Asia/Tokyo", "JPY", "¥1,234"), ("Asia/Kuwait", "KWD", "KWD1,234.000")],
)
def test_money_is_shown_in_the_stores_format(zone, currency, shown):
    assert store(zone, currency).currency.show(Decimal(1234)) == shown
