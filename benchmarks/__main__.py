"""Time each piece of work beside its baseline, check that they agree, and print a Markdown table."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks import building, datasets, online, retrieval, scoring
from benchmarks.datasets import Dataset
from benchmarks.measuring import HEADING, Comparison
from benchmarks.stores import Table
from lookback.store import repo
from lookback.workspace import Workspace


class Part(StrEnum):
    BUILD = "build"
    RETRIEVAL = "retrieval"
    NO_TTL = "no-ttl"
    WAITS = "waits"
    ONLINE = "online"
    SCORING = "scoring"


def comparisons(
    workspace: Workspace, dataset: Dataset, skip: list[Part], alone: list[Part], history: str
) -> Iterator[Comparison]:
    yield from building.compare(workspace, dataset, Part.BUILD not in alone, history)
    repo.apply(workspace)
    table = Table.of(workspace, dataset)
    parts = {
        Part.RETRIEVAL: retrieval.with_ttl,
        Part.NO_TTL: retrieval.without_ttl,
        Part.WAITS: building.waits,
        Part.ONLINE: online.compare,
        Part.SCORING: scoring.compare,
    }
    for part, compare in parts.items():
        if part not in skip:
            # `feast serve` needs the stock store that the online part fills.
            unmatched = part in alone or (part is Part.SCORING and Part.ONLINE in skip + alone)
            yield from compare(workspace, table, not unmatched)


def main(
    customers: Annotated[int, Option(min=200, help="The size of the simulated store.")] = 20_000,
    heavy: Annotated[bool, Option(help="Give one customer ten order lines for each customer in the store.")] = False,
    orders_per_year: float = 12,
    seed: int = 1,
    online_retail: Annotated[Path | None, Option(help="Use this copy of Online Retail II instead.")] = None,
    skip: Annotated[list[Part] | None, Option(help="A part to leave out. Can be repeated.")] = None,
    alone: Annotated[list[Part] | None, Option(help="A part to run without its baseline. Can be repeated.")] = None,
    baselines: Annotated[bool, Option(help="--no-baselines runs every part alone.")] = True,
    month_ends_only: Annotated[bool, Option(help="Keep only month-end history. Needs --no-baselines.")] = False,
) -> None:
    """Time Lookback beside its baselines, in a temporary workspace. Run nothing else meanwhile."""
    if month_ends_only and baselines:
        raise typer.BadParameter("The baselines keep every period. Pass --no-baselines too.")
    if skip and Part.BUILD in skip:
        raise typer.BadParameter("The other parts need the build. `--alone build` leaves out its baseline.")
    unmatched = (alone or []) if baselines else list(Part)
    with datasets.temporary_workspace() as workspace:
        if online_retail:
            dataset = Dataset("online", online_retail.resolve())
        else:
            dataset = datasets.simulated(workspace, customers, orders_per_year, 10 * customers * heavy, seed)
        print(HEADING)
        for each in comparisons(workspace, dataset, skip or [], unmatched, "month_ends" if month_ends_only else "all"):
            print(*each.lines(), sep="\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
