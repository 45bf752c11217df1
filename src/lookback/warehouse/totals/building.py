"""Building the next generation of a model's running totals, and putting it in force."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from lookback.warehouse.sql import SPARK
from lookback.warehouse.totals import stored
from lookback.warehouse.totals.inputs import EPOCH, FAR_OFF, NEVER, Inputs
from lookback.warehouse.totals.stored import PART, State, Totals
from lookback.workspace import KEPT, generations
from lookback.workspace.files import digest

# The last folder is summed again by every build. It reaches back so far that most late rows fall inside it.
RECENT_DAYS = 14
MOST_DAYS_TO_BROADCAST = 62
LONGEST_VIEW = 32_000  # characters that the metastore holds of a view. Of a function it holds any number
WRITER_OPTIONS = {
    "compression": "zstd",
    "parquet.size.statistics.enabled": "false",
    "parquet.page.row.count.limit": "200000",
}

Macro = Callable[..., str]


@dataclass(frozen=True)
class Macros:
    running_totals: Macro
    calendar: Macro
    create_view_as: Macro


@dataclass(frozen=True)
class Build:
    """`declared` is what the macro `model_query` was given, and `opening` is `with` and any ephemeral models."""

    adapter: Any
    view: Any
    link: Path
    declared: dict[str, Any]
    opening: str
    macros: Macros

    def run(self, existing: Any, full_refresh: bool) -> str | None:
        """Return a word for dbt's log, or None if the model would have no rows. `existing` has its name now."""
        [(as_of,)] = self._query(
            f"{self.opening} complete as ({self._as_of_sql}) select unix_date(as_of) from complete"
        )
        if as_of is None:
            return None
        self._query("set spark.sql.debug.maxToStringFields = 100000")
        inputs = Inputs.of(self._query, f"{self._totals_sql(FAR_OFF)} select * from totals")
        tables = catalog_tables(self.adapter, self.view)
        last = Totals.current(self.link) if existing and existing.is_view and not full_refresh else None
        if last and self._table(last.folder) not in tables:
            last = None

        changed = None
        if last and last.state.definition == inputs.definition:
            changed = inputs.first_changed_day(last.state.inputs)
            is_in_force = self._table(last.folder) == tables[-1]  # a killed build may have moved the view on
            if is_in_force and (changed, last.state.as_of, last.state.view) == (NEVER, as_of, self._view_digest):
                return "UNCHANGED"
        starts = [day for day in last.parts if day <= min(changed, as_of)] if last and changed is not None else []
        restart = max(starts, default=None)

        folder = generations.reserve(self.link)
        if self._table(folder) in tables:  # the files of an earlier one were deleted by hand
            drop(self.adapter, self._table(folder))
        self._write_totals(folder, as_of, last, restart)
        if not (calendar := self._write_calendar(folder, as_of)):
            drop(self.adapter, self._table(folder))
            shutil.rmtree(folder)
            return None
        self._switch(folder, calendar, existing, inputs=inputs, as_of=as_of, last=last)
        # A query that has just read the old view may still look for the last one.
        for table in set(tables[:-1]) - {self._table(folder)}:
            drop(self.adapter, table)
        return "OK" if restart is None else f"FROM {EPOCH + timedelta(restart)}"

    def _write_totals(self, folder: Path, as_of: int, last: Totals | None, restart: int | None) -> None:
        recent = (EPOCH + timedelta(as_of - RECENT_DAYS)).replace(day=1)
        recent_from = (recent - EPOCH).days
        year_from = "unix_date(trunc(date_from_unix_date(__next_day), 'year'))"
        continued, kept = None, []
        if last and restart is not None:
            recent_from, year_from = max(recent_from, restart), f"greatest({year_from}, {restart})"
            kept = [part for day, part in last.parts.items() if day < restart]
            continued = {
                "day": restart,
                "totals": f"{self._table(last.folder)} where {PART} >= {restart} and __day < {restart}",
                "is_recent": as_of - restart <= MOST_DAYS_TO_BROADCAST,
            }
        self._query("set spark.sql.maxConcurrentOutputFileWriters = 16")  # spares a sort of the rows by folder
        self._query(
            f"""create table {self._table(folder)} using parquet options ({self._writer_options})
            partitioned by ({PART}) location {SPARK.text(str(folder / "totals"))}
            as {self._totals_sql(_date(as_of), continued)}
            select *, if(__next_day >= {recent_from}, {recent_from}, {year_from}) as {PART} from totals"""
        )
        for part in kept:
            generations.share(part, folder / "totals" / part.name)

    def _write_calendar(self, folder: Path, as_of: int) -> str | None:
        """Return the calendar's step, unless it is empty."""
        import pyarrow.parquet as pq

        if (first_day := stored.first_event_day(folder)) is None:
            return None
        timeline = self.declared["totals"]["timeline"]
        calendar = self.macros.calendar(timeline, self.declared["edges"], first_day, _date(as_of))
        place = SPARK.text(str(folder / "calendar"))
        self._query(f"insert overwrite directory {place} using parquet with {calendar} select * from calendar")
        return calendar if any(pq.read_metadata(file).num_rows for file in folder.glob("calendar/*.parquet")) else None

    def _switch(
        self, folder: Path, calendar: str, existing: Any, *, inputs: Inputs, as_of: int, last: Totals | None
    ) -> None:
        """Spark's readers switch with the view, and the store's with the link. Each is one step."""
        generations.sync_all(folder)
        rows_sql = f"{self.declared['lookups']},\n\n{self.declared['formulas']}"
        steps = [f"totals as (select * from {self._table(folder)})", calendar, self.declared["asked"], rows_sql]
        view_sql = "with " + ",\n\n".join(steps)
        if len(view_sql) > LONGEST_VIEW:
            self._query(f"create or replace function {self._table(folder)}() returns table return {view_sql}")
            view_sql = f"select * from {self._table(folder)}()"
        if existing and not existing.is_view:
            self._query(f"select * from ({view_sql}) limit 0")  # so that faulty SQL leaves the table
            self.adapter.drop_relation(existing)
        statement = self.macros.create_view_as(self.view, view_sql)  # which also checks a contract
        if existing and existing.is_view and not self.declared["persists_docs"]:
            # Spark replaces a view by dropping it first. It alters one in a single step, but then takes no comments.
            statement = f"alter view {self.view} as {view_sql}"
        self._query(statement)

        if last and (last.state.view, last.state.definition) == (self._view_digest, inputs.definition):
            schema, duckdb_sql, edges = last.state.schema, last.state.duckdb_sql, last.state.edges
        else:
            schema = self._schema(self.view)
            duckdb_sql, edges = self._for_duckdb(folder, schema)
        timeline = self.declared["totals"]["timeline"]
        state = State(
            as_of=as_of,
            timezone=timeline["timezone"] or "UTC",
            definition=inputs.definition,
            inputs=inputs.record(),
            view=self._view_digest,
            keys=dict(zip(timeline["columns"], timeline["key_columns"], strict=True)),
            schema=schema,
            spark_sql=rows_sql,
            duckdb_sql=duckdb_sql,
            edges=edges,
        )
        Totals(folder, state).save()
        generations.switch(self.link, folder)
        generations.retire(self.link.with_name(self.view.identifier.lower() + KEPT))  # in case it was once a table

    def _for_duckdb(self, folder: Path, schema: dict[str, str]) -> tuple[str | None, dict[str, list[str]]]:
        from lookback.warehouse.totals import portable

        types = dict(schema)
        if "__latest" in self.declared["formulas"]:  # `derived` may use one that is no column of the model
            totals = self._schema(self._table(folder))
            types |= {name.removesuffix("__latest"): kind for name, kind in totals.items() if "__latest" in name}
        return portable.for_duckdb(self.declared["formulas"], self.declared["edges"], types)

    def _schema(self, relation: Any) -> dict[str, str]:
        return {name: kind for name, kind, _ in self._query(f"describe {relation}")}

    def _totals_sql(self, as_of: str, restart: dict[str, Any] | None = None) -> str:
        return f"{self.opening} {self.macros.running_totals(self.declared['totals'], as_of, restart)}\n"

    def _table(self, generation: Path) -> str:
        return table_name(self.view, generation)

    def _query(self, sql: str) -> list[Any]:
        _, table = self.adapter.execute(sql, fetch=True)
        return [[int(value) if hasattr(value, "as_tuple") else value for value in row] for row in table.rows]

    @property
    def _writer_options(self) -> str:
        """Keys and sums take too many values for a dictionary to pay."""
        totals = self.declared["totals"]
        sums = [column["name"] for column in totals["columns"] if column["millionths"]]
        plain = {f"parquet.enable.dictionary#{name}": "false" for name in (*totals["timeline"]["key_columns"], *sums)}
        return ", ".join(f"'{name}' '{value}'" for name, value in (WRITER_OPTIONS | plain).items())

    @property
    def _as_of_sql(self) -> str:
        return f"select {self.declared['totals']['timeline']['as_of']} as as_of"

    @cached_property
    def _view_digest(self) -> str:
        calendar = self.macros.calendar(self.declared["totals"]["timeline"], self.declared["edges"], 0, FAR_OFF)
        steps = [self.declared[step] for step in ("asked", "lookups", "formulas")]
        return digest([calendar, *steps, self.declared["documentation"]])


def table_name(view: Any, generation: Path) -> str:
    """The catalog's name for a generation of a model's totals."""
    return f"{view.schema}.{view.identifier.lower()}{stored.SUFFIX}_{generation.name}"


def catalog_tables(adapter: Any, view: Any) -> list[str]:
    """The generations of a model's totals that Spark's catalog knows, oldest first."""
    pattern = re.compile(re.escape(view.identifier.lower() + stored.SUFFIX) + r"_\d+")
    names = [relation.identifier for relation in adapter.list_relations(view.database, view.schema)]
    return [f"{view.schema}.{name}" for name in sorted(filter(pattern.fullmatch, names))]


def drop(adapter: Any, table: str) -> None:
    """Take a generation out of Spark's catalog. Its files stay."""
    for kind in ("function", "table"):
        adapter.execute(f"drop {kind} if exists {table}")


def _date(day: int) -> str:
    return f"date '{EPOCH + timedelta(day)}'"
