"""A workspace that the first release made, with its engine still running, under this version."""

import io
import os
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

import processes
from lookback import engine
from lookback.scoring.online import Scorer
from lookback.store.repo import open_store
from lookback.workspace import Workspace, shipped

pytestmark = pytest.mark.slow
RELEASE = "969314d"
COLUMNS = ["--entity", "customer_id", "--time", "tran_dt", "--amount", "dollars", "--order", "order_id"]
FEW_TREES = 'FOREST.parameters["numTrees"] = 4\nBOOSTED_TREES.parameters["maxIter"] = 3\n\n\ndef main('
OWN_TREES = """from dataclasses import replace

BOOSTED_TREES = replace(BOOSTED_TREES, name="our trees").with_parameters(maxIter=3)


def main("""
EDITS = {
    "dbt_project/dbt_project.yml": ("60000", "50000"),
    "dbt_project/macros/features/periods.sql": ("Periods are numbered", "Our periods are numbered"),
    "training/propensity.py": ("def main(", FEW_TREES),
}
READ_ALL = """
import pandas as pd
from feast import FeatureStore
from lookback.scoring.online import Scorer
ids, store = [str(number) for number in range(1, 301)], FeatureStore("feature_repo")
frame = pd.DataFrame({"customer_id": ids, "event_timestamp": pd.date_range("2019-03-01", "2020-07-01", len(ids))})
for view in ("orders_features", "retail_features"):
    service = store.get_feature_service(view)
    print(store.get_historical_features(frame, service).to_df().to_csv())
    print(store.get_online_features(service, {"customer_id": ids}).to_dict())
print(Scorer.open("propensity_orders").score([{"customer_id": customer} for customer in ids]))
"""


def python(folder, *arguments, source=processes.CHECKOUT):
    environment = os.environ | {"PYTHONPATH": str(source / "src")}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=processes.CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture
def old(release, tmp_path):
    python(tmp_path, "-m", "lookback", "init", "old", source=release)
    yield Workspace(tmp_path / "old")
    engine.stop(Workspace(tmp_path / "old"))


def test_all_that_was_stored_opens_and_the_nightly_chain_runs(old, release, cli, shop_files, tmp_path):
    sales = pd.read_csv(shop_files / "rw_sales.csv")
    sales[sales["tran_dt"] < "2020-07-12"].to_csv(tmp_path / "orders.csv", index=False)
    sales[sales["tran_dt"] >= "2020-07-05"].to_csv(tmp_path / "latest.csv", index=False)
    for name, (text, edit) in EDITS.items():
        (old.root / name).write_text((old.root / name).read_text().replace(text, edit))
    for command in (
        ["add", tmp_path / "orders.csv", "--name", "orders", *COLUMNS, "--row-key", "order_item_id"],
        ["load", shop_files],
        ["build"],
        ["train", "propensity", "--on", "orders"],
        ["score", "propensity_orders", "--out", "before.csv"],
    ):
        python(old.root, "-m", "lookback", *command, source=release)
    stored = python(old.root, "-c", READ_ALL, source=release)
    own = [*(old.root / name for name in EDITS), *(old.dbt_project / "models" / "added").rglob("*.*")]
    own_texts = [path.read_text() for path in own]

    def assert_same_values():
        assert python(old.root, "-c", READ_ALL) == stored
        cli("score", "propensity_orders", "--out", "after.csv", cwd=old.root).ok()
        assert (old.root / "after.csv").read_text() == (old.root / "before.csv").read_text()

    model_files = sorted(old.models.rglob("model.json"))
    assert ['"stamps"' in path.read_text() for path in model_files] == [True, True]
    assert_same_values()
    built = cli("build", cwd=old.root).ok().output
    assert f"they stay as they are: {', '.join(EDITS)}." in built
    assert "Warning" not in built
    assert not any('"stamps"' in path.read_text() for path in model_files)
    assert len(pd.read_parquet(old.samples / "propensity_orders" / "1" / "probes.parquet")) >= 200
    assert_same_values()
    cli("score", "propensity_orders", "--out", "explained.csv", "--reasons", cwd=old.root).ok()
    before, explained = (pd.read_csv(old.root / name) for name in ("before.csv", "explained.csv"))
    pd.testing.assert_frame_equal(explained[list(before)], before)
    assert explained["reason_3"].str.endswith("the score)").all()

    cli("add", tmp_path / "orders.csv", "--name", "newer", *COLUMNS, cwd=old.root).ok()
    for command in (
        ["load", tmp_path / "latest.csv", "--into", "orders"],
        ["build"],
        ["score", "propensity_orders", "--out", "scores.csv"],
        ["audit", "--only", "online", "--only", "drift"],
    ):
        cli(*command, cwd=old.root).ok()
    train, script = ["train", "propensity", "--on", "orders", "--horizon", 2], "training/propensity.py"
    assert f"Move it away, run `lookback eject {script}`" in cli(*train, cwd=old.root).refusal()
    assert [path.read_text() for path in own] == own_texts

    (old.root / script).rename(tmp_path / "earlier.py")
    cli("eject", script, cwd=old.root).ok()
    (old.root / script).write_text((old.root / script).read_text().replace("def main(", OWN_TREES))
    assert "our trees" in cli(*train, cwd=old.root).ok().output
    assert "version 1" in cli("rollback", "propensity_orders", cwd=old.root).ok().output
    assert f"orders: {len(sales):,} rows" in cli("status", cwd=old.root).ok().output
    assert Scorer.open("propensity_orders", old).score([{"customer_id": "4"}])[0]["as_of"].startswith("2020-07-19")
    assert "in use" in cli("models", cwd=old.root).ok().output
    assert "newer_features" in [view.name for view in open_store(old).list_feature_views()]


def test_an_unedited_workspace_becomes_a_new_one_whose_scripts_point_at_the_installed_ones(old, workspace):
    for script in ("fad", "transfer"):
        assert "--seed" in python(old.root, f"training/{script}.py", "--help")
    shipped.update(old)
    assert shipped.edited(old) == []
    assert [path.name for path in (old.dbt_project / "macros").iterdir()] == ["shipped"]
    for name in ("dbt_project/macros/shipped/macros.sql", "training/propensity.py", "training/churn.py"):
        assert (old.root / name).read_text() == (workspace.root / name).read_text()
    assert "--horizon" in python(old.root, "training/propensity.py", "--help")


def test_an_edited_feature_macro_keeps_the_others_that_it_needs(old, release, cli, shop_files, tmp_path):
    python(old.root, "-m", "lookback", "add", shop_files / "rw_sales.csv", "--name", "orders", *COLUMNS, source=release)
    macro = old.dbt_project / "macros" / "features" / "rolling_features.sql"
    macro.write_text(macro.read_text().replace("'overdue'", "'lateness'"))
    cli("build", cwd=old.root).ok()
    assert "lateness" in [feature.name for feature in open_store(old).get_feature_view("orders_features").features]
    add = ["add", shop_files / "rw_sales.csv", "--name", "newer", *COLUMNS]
    assert "Move those files out" in cli(*add, cwd=old.root).refusal()

    macro.rename(tmp_path / macro.name)
    cli(*add, cwd=old.root).ok()
    assert [path.name for path in macro.parents[1].iterdir() if path.is_dir()] == ["shipped"]
