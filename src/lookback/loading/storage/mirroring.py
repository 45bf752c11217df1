"""Making stored rows equal to those that a database or a lake table has now. Only the rows that differ are written."""

from dataclasses import replace

from lookback.loading import raw
from lookback.loading.feeds.fetch import Covers, Fetch
from lookback.loading.storage import likeness, overlap, storing
from lookback.loading.storage.exports import Exports
from lookback.loading.storage.stored import Stored
from lookback.warehouse.sql import DUCKDB


def mirror(upload: raw.Upload, draft: raw.Draft, stored: Stored, fetch: Fetch, *, force: bool) -> raw.Draft:
    """Write the stored table as the draft's, with the fetched rows in place of those that they cover."""
    exports = Exports.open(upload, draft, stored)
    if exports.key:
        overlap.require_key(exports)
    if not force:
        likeness.require_alike(exports)

    fetched, covered = _sides(exports, stored, fetch)
    connection = upload.connection
    connection.execute(
        f"""create view sides as
        (select *, -1 as __sign from ({covered})) union all by name
        (select * exclude (__export, __row), 1 as __sign from ({fetched}))"""
    )
    columns = list(map(DUCKDB.name, connection.sql("select * exclude (__row, __sign) from sides").columns))
    same = " and ".join(f"sides.{column} is not distinct from differing.{column}" for column in columns)
    # Equal rows are told apart only by their number, so `__surplus` is how many more of them were fetched.
    connection.execute(
        f"""create table differing as
        select {", ".join(columns)}, sum(__sign)::bigint as __surplus, row_number() over () as __content
        from sides group by {", ".join(columns)} having sum(__sign) != 0;
        create or replace view typed as
        select {", ".join(columns)} from (select *, unnest(range(__surplus)) from differing where __surplus > 0);
        create table replaced as
        select __row, sides.{stored.time} from sides join differing on {same}
        where __sign = -1 and __surplus < 0
        qualify row_number() over (partition by __content order by __row) <= -__surplus"""
    )
    storing.extend(stored, draft.folder, draft.record, distinct_events=False, keeps_unusable=not fetch.is_whole)
    [(written, replaced)] = connection.execute("select (select count(*) from typed), count(*) from replaced").fetchall()

    notes = [f"Of {draft.rows:,} fetched rows, {written:,} are new or changed. {replaced:,} stored rows gave way."]
    rows = stored.manifest.rows + written - replaced
    if fetch.is_whole and rows > draft.rows:
        notes.append(f"{rows - draft.rows:,} stored rows are no longer there. --full-refresh removes them.")
    return replace(draft, rows=rows, notes=(*notes, *draft.notes))


def _sides(exports: Exports, stored: Stored, fetch: Fetch) -> tuple[str, str]:
    """Queries for the fetched rows that count, and for the stored rows that they cover."""
    if fetch.covers is Covers.EVERYTHING:
        return "from usable", stored.rows(stored.manifest.files)
    if fetch.covers is Covers.KEYS:
        near = stored.rows(stored.files_with_keys_of("usable"))
        return "from usable", f"from ({near}) semi join usable using ({', '.join(exports.key)})"
    opens = exports.series[-1].first
    if fetch.since:
        [(opens,)] = exports.connection.execute(f"select epoch_us(date '{fetch.since}')").fetchall()
    fetched = f"from usable where {stored.time} >= make_timestamptz({opens})"
    return fetched, stored.rows_between(opens, max(opens, stored.last))
