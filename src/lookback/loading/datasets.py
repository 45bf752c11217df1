"""`lookback load`: files of the datasets that the dbt project declares as sources."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from lookback.errors import LookbackError
from lookback.loading import names, raw
from lookback.loading.formats import reading
from lookback.loading.storage import overlap, storing
from lookback.loading.values.columns import Spelling
from lookback.progress import step
from lookback.workspace import Workspace, sources
from lookback.workspace.files import locked
from lookback.workspace.sources import KnownTable


def load(
    workspace: Workspace, paths: Sequence[Path], spelling: Spelling, overrides: overlap.Overrides = overlap.NO_OVERRIDES
) -> list[raw.Draft]:
    """Load every known file, or none if one of them is at fault."""
    known = list(sources.known_tables(workspace))
    chosen = _match(known, paths)
    with locked(workspace.lock), ExitStack() as stack:
        drafts = []
        for table in (table for table in known if table.name in chosen):
            files, only = chosen[table.name], table.kinds if table.declared_only else None
            with step(f"Reading {files[0].name if len(files) == 1 else f'{len(files)} files of {table.dataset}'}"):
                spelt = replace(spelling, sheet=spelling.sheet or table.sheet)
                upload = stack.enter_context(raw.open_files(workspace, files, spelt, only))
                drafts.append(_prepare(upload, table, overrides))
        raw.publish(workspace, drafts)

    touched = {table.dataset for table in known if table.name in chosen}
    present = sources.raw_tables(workspace)
    absent = [table for table in known if table.dataset in touched and not table.optional and table.name not in present]
    notes = [f"{table.dataset} will not be built until {table.files[0].rstrip('*')} is loaded too." for table in absent]
    return [*drafts[:-1], replace(drafts[-1], notes=(*drafts[-1].notes, *notes))]


def _prepare(upload: raw.Upload, table: KnownTable, overrides: overlap.Overrides) -> raw.Draft:
    try:
        declared = {upload.column(name): name for name in table.kinds}
    except LookbackError as error:
        raise LookbackError(f"By its name this file belongs to the dataset {table.dataset}, but {error}") from error
    others = [] if table.declared_only else [header for header in upload.types if header not in declared]
    kinds = {header: table.kinds[name] for header, name in declared.items()}
    words = {header: table.words[name] for header, name in declared.items() if name in table.words}
    draft = raw.check(upload, table.name, kinds, declared | names.distinct_names(others, table.kinds), words)
    if len(upload.parts) > 1 and sources.time_column(draft.record):
        return overlap.merge(upload, draft, overrides)
    storing.create(upload.connection, draft.folder, draft.record, "from typed")
    return draft


def _match(known: Sequence[KnownTable], paths: Sequence[Path]) -> dict[str, list[Path]]:
    chosen: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        files = reading.expanded(path)
        matches = [(table, file) for file in files for table in known if table.takes(file)]
        if not matches:
            expected = ", ".join(dict.fromkeys(table.files[0].rstrip("*") for table in known))
            raise LookbackError(
                f"{path} is no dataset that a study knows ({expected}). "
                "For your own file, pass --into NAME, or see `lookback add --help`."
            )
        for table, file in matches:
            taken = chosen[table.name]
            if any(map(file.samefile, taken)):
                continue
            if taken and not table.many_files:
                raise LookbackError(f"Both {taken[0]} and {file} would fill {table.name}. Name one of them.")
            taken.append(file)
    return chosen
