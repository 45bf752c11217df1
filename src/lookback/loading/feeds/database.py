"""A table or a query of a database."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.feeds import cursors
from lookback.loading.feeds.addresses import Login
from lookback.loading.feeds.cursors import Cursor
from lookback.loading.feeds.fetch import Covers, Feed, Fetch
from lookback.warehouse.sql import duckdb_files
from lookback.workspace import sources


@dataclass(frozen=True)
class Database(Feed):
    table: str | None = None
    query: str | None = None
    has_key: bool = False
    cursor: dict[str, Any] | None = None  # without one, every load fetches all rows
    # How many more rows the database had than the source, when all were last fetched. Unusable ones count here.
    rows_not_stored: int | None = None
    _url: str | None = field(default=None, repr=False)  # with its secrets, as one command was given it
    _named_cursor: str | None = None
    _look_back: str | None = None

    @classmethod
    def at(
        cls, url: str, *, table: str | None, query: str | None, cursor: str | None, look_back: str | None
    ) -> "Database":
        if bool(table) == bool(query):
            raise LookbackError("Say which rows of the database to load: pass either --table or --query.")
        return cls("", table, query, _named_cursor=cursor, _look_back=look_back).moved_to(url)

    def moved_to(self, url: str) -> "Database":
        login = Login.of(url)
        if login.scheme == "sqlite":  # as in SQLAlchemy, three slashes start a relative path and four an absolute one
            login = replace(login, location=f"/{Path(login.location.removeprefix('/')).resolve()}")
        return replace(self, address=login.public_url(), _url=login.private_url())

    @property
    def title(self) -> str:
        return f"{self.table or 'a query'} at {self.address}"

    def fetch(self, folder: Path, *, whole: bool, deleting: bool = False) -> Fetch:
        from lookback.loading.feeds.connections import connect

        path = folder / f"{names.plain(self.table or 'query')}.parquet"
        cursor = Cursor(**self.cursor) if self.cursor and not whole else None
        with connect(Login.of(self._url or self.address)) as database:
            relation = database.relation(table=self.table, query=self.query)
            if cursor:
                column = database.name(cursor.column)
                rows_at_origin = database.count(relation)
                rows = database.save(relation, f"{column} >= {cursor.least} or {column} is null", path)
            else:
                rows_at_origin = rows = database.save(relation, None, path)
            is_first = self.rows_not_stored is None
            primary_key = database.primary_key(self.table) if self.table and is_first else ()
        if not rows_at_origin:
            raise LookbackError(f"There are no rows in {self.title}, so nothing was loaded.")
        usually_covers = Covers.KEYS if self.has_key else Covers.PERIOD
        return Fetch(
            feed=self,
            paths=[path] if rows else [],
            covers=Covers.EVERYTHING if deleting else usually_covers,
            is_whole=cursor is None,
            since=cursor.since if cursor else None,
            primary_key=primary_key,
            rows_at_origin=rows_at_origin,
        )

    def settled(self, fetch: Fetch, connection: DuckDBPyConnection, record: Mapping[str, Any], rows: int) -> "Database":
        fetched = duckdb_files(fetch.paths)
        if self.rows_not_stored is None:
            cursor = self._first_cursor(connection, fetch.paths[0], record)
        elif self.cursor:
            last = Cursor(**self.cursor)
            cursor = replace(last, reached=cursors.reach(connection, fetched, last.column) or last.reached)
        else:
            cursor = None
        return replace(
            self,
            has_key=bool(record["row_key"]) or sources.is_static(record),
            cursor=asdict(cursor) if cursor else None,
            rows_not_stored=fetch.rows_at_origin - rows if fetch.is_whole else self.rows_not_stored,
        )

    def is_in_step(self, fetch: Fetch, rows: int) -> bool:
        return fetch.is_whole or fetch.rows_at_origin - rows == self.rows_not_stored

    def notes(self) -> list[str]:
        notes = [f"Later loads fetch {Cursor(**self.cursor).in_words() if self.cursor else 'all rows again'}."]
        if self._url and Login.of(self._url).has_secrets:
            notes.append("The password is not kept. They take it from LOOKBACK_DATABASE_PASSWORD, or from ~/.pgpass.")
        return notes

    def _first_cursor(self, connection: DuckDBPyConnection, path: Path, record: Mapping[str, Any]) -> Cursor | None:
        """The one that was named, or else a time of change, or else the events' own time."""
        fetched = duckdb_files([path])
        headers = connection.sql(f"from {fetched}").columns
        times = [header for header, kind in record["kinds"].items() if kind == "timestamp" and header in headers]
        has_key = bool(record["row_key"]) or sources.is_static(record)
        if not self._named_cursor:
            for column in [*(cursors.time_of_change(headers) if has_key else ()), *times]:
                reached = cursors.reach(connection, fetched, column)
                if isinstance(reached, str):
                    return Cursor(column, reached, cursors.parsed_look_back(self._look_back, in_days=True))
            return None

        column = names.find_column(self._named_cursor, headers, path)
        if (reached := cursors.reach(connection, fetched, column)) is None:
            raise LookbackError(f"A cursor is a column of times, dates or whole numbers, and {column!r} has none.")
        if not has_key and not (column in times and isinstance(reached, str)):
            raise LookbackError(
                f"A row that is fetched again by {column!r} would count twice, as nothing says which row it is. "
                "Name the columns that tell rows apart with --row-key, or leave out --cursor."
            )
        return Cursor(column, reached, cursors.parsed_look_back(self._look_back, in_days=isinstance(reached, str)))
