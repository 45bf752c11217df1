"""The online store's file and server, below Feast."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import pytest

import processes
from lookback.errors import LookbackError
from lookback.store.backends import RedisBackend, SqliteBackend

RECORDS = [(b"%d" % number, bytes(8) + b"x" * 100) for number in range(1000)]


def test_redis_frees_a_replaced_view_in_the_background(redis_port):
    backend = RedisBackend(f"redis://127.0.0.1:{redis_port}/0")
    backend.put("replaced", [RECORDS], replace=True)
    freed = backend.client.info()["lazyfreed_objects"]
    backend.put("replaced", [RECORDS[:1]], replace=True)
    processes.wait_until(lambda: backend.client.info()["lazyfreed_objects"] > freed, seconds=10)
    assert backend.get("replaced", [b"0", b"1"]) == [RECORDS[0][1], None]


def test_a_draft_that_redis_loses_leaves_the_view_whole(redis_port):
    backend = RedisBackend(f"redis://127.0.0.1:{redis_port}/0")
    backend.put("kept", [RECORDS], replace=True)

    def batches():
        yield RECORDS[:1]
        backend.client.delete(*backend.client.keys("*kept:draft:*"))

    with pytest.raises(LookbackError, match="lost records"):
        backend.put("kept", batches(), replace=True)
    assert backend.get("kept", [b"1"]) == [RECORDS[1][1]]


@pytest.mark.parametrize("password", ["top/secret+=", "top?se#cr@t:[1]"])
def test_any_password_works_and_none_is_shown(redis_port, password):
    address = f"127.0.0.1:{redis_port}"
    RedisBackend(f"redis://{address}").client.execute_command(
        "acl", "setuser", "shop", "reset", "on", f">{password}", "~*", "+@all"
    )
    for spelt in (password, quote(password, safe="")):
        assert RedisBackend(f"redis://shop:{spelt}@{address}/0").get("view", [b"0"]) == [None]
    for url in (f"redis://shop:{password}x@{address}", "redis://:top/secret", f"rdis://:{password}@{address}"):
        with pytest.raises(LookbackError) as refusal:
            RedisBackend(url).get("view", [b"0"])
        assert "top" not in str(refusal.value)


def test_a_file_on_nfs_has_no_write_ahead_log_on_any_host(tmp_path, monkeypatch):
    path = tmp_path / "online.db"

    def journal_after_a_write():
        backend = SqliteBackend(path)
        backend.put("view", [RECORDS])
        assert backend.get("view", [b"1"]) == [RECORDS[1][1]]
        backend.local.connection.close()
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("pragma journal_mode").fetchone()[0]

    assert journal_after_a_write() == "wal"
    mounts = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4")]
    with monkeypatch.context() as client:
        client.setattr(psutil, "disk_partitions", lambda all: mounts)
        assert journal_after_a_write() == "delete"
    assert journal_after_a_write() == "delete"  # on the host that exports it
