"""Where online records live. A write is atomic for each record, and never replaces one with a later stamp."""

import os
import re
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psutil

from lookback.errors import LookbackError, UnavailableError
from lookback.store.packing import FORMAT_VERSION
from lookback.warehouse.sql import DUCKDB

Batch = Sequence[tuple[bytes, bytes]]  # keys and their records
NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "ceph", "gpfs", "beegfs", "fuse.glusterfs", "fuse.sshfs")


class SqliteBackend:
    """A table for each view. With a write-ahead log, readers see a write whole or not at all, and never wait.

    That log needs memory that all its users share. A file that several hosts may open has a rollback journal instead.
    """

    KEYS_AT_A_TIME = 1000
    WAIT_SECONDS = 600  # for another writer

    def __init__(self, path: Path) -> None:
        self.path = path
        self.local = threading.local()

    @property
    def may_wait(self) -> bool:
        """Whether a lookup can be held up, by the network or by a writer."""
        return self._connection().execute("pragma journal_mode").fetchone() != ("wal",)

    def get(self, view: str, keys: Sequence[bytes]) -> list[bytes | None]:
        connection = self._connection()
        found: dict[bytes, bytes] = {}
        try:
            for start in range(0, len(keys), self.KEYS_AT_A_TIME):
                some = keys[start : start + self.KEYS_AT_A_TIME]
                marks = ",".join("?" * len(some))
                found.update(connection.execute(f"select key, record from {_table(view)} where key in ({marks})", some))
        except sqlite3.OperationalError as error:
            if "no such table" not in str(error):
                raise
        return list(map(found.get, keys))

    def put(self, view: str, batches: Iterable[Batch], *, replace: bool = False) -> None:
        table = _table(view)
        with self._transaction() as connection:
            connection.execute(f"create table if not exists {table} (key blob primary key, record blob not null)")
            if replace:
                connection.execute(f"delete from {table}")
            for batch in batches:
                connection.executemany(
                    f"insert into {table} values (?, ?) on conflict (key) do update set record = excluded.record "
                    "where substr(excluded.record, 1, 8) >= substr(record, 1, 8)",
                    batch,
                )

    def drop(self, view: str) -> None:
        with self._transaction() as connection:
            connection.execute(f"drop table if exists {_table(view)}")

    def keys(self, view: str) -> Iterator[bytes]:
        connection = self._connection()
        if connection.execute("select 1 from sqlite_master where name = ?", [view]).fetchall():
            yield from (key for (key,) in connection.execute(f"select key from {_table(view)}"))

    def delete(self, view: str, keys: Sequence[bytes]) -> None:
        with self._transaction() as connection:
            connection.executemany(f"delete from {_table(view)} where key = ?", [(key,) for key in keys])

    def compact(self) -> None:
        """Leave no trace of deleted records in free pages or in the log."""
        connection = self._connection()
        try:
            connection.execute("vacuum")
            [(is_busy, *_)] = connection.execute("pragma wal_checkpoint(truncate)")
        except sqlite3.OperationalError as error:
            raise UnavailableError(f"Cannot write {self.path} anew: {error}. Run the command again.") from error
        if is_busy:
            raise UnavailableError(f"A reader keeps the log of {self.path} open. End it, and run the command again.")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        connection = self._connection()
        try:
            with connection:
                connection.execute("begin immediate")
                yield connection
        except sqlite3.OperationalError as error:
            raise UnavailableError(f"Cannot write to {self.path}: {error}. Its earlier values are whole.") from error
        if not self.may_wait and Path(f"{self.path}-wal").stat().st_size > 2**20:
            connection.execute("pragma busy_timeout = 1000")
            connection.execute("pragma wal_checkpoint(truncate)")
            connection.execute(f"pragma busy_timeout = {1000 * self.WAIT_SECONDS}")

    def _connection(self) -> sqlite3.Connection:
        """One for each thread, and a new one after a fork."""
        if getattr(self.local, "pid", None) != os.getpid():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self.path, timeout=self.WAIT_SECONDS, isolation_level=None)
            [(version,)] = connection.execute("pragma user_version")
            if version not in (0, FORMAT_VERSION):
                raise LookbackError(f"{self.path} is in format {version}, from a later Lookback. Upgrade to read it.")
            # The file keeps its mode, so the host that exports it leaves it as the others need it.
            journal = "delete" if _on_network(self.path) else "wal"
            if version == 0 or journal == "delete":
                connection.executescript(f"pragma page_size = 16384; pragma journal_mode = {journal}")
            if version == 0:
                connection.execute(f"pragma user_version = {FORMAT_VERSION}")
            connection.execute("pragma synchronous = normal")
            self.local.connection, self.local.pid = connection, os.getpid()
        return self.local.connection


def _on_network(path: Path) -> bool:
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    file_system = next((mounts[folder] for folder in path.parents if folder in mounts), "")
    return file_system.startswith(NETWORK_FILE_SYSTEMS)


def _table(view: str) -> str:
    return DUCKDB.name(view)  # SQLite quotes names in the same, standard way


class RedisBackend:
    """A hash for each view."""

    may_wait = True
    RECORDS_AT_A_TIME = 500  # Redis answers nobody while a script runs
    DRAFT_SECONDS = 3600  # what a killed writer leaves is gone after this
    KEEP_LATER = """
        for i = 1, #ARGV, 2 do
            local old = redis.call('hget', KEYS[1], ARGV[i])
            local high, low = struct.unpack('>I4I4', ARGV[i + 1])
            local old_high, old_low = 0, 0
            if old then old_high, old_low = struct.unpack('>I4I4', old) end
            if high > old_high or (high == old_high and low >= old_low) then
                redis.call('hset', KEYS[1], ARGV[i], ARGV[i + 1])
            end
        end
    """
    # A rename would free the old hash itself, and answer nobody meanwhile. An unlink leaves that to another thread.
    PUT_IN_PLACE = """
        if redis.call('persist', KEYS[1]) == 0 then return 0 end
        redis.call('unlink', KEYS[2])
        redis.call('rename', KEYS[1], KEYS[2])
        return 1
    """

    def __init__(self, url: str) -> None:
        try:
            import redis
        except ImportError as error:
            raise LookbackError("Redis needs its client. Install Lookback with the `redis` extra.") from error
        try:
            self.client = redis.Redis.from_url(_with_escaped_login(url), socket_connect_timeout=5, socket_timeout=30)
        except ValueError:  # its message may quote the password
            raise LookbackError(
                "The online store's location is no Redis URL. Write it as redis://:PASSWORD@HOST:PORT/0."
            ) from None
        self._failure = redis.RedisError
        self.keep_later = self.client.register_script(self.KEEP_LATER)

    def get(self, view: str, keys: Sequence[bytes]) -> list[bytes | None]:
        with self._reaching():
            return self.client.execute_command("HMGET", self._hash(view), *keys) if keys else []

    def put(self, view: str, batches: Iterable[Batch], *, replace: bool = False) -> None:
        with self._reaching():
            self._put(view, batches, replace)

    def _put(self, view: str, batches: Iterable[Batch], replace: bool) -> None:
        """A replacement fills a hash of its own, which then takes the view's name in one step."""
        target = self._hash(view) + (f":draft:{uuid.uuid4().hex}" if replace else "")
        written, held = 0, 0
        for batch in batches:
            with self.client.pipeline(transaction=False) as pipeline:
                for start in range(0, len(batch), self.RECORDS_AT_A_TIME):
                    flat = [part for pair in batch[start : start + self.RECORDS_AT_A_TIME] for part in pair]
                    self.keep_later([target], flat, pipeline)
                if replace:
                    pipeline.expire(target, self.DRAFT_SECONDS)
                pipeline.hlen(target)
                *_, held = pipeline.execute()
            written += len(batch)
        if replace and written:
            if held < written or not self.client.eval(self.PUT_IN_PLACE, 2, target, self._hash(view)):
                raise UnavailableError("Redis lost records while they were written, as when it restarts. Try again.")
        elif replace:
            self.drop(view)

    def drop(self, view: str) -> None:
        with self._reaching():
            self.client.unlink(self._hash(view))

    def keys(self, view: str) -> Iterator[bytes]:
        with self._reaching():
            yield from (key for key, _ in self.client.hscan_iter(self._hash(view), count=self.RECORDS_AT_A_TIME))

    def delete(self, view: str, keys: Sequence[bytes]) -> None:
        with self._reaching():
            for start in range(0, len(keys), self.RECORDS_AT_A_TIME):
                self.client.hdel(self._hash(view), *keys[start : start + self.RECORDS_AT_A_TIME])

    def drop_drafts(self, project: str) -> None:
        with self._reaching():
            for draft in self.client.scan_iter(self._hash(f"{project}:*:draft:*"), count=1000):
                self.client.unlink(draft)

    def compact(self) -> None:
        """Have Redis write its own files anew, if it keeps any. A hosted one that forbids this manages them itself."""
        from redis import ResponseError

        with self._reaching(), suppress(ResponseError):
            state = self._once_idle()
            if state["aof_enabled"]:
                self.client.bgrewriteaof()
                self._require_written(self._once_idle()["aof_last_bgrewrite_status"])
            has_snapshot = state.get("rdb_saves") or (
                state.get("rdb_last_load_keys_loaded") and not state["aof_enabled"]
            )
            if has_snapshot or self.client.config_get("save").get("save"):
                self.client.bgsave()
                self._require_written(self._once_idle()["rdb_last_bgsave_status"])

    def _once_idle(self) -> dict[str, Any]:
        busy = ("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled")
        while True:
            state = self.client.info("persistence")
            if not any(state.get(flag) for flag in busy):
                return state
            time.sleep(0.1)

    @staticmethod
    def _require_written(status: str) -> None:
        if status != "ok":
            raise UnavailableError("Redis could not write its files anew. See its log, and run the command again.")

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except self._failure as error:
            raise UnavailableError(f"Redis, the online store, failed: {error}") from error

    @staticmethod
    def _hash(view: str) -> str:
        return f"lookback:{FORMAT_VERSION}:{view}"


def _with_escaped_login(url: str) -> str:
    """A password is pasted as it is, and a /, ? or # in it would end the host's part of the URL."""
    scheme, _, rest = url.partition("://")
    login, at, address = rest.rpartition("@")
    if not at or login.startswith("/") or re.search("[?&]password=", login):  # that @ is in a path or an option
        return url
    return f"{scheme}://{quote(login, safe=':%')}@{address}"


Backend = SqliteBackend | RedisBackend
