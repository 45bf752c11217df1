"""SQL for a column of dates or times. DuckDB reads ISO times and bare numbers, and `dates` reads all the rest."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from duckdb import DuckDBPyConnection
from duckdb.func import FunctionNullHandling, PythonUDFType

from lookback.errors import LookbackError
from lookback.loading.values import columns, dates
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import DUCKDB

ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
ISO_WITH_OFFSET = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)? ?(Z|[-+](0\d|1[0-4])(:?[0-5]\d)?)"
BARE_NUMBER = r"\d+([.,]\d+)?"
COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
COMPACT_WITH_SHORT_YEAR = {10: "%y%m%d%H%M", 12: "%y%m%d%H%M%S"}
# By the number of digits before the point, an epoch counts seconds, milliseconds, microseconds or nanoseconds.
MICROSECONDS_PER_TICK = {9: "1000000", 10: "1000000", 12: "1000", 13: "1000", 16: "1", 19: "0.001"}
SERIAL_DAY = r"[345]\d{4}([.,]\d+)?"  # 1982 to 2064, which leaves out days counted from 1960 or 1970
SERIAL_DAY_OF_1970 = 25569
FIRST_AND_LAST = "timestamptz '0001-01-01' and timestamptz '9999-12-31 23:59:59.999999'"
SAMPLE_ROWS = 10_000
ENOUGH_TO_RULE_OUT_CHANCE = 20


@dataclass(frozen=True)
class Instants:
    sql: str  # null for a value that cannot be read
    date_order: str | None


def read(
    connection: DuckDBPyConnection, headers: Sequence[str], *, kind: str, spelling: Spelling, table: str = "file"
) -> Instants:
    """`headers` is one column of the SQL type `kind`, or a date's column followed by those of its time and zone.

    A time without an offset is in the spelling's zone, which must be the connection's too.
    """
    zone = None if spelling.times_in_utc else spelling.timezone
    column = DUCKDB.name(headers[0])
    if len(headers) == 1 and kind.startswith(("TIMESTAMP", "DATE")):
        moment = column if kind.endswith("TIME ZONE") else _local(f"cast({column} as timestamp)", zone)
        return Instants(f"if({moment} between {FIRST_AND_LAST}, {moment}, null)", spelling.usual_date_order)
    verbatim, value = f"cast({column} as varchar)", columns.filled(headers[0])
    if len(headers) > 1:
        day = rf"regexp_replace({value}, '[ T]00:00:00$', '')"  # as a workbook or Parquet may hold a date
        verbatim = value = f"{day} || ' ' || concat_ws(' ', {', '.join(map(columns.filled, headers[1:]))})"

    # One example of each day and zone shows the order of the dates, and any zone that is in doubt.
    found = connection.execute(
        f"""select min({value}) from {table}
        where not regexp_full_match({verbatim}, '{ISO}|{ISO_WITH_OFFSET}|{BARE_NUMBER}')
        group by regexp_replace({value}, '{dates.CLOCK}', ':')"""
    ).fetchall()
    examples = [example for (example,) in found if example]
    order = spelling.date_order or dates.order_of(examples, headers[0], spelling.usual_date_order)
    for example in examples:
        dates.iso(example, order, spelling.timezone)

    iso = f"{_register(connection, order, spelling.timezone)}({value})" if examples else "null"
    spelt_out = f"try_cast({iso} as timestamptz)" if zone else _local(f"try_cast({iso} as timestamp)", None)
    numbers = _bare_numbers(connection, value, header=headers[0], table=table, zone=zone)
    sql = rf"""case
        when regexp_full_match({verbatim}, '{ISO}') then {_local(f"try_cast({verbatim} as timestamp)", zone)}
        when regexp_full_match({verbatim}, '\d{{13}}(\.0)?')
            then make_timestamptz(1000 * cast(left({verbatim}, 13) as bigint))
        when regexp_full_match({verbatim}, '{ISO_WITH_OFFSET}')
            then try_cast(regexp_replace({verbatim}, ' ([-+Z])', '\1') as timestamptz)
        when regexp_full_match({value}, '{BARE_NUMBER}') then {numbers}
        else {spelt_out}
    end"""
    return Instants(sql, order)


def _local(naive: str, zone: str | None) -> str:
    return f"cast({naive} as timestamptz)" if zone else f"make_timestamptz(epoch_us({naive}))"  # which is far quicker


def _register(connection: DuckDBPyConnection, order: str | None, home: str | None) -> str:
    """Make `dates.iso` a function of the connection, and return its name."""
    import pyarrow as pa

    iso = lru_cache(maxsize=2**16)(lambda text: dates.iso(text, order, home) if text else None)

    def isos(texts: pa.ChunkedArray) -> pa.Array:
        return pa.array(map(iso, texts.to_pylist()), pa.string())

    name = f"iso_{uuid.uuid4().hex}"
    connection.create_function(
        name, isos, [str], str, type=PythonUDFType.ARROW, null_handling=FunctionNullHandling.SPECIAL
    )
    return name


def _bare_numbers(connection: DuckDBPyConnection, value: str, *, header: str, table: str, zone: str | None) -> str:
    """2020010317 is an hour of 2020 or a second of 2034, and 43833 a day or junk. The column's other values tell."""

    def compact(text: str, formats: dict[int, str]) -> str:
        cases = " ".join(f"when {digits} then try_strptime({text}, '{form}')" for digits, form in formats.items())
        return f"case length({text}) {cases} end"

    digits = rf"regexp_replace({value}, '[.,]0+$', '')"
    sample = f"select {digits} as digits from {table} where {value} is not null limit {SAMPLE_ROWS}"
    [(distinct, compacts, short_years, serials)] = connection.execute(
        f"""select count(*), count(*) filter (year({compact("digits", COMPACT)}) between 1900 and 2099),
            count({compact("digits", COMPACT_WITH_SHORT_YEAR)}), count(*) filter (digits similar to '{SERIAL_DAY}')
        from (select distinct digits from ({sample}))"""
    ).fetchall()
    number = f"try_cast(replace({value}, ',', '.') as decimal(28, 9))"
    if serials > distinct / 2:
        seconds = f"cast(round(({number} - {SERIAL_DAY_OF_1970}) * 86400) as bigint)"
        moment = _local(f"make_timestamp({seconds} * 1000000)", zone)
        return f"case when regexp_full_match({value}, '{SERIAL_DAY}') then {moment} end"
    if short_years == distinct >= ENOUGH_TO_RULE_OUT_CHANCE and compacts < 0.9 * distinct:
        raise LookbackError(f"The times in {header!r} may start with a year of two digits. Write them as 2020-12-31.")
    mostly_compact = compacts > distinct / 2
    formats = {length: form for length, form in COMPACT.items() if mostly_compact or length in (8, 14)}
    epochs = " ".join(
        f"when {length} then make_timestamptz(try_cast({number} * {microseconds} as bigint))"
        for length, microseconds in MICROSECONDS_PER_TICK.items()
        if length not in formats
    )
    whole_digits = rf"length(regexp_extract({value}, '^\d+'))"
    return f"case {whole_digits} {epochs} else {_local(compact(digits, formats), zone)} end"
