"""What macros can ask of Python, as `adapter.lookback`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dbt_common.exceptions import CompilationError

from lookback.errors import LookbackError
from lookback.warehouse.totals import building, stored
from lookback.warehouse.totals.building import Build, Macro, Macros
from lookback.workspace import KEPT, Workspace, generations

# The last call of a feature macro in each model. dbt compiles and builds a model in one process.
_declarations: dict[str, tuple[str, dict[str, Any]]] = {}


class Extension:
    def __init__(self, adapter: Any) -> None:
        self._adapter = adapter

    def declare(self, model: str, steps: str, declared: dict[str, Any]) -> None:
        _declarations[model] = steps, declared

    def row_wise(self, name: str, sql: str) -> str:
        from lookback.warehouse.totals import derived

        try:
            return derived.checked(name, sql)
        except LookbackError as error:
            raise CompilationError(str(error)) from None

    def aggregates(self, sql: str) -> dict[str, Any]:
        from lookback.warehouse.totals import aggregates

        try:
            parts = aggregates.taken_apart(sql)
        except LookbackError as error:
            raise CompilationError(str(error)) from None
        return {
            "measures": {name: part.sql for name, part in parts.aggregates.items() if part.adds_up},
            "statistics": {name: part.sql for name, part in parts.aggregates.items() if not part.adds_up},
            "formula": parts.formula,
        }

    def totals_build(self, model: Mapping[str, Any], view: Any, *macros: Macro) -> Build | None:
        """None unless the model is one call of a feature macro, in a workspace."""
        if model["unique_id"] not in _declarations or not (workspace := self._workspace()):
            return None
        steps, declared = _declarations[model["unique_id"]]
        opening, found, ending = model["compiled_code"].partition(steps)
        own = opening
        for ephemeral in model.get("extra_ctes", []):
            own = own.replace(ephemeral["sql"], "")
        if not found or not _is_only_with(f"{own}\n{ending}"):
            return None
        persist_docs = model["config"].get("persist_docs") or {}
        documentation = [persist_docs, model["description"], repr(model["columns"])]
        declared |= {"documentation": documentation, "persists_docs": any(persist_docs.values())}
        link = stored.link_of(workspace, view.schema, view.identifier)
        return Build(self._adapter, view, link, declared, opening, Macros(*macros))

    def stored_totals(self, view: Any) -> dict[str, Any] | None:
        """The totals behind a model, if it is a view of them."""
        workspace = self._workspace()
        if not workspace or not (totals := stored.behind(workspace, view.schema, view.identifier)):
            return None
        return {
            "table": building.table_name(view, totals.folder),
            "key_columns": totals.state.keys,
            "is_recent": f"{stored.PART} = {max(totals.parts)}",
        }

    def drop_totals(self, table: Any) -> None:
        """For a model that is now stored row by row."""
        for totals in building.catalog_tables(self._adapter, table):
            building.drop(self._adapter, totals)
        if workspace := self._workspace():
            generations.retire(stored.link_of(workspace, table.schema, table.identifier))

    def keep_files(self, draft: Any, table: Any) -> None:
        """Give the store a path to a new table's files that outlasts the table. Spark deletes what it replaces."""
        workspace = self._workspace()
        if workspace and (files := workspace.table_folder(draft.schema, draft.identifier)).is_dir():
            link = workspace.table_folder(table.schema, table.identifier + KEPT)
            generation = generations.reserve(link)
            generations.share(files, generation)
            generations.switch(link, generation)

    def _workspace(self) -> Workspace | None:
        """A project of the user's own may lie outside it, and take the workspace's profile."""
        config = self._adapter.config
        for folder in (config.args.profiles_dir, config.project_root):
            with suppress(LookbackError):
                return Workspace.find(Path(folder))
        return None


def _is_only_with(sql: str) -> bool:
    """Whether what is left around the macro's steps is `with`, commas and comments, and so no SQL of the user's."""
    from sqlglot import TokenType, tokenize
    from sqlglot.errors import TokenError

    try:
        tokens = tokenize(sql, "spark")
    except TokenError:
        return False
    return [token.token_type for token in tokens if token.token_type != TokenType.COMMA] == [TokenType.WITH]
