"""The commands that take data from files to the feature store."""

import csv
import re
import shlex
import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer, confirm

from lookback.errors import LookbackError
from lookback.periods import Grain
from lookback.progress import console
from lookback.workspace import Workspace

if TYPE_CHECKING:
    from lookback.loading.events import Events

app = Typer()

OPTIONS_OF_EVENTS = (
    *("time", "amount", "amount_per", "where", "quantity", "order", "split_by", "measure", "kind", "cancelled"),
    *("product", "attribute", "row_key", "in_place", "grain", "month_ends_only", "keep_repeats"),
)


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class AmountPer(StrEnum):
    ORDER = "order"
    LINE = "line"


ColumnsOption = Annotated[
    str | None, Option(metavar="NAME,...", help="Names for the columns of a file without a header, in order.")
]
DateOrderOption = Annotated[DateOrder | None, Option(help="How to read 03/04/2020, if the file leaves it open.")]
DecimalOption = Annotated[DecimalMark | None, Option(help="The mark before decimals, if the file leaves it open.")]
EncodingOption = Annotated[str | None, Option(help="For text that is not UTF-8, UTF-16 or Windows-1252.")]
SheetOption = Annotated[str | None, Option(metavar="NAME", help="For a workbook with several.")]
KeepRepeatsOption = Annotated[
    bool, Option("--keep-repeats", help="Without a row key: rows that equal those of earlier files are new events.")
]
ForceOption = Annotated[bool, Option("--force", help="Load a file although it is unlike the earlier ones.")]


@app.command()
def load(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH...", help="Files, folders or globs. With --into, - is standard input."),
    ] = None,
    into: Annotated[str | None, Option(metavar="NAME", help="Add their rows to a source of your own.")] = None,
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
    from lookback.loading import append, datasets, overlap, refresh
    from lookback.loading.columns import Spelling
    from lookback.warehouse import completeness

    workspace, spelling = (
        Workspace.find(),
        Spelling(encoding, date_order, decimal, sheet=sheet, columns=_listed(columns)),
    )
    insisting = overlap.Insisting(keep_repeats, force)
    if join and not into:
        raise LookbackError("--join refreshes a lookup of a source of your own. Name that with --into.")
    if not (paths or join):
        raise LookbackError("Name the files to load.")
    if into:
        tables = [into]
        if join:
            console.print(refresh.refresh(workspace, into, join, spelling, force=force))
        if paths:
            console.print(append.append(workspace, into, paths, spelling, insisting))
    else:
        drafts = datasets.load(workspace, paths or [], spelling, insisting)
        tables = [draft.name for draft in drafts]
        console.print("\n".join(draft.summary() for draft in drafts))
    console.print("\n".join([*completeness.lines(workspace, tables), "Next: lookback build"]))


@app.command()
def add(
    context: Context,
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Files, folders, globs or -, with a row for each event, or each entity."),
    ],
    name: Annotated[str, Option(help="What to call it: the features will be NAME_features.")],
    entity: Annotated[str, Option(metavar="COL", help="The column that says who: the customer's id.")] = "",
    static: Annotated[
        bool,
        Option("--static", help="A row is an entity, and every column a feature. Without --entity, rows are numbered."),
    ] = False,
    time: Annotated[
        str, Option(metavar="COL", help="The column that says when, or several: 'Date + Time + Time Zone'.")
    ] = "",
    amount: Annotated[
        str | None, Option(metavar="EXPR", help="The money: a column, or arithmetic such as 'Quantity * Price'.")
    ] = None,
    amount_per: Annotated[
        AmountPer | None, Option(help="Whether the amount is each line's own, or its order's total on every line.")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="The rows that count, such as \"Status != 'failed'\". All are stored.")
    ] = None,
    quantity: Annotated[str | None, Option(metavar="COL", help="The number of units.")] = None,
    order: Annotated[str | None, Option(metavar="COL", help="The order's id. Without it a row is an order.")] = None,
    split_by: Annotated[
        list[str] | None, Option(metavar="COL", help="A category to split sales by. Can be repeated.")
    ] = None,
    measure: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]EXPR", help="A further number, for its sum, mean and more in each window. Can be repeated."
        ),
    ] = None,
    join: Annotated[
        list[str] | None,
        Option(metavar="FILE:KEY[=ITS_KEY]", help="A file to look more columns up in. Can be repeated."),
    ] = None,
    kind: Annotated[str | None, Option(metavar="COL", help="The kind of event. Each gets daily rates.")] = None,
    cancelled: Annotated[
        str | None, Option(metavar="KIND", help="The kind that ends a subscription, for `lookback train churn`.")
    ] = None,
    product: Annotated[str | None, Option(metavar="COL", help="What was sold, for `lookback train fad`.")] = None,
    attribute: Annotated[
        list[str] | None, Option(metavar="COL", help="A category of the product. Can be repeated.")
    ] = None,
    row_key: Annotated[
        list[str] | None,
        Option(metavar="COL", help="What tells rows apart, so that exports may overlap. Can be repeated."),
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Where the business day ends, such as Europe/Berlin. By default UTC.")
    ] = None,
    in_place: Annotated[
        bool, Option("--in-place", help="FILE is a Spark table or a Parquet path, to be read where it lies.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", help="Accept the proposed columns if --entity or --time is left out.")
    ] = False,
    grain: Annotated[
        Grain | None, Option(help="The unit of the windows, by default week. There is a row for every day.")
    ] = None,
    month_ends_only: Annotated[
        bool, Option("--month-ends-only", help="Keep only month-end history and the latest day.")
    ] = False,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    columns: ColumnsOption = None,
    keep_repeats: KeepRepeatsOption = False,
    force: ForceOption = False,
    replace: Annotated[bool, Option("--replace", help="Replace the data and the dbt models of this name.")] = False,
) -> None:
    """Load your own events or entities, and write a short dbt model of their features for you to edit."""
    from lookback.loading import add as adding
    from lookback.loading import overlap
    from lookback.loading import static as static_sources
    from lookback.loading.columns import Spelling
    from lookback.loading.events import Events
    from lookback.warehouse import completeness

    workspace = Workspace.find()
    events = Events(
        name=name,
        entity=entity,
        time=time,
        amount=amount,
        quantity=quantity,
        order=order,
        split_by=tuple(split_by or ()),
        grain=grain or Grain.WEEK,
        month_ends_only=month_ends_only,
        kind=kind,
        cancelled=cancelled,
        product=product,
        attributes=tuple(attribute or ()),
        row_key=tuple(row_key or ()),
        where=where,
        amount_per=amount_per,
        joins=tuple(join or ()),
        measures=tuple(measure or ()),
    )
    spelling = Spelling(encoding, date_order, decimal, timezone=timezone, sheet=sheet, columns=_listed(columns))
    if static:
        _refuse_options_of_events(context)
        table = static_sources.Table(name, entity or None, events.joins)
        added = static_sources.add(workspace, list(map(Path, files)), table, spelling, overwrite=replace)
    else:
        added = adding.add(
            workspace,
            files,
            events,
            spelling,
            lambda found: _confirm(found, yes),
            in_place=in_place,
            overwrite=replace,
            insisting=overlap.Insisting(keep_repeats, force),
        )
    console.print("\n".join([added.summary(), *completeness.lines(workspace, [name])]))
    console.print(f"Wrote {added.model.relative_to(workspace.root)}, which is yours to edit.\nNext: lookback build")


def _refuse_options_of_events(context: Context) -> None:
    given = [f"--{name.replace('_', '-')}" for name in OPTIONS_OF_EVENTS if context.params[name]]
    if given:
        raise LookbackError(
            f"--static keeps every row and every column as it is, so it takes no {', '.join(given)}. "
            "Leave out those options, or leave out --static if the rows are events."
        )


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in next(csv.reader([names], skipinitialspace=True))] if names else []


def _confirm(proposed: "Events", yes: bool) -> None:
    fields = ("entity", "time", "amount", "amount_per", "quantity", "order", "where")
    values = [(field.replace("_", "-"), getattr(proposed, field)) for field in fields]
    values += [("row-key", column) for column in proposed.row_key]
    options = " ".join(f"--{option} {_for_the_shell(value)}" for option, value in values if value)
    console.print(f"The columns seem to be: {options}")
    if not (yes or (sys.stdin.isatty() and confirm("Use them?"))):
        raise LookbackError("Nothing was loaded. Pass --yes to use those columns, or name your own.")


def _for_the_shell(text: str) -> str:
    """SQL is full of single quotes, and reads better between double ones."""
    if "'" in text and "!" not in text:
        return '"' + re.sub(r'["$`\\]', r"\\\g<0>", text) + '"'
    return shlex.quote(text)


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
