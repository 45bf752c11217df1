"""`lookback load`: files of the datasets that the dbt project declares as sources."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

import yaml

from lookback.engine.catalog import raw_tables
from lookback.errors import LookbackError
from lookback.loading import names, raw
from lookback.loading.columns import Spelling
from lookback.progress import step
from lookback.workspace import Workspace


@dataclass(frozen=True)
class KnownTable:
    dataset: str
    name: str
    files: tuple[str, ...]
    optional: bool
    kinds: dict[str, str]

    def takes(self, path: Path) -> bool:
        return any(fnmatch(path.name.lower(), pattern.lower()) for pattern in self.files)


def known_tables(workspace: Workspace) -> Iterator[KnownTable]:
    """The source tables whose `meta` names the files that they come from."""
    for path in sorted((workspace.dbt_project / "models").rglob("*sources.yml")):
        for source in yaml.safe_load(path.read_text(encoding="utf-8")).get("sources", []):
            for table in source["tables"]:
                meta = table.get("config", {}).get("meta", {})
                if "files" in meta:
                    kinds = {column["name"]: column["data_type"] for column in table["columns"]}
                    optional = meta.get("optional", False)
                    yield KnownTable(source["name"], table["identifier"], tuple(meta["files"]), optional, kinds)


def load(workspace: Workspace, paths: Sequence[Path], spelling: Spelling) -> list[raw.Draft]:
    """Load every known file, or none if one of them is at fault."""
    known = list(known_tables(workspace))
    chosen = _match(known, paths)
    with ExitStack() as stack:
        drafts = []
        for table in known:
            if table.name in chosen:
                with step(f"Reading {chosen[table.name].name}"):
                    upload = stack.enter_context(raw.open_file(workspace, chosen[table.name], spelling))
                    declared = {upload.column(name): name for name in table.kinds}
                    others = names.distinct_names([each for each in upload.types if each not in declared], table.kinds)
                    kinds = {header: table.kinds[name] for header, name in declared.items()}
                    drafts.append(raw.prepare(upload, table.name, kinds, declared | others))
        raw.publish(workspace, drafts)

    touched = {table.dataset for table in known if table.name in chosen}
    present = raw_tables(workspace)
    absent = [table for table in known if table.dataset in touched and not table.optional and table.name not in present]
    notes = [f"{table.dataset} will not be built until {table.files[0]} is loaded too." for table in absent]
    return [*drafts[:-1], replace(drafts[-1], notes=(*drafts[-1].notes, *notes))]


def _match(known: Sequence[KnownTable], paths: Sequence[Path]) -> dict[str, Path]:
    chosen: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise LookbackError(f"There is no file or folder {path}.")
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        matches = [(table, file) for file in files for table in known if table.takes(file)]
        if not matches:
            expected = ", ".join(pattern for table in known for pattern in table.files)
            raise LookbackError(
                f"{path} is no dataset that a study knows ({expected}). For your own file, see `lookback add --help`."
            )
        for table, file in matches:
            if not chosen.setdefault(table.name, file).samefile(file):
                raise LookbackError(f"Both {chosen[table.name]} and {file} would fill {table.name}. Name one of them.")
    return chosen
