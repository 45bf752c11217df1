"""Applying the rules to the raw tables, and keeping what they found and what the user has stated."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError, listed
from lookback.warehouse.completeness import days, rules
from lookback.warehouse.sql import DUCKDB, SPARK, duckdb_files
from lookback.workspace import Workspace, raw_manifest, sources
from lookback.workspace.files import replacing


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
            dates = listed([f"{day} ({count:,})" for day, count in later.items()], 5)
            yield f"Stored, but not counted until the data reaches them: {_rows(sum(later.values()))} dated {dates}."


def _rows(count: int) -> str:
    return f"{count:,} row{'s' if count > 1 else ''}"


def of_sources(workspace: Workspace) -> dict[str, Completeness]:
    """For each raw table of events. One that is read in place is as `measure_in_place` last found it."""
    found = {}
    for table, record in _event_tables(workspace).items():
        kept = _read(_path(workspace, table, "measured"))
        folder = sources.raw_folder(workspace, table)
        if kept.get("version") != _version(folder):
            if "query" in record:
                continue
            kept = _measure_files(workspace, folder, kept.get("files", {}))
            _write(_path(workspace, table, "measured"), kept)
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


def measure_in_place(workspace: Workspace, run: days.Query) -> None:
    """Look again at the tables whose rows only the engine can read. `run` gives the rows of Spark SQL."""
    for table, record in _event_tables(workspace).items():
        if "query" in record:
            _write(_path(workspace, table, "measured"), _measure_view(workspace, table, run))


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


def clear(workspace: Workspace, table: str) -> None:
    """Of a source that is removed."""
    for kind in ("measured", "stated"):
        _path(workspace, table, kind).unlink(missing_ok=True)


def _completeness(measured: Mapping[str, Any], record: Mapping[str, Any], stated: Mapping[str, Any]) -> Completeness:
    """A stated date holds as it is until the source gets more rows, and then until they pass it."""
    rows_by_day = measured["days"]
    found = Completeness(measured["before"], _timezone(record), sum(rows_by_day.values()), {})
    if stated.get("origin") == _origin(record) and (stated["rows"] == found.rows or stated["before"] > found.before):
        found = replace(found, before=stated["before"], stated=True)
    return replace(found, later_rows={day: rows for day, rows in rows_by_day.items() if day >= found.before})


def _measure_files(workspace: Workspace, folder: Path, counted: Mapping[str, days.Days]) -> dict[str, Any]:
    """`counted` has the days of the files that were measured before, which never change."""
    from lookback.warehouse import duck

    manifest = raw_manifest.read(folder)
    time, zone = DUCKDB.name(sources.time_column(manifest.record) or ""), _timezone(manifest.record)
    local = f"make_timestamp(epoch_us({time}))" if zone == "UTC" else f"timezone({DUCKDB.text(zone)}, {time})"
    if manifest.format_version == 1:  # all such tables' files have one name
        counted = {}
    with duck.connect(workspace) as connection:

        def run(query: str) -> list[Any]:
            return connection.execute(query).fetchall()

        def moments(names: list[str]) -> str:
            return f"select {local} as moment from {duckdb_files(folder / name for name in names)}"

        def moments_of(first: date, last: date) -> str:
            holding = [name for name, own in by_file.items() if min(own) <= str(last) and max(own) >= str(first)]
            # No zone is a day or more ahead of UTC.
            return f"{moments(holding)} where {time} >= timestamptz '{first}' - interval 24 hours"

        by_file = {
            file.name: counted.get(file.name) or days.count(run, moments([file.name])) for file in manifest.files
        }
        by_day = days.combined(by_file.values())
        return _measured(folder, by_day, days.first_incomplete(by_day, run, moments_of)) | {"files": by_file}


def _measure_view(workspace: Workspace, table: str, run: days.Query) -> dict[str, Any]:
    record = sources.record(workspace, table)
    time, zone = SPARK.name(sources.time_column(record) or ""), SPARK.text(_timezone(record))
    moments = f"select from_utc_timestamp({time}, {zone}) as moment from raw.`{table}`"
    by_day = days.count(run, moments)
    before = days.first_incomplete(by_day, run, lambda first, last: moments)
    return _measured(sources.raw_folder(workspace, table), by_day, before)


def _measured(folder: Path, by_day: days.Days, before: str | None) -> dict[str, Any]:
    return {"version": _version(folder), "before": before, "days": {day: rows for day, (rows, _) in by_day.items()}}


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


def _version(folder: Path) -> list[str | int]:
    """It changes with the table's rows and with the installed rules."""
    return [raw_manifest.read(folder).version, Path(rules.__file__).stat().st_mtime_ns]


def _path(workspace: Workspace, table: str, kind: str) -> Path:
    return workspace.data / "completeness" / f"{table}.{kind}.json"


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def _write(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content))
