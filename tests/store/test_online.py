"""One suite for our online store and Feast's own, on SQLite and on a real Redis."""

import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from feast import FeatureStore, Field
from feast.on_demand_feature_view import on_demand_feature_view
from feast.online_response import OnlineResponse
from feast.types import Int64
from hypothesis import given
from hypothesis import strategies as st

from lookback.store import materialize, packing
from lookback.store.repo import open_store
from store.cases import USER, day, view, views

OURS = ["ours sqlite", "ours redis"]
STOCK = ["stock sqlite", "stock redis"]


@pytest.fixture(scope="module", params=OURS + STOCK)
def filled(request, make_store):
    store = make_store(online=request.param)
    store.materialize(day(1), day(15))
    return store


def get(store, users, *features, **options):
    return store.get_online_features(list(features), [{"user": user} for user in users], **options).to_dict()


def push(store, name, when, **columns):
    store.write_to_online_store(name, pd.DataFrame({"user": ["p"], "ts": when, "created": when, **columns}))


def test_the_latest_row_of_the_range_with_repeated_and_unknown_keys(filled):
    found = get(filled, ["b", "nobody", "a", "b", "c"], "visits:pages", "weekly:sales")
    assert (found["pages"], found["sales"]) == ([5, None, 3, 5, None], [11, None, 10, 11, None])


def test_a_null_key(filled, wrong_in):
    wrong_in(*STOCK)
    assert get(filled, [None, "b"], "visits:pages")["pages"] == [None, 5]


def test_composite_keys_and_a_query_source(filled):
    keys = {"shop": [1, 2, 1, 11, 3], "user": ["a", "a", "a1", "a", "a"]}
    found = filled.get_online_features(["baskets:items", "renamed:n"], keys, full_feature_names=True).to_dict()
    assert (found["baskets__items"], found["renamed__n"]) == ([13, 12, 14, 15, None], [13, 13, 14, 13, 13])


def test_online_equals_offline_for_every_type_and_for_tied_rows(filled):
    features = [
        f"{view.name}:{field.name}"
        for view in views()
        if view.name in ("kinds", "typed", "visits")
        for field in view.features
    ]
    frame = pd.DataFrame({"user": ["a", "tied"], "event_timestamp": day(15)})
    offline = filled.get_historical_features(frame, features).to_arrow().drop_columns("event_timestamp").to_pydict()
    assert get(filled, frame.user, *features) == offline
    assert offline["price"] == [19.99, None]


def test_stamps_and_the_protobuf_response(filled):
    features = ["weekly:sales", "kinds:tags", "kinds:nothing", "typed:born", "typed:prices", "typed:days"]
    response = filled.get_online_features(features, [{"user": "a"}, {"user": "nobody"}])
    found = response.to_dict(include_event_timestamps=True)
    assert found["sales__ts"] == [day(12).timestamp(), 0]
    assert OnlineResponse(response.proto).to_dict(include_event_timestamps=True) == found


def test_ttl_means_what_it_does_offline(filled, wrong_in):
    wrong_in(*STOCK)
    push(filled, "recent", datetime.now(UTC) - timedelta(days=1), pages=8)
    assert get(filled, ["p", "b"], "recent:pages")["pages"] == [8, None]


def test_an_older_write_never_replaces_a_newer(filled, wrong_in):
    wrong_in("stock sqlite")
    push(filled, "visits", day(9), pages=2)
    push(filled, "visits", day(8), pages=1)
    assert get(filled, "p", "visits:pages")["pages"] == [2]


def test_a_correction_at_the_same_stamp_does(filled, wrong_in):
    wrong_in("stock redis")
    push(filled, "weekly", day(5), sales=1.0)
    push(filled, "weekly", day(5), sales=2.0)
    assert get(filled, "p", "weekly:sales")["sales"] == [2]


def test_on_demand_views(filled):
    @on_demand_feature_view(sources=[filled.get_feature_view("visits")], schema=[Field(name="twice", dtype=Int64)])
    def doubled(rows):
        return (rows[["pages"]] * 2).rename(columns={"pages": "twice"})

    filled.apply([doubled])
    assert get(filled, "b", "doubled:twice")["twice"] == [10]
    frame = pd.DataFrame({"user": ["b"], "event_timestamp": day(9)})
    assert list(filled.get_historical_features(frame, ["doubled:twice"]).to_df().twice) == [10]


def test_an_on_demand_view_that_is_written_online(make_store):
    store = make_store()
    schema, sources = [Field(name="twice", dtype=Int64)], [store.get_feature_view("visits")]

    @on_demand_feature_view(entities=[USER], sources=sources, schema=schema, write_to_online_store=True)
    def stored(rows):
        return (rows[["pages"]] * 2).rename(columns={"pages": "twice"})

    store.apply([stored])
    store.materialize(day(1), day(15), ["stored"])
    assert get(store, ["b", "nobody"], "stored:twice")["twice"] == [10, None]


def test_feasts_web_ui_has_what_it_imports():
    import_module("feast.registry_server")


@pytest.mark.parametrize("online", OURS)
def test_an_older_range_changes_nothing_but_publishing_mirrors_the_table(make_store, online):
    store = make_store(online=online)
    store.materialize_incremental(datetime.now(UTC), ["weekly"])  # Feast starts this a year ago
    store.materialize(day(1), day(6), ["weekly"])
    push(store, "weekly", day(999), sales=1.0)
    assert get(store, "ap", "weekly:sales")["sales"] == [110, 1]
    assert materialize.publish(store, store.get_feature_view("weekly")) == (3, day(82))
    assert get(store, "ap", "weekly:sales")["sales"] == [110, None]


@pytest.mark.parametrize("online", OURS)
def test_records_outlive_a_change_of_columns(make_store, online):
    store = make_store(online=online, definitions=lambda: [view("v", "t_kinds", {"big": Int64})])
    store.materialize(day(1), day(2))
    store.apply([view("v", "t_kinds", {"new": Int64, "big": Int64})])
    assert get(store, "a", "v:new", "v:big") == {"user": ["a"], "new": [None], "big": [2**62 + 1]}
    store.delete_feature_view("v")


@pytest.mark.parametrize("online", OURS)
@pytest.mark.parametrize("replace", [False, True])
def test_a_write_streams_and_lookups_during_it_get_whole_rows(make_store, online, replace):
    store = make_store(online=online, definitions=lambda: [view("v", "t_kinds", {"x": Int64, "y": Int64})])
    reader, users, seen = FeatureStore(config=store.config), [str(i) for i in range(3000)], []

    def look():
        found = get(reader, users[::100], "v:x", "v:y")
        seen.extend(zip(found["x"], found["y"], strict=True))

    def batches(version, fail=False):
        for start in range(0, len(users), 1000):
            columns = {"x": [version] * 1000, "y": [-version] * 1000, "__stamp": [day(version)] * 1000}
            yield pa.record_batch({"user": users[start : start + 1000], **columns})
            if version > 1:
                (thread := threading.Thread(target=look)).start()
                thread.join()
            if fail:
                raise OSError("the source has gone")

    def write(source):
        store.provider.online_store.write_batches(store.config, store.get_feature_view("v"), source, replace=replace)

    write(batches(1))
    write(batches(2))
    with pytest.raises(OSError, match="has gone"):
        write(batches(3, fail=True))
    look()
    assert len(seen) == 150
    assert set(seen) <= {(1, -1), (2, -2), (3, -3)}
    assert seen[-1] == (2, -2)


def test_lookups_answer_while_feast_materializes(make_store, monkeypatch):
    store, answers = make_store(), []
    store.materialize(day(1), day(6), ["weekly"])
    online = store.provider.online_store
    write = online.write_batches

    def look_then_write(*arguments, **options):
        answers.append(get(FeatureStore(config=store.config), "a", "weekly:sales")["sales"])
        write(*arguments, **options)

    monkeypatch.setattr(online, "write_batches", look_then_write)
    store.materialize(day(1), day(13), ["weekly"])
    assert (answers, get(store, "a", "weekly:sales")["sales"]) == ([[0]], [10])


@pytest.mark.slow
def test_feasts_own_commands(workspace, shop):
    for command in ("apply", "materialize 2019-01-01 2019-06-01 --views shop_features"):
        feast = [Path(sys.executable).with_name("feast"), *command.split()]
        done = subprocess.run(feast, cwd=workspace.feature_repo, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    found = open_store(workspace).get_online_features(["shop_features:year"], [{"customer_id": 4}]).to_dict()
    assert found == {"customer_id": ["4"], "year": [2020]}


VALUES = st.one_of(st.none(), st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.text())


@given(st.lists(VALUES | st.lists(VALUES)), st.datetimes(), st.datetimes())
def test_records_keep_their_values_and_sort_as_their_stamps(row, one, other):
    first, second = packing.records(b"12345678", map(packing.micros, (one, other)), [row, row])
    assert (packing.values_of(first), packing.stamp_of(first)) == (row, packing.micros(one))
    assert (first[packing.STAMP] < second[packing.STAMP]) == (one < other)
