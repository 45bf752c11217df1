"""A user's own labels, as a raw table."""

from pathlib import Path

from lookback.errors import LookbackError
from lookback.loading import raw
from lookback.loading.storage import storing
from lookback.loading.values import columns
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import DUCKDB
from lookback.workspace import Workspace, sources

NAMES = ("entity", "event_timestamp", "label")
TASK = "labels_of"  # in the table's record


def load(workspace: Workspace, path: Path, *, task: str, key: str, spelling: Spelling) -> str:
    """Exactly the file's rows are stored, or none. Return a line that says so."""
    table = f"{task}_labels"
    if table in sources.raw_tables(workspace) and sources.record(workspace, table).get(TASK) != task:
        raise LookbackError(f"The labels would replace the source {table}. Choose another name for the task.")
    with raw.open_files(workspace, [path], spelling) as upload:
        headers = [upload.column(name) for name in (key, *NAMES[1:])]
        words = ", ".join(map(DUCKDB.text, columns.YES_OR_NO))
        [(is_flag,)] = upload.connection.execute(
            f"select coalesce(bool_and(lower({columns.filled(headers[2])}) in ({words})), true) from file"
        ).fetchall()
        kinds = dict(zip(headers, ("id", "date", "flag" if is_flag else "decimal"), strict=True))
        draft = raw.check(upload, table, kinds, dict(zip(headers, NAMES, strict=True)))
        if draft.notes:
            raise LookbackError(f"{path.name}: {draft.notes[0]} Mend it, as every label is to be used.")
        _require_one_label_a_row(upload, dict(zip(NAMES, headers, strict=True)))
        storing.create(upload.connection, draft.folder, draft.record | {TASK: task}, "from typed")
        raw.publish(workspace, [draft])
    return f"Loaded {draft.rows:,} labels."


def _require_one_label_a_row(upload: raw.Upload, headers: dict[str, str]) -> None:
    for name, header in headers.items():
        [(blank,)] = upload.connection.execute(f"select count(*) from typed where {name} is null").fetchall()
        if blank:
            raise LookbackError(f"{blank:,} rows of {upload.path.name} have no {header}. Fill it in, or remove them.")
    repeated = (
        "select entity, event_timestamp::varchar from typed group by all having count(*) > 1 order by all limit 1"
    )
    for entity, stamp in upload.connection.execute(repeated).fetchall():
        raise LookbackError(
            f"{upload.path.name} has several labels for {headers['entity']} {entity} at {stamp}. Keep one."
        )
