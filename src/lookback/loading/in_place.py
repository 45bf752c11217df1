"""A Spark table or a Parquet path that is read where it lies. The raw table is then a view of it."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.parquet as pq

from lookback import engine
from lookback.errors import LookbackError
from lookback.loading import raw
from lookback.loading.formats import lake_tables
from lookback.loading.storage import storing
from lookback.loading.values import columns
from lookback.warehouse.sql import DUCKDB, SPARK, spark_path
from lookback.workspace import Workspace, sources

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from pyspark.sql.types import DataType

SAMPLE_ROWS = 500_000
MARGIN_YEARS = 10
NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")


@dataclass(frozen=True)
class Outside:
    relation: str
    columns: dict[str, tuple[str, str]]  # the SQL and the type of each, with the members of structs as columns
    rows: int
    sample: Path

    @classmethod
    def open(cls, workspace: Workspace, place: str, scratch: Path) -> "Outside":
        """The sample, a file in `scratch`, is what gets checked and what chooses the columns of splits."""
        from pyspark.errors import PySparkException

        if is_path := "://" in place or Path(place).exists():
            relation = f"parquet.{SPARK.name(place if '://' in place else spark_path(Path(place).resolve()))}"
        else:
            relation = ".".join(map(SPARK.name, place.split(".")))
        if "${" in relation:
            raise LookbackError(f"Spark would read the ${{...}} in {place} as a variable. Rename it.")
        if is_path and "://" not in place:
            lake_tables.refuse_files(Path(place).rglob("*.parquet") if Path(place).is_dir() else [Path(place)])
        spark = engine.session(workspace)
        try:
            if "://" in place:
                _refuse_lake_table(spark, place)
            elif not is_path and not spark.catalog.tableExists(relation):
                raise LookbackError(f"{place} is neither a table of the engine nor a Parquet path. Check its name.")
            table = spark.sql(f"select * from {relation}")
            rows = table.count()
        except PySparkException as error:
            cause = str(error).partition("\n")[0][:300]
            raise LookbackError(f"{place} is neither a table of the engine nor a Parquet path. {cause}") from error
        sample = scratch / "sample.parquet"
        pq.write_table(table.sample(fraction=min(1.0, SAMPLE_ROWS / max(rows, 1)), seed=0).toArrow(), sample)
        leaves = (leaf for field in table.schema for leaf in _leaves([field.name], field.dataType))
        return cls(relation, dict(leaves), rows, sample)

    def as_view(self, workspace: Workspace, upload: raw.Upload, draft: raw.Draft) -> raw.Draft:
        """The draft of the sample, with a query in place of its rows."""
        kinds, renames = draft.record["kinds"], draft.record["renames"]
        if draft.record["spelling"]["time_parts"]:
            raise LookbackError("--in-place needs the time in one column. Join its parts in a view, or copy the rows.")
        self._require_whole_ids(workspace, kinds)
        zone = None if draft.record["spelling"]["times_in_utc"] else upload.spelling.timezone
        time = sources.time_column(draft.record) or ""
        years = f"select year(min({DUCKDB.name(time)})), year(max({DUCKDB.name(time)})) from typed"
        [(first, last)] = upload.connection.execute(years).fetchall()
        first, last = first - MARGIN_YEARS, last + MARGIN_YEARS
        select = ", ".join(
            f"{self._typed(header, kinds, zone if name == time else upload.spelling.timezone)} as {SPARK.name(name)}"
            for header, name in renames.items()
            if "${" not in header
        )
        usual = f"{SPARK.name(time)} >= timestamp '{first}-01-01' and {SPARK.name(time)} < timestamp '{last + 1}-01-01'"
        query = f"select * from (select {select} from {self.relation}) where {usual}"
        note = f"They are read in place at each build, but for any without a date in {first} to {last}."
        view = replace(draft, rows=self.rows, notes=(note,), record=draft.record | {"query": query})
        shutil.rmtree(view.folder)  # it holds the sample
        view.folder.mkdir()
        storing.create(upload.connection, view.folder, view.record, "from typed limit 0")
        return view

    def _require_whole_ids(self, workspace: Workspace, kinds: Mapping[str, str]) -> None:
        """All rows are checked, as one id that has lost digits is already somebody else's."""
        for header in (header for header, kind in kinds.items() if kind == "id"):
            column, own = self.columns[header]
            if limit := columns.FLOATS_EXACT_BELOW.get(own.upper()):
                too_long = f"select {column} from {self.relation} where abs(nanvl({column}, 0)) >= {limit} limit 1"
                for (value,) in engine.session(workspace).sql(too_long).collect():
                    raise LookbackError(
                        f"The ids in {header!r} are stored as {own}s, and those like {value:.0f} have lost digits. "
                        "Write the table again with the ids as text or whole numbers."
                    )

    def _typed(self, header: str, kinds: Mapping[str, str], timezone: str | None) -> str:
        column, own = self.columns[header]
        match kinds.get(header):
            case "timestamp" | "date" if own == "timestamp":
                return column
            case "timestamp" | "date" if own in ("date", "timestamp_ntz"):
                return f"to_utc_timestamp(cast({column} as timestamp), {SPARK.text(timezone or 'UTC')})"
            case "id" if own in ("float", "double"):
                whole = f"try_cast({column} as bigint)"
                text = f"if({column} = {whole}, cast({whole} as string), cast({column} as string))"
                return f"if(abs({column}) < {columns.FLOATS_EXACT_BELOW[own.upper()]}, {text}, null)"
            case "id" | "string":
                return f"nullif(trim(cast({column} as string)), '')"
            case "flag" if own in ("boolean", "string", *NUMBERS):
                return f"cast(try_cast({column} as boolean) as int)"
            case "decimal" if own in ("float", "double"):
                return f"nanvl({column}, null)"
            case kind if kind is None or (kind == "decimal" and own.startswith(NUMBERS)):
                return column
        raise LookbackError(
            f"A table that is read in place needs typed dates and numbers, and {header!r} is a {own}. Cast it in a "
            "view, or leave out --in-place to copy the rows."
        )


def _leaves(path: list[str], kind: "DataType") -> Iterator[tuple[str, tuple[str, str]]]:
    from pyspark.sql.types import StructType

    if isinstance(kind, StructType):
        for field in kind:
            yield from _leaves([*path, field.name], field.dataType)
    else:
        yield ".".join(path), (".".join(map(SPARK.name, path)), kind.simpleString())


def _refuse_lake_table(spark: "SparkSession", place: str) -> None:
    from pyspark.errors import AnalysisException

    def holds(folder: str, mark: str) -> bool:
        try:
            return bool(spark.read.format("binaryFile").load(f"{folder}/{mark}").columns)
        except AnalysisException:  # there is no such path
            return False

    # Only the engine can list a lake. The folders above matter, as the path may be one partition of a table.
    scheme, _, rest = place.rstrip("/").partition("://")
    parts = rest.split("/")
    above = (f"{scheme}://{'/'.join(parts[:depth])}" for depth in range(len(parts), 0, -1) if any(parts[:depth]))
    lake_tables.refuse_folders(above, holds)
