"""Where a key stands: under which other names, and in which columns of the raw tables."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lookback.errors import LookbackError, listed
from lookback.loading import labels, staging
from lookback.loading.static import ROW_KEY
from lookback.store import lineage
from lookback.tasks.catalogue import HISTORY
from lookback.tasks.declarations import Declared
from lookback.tasks.question import Question
from lookback.tasks.views import view_name
from lookback.warehouse import dbt
from lookback.workspace import Workspace, sources
from lookback.workspace.forgotten import GENERIC_NAMES, bare


@dataclass(frozen=True)
class Keys:
    workspace: Workspace
    manifest: Mapping[str, Any]
    of_sources: Mapping[str, str]  # those that `add` made, built or not
    of_views: Mapping[str, list[str]]

    @classmethod
    def read(cls, workspace: Workspace) -> "Keys":
        manifest: dict[str, Any] = {"nodes": {}, "sources": {}}
        with suppress(LookbackError):
            manifest = dbt.manifest(workspace)
        of_sources = {}
        for table in sources.raw_tables(workspace):
            with suppress(LookbackError):
                of_sources[table] = Declared.read(workspace, table).entity
        views = lineage.feature_models(manifest)
        of_views = {view["name"]: view["config"]["meta"]["feature_view"].get("entities", []) for view in views}
        return cls(workspace, manifest, of_sources, of_views)

    def named(self, wanted: str) -> list[str]:
        """The key, and those that a task takes for the same entities."""
        known = {*self.of_sources.values(), *(key for keys in self.of_views.values() for key in keys)}
        if not (found := sorted(key for key in known if bare(key) == bare(wanted))):
            raise LookbackError(
                f"No source has the key {wanted!r}. The keys are: {listed(sorted(known), 20) or 'none'}."
            )
        keyed = [table for table, key in self.of_sources.items() if key in found]
        if ROW_KEY in found and any(_is_numbered(self.workspace, table) for table in keyed):
            raise LookbackError(
                f"{ROW_KEY} only numbers a file's rows, so a later file would give it to somebody else. "
                "Take the rows out of the file, run `lookback remove`, and add the file again."
            )
        joined = list(self._joined())
        for _ in joined:  # as many passes as a chain of tasks can have links
            for keys in joined:
                if keys.intersection(found):
                    found += sorted(keys - set(found))
        if bare(wanted) in GENERIC_NAMES and len(keyed) > 1 and not any(keys.intersection(found) for keys in joined):
            raise LookbackError(
                f"{listed(keyed)} all have the key {wanted}, which may stand for different things, so nothing was "
                "erased. Give it a name of its own, such as customer_id, in the dbt models of those that are meant."
            )
        return list({bare(key): key for key in found}.values())

    def columns(self, key: str) -> Iterator[tuple[str, str]]:
        """Each raw table and stored column that is known to hold the key."""
        for table in sources.raw_tables(self.workspace):
            record = sources.record(self.workspace, table)
            is_keyed = self.of_sources.get(table) == key or labels.TASK in record
            renamed = self._renamed_to(table, key)
            for header, column in record["renames"].items():
                if (is_keyed and bare(staging.key_name(header)) == bare(key)) or column.lower() in renamed:
                    yield table, column

    def _joined(self) -> Iterator[set[str]]:
        """The keys of the views of each task that has several."""
        for node in self.manifest["nodes"].values():
            if node["resource_type"] == "model" and "task" in node["config"]["meta"]:
                question = Question.of(node["name"], node["config"]["meta"]["task"])
                names = [source for source in (question.source, *question.also) if source != node["name"] + HISTORY]
                if len(names) > 1:
                    yield {key for name in names for key in self.of_views.get(view_name(name, self.of_views), [])[:1]}

    def _renamed_to(self, table: str, key: str) -> set[str]:
        """The columns that a model which reads the table selects as the key."""
        readers = {name for name, source in self.manifest["sources"].items() if source["identifier"] == table}
        found = set()
        for node in self.manifest["nodes"].values():
            if node["resource_type"] == "model" and readers.intersection(node["depends_on"]["nodes"]):
                with suppress(SqlglotError):
                    for alias in sqlglot.parse_one(node.get("compiled_code") or "", "spark").find_all(exp.Alias):
                        value = alias.this.this if isinstance(alias.this, exp.Cast) else alias.this
                        if bare(alias.alias) == bare(key) and isinstance(value, exp.Column):
                            found.add(value.name.lower())
        return found


def _is_numbered(workspace: Workspace, table: str) -> bool:
    return bool(sources.record(workspace, table).get("static", {}).get("is_numbered"))
