"""A feature view, as a task needs it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import pandas as pd
from feast import FeatureStore

from lookback import engine
from lookback.errors import LookbackError
from lookback.store import gathering, queries
from lookback.store.readers import FileReader, column, fastest_reader
from lookback.tasks.catalogue import undated_error
from lookback.tasks.question import Question, is_same_entity
from lookback.warehouse.periods import Grain
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace

ENDING = "_features"
KINDS_OF_KEYS = ("string", "int", "bigint", "double")
CALENDAR = ("year", "month", "weekofyear")


def view_name(source: str, known: Collection[str]) -> str:
    """A source's own feature model, or else the name as it is given."""
    return source + ENDING if source + ENDING in known else source


@dataclass(frozen=True)
class View:
    workspace: Workspace
    name: str
    table: queries.Table

    @classmethod
    def open(cls, workspace: Workspace, store: FeatureStore, source: str) -> "View":
        """`source` is the name of a source, or of any feature model."""
        views = {view.name: view for view in store.list_feature_views()}
        if (name := view_name(source, views)) not in views:
            built = ", ".join(sorted(name.removesuffix(ENDING) for name in views if name.endswith(ENDING))) or "nothing"
            raise LookbackError(
                f"There are no features of {source}. Run `lookback add` or `lookback load`, then `lookback build`. "
                f"Built so far: {built}."
            )
        table = queries.Table.of(views[name])
        if len(table.keys) != 1:
            raise LookbackError(
                f"A task needs a key of one column, and {name} has {len(table.keys)}. Join them in its staging model."
            )
        return cls(workspace, name, table)

    @property
    def source(self) -> str:
        return self.name.removesuffix(ENDING)

    @property
    def entity(self) -> str:
        return next(iter(self.table.keys))

    @property
    def grain(self) -> Grain:
        if not self.table.on_grid:
            raise LookbackError(f"{self.name} has no periods to learn from. Build it with rolling_features().")
        return Grain(self.table.source.tags["grain"])

    @property
    def timezone(self) -> ZoneInfo:
        return ZoneInfo(self.table.source.tags.get("timezone", "UTC"))

    @cached_property
    def stamps(self) -> list[datetime]:
        with fastest_reader(self.workspace, [self.table.source]) as reader:
            return [stamp.astimezone(self.timezone) for stamp in queries.stamps(reader, self.table)]

    def period_stamps(self) -> list[datetime]:
        """Those at which a period closes. A model with step='day' has the days between them too."""
        grain = self.grain
        return [stamp for stamp in self.stamps if grain.first_day(stamp.date()) == stamp.date()]

    def count_entities(self) -> int:
        with fastest_reader(self.workspace, [self.table.source]) as reader:
            keys = queries.keys_at(reader, self.table, self.stamps[-1])
            return int(column(reader, f"select count(*) from {keys} as counted")[0])

    def require(self, feature: str, because_it: str) -> None:
        if feature not in self.table.features:
            raise LookbackError(
                f"{self.name} has no {feature}, which {because_it}. Put it back, then run `lookback build`."
            )

    @cached_property
    def activity(self) -> pd.Series:
        """How busy each day was. Running totals tell the entities with events, and need no engine for it."""
        with fastest_reader(self.workspace, [self.table.source]) as reader:
            if isinstance(reader, FileReader) and (totals := reader.totals(self.table.source)):
                counts = gathering.entities_per_day(reader.connection, totals)
                return self._on_every_day(counts).rename("Active on a day")
        return self.events_per_day()

    def events_per_day(self) -> pd.Series:
        """Every day from the first event to the last stamp, or nothing if the model's events are not a table."""
        tags = self.table.source.tags
        if not tags.get("events") or "event_time" not in tags:
            return pd.Series(index=pd.DatetimeIndex([]), dtype=int)
        time = SPARK.name(tags["event_time"])
        day = f"unix_date(to_date(from_utc_timestamp({time}, {SPARK.text(self.timezone.key)})))"
        query = (
            f"select {day}, count(*) from {tags['events']} where {time} < {SPARK.instant(self.stamps[-1])} group by 1"
        )
        counts = {row[0]: row[1] for row in engine.session(self.workspace).sql(query).collect()}
        return self._on_every_day(counts).rename("Events a day")

    def _on_every_day(self, counts: dict[int, int]) -> pd.Series:
        by_day = pd.Series(list(counts.values()), pd.to_datetime(list(counts), unit="D"))
        days = pd.date_range(by_day.index.min(), self.stamps[-1].replace(tzinfo=None), inclusive="left")
        return by_day.reindex(days, fill_value=0)


def open_views(
    workspace: Workspace, store: FeatureStore, question: Question
) -> tuple[tuple[View, ...], dict[str, str]]:
    """A question's views, with its own first, and the feature that holds the key of each related one."""
    own, *same = (View.open(workspace, store, name) for name in (question.source, *dict.fromkeys(question.also)))
    related = [View.open(workspace, store, name) for name in question.related]
    for other in same:
        if not is_same_entity(own.entity, other.entity):
            raise LookbackError(
                f"--with takes another source with the key {own.entity}, and {other.source} has {other.entity}. "
                "If they are the same entities, give the column one name in both sources' dbt models."
            )
    views = (own, *same, *related)
    if len({view.name for view in views}) < len(views):
        raise LookbackError("--with takes each source once, and not that of --on.")

    links = {view.name: link for view, link in zip(related, question.related.values(), strict=True)}
    holders = []
    for link in links.values():
        holder, _, feature = link.rpartition(":")
        view = View.open(workspace, store, holder) if holder else own
        holders.append(view)
        if view.table.features.get(feature) not in KINDS_OF_KEYS or not is_same_entity(own.entity, view.entity):
            raise LookbackError(f"{link} is no text or number of a {own.entity}, so it cannot hold a related key.")
    for other in (*views, *holders):
        if own.table.is_static and not other.table.is_static:
            raise undated_error(own.source, other.source)
    return views, links
