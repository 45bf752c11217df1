"""What a workspace needs on shared storage and in a container."""

import fcntl
import os
import stat

import pytest

from lookback.warehouse import duck
from lookback.workspace import Workspace, files


def test_locks_are_taken_as_nfs_takes_them(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", fcntl.lockf)  # which needs a file that is open for writing
    with files.locked(tmp_path / "lock"), files.replacing(tmp_path / "file") as draft:
        draft.write_text("whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "lock"]


def test_a_scratch_folder_is_as_open_as_any_other_and_outlives_only_a_kill(tmp_path):
    (usual := tmp_path / "usual").mkdir()
    (left := tmp_path / ".scratch-killed").mkdir()
    with files.scratch(tmp_path) as in_use:
        assert stat.S_IMODE(in_use.stat().st_mode) == stat.S_IMODE(usual.stat().st_mode)
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))
        with files.scratch(tmp_path):
            assert (in_use.exists(), left.exists()) == (True, False)
    assert list(tmp_path.iterdir()) == [usual]


def test_duckdb_takes_a_fifth_of_the_memory_that_the_process_may_use(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")  # in MB. A test cannot set a container's limit, which counts alike
    with duck.connect(Workspace(tmp_path)) as connection:
        [(limit,)] = connection.execute("select current_setting('memory_limit')").fetchall()
    assert float(limit.removesuffix(" MiB")) == pytest.approx(200e6 / 2**20, rel=0.01)
