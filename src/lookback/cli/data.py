"""The commands that take more rows to the feature store."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lookback.cli.file_options import (
    ColumnsOption,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    ForceOption,
    KeepRepeatsOption,
    SheetOption,
    column_names,
)
from lookback.errors import LookbackError
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


@app.command()
def load(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH...", help="Files, folders or globs. With --into, - is standard input."),
    ] = None,
    into: Annotated[
        str | None,
        Option(metavar="NAME", help="A source of your own. With no path, it fetches what is new."),
    ] = None,
    full_refresh: Annotated[
        bool, Option("--full-refresh", help="With --into: fetch all rows again, and remove those that are gone.")
    ] = False,
    join: Annotated[
        list[str] | None,
        Option(metavar="FILE:KEY", help="With --into: a newer file for one of the source's lookups. Can be repeated."),
    ] = None,
    keep_repeats: KeepRepeatsOption = False,
    force: ForceOption = False,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    columns: ColumnsOption = None,
) -> None:
    """Load a dataset that a study knows, as its publisher ships it, or more rows of your own."""
    from lookback.loading import append, datasets, fetching, refresh
    from lookback.loading.storage import overlap
    from lookback.loading.values.columns import Spelling
    from lookback.warehouse import completeness

    workspace = Workspace.find()
    spelling = Spelling(encoding, date_order, decimal, sheet=sheet, columns=column_names(columns))
    overrides = overlap.Overrides(keep_repeats, force)
    places = paths or []
    urls = [place for place in places if "://" in place]
    if not into and (join or full_refresh or urls):
        raise LookbackError("--join, --full-refresh and a URL are for a source of your own. Name that with --into.")
    if not (places or into):
        raise LookbackError("Name the files to load, or a source to fetch for with --into.")
    is_one_url = len(places) == len(urls) == 1
    if (urls or full_refresh) and places and not is_one_url:
        raise LookbackError("A fetch takes no files, and at most one URL. Load files in a command of their own.")
    if into:
        tables = [into]
        if join:
            console.print(refresh.refresh(workspace, into, join, spelling, force=force))
        if places and not urls:
            console.print(append.append(workspace, into, list(map(Path, places)), spelling, overrides))
        elif urls or full_refresh or not join:
            place = urls[0] if urls else None
            console.print(
                fetching.fetch_into(workspace, into, spelling, overrides, place=place, full_refresh=full_refresh)
            )
    else:
        drafts = datasets.load(workspace, list(map(Path, places)), spelling, overrides)
        tables = [draft.name for draft in drafts]
        console.print("\n".join(draft.summary() for draft in drafts))
    console.print("\n".join([*completeness.lines(workspace, tables), "Next: lookback build"]))


@app.command()
def build(
    as_of: Annotated[
        datetime | None,
        Option(
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="Every source is complete before this date. By default, each is judged by its rows.",
        ),
    ] = None,
    force: Annotated[bool, Option("--force", help="Sum every event again, changed or not.")] = False,
) -> None:
    """Build and test the dbt models, register them with Feast and put the latest rows online."""
    from lookback.warehouse import building

    for view in building.build(Workspace.find(), as_of.date() if as_of else None, force=force):
        console.print(view.summary())
