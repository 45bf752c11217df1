"""Whether a later export is like the earlier ones, in the columns that features use."""

import math
from collections.abc import Iterator

from lookback.errors import LookbackError
from lookback.loading.storage import summaries
from lookback.loading.storage.exports import STORED, Export, Exports
from lookback.warehouse.sql import DUCKDB

FEWEST_VALUES = 3
FEWEST_MISSING_VALUES = 5
LEAST_CHANGE_OF_SCALE = 8  # a slipped decimal mark is 10 or more, and a season seldom over 3
STANDARD_ERRORS = 4
LEAST_RESPELT_SHARE = 0.1
SAMPLE_ROWS = 1000
# An id without its leading zeros, its case and its punctuation. A plain number is its own core.
CORE = rf"""case when {summaries.is_plain_number("id")} then id
    else regexp_replace(regexp_replace(lower(id), '^([\pL\pP\pZ]*)0+|[\pP\pZ]', '\1', 'g'), '^[\pP\pZ]+', '') end"""

Difference = tuple[int, str]  # an export's number, and how it differs


def require_alike(exports: Exports) -> None:
    checks = (
        (_blanks, ("id", "decimal", "string")),
        (_scale, ("decimal",)),
        (_respelt_ids, ("id",)),
        (_other_kind_of_id, ("id",)),
    )
    for check, kinds in checks:
        for column in summaries.typed_columns(exports.record, *kinds):
            for number, reason in check(exports, column):
                raise refusal(exports.named(number), reason)


def refusal(export: Export, reason: str) -> LookbackError:
    return LookbackError(
        f"{export.name} is unlike the earlier files: {reason}. Nothing was loaded. "
        "Export it as they were, or pass --force if it is right as it is."
    )


def _beside_earlier(exports: Exports, column: str) -> Iterator[tuple[int, dict[str, float], dict[str, float]]]:
    """Each later export's number, its totals of this column, and their sums over the exports before it."""
    totals = summaries.totals(exports.record, column)
    select = f"select __export, {', '.join(totals.values())} from usable group by 1 order by 1"
    found = exports.connection.execute(select).fetchall()
    if exports.stored:
        found.insert(0, (STORED, *map(exports.stored.totals(column).get, totals)))
    earlier = dict.fromkeys(totals, 0.0)
    for place, (number, *values) in enumerate(found):
        own = dict(zip(totals, values, strict=True))
        if place:
            yield number, own, earlier
        earlier = {name: earlier[name] + own[name] for name in totals}


def _blanks(exports: Exports, column: str) -> Iterator[Difference]:
    for number, own, earlier in _beside_earlier(exports, column):
        usual, now = earlier["filled"] / earlier["rows"], own["filled"] / own["rows"]
        missing = (usual - now) * own["rows"]
        nearly_all_gone = usual >= 0.2 and now <= usual / 10
        partly_gone = usual == 1 and now <= 0.75
        if (usual == 1 and now == 0) or (missing >= FEWEST_MISSING_VALUES and (nearly_all_gone or partly_gone)):
            header = exports.headers[column]
            yield number, f"{header!r} is blank in {1 - now:.0%} of its rows, and was in {1 - usual:.0%} of theirs"


def _scale(exports: Exports, column: str) -> Iterator[Difference]:
    """Amounts are compared as logarithms, in which a change of unit is a shift and one large order counts little."""
    for number, own, earlier in _beside_earlier(exports, column):
        if min(own["count"], earlier["count"]) < FEWEST_VALUES:
            continue
        usual, now = earlier["sum"] / earlier["count"], own["sum"] / own["count"]
        variance = max(earlier["squares"] / earlier["count"] - usual**2, 0)
        standard_error = math.sqrt(variance * (1 / own["count"] + 1 / earlier["count"]))
        if abs(now - usual) > max(math.log(LEAST_CHANGE_OF_SCALE), STANDARD_ERRORS * standard_error):
            typical = f"{math.exp(now):,.2f} in it and {math.exp(usual):,.2f} in them"
            yield (
                number,
                f"a typical value of {exports.headers[column]!r} is {typical}, as in another unit",
            )


def _distinct_ids(exports: Exports, column: str, *, sample: bool = False) -> str:
    """Stored rows of the year before the files are enough to show how ids were spelt."""
    filled = f"{DUCKDB.name(column)} is not null"
    ids = f"select distinct __export, {DUCKDB.name(column)} as id from usable where {filled}"
    if not exports.stored:
        return ids
    first = min(export.first for export in exports.series[1:])
    [(opens,)] = exports.connection.execute(f"select epoch_us(make_timestamptz({first}) - interval 1 year)").fetchall()
    recent = f"from ({exports.stored.rows_between(opens, exports.stored.last)}) where {filled}"
    limit = f"limit {SAMPLE_ROWS}" if sample else ""
    return f"{ids} union all select distinct {STORED}, {DUCKDB.name(column)} from ({recent} {limit})"


def _any_two_spellings(exports: Exports, column: str) -> bool:
    """Whether an id of the files has the same core as another id. That is rare, and quick to rule out."""
    if not exports.stored or all(file.plain_ids.get(column) for file in exports.stored.manifest.files):
        all_plain = f"select {summaries.all_plain_numbers(column)} from usable"
        if exports.connection.execute(all_plain).fetchall()[0][0]:
            return False
    new = f"select distinct {DUCKDB.name(column)} as id from usable"
    return bool(
        exports.connection.execute(
            f"""select 1 from (select id, {CORE} as core from ({_distinct_ids(exports, column)})) as ids
            join (select id, {CORE} as core from ({new})) as new on ids.core = new.core and ids.id != new.id limit 1"""
        ).fetchall()
    )


def _respelt_ids(exports: Exports, column: str) -> Iterator[Difference]:
    """A new id that is an earlier one but for its leading zeros, its case or its punctuation."""
    if not _any_two_spellings(exports, column):
        return
    found = exports.connection.execute(
        f"""with ids as (select *, {CORE} as core from ({_distinct_ids(exports, column)})),
        traced as (
            select *, min(__export) over (partition by id) < __export as known,
                min(__export) over by_core < __export as recognized,
                first(id) over (by_core order by __export, id) as earlier_id
            from ids
            window by_core as (partition by core)
        )
        select
            __export,
            count(*) filter (recognized),
            count(*) filter (recognized and not known),
            count(*) filter (recognized and not known and replace(id, '0', '') = replace(earlier_id, '0', '')),
            min((id, earlier_id)) filter (recognized and not known),
            1 - count(distinct core) / count(*)
        from traced group by 1 order by 1"""
    ).fetchall()
    # Where 007 and 7 stand in one export, they are different customers of this source.
    usual_share = 0.0
    for number, recognized, respelt, zeros, example, own_share in found:
        share = respelt / max(recognized, 1)
        if (zeros or share >= LEAST_RESPELT_SHARE) and share > 10 * usual_share:
            how = "have lost or gained leading zeros" if zeros else "are spelt another way"
            header = exports.headers[column]
            yield number, f"{respelt:,} ids in {header!r} {how}, such as {example[0][:60]!r} for {example[1][:60]!r}"
        usual_share = max(usual_share, own_share)


def _other_kind_of_id(exports: Exports, column: str) -> Iterator[Difference]:
    """Addresses in place of numbers, or a new prefix: no id has the pattern of any earlier one."""
    if any(_unseen_patterns(exports, _distinct_ids(exports, column, sample=True))):
        for number, example, earlier in _unseen_patterns(exports, _distinct_ids(exports, column)):
            header = exports.headers[column]
            yield number, f"its ids in {header!r} are like {example[:60]!r}, not {earlier[:60]!r}"


def _unseen_patterns(exports: Exports, ids: str) -> Iterator[tuple[int, str, str]]:
    """The number of each export that has no others, with one of its ids and one of the first export's."""
    pattern = r"(regexp_matches(id, '\pL'), regexp_extract(id, '@|^\pP'))"
    found = exports.connection.execute(
        f"select __export, list(distinct {pattern}), count(*), min(id) from ({ids}) group by 1 order by 1"
    ).fetchall()
    seen: set[tuple[bool, str]] = set()
    for number, patterns, count, example in found:
        if seen and count >= FEWEST_VALUES and seen.isdisjoint(patterns):
            yield number, example, found[0][3]
        seen.update(patterns)
