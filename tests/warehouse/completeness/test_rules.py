"""How far a source is complete, on simulated event times."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from lookback.loading import raw
from lookback.loading.storage import storing
from lookback.loading.values.columns import Spelling
from lookback.warehouse import completeness
from lookback.workspace import generations, scaffold

END = pd.Timestamp("2021-06-27")


def poisson(rate, days=400, seed=0, end=END):
    """The times of about `rate` events a day, before `end`."""
    rng = np.random.default_rng(seed)
    return list(end - pd.to_timedelta(rng.integers(1, days * 86400, rng.poisson(rate * days)), "s"))


def days_later(*days):
    return [END + timedelta(days=count) for count in days]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return scaffold.init(tmp_path_factory.mktemp("completeness"))


@pytest.fixture
def judge(own, tmp_path):
    def judged(times, timezone=None, first_file="a"):
        pd.DataFrame({"at": times}).to_csv(tmp_path / "events.csv", index=False)
        with raw.open_files(own, [tmp_path / "events.csv"], Spelling(timezone=timezone)) as upload:
            draft = raw.check(upload, "events", {"at": "timestamp"}, {"at": "at"})
            draft.record["files"] = {first_file: "events.csv"}
            storing.create(upload.connection, draft.folder, draft.record, "from typed")
            generations.switch(own.raw / "events", draft.folder.replace(generations.reserve(own.raw / "events")))
        return completeness.of_sources(own)["events"]

    return judged


STRAYS = {
    "three days ahead": days_later(3),
    "a month": days_later(30),
    "six months": days_later(182),
    "two slips": days_later(182, 365),
    "a placeholder": [pd.Timestamp("9999-12-31")] * 300,
    "a whole day in the wrong year": poisson(40, days=1, end=END + timedelta(days=365)),
    "days and months swapped": [pd.Timestamp(2021, month, day) for month in range(7, 13) for day in range(1, 7)],
    "orders dated ahead": days_later(*range(40)),
}


@pytest.mark.parametrize("kind", STRAYS)
def test_stray_later_rows_do_not_move_the_date_and_are_named(judge, kind):
    found = judge([*poisson(40), *STRAYS[kind]])
    assert (found.before, sum(found.later_rows.values())) == ("2021-06-27", len(STRAYS[kind]))
    assert f"{max(STRAYS[kind]):%Y-%m-%d}" in found.later_rows
    assert f"{min(STRAYS[kind]):%Y-%m-%d}" in " ".join(found.notes())


def test_a_placeholder_at_the_end_of_time_in_any_zone(judge):
    times = [*map(str, poisson(40)), "9999-12-31 23:59:59", "9999-12-31 23:59:59Z"]
    for zone in ("America/New_York", "Asia/Tokyo"):
        assert judge(times, zone).later_rows == {"9999-12-31": 2}


def test_a_stray_row_counts_once_the_data_reaches_it(judge):
    found = judge([*poisson(40, end=END + timedelta(days=183)), *days_later(182)])
    assert (found.before, found.later_rows) == ("2021-12-27", {})


@pytest.mark.parametrize("hour", [2, 12, 20])
def test_a_day_that_was_cut_short_stays_open(judge, hour):
    times = [time for time in poisson(60) if time < END - timedelta(hours=24 - hour)]
    assert judge(times).before == judge([*times, *days_later(182)]).before == "2021-06-26"


def test_half_a_day_shows_in_the_count_where_rows_have_only_dates(judge):
    assert judge([time.date() for time in poisson(300, 100) if time < END - timedelta(hours=12)]).before == "2021-06-26"


def test_a_day_ends_in_the_sources_own_zone(judge):
    times = [f"{time}-04:00" for time in poisson(60, 90)]
    assert [judge(times, zone).before for zone in ("America/New_York", "Asia/Tokyo")] == ["2021-06-27", "2021-06-27"]
    assert [len(judge(times, zone).later_rows) for zone in ("America/New_York", "Asia/Tokyo")] == [0, 1]


HONEST = {
    **{f"a few rows a month, {seed}": poisson(0.1, 900, seed) for seed in range(8)},
    "monthly bills": list(pd.date_range(end=END, periods=24, freq="MS").repeat(50)),
    "two days": days_later(-45, 0),
    "short Saturdays": [time for time in poisson(60) if time.dayofweek < 5 or time.hour < 12],
    "a summer shop, on its first day": [
        *(time for time in poisson(20, 1400, end=END - timedelta(days=300)) if time.month == 7),
        *poisson(20, days=1),
    ],
    "a week after a long closure": [*poisson(40, end=END - timedelta(days=200)), *poisson(40, days=7)],
    "the day after the holidays": [*poisson(40, end=END - timedelta(days=10)), *poisson(40, days=1)],
}


@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_source_is_not_cut(judge, kind):
    found = judge(HONEST[kind])
    assert (found.before, found.later_rows) == (f"{max(HONEST[kind]) + timedelta(days=1):%Y-%m-%d}", {})


def test_a_stated_date_holds_until_newer_rows_pass_it(own, judge):
    times = poisson(40)
    try:
        for stated, after_a_week in ((date(2021, 6, 20), "2021-07-04"), (date(2021, 8, 1), "2021-08-01")):
            judge(times)
            completeness.state(own, "events", stated)
            assert completeness.of_sources(own)["events"].before == str(stated)
            assert judge([*times, *poisson(40, days=7, end=END + timedelta(days=7))]).before == after_a_week
        assert judge(times, first_file="other files took its place").before == "2021-06-27"
    finally:
        completeness.state(own, "events", None)
