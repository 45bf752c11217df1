"""`add`, `load` and `build`, from a file to online values."""

import csv

import pandas as pd
import pytest

from lookback.store.repo import open_store

pytestmark = pytest.mark.slow
ODD = ["it's", "{{ 1 / 0 }}", "{% raw %}", "a\\b ${env:HOME}", "crème", "other", "日本 🙂", "x 4w", "x"]
HEADERS = ["Select", "When {{ x }}", "it's `paid`", "Order"]
COLUMNS = ["--entity", HEADERS[0], "--time", HEADERS[1], "--amount", HEADERS[2], "--split-by", HEADERS[3]]


def online(workspace, view, key, names, ids):
    references = [f"{view}:{name}" for name in names]
    return open_store(workspace).get_online_features(references, [{key: entity_id} for entity_id in ids]).to_dict()


@pytest.fixture(scope="module")
def odd(cli, shop, tmp_path_factory, forget):
    path = tmp_path_factory.mktemp("odd") / "odd.csv"
    rows = [("007", "2020-01-15", 2**i, value) for i, value in enumerate(ODD)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([HEADERS, *rows, ("late", "2020-02-29", 1, "x")])
    cli("add", path, "--name", "odd", "--grain", "month", *COLUMNS).ok()
    cli("build").ok()
    yield path
    forget("odd")


def test_users_text_stays_text(workspace, odd):
    names = ["it_s", "1_0", "raw", "a_b_env_home", "creme", "other_2", "ri_ben", "x_4w_x", "x", "other"]
    found = online(workspace, "odd_features", "Select", [f"order_{name}_3m" for name in names], ["007"])
    assert [found[f"order_{name}_3m"][0] for name in names] == [*(2**i for i in range(len(ODD))), 0]


def test_a_build_with_nothing_to_do_does_nothing(cli, odd):
    cli("build").ok()
    assert "Nothing has changed" in cli("build").ok().output


def test_bad_input_leaves_earlier_results(workspace, spark, cli, odd, tmp_path):
    model = workspace.dbt_project / "models" / "added" / "odd" / "odd_features.sql"
    before = model.read_text()
    assert "--replace" in cli("add", odd, "--name", "odd", *COLUMNS).refusal()
    (tmp_path / "bad.csv").write_text(odd.read_text().replace("2020-01-15", "soon"))
    assert "such as 'soon'" in cli("add", tmp_path / "bad.csv", "--name", "odd", "--replace", *COLUMNS).refusal()
    assert (model.read_text(), spark.table("raw.odd").count()) == (before, len(ODD) + 1)

    model.write_text(before.replace("sum(amount)", "sum(amuont)"))
    result = cli("build")
    model.write_text(before)
    assert result.exit_code == 1
    assert "`amuont` cannot be resolved" in result.output
    assert len(result.output) < 1500
    assert "pass a later --as-of" in cli("build", "--as-of", "2002-03-01").refusal()
    assert spark.table("odd_features").count() == 47  # 46 days of one customer, and one of the other
    assert online(workspace, "odd_features", "Select", ["sales_3m"], ["late"])["sales_3m"] == [1]


@pytest.fixture
def model(workspace, cli, odd):
    """The file of the feature model, which is put back and built again after the test."""
    file = workspace.dbt_project / "models" / "added" / "odd" / "odd_features.sql"
    before = file.read_text()
    yield file
    file.write_text(before)
    cli("build").ok()


def test_a_column_added_in_sql_is_served_and_an_earlier_as_of_goes_online(workspace, cli, model):
    configuration, _, call = model.read_text().partition("\n")
    model.write_text(f"{configuration}\nselect *, sales * 2 as doubled, 'gold' as tier from ({call})")
    assert "online as of 2020-02-10" in cli("build", "--as-of", "2020-02-10").ok().output

    found = online(workspace, "odd_features", "Select", ["doubled", "tier"], ["007", "late"])
    assert (found["doubled"], found["tier"]) == ([1022, None], ["gold", None])
    store = open_store(workspace)
    frame = pd.DataFrame({"Select": "007", "event_timestamp": ["2020-01-15 23:59:59.999999", "2020-01-16"]})
    rows = store.get_historical_features(frame, store.get_feature_service("odd_features")).to_arrow()
    assert rows["doubled"].to_pylist() == [None, 1022]
    assert not [view.name for view in store.list_feature_views() if "labels" in view.name]


def test_load_refuses_what_it_does_not_know(cli, odd):
    assert "see `lookback add --help`" in cli("load", odd).refusal()
    assert "another part of the dbt project" in cli("add", odd, "--name", "retail", *COLUMNS).refusal()
    assert "cannot be a name" in cli("add", odd, "--name", "../up", *COLUMNS).refusal()
