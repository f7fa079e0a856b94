"""What discounts and advertising do to demand, on generated shops."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from histories import (
    TODAY,
    a_day,
    between,
    by_chance,
    shop,
)

from tminus.domain.demand import PastEvent, Promotion, backtest, fit

pytestmark = pytest.mark.filterwarnings("error")


def test_without_price_changes_the_response_is_the_stated_default():
    history = shop(np.full(90, 10), price=np.full(90, 20))
    assert fit(history).response.assumed
    assert fit(history).response.lift(np.array([0.2])) == pytest.approx(1.3)
    assert fit(history, assumed_response=2).response.lift(np.array([0.2])) == pytest.approx(1.4)


def test_cheaper_large_orders_are_not_a_price_response():
    large = np.random.default_rng(2).random((30, 300)) < 0.2
    assert fit(shop(by_chance(np.where(large, 40, 5)), price=np.where(large, 8, 10))).response.assumed


@pytest.mark.parametrize("seen_in", ["prices", "events"])
def test_past_sales_teach_the_price_response(seen_in):
    starts = [TODAY - timedelta(ago) for ago in (40, 95, 160, 210, 270)]
    events = [PastEvent(day, day + timedelta(4), 0.2, np.ones(5, dtype=bool)) for day in starts]
    on = np.tile(np.any([between(event.first_day, event.last_day, 300) for event in events], axis=0), (5, 1))
    history = shop(by_chance(np.where(on, 20, 10)))
    prices = np.where(on, 16, 20).astype(np.float32)
    forecaster = fit(replace(history, price=prices) if seen_in == "prices" else replace(history, events=events))
    assert not forecaster.response.assumed
    assert forecaster.response.lift(np.full(5, 0.2)) == pytest.approx(2, rel=0.15)
    assert a_day(forecaster) == pytest.approx(10, rel=0.12)


def weekly_offers(lift, products=30, weeks=100):
    """A shop that sells 70 a week of each product, and puts a changing share of them at 20% off for two weeks."""
    random = np.random.default_rng(5)
    on = np.repeat(random.random((products, weeks // 2)) < random.uniform(0, 0.6, weeks // 2), 2, axis=1)
    on[:, -2:] = False
    featured = on & (random.random(on.shape) < 0.5)
    history = shop(by_chance(70 * lift(on, featured)), period="week", price=np.where(on, 8, 10))
    return history, featured


def week_on_offer(history, discount, **flags):
    last = TODAY + timedelta(6)
    return fit(history).window(TODAY, last, [Promotion(TODAY, last, discount, **flags)]).expected


@pytest.mark.parametrize("flag", ["promoted", "featured"])
def test_an_advertised_cut_is_told_from_a_quiet_one(flag):
    history, flags = weekly_offers(lambda on, featured: 1 + 0.5 * on + 1.5 * featured)
    history, discount = replace(history, **{flag: flags}), np.where(np.arange(30) < 10, 0.2, 0)
    told = week_on_offer(history, discount, **{flag: np.arange(30) < 5})
    assert [told[:5].mean(), told[5:10].mean(), told[10:].mean()] == pytest.approx([210, 105, 70], rel=0.1)
    assert week_on_offer(history, discount)[:10].mean() == pytest.approx(157, rel=0.1)


def test_a_cut_that_is_gone_a_week_later_is_a_sale_if_it_was_flagged():
    on = np.tile(np.arange(60) % 6 == 3, (5, 1))
    history = shop(by_chance(np.where(on, 140, 70)), period="week", price=np.where(on, 8, 10))
    assert fit(history).response.assumed
    assert fit(replace(history, promoted=on)).response.lift(0.2) == pytest.approx(2, rel=0.1)


def test_featuring_is_measured_without_any_price():
    history, featured = weekly_offers(lambda on, featured: 1 + featured)
    history = replace(history, price=None, featured=featured)
    assert fit(history).response.assumed
    expected = week_on_offer(history, np.zeros(30), featured=np.arange(30) < 5)
    assert [expected[:5].mean(), expected[5:].mean()] == pytest.approx([140, 70], rel=0.1)


def test_weeks_with_unknown_flags_count_as_usual_ones():
    history, featured = weekly_offers(lambda on, featured: 1 + 0.5 * on + 1.5 * featured)
    response = fit(replace(history, featured=np.where(np.arange(100) < 50, np.nan, featured))).response
    assert response.lift(0.2, featured=np.ones(30, dtype=bool)).mean() == pytest.approx(3, rel=0.15)


def test_a_flag_that_the_history_never_showed_changes_nothing():
    history, discount = shop(np.full((2, 60), 10)), np.full(2, 0.2)
    assert week_on_offer(history, discount, featured=np.array([True, False])) == pytest.approx(91, rel=0.01)


def test_offers_that_share_the_same_shoppers_sell_less_together():
    history, _ = weekly_offers(lambda on, featured: (1 + 2 * on) / (1 + 2 * on).mean(axis=0))
    few, many = (week_on_offer(history, np.where(np.arange(30) < count, 0.2, 0)) for count in (3, 15))
    assert [few[:3].mean(), many[:15].mean(), many[15:].mean()] == pytest.approx([175, 105, 35], rel=0.15)


def test_sales_of_the_whole_shop_also_tell_what_one_product_would_do():
    history, _ = weekly_offers(lambda on, featured: 1 + np.tile(on[0], (30, 1)))
    history = replace(history, price=np.tile(history.price[0], (30, 1)))
    assert week_on_offer(history, np.full(30, 0.2)).mean() == pytest.approx(140, rel=0.1)
    alone = week_on_offer(history, np.where(np.arange(30) < 1, 0.2, 0))
    assert [alone[0], alone[1:].mean()] == pytest.approx([140, 70], rel=0.12)


def test_a_higher_regular_price_lowers_the_rate_at_once():
    history, _ = weekly_offers(lambda on, featured: 1 + on)
    raised = np.arange(100) >= np.where(np.arange(30) < 5, 99, np.arange(30) * 3)[:, None]
    history = replace(history, units=history.units * np.where(raised, np.float32(0.7), np.float32(1)))
    history.price[raised] *= 1.2
    assert a_day(fit(history))[:5].mean() == pytest.approx(7, rel=0.08)


def test_the_backtest_is_told_what_was_on_offer():
    history, featured = weekly_offers(lambda on, featured: 1 + 0.5 * on + 1.5 * featured)
    assert backtest(replace(history, featured=featured), windows=3).overall.forecast.wape < 0.08


def test_overlapping_sales_lift_once_by_the_deeper_discount():
    sales = [Promotion(TODAY, TODAY + timedelta(1), np.array([off, 0])) for off in (0.2, 0.4)]
    daily = fit(shop(np.full((2, 60), 10))).daily(TODAY, 3, sales)
    assert daily == pytest.approx(np.array([[16, 16, 10], [10, 10, 10]]), rel=0.01)
