"""`add` and `load` as a user runs them, but with no engine, which only needs to be told of the finished table."""

import io
import sys

import duckdb
import pyarrow.parquet as pq
import pytest
import sqlglot
from jinja2 import Template

from lookback import engine
from lookback.workspace import scaffold, sources


class Desk:
    """A workspace with one source, `shop`."""

    def __init__(self, folder, cli):
        self.workspace, self.folder, self.cli = scaffold.init(folder), folder, cli

    def save(self, content, name="orders.csv"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, *arguments, piped=b""):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(engine, "reach", lambda workspace: None)
            patch.setattr(engine, "announce", lambda workspace: None)
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
            return self.cli(*arguments, cwd=self.workspace.root)

    def add(self, content, *options, name="orders.csv"):
        return self.run("add", self.save(content, name), "--name", "shop", "--replace", *options)

    def load(self, content, *options, name="later.csv"):
        return self.run("load", self.save(content, name), "--into", "shop", *options)

    def record(self):
        return sources.record(self.workspace, "shop")

    def stored(self):
        """The raw table's columns."""
        return pq.read_table(sources.raw_folder(self.workspace, "shop")).to_pydict()

    def staged(self):
        """The rows of the staging model, as tuples of entity, UTC time and amount. DuckDB stands in for Spark."""
        model = (self.workspace.dbt_project / "models/added/shop/stg_shop__events.sql").read_text()
        sql = Template(model).render(config=lambda **_: "", loaded=bool, source=lambda *_: "raw_rows")
        with duckdb.connect() as connection:
            connection.execute("set timezone = 'UTC'; create macro nanvl(x, other) as if(isnan(x), other, x)")
            connection.read_parquet(str(self.workspace.raw / "shop" / "rows*.parquet")).create_view("raw_rows")
            staged = connection.sql(sqlglot.transpile(sql, read="spark", write="duckdb")[0])
            return staged.select("#1, event_time::timestamp, amount::double").order("2, 1, 3").fetchall()

    def sales(self):
        """By customer, to the cent."""
        totals = {}
        for customer, _, amount in self.staged():
            totals[customer] = totals.get(customer, 0) + (amount or 0)
        return {customer: round(total, 2) for customer, total in totals.items() if round(total, 2)}


@pytest.fixture(scope="session")
def desk(tmp_path_factory, cli):
    return Desk(tmp_path_factory.mktemp("desk"), cli)
