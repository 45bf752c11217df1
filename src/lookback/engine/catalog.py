"""Keeping Spark's catalog and dbt in step with the files of the workspace."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from lookback import completeness, shipped, sources
from lookback.engine import hive
from lookback.engine.settings import Address
from lookback.files import replacing
from lookback.sql import SPARK
from lookback.workspace import Workspace

RAW_SCHEMA = "raw"


@contextmanager
def statements(address: Address) -> Iterator[Callable[[str], list[Any]]]:
    with closing(hive.connect(address)) as connection:
        cursor = connection.cursor()

        def run(statement: str) -> list[Any]:
            cursor.execute(statement)
            return cursor.fetchall()

        yield run


def register(workspace: Workspace, address: Address) -> None:
    """Declare the raw tables whose columns the catalog does not know yet. Dropping one leaves its files."""
    path = workspace.engine / "registered.json"
    place = workspace.endpoint and address.thrift["host"]
    wanted = {table: [place, sources.definition(workspace, table)] for table in sources.raw_tables(workspace)}
    known = json.loads(path.read_text()) if path.exists() else {}
    if not (changed := [table for table in wanted if known.get(table) != wanted[table]]):
        return
    with statements(address) as run:
        run(f"create schema if not exists {RAW_SCHEMA}")
        views = {name for _, name, _ in run(f"show views in {RAW_SCHEMA}")}
        for table in changed:
            name, folder = f"{RAW_SCHEMA}.`{table}`", SPARK.text(str(workspace.raw / table))
            run(f"drop {'view' if table in views else 'table'} if exists {name}")
            query = sources.record(workspace, table).get("query")
            run(f"create view {name} as {query}" if query else f"create table {name} using parquet location {folder}")
    with replacing(path) as draft:
        draft.write_text(json.dumps(wanted))


def measure_in_place(workspace: Workspace, address: Address) -> None:
    """See how far the tables that are read in place are complete now."""
    from pyhive.exc import OperationalError

    if sources.any_in_place(workspace):
        with statements(address) as run, suppress(OperationalError):  # dbt will say why a table cannot be read
            completeness.measure_in_place(workspace, run)


def tell_dbt(workspace: Workspace) -> None:
    """dbt decides which models are on before it connects, so it learns from macros which tables have data."""
    shipped.update(workspace)
    tables = sources.raw_tables(workspace)
    files: dict[str, dict[str, Any]] = {
        "loaded_sources": {
            "loaded_sources": tables,
            "loaded_datasets": {name: study or "" for name, study in sources.complete_datasets(workspace).items()},
            "saved_options": sources.saved_options(workspace),
            "engine_project": hashlib.md5(bytes(workspace.dbt_project.resolve()), usedforsecurity=False).hexdigest(),
        },
        # Apart, as it changes with every load, and dbt parses again all that depends on a file.
        "loaded_bytes": {"loaded_bytes": {table: sources.record(workspace, table)["bytes"] for table in tables}},
        # A stated date is meant in the time zone of whichever model reads the source.
        "loaded_until": {
            "loaded_until": {
                table: {"before": found.before, "timezone": "" if found.stated else found.timezone}
                for table, found in completeness.of_sources(workspace).items()
            }
        },
    }
    for file, values in files.items():
        path = workspace.dbt_project / "macros" / f"{file}.sql"
        macros = "{# Written by lookback. #}\n"
        for name, value in values.items():
            macros += f"{{% macro {name}() %}}{{{{ return({json.dumps(value)}) }}}}{{% endmacro %}}\n"
        if not path.exists() or path.read_text() != macros:
            if file == "loaded_sources":  # dbt does not parse a disabled model again when its macros change
                for parsed in workspace.dbt_project.glob("target/**/partial_parse.msgpack"):
                    parsed.unlink()
            with replacing(path) as draft:
                draft.write_text(macros)
