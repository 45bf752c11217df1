"""Keeping Spark's catalog and dbt in step with the files of the workspace."""

import hashlib
import json
import subprocess
from collections.abc import Iterable
from contextlib import closing

from lookback import sources, sql
from lookback.engine import java
from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.workspace import Workspace

RAW_SCHEMA = "raw"


def register(workspace: Workspace, port: int, token: str, tables: Iterable[str]) -> None:
    """Raw tables are external, so dropping one from the catalog leaves its files."""
    from pyhive import hive

    with closing(hive.connect("127.0.0.1", port, username="lookback", auth="CUSTOM", password=token)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"create schema if not exists {RAW_SCHEMA}")
        for table in tables:
            location = sql.SPARK.text(str(workspace.raw / table))
            cursor.execute(f"drop table if exists {RAW_SCHEMA}.`{table}`")
            cursor.execute(f"create table {RAW_SCHEMA}.`{table}` using parquet location {location}")


def tell_dbt(workspace: Workspace) -> None:
    """dbt decides which models are on before it connects, so it learns from a macro which tables have data."""
    path = workspace.dbt_project / "macros" / "loaded_sources.sql"
    place = hashlib.md5(bytes(workspace.dbt_project.resolve()), usedforsecurity=False).hexdigest()
    values = {
        "loaded_sources": {table: sources.record(workspace, table)["bytes"] for table in sources.raw_tables(workspace)},
        "loaded_datasets": {name: study or "" for name, study in sources.complete_datasets(workspace).items()},
        "saved_options": sources.saved_options(workspace),
        "engine_project": place,
    }
    macro = "{# Written by lookback: what has been loaded, what commands have asked for, and where this is. #}\n"
    for name, value in values.items():
        macro += f"{{% macro {name}() %}}{{{{ return({json.dumps(value)}) }}}}{{% endmacro %}}\n"
    if not path.exists() or path.read_text() != macro:
        with replacing(path) as draft:
            draft.write_text(macro)


def follow_workspace(workspace: Workspace, runtime: str) -> None:
    """The metastore holds absolute paths. In a moved or copied workspace, point them at this one's files.

    Spark cannot alter the place of a schema, so this edits the Derby database before the engine opens it.
    """
    record = workspace.engine / "root"
    if record.exists() and record.read_text() != str(workspace.root) and (workspace.engine / "metastore_db").exists():
        old, new = (sql.DUCKDB.text(f"file:{root}/data/") for root in (record.read_text(), workspace.root))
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
