"""A source's feature view and labels, as a study needs them."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import pandas as pd
from feast.errors import FeatureViewNotFoundException

from lookback import engine
from lookback.errors import LookbackError
from lookback.periods import Grain
from lookback.progress import step
from lookback.sql import SPARK
from lookback.store import queries
from lookback.store.readers import fastest_reader
from lookback.store.repo import open_store
from lookback.warehouse import dbt
from lookback.workspace import Workspace, checked_name

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

NUMERIC = ("boolean", "int", "bigint", "float", "double")
# No feature has a space in its name, so none can be taken for one of these.
OUTCOME, AMOUNT, GROUP = "label outcome", "label amount", "label group"


@dataclass(frozen=True)
class History:
    workspace: Workspace
    name: str
    table: queries.Table

    @classmethod
    def open(cls, workspace: Workspace, name: str) -> "History":
        store = open_store(workspace)
        try:
            table = queries.Table.of(store.get_feature_view(f"{checked_name(name)}_features"))
        except FeatureViewNotFoundException:
            built = ", ".join(view.name.removesuffix("_features") for view in store.list_feature_views()) or "nothing"
            raise LookbackError(
                f"There are no features of {name}. Run `lookback add` or `lookback load`, then `lookback build`. "
                f"Built so far: {built}."
            ) from None
        if len(table.keys) != 1:
            raise LookbackError(
                f"A study needs a key of one column, and {name}_features has {len(table.keys)}. "
                "Join them in its staging model."
            )
        if not table.on_grid:
            raise LookbackError(f"{name}_features has no periods to learn from. Build it with rolling_features().")
        return cls(workspace, name, table)

    @property
    def view(self) -> str:
        return f"{self.name}_features"

    @property
    def entity(self) -> str:
        return next(iter(self.table.keys))

    @property
    def grain(self) -> Grain:
        return Grain(self.table.source.tags["grain"])

    @property
    def timezone(self) -> ZoneInfo:
        return ZoneInfo(self.table.source.tags.get("timezone", "UTC"))

    @property
    def features(self) -> list[str]:
        return [name for name, kind in self.table.features.items() if kind in NUMERIC]

    def stamps(self) -> list[datetime]:
        """Those at which a period closes. A model with step='day' has the days between them too."""
        return [stamp for stamp in self._all_stamps() if self.grain.first_day(stamp.date()) == stamp.date()]

    def _all_stamps(self) -> list[datetime]:
        with fastest_reader(self.workspace, [self.table.source]) as reader:
            return [stamp.astimezone(self.timezone) for stamp in queries.stamps(reader, self.table)]

    def entities(self, stamp: datetime) -> "DataFrame":
        rows = engine.session(self.workspace).table(self.table.source.table)
        return rows.where(f"event_timestamp = {SPARK.instant(stamp)}").selectExpr(*self._key)

    def require(self, feature: str, because_it: str) -> None:
        if feature not in self.features:
            raise LookbackError(
                f"{self.view} has no {feature}, which {because_it}. Put it back, then run `lookback build`."
            )

    def labels(self, kind: str, flag: str, horizon: int) -> "DataFrame":
        """From the model NAME_KIND: the OUTCOME in the periods after each stamp, null until all have closed.

        Beside it are the AMOUNT of sales and the GROUP of replicas, if the model has them.
        """
        if horizon < 1:
            raise LookbackError(f"The horizon is a number of periods, 1 or more, not {horizon}.")
        spark, model = engine.session(self.workspace), f"{self.name}_{kind}"
        table = f"{self.table.source.table.rpartition('.')[0]}.{model}"
        if not spark.catalog.tableExists(table):
            raise LookbackError(
                f"There is no model {model}. Write one with forward_labels(), then run `lookback build`."
            )
        ending = f"_next_{self.grain.suffix(horizon)}"
        if flag + ending not in spark.table(table).columns:
            with step(f"Building labels for a horizon of {horizon}"):
                variables = {"horizons": [horizon], "as_of": f"{self._all_stamps()[-1]:%Y-%m-%d}"}
                dbt.run(self.workspace, "run", "--select", model, variables=variables)
        labels = spark.table(table)
        if flag + ending not in labels.columns:
            raise LookbackError(f"{model} has no column {flag}{ending}. Give it the grain of {self.view}.")
        wanted = {
            OUTCOME: (flag + ending, "int"),
            AMOUNT: (f"sales{ending}", "double"),
            GROUP: ("original_id", "string"),
        }
        present = [
            f"cast({name} as {kind}) as `{alias}`" for alias, (name, kind) in wanted.items() if name in labels.columns
        ]
        return labels.selectExpr(*self._key, *present)

    def events_per_day(self) -> pd.Series:
        """Every day from the first event to the last stamp, or nothing if the model's events are not a table."""
        tags = self.table.source.tags
        if not tags.get("events") or "event_time" not in tags:
            return pd.Series(index=pd.DatetimeIndex([]), dtype=int)
        end, time = self._all_stamps()[-1], SPARK.name(tags["event_time"])
        day = f"to_date(from_utc_timestamp({time}, {SPARK.text(self.timezone.key)}))"
        query = f"select {day}, count(*) from {tags['events']} where {time} < {SPARK.instant(end)} group by 1"
        counts = pd.Series(
            {pd.Timestamp(day): count for day, count in engine.session(self.workspace).sql(query).collect()}
        )
        return counts.reindex(
            pd.date_range(counts.index.min(), end.replace(tzinfo=None), inclusive="left"), fill_value=0
        )

    @property
    def _key(self) -> list[str]:
        return [SPARK.name(self.entity), "event_timestamp"]
