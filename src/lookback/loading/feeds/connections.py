"""Reading a table or a query through ADBC, whose drivers give Arrow batches."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from lookback.errors import LookbackError, UnavailableError
from lookback.loading.feeds import postgres
from lookback.loading.feeds.addresses import Login
from lookback.loading.feeds.fetch import library, save
from lookback.warehouse.sql import DUCKDB, SPARK

PASSWORD = "LOOKBACK_DATABASE_PASSWORD"
WITH_BACKTICKS = ("mysql", "bigquery", "databricks")
# So that a server which has silently gone ends the load after about two minutes, and does not hold the workspace.
POSTGRES_DEFAULTS = {"connect_timeout": 30, "keepalives_idle": 60, "keepalives_interval": 10, "keepalives_count": 6}


@dataclass(frozen=True)
class Connection:
    """All its statements are one transaction, which is never committed."""

    adbc: Any
    scheme: str

    def name(self, name: str) -> str:
        return (SPARK if self.scheme in WITH_BACKTICKS else DUCKDB).name(name)

    def relation(self, *, table: str | None, query: str | None) -> str:
        if table:
            return ".".join(map(self.name, _parts(table)))
        return f"(\n{str(query).strip().rstrip(';')}\n) fetched"

    def count(self, relation: str) -> int:
        with self.adbc.cursor() as cursor:
            return int(cursor.execute(f"select count(*) from {relation}").fetchall()[0][0])

    def save(self, relation: str, condition: str | None, path: Path) -> int:
        """Write the rows as Parquet, and return their number."""
        where = f" where {condition}" if condition else ""
        with self.adbc.cursor() as cursor:
            if self.scheme not in postgres.SCHEMES:
                return save(cursor.execute(f"select * from {relation}{where}").fetch_record_batch(), path)
            declared = cursor.adbc_execute_schema(f"select * from {relation}")
            cursor.execute(f"select {postgres.select_list(declared)} from {relation}{where}")
            return save(postgres.with_decimals(cursor.fetch_record_batch(), declared), path)

    def primary_key(self, table: str) -> tuple[str, ...]:
        *schema, name = _parts(table)
        if not schema and self.scheme in postgres.SCHEMES:
            schema = [self.adbc.adbc_current_db_schema]
        catalogs = self.adbc.adbc_get_objects(db_schema_filter=schema[-1] if schema else None, table_name_filter=name)
        keys = [
            tuple(constraint["constraint_column_names"])
            for catalog in catalogs.read_all().to_pylist()
            for own_schema in catalog["catalog_db_schemas"] or ()
            for found in own_schema["db_schema_tables"] or ()
            for constraint in found["table_constraints"] or ()
            if found["table_name"] == name and constraint["constraint_type"] == "PRIMARY KEY"
        ]
        return keys[0] if len(keys) == 1 else ()


@contextmanager
def connect(login: Login) -> Iterator[Connection]:
    manager = library("adbc_driver_manager.dbapi", "database")
    login = replace(login, password=login.password or os.environ.get(PASSWORD, ""))
    try:
        adbc = _open(login)
        try:
            if login.scheme in postgres.SCHEMES:
                with adbc.cursor() as cursor:
                    cursor.execute(postgres.BEGIN)
            yield Connection(adbc, login.scheme)
        finally:
            with suppress(manager.Error):
                adbc.close()
    except (manager.Error, pa.ArrowException, OSError) as error:
        cause = " ".join(login.redacted(str(error)).split("Query was:")[0].split())[:600]
        cure = f" Set {PASSWORD}, or use the database's own means, such as ~/.pgpass." if "password" in cause else ""
        # Not chained, as the driver's own message is not redacted.
        raise UnavailableError(f"Nothing was loaded from {login.public_url()}: {cause}{cure}") from None


def _open(login: Login) -> Any:
    if login.scheme in postgres.SCHEMES:
        defaults = [f"{name}={value}" for name, value in POSTGRES_DEFAULTS.items()]
        url = replace(login, options=[*defaults, *login.options]).private_url()  # the last of a name counts
        return library("adbc_driver_postgresql.dbapi", "database").connect(url)
    if login.scheme == "sqlite":
        return library("adbc_driver_sqlite.dbapi", "database").connect(f"{Path(login.location[1:]).as_uri()}?mode=ro")
    package = f"adbc_driver_{login.scheme}"
    if find_spec(package):
        return library(f"{package}.dbapi", "database").connect(login.private_url())
    manager = library("adbc_driver_manager.dbapi", "database")
    try:
        return manager.connect(login.scheme, login.private_url())
    except manager.Error as error:
        if error.status_code.name != "NOT_FOUND":
            raise
        raise LookbackError(
            f"There is no ADBC driver for {login.scheme}:// here. Install one, if that is a database. "
            "Files can be fetched from s3://, or read with --in-place wherever the engine reaches."
        ) from None


def _parts(table: str) -> list[str]:
    return next(csv.reader([table], delimiter="."))
