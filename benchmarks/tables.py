"""What a built feature model holds, as Feast and Spark SQL tell it."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.datasets import Dataset
from lookback import engine
from lookback.workspace import Workspace

GRID = "default.benchmark_grid"
ON_SUNDAY = "dayofweek(period_end) = 7"  # a row is stamped as its last day ends, in any time zone
ASKED = 2000


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    key: str
    features: list[str]
    customers: list[str]
    busiest: str
    sundays: list[datetime]
    last_stamp: datetime
    daily: bool

    @classmethod
    def of(cls, workspace: Workspace, dataset: Dataset) -> "Table":
        """After a `lookback build`. It reads the events and one customer's rows, never the whole of the view."""
        from feast import FeatureStore  # here, so that it does not count toward the peak memory of a build

        view = FeatureStore(str(workspace.feature_repo)).get_feature_view(dataset.view)
        [key] = view.join_keys
        spark = engine.session(workspace)
        counts = spark.sql(f"""
            select cast(`{key}` as string) as id, count(*) as events, min({dataset.event_time}) as first_event
            from {dataset.events}
            where `{key}` is not null
            group by all
        """).toArrow()
        customers = counts.to_pandas().sort_values("id")
        earliest = customers["id"][customers["first_event"].idxmin()]
        stamps = spark.sql(
            f"select unix_seconds(event_timestamp), {ON_SUNDAY} from {dataset.view} where `{key}` = ? order by 1",
            args=[earliest],
        ).collect()
        spark.stop()  # or it would call the stopped engine as this program ends
        sundays = [datetime.fromtimestamp(seconds, UTC) for seconds, on_sunday in stamps if on_sunday]
        return cls(
            dataset=dataset,
            key=key,
            features=[field.name for field in view.features],
            customers=customers["id"].tolist(),
            busiest=customers["id"][customers["events"].idxmax()],
            sundays=sundays,
            last_stamp=datetime.fromtimestamp(stamps[-1][0], UTC),
            daily=len(stamps) > len(sundays),
        )

    @property
    def references(self) -> list[str]:
        return [f"{self.dataset.view}:{name}" for name in self.features]

    @property
    def asked(self) -> list[str]:
        """The customers that lookups and checks choose from."""
        return random.Random(0).sample(self.customers, min(ASKED, len(self.customers)))


def write_grid(workspace: Workspace, dataset: Dataset) -> Path:
    """The weekly rows as the Parquet table GRID, made once. It lies outside the warehouse, whose size is measured."""
    folder = workspace.data / "grid"
    if not folder.exists():
        with engine.session(workspace) as spark:
            spark.sql(f"""
                create table {GRID} using parquet partitioned by (stamp_month) location '{folder}'
                as select /*+ repartition(stamp_month) */ * from {dataset.view} where {ON_SUNDAY}
            """).collect()
    return folder
