"""Any spelling gives the clean result or a message, never another value. A null becomes an unusable row's message."""

import csv
import io
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal, get_territory_currencies
from hypothesis import given, settings
from hypothesis import strategies as st

from lookback.errors import LookbackError
from lookback.loading import where, where_sql
from lookback.loading.formats import reading
from lookback.loading.values import columns, decimals, instants
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import DUCKDB, SPARK

quick = settings(max_examples=40)


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        connection.execute("set timezone = 'UTC'")
        yield connection


def as_file(database, texts):
    database.register("file", pa.table({"value": pa.array(texts, pa.string())}))


def values(database, sql):
    return [value for (value,) in database.execute(f"select {sql} from file").fetchall()]


DAYS = ["%Y-%m-%d", "%Y/%-m/%-d", "%Y%m%d", "%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%m-%d-%y", "%d/%m/%y", "%d-%b-%y"]
DAYS += ["%B %-d, %Y", "%a, %d %b %Y", "%A %B %d %Y", "%b %d %y", "%Y %b %d", "%d%b%Y"]
CLOCKS = ["T%H:%M:%S", " %H:%M:%S.%f", ", %-H:%M:%S", " %I:%M:%S %p", " %-I:%M:%S%P", "\u202f%-I:%M:%S\u202f%p"]
ZONES = {
    "": UTC,
    " Z": UTC,
    " %z": timezone(timedelta(hours=-3, minutes=-30)),
    "%z": timezone(timedelta(hours=9)),
    " GMT+2": timezone(timedelta(hours=2)),
    " %Z": ZoneInfo("America/Los_Angeles"),
    " %z %Z": ZoneInfo("Europe/Moscow"),
    " America/Phoenix": ZoneInfo("America/Phoenix"),
    " Kolkata": ZoneInfo("Asia/Kolkata"),
}
MOMENTS = st.integers(1_000_000_000, 1_890_000_000).map(lambda second: datetime.fromtimestamp(second, UTC))


def read_times(database, texts):
    as_file(database, texts)
    return values(database, instants.read(database, ["value"], kind="VARCHAR", spelling=Spelling()).sql)


@quick
@given(st.lists(MOMENTS, min_size=1, max_size=8), *map(st.sampled_from, (DAYS, CLOCKS, list(ZONES))))
def test_times(database, moments, day, clock, zone):
    try:
        found = read_times(
            database, [moment.astimezone(ZONES[zone]).strftime(day + clock + zone) for moment in moments]
        )
    except LookbackError as error:
        found = moments if "two ways" in str(error) or "two digits" in str(error) else error
    assert found == moments


@quick
@given(MOMENTS, st.sampled_from(["en", "en_GB", "de", "fr", "es", "it", "nl", "pt", "pl", "ja", "sv"]), st.data())
def test_dates_of_other_countries(database, moment, locale, data):
    text = format_date(moment, data.draw(st.sampled_from(["short", "medium", "long", "full"])), locale)
    with suppress(LookbackError):
        assert read_times(database, [text])[0] in (moment.replace(hour=0, minute=0, second=0), None)


@quick
@given(st.lists(MOMENTS, min_size=1, max_size=8), st.sampled_from(["", ".0", "000", "000.0", "000000", "000000000"]))
def test_epochs(database, moments, finer):
    assert read_times(database, [f"{moment.timestamp():.0f}{finer}" for moment in moments]) == moments


@pytest.mark.parametrize("text", ["31 Feb 20", "Feb 2020", "Feb 3", "2020-13-01 1:00", "3 Feb 2020 13:00 PM", "17:21"])
def test_no_part_of_a_date_is_made_up(database, text):
    assert read_times(database, [text]) == [None]


@quick
@given(
    st.lists(st.integers(-(10**10), 10**10).map(lambda cents: Decimal(cents) / 100), min_size=1, max_size=6),
    st.sampled_from(["en_US", "en_IN", "de_DE", "de_CH", "fr_FR", "nl_NL", "pt_BR", "sv_SE", "da_DK", "pl_PL"]),
    st.sampled_from([None, "standard", "accounting"]),
)
def test_numbers(database, amounts, locale, form):
    currency = get_territory_currencies(locale[-2:])[0]
    texts = [
        format_currency(amount, currency, locale=locale, format_type=form)
        if form
        else format_decimal(amount, locale=locale)
        for amount in amounts
    ]
    as_file(database, texts)
    try:
        found = values(database, decimals.style(database, ["value"], mark=None, usual=None).sql("value"))
    except LookbackError as error:
        found = amounts if "two ways" in str(error) else error
    assert found == amounts


@quick
@given(st.integers(1, 10**19), st.sampled_from(["{}", " {} ", "{}.0", "{:.1f}", "{:.2E}", "{:.5E}"]))
def test_ids(database, number, form):
    as_file(database, [form.format(number)])
    assert values(database, columns.identifier("value"))[0] in (str(number), None)


WRITERS = [{}, {"quoting": csv.QUOTE_ALL}, {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"}, None]


@quick
@given(
    st.lists(st.text('ab1 ,;\t"\\\n', max_size=8), min_size=2, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(WRITERS),
    st.integers(0, 3),
)
def test_notes_never_cost_a_row(tmp_path_factory, notes, separator, writer, place):
    """A writer of None quotes nothing, and so can have no separator or line break in a cell."""
    clean = [[f"c{i}", f"2020-01-{i + 10}", f"{i}.5"] for i in range(len(notes))]
    table = [["who", "at", "total"], *clean]
    table = [[*row[:place], note, *row[place:]] for row, note in zip(table, ["note", *notes], strict=True)]
    out = io.StringIO()
    if writer is None:
        out.writelines(
            separator.join(" ".join(cell.replace(separator, "").split()) for cell in row) + "\n" for row in table
        )
    else:
        csv.writer(out, delimiter=separator, **writer).writerows(table)
    path = tmp_path_factory.mktemp("notes") / "file.csv"
    path.write_text(out.getvalue(), newline="")
    # An escaped quote at the end of a line or a cell can also be read as a backslash and a closing quote.
    is_ambiguous = any(f'\\"{end}' in out.getvalue() for end in ("\n", separator))
    with duckdb.connect() as connection, suppress(LookbackError) if is_ambiguous else nullcontext():
        reading.read(connection, [path], path.parent, Spelling())
        assert list(map(list, connection.execute('select who, "at", total from file').fetchall())) == clean


@quick
@given(st.text(st.characters(codec="utf-8", min_codepoint=1) | st.sampled_from("'\\{}%#$;-\n"), min_size=1))
def test_the_text_of_a_condition_stays_text(database, text):
    condition = where.parse(f"value = {DUCKDB.text(text)}", str, known={"value": "string"}, timezone=None)
    as_file(database, [text, text + "x"])
    assert values(database, where_sql.write(condition, DUCKDB, {"value": "value"})) == [True, False]
    assert not set(where_sql.write(condition, SPARK, {"value": "value"})) & set("{}$;\n")
