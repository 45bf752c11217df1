"""`lookback add`: a user's events become a raw table and a few short dbt models."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lookback import installed, sources
from lookback.errors import LookbackError
from lookback.files import locked, scratch
from lookback.loading import generating, names, overlap, raw, reading
from lookback.loading.columns import Spelling
from lookback.loading.events import Events, parse_amount
from lookback.loading.generating import Category
from lookback.loading.in_place import Outside
from lookback.loading.proposals import propose
from lookback.progress import step
from lookback.sql import DUCKDB, SPARK
from lookback.workspace import Workspace, checked_name

SPLIT_VALUES, KIND_VALUES = 10, 20
STAGED = ("event_time", "amount", "quantity", "order_id", "event_kind")
# Names that the staging and feature models give to their own columns.
RESERVED = re.compile(
    r"event_time|event_timestamp|period_end|stamp_month|amount|quantity|year|month|weekofyear|overdue|\w+_days|\d.*|"
    r"event_kind|(events|cancellations|sales|orders|units|aov|aur|upt|purchase_flag|active_days)(_\d.*|_lifetime)?|"
    r"age|buyers|channels|curve|sold|gap|gini|peak|total|launch|launch_week|before|after|period"
)


@dataclass(frozen=True)
class Added:
    table: raw.Draft
    model: Path
    key: str
    anonymous_rows: int

    def summary(self) -> str:
        anonymous = f"\n  {self.anonymous_rows:,} of them have no {self.key}, and count toward nobody's features."
        return self.table.summary() + (anonymous if self.anonymous_rows else "")


def add(
    workspace: Workspace,
    places: Sequence[str],
    events: Events,
    spelling: Spelling,
    confirm: Callable[[Events], None],
    *,
    in_place: bool = False,
    overwrite: bool = False,
    insisting: overlap.Insisting = overlap.BY_DEFAULT,
) -> Added:
    """Where `events` lacks its entity or its time, `confirm` is shown a proposal, and raises if that is not wanted."""
    folder = workspace.dbt_project / "models" / "added" / checked_name(events.name)
    if in_place and (len(places) > 1 or events.row_key):
        raise LookbackError("--in-place reads one table or path as it is, so it takes no more and no --row-key.")
    with locked(workspace.lock), scratch(workspace.data) as temporary:
        _check_free(workspace, events.name, folder, overwrite)
        outside = Outside.open(workspace, places[0], temporary) if in_place else None
        files = reading.by_content([outside.sample] if outside else list(map(Path, places)))
        with raw.open_files(workspace, list(files.values()), spelling) as upload:
            if not (events.entity and events.time):
                confirm(events := _complete(propose(upload, events), upload))
            with step(f"Reading {places[0] if outside else upload.path.name}"):
                loaded = {digest: path.name for digest, path in files.items()}
                added, models = _prepare(upload, events, loaded, folder, insisting=insisting)
            if outside:
                added = replace(added, table=outside.as_view(upload, added.table), anonymous_rows=0)
            raw.publish(workspace, [added.table])
        generating.write(folder, models)
    return added


def _complete(events: Events, upload: raw.Upload) -> Events:
    if lacking := [f"--{option}" for option in ("entity", "time") if not getattr(events, option)]:
        shown = ", ".join(repr(header[:60]) for header in list(upload.types)[:40])
        raise LookbackError(f"Name the column for {' and '.join(lacking)}. Those of {upload.path.name} are: {shown}.")
    return events


def _prepare(
    upload: raw.Upload, events: Events, files: dict[str, str], folder: Path, *, insisting: overlap.Insisting
) -> tuple[Added, dict[str, str]]:
    """The table, and the text of each model's file. `files` are the names of the upload's, by their digests."""
    entity, time = upload.column(events.entity), upload.column(events.time)
    quantity, order, kind, product = (
        upload.column(each) if each else None for each in (events.quantity, events.order, events.kind, events.product)
    )
    splits, attributes, row_key = (
        list(dict.fromkeys(map(upload.column, each))) for each in (events.split_by, events.attributes, events.row_key)
    )
    amount = parse_amount(events.amount, upload.types, upload.column) if events.amount else None
    numbers = [*(amount.columns if amount else ()), *([quantity] if quantity else ())]
    if (events.cancelled and not kind) or (attributes and not product):
        raise LookbackError("--cancelled needs --kind, and --attribute needs --product.")
    if entity in (time, product) or {entity, time} & set(numbers):
        raise LookbackError("--entity, --time, --product and the numbers must be different columns.")
    kinds = dict.fromkeys(row_key, "id") | dict.fromkeys(filter(None, [*splits, *attributes, kind]), "string")
    kinds |= dict.fromkeys(numbers, "decimal") | dict.fromkeys(filter(None, [entity, order, product]), "id")
    kinds |= {time: "timestamp"}
    stored = names.distinct_names(upload.types)
    draft = raw.check(upload, events.name, kinds, stored)
    record = draft.record | {"row_key": row_key, "files": files}
    draft = overlap.merge(upload, replace(draft, record=record), insisting)

    key, product_key = _key(entity), _key(product) if product else ""
    taken = [*STAGED, key.lower(), product_key.lower(), *(["kind"] if kind else [])]
    prefixes = names.distinct_names(dict.fromkeys(map(_unreserved, [*splits, *attributes])), taken)
    categories = {
        header: Category(
            prefixes[_unreserved(header)], stored[header], _commonest(upload, stored[header], stored[entity])
        )
        for header in (*splits, *attributes)
    }
    cancelled = _spelt_as_in_file(upload, stored[kind], events.cancelled) if kind and events.cancelled else None
    kinds_of_event = _commonest(upload, stored[kind], stored[entity], KIND_VALUES) if kind else {}
    models = generating.render(
        events,
        key=key,
        product_key=product_key,
        entity=stored[entity],
        time=stored[time],
        timezone=upload.spelling.timezone,
        amount=amount.sql(lambda header: SPARK.name(stored[header])) if amount else None,
        quantity=quantity and stored[quantity],
        order=order and stored[order],
        kind=kind and stored[kind],
        product=product and stored[product],
        active="amount > 0" if amount else "quantity > 0" if quantity else None,
        categories=list(categories.values()),
        splits=[categories[header] for header in splits],
        attributes=[categories[header].name for header in attributes],
        kinds_of_event={name: value for name, value in kinds_of_event.items() if value != cancelled},
        cancels=f"event_kind = {SPARK.text(cancelled)}" if cancelled else None,
        kinds={stored[header]: each for header, each in kinds.items()},
    )
    anonymous = _anonymous_rows(upload, stored[entity], draft.rows)
    return Added(draft, folder / f"{events.name}_features.sql", key, anonymous), models


def _check_free(workspace: Workspace, name: str, folder: Path, overwrite: bool) -> None:
    models = workspace.dbt_project / "models"
    homes = [models, *installed.model_folders()]
    others = [path for home in homes for path in home.rglob(f"{name}_features.sql") if path.parent != folder]
    if others or any(name in (table.dataset, table.name) for table in sources.known_tables(workspace)):
        raise LookbackError(f"The name {name} belongs to another part of the dbt project. Choose another --name.")
    if folder.exists() and not overwrite:
        raise LookbackError(
            f"{name} was added before. Choose another --name, or pass --replace to replace its data and its models "
            f"in {folder.relative_to(workspace.root)}, with any edits of yours."
        )


def _key(header: str) -> str:
    """The header itself where it is a plain word, and otherwise its plain form: Customer ID is customer_id."""
    key = header if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", header) else names.plain(header)
    return f"id_{key}" if RESERVED.fullmatch(key.lower()) or key.lower() == "order_id" else key


def _unreserved(header: str) -> str:
    return f"by {header}" if RESERVED.fullmatch(names.plain(header)) else header


def _anonymous_rows(upload: raw.Upload, entity: str, rows: int) -> int:
    [(known,)] = upload.connection.execute(f"select count({DUCKDB.name(entity)}) from typed").fetchall()
    if known == 0:
        raise LookbackError(f"No row of {upload.path.name} has a value in the --entity column. Name another column.")
    return rows - known


def _spelt_as_in_file(upload: raw.Upload, column: str, wanted: str) -> str:
    value = DUCKDB.name(column)
    found = upload.connection.execute(
        f"""select {value} from typed where {value} is not null group by 1
        order by {value} = $1 desc, lower({value}) = lower($1) desc, count(*) desc, 1 limit 40""",
        [wanted.strip()],
    ).fetchall()
    if not found or found[0][0].lower() != wanted.strip().lower():
        kinds = ", ".join(repr(kind[:60]) for (kind,) in found)
        raise LookbackError(f"No event of {upload.path.name} has the kind {wanted!r}. Its kinds are: {kinds}.")
    return found[0][0]


def _commonest(upload: raw.Upload, column: str, entity: str, most: int = SPLIT_VALUES) -> dict[str, str]:
    """A name for each of the commonest values. They are fixed in the model, so later data adds no columns."""
    rows = upload.connection.execute(
        f"""select cast({DUCKDB.name(column)} as varchar) from typed
        where {DUCKDB.name(column)} is not null and {DUCKDB.name(entity)} is not null
        group by 1 order by count(*) desc, 1 limit {most}"""
    ).fetchall()
    # A name that ends like a window or a share could meet another value's column.
    spelt = {
        f"{value} x" if re.search(r"(^|_)(\d+[dwm]|perc|per_day|lifetime)$", names.plain(value)) else value: value
        for (value,) in rows
    }
    return {name: spelt[text] for text, name in names.distinct_names(sorted(spelt), ["other"]).items()}
