"""`lookback augment`: IBM's wide Telco table as five normalized tables in files. The dbt models do the row work."""

import re
import shutil
from dataclasses import asdict, dataclass
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql.functions import bit_or

from lookback import engine
from lookback.errors import LookbackError
from lookback.progress import counted, step
from lookback.warehouse import building, dbt
from lookback.warehouse.sql import spark_path
from lookback.workspace import Workspace, sources
from lookback.workspace.files import replacing, scratch

TABLES = (
    "billing_events",
    "customer_meta",
    "customer_phone_features",
    "customer_internet_features",
    "customer_account_features",
)
HAVE_EVERYONE = ("billing_events", "customer_meta", "customer_account_features", "all")


@dataclass(frozen=True)
class Output:
    folder: Path
    format: str = "parquet"
    prefix: str = ""
    mode: str = "error"  # what to do where a table exists: error, overwrite, append or ignore

    def path(self, table: str) -> Path:
        return self.folder.resolve() / f"{self.prefix}{table}.{self.format}"


@dataclass(frozen=True)
class Options:
    factor: int = 1
    as_of: str = "2019-12-31"
    decimal: bool = True


def ask_for(workspace: Workspace, options: Options) -> None:
    """Turn on the Telco models, for this and later builds."""
    if "telco_ibm" not in sources.raw_tables(workspace):
        raise LookbackError("Load IBM's file first: lookback load WA_Fn-UseC_-Telco-Customer-Churn.csv")
    sources.save_options(workspace, sources.saved_options(workspace) | {"telco": asdict(options)})


def build_features(workspace: Workspace, horizon: int | None) -> None:
    """With the options of the last `lookback augment`, or else the usual ones, and the as-of date of the last build."""
    if horizon:
        options = sources.saved_options(workspace)
        sources.save_options(
            workspace, options | {"telco_horizons": sorted({horizon, *options.get("telco_horizons", [])})}
        )
    ask_for(workspace, Options(**sources.saved_options(workspace).get("telco", {})))
    building.build(workspace, building.last_as_of(workspace))


def augment(workspace: Workspace, options: Options, output: Output | None) -> dict[str, int]:
    """Make the tables, and return the exact number of customers in each and in all of them together."""
    if output:
        _check_free(output)
    ask_for(workspace, options)
    with step("Making the five tables"):
        dbt.run(workspace, "run", "--select", "+telco_round_trip")
    spark = engine.session(workspace)
    tables = {table: spark.table(f"telco_{table}") for table in TABLES}
    expected = options.factor * spark.table("raw.telco_ibm").count()
    if output is None:
        return _checked_customers(tables, expected)

    with scratch(output.folder) as drafts:
        written = {
            name: _write(tables[name], drafts / name, output.format) for name in counted(TABLES, "Writing the files")
        }
        counts = _checked_customers(written, expected)
        for table in TABLES:
            _place(drafts / table, output.path(table), output.mode)
    return counts


def _check_free(output: Output) -> None:
    if not re.fullmatch(r"[\w.-]*", output.prefix) or output.folder.is_file():
        raise LookbackError("--out must be a folder, and --prefix letters, digits, dots, dashes and underscores.")
    if output.mode == "error" and (taken := [path for path in map(output.path, TABLES) if path.exists()]):
        raise LookbackError(f"{taken[0]} exists. Choose another --out or --prefix, or pass --mode overwrite.")


def _write(rows: DataFrame, folder: Path, file_format: str) -> DataFrame:
    """Return the rows as they are read back from the files."""
    by_month = ["month"] if "month" in rows.columns else []
    rows.write.save(str(folder), file_format, partitionBy=by_month, header=True)
    return rows.sparkSession.read.load(spark_path(folder), file_format, rows.schema, header=True)


def _checked_customers(tables: dict[str, DataFrame], expected: int) -> dict[str, int]:
    """One pass, in which a bit for each table says whether a customer is in it."""
    marked = (rows.selectExpr("customerID", f"{1 << i} as bit") for i, rows in enumerate(tables.values()))
    members = reduce(lambda some, more: some.union(more), marked).groupBy("customerID").agg(bit_or("bit").alias("bits"))
    counts = [f"count_if(bits & {1 << i} > 0) as {name}" for i, name in enumerate(tables)]
    with step("Counting the customers"):
        found = members.selectExpr(*counts, "count(*) as all").collect()[0].asDict()
    if wrong := [table for table in HAVE_EVERYONE if found[table] != expected]:
        raise LookbackError(
            f"{wrong[0]} has {found[wrong[0]]:,} customers, not {expected:,}, so no file was written. "
            "Look for repeated ids and blank tenures in the Telco file."
        )
    return found


def _place(draft: Path, target: Path, mode: str) -> None:
    if mode == "append":  # Spark gives each file a name of its own
        shutil.copytree(draft, target, copy_function=shutil.move, dirs_exist_ok=True)
    elif mode != "ignore" or not target.exists():
        with replacing(target) as place:
            draft.rename(place)
