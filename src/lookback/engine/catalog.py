"""Keeping Spark's catalog and dbt in step with the files of the workspace."""

import hashlib
import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from lookback import sources
from lookback.engine import java
from lookback.engine.settings import Address
from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.sql import DUCKDB, SPARK
from lookback.workspace import PREVIOUS, Workspace

RAW_SCHEMA = "raw"
DRAFT = "__draft_"


@contextmanager
def _statements(address: Address) -> Iterator[Callable[[str], list[Any]]]:
    from pyhive import hive

    login = {"username" if key == "user" else key: value for key, value in address.thrift.items()}
    with closing(hive.connect(**login)) as connection:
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
    with _statements(address) as run:
        run(f"create schema if not exists {RAW_SCHEMA}")
        views = {name for _, name, _ in run(f"show views in {RAW_SCHEMA}")}
        for table in changed:
            name, folder = f"{RAW_SCHEMA}.`{table}`", SPARK.text(str(workspace.raw / table))
            run(f"drop {'view' if table in views else 'table'} if exists {name}")
            query = sources.record(workspace, table).get("query")
            run(f"create view {name} as {query}" if query else f"create table {name} using parquet location {folder}")
    with replacing(path) as draft:
        draft.write_text(json.dumps(wanted))


def repair(workspace: Workspace, address: Address) -> None:
    """Clear what a killed dbt run left, and put back a table whose successor never came. No run may be under way."""
    for home in (workspace.warehouse, *workspace.warehouse.glob("*.db")):
        for unfinished in home.glob("*/.spark-staging-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        if not (left := [*home.glob(f"*{PREVIOUS}"), *home.glob(f"*{DRAFT}*")]):
            continue
        schema = SPARK.name("default" if home == workspace.warehouse else home.stem)
        with _statements(address) as run:
            listed = {name for _, name, _ in run(f"show tables in {schema}")}
            for folder in left:
                table = folder.with_name(folder.name.removesuffix(PREVIOUS))
                if table != folder and table.name not in listed and folder.name in listed:
                    shutil.rmtree(table, ignore_errors=True)
                    run(f"alter table {schema}.{SPARK.name(folder.name)} rename to {schema}.{SPARK.name(table.name)}")
                elif not table.exists():  # a rename had moved the files, but not yet the entry
                    folder.rename(table)
            for name in (name for name in listed if name.endswith(PREVIOUS) or DRAFT in name):
                run(f"drop table if exists {schema}.{SPARK.name(name)}")
        for folder in left:
            shutil.rmtree(folder, ignore_errors=True)


def tell_dbt(workspace: Workspace) -> None:
    """dbt decides which models are on before it connects, so it learns from macros which tables have data."""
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


def follow_workspace(workspace: Workspace, runtime: str) -> None:
    """The metastore holds absolute paths. In a moved or copied workspace, point them at this one's files.

    Spark cannot alter the place of a schema, so this edits the Derby database before the engine opens it.
    """
    record = workspace.engine / "root"
    if record.exists() and record.read_text() != str(workspace.root) and (workspace.engine / "metastore_db").exists():
        old, new = (DUCKDB.text(f"file:{root}/data/") for root in (record.read_text(), workspace.root))
        script = "connect 'jdbc:derby:metastore_db'; autocommit off;"
        for table, column in (("DBS", "DB_LOCATION_URI"), ("SDS", "LOCATION"), ("SERDE_PARAMS", "PARAM_VALUE")):
            path = f"cast({column} as varchar(4000))"
            moved = f"{new} || substr({path}, length({old}) + 1)"
            script += f"update {table} set {column} = {moved} where locate({old}, {path}) = 1;"
        command = [runtime, "-Dfile.encoding=UTF-8", "-cp", java.classpath("derby"), "org.apache.derby.tools.ij"]
        done = subprocess.run(command, input=f"{script} commit;", cwd=workspace.engine, capture_output=True, text=True)
        if done.returncode or "ERROR" in done.stdout:
            raise LookbackError(
                f"The workspace has moved, and its catalog could not follow. Move it back.\n{done.stdout}"
            )
    record.write_text(str(workspace.root))
