"""The forecast and the ordering rule, on generated shops."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from tminus.domain.demand import Demand, History, PastEvent, Promotion, backtest, fit, period_of, stock_target

pytestmark = pytest.mark.filterwarnings("error")

TODAY = date(2027, 10, 15)
LAST_BLACK_FRIDAY = (date(2026, 11, 27), date(2026, 11, 30))
BLACK_FRIDAY = (date(2027, 11, 26), date(2027, 11, 29))


def shop(units, *, end=TODAY, period="day", in_stock=None, price=None, category=None, events=()):
    units = np.atleast_2d(np.asarray(units, dtype=np.float32))
    count = units.shape[1]
    if period == "month":
        year, month = divmod(end.year * 12 + end.month - 1 - count, 12)
        first = date(year, month + 1, 1)
    else:
        first = end - timedelta(count * (7 if period == "week" else 1))
    return History(
        first,
        period,
        units,
        np.ones(units.shape, dtype=bool) if in_stock is None else np.atleast_2d(in_stock),
        None if price is None else np.atleast_2d(np.asarray(price, dtype=np.float32)),
        np.full(len(units), -1) if category is None else np.asarray(category),
        events,
    )


def by_chance(rates, seed=1):
    return np.random.default_rng(seed).poisson(rates).astype(np.float32)


def between(first, last, days, end=TODAY):
    """Marks those days among the `days` before `end`."""
    return np.array([first <= end - timedelta(ago) <= last for ago in range(days, 0, -1)])


def a_day(forecaster, first=TODAY, last=None, promotions=()):
    days = ((last or first + timedelta(27)) - first).days + 1
    return forecaster.daily(first, days, promotions).mean(axis=1)


def black_friday_shop(products, days=420, end=TODAY, **more):
    rates = np.where(between(*LAST_BLACK_FRIDAY, days, end), 100, 10)
    return shop(by_chance(np.tile(rates, (products, 1))), end=end, **more)


def winter_rates(days):
    months = np.array([(TODAY - timedelta(ago)).month for ago in range(days, 0, -1)])
    return np.where(months >= 10, 10, 0)


@pytest.mark.parametrize("products", [1, 5, 30])
@pytest.mark.parametrize("days", [1, 10, 34, 800])
def test_ten_a_day_is_forecast_as_ten_a_day(products, days):
    forecaster = fit(shop(np.full((products, days), 10)))
    assert forecaster.daily(TODAY, 400) == pytest.approx(10, rel=0.03)
    assert forecaster.rate == pytest.approx(10)
    assert forecaster.seasonal == (days == 800)


def test_the_range_narrows_as_steady_sales_go_on():
    last = TODAY + timedelta(27)
    highs = [fit(shop(np.full(days, 10))).window(TODAY, last).quantile(0.9)[0] for days in (1, 34, 400)]
    assert 280 < highs[2] < highs[1] < highs[0]
    assert highs[1] < 345
    assert highs[2] < 295


@pytest.mark.parametrize("period", ["day", "week", "month"])
@pytest.mark.parametrize("units", [np.zeros((0, 9)), np.zeros((2, 0)), np.zeros((25, 400)), np.full((2, 40), np.nan)])
def test_a_shop_with_no_sales_expects_none(units, period):
    history = shop(units, period=period, price=units)
    demand = fit(history).window(TODAY, TODAY + timedelta(27))
    assert not np.any([demand.expected, demand.quantile(0.9), demand.expected_shortfall(0)])
    assert backtest(history, windows=1).overall is None


def test_days_out_of_stock_are_not_days_without_demand():
    in_stock = np.arange(28) < 14
    forecaster = fit(shop(10 * in_stock, in_stock=in_stock))
    assert a_day(forecaster) == pytest.approx(10, rel=0.05)
    assert (forecaster.rate[0], forecaster.days_out_of_stock[0]) == (10, 14)


def test_demand_outlasts_months_out_of_stock():
    in_stock = np.arange(300) < 150
    assert a_day(fit(shop(10 * in_stock, in_stock=in_stock))) == pytest.approx(10, rel=0.05)


def test_days_that_the_data_does_not_cover_are_not_days_without_sales():
    assert a_day(fit(shop([10] * 60 + [np.nan] * 21))) == pytest.approx(10, rel=0.05)
    assert a_day(fit(shop([10] * 60, end=TODAY - timedelta(21)))) == pytest.approx(10, rel=0.05)


def test_the_days_before_a_launch_do_not_count_against_a_product():
    assert a_day(fit(shop([[10] * 200, [0] * 186 + [10] * 14]))) == pytest.approx(10, rel=0.1)


def test_a_lasting_rise_is_followed_within_weeks():
    assert a_day(fit(shop([10] * 200 + [30] * 28)))[0] > 25


@pytest.mark.parametrize("products", [1, 3, 40])
def test_black_friday_raises_next_november_and_not_january(products):
    forecaster = fit(black_friday_shop(products))
    assert a_day(forecaster, *BLACK_FRIDAY).mean() == pytest.approx(100, rel=0.2)
    assert a_day(forecaster, date(2028, 1, 3)).mean() == pytest.approx(10, rel=0.15)


def test_a_spike_last_month_does_not_raise_this_month():
    end = date(2026, 12, 14)
    assert a_day(fit(black_friday_shop(2, 120, end)), end) == pytest.approx(10, rel=0.15)


def test_a_product_that_sat_out_the_spike_is_not_given_one():
    history = black_friday_shop(4)
    history.units[0] = 10
    assert a_day(fit(history), *BLACK_FRIDAY)[0] < 20


@pytest.mark.parametrize("on_record", [False, True])
def test_repeating_last_years_sale_does_not_count_its_lift_twice(on_record):
    events = [PastEvent(*LAST_BLACK_FRIDAY, 0.3, np.ones(3, dtype=bool))] * on_record
    forecaster = fit(black_friday_shop(3, events=events))
    sale = Promotion(*BLACK_FRIDAY, np.full(3, 0.3))
    assert a_day(forecaster, *BLACK_FRIDAY, [sale]).mean() == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize("cancelled_after", [0, 3, None])
def test_one_wholesale_order_raises_nothing(cancelled_after):
    units = np.full(420, 10.0)
    units[-20] += 80_000
    if cancelled_after is not None:
        units[-20 + cancelled_after] -= 80_000
    forecaster = fit(shop(units))
    assert a_day(forecaster) == pytest.approx(10, rel=0.05)
    assert a_day(forecaster, TODAY + timedelta(340)) == pytest.approx(10, rel=0.05)


def test_returned_units_are_not_demand():
    assert a_day(fit(shop([12, -2] * 42))) == pytest.approx(5, rel=0.05)


def test_give_aways_are_not_demand():
    assert a_day(fit(shop([10] * 50 + [3000] * 4, price=[2] * 50 + [0] * 4))) == pytest.approx(10, rel=0.05)


def test_a_new_product_borrows_from_its_category_and_says_so():
    forecaster = fit(shop(np.repeat([[10], [10], [90], [0], [0], [0]], 60, axis=1), category=[1, 1, 2, 1, 3, -1]))
    assert forecaster.borrowed.tolist() == [False] * 3 + [True] * 3
    assert a_day(forecaster)[3:] == pytest.approx([10, 0, 0], rel=0.05)
    high = forecaster.window(TODAY, TODAY + timedelta(27)).quantile(0.9)
    assert high[3] > 1.3 * high[0]


def test_a_product_unsold_for_half_a_year_is_dormant():
    forecaster = fit(shop([[10] * 120 + [0] * 180, [10] * 121 + [0] * 179]))
    assert forecaster.dormant.tolist() == [True, False]
    assert a_day(forecaster)[0] < 1


@pytest.mark.parametrize("days", [420, 800])
def test_a_seasonal_product_stops_with_its_season(days):
    forecaster = fit(shop(by_chance([winter_rates(days), np.full(days, 10)])))
    ends, never = forecaster.season_ends(TODAY, date(2028, 3, 1))
    assert abs((ends - date(2027, 12, 31)).days) <= 2
    assert never is None
    assert a_day(forecaster, date(2027, 11, 1)) == pytest.approx(10, rel=0.3)
    assert a_day(forecaster, date(2028, 1, 5)) == pytest.approx([0, 10], rel=0.3)


def test_a_seasonal_product_is_expected_back_before_it_starts_selling():
    units = by_chance([winter_rates(800), np.full(800, 10)])[:, :-45]
    assert a_day(fit(shop(units, end=TODAY - timedelta(45))), date(2027, 11, 1)) == pytest.approx(10, rel=0.3)


def test_growth_is_not_mistaken_for_a_season():
    forecast = fit(shop(np.tile(np.linspace(10, 30, 500).round(), (3, 1)))).daily(TODAY, 364)
    assert 24 < forecast.min() <= forecast.max() < 55


def test_a_shop_closed_on_sundays_sells_nothing_on_sundays():
    week = [0 if (TODAY + timedelta(day)).weekday() == 6 else 10 for day in range(7)]
    assert fit(shop(week * 10)).daily(TODAY, 7)[0] == pytest.approx(week, abs=0.3)


@pytest.mark.parametrize(("period", "total"), [("week", 70), ("month", 304)])
def test_weekly_and_monthly_totals_give_units_a_day(period, total):
    forecaster = fit(shop(np.full(30, total), period=period))
    assert a_day(forecaster, TODAY + timedelta(3)) == pytest.approx(10, rel=0.05)
    assert forecaster.rate == pytest.approx(10, rel=0.05)


def test_monthly_totals_show_a_season():
    year = [300, 300, 900] + [300] * 9
    forecaster = fit(shop(year * 3, period="month"))
    assert a_day(forecaster, date(2027, 12, 1)) == pytest.approx(29, rel=0.2)
    assert a_day(forecaster, date(2028, 2, 1)) == pytest.approx(10, rel=0.2)


@pytest.mark.parametrize(
    ("dates", "period"),
    [
        ([], "day"),
        ([TODAY + timedelta(day) for day in (0, 7, 19, 47, 54, 90)], "day"),
        ([TODAY + timedelta(day) for day in (0, 28, 84, 91)], "day"),
        ([TODAY + timedelta(weeks=week) for week in (0, 1, 2, 4, 5)], "week"),
        ([date(2027, month, 1) for month in (1, 2, 3, 5)], "month"),
        ([date(2027, month, 1) - timedelta(1) for month in (1, 2, 3, 4)], "month"),
    ],
)
def test_totals_are_told_from_a_quiet_shops_days(dates, period):
    assert period_of(dates) == period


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


def test_a_window_is_the_sum_of_its_days():
    forecaster, sales = fit(black_friday_shop(3)), [Promotion(*BLACK_FRIDAY, np.full(3, 0.2))]
    demand = forecaster.window(date(2027, 11, 3), date(2027, 11, 27), sales)
    assert demand.expected == pytest.approx(forecaster.daily(TODAY, 44, sales)[:, 19:].sum(axis=1))
    assert demand.expected_shortfall(0) == pytest.approx(demand.expected)


@pytest.mark.parametrize("deviation", [5.0, 50.0, 250.0])
def test_the_range_agrees_with_drawing_lots(deviation):
    draws = np.random.default_rng(3).gamma((100 / deviation) ** 2, deviation**2 / 100, 400_000)
    demand, levels = Demand(np.full(2, 100.0), np.full(2, deviation)), np.array([0.6, 0.9])
    assert demand.quantile(levels) == pytest.approx(np.quantile(draws, levels), rel=0.02, abs=1)
    assert demand.expected_shortfall(105) == pytest.approx(np.maximum(draws - 105, 0).mean(), rel=0.03)


def test_the_backtest_beats_a_moving_average_and_its_range_holds():
    random = np.random.default_rng(4)
    history = shop(by_chance(np.tile(random.lognormal(-1, 1.2, (200, 1)), 500)))
    result = backtest(history, windows=3)
    assert [window.last_day for window in result.windows] == [TODAY - timedelta(ago) for ago in (57, 29, 1)]
    assert result.overall.forecast.wape < min(result.overall.moving_average.wape, result.overall.last_year.wape)
    assert abs(result.overall.forecast.bias) < 0.05
    assert 0.86 <= result.overall.coverage <= 0.98
    assert result == backtest(history, windows=3)


def test_a_short_history_has_no_backtest():
    assert backtest(shop(np.full(34, 10))).windows == ()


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


def test_a_very_large_shop_learns_from_a_sample_and_forecasts_every_product():
    history = shop(by_chance(np.full((10_001, 20), 70)), period="week", category=np.arange(10_001) % 7)
    assert a_day(fit(history)) == pytest.approx(np.full(10_001, 10), rel=0.3)
