"""The headers that the options of `add` name, and how each one's values are to be read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lookback.errors import LookbackError
from lookback.loading import measures, names
from lookback.loading.events import Arithmetic, Events, parse_arithmetic
from lookback.loading.measures import Measure
from lookback.loading.raw import Upload
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import Dialect

if TYPE_CHECKING:
    from lookback.loading.where import Condition


@dataclass(frozen=True)
class Roles:
    entity: str
    time: str
    amount: Arithmetic | None
    measures: list[Measure]
    quantity: str | None
    order: str | None
    kind: str | None
    product: str | None
    splits: list[str]
    attributes: list[str]
    row_key: list[str]
    condition: "Condition | None"
    kinds: dict[str, str]
    filter_columns: list[str]  # those that only conditions use
    spelling: Spelling

    def condition_sql(self, dialect: Dialect, stored: Mapping[str, str]) -> str | None:
        if not self.condition:
            return None
        from lookback.loading import where_sql

        return where_sql.write(self.condition, dialect, stored)


def find(upload: Upload, events: Events) -> Roles:
    entity, (time, *time_parts) = upload.column(events.entity), _time_columns(upload, events.time)
    quantity, order, kind, product = (
        upload.column(name) if name else None for name in (events.quantity, events.order, events.kind, events.product)
    )
    splits, attributes, row_key = (
        list(dict.fromkeys(map(upload.column, named))) for named in (events.split_by, events.attributes, events.row_key)
    )
    amount = parse_arithmetic(events.amount, upload.types, upload.column) if events.amount else None
    numbers = [*(amount.columns if amount else ()), *([quantity] if quantity else ())]
    kinds = dict.fromkeys(row_key, "id") | dict.fromkeys(filter(None, [*splits, *attributes, kind]), "string")
    ids_and_time = dict.fromkeys(filter(None, [entity, order, product]), "id") | {time: "timestamp"}
    kinds |= dict.fromkeys(numbers, "decimal") | ids_and_time
    measured, measured_kinds = measures.parse(upload, events.measures, kinds)
    measured_numbers = [header for header, read_as in measured_kinds.items() if read_as == "decimal"]
    numbers += measured_numbers
    if {order, product} & set(measured_numbers):
        raise LookbackError("--order and --product are ids, so a --measure cannot use their columns.")
    if (events.cancelled and not kind) or (attributes and not product):
        raise LookbackError("--cancelled needs --kind, and --attribute needs --product.")
    if (events.ended or events.started) and not events.cancelled:
        raise LookbackError("--ended and --started describe a subscription, so they need --cancelled.")
    if events.amount_per == "order" and not (amount and order):
        raise LookbackError("--amount-per order needs --amount and --order.")
    if events.count_units and not (product and quantity):
        raise LookbackError("--count-units needs --product and --quantity.")
    if entity == time or (entity == product and not events.totals) or {entity, time} & set(numbers):
        raise LookbackError("--entity, --time, --product and the numbers must be different columns.")
    kinds |= dict.fromkeys(measured_numbers, "decimal")
    filters = {header: read_as for header, read_as in measured_kinds.items() if header not in kinds}

    condition = None
    if events.where:
        from lookback.loading import where  # only now, as sqlglot is slow to import

        condition = where.parse(events.where, upload.column, known=kinds | filters, timezone=upload.spelling.timezone)
        filters |= {header: read_as for header, read_as in condition.kinds.items() if header not in kinds}
    in_utc = any(re.search(r"(^|_)(utc|gmt)$", names.plain(header)) for header in (time, *time_parts))
    return Roles(
        entity=entity,
        time=time,
        amount=amount,
        measures=measured,
        quantity=quantity,
        order=order,
        kind=kind,
        product=product,
        splits=splits,
        attributes=attributes,
        row_key=row_key,
        condition=condition,
        kinds=kinds | filters,
        filter_columns=list(filters),
        spelling=replace(upload.spelling, time_parts=time_parts, times_in_utc=in_utc),
    )


def _time_columns(upload: Upload, named: str) -> list[str]:
    """One column, or those of 'Date + Time + Time Zone'."""
    parts = [named] if named in upload.types else [part.strip().strip('"`') for part in named.split("+")]
    return list(map(upload.column, parts))
