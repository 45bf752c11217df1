"""The study on a simulated shop, checked against its raw file."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lookback.errors import LookbackError
from lookback.history import History
from lookback.modelling.learners import LOGISTIC
from lookback.modelling.saved import SavedModel
from lookback.modelling.selection import Candidate, Choice, Classifier
from lookback.modelling.splits import Horizon, month_ends, split_by_time
from lookback.periods import Grain
from lookback.studies import propensity
from lookback.studies.propensity.sample import require_both_outcomes


@pytest.fixture(scope="module")
def folder(workspace, trained):
    return workspace.reports / trained


@pytest.fixture(scope="module")
def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.fixture(scope="module")
def predictions(folder):
    return pd.read_csv(folder / "tables" / "test_predictions.csv", dtype={"customer_id": str}, parse_dates=["as_of"])


@pytest.fixture(scope="module")
def sample(workspace, shop):
    history = History.open(workspace, shop)
    horizon, stamps = Horizon(4, history.grain), history.stamps()
    split = split_by_time(month_ends(stamps), horizon, stamps[-1])
    return propensity.retrieve(history, split, horizon, history.events_per_day())


@pytest.fixture(scope="module")
def classifier(workspace, trained):
    saved = SavedModel.load(workspace, trained)
    best = Candidate((LOGISTIC,), (), saved.classifier, 0.5, 0.5, 1.0)
    return Classifier(Choice(best, (best,)), saved.classifier, saved.calibration, threshold=0.5)


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_the_test_rows_are_the_eligible_customers_with_their_true_outcomes(predictions, shop_files):
    sales = pd.read_csv(shop_files / "rw_sales.csv", dtype={"customer_id": str})
    sales["day"] = pd.to_datetime(sales["tran_dt"], utc=True).dt.floor("D")
    assert predictions["as_of"].nunique() == 3
    for stamp, rows in predictions.set_index("customer_id").groupby("as_of"):
        offset = (sales["day"] - stamp).dt.days
        before, after = sales[offset.between(-364, -1)], sales[offset.between(0, 27)]
        assert set(rows.index) == set(before.query("dollars > 0")["customer_id"])
        assert (rows["bought"] == rows.index.isin(after.query("dollars > 0")["customer_id"])).all()
        spent = after.groupby("customer_id")["dollars"].sum().reindex(rows.index, fill_value=0)
        np.testing.assert_allclose(rows["spent"], spent)


def test_the_reported_auc_is_that_of_the_predictions(metrics, predictions):
    assert set(metrics["baselines"]) == {"reference_forest", "most_recent_first", "most_frequent_first"}
    for column, reported in {"probability": metrics["test"], **metrics["baselines"]}.items():
        by_date = {
            f"{date:%Y-%m-%d}": roc_auc_score(rows["bought"], rows[column])
            for date, rows in predictions.groupby("as_of")
        }
        assert reported["roc_auc_by_date"] == pytest.approx(by_date)
        assert reported["roc_auc"] == pytest.approx(np.mean(list(by_date.values())))


def test_the_model_finds_the_simulated_signal(metrics):
    assert metrics["test"]["roc_auc_interval"][0] > 0.65
    assert metrics["test"]["ece"] < 0.1
    assert metrics["sales"]["model"]["rmse"] < metrics["sales"]["overall_average"]["rmse"]


def test_the_saved_model_is_the_tested_one_and_ends_before_the_test(workspace, trained, sample, predictions):
    model = SavedModel.load(workspace, trained)
    for name, values in model.predict(sample.test.matrix).items():
        np.testing.assert_allclose(values, predictions[name], rtol=1e-9)
    assert model.card.data_range["final_fit"]["outcomes_before"] <= f"{predictions['as_of'].min():%Y-%m-%d}"


def test_the_page_is_self_contained(folder, metrics):
    page = (folder / "report.html").read_text()
    links = re.findall(r'(?:src|href)="(.{22})', page)
    assert links == ["data:image/png;base64,"] * len(list((folder / "figures").iterdir())) != []
    assert f"{metrics['test']['roc_auc']:.3f}" in page


@pytest.mark.parametrize(("empty_days", "kept"), [(14, ["01-31", "02-28", "03-28"]), (15, ["01-31", "03-28"])])
def test_a_date_whose_horizon_is_mostly_a_hole_is_left_out(empty_days, kept):
    stamps = list(pd.date_range("2021-01-03", "2021-03-28", freq="7D", tz="UTC").to_pydatetime())
    events = pd.Series(5, index=pd.date_range("2021-01-01", "2021-03-27"))
    events[pd.date_range("2021-03-01", periods=empty_days)] = 0
    assert [f"{each:%m-%d}" for each in propensity.reference_dates(stamps, Horizon(4, Grain.WEEK), events)] == kept


def test_a_large_input_is_sampled_by_whole_customers(sample):
    smaller = propensity.retrieve(
        sample.history, sample.split, sample.horizon, sample.events_per_day, most_rows=len(sample.rows) // 3
    )
    expected = sample.rows.where(np.isin(sample.rows.entities, smaller.rows.entities))
    assert len(smaller.rows) == pytest.approx(len(sample.rows) / 3, rel=0.3)
    np.testing.assert_array_equal(smaller.rows.matrix, expected.matrix)


def test_the_page_owns_up_to_a_useless_model_a_sample_and_a_hole(sample, classifier, workspace, tmp_path):
    rows = replace(sample.rows, labels=np.random.default_rng(0).permutation(sample.rows.labels), amounts=None)
    events = sample.events_per_day.copy()
    events.iloc[100:120] = 0
    (tmp_path / "dbt_project").symlink_to(workspace.dbt_project)
    elsewhere = replace(sample.history, workspace=replace(workspace, root=tmp_path))
    poor = replace(sample, history=elsewhere, rows=rows, entity_share=0.25, events_per_day=events)
    page = propensity.publish(propensity.evaluate(poor, classifier, None, classifier.model.members[0], 0)).read_text()
    for warning in ("Do not act on it", "25.0% of the customers", "The input has no events"):
        assert warning in page
    assert "How much will they spend" not in page


def test_a_failed_write_leaves_the_earlier_report_and_model(sample, classifier, workspace, monkeypatch):
    def full_disk(model, folder):
        raise OSError("No space left on device")

    before = contents(workspace.reports, workspace.models)
    monkeypatch.setattr(SavedModel, "write", full_disk)
    with pytest.raises(OSError, match="No space"):
        propensity.publish(propensity.evaluate(sample, classifier, None, classifier.model.members[0], 0))
    assert contents(workspace.reports, workspace.models) == before


@pytest.mark.parametrize(("label", "message"), [(0, "no customer bought.*longer"), (1, "every customer.*shorter")])
def test_one_class_is_explained(sample, label, message):
    labels = np.where(sample.rows.stamps.isin(sample.split.validation), label, sample.rows.labels)
    with pytest.raises(LookbackError, match=f"validation dates.*{message}"):
        require_both_outcomes(replace(sample, rows=replace(sample.rows, labels=labels)))


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--on", "shop", "--horizon", 40], "too little history"), (["--on", "shoe"], "no features of shoe")],
)
def test_bad_options_are_explained_and_change_nothing(cli, workspace, trained, options, message):
    before = contents(workspace.reports, workspace.models)
    result = cli("train", "propensity", *options)
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert contents(workspace.reports, workspace.models) == before
