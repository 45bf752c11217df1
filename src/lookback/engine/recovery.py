"""Mending Spark's catalog after a killed run, a full disk or a move of the workspace."""

import re
import shutil
import subprocess
from pathlib import Path

from lookback.engine import java
from lookback.engine.catalog import statements
from lookback.engine.settings import Address
from lookback.errors import LookbackError
from lookback.warehouse.sql import DUCKDB, SPARK
from lookback.workspace import DRAFT, PREVIOUS, Workspace

DAMAGED = "metastore_damaged"
DERBY_IS_DAMAGED = re.compile(r"ERROR XS(DG[0-3]|DB[1-5]|LA[1-37])")  # a torn page, or a log that cannot be replayed


def answers(address: Address) -> bool:
    """After a failed write, the metastore stays shut for as long as its JVM runs."""
    from pyhive.exc import OperationalError

    try:
        with statements(address) as run:
            run("show databases")
    except OperationalError:
        return False
    return True


def repair(workspace: Workspace, address: Address) -> None:
    """Clear what a killed dbt run left, and put back a table whose successor never came. No run may be under way."""
    for home, schema in _schemas(workspace).items():
        if not (left := [*home.glob(f"*{PREVIOUS}"), *home.glob(f"*{DRAFT}*")]):
            continue
        with statements(address) as run:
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


def _schemas(workspace: Workspace) -> dict[Path, str]:
    return {workspace.warehouse: "default"} | {home: SPARK.name(home.stem) for home in workspace.warehouse.glob("*.db")}


def set_aside_if_damaged(workspace: Workspace, log: str) -> bool:
    """The metastore holds no rows, so a new one can `adopt` the tables. The next build makes the views again."""
    if not DERBY_IS_DAMAGED.search(log):
        return False
    if (workspace.engine / DAMAGED).exists():  # its successor has failed too, so leave the next try to the next start
        shutil.rmtree(workspace.engine / "metastore_db", ignore_errors=True)
        return False
    for record in (workspace.engine / "registered.json", workspace.last_build):
        record.unlink(missing_ok=True)
    (workspace.engine / "metastore_db").rename(workspace.engine / DAMAGED)
    return True


def adopt(workspace: Workspace, address: Address) -> None:
    """Declare the tables that only a damaged metastore knew. Spark makes a managed table only where no files are."""
    if not (workspace.engine / DAMAGED).exists():
        return
    with statements(address) as run:
        run("set spark.sql.sources.partitionColumnTypeInference.enabled = false")
        for home, schema in _schemas(workspace).items():
            run(f"create schema if not exists {schema}")
            listed = {name for _, name, _ in run(f"show tables in {schema}")}
            for folder in sorted(home.glob("*")):
                is_table = folder.suffix != ".db" and not folder.name.startswith(".") and not folder.is_symlink()
                if is_table and folder.name not in listed and next(folder.rglob("*.parquet"), None):
                    aside = folder.rename(folder.with_name(folder.name + PREVIOUS))
                    files = f"{schema}.{SPARK.name(folder.name + DRAFT)}"
                    run(f"create table {files} using parquet location {SPARK.text(str(aside))}")
                    run(f"create table {schema}.{SPARK.name(folder.name)} like {files}")
                    aside.replace(folder)
                    run(f"drop table {files}")
    shutil.rmtree(workspace.engine / DAMAGED)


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
