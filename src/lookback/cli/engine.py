"""`lookback engine`."""

import os
import signal
import sys
import time
from typing import Annotated

import typer

from lookback.progress import console
from lookback.workspace import Workspace

app = typer.Typer(help="The workspace's Spark process. Commands that need it start it.", no_args_is_help=True)


@app.command()
def start(
    foreground: Annotated[bool, typer.Option("--foreground", help="Stay until it ends, as in a container.")] = False,
) -> None:
    """Start the engine, so that plain dbt commands find it."""
    from lookback import engine

    workspace = Workspace.find()
    if foreground:
        os.environ["LOOKBACK_IDLE_MINUTES"] = "inf"
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    engine.announce(workspace, measure=True)
    status()
    if foreground:
        try:
            while engine.running(workspace):
                time.sleep(1)
            raise typer.Exit(1)
        finally:
            engine.stop(workspace)


@app.command()
def stop() -> None:
    """Stop the engine. Tables, the online store and models stay."""
    from lookback import engine

    console.print("The engine has stopped." if engine.stop(Workspace.find()) else "The engine was not running.")


@app.command()
def status() -> None:
    """Say where the engine listens. The exit code is 1 if it is not running."""
    from lookback.engine import process

    workspace = Workspace.find()
    if workspace.endpoint:
        console.print(f"The engine of engine.yaml answers at {process.reach(workspace).thrift['host']}.")
        return
    engine = process.running(workspace)
    if engine is None:
        console.print("The engine is not running. Start it with `lookback engine start`.")
        raise typer.Exit(1)
    console.print(f"The engine is running as process {engine.pid}.")
    console.print(f"  Thrift         127.0.0.1:{engine.thrift_port}")
    console.print(f"  Spark Connect  127.0.0.1:{engine.connect_port}")
    console.print(f"  Log            {process.log_path(workspace)}")
