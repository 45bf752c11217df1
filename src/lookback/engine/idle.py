"""The small process that stops an engine which nobody uses."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from lookback.engine import process
from lookback.workspace import Workspace

BUSY_PERCENT = 10  # of one core; an idle JVM stays under 2


def watch(workspace: Workspace, pid: int, idle_seconds: float) -> None:
    """Return when the engine has ended. A request writes to the log, and a long statement keeps the JVM busy."""
    with suppress(psutil.NoSuchProcess, FileNotFoundError):
        jvm = psutil.Process(pid)
        last_busy = time.time()
        while jvm.is_running() and jvm.status() != psutil.STATUS_ZOMBIE:
            if jvm.cpu_percent(interval=min(5, idle_seconds)) > BUSY_PERCENT:
                last_busy = time.time()
            if not workspace.engine.exists():
                jvm.terminate()  # the workspace was moved or deleted, so no command can find this engine
            elif time.time() - max(last_busy, process.log_path(workspace).stat().st_mtime) > idle_seconds:
                process.stop(workspace)


if __name__ == "__main__":
    watch(Workspace(Path(sys.argv[1])), int(sys.argv[2]), 60 * float(os.environ.get("LOOKBACK_IDLE_MINUTES", 60)))
