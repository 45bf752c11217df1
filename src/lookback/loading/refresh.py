"""`lookback load --into NAME --join FILE:KEY`: a newer lookup file, for the stored rows and for later ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lookback.errors import LookbackError
from lookback.loading import append, joins, raw, static
from lookback.loading.formats import reading
from lookback.loading.storage import storing, summaries, unusable
from lookback.loading.values.columns import Spelling
from lookback.progress import step
from lookback.warehouse import duck
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import Workspace, raw_manifest, sources
from lookback.workspace.files import locked, scratch
from lookback.workspace.forgotten import Forgotten


def refresh(workspace: Workspace, name: str, options: Sequence[str], spelling: Spelling, *, force: bool = False) -> str:
    """Look every stored row up again, and return what happened."""
    with locked(workspace.lock), scratch(workspace.data) as temporary, duck.connect(workspace) as connection:
        record, folder = append.record_of(workspace, name), sources.raw_folder(workspace, name)
        manifest, lookups = raw_manifest.read(folder), joins.stored(record, folder)
        brought = {header for join, _ in lookups for header in join.headers.values()}
        spelling = _for_stored_rows(replace(spelling, **record["spelling"]), record, brought)
        connection.execute(f"set timezone = {DUCKDB.text(spelling.timezone or 'UTC')}")

        own = {header: column for header, column in record["renames"].items() if header not in brought}
        select = ", ".join(f"{DUCKDB.name(column)} as {DUCKDB.name(header)}" for header, column in own.items())
        rows = duckdb_files(folder / file.name for file in manifest.files)
        connection.execute(f"create view file as select {select}, 0 as __export from {rows}")
        connection.execute(reading.NO_BROKEN_LINES)
        types = {header: manifest.columns[column] for header, column in own.items()}
        upload = raw.Upload(
            paths=[workspace.raw / name],
            types=types,
            parts=[reading.Part(name, list(own))],
            spelling=spelling,
            connection=connection,
            scratch=temporary,
            forgotten=Forgotten.read(workspace),
        )

        with step(f"Looking up the rows of {name}"):
            joined = joins.join_stored(upload, joins.refreshed(workspace, upload, lookups, options))
            record |= joined.record()
            if sources.is_static(record):
                draft = static.write(joined.upload, name, record, record["renames"], force=force)
            else:
                draft = _write_events(
                    joined.upload, name, record, manifest, has_unusable=any(folder.glob("_unusable*"))
                )
            unusable.carry_over(connection, folder, draft.folder)
            draft = joined.keep_in(draft)
            raw.publish(workspace, [draft])
    return "\n  ".join([f"Looked up the {draft.rows:,} rows of raw.{name} again.", *draft.notes])


def _for_stored_rows(spelling: Spelling, record: Mapping[str, Any], brought: set[str]) -> Spelling:
    """A time of the source's own is stored whole, and is not put together again."""
    if any(kind == "timestamp" and header in brought for header, kind in record["kinds"].items()):
        return spelling
    if brought.intersection(spelling.time_parts):
        raise LookbackError(
            "A part of this source's time is looked up, so add it again with --replace and the new file."
        )
    return replace(spelling, time_parts=())


def _write_events(
    upload: raw.Upload, name: str, record: dict[str, Any], manifest: raw_manifest.Manifest, *, has_unusable: bool
) -> raw.Draft:
    draft = raw.check(upload, name, record["kinds"], record["renames"])
    if has_unusable:  # they may have lacked only their match
        record = record | {"files_to_read_again": list(record["files"])}
        note = "Rows that were left out as unusable stay out, until their file is loaded again."
        draft = replace(draft, notes=(*draft.notes, note))
    distinct_events = manifest.distinct_events and summaries.are_distinct_events(
        upload.connection, record, "from typed"
    )
    storing.create(upload.connection, draft.folder, record, "from typed", distinct_events=distinct_events)
    return replace(draft, record=record)
