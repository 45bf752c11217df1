"""The select list of a staging model of events: the options' columns under fixed names, then all of the file's."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from lookback.errors import listed
from lookback.loading import names, staging
from lookback.loading.raw import Upload
from lookback.loading.roles import Roles
from lookback.warehouse.sql import SPARK


@dataclass(frozen=True)
class EventColumns:
    key: str
    product_key: str
    categories: dict[str, str]  # the name of each split and attribute, by header
    further: dict[str, str]  # Spark's SQL for each column after the options' own, by name
    measures: dict[str, str]  # the column of each measure
    names: dict[str, str]  # of every header
    casts: dict[str, str]
    notes: list[str]


def of(
    upload: Upload, chosen: Roles, stored: Mapping[str, str], record: Mapping[str, Any], *, amount_is_shared: bool
) -> EventColumns:
    """`stored` has each header's name in the raw table."""
    key, product_key = staging.key_name(chosen.entity), staging.key_name(chosen.product) if chosen.product else ""
    taken = [*staging.ROLES, key.lower(), product_key.lower()]
    prefixes = {header: _unreserved(header) for header in (*chosen.splits, *chosen.attributes)}
    distinct = names.distinct_names(prefixes.values(), [*taken, *(["kind"] if chosen.kind else [])])
    categories = {header: distinct[prefix] for header, prefix in prefixes.items()}

    amount = chosen.amount.column if chosen.amount and not amount_is_shared else None
    roles = [
        *zip((chosen.time, amount, chosen.quantity, chosen.order, chosen.kind), staging.ROLES, strict=True),
        (chosen.entity, key),
        (chosen.product, product_key),
        *categories.items(),
    ]
    # A column that an option gave its own name is not listed again. Spark would take ${...} in a header for a variable.
    in_roles = {header: name for header, name in roles if header and names.plain(header) == name.lower()}
    others = [header for header in upload.types if header not in in_roles and "${" not in header]
    further_names = staging.column_names(others, taken=[*taken, *categories.values()])

    untyped = {header: stored[header] for header in others if header not in chosen.kinds}
    typed = staging.typed(upload, untyped, decimal_mark=record["spelling"]["usual_decimal"])
    lengths = accumulate(len(f"    {sql} as `{further_names[header]}`,\n") for header, sql in typed.sql.items())
    left_out = [header for header, length in zip(typed.sql, lengths, strict=True) if length > staging.MOST_CHARACTERS]
    further_names = {header: name for header, name in further_names.items() if header not in left_out}
    notes = [f"The staging model has no room for {listed(left_out, 3)}. They are stored."] if left_out else []
    further = {
        name: typed.sql.get(header) or _as_stored(stored[header], chosen.kinds[header])
        for header, name in further_names.items()
    }
    all_names, measures = in_roles | further_names, {}
    for measure in chosen.measures:
        if measure.column in all_names:
            measures[measure.name] = all_names[measure.column]
            continue
        [name] = staging.column_names([measure.name], taken=[*taken, *categories.values(), *further]).values()
        further[name] = measure.sql(stored)
        measures[measure.name] = name
    return EventColumns(
        key=key,
        product_key=product_key,
        categories=categories,
        further=further,
        measures=measures,
        names=all_names,
        casts={header: cast for header, cast in typed.casts.items() if header in all_names},
        notes=[*typed.notes, *notes],
    )


def _unreserved(header: str) -> str:
    return f"by {header}" if staging.RESERVED.fullmatch(names.plain(header)) else header


def _as_stored(column: str, kind: str) -> str:
    return f"cast({SPARK.name(column)} as boolean)" if kind == "flag" else SPARK.name(column)
