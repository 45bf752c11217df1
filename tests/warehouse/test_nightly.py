"""Any sequence of loads and builds gives the tables of one full build, which are the oracle's."""

import csv
import random
from dataclasses import astuple, replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from dbt_project import oracle, seeded
from lookback.store.repo import open_store
from lookback.warehouse import completeness
from lookback.warehouse.totals import stored

GRAINS = {"nightly": ("week", [4, 13, 26, 52], 4), "monthly": ("month", [3, 6, 12], 1)}
COLUMNS = ["--entity", "who", "--time", "at", "--amount", "amount", "--quantity", "quantity", "--order", "order"]


def export(path, rows):
    with path.open("w", newline="") as file:
        header = "line", "who", "at", "amount", "quantity", "order", "kind"
        csv.writer(file).writerows([header, *((line, *astuple(event)) for line, event in rows.items())])
    return path


def exports(seed):
    """A first export, and then later ones that overlap it and bring new, late and corrected rows."""
    rng = random.Random(seed)
    events = dict(enumerate(event for event in seeded.seeded_events(seed) if event.who != "huge"))
    end = datetime(2020, 3, 3)
    known = {line: event for line, event in events.items() if event.at < end and rng.random() < 0.95}
    yield dict(known)
    for reach in rng.sample([0, 35, 200], 3):
        start, end = end - timedelta(reach), end + timedelta(rng.choice([7, 13]))
        batch = {line: event for line, event in events.items() if start <= event.at < end and rng.random() < 0.8}
        for line in rng.sample(sorted(batch), 2):
            batch[line] = replace(batch[line], who=rng.choice(["c1", "newcomer"]), amount=Decimal("1.25"))
        yield batch


def files_of(workspace, model):
    totals = stored.behind(workspace, "default", model)
    return {path.name for path in (totals.folder / "totals").rglob("*.parquet")} if totals else set()


def assert_equal_to_the_oracle(workspace, spark, name, events):
    grain, windows, horizon = GRAINS[name]
    as_of = date.fromisoformat(completeness.of_sources(workspace)[name].before)
    expected = {
        "features": oracle.features(events, grain, windows, {}, oracle.orders_begun, step="day", as_of=as_of),
        "labels": oracle.labels(events, grain, [horizon], step="day", as_of=as_of),
    }
    for table, rows in expected.items():
        found = spark.table(f"{name}_{table}").toArrow().to_pylist()
        shared = found[0].keys() & next(iter(rows.values())).keys()
        assert len(found) == len(rows)
        seeded.assert_same(
            {(row["who"], row["event_timestamp"].date()): {column: row[column] for column in shared} for row in found},
            {key: {column: row[column] for column in shared} for key, row in rows.items()},
        )
    last, feature = max(stamp for _, stamp in expected["features"]), f"sales_{windows[0]}{grain[0]}"
    latest = {who: float(row[feature]) for (who, stamp), row in expected["features"].items() if stamp == last}
    online = open_store(workspace).get_online_features([f"{name}_features:{feature}"], {"who": [*latest]}).to_dict()
    assert online[feature] == [*latest.values()]


@pytest.fixture
def sources(shop, forget):
    yield GRAINS
    forget(*GRAINS)


@pytest.mark.slow
def test_loads_and_builds_equal_one_full_build(workspace, spark, cli, sources, tmp_path):
    known, kept_files = {name: {} for name in sources}, []
    for night, batches in enumerate(zip(exports(1), exports(2), strict=True)):
        for name, batch in zip(sources, batches, strict=True):
            file = export(tmp_path / f"{name}_{night}.csv", batch)
            if night:
                cli("load", file, "--into", name, "--force").ok()  # a correction may blank a value
            else:
                cli("add", file, "--name", name, *COLUMNS, "--row-key", "line", "--grain", GRAINS[name][0]).ok()
            known[name] |= batch
        before, others = files_of(workspace, "nightly_features"), files_of(workspace, "shop_features")
        cli("build").ok()
        kept_files.append(len(before & files_of(workspace, "nightly_features")))
        assert files_of(workspace, "shop_features") == others or not night
        for name, events in known.items():
            assert_equal_to_the_oracle(workspace, spark, name, list(events.values()))
    assert any(kept_files), "a night with only recent rows should leave the earlier totals alone"

    assert "loaded before" in cli("load", file, "--into", name).ok().output
    assert "Nothing has changed" in cli("build").ok().output
    status = cli("status").ok().output
    assert f"nightly: {len(known['nightly'])} rows, 2019-11-2" in status
    assert "entities online as of" in status
