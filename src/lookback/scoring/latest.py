"""The rows that a model is asked about now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from feast import FeatureStore, FeatureView
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from lookback.modelling.card import Card
from lookback.modelling.encoding import STAMP
from lookback.store import instants, queries
from lookback.store.readers import SparkReader, column, fastest_reader
from lookback.store.repo import retrieve_features, retrieve_in_spark
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

ENTITIES_AT_ONCE = 100_000  # bounds the memory that their features take


@dataclass(frozen=True)
class Latest:
    """Every entity of a grid's last period or of a static source, or the products whose decision week closed last."""

    workspace: Workspace
    card: Card
    table: queries.Table
    stamp: datetime
    in_spark: bool = False  # whether the engine lists the entities, so that this process never holds them all

    @classmethod
    def open(cls, workspace: Workspace, store: FeatureStore, card: Card, *, in_spark: bool = False) -> "Latest":
        table = queries.Table.of(store.get_feature_view(card.view))
        source = table.source
        zone = ZoneInfo(source.tags.get("timezone", "UTC"))
        if weeks := source.tags.get("weeks"):
            source = SparkSource(name=weeks, table=f"{source.table.rpartition('.')[0]}.{weeks}")
        with fastest_reader(workspace, [source]) as reader:
            if weeks:
                [last_day] = column(reader, f"select max(period_end) from {reader.source(source)}")
                return cls(
                    workspace, card, table, datetime.combine(last_day + timedelta(days=1), time(), zone), in_spark
                )
            stamp = queries.last_stamp(reader, table)
        if table.is_daily:
            others = [store.get_feature_view(name) for name in card.views[1:]]
            stamp = instants.common_stamp(stamp, [(view, _last_stamp(workspace, view)) for view in others])
        stamp = stamp.astimezone(zone)
        instants.require_reach(workspace, store, card.views, [stamp])
        return cls(workspace, card, table, stamp, in_spark)

    @property
    def day(self) -> str | None:
        """None for a static source, whose stamp is no real date."""
        return None if self.table.is_static else f"{self.stamp:%Y-%m-%d}"

    @cached_property
    def entities(self) -> pa.ChunkedArray:
        """The entities' keys, in order."""
        with fastest_reader(self.workspace, [self.table.source]) as reader:
            return queries.entities_at(reader, self.table, self.stamp).sort()

    def count(self) -> int:
        return self._keys_on_the_engine().count() if self.in_spark else len(self.entities)

    def on_the_engine(self, folder: Path) -> "DataFrame":
        """The rows of `frames`, which stay in Spark. They read files in `folder`."""
        card = self.card
        asked = self._keys_on_the_engine().selectExpr("*", f"{SPARK.instant(self.stamp)} as {STAMP}")
        return retrieve_in_spark(self.workspace, asked, card.view, card.features, links=card.links, folder=folder)

    def _keys_on_the_engine(self, sample: int | None = None) -> "DataFrame":
        reader = SparkReader(self.workspace)
        keys = queries.keys_at(reader, self.table, self.stamp)
        return reader.spark.sql(
            f"select * from {queries.sampled(reader, self.table, keys, sample) if sample else keys}"
        )

    def matrix(self, sample: int) -> np.ndarray:
        """The model's matrix of at most so many entities at random, eligible or not."""
        parts = [self.card.encoding.of_frame(frame) for frame in self.frames(sample)]
        return np.concatenate([np.zeros((0, len(self.card.features))), *parts])

    def frames(self, sample: int | None = None) -> Iterator[pd.DataFrame]:
        """The key, the stamp and the model's features, of all entities or of so many at random."""
        card = self.card
        keys = self._keys_on_the_engine(sample).toArrow().column(0).sort() if self.in_spark else self.entities
        if sample and sample < len(keys):
            keys = keys.take(np.sort(np.random.default_rng(0).choice(len(keys), sample, replace=False)))
        for start in range(0, len(keys), ENTITIES_AT_ONCE):
            frame = pd.DataFrame({card.entity: keys[start : start + ENTITIES_AT_ONCE].to_pandas(), STAMP: self.stamp})
            yield retrieve_features(self.workspace, frame, card.view, card.features, links=card.links)


def _last_stamp(workspace: Workspace, view: FeatureView) -> datetime:
    table = queries.Table.of(view)
    with fastest_reader(workspace, [table.source]) as reader:
        return queries.last_stamp(reader, table)
