"""Whether a later export is like the earlier ones, in the columns that features use."""

import math
from collections.abc import Iterator

from lookback.errors import LookbackError
from lookback.loading.exports import Export, Exports

FEWEST_VALUES = 3
FEWEST_MISSING_VALUES = 5
LEAST_CHANGE_OF_SCALE = 8  # a slipped decimal mark is 10 or more, and a season seldom over 3
STANDARD_ERRORS = 4
LEAST_RESPELT_SHARE = 0.1

Difference = tuple[int, str]  # an export's number, and how it differs


def require_alike(exports: Exports) -> None:
    checks = (
        (_blanks, exports.typed("id", "decimal", "string")),
        (_scale, exports.typed("decimal")),
        (_respelt_ids, exports.typed("id")),
        (_other_kind_of_id, exports.typed("id")),
    )
    for check, columns in checks:
        for column in columns:
            for number, reason in check(exports, column):
                raise refusal(exports.named(number), reason)


def refusal(export: Export, reason: str) -> LookbackError:
    return LookbackError(
        f"{export.name} is unlike the earlier files: {reason}. Nothing was loaded. "
        "Export it as they were, or pass --force if it is right as it is."
    )


def _beside_earlier(exports: Exports, **totals: str) -> Iterator[tuple[int, dict[str, float], dict[str, float]]]:
    """Each later export's number, these aggregates of its rows, and their sums over the exports before it."""
    select = ", ".join(f"coalesce({aggregate}, 0)" for aggregate in totals.values())
    found = exports.connection.execute(f"select __export, {select} from exported group by 1 order by 1").fetchall()
    earlier = dict.fromkeys(totals, 0.0)
    for place, (number, *values) in enumerate(found):
        own = dict(zip(totals, values, strict=True))
        if place:
            yield number, own, earlier
        earlier = {name: earlier[name] + own[name] for name in totals}


def _blanks(exports: Exports, column: str) -> Iterator[Difference]:
    for number, own, earlier in _beside_earlier(exports, rows="count(*)", filled=f"count({column})"):
        usual, now = earlier["filled"] / earlier["rows"], own["filled"] / own["rows"]
        missing = (usual - now) * own["rows"]
        nearly_all_gone = usual >= 0.2 and now <= usual / 10
        partly_gone = usual == 1 and now <= 0.75
        if (usual == 1 and now == 0) or (missing >= FEWEST_MISSING_VALUES and (nearly_all_gone or partly_gone)):
            header = exports.headers[column]
            yield number, f"{header!r} is blank in {1 - now:.0%} of its rows, and was in {1 - usual:.0%} of theirs"


def _scale(exports: Exports, column: str) -> Iterator[Difference]:
    """Amounts are compared as logarithms, in which a change of unit is a shift and one large order counts little."""
    size = f"ln(abs(nullif({column}, 0)::double))"
    totals = {"count": f"count({size})", "sum": f"sum({size})", "squares": f"sum({size} ** 2)"}
    for number, own, earlier in _beside_earlier(exports, **totals):
        if min(own["count"], earlier["count"]) < FEWEST_VALUES:
            continue
        usual, now = earlier["sum"] / earlier["count"], own["sum"] / own["count"]
        variance = max(earlier["squares"] / earlier["count"] - usual**2, 0)
        standard_error = math.sqrt(variance * (1 / own["count"] + 1 / earlier["count"]))
        if abs(now - usual) > max(math.log(LEAST_CHANGE_OF_SCALE), STANDARD_ERRORS * standard_error):
            typical = f"{math.exp(now):,.2f} in it and {math.exp(usual):,.2f} in them"
            yield number, f"a typical value of {exports.headers[column]!r} is {typical}, as in another unit"


def _distinct_ids(exports: Exports, column: str) -> str:
    """Stored rows of the year before the files are enough to show how ids were spelt."""
    recent = f"{exports.time} >= (select min({exports.time}) from usable) - interval 1 year"
    return f"select distinct __export, {column} as id from exported where {column} is not null and {recent}"


def _respelt_ids(exports: Exports, column: str) -> Iterator[Difference]:
    """A new id that is an earlier one but for its leading zeros, its case or its punctuation."""
    found = exports.connection.execute(
        rf"""with ids as (
            select *, regexp_replace(lower(id), '^([\pL\pP\pZ]*)0+|[\pP\pZ]', '\1', 'g') as unpadded,
                regexp_replace(unpadded, '^[\pP\pZ]+', '') as core
            from ({_distinct_ids(exports, column)})
        ),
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
    """Addresses in place of numbers, or a new prefix: no id has the make-up of any earlier one."""
    make_up = r"(regexp_matches(id, '\pL'), regexp_extract(id, '@|^\pP'))"
    found = exports.connection.execute(
        f"""select __export, list(distinct {make_up}), count(*), min(id)
        from ({_distinct_ids(exports, column)}) group by 1 order by 1"""
    ).fetchall()
    seen: set[tuple[bool, str]] = set()
    for number, make_ups, count, example in found:
        if seen and count >= FEWEST_VALUES and seen.isdisjoint(make_ups):
            earlier = found[0][3]
            yield number, f"its ids in {exports.headers[column]!r} are like {example[:60]!r}, not {earlier[:60]!r}"
        seen.update(make_ups)
