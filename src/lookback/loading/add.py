"""`lookback add`: a user's file of events becomes a raw table and three short dbt models."""

import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lookback import sources
from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.loading import names, raw
from lookback.loading.columns import Spelling
from lookback.loading.events import Events, parse_amount
from lookback.periods import Grain
from lookback.progress import step
from lookback.sql import DUCKDB, SPARK
from lookback.workspace import Workspace, checked_name

WINDOWS = {Grain.DAY: [7, 28, 91, 364], Grain.WEEK: [4, 13, 26, 52], Grain.MONTH: [3, 6, 12]}
HORIZON = {Grain.DAY: 28, Grain.WEEK: 4, Grain.MONTH: 1}
CHURN_HORIZON = {Grain.DAY: 14, Grain.WEEK: 2, Grain.MONTH: 1}
SPLIT_VALUES, KIND_VALUES = 10, 20
STAGED = ("event_time", "amount", "quantity", "order_id", "event_kind")
# Names that the staging and feature models give to their own columns.
RESERVED = re.compile(
    r"event_time|event_timestamp|period_end|stamp_month|amount|quantity|year|month|weekofyear|overdue|\w+_days|\d.*|"
    r"event_kind|(events|cancellations|sales|orders|units|aov|aur|upt|purchase_flag|active_days)(_\d.*|_lifetime)?"
)


@dataclass(frozen=True)
class Split:
    name: str
    column: str
    values: dict[str, str]


@dataclass(frozen=True)
class Added:
    table: raw.Draft
    model: Path
    key: str
    anonymous_rows: int

    def summary(self) -> str:
        anonymous = f"\n  {self.anonymous_rows:,} of them have no {self.key}, and count toward nobody's features."
        return self.table.summary() + (anonymous if self.anonymous_rows else "")


def add(workspace: Workspace, path: Path, events: Events, spelling: Spelling, *, replace: bool = False) -> Added:
    folder = workspace.dbt_project / "models" / "added" / checked_name(events.name)
    _check_free(workspace, events.name, folder, replace)
    with raw.open_files(workspace, [path], spelling) as upload:
        with step(f"Reading {path.name}"):
            entity, time = upload.column(events.entity), upload.column(events.time)
            quantity = upload.column(events.quantity) if events.quantity else None
            order = upload.column(events.order) if events.order else None
            amount = parse_amount(events.amount, upload.types, upload.column) if events.amount else None
            categories = list(dict.fromkeys(map(upload.column, events.split_by)))
            if events.cancelled and not events.kind:
                raise LookbackError("--cancelled names a value of a column. Name that column with --kind.")
            kind = upload.column(events.kind) if events.kind else None
            numbers = [*(amount.columns if amount else ()), *([quantity] if quantity else ())]
            if entity == time or {entity, time} & set(numbers):
                raise LookbackError("--entity, --time and the numbers must be different columns.")
            kinds = dict.fromkeys([*categories, *([kind] if kind else [])], "string") | dict.fromkeys(
                numbers, "decimal"
            )
            kinds |= {entity: "id", time: "timestamp"} | ({order: "id"} if order else {})
            stored = names.distinct_names(upload.types)
            draft = raw.prepare(upload, events.name, kinds, stored)

            key = _key(entity)
            anonymous = _anonymous_rows(upload, stored[entity], draft.rows)
            prefixes = names.distinct_names(
                map(_unreserved, categories), [*STAGED, key.lower(), *(["kind"] if kind else [])]
            )
            splits = [
                Split(prefixes[_unreserved(header)], stored[header], _commonest(upload, stored[header], stored[entity]))
                for header in categories
            ]
            cancelled = _spelt_as_in_file(upload, stored[kind], events.cancelled) if kind and events.cancelled else None
            kinds_of_event = _commonest(upload, stored[kind], stored[entity], KIND_VALUES) if kind else {}
        files = _render(
            events,
            key=key,
            entity=stored[entity],
            time=stored[time],
            amount=amount.sql(lambda header: SPARK.name(stored[header])) if amount else None,
            quantity=stored[quantity] if quantity else None,
            order=stored[order] if order else None,
            active="amount > 0" if amount else "quantity > 0" if quantity else None,
            splits=splits,
            kind=stored[kind] if kind else None,
            kinds_of_event={name: value for name, value in kinds_of_event.items() if value != cancelled},
            cancels=f"event_kind = {SPARK.text(cancelled)}" if cancelled else None,
            kinds={stored[header]: each for header, each in kinds.items()},
        )
        raw.publish(workspace, [draft])
    for name, text in files.items():
        if text.strip():
            with replacing(folder / name) as file:
                file.write_text(text, encoding="utf-8")
        else:
            (folder / name).unlink(missing_ok=True)
    return Added(draft, folder / f"{events.name}_features.sql", key, anonymous)


def _check_free(workspace: Workspace, name: str, folder: Path, replace: bool) -> None:
    models = workspace.dbt_project / "models"
    others = [path for path in models.rglob(f"{name}_features.sql") if path.parent != folder]
    if others or any(name in (table.dataset, table.name) for table in sources.known_tables(workspace)):
        raise LookbackError(f"The name {name} belongs to another part of the dbt project. Choose another --name.")
    if folder.exists() and not replace:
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


def _jinja_text(text: str) -> str:
    """A Jinja string in which nothing can open or close a tag."""
    quote = '"' if "'" in text else "'"
    unsafe = rf"[\\{quote}{{}}%#\x00-\x1f\x7f-\x9f\u2028\u2029]"
    return quote + re.sub(unsafe, lambda mark: f"\\u{ord(mark[0]):04x}", text) + quote


def _render(events: Events, **columns: object) -> dict[str, str]:
    environment = Environment(
        loader=PackageLoader(__package__),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(text=_jinja_text, name=SPARK.name)
    context = {
        "name": events.name,
        "grain": events.grain.value,
        "windows": WINDOWS[events.grain],
        "horizon": HORIZON[events.grain],
        "churn_horizon": CHURN_HORIZON[events.grain],
        "month_ends_only": events.month_ends_only,
    }
    return {
        template.removesuffix(".jinja").replace("NAME", events.name): environment.get_template(template).render(
            context | columns
        )
        for template in environment.list_templates()
    }
