"""Whether a row was loaded before.

With a row key, that is a row of the same key. Without one, it is a row with the same typed values in the columns that
features use. Equal rows of one export are different sales, so the second copy in a later export matches the second
copy in an earlier one.
"""

from dataclasses import dataclass, replace

from lookback.errors import LookbackError
from lookback.loading import raw
from lookback.loading.storage import likeness, storing, summaries
from lookback.loading.storage.exports import DAY, MINUTE, STORED, Export, Exports
from lookback.loading.storage.stored import Stored
from lookback.warehouse.sql import DUCKDB

# Rows that are equal by chance are few, and lie among others that are not. A period that was exported again is whole.
FEWEST_EVENTS_OF_A_PERIOD = 5
LEAST_SHARE_OF_A_PERIOD = 0.9
FEWEST_ROWS_OF_A_PATTERN = 20
FEWEST_ALTERED_ROWS = 3
CURE = (
    "Cut the overlap out, or add the source again with --row-key, so that a later row replaces an earlier one. "
    "If they are all new events, pass --keep-repeats."
)


@dataclass(frozen=True)
class Overrides:
    """What the user says of files that would otherwise be refused."""

    keep_repeats: bool = False  # rows that equal earlier ones are new events
    force: bool = False  # a file that is unlike the earlier ones is right as it is


NO_OVERRIDES = Overrides()


def merge(
    upload: raw.Upload, draft: raw.Draft, overrides: Overrides = NO_OVERRIDES, stored: Stored | None = None
) -> raw.Draft:
    """Write the stored rows and the upload's, each once, as the draft's table. `typed` gets those that are new."""
    exports = Exports.open(upload, draft, stored)
    connection = exports.connection
    if exports.key:
        require_key(exports)
    if len(exports.series) > 1 and not overrides.force:
        likeness.require_alike(exports)

    # Each row that stands in several exports, with a number that its versions share.
    connection.execute("create table versions (__export integer, __row bigint, __group bigint)")
    if len(exports.series) > 1 and exports.key:
        _match_by_key(exports)
        if not overrides.force:
            _require_nothing_erased(exports)
    elif len(exports.series) > 1 and not overrides.keep_repeats:
        _match_by_values(exports)

    [(repeated,)] = connection.execute("select count(*) - count(distinct __group) from versions").fetchall()
    _settle_versions(exports)
    distinct_events = _stay_distinct_events(exports)
    if stored:
        storing.extend(stored, draft.folder, draft.record, distinct_events=distinct_events)
    else:
        storing.create(connection, draft.folder, draft.record, "from typed", distinct_events=distinct_events)
    notes = [f"{repeated:,} rows were in an earlier export too, and count once."] if repeated else []
    rows = sum(export.rows for export in exports.series) - repeated
    return replace(draft, rows=rows, notes=(*notes, *draft.notes))


def _settle_versions(exports: Exports) -> None:
    """Make the view `typed`, of the rows to be stored, and the table `replaced`, of the stored rows that give way.

    A row has the values of its last export, and keeps those of columns that the later ones lack. If that leaves it as
    it is stored, it is in neither.
    """
    connection = exports.connection
    single = f"select * exclude (__export, __row) from (from exported where __export != {STORED})"
    if not connection.execute("from versions limit 1").fetchall():
        connection.execute(f"create or replace view typed as {single}")
        connection.execute(f"create table replaced as select __row, {exports.time} from usable limit 0")
        return
    columns, latest = list(map(DUCKDB.name, connection.sql(single).columns)), []
    for column in columns:
        having = [export.number for export in exports.series if column in export.columns]
        latest.append(f"arg_max_null({column}, __export) filter (list_contains({having}, __export)) as {column}")
    same = " and ".join(f"latest.{column} is not distinct from matched.{column}" for column in columns)
    connection.execute(
        f"""create table matched as from exported join versions using (__export, __row);
        create table latest as select __group, {", ".join(latest)} from matched group by __group;
        create table unchanged as
        select __group, min(__row) as __row from latest join matched using (__group)
        where __export = {STORED} and {same} group by __group;
        create table replaced as
        select __row, {exports.time} from matched anti join unchanged using (__row) where __export = {STORED};
        create or replace view typed as {single} anti join versions using (__export, __row)
        union all select * exclude (__group) from latest anti join unchanged using (__group)"""
    )


def _stay_distinct_events(exports: Exports) -> bool:
    """Whether no two rows of the table will share their ids and time."""
    if "files" not in exports.record or (exports.stored and not exports.stored.manifest.distinct_events):
        return False
    rows = "from typed"
    if exports.stored:
        rows += f" union all by name from exported anti join replaced using (__row) where __export = {STORED}"
    return summaries.are_distinct_events(exports.connection, exports.record, rows)


def require_key(exports: Exports) -> None:
    key, blank = ", ".join(exports.key), " or ".join(f"{column} is null" for column in exports.key)
    # Counting hashes takes far less time and memory than grouping the keys, which is needed only to name a fault.
    count = f"select count(*) = count(distinct hash(__export, {key})) filter (not ({blank})) from usable"
    if exports.connection.execute(count).fetchall()[0][0]:
        return
    faulty = exports.connection.execute(
        f"""select __export, concat_ws(', ', {key}), count(*) from usable
        group by __export, {key} having count(*) > 1 or {blank} order by 1, 2 limit 1"""
    ).fetchall()
    for number, value, rows in faulty:
        fault = f"{value[:80]!r} is on {rows} rows" if rows > 1 and value else "it is blank on a row"
        raise LookbackError(
            f"That is no row key: in {exports.named(number).name}, {fault}. A key tells all rows of a file apart. "
            "Name more columns with --row-key, or leave it out."
        )


def _match_by_key(exports: Exports) -> None:
    key = ", ".join(exports.key)
    exports.connection.execute(
        f"""insert into versions
        select __export, __row, dense_rank() over (order by {key})
        from exported semi join usable using ({key})
        qualify count(*) over (partition by {key}) > 1"""
    )


def _require_nothing_erased(exports: Exports) -> None:
    for name in summaries.typed_columns(exports.record, "id", "decimal"):
        column = DUCKDB.name(name)
        erasing = exports.connection.execute(
            f"""select __export, count(*) from (
                select __export from exported join versions using (__export, __row)
                qualify {column} is null and lag({column}) over (partition by __group order by __export) is not null
            ) group by 1 order by 1 limit 1"""
        ).fetchall()
        for number, rows in erasing:
            reason = f"{rows:,} of its rows would replace a value of {exports.headers[name]!r} by a blank"
            raise likeness.refusal(exports.named(number), reason)


def _match_by_values(exports: Exports) -> None:
    if not (spans := _shared_spans(exports)):
        return
    _compare_rows(exports, spans)
    counts = exports.connection.execute(
        """select __export, count(*) filter (repeated), count(*) filter (altered), count(*) filter (altered or moved),
            count(*) filter (among_earlier)
        from compared group by 1 having bool_or(repeated or altered or moved) order by 1"""
    ).fetchall()
    for number, repeated, altered, altered_or_moved, among_earlier in counts:
        export = exports.named(number)
        mostly_altered = altered_or_moved >= max(FEWEST_ALTERED_ROWS, among_earlier / 2)
        if mostly_altered or (altered and (repeated or _one_row_for_each_event(exports, export))):
            raise LookbackError(
                f"{altered_or_moved:,} of the {export.rows:,} rows of {export.name} have the ids of earlier rows, and "
                f"differ only in their values or by hours, so the exports seem to overlap. Nothing was loaded. {CURE}"
            )
        if 0 < repeated < export.rows and not (
            _repeats_a_period(exports, export) or _one_row_for_each_event(exports, export)
        ):
            raise LookbackError(
                f"{repeated:,} of the {export.rows:,} rows of {export.name} equal earlier rows. That could be an "
                f"overlap of the exports or a second sale, so nothing was loaded. {CURE}"
            )
    exports.connection.execute(
        """insert into versions
        select __export, __row, dense_rank() over (order by content, copy) from compared
        where first_export < last_export"""
    )


def _shared_spans(exports: Exports) -> list[dict[str, int]]:
    """For each export that reaches into the span of those before it, where it does."""
    spans, first, last = [], exports.series[0].first, exports.series[0].last
    for export in exports.series[1:]:
        if (opens := max(first, export.first)) <= (closes := min(last, export.last)):
            spans.append({"number": export.number, "opens": opens, "closes": closes})
        first, last = min(first, export.first), max(last, export.last)
    return spans


def _compare_rows(exports: Exports, spans: list[dict[str, int]]) -> None:
    """Make the table `compared`, of the files' rows within a day of these spans, and the stored ones like them.

    A row is `repeated` if an earlier export has it. Otherwise it is `altered` if one has its ids and time with other
    values, and `moved` if one has its ids and values a little earlier or later, as when seconds or a zone were lost.
    """
    listed = ", ".join("({number}, {opens}, {closes})".format(**span) for span in spans)
    exports.connection.execute("create table spans (number integer, opens bigint, closes bigint)")
    exports.connection.execute(f"insert into spans values {listed}")
    shared_from = min(span["opens"] for span in spans) - DAY  # spares reading the rows before

    ids, values = exports.typed("id"), exports.typed("decimal", "string", "date", "flag", "label")
    known = " or ".join(f"{column} is not null" for column in ids) or "false"
    # One customer's bare events are often hours apart. The same order or amount seldom is.
    slack = (DAY if len(ids) > 1 or exports.typed("decimal") else MINUTE) - 1
    exports.connection.execute(
        f"""create table compared as
        with near as (
            select __export, __row, epoch_us({exports.time}) as instant, {known} as known,
                {summaries.event(exports.record)} as event,
                row({", ".join([exports.time, *ids, *values])}) as content,
                hash({", ".join(["0", *ids, *values])}) as timeless
            from (from exported where {exports.time} >= make_timestamptz({shared_from}))
            semi join spans on epoch_us({exports.time}) between opens - {DAY} and closes + {DAY}
        ),
        -- One late row makes a long span, whose other stored rows are of no account.
        related as (
            from near
            where __export != {STORED}
                or timeless in (select timeless from near where __export != {STORED})
                or event in (select event from near where __export != {STORED})
        ),
        numbered as (
            select *, row_number() over (partition by __export, content order by __row) as copy from related
        ),
        matched as (
            select *, min(__export) over same as first_export, max(__export) over same as last_export
            from numbered
            window same as (partition by content, copy)
        )
        select
            matched.*,
            coalesce(instant between opens and closes, false) as among_earlier,
            first_export < __export as repeated,
            known and not repeated and min(last_export) over (partition by event) < __export as altered,
            known and not repeated and among_earlier and min(last_export) over nearby < __export as moved
        from matched left join spans on number = __export
        window nearby as (
            partition by timeless order by instant range between {slack} preceding and {slack} following
        )"""
    )


def _one_row_for_each_event(exports: Exports, export: Export) -> bool:
    """Whether no export up to this one has two rows with the same ids and time. Then those say which row it is."""
    if exports.stored and not exports.stored.manifest.distinct_events:
        return False
    [(are_distinct,)] = exports.connection.execute(
        f"""select count(*) = count(distinct (__export, {summaries.event(exports.record)}))
        from usable where __export <= {export.number}"""
    ).fetchall()
    earlier_rows = sum(earlier.rows for earlier in exports.series if earlier.number < export.number)
    return are_distinct and earlier_rows >= FEWEST_ROWS_OF_A_PATTERN


def _repeats_a_period(exports: Exports, export: Export) -> bool:
    [(events, repeated, earlier)] = exports.connection.execute(
        f"""with period as (
            select min(instant) as opens, max(instant) as closes, count(distinct event) as events, count(*) as repeated
            from compared where __export = {export.number} and repeated
        ),
        earlier as (
            select epoch_us({exports.time}) as instant from exported where __export = {STORED} union all
            select instant from compared where __export > {STORED} and __export < {export.number} and not repeated
        )
        select events, period.repeated, count(*)
        from period join earlier on instant between opens and closes
        group by all"""
    ).fetchall()
    return events >= FEWEST_EVENTS_OF_A_PERIOD and repeated >= LEAST_SHARE_OF_A_PERIOD * earlier
