import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lookback.modelling.calibration import Calibration
from lookback.modelling.saved import SavedModel
from lookback.scoring import batch, latest
from lookback.tasks.views import View


@pytest.fixture(scope="module")
def ranked(cli, trained, tmp_path_factory):
    out = tmp_path_factory.mktemp("scores") / "scores.parquet"
    cli("score", trained, "--out", out).ok()
    return pd.read_parquet(out)


@pytest.fixture
def save_variant(workspace, trained):
    """Save the trained model, with changes to it and its card, under the name "variant"."""

    def save(card=(), **changes):
        model = SavedModel.load(workspace, trained)
        replace(model, card=replace(model.card, **dict(card)), **changes).write(workspace.models / "variant")

    yield save
    shutil.rmtree(workspace.models / "variant")


def test_the_list_ranks_everyone_who_bought_in_the_last_52_weeks(ranked, workspace, store, shop, shop_files):
    stamp = View.open(workspace, store, shop).stamps[-1]
    sales = pd.read_csv(shop_files / "rw_sales.csv", dtype={"customer_id": str}).query("dollars > 0")
    recent = (pd.to_datetime(sales["tran_dt"], utc=True) - stamp).dt.days.between(-364, -1)
    reasons = ["reason_1", "reason_2", "reason_3"]
    assert list(ranked) == ["customer_id", "probability", "expected_sales", "decile", "as_of", *reasons]
    assert sorted(ranked["customer_id"]) == sorted(set(sales["customer_id"][recent]))
    assert len(ranked) < sales["customer_id"].nunique()
    assert (ranked["as_of"] == stamp).all()
    assert ranked["probability"].is_monotonic_decreasing
    assert ranked["decile"].is_monotonic_increasing
    np.testing.assert_allclose(ranked["decile"].value_counts()[range(1, 11)], len(ranked) / 10, atol=1)


def test_the_list_agrees_with_the_online_features(ranked, workspace, store, trained):
    model = SavedModel.load(workspace, trained)
    references = [f"{model.card.view}:{name}" for name in model.card.features]
    online = store.get_online_features(references, ranked[["customer_id"]].to_dict("records")).to_df()
    for name, values in model.predict(online[list(model.card.features)].to_numpy(float)).items():
        np.testing.assert_allclose(ranked[name], values, rtol=1e-9)


def test_a_csv_scored_in_pieces_holds_the_same_list(ranked, workspace, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(latest, "ENTITIES_AT_ONCE", 100)
    top = batch.score(workspace, trained, tmp_path / "new folder" / "scores.CSV")
    written = pd.read_csv(tmp_path / "new folder" / "scores.CSV", dtype={"customer_id": str}, parse_dates=["as_of"])
    pd.testing.assert_frame_equal(written, ranked, check_dtype=False)
    pd.testing.assert_frame_equal(top, ranked.head(10), check_dtype=False)


def test_ties_are_in_the_order_of_the_key(workspace, save_variant, tmp_path):
    save_variant(calibration=Calibration(slope=0), amount=None)
    batch.score(workspace, "variant", tmp_path / "tied.parquet")
    tied = pd.read_parquet(tmp_path / "tied.parquet")
    assert tied["customer_id"].is_monotonic_increasing
    assert "expected_sales" not in tied


def test_a_model_whose_feature_has_gone_names_it_and_leaves_the_old_list(
    cli, workspace, trained, save_variant, tmp_path
):
    features = SavedModel.load(workspace, trained).card.features
    save_variant(card={"features": ("sales_9w", *features[1:])})
    (out := tmp_path / "scores.csv").write_text("earlier")
    result = cli("score", "variant", "--out", out)
    assert (result.exit_code, "no longer has: sales_9w." in result.output) == (1, True), result.output
    assert out.read_text() == "earlier"


@pytest.mark.parametrize(("out", "message"), [("scores.xlsx", ".csv or .parquet"), ("file/scores.csv", "Cannot write")])
def test_a_bad_destination_is_explained(cli, trained, tmp_path, out, message):
    (tmp_path / "file").touch()
    result = cli("score", trained, "--out", tmp_path / out)
    assert (result.exit_code, message in result.output) == (1, True), result.output
