"""The rows that a model is asked about now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
from feast import FeatureStore, FeatureView
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from lookback.modelling.rows import STAMP
from lookback.modelling.saved import Card
from lookback.store import instants, queries
from lookback.store.readers import column, fastest_reader
from lookback.store.repo import retrieve_features
from lookback.workspace import Workspace

ENTITIES_AT_ONCE = 100_000  # bounds the memory that their features take


@dataclass(frozen=True)
class Latest:
    """Every entity of a grid's last period, or the products whose decision week is the last that closed."""

    workspace: Workspace
    card: Card
    table: queries.Table
    stamp: datetime

    @classmethod
    def open(cls, workspace: Workspace, store: FeatureStore, card: Card) -> "Latest":
        table = queries.Table.of(store.get_feature_view(card.view))
        source = table.source
        zone = ZoneInfo(source.tags.get("timezone", "UTC"))
        if weeks := source.tags.get("weeks"):
            source = SparkSource(name=weeks, table=f"{source.table.rpartition('.')[0]}.{weeks}")
        with fastest_reader(workspace, [source]) as reader:
            if weeks:
                [last_day] = column(reader, f"select max(period_end) from {reader.source(source)}")
                return cls(workspace, card, table, datetime.combine(last_day + timedelta(days=1), time(), zone))
            stamp = queries.last_stamp(reader, table)
        if table.is_daily:
            others = [store.get_feature_view(name) for name in card.views[1:]]
            stamp = instants.common_stamp(stamp, [(view, _last_stamp(workspace, view)) for view in others])
        stamp = stamp.astimezone(zone)
        instants.require_reach(workspace, store, card.views, [stamp])
        return cls(workspace, card, table, stamp)

    def frames(self, sample: int | None = None) -> Iterator[pd.DataFrame]:
        """The key and the model's features, of all entities or of about so many."""
        card, others = self.card, [name for name in self.card.features if ":" in name]
        with fastest_reader(self.workspace, [self.table.source]) as reader:
            names = ", ".join(reader.dialect.name(name) for name in (card.entity, *card.features) if name not in others)
            rows = queries.snapshots(reader, self.table, [self.stamp])
            query = (
                f"select {names} from {queries.sampled(reader, self.table, rows, sample) if sample else rows} as now"
            )
            for batch in reader.batches(query, ENTITIES_AT_ONCE):
                frame = batch.to_pandas().assign(**{STAMP: self.stamp})
                yield retrieve_features(self.workspace, frame, card.view, others) if others else frame


def _last_stamp(workspace: Workspace, view: FeatureView) -> datetime:
    table = queries.Table.of(view)
    with fastest_reader(workspace, [table.source]) as reader:
        return queries.last_stamp(reader, table)
