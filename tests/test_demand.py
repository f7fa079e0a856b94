"""The forecast and its backtest, on generated shops."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from histories import BLACK_FRIDAY, LAST_BLACK_FRIDAY, TODAY, a_day, black_friday_shop, by_chance, shop, winter_rates

from tminus.domain.demand import Demand, PastEvent, Promotion, backtest, fit, period_of

pytestmark = pytest.mark.filterwarnings("error")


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


def test_a_long_tail_that_never_sold_is_not_new_and_the_shops_total_stays_true():
    rates = np.random.default_rng(0).lognormal(-6, 1.5, 4000)
    history = shop(by_chance(np.tile(rates[:, None], 200)), category=np.arange(4000) % 8)
    forecaster = fit(replace(history, added=np.full(4000, TODAY.toordinal())))
    unsold, expected = forecaster.borrowed, a_day(forecaster)
    assert unsold.sum() > 1500 and not forecaster.new.any()
    assert expected[unsold].sum() == pytest.approx(rates[unsold].sum(), rel=0.35)
    assert expected.sum() == pytest.approx(rates.sum(), rel=0.1)


@pytest.mark.parametrize(
    ("unsold", "days_listed", "new"), [(30, 10, True), (30, 0, False), (2, 0, True), (2, 70, False)]
)
def test_a_product_is_new_if_it_was_added_lately_or_is_one_of_few_unsold_in_an_import(unsold, days_listed, new):
    history = shop(np.repeat([[10]] * 4 + [[0]] * unsold, 90, axis=1), category=[1] * (4 + unsold))
    forecaster = fit(replace(history, added=TODAY.toordinal() - np.array([0] * 4 + [days_listed] * unsold)))
    assert forecaster.new[4:].tolist() == [new] * unsold
    assert a_day(forecaster)[4:] == pytest.approx(10 * new, rel=0.05)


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


def test_a_very_large_shop_learns_from_a_sample_and_forecasts_every_product():
    history = shop(by_chance(np.full((10_001, 20), 70)), period="week", category=np.arange(10_001) % 7)
    assert a_day(fit(history)) == pytest.approx(np.full(10_001, 10), rel=0.3)
