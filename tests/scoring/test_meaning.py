"""The guard against redefined features, on a small table that the tests rewrite in place of dbt."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from feast import Entity, FeatureView, Field, ValueType
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource
from feast.types import Float64, String

from lookback.errors import LookbackError
from lookback.modelling.calibration import Calibration
from lookback.modelling.card import Card
from lookback.modelling.predictors import Average, Linear, Predictor
from lookback.modelling.preprocessing import nulls_as_zero
from lookback.modelling.rows import Rows
from lookback.modelling.saved import SavedModel
from lookback.scoring import meaning
from lookback.store import repo
from lookback.tasks.publishing import publishing
from lookback.workspace import scaffold

STAMP = pd.Timestamp("2020-01-05", tz="UTC")
TABLE = pd.DataFrame(
    {"id": [*map(str, range(40))], "event_timestamp": STAMP, "sales": np.arange(40.0), "orders": 1.0, "bought": 1}
)
FEATURES = ("sales", "orders")


class Shop:
    def __init__(self, root):
        self.workspace = scaffold.init(root)
        self.table = root / "table.parquet"
        self.build(TABLE, code="first")

    def build(self, table, code):
        """Return the refusals."""
        table.to_parquet(self.table)
        key = Entity(name="id", value_type=ValueType.STRING)
        source = SparkSource(name="v", path=str(self.table), file_format="parquet", timestamp_field="event_timestamp")
        schema = [Field(name="id", dtype=String), *(Field(name=name, dtype=Float64) for name in FEATURES)]
        store = repo.open_store(self.workspace)
        store.apply([key, FeatureView(name="v", entities=[key], schema=schema, source=source, tags={"code": code})])
        return list(meaning.check_saved_models(self.workspace, store))

    def save(self, code):
        rows = replace(Rows.of(TABLE, "id", FEATURES, "bought"), code={"v": code})
        linear = Predictor(nulls_as_zero(rows.matrix, [0, 1]), Linear(np.ones(2), 0.0), "logit", np.ones(2))
        card = Card("model", "v", "id", FEATURES, eligibility=(), data_range={}, parameters={}, metrics={})
        with publishing(self.workspace, "model", SavedModel(card, Average((linear,)), Calibration()), rows) as (
            folder,
            _,
        ):
            folder.mkdir()

    def check(self):
        model = SavedModel.load(self.workspace, "model")
        meaning.require_same_features(self.workspace, repo.open_store(self.workspace), model)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


DOUBLED = TABLE.assign(sales=2 * TABLE.sales)


def test_an_edit_that_is_built_while_a_model_is_fitted_is_seen(shop):
    shop.build(DOUBLED, code="edited")
    shop.save(code="first")
    with pytest.raises(LookbackError, match=r"redefined after its training: sales\."):
        shop.check()


def test_entities_may_be_left_out_but_not_change_or_all_go(shop):
    shop.save(code="first")
    assert shop.build(TABLE[15:], code="without some") == []
    assert "training: sales." in shop.build(DOUBLED[15:], code="and doubled")[0]
    assert "training: sales." in shop.build(TABLE.assign(sales=TABLE.sales.where(TABLE.id != "7")), code="one null")[0]
    assert "training: sales, orders." in shop.build(TABLE.assign(id="#" + TABLE.id), code="other keys")[0]


def test_rows_that_were_corrected_before_an_edit_are_not_blamed_on_it(shop):
    shop.save(code="first")
    corrected = TABLE.assign(orders=TABLE.orders.where(TABLE.id != "7", 2))
    assert shop.build(corrected, code="first") == []
    meaning.note_corrections(shop.workspace)
    assert shop.build(corrected, code="harmless") == []

    corrected.assign(sales=DOUBLED.sales).to_parquet(shop.table)  # as plain dbt would, ahead of the build
    meaning.note_corrections(shop.workspace)
    assert "training: sales." in shop.build(corrected.assign(sales=DOUBLED.sales), code="doubled")[0]
