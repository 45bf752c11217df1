"""Rows from PostgreSQL, beside pandas' read_sql. It makes and drops the table lookback_benchmark in that database."""

from pathlib import Path
from typing import Annotated

import duckdb
import typer
from sqlalchemy import create_engine, text

from benchmarks.measuring import HEADING, Comparison, Outcome, measure, timed
from benchmarks.workspaces import lookback, temporary_workspace
from lookback.warehouse.sql import duckdb_files
from lookback.workspace import Workspace, sources
from lookback.workspace.files import scratch

TABLE = "lookback_benchmark"
COLUMNS = ("--entity", "customer_id", "--time", "ordered_at", "--amount", "total", "--quantity", "quantity")
# An order every six seconds, each up to an hour late, so the table is nearly but not quite in the order of time.
ORDERS = """select id::bigint, (random() * 500000)::int as customer_id,
    timestamptz '2020-01-01' + id * interval '6 s' - random() * interval '1 h' as ordered_at,
    (random() * 200)::numeric(10, 2) as total, (1 + random() * 4)::int as quantity,
    (array['web', 'app', 'store'])[1 + id % 3] as channel
from generate_series({first}, {last}) as id"""
ROWS_OF_A_NIGHT = 14_400


def with_pandas(workspace: Workspace, url: str) -> Outcome:
    import pandas as pd

    figures: dict[str, float] = {}
    with timed(figures, "all rows"):
        frame = pd.read_sql(f"select * from {TABLE}", create_engine(url))
    return Outcome(figures, {"rows": len(frame), "total": frame["total"].sum()})


def fetched(workspace: Workspace, url: str) -> Outcome:
    from lookback.loading.feeds import Database

    figures: dict[str, float] = {}
    with scratch(workspace.data) as folder:
        with timed(figures, "all rows"):
            feed = Database.at(url, table=TABLE, query=None, cursor=None, look_back=None)
            fetch = feed.fetch(folder, whole=True)
        return Outcome(figures, _answer(fetch.paths))


def commanded(workspace: Workspace, *arguments: object) -> Outcome:
    figures: dict[str, float] = {}
    with timed(figures, "all rows"):
        lookback(workspace, *arguments)
    return Outcome(figures, _answer(sorted(sources.raw_folder(workspace, "orders").glob("rows*.parquet"))))


def _answer(files: list[Path]) -> dict[str, float]:
    [(rows, total)] = duckdb.execute(f"select count(*), sum(total)::double from {duckdb_files(files)}").fetchall()
    return {"rows": rows, "total": total}


def main(
    url: Annotated[str, typer.Argument(help="Of a PostgreSQL database on this machine.")],
    rows: Annotated[int, typer.Option(min=1000)] = 10_000_000,
) -> None:
    """Time a fetch, a whole `add` and a night's `load`. Run nothing else meanwhile."""
    print(HEADING, flush=True)
    database = create_engine(url, isolation_level="AUTOCOMMIT")
    with database.connect() as connection, temporary_workspace() as workspace:
        connection.execute(text(f"create table {TABLE} as {ORDERS.format(first=1, last=rows)}"))
        try:
            connection.execute(text(f"alter table {TABLE} add primary key (id)"))
            connection.execute(text(f"vacuum analyze {TABLE}"))
            lookback(workspace, "engine", "start")
            baseline = measure(with_pandas, workspace, url)
            add = measure(commanded, workspace, "add", url, "--table", TABLE, "--name", "orders", *COLUMNS)
            for work, ours in (("Fetch", measure(fetched, workspace, url)), ("`add`", add)):
                print(*Comparison(work, ours, "read_sql", baseline).lines(), flush=True)

            connection.execute(
                text(f"insert into {TABLE} {ORDERS.format(first=rows + 1, last=rows + ROWS_OF_A_NIGHT)}")
            )
            night = measure(commanded, workspace, "load", "--into", "orders")
            print(*Comparison("A night's `load`", night, "read_sql", measure(with_pandas, workspace, url)).lines())
        finally:
            connection.execute(text(f"drop table {TABLE}"))


if __name__ == "__main__":
    typer.run(main)
