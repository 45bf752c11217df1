"""Erasing forgotten entities from what training and scoring have left."""

import csv
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import duckdb

from lookback.loading.storage import exclusion
from lookback.warehouse import duck
from lookback.warehouse.sql import duckdb_files
from lookback.workspace import Workspace
from lookback.workspace.files import replacing
from lookback.workspace.forgotten import Forgotten, bare

# A report with this table shows single entities as examples, on its page and in its figures.
EXAMPLES = "counterfactuals.csv"


def erase_from_outputs(workspace: Workspace, model: str) -> None:
    """Erase the forgotten entities from a model's past scores, its samples and its report."""
    forgotten = Forgotten.read(workspace)
    if not forgotten.digests:
        return
    with duck.connect(workspace) as connection:
        for path in (*(workspace.scores / model).glob("*.parquet"), *(workspace.samples / model).glob("*/*.parquet")):
            key = connection.sql(f"from {duckdb_files([path])}").columns[0]
            if bare(key) in forgotten.digests:
                exclusion.erase(connection, forgotten, path, {key: bare(key)})

    report = workspace.reports / model
    for path in sorted(report.glob("tables/*.csv")):
        if not path.exists() or not any(is_theirs for _, is_theirs in _records(path, forgotten)):
            continue
        examples = path.with_name(EXAMPLES)
        if examples.exists():
            (report / "report.html").unlink(missing_ok=True)
            shutil.rmtree(report / "figures", ignore_errors=True)
            examples.unlink()
        _erase_from_csv(path, forgotten)


def erase_from_lists(workspace: Workspace) -> None:
    """Erase them from the lists that `lookback score` wrote in the workspace, which are known by their columns."""
    forgotten = Forgotten.read(workspace)
    with duck.connect(workspace) as connection:
        for path in _own_files(workspace):
            with suppress(duckdb.InvalidInputException, csv.Error):  # it is no list
                if path.suffix.lower() == ".csv":
                    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
                        if _is_a_list(next(csv.reader([file.readline(2**16)]), []), forgotten):
                            _erase_from_csv(path, forgotten)
                elif _is_a_list(names := connection.sql(f"from {duckdb_files([path])}").columns, forgotten):
                    exclusion.erase(connection, forgotten, path, {names[0]: bare(names[0])})


def _own_files(workspace: Workspace) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(workspace.root):
        kept = (workspace.raw, workspace.warehouse, workspace.engine, workspace.scores)
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and Path(folder, name) not in kept]
        paths = (Path(folder, name) for name in names if name.lower().endswith((".csv", ".parquet")))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def _is_a_list(columns: list[str], forgotten: Forgotten) -> bool:
    return "decile" in columns and bare(columns[0]) in forgotten.digests and columns[1] in ("probability", "prediction")


def _erase_from_csv(path: Path, forgotten: Forgotten) -> None:
    if path.exists() and any(is_theirs for _, is_theirs in _records(path, forgotten)):
        with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            file.writelines(text for text, is_theirs in _records(path, forgotten) if not is_theirs)


def _records(path: Path, forgotten: Forgotten) -> Iterator[tuple[str, bool]]:
    """The text of each CSV record as it stands, and whether it is a forgotten entity's.

    It ends after the header if no column is a key.
    """
    lines_read: list[str] = []

    def lines() -> Iterator[str]:
        with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            for line in file:
                lines_read.append(line)
                yield line

    def take_text() -> str:
        text = "".join(lines_read)
        lines_read.clear()
        return text

    reader = csv.reader(lines())
    header = next(reader, [])
    yield take_text(), False
    keys = {place: name for place, name in enumerate(header) if bare(name) in forgotten.digests}
    if not keys:
        return
    for cells in reader:
        ids = [(key, cells[place]) for place, key in keys.items() if place < len(cells)]
        # An id that looks like a formula has an apostrophe before it.
        ids += [(key, value[1:]) for key, value in ids if value.startswith("'")]
        yield take_text(), any(forgotten.has(key, value) for key, value in ids)
