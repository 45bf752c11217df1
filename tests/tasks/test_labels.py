"""Each kind of question has the rows and labels that pandas finds in the files."""

import numpy as np
import pandas as pd
import pytest

from tasks import club
from tasks.club import days

NOW = days(0)


def all_rows(dataset):
    return pd.concat([dataset.train, dataset.validation, dataset.test])


def by_stamp(task, key="member_id"):
    rows = all_rows(task.dataset())
    assert rows["event_timestamp"].nunique() > 8
    for stamp, own in rows.groupby("event_timestamp"):
        assert task.horizon.end(club.local(stamp)) <= club.END
        yield stamp, own.set_index(key)["label"]


def test_a_purchase_is_no_refund_and_is_asked_of_recent_buyers(task):
    for stamp, labels in by_stamp(task("buys")):
        before, after = club.purchases(stamp, days(-364), NOW), club.purchases(stamp, NOW, days(28))
        assert set(labels.index) == set(before.query("paid > 0")["member_id"])
        assert (labels == labels.index.isin(after.query("paid > 0")["member_id"])).all()


def test_sales_are_net_of_refunds_and_zero_without_events(task):
    for stamp, labels in by_stamp(task("spends")):
        spent = club.purchases(stamp, NOW, days(56)).groupby("member_id")["paid"].sum()
        np.testing.assert_allclose(labels, spent.reindex(labels.index, fill_value=0), atol=1e-9)


def test_a_joined_column_a_month_and_a_population(task):
    for stamp, labels in by_stamp(task("fuels")):
        orders = club.purchases(stamp, days(-91), NOW).query("paid > 0")["member_id"].value_counts()
        fuel = club.purchases(stamp, NOW, pd.DateOffset(months=1)).query("department == 'FUEL'")
        assert set(labels.index) == set(orders.index[orders >= 2])
        assert (labels == labels.index.isin(fuel["member_id"])).all()


@pytest.mark.slow
def test_statistics_that_do_not_add_up_leave_out_those_without_events(task):
    for stamp, labels in by_stamp(task("largest")):
        ahead = club.purchases(stamp, NOW, days(30)).groupby("member_id")
        expected = ahead["paid"].max() / ahead["product_id"].nunique()
        expected = expected[expected.index.isin(club.purchases(stamp, None, NOW)["member_id"])]
        np.testing.assert_allclose(labels.sort_index(), expected)


def test_a_product_is_an_entity(task):
    for stamp, labels in by_stamp(task("sells"), "product_id"):
        sold = club.purchases(stamp, NOW, days(28)).groupby("product_id")["quantity"].sum()
        np.testing.assert_array_equal(labels, sold.reindex(labels.index, fill_value=0))


def test_features_end_at_the_stamp_in_every_view(task):
    for stamp, rows in task("fuels").dataset().test.set_index("member_id").groupby("event_timestamp"):
        before = club.purchases(stamp, days(-28), NOW)
        spent, fuel = before.groupby("member_id")["paid"].sum(), before.query("department == 'FUEL'")["member_id"]
        np.testing.assert_allclose(rows["sales_4w"], spent.reindex(rows.index, fill_value=0), atol=1e-9)
        counted = fuel.value_counts().reindex(rows.index, fill_value=0)
        np.testing.assert_array_equal(rows["fuels_history__fuel_events_4w"], counted)


def test_a_file_of_labels_is_used_row_for_row(task):
    dataset = task("answers").dataset(test_from="2021-03-01")
    given = club.ANSWERS.set_index("event_timestamp").sort_index()
    assert list(map(club.local, dataset.rows.stamps)) == list(given.index)
    np.testing.assert_array_equal(dataset.rows.entities, given["member_id"])
    np.testing.assert_array_equal(dataset.rows.labels, given["label"])
    assert len(dataset.test) == (given.index >= "2021-03-01").sum()


@pytest.mark.parametrize("name", ["buys", "fuels", "answers", "returns"])
def test_every_outcome_of_a_part_is_known_before_the_next_begins(task, name):
    dataset = task(name).dataset()
    train, validation, test = (part["event_timestamp"] for part in (dataset.train, dataset.validation, dataset.test))
    gap = {"buys": days(28), "fuels": pd.DateOffset(months=1), "answers": days(10), "returns": days(14)}[name]
    assert club.local(train.max()) + gap <= club.local(validation.min())
    assert club.local(dataset.before_test.stamps.max()) + gap <= club.local(test.min())


def test_a_table_keeps_repeated_rows_on_one_side(task):
    dataset = task("closes").overruled(without=["exit_survey"], confirmed=[]).dataset()
    parts = pd.concat(getattr(dataset, name).assign(part=name) for name in ("train", "validation", "test"))
    rows = club.ACCOUNTS.merge(parts[["account_id", "part", "label"]], validate="1:1")
    assert len(rows) == len(club.ACCOUNTS)
    assert (rows["label"] == (rows["Status"] == "closed")).all()
    assert rows.groupby(["Plan", "Fee", "Opened"])["part"].nunique().max() == 1
    assert list(dataset.test) == ["account_id", "plan", "fee", "paper", "opened", "label"]
