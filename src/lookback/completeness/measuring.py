"""Applying the rules to the raw tables, and keeping what they found and what the user has stated."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from lookback import sources
from lookback.completeness import rules
from lookback.errors import LookbackError, listed
from lookback.files import replacing
from lookback.sql import DUCKDB, SPARK, duckdb_path
from lookback.workspace import Workspace

Query = Callable[[str], list[Any]]
DAY = "least(cast(moment as date), date '9999-12-31')"  # a zone can push a placeholder off the calendar
SECOND_OF_DAY = "hour(moment) * 3600 + minute(moment) * 60 + second(moment)"


@dataclass(frozen=True)
class Completeness:
    """Days are those of the source's time zone, as ISO text."""

    before: str  # the first day that is not complete
    timezone: str
    rows: int
    later_rows: dict[str, int]  # on each day from `before` on
    stated: bool = False

    def summary(self) -> str:
        return f"complete before {self.before}{', as stated' if self.stated else ''}"

    def notes(self) -> Iterator[str]:
        """A sentence on each kind of row that does not count yet."""
        later = dict(self.later_rows)
        if not self.stated and (rows := later.pop(self.before, 0)):
            yield f"{self.before} seems cut short, with {_rows(rows)}, so that day stays open."
        if later:
            days = listed([f"{day} ({count:,})" for day, count in later.items()], 5)
            yield f"Stored, but not counted until the data reaches them: {_rows(sum(later.values()))} dated {days}."


def _rows(count: int) -> str:
    return f"{count:,} row{'s' if count > 1 else ''}"


def of_sources(workspace: Workspace) -> dict[str, Completeness]:
    """For each raw table of events. One that is read in place is as `measure_in_place` last found it."""
    found = {}
    for table, record in _event_tables(workspace).items():
        kept = _read(_path(workspace, table, "measured"))
        if kept.get("version") != _version(workspace, table):
            if "query" in record:
                continue
            kept = _measure_file(workspace, table, record)
        if kept["days"]:
            found[table] = _completeness(kept, record, _read(_path(workspace, table, "stated")))
    return found


def lines(workspace: Workspace, tables: Collection[str] | None = None) -> Iterator[str]:
    """What to tell the user of these sources, or of all."""
    for table, found in of_sources(workspace).items():
        if tables is None or table in tables:
            yield f"{table} is {found.summary()}."
            yield from (f"  {note}" for note in found.notes())
            if found.later_rows and not found.stated:
                yield f"  If the source is whole, say so with: lookback complete {table} --before DATE"


def measure_in_place(workspace: Workspace, run: Query) -> None:
    """Look again at the tables whose rows only the engine can read. `run` gives the rows of Spark SQL."""
    for table, record in _event_tables(workspace).items():
        if "query" in record:
            time, zone = SPARK.name(sources.time_column(record) or ""), SPARK.text(_timezone(record))
            _measure(workspace, table, run, f"select from_utc_timestamp({time}, {zone}) as moment from raw.`{table}`")


def state(workspace: Workspace, table: str, before: date | None) -> None:
    """Take the user's word for one source, or with None go back to the rules."""
    records = _event_tables(workspace)
    if table not in records:
        raise LookbackError(f"{table} is no source of events. Choose from: {', '.join(records) or 'none yet'}.")
    path = _path(workspace, table, "stated")
    if before is None:
        path.unlink(missing_ok=True)
        return
    measured = of_sources(workspace).get(table)
    _write(path, {"before": str(before), "origin": _origin(records[table]), "rows": measured and measured.rows})


def _completeness(measured: Mapping[str, Any], record: Mapping[str, Any], stated: Mapping[str, Any]) -> Completeness:
    """A stated date holds as it is until the source gets more rows, and then until they pass it."""
    days = measured["days"]
    found = Completeness(measured["before"], _timezone(record), sum(days.values()), {})
    if stated.get("origin") == _origin(record) and (stated["rows"] == found.rows or stated["before"] > found.before):
        found = replace(found, before=stated["before"], stated=True)
    return replace(found, later_rows={day: rows for day, rows in days.items() if day >= found.before})


def _measure_file(workspace: Workspace, table: str, record: Mapping[str, Any]) -> dict[str, Any]:
    from lookback import duck

    time, zone = DUCKDB.name(sources.time_column(record) or ""), _timezone(record)
    local = f"make_timestamp(epoch_us({time}))" if zone == "UTC" else f"timezone({DUCKDB.text(zone)}, {time})"
    moments = f"select {local} as moment from {duckdb_path(workspace.raw / table / sources.ROWS)}"
    with duck.connect(workspace) as connection:
        return _measure(workspace, table, lambda query: connection.execute(query).fetchall(), moments)


def _measure(workspace: Workspace, table: str, run: Query, moments: str) -> dict[str, Any]:
    """`moments` selects each row's local time as `moment`. The queries are the same for Spark and DuckDB."""
    version = _version(workspace, table)
    dated = f"(select {DAY} as day, {SECOND_OF_DAY} as second from ({moments}) as moments) as dated"
    by_day = f"select cast(day as string), count(*), max(second) from {dated} group by day"
    rows, last_seconds = {}, {}
    for day, count, last_second in sorted(run(by_day)):
        rows[date.fromisoformat(day)], last_seconds[date.fromisoformat(day)] = count, last_second

    before = None
    if rows:
        last = rules.last_trusted_day(rows)
        compared = rules.days_to_compare(last, min(rows))
        later_instants = dict(
            run(
                f"""select cast(day as string), count(distinct second) from {dated}
                where day between date '{min(compared, default=last)}' and date '{last}'
                    and second > {last_seconds[last]}
                group by day"""
            )
        )
        cut_short = rules.is_cut_short(
            rows[last], [rows.get(day, 0) for day in compared], [later_instants.get(str(day), 0) for day in compared]
        )
        before = str(last if cut_short or last == date.max else last + timedelta(days=1))
    measured = {"version": version, "before": before, "days": {str(day): count for day, count in rows.items()}}
    _write(_path(workspace, table, "measured"), measured)
    return measured


def _event_tables(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """With their records. The transfer study's datasets are snapshots, whose dates only describe a customer."""
    snapshots = {table.name for table in sources.known_tables(workspace) if table.study == "transfer"}
    records = {table: sources.record(workspace, table) for table in sources.raw_tables(workspace)}
    return {
        table: record for table, record in records.items() if sources.time_column(record) and table not in snapshots
    }


def _timezone(record: Mapping[str, Any]) -> str:
    return record["spelling"].get("timezone") or "UTC"


def _origin(record: Mapping[str, Any]) -> str:
    """It stays when rows are added to a table, and changes when the table is replaced by other files."""
    return record.get("query") or next(iter(record.get("files", ())), str(record["bytes"]))


def _version(workspace: Workspace, table: str) -> list[int]:
    """It changes with the table's file and with the installed rules."""
    rows = (workspace.raw / table / sources.ROWS).stat()
    return [rows.st_size, rows.st_mtime_ns, Path(rules.__file__).stat().st_mtime_ns]


def _path(workspace: Workspace, table: str, kind: str) -> Path:
    return workspace.data / "completeness" / f"{table}.{kind}.json"


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def _write(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content))
