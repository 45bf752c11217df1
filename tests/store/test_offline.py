"""One suite for both of our readers and for Feast's own Spark store."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from feast import FeatureService
from feast.errors import FeastEntityDFMissingColumnsError
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SavedDatasetSparkStorage

from store.cases import TABLES, day

TICK = timedelta(microseconds=1)


@pytest.fixture(scope="module")
def ours(make_store):
    return make_store()


@pytest.fixture(scope="module", params=["files", "spark", pytest.param("stock", marks=pytest.mark.slow)])
def retrieve(request, ours, make_store):
    """Rows as dicts, in the frame's order."""
    store = make_store(offline="stock") if request.param == "stock" else ours

    def run(frame, *features, **options):
        frame = pd.DataFrame(frame)
        job = store.get_historical_features(frame.assign(n_th=range(len(frame))), list(features), **options)
        table = job.to_arrow() if request.param == "files" else job.to_spark_df().toArrow().sort_by("n_th")
        return table.to_pydict()

    return run


@pytest.fixture(autouse=True)
def undo_what_the_stock_store_sets(spark):
    yield
    spark.conf.unset("spark.sql.parser.quotedRegexColumnNames")


def test_a_row_counts_from_its_stamp_and_a_later_null_is_not_skipped(retrieve):
    times = [day(1, 9) - TICK, day(1, 9), day(3, 12) - TICK, day(3, 12), day(25)]
    assert retrieve({"user": "a", "event_timestamp": times}, "visits:pages")["pages"] == [None, 1, 1, 3, None]


def test_one_row_for_each_row_with_repeated_unknown_and_null_keys(retrieve):
    users = ["b", "b", "nobody", None, "a", "b"]
    found = retrieve({"user": users, "event_timestamp": day(10)}, "visits:pages")
    assert (found["user"], found["pages"]) == (users, [5, 5, None, None, 3, 5])


def test_composite_keys(retrieve):
    frame = {"user": ["a", "a", "a1", "a", "b"], "shop": [1, 2, 1, 11, 1], "event_timestamp": day(9)}
    assert retrieve(frame, "baskets:items")["items"] == [13, 12, 14, 15, None]


@pytest.mark.parametrize("zone", ["Asia/Kolkata", None])
def test_time_zones(retrieve, zone):
    times = pd.DatetimeIndex([day(12) - TICK, day(12)]).tz_convert(zone)
    assert retrieve({"user": "a", "event_timestamp": times}, "weekly:sales")["sales"] == [0, 10]


def test_each_time_has_its_own_offset_and_a_naive_one_is_utc(ours, spark):
    texts = ["2020-01-11 20:00-05:00", "2020-01-11 20:00", "2020-01-12T01:00+02:00", "2020-01-12", None]
    objects = pd.Series([text and pd.Timestamp(text).to_pydatetime() for text in texts], dtype=object)
    frames = [
        pd.DataFrame({"user": "a", "event_timestamp": times}) for times in (texts, pd.Categorical(texts), objects)
    ]
    for frame in (*frames, spark.createDataFrame(frames[0])):
        found = ours.get_historical_features(frame, ["weekly:sales"]).to_arrow()
        assert found["sales"].to_pylist() == [10, 0, 0, 10, None]


def test_a_row_can_count_only_once_it_was_created(retrieve):
    frame = {"user": "a", "event_timestamp": [day(1), day(4) - TICK, day(4), day(5), day(25)]}
    found = retrieve(frame, "visits:pages", "weekly:sales", filter_by_created_timestamp=True)
    assert (found["pages"], found["sales"]) == ([None, 1, 30, 3, None], [None, None, None, 0, 20])


def test_fully_tied_rows_give_one_row_of_the_two(retrieve):
    assert retrieve({"user": ["tied"], "event_timestamp": day(9)}, "visits:pages")["pages"] in ([6], [7])


def test_types_and_a_column_of_nulls(retrieve):
    expected = {"nothing": [None], "vip": [True], "name": ["Zoë"], "big": [2**62 + 1], "tags": [["x", "y"]]}
    found = retrieve({"user": ["a"], "event_timestamp": day(2)}, *(f"kinds:{name}" for name in expected))
    assert {name: found[name] for name in expected} == expected


def test_decimals_and_dates_have_their_declared_types(retrieve, wrong_in):
    wrong_in("stock")
    found = retrieve(
        {"user": ["a"], "event_timestamp": day(2)}, "typed:price", "typed:born", "typed:prices", "typed:days"
    )
    assert (found["prices"], found["days"]) == ([found["price"]], [found["born"]])
    assert (found["price"], found["born"]) == ([19.99], [datetime(1990, 2, 28, tzinfo=UTC)])


def test_ttl_includes_its_last_instant(retrieve):
    frame = {"user": "b", "event_timestamp": [day(4), day(4) + TICK, day(15), day(15) + TICK]}
    found = retrieve(frame, "recent:pages", "fresh:sales")
    assert (found["pages"], found["sales"]) == ([5, None, None, None], [None, None, 11, None])


def test_several_views_with_a_query_source_and_renamed_fields(retrieve):
    frame = {"user": ["a"], "event_timestamp": day(13)}
    found = retrieve(frame, "visits:pages", "recent:pages", "renamed:n", "weekly:sales", full_feature_names=True)
    names = ["visits__pages", "recent__pages", "renamed__n", "weekly__sales"]
    assert [found[name] for name in names] == [[3], [None], [13], [10]]


def test_seeded_instants_against_brute_force(retrieve):
    rng = random.Random(0)
    users = rng.choices("abcd", k=300)
    times = [day(rng.randint(-40, 130)) + rng.choice([-TICK, TICK * 0, timedelta(hours=13)]) for _ in users]
    found = retrieve({"user": users, "event_timestamp": times}, "weekly:sales", "visits:pages")
    for table, name in (("weekly", "sales"), ("visits", "pages")):
        rows = TABLES[table][1]
        known = [
            [row for row in rows if row[0] == user and row[1] <= at] for user, at in zip(users, times, strict=True)
        ]
        assert found[name] == [
            max(entity_id, key=lambda row: row[1:-1])[-1] if entity_id else None for entity_id in known
        ]


def test_a_lone_instant_early_in_a_month_finds_the_month_before(retrieve):
    assert retrieve({"user": ["a"], "event_timestamp": day(32)}, "weekly:sales")["sales"] == [30]


def test_a_null_time_has_no_features(retrieve):
    found = retrieve({"user": "b", "event_timestamp": [pd.NaT, day(13)]}, "weekly:sales", "visits:pages")
    assert (found["sales"], found["pages"]) == ([None, 11], [None, 5])


@pytest.mark.parametrize("kind", ["ours", "stock"])
def test_two_retrievals_in_flight(make_store, kind, wrong_in):
    wrong_in("stock")
    store = make_store(offline=kind)
    frames = [pd.DataFrame({"user": [user], "event_timestamp": day(10)}) for user in "ab"]
    jobs = [store.get_historical_features(frame, ["visits:pages"]) for frame in frames]
    plans = [job.to_spark_df() for job in jobs]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda plan: plan.first().pages, plans)) == [3, 5]
        assert list(pool.map(lambda job: job.to_df().pages[0], jobs)) == [3, 5]


def test_the_callers_frame_is_left_as_it_was_and_its_columns_come_back(ours):
    frame = pd.DataFrame(
        {
            "user": pd.Categorical(["b", "a"]),
            "event_timestamp": ["2020-01-10", "2020-01-02T00:00+05:00"],
            "my `y`": 0.5,
        },
        index=[7, 7],
    )
    before = frame.copy(deep=True)
    found = ours.get_historical_features(frame, ["visits:pages"]).to_df()
    pd.testing.assert_frame_equal(frame, before)
    assert list(found.columns) == [*frame.columns, "pages"]
    assert (found.user.dtype, list(found.pages)) == (frame.user.dtype, [5, 1])


def test_sql_and_spark_frames(ours, spark):
    sql = "select explode(array('a', 'a', null)) as user, date '2020-01-12' as event_timestamp"
    for frame in (sql, spark.sql(sql)):
        job = ours.get_historical_features(frame, ["weekly:sales", "visits:pages"])
        for table in (job.to_arrow(), job.to_spark_df().toArrow()):
            assert table.sort_by("user").select(["sales", "pages"]).to_pydict() == {
                "sales": [10, 10, None],
                "pages": [3, 3, None],
            }


def test_keys_of_another_type(ours):
    for shops in ([2.0, None, 2.5], ["2", None, "x"]):
        frame = pd.DataFrame({"user": "a", "shop": shops, "event_timestamp": day(9)})
        assert ours.get_historical_features(frame, ["baskets:items"]).to_arrow()["items"].to_pylist() == [
            12,
            None,
            None,
        ]


def test_an_empty_frame_and_frames_at_fault(ours):
    frame = pd.DataFrame({"user": ["a"], "event_timestamp": day(9)})
    assert ours.get_historical_features(frame[:0], ["weekly:sales", "visits:pages"]).to_df().shape == (0, 4)
    with pytest.raises(FeastEntityDFMissingColumnsError):
        ours.get_historical_features(frame, ["baskets:items"])
    with pytest.raises(ValueError, match="full_feature_names"):
        ours.get_historical_features(frame.assign(sales=1), ["weekly:sales"])


def test_a_service_with_an_alias(ours):
    friend = ours.get_feature_view("visits").with_name("friend").with_join_key_map({"user": "friend_id"})
    ours.apply(
        [service := FeatureService(name="pairs", features=[ours.get_feature_view("visits").with_name("own"), friend])]
    )
    frame = pd.DataFrame({"user": ["a"], "friend_id": "b", "event_timestamp": day(9)})
    found = ours.get_historical_features(frame, service, full_feature_names=True).to_df()
    assert (found.own__pages[0], found.friend__pages[0]) == (3, 5)


def test_no_frame_means_the_entities_of_a_range(ours):
    found = ours.get_historical_features(features=["weekly:sales"], start_date=day(1), end_date=day(13)).to_df()
    assert dict(zip(found.user, found.sales, strict=True)) == {"a": 10, "b": 11}


def test_a_saved_dataset(ours):
    job = ours.get_historical_features(pd.DataFrame({"user": ["a"], "event_timestamp": day(13)}), ["weekly:sales"])
    ours.create_saved_dataset(job, "kept", SavedDatasetSparkStorage(table="kept"))
    assert list(ours.get_saved_dataset("kept").to_df().sales) == [10]
