"""Who is subscribed, where subscriptions also run out and people come back."""

import pandas as pd
import pytest

from lookback.store.repo import retrieve_features
from lookback.studies import churn
from tasks import club

ENDS = ["cancelled", "ran out"]


def subscribers(stamp, is_back):
    """By going through each holder's events. On one day, an end comes last."""
    past = club.PASSES[club.PASSES["day"] < stamp.tz_localize(None)]
    ended = {}
    for holder, day, kind in past.assign(ends=past["kind"].isin(ENDS)).sort_values(["day", "ends"]).values[:, :3]:
        if kind in ENDS:
            ended[holder] = day
        elif holder in ended and is_back(kind, (day - ended[holder]).days):
            del ended[holder]
    return set(past["holder_id"]) - set(ended)


@pytest.mark.parametrize("asked_by", ["task", "study"])
def test_the_rows_are_those_who_are_subscribed_and_the_label_their_next_cancellation(workspace, task, asked_by):
    dataset = task("quits").dataset() if asked_by == "task" else churn.dataset(churn.task(workspace, "passes", 4))
    rows, cancellations = pd.concat([dataset.train, dataset.test]), club.PASSES.query("kind == 'cancelled'")
    assert rows.query("cancellations_lifetime > 0")["label"].any()  # some come back, and cancel again
    for stamp, own in list(rows.groupby("event_timestamp"))[::4]:
        assert set(own["holder_id"]) == subscribers(stamp, lambda kind, _: kind == "bought")
        is_soon = (cancellations["day"] - stamp.tz_localize(None)).dt.days.between(0, 27)
        assert list(own["label"] == 1) == list(own["holder_id"].isin(cancellations["holder_id"][is_soon]))


def test_without_a_kind_that_starts_any_event_over_a_month_later_does(workspace, asked):
    for stamp in pd.date_range("2020-08-01", "2021-07-01", periods=3, tz="UTC").normalize():
        frame = pd.DataFrame({"holder_id": club.PASSES["holder_id"].unique(), "event_timestamp": stamp})
        found = retrieve_features(workspace, frame, "visits_features", ["subscribed"])
        assert set(found["holder_id"][found["subscribed"].eq(True)]) == subscribers(stamp, lambda _, later: later > 31)
