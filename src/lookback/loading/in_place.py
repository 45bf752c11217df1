"""A Spark table or a Parquet path that is read where it lies. The raw table is then a view of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow.parquet as pq

from lookback import engine
from lookback.errors import LookbackError
from lookback.loading import raw
from lookback.sql import DUCKDB, SPARK, spark_path
from lookback.workspace import Workspace

SAMPLE_ROWS = 500_000
MARGIN_YEARS = 10
NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")


@dataclass(frozen=True)
class Outside:
    relation: str
    types: dict[str, str]
    rows: int
    sample: Path

    @classmethod
    def open(cls, workspace: Workspace, place: str, scratch: Path) -> "Outside":
        """The sample, a file in `scratch`, is what gets checked and what chooses the columns of splits."""
        from pyspark.errors import PySparkException

        if "://" in place or Path(place).exists():
            relation = f"parquet.{SPARK.name(place if '://' in place else spark_path(Path(place).resolve()))}"
        else:
            relation = ".".join(map(SPARK.name, place.split(".")))
        if "${" in relation:
            raise LookbackError(f"Spark would read the ${{...}} in {place} as a variable. Rename it.")
        try:
            table = engine.session(workspace).sql(f"select * from {relation}")
            rows = table.count()
        except PySparkException as error:
            cause = str(error).partition("\n")[0][:300]
            raise LookbackError(f"{place} is neither a table of the engine nor a Parquet path. {cause}") from error
        sample = scratch / "sample.parquet"
        pq.write_table(table.sample(fraction=min(1.0, SAMPLE_ROWS / max(rows, 1)), seed=0).toArrow(), sample)
        return cls(relation, dict(table.dtypes), rows, sample)

    def as_view(self, upload: raw.Upload, draft: raw.Draft) -> raw.Draft:
        """The draft of the sample, with a query in place of its rows."""
        kinds, renames = draft.record["kinds"], draft.record["renames"]
        [time] = (renames[header] for header, kind in kinds.items() if kind == "timestamp")
        [(first, last)] = (
            upload.connection.sql("from typed")
            .aggregate(
                f"year(min({DUCKDB.name(time)})) - {MARGIN_YEARS}, year(max({DUCKDB.name(time)})) + {MARGIN_YEARS}"
            )
            .fetchall()
        )
        select = ", ".join(
            f"{self._typed(header, kinds, upload.spelling.timezone)} as {SPARK.name(name)}"
            for header, name in renames.items()
            if "${" not in header
        )
        usual = f"{SPARK.name(time)} >= timestamp '{first}-01-01' and {SPARK.name(time)} < timestamp '{last + 1}-01-01'"
        query = f"select * from (select {select} from {self.relation}) where {usual}"
        note = f"They are read in place at each build, but for any without a date in {first} to {last}."
        view = replace(draft, rows=self.rows, notes=(note,), record=draft.record | {"query": query})
        (view.folder / raw.UNUSABLE).unlink(missing_ok=True)
        return raw.write(upload.connection, view, "from typed limit 0")

    def _typed(self, header: str, kinds: Mapping[str, str], timezone: str | None) -> str:
        column, own = SPARK.name(header), self.types[header]
        match kinds.get(header):
            case "timestamp" if own == "timestamp":
                return column
            case "timestamp" if own in ("date", "timestamp_ntz"):
                return f"to_utc_timestamp(cast({column} as timestamp), {SPARK.text(timezone or 'UTC')})"
            case "id" if own in ("float", "double"):
                return f"cast(try_cast({column} as bigint) as string)"
            case "id" | "string":
                return f"cast({column} as string)"
            case "decimal" if own in ("float", "double"):
                return f"nanvl({column}, null)"
            case kind if kind is None or (kind == "decimal" and own.startswith(NUMBERS)):
                return column
        raise LookbackError(
            f"A table that is read in place needs typed dates and numbers, and {header!r} is a {own}. Cast it in a "
            "view, or leave out --in-place to copy the rows."
        )
