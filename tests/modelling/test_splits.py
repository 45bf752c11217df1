from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookback.errors import LookbackError
from lookback.modelling.splits import Horizon, month_ends, split_by_time
from lookback.warehouse.periods import Grain

FREQUENCIES = {Grain.DAY: "D", Grain.WEEK: "W-SUN", Grain.MONTH: "MS"}


def grid(start, periods, grain):
    return list(pd.date_range(start, periods=periods, freq=FREQUENCIES[grain], tz=UTC).to_pydatetime())


def monthly_split(stamps, horizon):
    return split_by_time(horizon.known_by(month_ends(stamps), stamps[-1]), horizon)


def days(stamps):
    return [f"{stamp:%Y-%m-%d}" for stamp in stamps]


def test_a_period_belongs_to_the_month_of_its_last_day():
    # The week that is stamped 1 March 2020 ends on the leap day.
    assert days(month_ends(grid("2020-01-05", 10, Grain.WEEK))) == ["2020-01-26", "2020-03-01", "2020-03-08"]
    assert days(month_ends(grid("2019-12-30", 34, Grain.DAY))) == ["2020-01-01", "2020-02-01"]


def test_a_year_of_weeks():
    stamps = grid("2017-01-08", 52, Grain.WEEK)
    split = monthly_split(stamps, Horizon(4, Grain.WEEK))
    assert days(split.test) == ["2017-10-01", "2017-10-29", "2017-11-26"]
    assert days(split.validation) == ["2017-07-30", "2017-08-27"]
    assert len(split.train) == 6


@given(st.dates(datetime(2015, 1, 1).date(), datetime(2025, 1, 1).date()), st.sampled_from(Grain), st.data())
def test_every_outcome_is_known_before_the_next_part_begins(start, grain, data):
    per_month = {Grain.DAY: 30, Grain.WEEK: 4, Grain.MONTH: 1}[grain]
    ahead = data.draw(st.integers(1, 4 * per_month))
    stamps = grid(start, data.draw(st.integers(3 * ahead + 5 * per_month, 40 * per_month)), grain)
    split = monthly_split(stamps, Horizon(ahead, grain))

    def periods_between(earlier, later):
        return stamps.index(min(later)) - stamps.index(max(earlier))

    assert periods_between(split.train, split.validation) >= ahead
    assert periods_between(split.before_test, split.test) >= ahead
    assert periods_between(split.test, stamps[-1:]) >= ahead
    assert {*split.train, *split.validation} <= set(split.before_test)


@pytest.mark.parametrize("weeks", [1, 6, 14])
def test_too_little_history_is_explained(weeks):
    stamps = grid("2021-01-03", weeks, Grain.WEEK)
    with pytest.raises(LookbackError, match=r"too little history for a horizon of 4 weeks.*shorter horizon"):
        monthly_split(stamps, Horizon(4, Grain.WEEK))


@pytest.mark.parametrize("periods", [0, 10**6, 10**20])
@pytest.mark.parametrize("grain", Grain)
def test_an_absurd_horizon_is_explained(periods, grain):
    now = datetime(2021, 1, 1, tzinfo=UTC)
    with pytest.raises(LookbackError, match="horizon"):
        monthly_split([now, now + timedelta(days=400)], Horizon(periods, grain))
