"""Keeping Spark's catalog and dbt in step with the files of the workspace."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lookback.engine import hive
from lookback.engine.settings import Address
from lookback.warehouse import completeness
from lookback.warehouse.sql import SPARK, spark_path
from lookback.workspace import Workspace, raw_manifest, shipped, sources
from lookback.workspace.files import replacing
from lookback.workspace.forgotten import Forgotten

RAW_SCHEMA = "raw"

Run = Callable[[str], list[Any]]


@contextmanager
def statements(address: Address) -> Iterator[Run]:
    with closing(hive.connect(address)) as connection:
        cursor = connection.cursor()

        def run(statement: str) -> list[Any]:
            cursor.execute(statement)
            return cursor.fetchall()

        yield run


def register(workspace: Workspace, address: Address) -> None:
    """Point the catalog at the current generation of each raw table. Dropping one leaves its files."""
    path = workspace.engine / "registered.json"
    host = workspace.endpoint and address.thrift["host"]
    wanted = {table: _entry(workspace, table, host) for table in sources.raw_tables(workspace)}
    known = json.loads(path.read_text()) if path.exists() else {}
    if not (changed := [table for table in wanted if known.get(table) != wanted[table]]):
        return
    # Whatever a killed command leaves of a definition, the next must not take it for known.
    defined = {table: known[table] for table in wanted if known.get(table, [])[:-1] == wanted[table][:-1]}
    _save(path, defined)
    with statements(address) as run:
        for table in changed:
            _, query, _, folder = wanted[table]
            if table not in defined or not (query or _move(run, table, folder)):
                _declare(run, table, query=query, folder=folder)
    _save(path, wanted)


def _entry(workspace: Workspace, table: str, host: object) -> list[Any]:
    """All but the last item, the folder, make up the table's definition."""
    folder = sources.raw_folder(workspace, table)
    manifest = raw_manifest.read(folder)
    query = manifest.record.get("query") and _without_forgotten(workspace, table, manifest.record)
    return [host, query, [*map(list, manifest.columns.items())], str(folder)]


def _without_forgotten(workspace: Workspace, table: str, record: Mapping[str, Any]) -> str:
    """The query of a table that is read in place, whose files cannot be erased."""
    forgotten, tests = Forgotten.read(workspace), []
    for header, key in forgotten.keys_in(table, record["renames"]).items():
        column = SPARK.name(record["renames"][header])
        digest = f"sha2({SPARK.text(forgotten.salt)} || trim(cast({column} as string)), 256)"
        file = f"parquet.{SPARK.name(spark_path(forgotten.path))}"
        listed = f"select digest as __digest from {file} where key = {SPARK.text(key)}"
        tests.append(f" left anti join ({listed}) on __digest = {digest}")
    return f"select * from ({record['query']}){''.join(tests)}" if tests else record["query"]


def unregister(workspace: Workspace, address: Address, tables: Collection[str]) -> None:
    path = workspace.engine / "registered.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    _save(path, {table: entry for table, entry in known.items() if table not in tables})
    with statements(address) as run:
        for table in tables:
            drop(run, RAW_SCHEMA, re.compile(re.escape(table)))


def drop(run: Run, schema: str, names: re.Pattern[str]) -> None:
    """The schema's tables and views of such names, and the functions that stand for long views."""
    if schema.lower() not in {name for (name,) in run("show schemas")}:
        return
    views = {name for _, name, _ in run(f"show views in {SPARK.name(schema)}")}
    for name in filter(names.fullmatch, [name for _, name, _ in run(f"show tables in {SPARK.name(schema)}")]):
        for kind in ("function", "view" if name in views else "table"):
            run(f"drop {kind} if exists {SPARK.name(schema)}.{SPARK.name(name)}")


def _move(run: Run, table: str, folder: str) -> bool:
    """This leaves no moment without the table. It fails if someone has dropped it."""
    from pyhive.exc import OperationalError

    try:
        run(f"alter table {RAW_SCHEMA}.`{table}` set location {SPARK.text(folder)}")
    except OperationalError:
        return False
    return True


def _declare(run: Run, table: str, *, query: str | None, folder: str) -> None:
    run(f"create schema if not exists {RAW_SCHEMA}")
    name, views = f"{RAW_SCHEMA}.`{table}`", {name for _, name, _ in run(f"show views in {RAW_SCHEMA}")}
    run(f"drop {'view' if table in views else 'table'} if exists {name}")
    run(
        f"create view {name} as {query}"
        if query
        else f"create table {name} using parquet location {SPARK.text(folder)}"
    )


def _save(path: Path, entries: dict[str, list[Any]]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(entries))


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
