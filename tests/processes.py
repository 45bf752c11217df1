"""Real servers and commands, in processes of their own and on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

CHECKOUT = Path(__file__).parents[1]


def program(name):
    return Path(sys.executable).with_name(name)


def blocks(page, language):
    """The code blocks of a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain."
        time.sleep(0.1)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, cwd, port=None, **variables):
    """It ends with the block, and so do the processes that it has started in its group."""
    environment = os.environ | variables
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment, start_new_session=True) as process:
        try:
            if port:
                wait_until(lambda: listens(port) or process.poll() is not None)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def require(name):
    if not shutil.which(name) and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")


def redis(port, folder, *options):
    require("redis-server")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--loglevel", "warning", *options]
    return running(command, folder, port)


@contextmanager
def serving(root, **variables):
    port = free_port()
    with (
        running([program("lookback"), "serve", "--port", port], root, port, **variables) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        yield process, client
