"""A raw table over many loads: the right rows, few files written, and no reader or kill that finds it half done."""

import itertools
import json
import os
import random
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from lookback import engine
from lookback.loading import add, append
from lookback.loading.events import Events
from lookback.loading.storage import overlap, storing, unusable
from lookback.loading.values.columns import Spelling
from lookback.warehouse import completeness
from lookback.workspace import files, generations, raw_changes, raw_manifest, scaffold, sources

START = datetime(2020, 1, 1, tzinfo=UTC)


def orders(first, count):
    """Four a day."""
    return [
        {
            "id": str(number),
            "who": f"c{number % 17}",
            "at": START + timedelta(hours=6 * number),
            "total": Decimal(10 + number % 23),
            "note": "first",
        }
        for number in range(first, first + count)
    ]


class Table:
    def __init__(self, workspace, folder, name="shop"):
        self.workspace, self.inbox, self.name, self.numbers = workspace, folder, name, itertools.count()
        self.link = workspace.raw / name

    @property
    def folder(self):
        return sources.raw_folder(self.workspace, self.name)

    def save(self, rows):
        path = self.inbox / f"{next(self.numbers)}.csv"
        pd.DataFrame(rows).to_csv(path, index=False)
        return path

    def add(self, rows, key=("id",)):
        events = Events(self.name, "who", "at", amount="total", order="id", row_key=key)
        add.add(self.workspace, [str(self.save(rows))], events, Spelling(), print, overwrite=True)

    def load(self, rows, **overrides):
        return append.append(self.workspace, self.name, [self.save(rows)], Spelling(), overlap.Overrides(**overrides))

    def rows(self):
        """By id, without their blanks."""
        stored = pq.read_table(self.folder).to_pylist()
        by_id = {row["id"]: {name: value for name, value in row.items() if value is not None} for row in stored}
        assert len(by_id) == len(stored)
        return by_id

    def inodes(self):
        return {path.name: path.stat().st_ino for path in self.folder.glob("rows*")}

    def as_format_1(self):
        """As the first release stored it: one file in a plain folder, with the record in its footer."""
        rows, record = pq.read_table(self.folder), sources.record(self.workspace, self.name) | {"format_version": 1}
        generations.remove(self.link)
        self.link.mkdir()
        pq.write_table(rows.replace_schema_metadata({"lookback": json.dumps(record)}), self.link / "rows.parquet")


def by_id(rows):
    return {row["id"]: row for row in rows}


@pytest.fixture
def table(tmp_path, monkeypatch):
    """With small files, and no engine."""
    monkeypatch.setattr(engine, "reach", lambda workspace: None)
    monkeypatch.setattr(engine, "announce", lambda workspace: None)
    monkeypatch.setattr(storing, "MOST_ROWS_PER_FILE", 40)
    monkeypatch.setattr(storing, "MOST_SMALL_FILES", 3)
    return Table(scaffold.init(tmp_path / "workspace"), tmp_path)


def next_export(rng, model, keyed):
    fresh = orders(max(map(int, model)) + 1, rng.randrange(1, 12))
    stored = [{name: row[name] for name in fresh[0] if name in row} for row in model.values()]
    match rng.choice(["new", "late", "overlap", "repeat", "column", "fewer", "wider", *["correct", "move"] * keyed]):
        case "late":
            return [row | {"at": row["at"] - timedelta(minutes=rng.randrange(60_000))} for row in fresh]
        case "overlap":
            return [row | {"note": rng.choice(["first", "second"])} for row in stored[-8:]] + fresh
        case "repeat":
            return rng.sample(stored, 5)
        case "column":
            name = rng.choice(["extra", "file_index", "file_row_number", "rowid"])
            return [row | {name: "x"} for row in stored[-6:] + fresh]
        case "fewer":
            return [{name: row[name] for name in ("id", "who", "at", "total")} for row in stored[-6:] + fresh]
        case "wider":
            more = rng.choice([Decimal("0.5"), Decimal("0.0625"), Decimal(10**17)])
            return [fresh[0] | {"total": fresh[0]["total"] + more}, *fresh[1:]]
        case "correct":
            return [row | {"total": row["total"] + 1} for row in rng.sample(stored, 3)] + fresh
        case "move":
            return [row | {"at": row["at"] + timedelta(days=rng.randrange(-9, 30))} for row in rng.sample(stored, 2)]
    return fresh


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "keyed"), list(itertools.product(range(3), [True, False])))
def test_any_loads_give_the_rows_of_a_plain_model_and_tell_the_first_change(table, seed, keyed):
    rng, model = random.Random(seed), by_id(orders(0, 100))
    table.add(rng.sample(list(model.values()), 100), key=("id",) if keyed else ())
    past = {}
    for _ in range(14):
        past[raw_changes.version(table.folder)] = model
        before, types = model, raw_manifest.read(table.folder).columns
        export = next_export(rng, model, keyed)
        blanks = {name: "" for row in export for name in row}
        export = [blanks | row for row in export]
        table.load(export, force=True)
        merged = {row["id"]: model.get(row["id"], {}) | row for row in export}
        model = model | {
            key: {name: value for name, value in row.items() if value != ""} for key, row in merged.items()
        }

        assert table.rows() == model
        assert len({str(pq.read_schema(path)) for path in table.folder.glob("rows*")}) == 1
        assert (raw_changes.version(table.folder) in past) == (model == before)
        for version, earlier in past.items():
            if differing := [key for key in model if earlier.get(key) != model[key]]:
                first = min(rows[key]["at"] for key in differing for rows in (earlier, model) if key in rows)
                assert raw_changes.first_change(table.folder, version) <= first
                if earlier is before and types["total"] == raw_manifest.read(table.folder).columns["total"]:
                    assert raw_changes.first_change(table.folder, version) == first
        measured = completeness.of_sources(table.workspace)["shop"]
        assert measured.rows == len(model)
    shutil.rmtree(table.workspace.data / "completeness")
    assert completeness.of_sources(table.workspace)["shop"] == measured


@pytest.mark.parametrize("key", [("id",), (), ("who", "at")])
def test_a_night_that_repeats_and_adds_rows_leaves_the_earlier_files(table, key):
    table.add(orders(0, 120), key)
    before, version = table.inodes(), raw_changes.version(table.folder)
    assert "Added 8 rows" in table.load(orders(110, 18))
    assert before.items() < table.inodes().items()
    assert [file.rows for file in raw_manifest.read(table.folder).files] == [40, 40, 40, 8]
    assert raw_changes.first_change(table.folder, version) == START + timedelta(days=30)
    assert raw_changes.logged(table.folder)[-1].days == [["2020-01-31", "2020-02-01"]]


def test_a_correction_rewrites_its_own_file_and_files_are_in_the_order_of_time(table):
    table.add(random.Random(0).sample(orders(0, 120), 120))
    first, second, third = names = sorted(table.inodes())
    times = [time for name in names for time in pq.read_table(table.folder / name)["at"].to_pylist()]
    assert times == [row["at"] for row in orders(0, 120)]
    table.load([orders(50, 1)[0] | {"total": 7}])
    assert table.inodes().keys() & {first, second, third} == {first, third}


def test_files_stay_few_and_no_unusable_row_is_lost(table, monkeypatch):
    monkeypatch.setattr(storing, "MOST_ROWS_PER_FILE", 1000)
    monkeypatch.setattr(unusable, "MOST_EARLIER_FILES", 2)
    table.add(orders(0, 100))
    for night in range(1, 9):
        table.load([*orders(100 * night, 100), orders(0, 1)[0] | {"id": f"bad {night}", "at": None}])
        assert len(table.inodes()) <= 4
    assert table.rows() == by_id(orders(0, 900))
    kept = [pd.read_parquet(path) for path in table.folder.glob("_unusable*")]
    assert len(kept) <= 3
    assert sorted(pd.concat(kept)["id"]) == [f"bad {night}" for night in range(1, 9)]
    assert duckdb.sql(f"select count(*) from '{table.link}/rows*.parquet'").fetchall() == [(900,)]


def test_a_replaced_table_is_of_another_lineage(table):
    table.add(orders(0, 50))
    version = raw_changes.version(table.folder)
    table.add(orders(0, 50))
    table.load(orders(50, 5))
    assert raw_changes.first_change(table.folder, version) is None
    assert (raw_changes.time_column(table.folder), raw_changes.version(table.inbox)) == ("at", None)


def test_a_table_of_format_1_opens_and_takes_loads(table):
    table.add(orders(0, 100), key=())
    table.as_format_1()
    version, listing = raw_changes.version(table.folder), files.listing(table.workspace.raw)
    assert (raw_changes.time_column(table.folder), completeness.of_sources(table.workspace)["shop"].rows) == ("at", 100)
    assert "Added 10 rows" in table.load(orders(98, 12))
    assert table.rows() == by_id(orders(0, 110))
    assert raw_changes.first_change(table.folder, version) == START + timedelta(days=25)
    assert files.listing(table.workspace.raw) != listing


def test_a_reader_sees_whole_tables_while_loads_correct_and_merge_files(table):
    table.add(orders(0, 100))
    done = threading.Event()

    def read():
        seen = set()
        while not done.is_set():
            rows = pd.read_parquet(table.link.resolve())
            seen.add((len(rows), rows["note"].eq("corrected").sum()))
        return seen

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            for night in range(8):
                table.load([*orders(100 + 3 * night, 3), orders(12 * night, 1)[0] | {"note": "corrected"}])
        finally:
            done.set()
    assert len(reading.result()) > 1
    assert reading.result() <= {(100 + 3 * nights, nights) for nights in range(9)}


KILLED_LOAD = """
import os, signal, sys
from pathlib import Path
from lookback import engine
from lookback.loading import append
from lookback.loading.values.columns import Spelling
from lookback.workspace import Workspace

root, file, steps = Path(sys.argv[1]), Path(sys.argv[2]), [int(sys.argv[3])]

def count_down(event, arguments):
    if event in ("os.rename", "os.link", "os.symlink", "os.mkdir", "os.remove") and "/raw" in str(arguments):
        steps[0] -= 1
        if steps[0] < 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count_down)
engine.reach = engine.announce = lambda workspace: None
append.append(Workspace(root), "shop", [file], Spelling())
"""


@pytest.mark.slow
@pytest.mark.parametrize("format_1", [False, True])
def test_a_load_that_is_killed_at_any_step_leaves_the_old_table_or_the_new(table, format_1):
    export = [*orders(100, 5), orders(3, 1)[0] | {"note": "corrected"}]
    old = by_id(orders(0, 100))
    table.add(list(old.values()))
    if format_1:
        table.as_format_1()
    for steps in itertools.count():
        arguments = [sys.executable, "-c", KILLED_LOAD, table.workspace.root, table.save(export), str(steps)]
        status = os.spawnv(os.P_WAIT, sys.executable, arguments)
        assert status in (0, -signal.SIGKILL)
        assert table.rows() in (old, old | by_id(export))
        shutil.copytree(table.workspace.raw, table.inbox / f"copy {steps}")
        if status == 0:
            break
    assert steps > 3
    assert table.rows() == old | by_id(export)


@pytest.mark.slow
def test_spark_follows_loads_copies_and_a_load_that_never_told_it(workspace, spark, forget, tmp_path, monkeypatch):
    table = Table(workspace, tmp_path, "followed")

    def seen():
        rows = spark.table("raw.followed")
        assert all(f"/{table.folder.name}/rows" in file for file in rows.inputFiles())
        return rows.count(), rows.groupBy().sum("total").collect()[0][0]

    def expected():
        return len(table.rows()), sum(row["total"] for row in table.rows().values())

    try:
        table.add(orders(0, 50))
        table.as_format_1()
        engine.announce(workspace)
        assert seen() == expected()
        for rows in (orders(50, 5), orders(55, 5), [orders(60, 1)[0] | {"total": Decimal("10.0625"), "more": "x"}]):
            table.load(rows)
            assert seen() == expected()

        with monkeypatch.context() as patch:
            patch.setattr(engine, "announce", lambda workspace: None)
            table.load(orders(61, 5))
        assert spark.table("raw.followed").count() == 61
        engine.announce(workspace)
        assert seen() == expected()

        copy = shutil.copytree(table.link, tmp_path / "copy")  # as a copy that follows links leaves it
        table.link.unlink()
        shutil.move(copy, table.link)
        engine.announce(workspace)
        assert seen() == expected()
        spark.sql("drop table raw.followed")
        table.load(orders(66, 4))
        assert seen() == (70, expected()[1])
    finally:
        forget("followed")
