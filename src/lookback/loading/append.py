"""`lookback load --into`: more rows for a source that `add` made."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback import engine, sources
from lookback.errors import LookbackError
from lookback.files import locked
from lookback.loading import columns, names, raw, reading
from lookback.loading.columns import Spelling
from lookback.progress import step
from lookback.sql import DUCKDB, duckdb_path
from lookback.workspace import Workspace


def append(
    workspace: Workspace,
    name: str,
    paths: Sequence[Path],
    spelling: Spelling,
    *,
    keep_repeats: bool = False,
) -> str:
    """Return what happened. A file that was loaded before, under any name, is skipped."""
    with locked(workspace.lock):
        record = sources.record(workspace, name) if name in sources.raw_tables(workspace) else {}
        if "files" not in record or "query" in record:
            raise LookbackError(f"--into takes a source that `lookback add` read from files, and {name} is none.")
        files = {digest: path for digest, path in reading.by_content(paths).items() if digest not in record["files"]}
        if not files:
            engine.announce(workspace)
            return f"Those files were loaded before, so raw.{name} is as it was."
        stored = f"read_parquet({duckdb_path(workspace.raw / name / sources.ROWS)})"
        spelling = replace(spelling, **record["spelling"], sheet=spelling.sheet or record["sheet"])
        with step(f"Adding to {name}"), raw.open_files(workspace, list(files.values()), spelling) as upload:
            connection = upload.connection
            renames = {upload.column(header): column for header, column in record["renames"].items()}
            renames |= names.distinct_names([each for each in upload.types if each not in renames], renames.values())
            kinds = {upload.column(header): kind for header, kind in record["kinds"].items()}
            key = list(map(upload.column, record["row_key"]))
            [time] = (renames[header] for header, kind in kinds.items() if kind == "timestamp")
            draft = raw.prepare(upload, name, kinds, renames, row_key=key, beside=_span(connection, stored, time))

            [(before,)] = connection.execute(f"select count(*) from {stored}").fetchall()
            _merge(connection, stored, [renames[each] for each in key], draft.rows, keep_repeats, upload.path)
            [(after,)] = connection.execute("select count(*) from merged").fetchall()
            narrowed = [
                f"cast({DUCKDB.name(each)} as {columns.narrowest_decimal(connection, 'merged', DUCKDB.name(each))})"
                f" as {DUCKDB.name(each)}"
                for each in (renames[header] for header, kind in kinds.items() if kind == "decimal")
            ]
            record |= {
                "bytes": record["bytes"] + draft.record["bytes"],
                "files": record["files"] | {digest: path.name for digest, path in files.items()},
                "spelling": draft.record["spelling"],
            }
            rows = f"select * replace ({', '.join(narrowed)}) from merged" if narrowed else "from merged"
            raw.publish(workspace, [raw.write(connection, replace(draft, record=record), rows)], adding=True)
    known = (
        f", and {draft.rows - after + before:,} took the place of stored ones" if after - before < draft.rows else ""
    )
    return "\n  ".join([f"Added {after - before:,} rows to raw.{name}{known}. It has {after:,}.", *draft.notes])


def _span(connection: DuckDBPyConnection, stored: str, time: str) -> tuple[date, date]:
    column = DUCKDB.name(time)
    return connection.execute(f"select min({column})::date, max({column})::date from {stored}").fetchall()[0]


def _merge(
    connection: DuckDBPyConnection, stored: str, key: Sequence[str], rows: int, keep_repeats: bool, path: Path
) -> None:
    """Make the view `merged`. Without a key, a row that equals a stored one could be an overlap or a second sale."""
    kept, added = f"from {stored}", "from typed"
    if key:
        kept += f" anti join typed using ({', '.join(map(DUCKDB.name, key))})"
    elif not keep_repeats:
        shared = [each for each in connection.sql(kept).columns if each in connection.sql(added).columns]
        select = f"select {', '.join(map(DUCKDB.name, shared))}"
        [(repeated,)] = connection.execute(
            f"select count(*) from ({select} {added} intersect all {select} {kept})"
        ).fetchall()
        if repeated == rows:
            added += " limit 0"
        elif repeated:
            raise LookbackError(
                f"{repeated:,} of the {rows:,} rows of {path.name} equal rows that are stored, so the exports seem to "
                "overlap. Cut the overlap out, or add the source again with --row-key. If they really happened twice, "
                "pass --keep-repeats."
            )
    connection.execute(f"create view merged as ({kept}) union all by name ({added})")
