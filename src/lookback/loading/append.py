"""`lookback load --into`: more rows for a source that `add` made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lookback import engine
from lookback.errors import LookbackError, listed
from lookback.loading import feeds, joins, names, raw, staging, static
from lookback.loading.events import Arithmetic
from lookback.loading.feeds.fetch import Covers, Fetch
from lookback.loading.formats import packing, reading
from lookback.loading.proposing import order_totals
from lookback.loading.storage import mirroring, overlap, unusable
from lookback.loading.storage.exclusion import OnlyForgottenError
from lookback.loading.storage.stored import Stored
from lookback.loading.values.columns import Spelling
from lookback.progress import step
from lookback.workspace import Workspace, raw_manifest, sources
from lookback.workspace.files import locked, scratch


def append(
    workspace: Workspace,
    name: str,
    paths: Sequence[Path],
    spelling: Spelling,
    overrides: overlap.Overrides = overlap.NO_OVERRIDES,
) -> str:
    """Return what happened. A file of events that was loaded before, under any name, is skipped."""
    with locked(workspace.lock), scratch(workspace.data) as temporary:
        record = record_of(workspace, name)
        if (feed := feeds.of_source(record)) and not isinstance(feed, feeds.Objects):
            raise LookbackError(
                f"{name} follows {feed.title}, so its next load would undo these rows. Leave out the files, or add "
                "them as a source of their own."
            )
        record, paths = with_new_files(record, packing.with_pipes_saved(paths, temporary))
        if not paths:
            engine.announce(workspace)
            return f"Those files were loaded before, so raw.{name} is as it was."
        summary = store(workspace, name, record, paths, spelling, overrides=overrides)
    return summary or f"Those files have no rows to add, so raw.{name} is as it was."


def with_new_files(record: Mapping[str, Any], paths: Sequence[Path]) -> tuple[dict[str, Any], list[Path]]:
    """The record once these files are loaded, and those of them that have to be read."""
    # An entity's row may go back to what an earlier file had.
    to_read_again = set(record["files"] if sources.is_static(record) else record.get("files_to_read_again", ()))
    loaded = record["files"].keys() - to_read_again
    files = {digest: path for digest, path in reading.by_content(paths).items() if digest not in loaded}
    record = {
        **record,
        "files": record["files"] | {digest: path.name for digest, path in files.items()},
        "files_to_read_again": sorted(to_read_again - files.keys()),
    }
    return record, list(files.values())


def store(
    workspace: Workspace,
    name: str,
    record: dict[str, Any],
    paths: Sequence[Path],
    spelling: Spelling,
    *,
    overrides: overlap.Overrides,
    fetch: Fetch | None = None,
) -> str | None:
    """Publish the source with the rows of these files, and return what happened. None if they add nothing."""
    if sources.is_static(record) and record["static"]["is_numbered"]:
        raise LookbackError(
            f"The rows of {name} are numbered, so nothing says which of them a later file's rows are. "
            f"Add all its files again, with: lookback add FILE... --name {name} --static --replace"
        )
    if not any(path.stat().st_size for path in paths):
        return None
    spelling = replace(spelling, **record["spelling"], sheet=spelling.sheet or record["sheet"])
    spelling = replace(spelling, usual_headers=list(record["renames"]))
    with step(f"Adding to {name}"), raw.open_files(workspace, paths, spelling, fetch=fetch) as upload:
        if not upload.connection.execute("(select 1 from file limit 1) union select 1 from broken").fetchall():
            return None
        stored = Stored.open(upload.connection, sources.raw_folder(workspace, name))
        joined = joins.join_stored(upload, joins.stored(record, stored.folder))
        renames = _renames(joined.upload, record)
        new_columns = {header: column for header, column in renames.items() if column not in stored.manifest.columns}
        record = record | {"renames": record["renames"] | new_columns}
        write = _write_entities if sources.is_static(record) else _write_events
        try:
            draft = write(joined.upload, name, record, renames, stored=stored, overrides=overrides, fetch=fetch)
        except OnlyForgottenError:
            return None
        if not overrides.force:
            _require_most_rows_to_stay(draft, stored)
        settled = raw.with_feed(joined.keep_in(draft), upload, fetch)
        is_same = raw_manifest.read(draft.folder).version == stored.manifest.version and not new_columns
        if fetch and is_same and settled.record["feed"] == record["feed"]:
            return None  # so that the next build finds nothing changed
        raw.publish(workspace, [settled])

    gained = draft.rows - stored.manifest.rows
    change = f"Added {gained:,} rows to" if gained >= 0 else f"Removed {-gained:,} rows from"
    lines = [f"{change} raw.{name}. It has {draft.rows:,}.", *joined.notes, *draft.notes]
    if new_columns:
        lines.append(
            f"To use its new columns, add them to the staging model: {listed(list(new_columns.values()), 10)}."
        )
    return "\n  ".join(lines)


def _require_most_rows_to_stay(draft: raw.Draft, stored: Stored) -> None:
    if draft.rows < stored.manifest.rows / 2:
        raise LookbackError(
            f"That would leave {draft.rows:,} of the {stored.manifest.rows:,} rows of raw.{draft.name}, as when a "
            "table is read while it is filled again. Nothing was loaded. Pass --force if those rows are meant to go."
        )


def record_of(workspace: Workspace, name: str) -> dict[str, Any]:
    """The record of a source, which must be one that takes later files."""
    record = sources.record(workspace, name) if name in sources.raw_tables(workspace) else {}
    if "files" not in record or "query" in record:
        raise LookbackError(f"--into takes a source that `lookback add` has copied, and {name} is none.")
    return record


def _write_entities(
    upload: raw.Upload,
    name: str,
    record: dict[str, Any],
    renames: Mapping[str, str],
    *,
    stored: Stored,
    overrides: overlap.Overrides,
    fetch: Fetch | None,
) -> raw.Draft:
    kept = None if fetch and fetch.covers is Covers.EVERYTHING else stored
    draft = static.write(upload, name, record, renames, kept, force=overrides.force)
    unusable.carry_over(upload.connection, stored.folder, draft.folder)
    return draft


def _write_events(
    upload: raw.Upload,
    name: str,
    record: dict[str, Any],
    renames: Mapping[str, str],
    *,
    stored: Stored,
    overrides: overlap.Overrides,
    fetch: Fetch | None,
) -> raw.Draft:
    kinds = {upload.column(header): kind for header, kind in record["kinds"].items()}
    rows_at_origin = fetch.rows_at_origin if fetch else 0
    draft = raw.check(upload, name, kinds, renames, first_day=stored.first_day(), rows_at_origin=rows_at_origin)
    if "order_total" in record and not overrides.force:
        _require_one_line_for_each_order(upload, record)
    earlier_bytes = 0 if fetch and fetch.is_whole else record["bytes"]
    record = record | {"bytes": earlier_bytes + draft.record["bytes"], "spelling": draft.record["spelling"]}
    notes = (*draft.notes, *staging.notes_on_later_file(upload, record.get("casts", {})))
    draft = replace(draft, record=record, notes=notes)
    if fetch is None or fetch.covers is Covers.EXPORTS:
        return overlap.merge(upload, draft, overrides, stored)
    if not fetch.is_typed:  # all the files again, which may overlap each other
        return overlap.merge(upload, draft, overrides)
    return mirroring.mirror(upload, draft, stored, fetch, force=overrides.force)


def _require_one_line_for_each_order(upload: raw.Upload, record: Mapping[str, Any]) -> None:
    """The amount is an order's total, and the first files had no lines to repeat it on."""
    total = record["order_total"]
    cure = "Add the source again with --replace and --amount-per order, or pass --force if it is each line's own."
    amount = Arithmetic(**total["amount"])
    order_totals.refuse_repeats(upload.connection, record["renames"], ids=[total["order"]], amount=amount, cure=cure)


def _renames(upload: raw.Upload, record: Mapping[str, Any]) -> dict[str, str]:
    """The stored name of each of the upload's columns. It may lack those that nothing uses, and bring new ones."""
    renames = {
        upload.column(header): column
        for header, column in record["renames"].items()
        if header in record["kinds"] or len(names.matching(header, upload.types)) == 1
    }
    new = [header for header in upload.types if header not in renames]
    return renames | names.distinct_names(new, map(str.lower, record["renames"].values()))
