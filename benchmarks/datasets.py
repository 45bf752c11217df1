"""The inputs of a run, made once and loaded by the commands that a user types."""

from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import duckdb

from benchmarks.workspaces import lookback
from lookback.workspace import Workspace

SIMULATED_COLUMNS = (
    *("--entity", "customer_id", "--time", "tran_dt", "--amount", "dollars", "--quantity", "qty"),
    *("--order", "order_id", "--split-by", "category", "--split-by", "payment_type"),
)
ONLINE_RETAIL_COLUMNS = (
    *("--entity", "Customer ID", "--time", "InvoiceDate", "--amount", "Quantity * Price"),
    *("--quantity", "Quantity", "--order", "Invoice", "--split-by", "Country"),
)


@dataclass(frozen=True)
class Shape:
    """Of a simulated store."""

    customers: int
    weeks: int = 100
    orders_per_year: float = 12
    heavy: bool = False
    churn: bool = True
    seed: int = 1


@dataclass(frozen=True)
class Dataset:
    """A file with the options of `lookback add`, or without any, the folder of the shipped retail dataset."""

    name: str
    files: Path
    options: tuple[str, ...] = ()
    row_key: str | None = None
    nights: tuple[Path, ...] = ()  # a file for each further week

    @property
    def view(self) -> str:
        return f"{self.name}_features"

    @property
    def events(self) -> str:
        """The staging model."""
        return f"stg_{self.name}__events" if self.options else "stg_retail__sales"

    @property
    def event_time(self) -> str:
        return "event_time" if self.options else "sold_at"


def simulated_retail(folder: Path, shape: Shape) -> Dataset:
    folder.mkdir(parents=True, exist_ok=True)
    options: list[object] = ["--customers", shape.customers, "--weeks", shape.weeks, "--seed", shape.seed]
    options += ["--orders-per-year", shape.orders_per_year, "--churn" if shape.churn else "--no-churn"]
    options += ["--heavy-lines", 10 * shape.customers if shape.heavy else 0]
    lookback(Workspace(folder), "simulate", "retail", "--out", folder / "simulated", *options)
    return Dataset("retail", folder / "simulated")


def simulated_log(folder: Path, shape: Shape) -> Dataset:
    """The same store as one file for `lookback add`, with its categories and payment types looked up."""
    files, log = simulated_retail(folder, shape).files, folder / "orders.parquet"
    with duckdb.connect() as connection:
        for name in ("rw_sales", "clustering_product", "clustering_payment"):
            connection.read_csv(str(files / f"{name}.csv")).create_view(name)
        connection.sql("""
            select
                order_id, order_item_id, tran_dt, customer_id, cast(dollars as decimal(18, 2)) as dollars, qty,
                category, payment_type
            from rw_sales
            join clustering_product using (product_id)
            join clustering_payment using (payment_type_id)
        """).write_parquet(str(log))
    return Dataset("shop", log, SIMULATED_COLUMNS, row_key="order_item_id")


def with_nights(dataset: Dataset, folder: Path, *, nights: int, history_weeks: int | None = None) -> Dataset:
    """Its last whole weeks as a CSV file each, and the rows before them: all, or those of `history_weeks`.

    The time must be one column that DuckDB reads as a timestamp.
    """
    folder.mkdir(parents=True)
    day = f'cast(cast("{dataset.options[dataset.options.index("--time") + 1]}" as timestamp) as date)'
    is_parquet = dataset.files.suffix == ".parquet"
    history = folder / ("history.parquet" if is_parquet else "history.csv")
    with duckdb.connect() as connection:
        path = str(dataset.files)
        rows = connection.read_parquet(path) if is_parquet else connection.read_csv(path, all_varchar=True)
        [(day_after,)] = rows.aggregate(f"max({day}) + 1").fetchall()
        last_sunday = day_after - timedelta(days=day_after.isoweekday() % 7)
        sundays = [last_sunday - timedelta(weeks=back) for back in range(nights, 0, -1)]
        for sunday in sundays:
            week = rows.filter(f"{day} between '{sunday}' and '{sunday + timedelta(days=6)}'")
            week.write_csv(str(folder / f"{sunday}.csv"))
        earlier = rows.filter(f"{day} < '{sundays[0]}'")
        if history_weeks:
            earlier = earlier.filter(f"{day} >= '{sundays[0] - timedelta(weeks=history_weeks)}'")
        if is_parquet:
            earlier.write_parquet(str(history))
        else:
            earlier.write_csv(str(history))
    return replace(dataset, files=history, nights=tuple(folder / f"{sunday}.csv" for sunday in sundays))


def load_arguments(dataset: Dataset) -> list[object]:
    if not dataset.options:
        return ["load", dataset.files]
    # Checking a row key takes time, and only later loads need one.
    row_key = ["--row-key", dataset.row_key] if dataset.row_key and dataset.nights else []
    return ["add", dataset.files, "--name", dataset.name, *dataset.options, *row_key]


def load(workspace: Workspace, dataset: Dataset) -> None:
    lookback(workspace, *load_arguments(dataset))
