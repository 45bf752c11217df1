"""Keeping Spark's catalog and dbt in step with the files of the workspace."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from lookback import sql
from lookback.files import replacing
from lookback.workspace import Workspace

RAW_SCHEMA = "raw"


def raw_tables(workspace: Workspace) -> list[str]:
    return sorted(path.name for path in workspace.raw.glob("[a-z]*"))


def register(workspace: Workspace, port: int, token: str, tables: Iterable[str]) -> None:
    """Raw tables are external, so dropping one from the catalog leaves its files."""
    with _thrift(port, token) as cursor:
        cursor.execute(f"create schema if not exists {RAW_SCHEMA}")
        for table in tables:
            location = sql.SPARK.text(str(workspace.raw / table))
            cursor.execute(f"drop table if exists {RAW_SCHEMA}.`{table}`")
            cursor.execute(f"create table {RAW_SCHEMA}.`{table}` using parquet location {location}")


def tell_dbt(workspace: Workspace) -> None:
    """dbt decides which models are on before it connects, so it learns from a macro which tables have data."""
    path = workspace.dbt_project / "macros" / "loaded_sources.sql"
    place = hashlib.md5(bytes(workspace.dbt_project.resolve()), usedforsecurity=False).hexdigest()
    macro = (
        "{# Written by lookback: the raw tables that have data, and a digest of where the project is. #}\n"
        f"{{% macro loaded_sources() %}}{{{{ return({json.dumps(raw_tables(workspace))}) }}}}{{% endmacro %}}\n"
        f"{{% macro engine_project() %}}{{{{ return('{place}') }}}}{{% endmacro %}}\n"
    )
    if not path.exists() or path.read_text() != macro:
        with replacing(path) as draft:
            draft.write_text(macro)


def follow_workspace(workspace: Workspace, port: int, token: str) -> None:
    """The catalog holds absolute paths. In a moved or copied workspace, point them at this one's files."""
    record = workspace.engine / "root"
    if record.exists() and record.read_text() != str(workspace.root):
        with _thrift(port, token) as cursor:
            for statement in list(_relocations(cursor, workspace)):
                cursor.execute(statement)
        register(workspace, port, token, raw_tables(workspace))
    record.write_text(str(workspace.root))


def _relocations(cursor: Any, workspace: Workspace) -> Iterator[str]:
    def rows(query: str) -> list[tuple[Any, ...]]:
        cursor.execute(query)
        return cursor.fetchall()

    for (schema,) in rows("show schemas"):
        folder = workspace.table_folder(schema, "")
        if schema != "default":  # its place follows the warehouse setting
            yield f"alter schema `{schema}` set location {sql.SPARK.text(str(folder))}"
        for _, table, _, details in rows(f"show table extended in `{schema}` like '*'"):
            if re.search(r"^Type: MANAGED$", details, re.MULTILINE):
                yield f"alter table `{schema}`.`{table}` set location {sql.SPARK.text(str(folder / table))}"


@contextmanager
def _thrift(port: int, token: str) -> Iterator[Any]:
    from pyhive import hive

    with closing(hive.connect("127.0.0.1", port, username="lookback", auth="CUSTOM", password=token)) as connection:
        yield connection.cursor()
