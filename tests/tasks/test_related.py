"""The features of other entities, reached through a column."""

import numpy as np
import pandas as pd

from tasks import club
from tasks.club import days


def test_each_row_has_the_features_of_its_last_product_and_of_its_plan(task):
    dataset = task("linked").dataset()
    rows = pd.concat([dataset.train, dataset.test])
    for stamp in rows["event_timestamp"].unique()[5::9]:
        found = rows[rows["event_timestamp"] == stamp].set_index("member_id")
        last = club.purchases(stamp, None, days(0)).sort_values(["at", "product_id"]).groupby("member_id").last()
        units = club.purchases(stamp, days(-28), days(0)).groupby("product_id")["quantity"].sum()
        expected = last["product_id"][found.index].map(units).fillna(0)
        assert expected.nunique() > 5
        np.testing.assert_array_equal(found["goods_features__units_4w"], expected)

    fees = club.MEMBERS.set_index("member_id")["plan"].map(club.PLANS.set_index("name")["fee"])
    np.testing.assert_array_equal(rows["plans_features__fee"], fees[rows["member_id"]])


def test_a_related_source_cannot_be_removed(cli, asked):
    assert "the task linked" in " ".join(cli("remove", "plans").refusal().split())
