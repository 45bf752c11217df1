"""Sources that follow a real PostgreSQL, whose own rows are the oracle."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import quote

import pytest

import servers
from lookback.loading.feeds import connections
from lookback.loading.feeds.addresses import Login
from lookback.workspace import raw_changes, sources

COLUMNS = ("--entity", "who", "--time", "at", "--amount", "paid")
START = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def db(postgres, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", servers.PASSWORD)
    postgres.run(
        """drop schema public cascade; create schema public;
        create table orders (
            id serial primary key, who text, at timestamptz, paid numeric(8, 3), updated_at timestamptz
        );
        insert into orders (who, at, paid, updated_at)
        select 'c' || n % 20, at, 1 + n % 7 + 0.234, at
        from generate_series(0, 399) as n, lateral (select timestamptz '2020-01-01Z' + n * interval '6 h' as at) as t"""
    )
    return postgres


def add(desk, url, *options, columns=COLUMNS):
    return desk.run("add", url, "--name", "shop", "--replace", *columns, *options)


def load(desk, *options):
    return desk.run("load", "--into", "shop", *options)


def stored(desk):
    columns = desk.stored()
    return Counter(zip(columns["who"], columns["at"], columns["paid"], strict=True))


def current(db):
    return Counter(db.run("select who, at, paid from orders"))


def test_types_and_time_zones(desk, db):
    db.run(
        """create type mood as enum ('glad');
        create table "Odd ""one" as select
            17850::numeric as who, timestamp '2020-03-29 03:30' + n * interval '1 day' as at, 12.5::money as paid,
            timestamptz '2020-01-01 23:30-08' as seen, 'infinity'::date as until, 'NaN'::numeric(5, 1) as score,
            1 / 3.0 as third, 'x'::char(4) as padded, '10.0.0.1'::inet as address, 'glad'::mood as mood,
            array[1, 2] as list, '{"a": 1}'::jsonb as doc, '00000000-0000-0000-0000-00000000000a'::uuid as token
        from generate_series(0, 1) as n"""
    )
    add(desk, db.url, "--table", 'public."Odd ""one"', "--timezone", "Europe/Berlin").ok()
    assert {name: values[0] for name, values in desk.stored().items()} == {
        "who": "17850",
        "at": datetime(2020, 3, 29, 1, 30, tzinfo=UTC),
        "paid": Decimal("12.5"),
        "seen": "2020-01-02 08:30:00+01",
        "until": None,
        "score": None,
        "third": Decimal("0.333333333"),
        "padded": "x",
        "address": "10.0.0.1/32",
        "mood": "glad",
        "list": "{1,2}",
        "doc": '{"a": 1}',
        "token": "00000000-0000-0000-0000-00000000000a",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "sees_old_updates"),
    [
        (["--table", "orders"], True),
        (["--table", "orders", "--cursor", "at", "--look-back", "3d", "--timezone", "Pacific/Honolulu"], False),
        (["--table", "orders", "--cursor", "id", "--look-back", "30"], False),
        (["--query", "select who, at, paid from orders -- no key\n;", "--timezone", "Asia/Tokyo"], False),
    ],
)
def test_loads_follow_new_late_and_updated_rows_and_a_full_refresh_the_deleted(desk, db, options, sees_old_updates):
    add(desk, db.url, *options).ok()
    rng, now = random.Random(1), START + timedelta(100)
    for night in range(3):
        now += timedelta(1)
        times = [now - timedelta(minutes=rng.randrange(2000)) for _ in range(5)]
        times += [times[0]] + (
            [START + timedelta(rng.randrange(30))] if night == 1 else []
        )  # a twin, and a very late row
        for at in times:
            db.run("insert into orders (who, at, paid, updated_at) values ('c3', %s, 2.5, %s)", (at, now))
        [(recent,)] = db.run("select max(id) - 8 from orders")
        changed = [recent, *([rng.randrange(1, 300)] if sees_old_updates else [])]
        db.run(
            "update orders set paid = paid + 1, updated_at = %s where id = any(%s) and at > '2020-02-01Z'",
            (now, changed),
        )
        said = load(desk).ok().output
        assert stored(desk) == current(db)
        assert ("fetching all" in said) == (
            night == 1 and "--cursor id" not in " ".join(options) and not sees_old_updates
        )

    before = sources.raw_folder(desk.workspace, "shop")
    assert "nothing new" in load(desk).ok().output
    assert sources.raw_folder(desk.workspace, "shop") == before

    everything = current(db)
    db.run("delete from orders where id <= 10")
    assert "10 stored rows are no longer there" in load(desk).ok().output
    assert stored(desk) == everything
    db.run("update orders set who = null where id = 50")
    version = raw_changes.version(sources.raw_folder(desk.workspace, "shop"))
    assert "Removed 10 rows" in load(desk, "--full-refresh").ok().output
    assert stored(desk) == current(db)
    assert raw_changes.first_change(sources.raw_folder(desk.workspace, "shop"), version) == START


def test_a_date_in_the_future_and_rows_without_one_hold_no_load_up(desk, db):
    db.run("insert into orders (who, at, paid) values ('c1', '2999-01-01Z', 1), ('c1', null, 1), ('c2', null, 1)")
    add(desk, db.url, "--table", "orders", "--cursor", "at").ok()
    db.run("insert into orders (who, at, paid) values ('new', '2020-04-11Z', 3)")
    assert "fetching all" not in load(desk).ok().output
    assert "new" in desk.stored()["who"]


def test_rows_that_are_written_during_a_fetch_come_with_the_next(desk, db, monkeypatch):
    add(desk, db.url, "--table", "orders").ok()
    before, count = current(db), connections.Connection.count
    with closing(db.connect()) as slow, monkeypatch.context() as patch:
        slow.cursor().execute("insert into orders values (900, 'slow', '2020-04-09Z', 2, '2020-04-09Z')")

        def count_and_write(self, relation):
            rows = count(self, relation)
            db.run("insert into orders values (901, 'quick', '2020-04-10Z', 2, '2020-04-10Z')")
            slow.commit()
            return rows

        patch.setattr(connections.Connection, "count", count_and_write)
        load(desk).ok()
    assert stored(desk) == before
    assert "fetching all" not in load(desk).ok().output
    assert stored(desk) == current(db) != before


def test_a_connection_that_is_lost_midway_changes_nothing(desk, db):
    view = "create or replace view feed as select * from orders where id < 350 or {}"
    db.run(view.format("true"))
    add(desk, db.url, "--table", "feed", "--row-key", "id").ok()
    before = stored(desk)
    db.run(
        "insert into orders select -n, 'c1', '2020-04-10Z', 2, '2020-04-10Z' from generate_series(1, 400000) as n;"
        "insert into orders values (999, 'last', '2020-04-10Z', 2, '2020-04-10Z');"
        + view.format("case when id = 999 then pg_terminate_backend(pg_backend_pid()) else true end")
    )
    assert "Nothing was loaded from" in load(desk).refusal()
    assert stored(desk) == before
    assert not list(desk.workspace.data.glob(".scratch-*"))
    db.run("delete from orders where id < 0;" + view.format("true"))
    load(desk).ok()
    assert stored(desk) == current(db)


def test_the_password_reaches_no_file_and_no_message(desk, db, monkeypatch, tmp_path, capfd):
    monkeypatch.delenv("PGPASSWORD")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    escaped = quote(servers.PASSWORD, safe="")
    url = db.url.replace("analyst@", f"analyst:{escaped}@")
    said = [
        add(desk, f"{db.url}?password={escaped}", "--table", "orders").ok().output,
        add(desk, url, "--table", "orders").ok().output,
        add(desk, url, "--table", "absent").refusal(),
        add(desk, f"{url}?no_such=option", "--table", "orders").refusal(),
        add(desk, url.replace("@127.0.0.1", "x@127.0.0.1"), "--table", "orders").refusal(),
        add(desk, url, "--in-place").refusal(),
        desk.run("load", url).refusal(),
        load(desk, url).ok().output,
        desk.run("status", "--json").ok().output,
    ]
    assert "Set LOOKBACK_DATABASE_PASSWORD" in load(desk).refusal()
    with monkeypatch.context() as patch:
        patch.setenv("LOOKBACK_DATABASE_PASSWORD", servers.PASSWORD)
        load(desk).ok()
    (tmp_path / "pgpass").touch(0o600)
    (tmp_path / "pgpass").write_text(f"127.0.0.1:*:*:analyst:{servers.PASSWORD}")
    load(desk).ok()
    files = [path.read_bytes().decode("latin-1") for path in desk.folder.rglob("*") if path.is_file()]
    for text in (*said, *capfd.readouterr(), *files):
        assert escaped not in text
        assert servers.PASSWORD not in text


@pytest.mark.parametrize("password", ["plain", "a@b", "a/b?c", "x?sslmode=y", "a:b#c"])
def test_a_password_may_be_pasted_as_it_is(password):
    login = Login.of(f"postgresql+psycopg://me:{password}@host:1/db?sslmode=require&sslpassword=other")
    assert (login.public_url(), login.password) == ("postgresql://me@host:1/db?sslmode=require", password)


def test_refusals_lose_nothing(desk, db):
    add(desk, db.url, "--table", "orders").ok()
    before = current(db)
    for options, message in (
        ([], "either --table or --query"),
        (["--query", "select who, at, paid, updated_at from orders", "--cursor", "updated_at"], "would count twice"),
        (["--table", "orders", "--cursor", "who"], "has none"),
        (["--table", "orders", "--look-back", "soon"], "such as 3d"),
        (["--query", "select *, nextval('orders_id_seq') from orders"], "read-only"),
        (["--table", "orders; drop table orders"], "does not exist"),
    ):
        assert message in add(desk, db.url, *options).refusal()
    assert "no ADBC driver" in add(desk, "nosuchdb://127.0.0.1/x", "--table", "orders").refusal()
    assert "would undo these rows" in desk.load("who,at,paid\nc1,2020-04-11,3").refusal()
    db.run("update orders set paid = 100 * paid")
    assert "unlike the earlier" in load(desk, "--full-refresh").refusal()
    db.run("update orders set paid = paid / 100; delete from orders where id > 100")
    assert "would leave 100 of the 400" in load(desk, "--full-refresh").refusal()
    db.run("truncate orders")
    assert "no rows" in load(desk, "--full-refresh", "--force").refusal()
    assert stored(desk) == before


def test_a_static_table(desk, db):
    db.run("create table people as select 'c' || n as who, n as age from generate_series(1, 5) as n")
    add(desk, db.url, "--table", "people", "--static", columns=("--entity", "who")).ok()
    db.run("update people set age = 70 where who = 'c1'; delete from people where who = 'c2'")
    load(desk).ok()
    assert dict(zip(*desk.stored().values(), strict=True)) == {"c1": 70, "c2": 2, "c3": 3, "c4": 4, "c5": 5}
    load(desk, "--full-refresh").ok()
    assert "c2" not in desk.stored()["who"]


def test_sqlite_with_times_as_text(desk, tmp_path):
    with closing(sqlite3.connect(tmp_path / "my shop.db", isolation_level=None)) as db:
        db.execute("create table orders (id integer primary key, who text, at text, paid real)")
        rows = [(f"c{n % 3}", f"{START + timedelta(n):%Y-%m-%dT%H:%M}", n + 0.5) for n in range(60)]
        db.executemany("insert into orders (who, at, paid) values (?, ?, ?)", rows[:50])
        assert "within 7 days" in add(desk, f"sqlite:///{tmp_path}/my shop.db", "--table", "orders").ok().output
        db.executemany("insert into orders (who, at, paid) values (?, ?, ?)", rows[50:])
        assert "Of 20 fetched rows, 10 are new" in load(desk).ok().output
        assert desk.sales() == dict(db.execute("select who, sum(paid) from orders group by 1"))
    assert "Nothing was loaded" in add(desk, f"sqlite:///{tmp_path}/absent.db", "--table", "orders").refusal()
    assert not (tmp_path / "absent.db").exists()
