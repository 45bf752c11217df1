"""Building dbt models again, aside, from sources that end at a past stamp."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from pyspark.sql import SparkSession

from lookback.audit.table_names import named_tables
from lookback.errors import LookbackError
from lookback.store import computed, lineage
from lookback.store.packing import EPOCH, micros
from lookback.warehouse import dbt
from lookback.warehouse.sql import SPARK
from lookback.warehouse.totals import stored
from lookback.workspace import Workspace, sources

EARLIEST, LATEST = 0.4, 0.9  # the cuts lie between these quantiles of a table's stamps
LAST_STAMPS = 7


@dataclass(frozen=True)
class Cut:
    stamp: datetime
    end: datetime  # of the events that are kept
    as_of: str

    def __str__(self) -> str:
        return f"{self.stamp:%Y-%m-%d %H:%M} UTC"


@dataclass(frozen=True)
class Model:
    """A dbt model whose rows have stamps."""

    node: dict[str, Any]
    ancestors: list[dict[str, Any]]
    time: str
    timezone: ZoneInfo
    stamps: list[datetime] | None  # known if it is a view of running totals

    @classmethod
    def of(
        cls, workspace: Workspace, manifest: dict[str, Any], node: dict[str, Any], *, usual_timezone: str = "UTC"
    ) -> "Model":
        totals = stored.behind(workspace, node["schema"], node["alias"])
        view = node["config"]["meta"].get("feature_view", {})
        return cls(
            node=node,
            ancestors=list(lineage.ancestry(manifest, node["unique_id"]).values()),
            time=view.get("timestamp", "event_timestamp"),
            timezone=ZoneInfo(totals.state.timezone if totals else view.get("timezone", usual_timezone)),
            stamps=computed.stamps(totals) if totals else None,
        )

    @property
    def name(self) -> str:
        return self.node["name"]

    @property
    def table(self) -> str:
        return self.node["relation_name"]

    @property
    def timed_inputs(self) -> list[dict[str, Any]]:
        """The sources and models that dbt can cut."""
        return [node for node in self.ancestors if node.get("config", {}).get("event_time")]

    def cuts(self, spark: SparkSession, count: int) -> list[Cut]:
        """Up to `count` past stamps at which to cut the sources. The list is empty if no row has a time."""
        if not spark.catalog.tableExists(self.table):
            return []
        shares = ", ".join(f"{share}d" for share in np.linspace(LATEST, EARLIEST, count))
        stamps = f"select distinct unix_micros(timestamp({SPARK.name(self.time)})) as at from {self.table}"
        if self.stamps:
            stamps = f"select explode(array({', '.join(f'{micros(stamp)}L' for stamp in self.stamps)})) as at"
        [(found,)] = spark.sql(f"select percentile_approx(at, array({shares})) from ({stamps})").collect()
        instants = sorted(set(found or ()))
        if not instants or instants[-1] == 0:
            return []
        return [self._cut(EPOCH + timedelta(microseconds=instant)) for instant in instants]

    def stamped_at(self, stamps: Iterable[datetime]) -> str:
        """SQL that is true of the rows with these stamps."""
        return f"{SPARK.name(self.time)} in ({', '.join(map(SPARK.instant, sorted(set(stamps)))) or 'null'})"

    def _cut(self, stamp: datetime) -> Cut:
        """Off a grid, a row that is stamped in the course of a day may hold the event of that very instant."""
        local = stamp.astimezone(self.timezone)
        end = stamp if local.time() == time() else stamp + timedelta(microseconds=1)
        return Cut(stamp, end, f"{local:%Y-%m-%d}")


def some_stamps(stamps: Sequence[datetime], spread: int) -> list[datetime]:
    """The last few stamps, and `spread` more over the whole span. A leak in running totals shows in all later rows."""
    latest_first = sorted(stamps, reverse=True)
    return [*latest_first[:LAST_STAMPS], *latest_first[:: math.ceil(len(stamps) / spread) or 1]]


def differ(real: str, rebuilt: str, kind: str) -> str:
    """SQL that is true of two values of this type, unless they are equal or differ only by rounding."""
    if kind not in ("float", "double"):
        return f"not {real} <=> {rebuilt}"
    return f"not {real} <=> {rebuilt} and (abs({real} - {rebuilt}) <= 1e-9 * greatest(abs({real}), 1)) is not true"


def require_comparable(workspace: Workspace, manifest: dict[str, Any]) -> None:
    if sources.loaded_since_build(workspace):
        raise LookbackError("Rows were loaded after the last build, and would look like leaks. Run `lookback build`.")
    own_schemas = f"macro.{manifest['metadata']['project_name']}.generate_schema_name" in manifest["macros"]
    if own_schemas or any(node["config"].get("location_root") for node in manifest["nodes"].values()):
        raise LookbackError(
            "The project sets generate_schema_name or location_root, so a trial build could replace its real tables."
        )


def read_directly(spark: SparkSession, model: Model) -> str | None:
    """A table that the SQL names without ref() or source(), which dbt can neither cut nor build aside."""
    for node in model.ancestors:
        if node.get("language") == "sql":
            for name in named_tables(node["raw_code"]):
                if "/" in name or spark.catalog.tableExists(name):
                    return name
    return None


def uncut_sources(manifest: dict[str, Any], model: Model) -> list[str]:
    """The sources that reach the model whole."""
    everything, waiting, found = manifest["nodes"] | manifest["sources"], [model.node], set()
    while waiting:
        node = waiting.pop()
        if not node["config"].get("event_time") or node is model.node:
            found |= {node["identifier"]} if node["resource_type"] == "source" else set()
            waiting += [everything[parent] for parent in node.get("depends_on", {}).get("nodes", [])]
    return sorted(found)


def rebuild(workspace: Workspace, manifest: dict[str, Any], cut: Cut, models: Sequence[Model]) -> dict[str, str]:
    """Inside `dbt.scratch`. Return the new table of each model."""
    window = {"start": "0001-01-01T00:00:00", "end": cut.end.replace(tzinfo=None).isoformat()}
    selection = ["--select", *(f"+{model.name}" for model in models), "--resource-type", "model", "seed"]
    dbt.run(
        workspace, "build", *selection, "--sample", json.dumps(window), variables={"as_of": cut.as_of}, scratch=True
    )
    rebuilt = dbt.manifest(workspace, scratch=True)
    for model in models:
        unique_id = model.node["unique_id"]
        if lineage.code_digest(manifest, unique_id) != lineage.code_digest(rebuilt, unique_id):
            raise LookbackError(f"{model.name} was edited after the last build. Run `lookback build`.")
    return {model.name: rebuilt["nodes"][model.node["unique_id"]]["relation_name"] for model in models}
