"""`lookback add`: a user's events become a raw table and a few short dbt models."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError
from lookback.loading import event_columns, feeds, generating, joins, names, raw, roles
from lookback.loading.events import Arithmetic, Events
from lookback.loading.feeds.addresses import Login
from lookback.loading.feeds.fetch import Fetch
from lookback.loading.formats import packing, reading
from lookback.loading.generating import Category
from lookback.loading.in_place import Outside
from lookback.loading.proposing import order_totals
from lookback.loading.proposing.proposals import order_column, propose
from lookback.loading.roles import Roles
from lookback.loading.storage import overlap
from lookback.loading.subscriptions import Subscription
from lookback.loading.values import decimals
from lookback.loading.values.columns import Spelling
from lookback.progress import step
from lookback.warehouse.sql import DUCKDB, SPARK
from lookback.workspace import Workspace, shipped
from lookback.workspace.files import locked, scratch

SPLIT_VALUES, KIND_VALUES = 10, 20


@dataclass(frozen=True)
class Added:
    table: raw.Draft
    model: Path
    key: str
    anonymous_rows: int = 0
    kept: tuple[int, int] | None = None  # how many rows --where keeps, of how many that were checked

    def summary(self) -> str:
        lines = [self.table.summary()]
        if self.kept:
            kept, checked = self.kept
            sampled = "" if checked == self.table.rows else " sampled"
            lines.append(f"--where keeps {kept:,} of {checked:,}{sampled} rows, and only those count.")
        if self.anonymous_rows:
            lines.append(f"{self.anonymous_rows:,} of them have no {self.key}, and count toward nobody's features.")
        return "\n  ".join(lines)


def add(
    workspace: Workspace,
    places: Sequence[str],
    events: Events,
    spelling: Spelling,
    confirm: Callable[[Events], None],
    *,
    in_place: bool = False,
    overwrite: bool = False,
    overrides: overlap.Overrides = overlap.NO_OVERRIDES,
    selection: feeds.Selection = feeds.NOTHING_SELECTED,
) -> Added:
    """Where `events` lacks its entity or its time, `confirm` is shown a proposal, and raises if that is not wanted."""
    if in_place and (len(places) > 1 or events.row_key):
        raise LookbackError("--in-place reads one table or path as it is, so it takes no more and no --row-key.")
    if in_place and events.joins:
        raise LookbackError("--join stores what it looks up, so it cannot be --in-place. Join in a view, and add that.")
    if in_place and (selection != feeds.NOTHING_SELECTED or Login.of(places[0]).has_secrets):
        raise LookbackError("--in-place takes a table of the engine or a Parquet path, with no password in it.")
    with locked(workspace.lock), scratch(workspace.data) as temporary:
        folder = generating.free_folder(workspace, events.name, overwrite=overwrite)
        shipped.require_current_macros(workspace)
        outside = Outside.open(workspace, places[0], temporary) if in_place else None
        paths, fetch = ([outside.sample], None) if outside else gather(places, selection, temporary)
        if fetch and not events.row_key:
            events = replace(events, row_key=fetch.primary_key)
        files = reading.by_content(paths)
        with raw.open_files(workspace, list(files.values()), spelling, fetch=fetch) as opened:
            joined = joins.join_files(workspace, opened, events.joins)
            upload = joined.upload
            if not (events.entity and events.time):
                events = _complete(propose(upload, events, in_place=in_place), upload)
                confirm(events)
            with step(f"Reading {places[0] if outside else upload.path.name}"):
                origin = {"files": {digest: path.name for digest, path in files.items()}} | joined.record()
                added, models = _prepare(upload, events, origin, folder, overrides=overrides)
                added = replace(added, table=raw.with_feed(joined.keep_in(added.table), upload, fetch))
            if outside:
                added = replace(added, table=outside.as_view(workspace, upload, added.table), anonymous_rows=0)
            raw.publish(workspace, [added.table])
        generating.write(folder, models)
    return added


def gather(places: Sequence[str], selection: feeds.Selection, folder: Path) -> tuple[list[Path], Fetch | None]:
    """The files to read. Those of a feed or a pipe are first saved in `folder`."""
    if (feed := feeds.named(places, selection)) is None:
        return packing.with_pipes_saved(list(map(Path, places)), folder), None
    with step(f"Fetching from {feed.title}"):
        fetch = feed.fetch(folder, whole=True)
    return fetch.paths, fetch


def _complete(events: Events, upload: raw.Upload) -> Events:
    if lacking := [f"--{option}" for option in ("entity", "time") if not getattr(events, option)]:
        shown = ", ".join(repr(header[:60]) for header in list(upload.types)[:40])
        raise LookbackError(f"Name the column for {' and '.join(lacking)}. Those of {upload.path.name} are: {shown}.")
    return events


def _prepare(
    upload: raw.Upload, events: Events, origin: dict[str, Any], folder: Path, *, overrides: overlap.Overrides
) -> tuple[Added, dict[str, str]]:
    """The table, and the text of each model's file. `origin` is what the record says of the files and the joins."""
    chosen = roles.find(upload, events)
    upload, stored = replace(upload, spelling=chosen.spelling), names.distinct_names(upload.types)
    condition = chosen.condition_sql(DUCKDB, stored) or "true"
    draft = raw.check(upload, events.name, chosen.kinds, stored)
    staged = event_columns.of(upload, chosen, stored, draft.record, amount_is_shared=events.amount_per == "order")
    record = draft.record | origin | {"row_key": chosen.row_key, "filter_columns": chosen.filter_columns}
    record |= {"staged": staged.names, "casts": staged.casts}
    if chosen.amount and not events.amount_per:
        record |= _require_amounts_of_lines(upload, chosen, amount=chosen.amount, stored=stored)
    draft = overlap.merge(upload, replace(draft, record=record, notes=(*draft.notes, *staged.notes)), overrides)
    kept_rows = _keep(upload, chosen, condition=condition, stored=stored)
    if events.totals:
        _require_weekly_totals(upload, stored[chosen.time])

    entity, kind, product, amount = chosen.entity, chosen.kind, chosen.product, chosen.amount
    splits, attributes, quantity = chosen.splits, chosen.attributes, chosen.quantity
    categories = {
        header: Category(staged.categories[header], stored[header], _commonest(upload, stored[header], stored[entity]))
        for header in (*splits, *attributes)
    }
    subscription = Subscription.of(upload, events, stored[kind]) if kind and events.cancelled else None
    cancelled = subscription and subscription.cancelled
    if subscription:
        draft = replace(draft, notes=(*draft.notes, subscription.note))
    kinds_of_event = _commonest(upload, stored[kind], stored[entity], KIND_VALUES) if kind else {}
    models = generating.render(
        events,
        key=staged.key,
        product_key=staged.product_key,
        further_columns=staged.further,
        measures=staged.measures,
        entity=stored[entity],
        time=stored[chosen.time],
        timezone=upload.spelling.timezone,
        amount=amount.sql(lambda header: SPARK.name(stored[header])) if amount else None,
        quantity=quantity and stored[quantity],
        order=chosen.order and stored[chosen.order],
        amount_per_order=events.amount_per == "order",
        where=chosen.condition_sql(SPARK, stored),
        kind=kind and stored[kind],
        product=product and stored[product],
        active=_purchase_condition(chosen),
        categories=list(categories.values()),
        splits=[categories[header] for header in splits],
        attributes=[categories[header].name for header in attributes],
        kinds_of_event={name: value for name, value in kinds_of_event.items() if value != cancelled},
        subscription=subscription,
        kinds={stored[header]: read_as for header, read_as in chosen.kinds.items()},
    )
    anonymous = _anonymous_rows(upload, stored[entity])
    return Added(draft, folder / f"{events.name}_features.sql", staged.key, anonymous, kept_rows), models


def _purchase_condition(chosen: Roles) -> str | None:
    """What tells a purchase from a refund. Without one, every event counts as activity."""
    if chosen.amount:
        return "amount > 0"
    return "quantity > 0" if chosen.quantity else None


def _require_amounts_of_lines(
    upload: raw.Upload, chosen: Roles, *, amount: Arithmetic, stored: Mapping[str, str]
) -> dict[str, Any]:
    """Refuse an order's total that is repeated on its lines. Return what the record needs to check later files."""
    if order_totals.is_of_a_line(amount.columns):
        return {}
    order = chosen.order or order_column(upload)
    if not order and not any("total" in header.lower() for header in amount.columns):
        return {}
    ids = [order] if order else [chosen.entity, chosen.time]
    with_order = "" if chosen.order else f" and --order {shlex.quote(order or 'COL')}"
    cure = f"Pass --amount-per order{with_order} to count it once, or --amount-per line if it is each line's own."
    order_totals.refuse_repeats(upload.connection, stored, ids=ids, amount=amount, cure=cure)
    later = {"order": chosen.order, "amount": asdict(amount)}
    return {"order_total": later} if chosen.order and order_totals.is_named_so(amount.columns) else {}


def _require_weekly_totals(upload: raw.Upload, time: str) -> None:
    """In a weekly curve, a month's total would be a spike and three stockouts."""
    [(gap,)] = upload.connection.execute(
        f"""select median(gap) from (
            select day - lag(day) over (order by day) as gap
            from (select distinct cast({DUCKDB.name(time)} as date) as day from kept)
        )"""
    ).fetchall()
    if gap and gap > 7:
        raise LookbackError(
            f"The dates of {upload.path.name} are usually {gap:.0f} days apart, and --totals takes those of days or "
            "weeks. For longer periods, pass the product as --entity, and ask a task."
        )


def _keep(upload: raw.Upload, chosen: Roles, *, condition: str, stored: Mapping[str, str]) -> tuple[int, int] | None:
    """Make the view `kept`, of the rows that the staging model will have. With --where, return how many of how many."""
    kinds = chosen.condition.kinds if chosen.condition else {}
    numbers = [DUCKDB.name(stored[header]) for header in kinds if chosen.kinds[header] == "decimal"]
    widened = ", ".join(f"{decimals.widened(column)} as {column}" for column in numbers)
    typed = f"(select * replace ({widened}) from typed)" if numbers else "typed"
    upload.connection.execute(f"create view kept as from {typed} where {condition}")
    if not chosen.condition:
        return None
    [(kept, rows)] = upload.connection.execute("select (select count(*) from kept), count(*) from typed").fetchall()
    if not kept:
        examples = (f"{header!r} has {_examples(upload, stored[header])}" for header in chosen.condition.kinds)
        raise LookbackError(
            f"--where {chosen.condition.text!r} keeps none of the {rows:,} rows, so nothing was loaded. "
            f"Compare it with the values: {'; '.join(examples)}."
        )
    return kept, rows


def _examples(upload: raw.Upload, column: str) -> str:
    commonest = f"select cast({DUCKDB.name(column)} as varchar) from typed group by 1 order by count(*) desc, 1 limit 8"
    found = upload.connection.execute(commonest).fetchall()
    return ", ".join(repr(value[:60]) if value else "blanks" for (value,) in found)


def _anonymous_rows(upload: raw.Upload, entity: str) -> int:
    [(rows, known)] = upload.connection.execute(f"select count(*), count({DUCKDB.name(entity)}) from kept").fetchall()
    if known == 0:
        raise LookbackError(f"No row of {upload.path.name} has a value in the --entity column. Name another column.")
    return rows - known


def _commonest(upload: raw.Upload, column: str, entity: str, most: int = SPLIT_VALUES) -> dict[str, str]:
    """A name for each of the commonest values. They are fixed in the model, so later data adds no columns."""
    rows = upload.connection.execute(
        f"""select cast({DUCKDB.name(column)} as varchar) from kept
        where {DUCKDB.name(column)} is not null and {DUCKDB.name(entity)} is not null
        group by 1 order by count(*) desc, 1 limit {most}"""
    ).fetchall()
    # A name that ends like a window or a share could meet another value's column.
    spelt = {
        f"{value} x" if re.search(r"(^|_)(\d+[dwm]|perc|per_day|lifetime)$", names.plain(value)) else value: value
        for (value,) in rows
    }
    return {name: spelt[text] for text, name in names.distinct_names(sorted(spelt), ["other"]).items()}
