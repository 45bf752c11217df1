"""A static source: one row for each entity, with no time. Its columns are typed as they are stored."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lookback.errors import LookbackError
from lookback.loading import feeds, generating, joins, raw, staging
from lookback.loading.add import Added, gather
from lookback.loading.formats import reading
from lookback.loading.storage import storing
from lookback.loading.storage.exports import STORED
from lookback.loading.storage.stored import Stored
from lookback.loading.values import columns, inference
from lookback.loading.values.columns import Spelling
from lookback.loading.values.inference import Type
from lookback.progress import step
from lookback.warehouse.sql import DUCKDB
from lookback.workspace import Workspace, shipped
from lookback.workspace.files import locked, scratch

ROW_KEY = "row_id"
ROW_HEADER = "(number of the row)"


@dataclass(frozen=True)
class Table:
    """What the user says about the file. Without an entity, its rows are numbered."""

    name: str
    entity: str | None = None
    joins: tuple[str, ...] = ()


def add(
    workspace: Workspace,
    places: Sequence[str],
    table: Table,
    spelling: Spelling,
    *,
    overwrite: bool = False,
    selection: feeds.Selection = feeds.NOTHING_SELECTED,
) -> Added:
    with locked(workspace.lock), scratch(workspace.data) as temporary:
        folder = generating.free_folder(workspace, table.name, overwrite=overwrite)
        shipped.require_current_macros(workspace)
        paths, fetch = gather(places, selection, temporary)
        files = reading.by_content(paths)
        with raw.open_files(workspace, list(files.values()), spelling, fetch=fetch) as upload:
            with step(f"Reading {upload.path.name}"):
                joined = joins.join_files(workspace, upload if table.entity else _numbered(upload), table.joins)
                loaded = {digest: path.name for digest, path in files.items()}
                record = _new_record(joined.upload, table.entity) | {"files": loaded} | joined.record()
                draft = joined.keep_in(write(joined.upload, table.name, record, record["renames"]))
                draft = raw.with_feed(draft, upload, fetch)
            raw.publish(workspace, [draft])
        key, *features = record["renames"].values()
        models = generating.render_static(table.name, key=key, columns=features)
        generating.write(folder, models)
    return Added(draft, folder / f"{table.name}_features.sql", key)


def _new_record(upload: raw.Upload, entity: str | None) -> dict[str, Any]:
    """The raw table has the staging model's names, with the key's first."""
    header = upload.column(entity) if entity else ROW_HEADER
    key = staging.key_name(header) if entity else ROW_KEY
    if not (others := [other for other in upload.types if other != header and not _is_nothing(upload, other)]):
        raise LookbackError(f"{upload.path.name} has no column besides its key, and so no features.")
    features = staging.column_names(others, taken=[key])
    return {
        "static": {"entity": header, "is_numbered": not entity, "types": {}},
        "renames": {header: key} | features,
        "staged": {header if entity else ROW_KEY: key} | features,
        "bytes": 0,
    }


def _is_nothing(upload: raw.Upload, header: str) -> bool:
    """A separator at the end of each line makes a column without a header or a value."""
    filled = f"select 1 from file where {columns.text(header)} is not null limit 1"
    return bool(re.fullmatch(r"column \d+", header)) and not upload.connection.execute(filled).fetchall()


def write(
    upload: raw.Upload,
    name: str,
    record: Mapping[str, Any],
    renames: Mapping[str, str],
    stored: Stored | None = None,
    *,
    force: bool = False,
) -> raw.Draft:
    """Write the upload's rows over the `stored` ones. `record` is the source's so far, and `renames` the upload's."""
    headers = {column: header for header, column in renames.items()}
    key, types = record["renames"][record["static"]["entity"]], record["static"]["types"]
    earlier = {headers[column]: Type(kind) for column, kind in types.items() if column in headers}
    found = inference.infer(upload, [header for header in renames if header != headers[key]], earlier, force=force)
    readings = {header: column.sql for header, column in found.readings.items()}
    draft = raw.check(upload, name, {headers[key]: "id"}, renames, readings=readings)
    upload.connection.execute("create table entities as from usable")
    _require_key(upload, headers[key], DUCKDB.name(key))

    types = types | {renames[header]: column.type for header, column in found.readings.items()}
    usual = {"usual_decimal": found.spelling.usual_decimal, "usual_date_order": found.spelling.usual_date_order}
    record = {
        **draft.record,
        **record,
        "kinds": {record["static"]["entity"]: "id"},
        "static": record["static"] | {"types": types},
        "spelling": draft.record["spelling"] | usual,
        "bytes": record["bytes"] + draft.record["bytes"],
    }
    rows, repeated = _merge(upload, renames, DUCKDB.name(key), stored)
    storing.create(upload.connection, draft.folder, record, "from merged")
    notes = [*draft.notes, *([] if earlier else found.summary()), *found.notes]
    if repeated:
        notes.append(f"{repeated:,} rows have the key of an earlier row, and replace it.")
    return replace(draft, rows=rows, notes=tuple(notes), record=record)


def _numbered(upload: raw.Upload) -> raw.Upload:
    any_value = ", ".join(map(columns.text, upload.types))
    rows = f"from {upload.set_aside()} where coalesce({any_value}) is not null"
    upload.connection.execute(
        f"create table numbered as select row_number() over () as {DUCKDB.name(ROW_HEADER)}, * {rows}"
    )
    return upload.with_rows("from numbered")


def _require_key(upload: raw.Upload, header: str, key: str) -> None:
    faulty = upload.connection.execute(
        f"""select __export, {key}, count(*) from entities
        group by all having count(*) > 1 or {key} is null order by 1, 2 nulls first limit 1"""
    ).fetchall()
    for export, value, rows in faulty:
        fault = f"is {value[:80]!r} on {rows:,} rows" if value else f"is blank on {rows:,} of its rows"
        raise LookbackError(
            f"In {upload.parts[export].name}, {header!r} {fault}, so nothing was loaded. A static source has one row "
            "for each entity. Mend those rows, or add the file with another --entity, or with none to number its rows."
        )


def _merge(upload: raw.Upload, renames: Mapping[str, str], key: str, stored: Stored | None) -> tuple[int, int]:
    """Make the table `merged`, and return how many rows it has and how many gave way.

    An entity has the values of its last file, and keeps those of the columns that this file lacks.
    """
    exports = {
        number: [renames[header] for header in part.headers if header in renames]
        for number, part in enumerate(upload.parts)
    }
    rows = "from entities"
    if stored:
        exports = {STORED: list(stored.manifest.columns), **exports}
        rows = (
            f"(select *, {STORED} as __export from ({stored.rows(stored.manifest.files)})) union all by name ({rows})"
        )
    latest = []
    for column in dict.fromkeys(column for own in exports.values() for column in own):
        having = [number for number, own in exports.items() if column in own]
        value = f"arg_max_null({DUCKDB.name(column)}, __export) filter (list_contains({having}, __export))"
        latest.append(f"{value} as {DUCKDB.name(column)}")
    query = (
        f"select {', '.join(latest)} from ({rows}) as versions group by versions.{key} order by min((__export, __row))"
    )
    if len(exports) == 1:
        query = "select * exclude (__export, __row) from entities"
    [(merged,)] = upload.connection.execute(f"create table merged as {query}").fetchall()
    [(versions,)] = upload.connection.execute(f"select count(*) from ({rows})").fetchall()
    return merged, versions - merged
