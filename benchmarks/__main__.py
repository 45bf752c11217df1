"""Time each piece of work beside its baseline, check that they agree, and print a Markdown table."""

import shlex
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from benchmarks.datasets import ONLINE_RETAIL_COLUMNS, Dataset
from benchmarks.measuring import HEADING, Comparison
from benchmarks.rows import SHAPES, STORE_ROWS, Options, Row, of_the_store, on_its_own
from benchmarks.workspaces import run_folder


def comparisons(
    rows: list[Row], folder: Path, shape: dict[str, Any], options: Options
) -> Generator[Comparison, None, None]:
    """`shape` holds what is to differ from each row's own."""
    if shared := [row for row in STORE_ROWS if row in rows]:
        yield from of_the_store(shared, folder / "store", replace(SHAPES[shared[0]], **shape), options)
    for row in dict.fromkeys(rows):
        if row not in shared:
            yield from on_its_own(row, folder / row, replace(SHAPES[row], **shape), options)


def main(
    rows: Annotated[list[Row] | None, Argument(help="By default the first six, which share a workspace.")] = None,
    customers: Annotated[int | None, Option(min=200, help="Each row has its own default.")] = None,
    weeks: Annotated[int | None, Option(min=8, help="Of history: by default 100, or 520 for long-history.")] = None,
    orders_per_year: Annotated[float | None, Option(help="Of a customer: by default 12, or 19.8 for scale.")] = None,
    heavy: Annotated[bool, Option(help="Give one customer ten order lines for each customer in the store.")] = False,
    seed: int = 1,
    online_retail: Annotated[Path | None, Option(exists=True, help="Use this copy of Online Retail II.")] = None,
    log: Annotated[Path | None, Option(exists=True, help="Use this file of events. Needs --add-options.")] = None,
    add_options: Annotated[str, Option(help="For `lookback add`, such as '--entity id --time day'.")] = "",
    nights: Annotated[int, Option(min=1, help="The further weeks of nightly and long-history.")] = 2,
    shorter_weeks: Annotated[int, Option(min=53, help="The history of long-history's baseline.")] = 104,
    training_rows: Annotated[int, Option(min=1)] = 400_000,
    baseline: Annotated[bool, Option(help="--no-baseline runs Lookback alone, and checks nothing.")] = True,
    outside_command: Annotated[
        str | None,
        Option(
            help="A further baseline for dbt-run. It is given the data's path and a folder to write to, "
            "and its last line must be JSON with its seconds under features_s."
        ),
    ] = None,
    keep: Annotated[Path | None, Option(metavar="DIR", help="Leave the files and workspaces in this folder.")] = None,
) -> None:
    """Time Lookback beside its baselines. Run nothing else meanwhile."""
    if bool(log) != bool(add_options) or (log and online_retail):
        raise BadParameter("Pass --log with --add-options, or --online-retail alone.")
    if keep and keep.exists() and any(keep.iterdir()):
        raise BadParameter(f"{keep} is not empty. Name a new folder for --keep.")
    dataset = None
    if online_retail:
        dataset = Dataset("online", online_retail.resolve(), ONLINE_RETAIL_COLUMNS)
    elif log:
        dataset = Dataset("log", log.resolve(), tuple(shlex.split(add_options)))
    options = Options(
        log=dataset,
        baseline=baseline,
        outside_command=outside_command,
        nights=nights,
        shorter_weeks=shorter_weeks,
        training_rows=training_rows,
    )
    shape = {"customers": customers, "weeks": weeks, "orders_per_year": orders_per_year, "heavy": heavy, "seed": seed}
    given = {name: value for name, value in shape.items() if value is not None}
    print(HEADING, flush=True)
    with run_folder(keep) as folder, closing(comparisons(rows or [*STORE_ROWS], folder, given, options)) as results:
        for comparison in results:
            print(*comparison.lines(), sep="\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
