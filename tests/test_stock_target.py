"""The ordering rule."""

import numpy as np
import pytest
from histories import TODAY, shop

from tminus.domain.demand import fit, stock_target

pytestmark = pytest.mark.filterwarnings("error")


def order(stock=0, due=(), short_cost=1.0, arrival_day=10):
    """For a product that sells ten a day, to last through day 29."""
    arrivals = np.zeros((1, 40))
    for day, units in due:
        arrivals[0, day] = units
    target = stock_target(
        fit(shop(np.full(300, 10))),
        TODAY,
        stock=np.array([stock]),
        arrivals=arrivals,
        arrival_day=arrival_day,
        cover_end=29,
        short_cost=short_cost,
        leftover_cost=1.0,
    )
    shown = target.expected - target.missed + target.safety - stock - target.incoming
    assert target.shortfall == np.maximum(shown, 0).round()
    return target


def test_sales_lost_before_the_delivery_are_not_ordered():
    target = order(stock=30)
    assert (target.missed[0], target.shortfall[0]) == pytest.approx((70, 200), abs=2)


@pytest.mark.parametrize(("day", "shortfall"), [(0, 50), (9, 140), (25, 150), (35, 200)])
def test_an_open_order_counts_only_from_the_day_it_arrives(day, shortfall):
    assert order(due=[(day, 250 if day == 0 else 70 if day == 9 else 150)]).shortfall == pytest.approx(shortfall, abs=2)


def test_a_better_margin_buys_more_safety():
    assert order(short_cost=0.2).safety < 0 < order(short_cost=4).safety < order(short_cost=20).safety


def test_nothing_is_ordered_that_cannot_arrive_in_time_or_earns_nothing():
    assert order(stock=295, arrival_day=45, short_cost=20).shortfall == 0
    assert order(short_cost=0).shortfall == 0
