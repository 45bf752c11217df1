"""The study on a simulated shop, checked against its raw file."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from flipping import flip_after, unpublished
from lookback import engine
from lookback.errors import LookbackError
from lookback.modelling.saved import SavedModel
from lookback.modelling.splits import Horizon, month_ends
from lookback.reports.holes import observed
from lookback.tasks import retrieval
from lookback.tasks.outputs import publish
from lookback.warehouse import dbt
from lookback.warehouse.periods import Grain

IN_PROCESS = ("propensity", "--on", "shop", "--learner", "lightgbm", "--learner", "linear")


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
def quick(cli, shop):
    with pytest.MonkeyPatch.context() as patch:
        return unpublished(cli, patch, *IN_PROCESS)


@pytest.fixture(scope="module")
def sales(shop_files):
    lines = pd.read_csv(shop_files / "rw_sales.csv", dtype={"customer_id": str})
    return lines.assign(day=pd.to_datetime(lines["tran_dt"], utc=True).dt.floor("D"))


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def assert_true_outcomes(predictions, sales, days):
    for stamp, rows in predictions.set_index("customer_id").groupby("as_of"):
        offset = (sales["day"] - stamp).dt.days
        before, after = sales[offset.between(-364, -1)], sales[offset.between(0, days - 1)]
        assert stamp + pd.Timedelta(days=days - 1) <= sales["day"].max()
        assert set(rows.index) == set(before.query("dollars > 0")["customer_id"])
        assert (rows["bought"] == rows.index.isin(after.query("dollars > 0")["customer_id"])).all()
        spent = after.groupby("customer_id")["dollars"].sum().reindex(rows.index, fill_value=0)
        np.testing.assert_allclose(rows["spent"], spent, atol=1e-9)


@pytest.mark.slow
def test_the_test_rows_are_the_eligible_customers_with_their_true_outcomes(predictions, sales):
    assert predictions["as_of"].nunique() == 3
    assert_true_outcomes(predictions, sales, days=28)


@pytest.mark.slow
@pytest.mark.parametrize("weeks", [2, 7])
def test_another_horizon_has_its_true_outcomes_and_needs_no_engine(cli, shop, sales, monkeypatch, weeks):
    monkeypatch.delattr(engine, "session")
    monkeypatch.delattr(dbt, "run")
    rows = unpublished(cli, monkeypatch, *IN_PROCESS, "--horizon", weeks).run.dataset.rows
    found = {"customer_id": rows.entities, "as_of": rows.stamps, "bought": rows.labels, "spent": rows.amounts}
    assert_true_outcomes(pd.DataFrame(found), sales, days=7 * weeks)


@pytest.mark.slow
def test_a_lapse_is_the_opposite_and_has_no_sales(cli, quick, monkeypatch):
    lapse = unpublished(cli, monkeypatch, *IN_PROCESS, "--outcome", "lapse")
    np.testing.assert_array_equal(lapse.run.dataset.rows.labels, 1 - quick.run.dataset.rows.labels)
    assert (lapse.run.dataset.task.name, lapse.amount, lapse.run.sales) == ("lapse_shop", None, None)


@pytest.mark.slow
def test_flipping_the_test_labels_changes_no_tested_model_and_no_choice(cli, quick, monkeypatch):
    flip_after(monkeypatch, quick.run.metrics["data"]["final_fit"]["dates"][-1])
    flipped = unpublished(cli, monkeypatch, *IN_PROCESS)
    first, second, test = quick.run, flipped.run, quick.run.dataset.test_rows
    np.testing.assert_array_equal(second.dataset.test_rows.labels, 1 - test.labels)
    np.testing.assert_equal(second.evaluation.scores, first.evaluation.scores)
    np.testing.assert_equal(second.sales.scores, first.sales.scores)
    assert second.metrics["candidates"] == first.metrics["candidates"]
    assert second.choice.threshold == first.choice.threshold
    # The model in use does learn from them.
    assert (flipped.deployed(test.matrix) != quick.deployed(test.matrix)).all()
    assert (flipped.amount(test.matrix) != quick.amount(test.matrix)).all()


@pytest.mark.slow
def test_the_documented_outputs_are_there(folder, metrics):
    tables = {"auc_by_date", "calibration", "candidates", "deciles", "feature_summary", "importances"}
    figures = {"timeline", "roc", "precision_recall", "gains", "calibration", "importances"}
    assert tables <= {path.stem for path in folder.glob("tables/*.csv")}
    assert figures <= {path.stem for path in folder.glob("figures/*.png")}
    assert set(metrics["sales"]) == {"model", "own_average", "overall_average"}
    assert {"train", "validation", "test", "final_fit"} <= set(metrics["data"])
    candidates = pd.DataFrame(metrics["candidates"])
    assert set(candidates.query("model == 'logistic regression'")["calendar"]) == {True, False}
    assert candidates.query("chosen")["model"].item() == metrics["model"]


@pytest.mark.slow
def test_the_reported_auc_is_that_of_the_predictions(metrics, predictions):
    assert set(metrics["baselines"]) == {"reference_forest", "most_recent_first", "most_frequent_first"}
    for column, reported in {"probability": metrics["test"], **metrics["baselines"]}.items():
        by_date = {
            f"{date:%Y-%m-%d}": roc_auc_score(rows["bought"], rows[column])
            for date, rows in predictions.groupby("as_of")
        }
        assert reported["roc_auc_by_date"] == pytest.approx(by_date)
        assert reported["roc_auc"] == pytest.approx(np.mean(list(by_date.values())))


@pytest.mark.slow
def test_the_model_finds_the_simulated_signal(metrics):
    assert metrics["test"]["roc_auc_interval"][0] > 0.65
    assert metrics["test"]["ece"] < 0.1
    assert metrics["sales"]["model"]["rmse"] < metrics["sales"]["overall_average"]["rmse"]


@pytest.mark.slow
def test_the_tested_model_ends_before_the_test_and_the_saved_one_after(workspace, trained, quick, predictions):
    model = SavedModel.load(workspace, trained)
    data, saved = model.card.data_range, model.predict(quick.run.dataset.test_rows.matrix)["probability"]
    assert data["final_fit"]["outcomes_before"] <= f"{predictions['as_of'].min():%Y-%m-%d}"
    assert data["deployed"]["dates"][-1] == f"{predictions['as_of'].max():%Y-%m-%d}"
    assert 0.9 < np.corrcoef(saved, predictions["probability"])[0, 1] < 0.99999


@pytest.mark.slow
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
    assert [f"{date:%m-%d}" for date in observed(month_ends(stamps), Horizon(4, Grain.WEEK), events)] == kept


@pytest.mark.slow
def test_a_large_input_is_sampled_by_whole_customers_but_not_its_test(quick):
    whole = quick.run.dataset
    smaller = retrieval.at_dates(whole.task, whole.split, most_rows=len(whole.before_test) // 3)
    kept = smaller.before_test
    expected = whole.before_test.where(np.isin(whole.before_test.entities, kept.entities))
    assert len(kept) == pytest.approx(len(whole.before_test) / 3, rel=0.3)
    np.testing.assert_array_equal(kept.matrix, expected.matrix)
    np.testing.assert_array_equal(smaller.test_rows.matrix, whole.test_rows.matrix)


@pytest.mark.slow
def test_the_page_owns_up_to_a_useless_model_a_sample_and_a_hole(quick, forget):
    dataset = quick.run.dataset
    rows = replace(dataset.rows, labels=np.random.default_rng(0).permutation(dataset.rows.labels), amounts=None)
    view = replace(dataset.task.view)
    view.activity.iloc[100:120] = 0
    poor = replace(dataset, task=replace(dataset.task, name="poor", views=(view,)), rows=rows, entity_share=0.25)
    try:
        page = publish(replace(quick.run, dataset=poor, sales=None), quick.deployed).report.read_text()
    finally:
        forget("poor")
    for warning in ("Do not act on it", "25.0% of the customers", "The input has no events"):
        assert warning in page
    assert "How much will they spend" not in page


@pytest.mark.slow
def test_a_failed_write_leaves_the_earlier_report_and_model(quick, trained, workspace, monkeypatch):
    def full_disk(model, folder):
        raise OSError("No space left on device")

    before = contents(workspace.reports, workspace.models)
    monkeypatch.setattr(SavedModel, "write", full_disk)
    with pytest.raises(OSError, match="No space"):
        publish(quick.run, quick.deployed)
    assert contents(workspace.reports, workspace.models) == before


@pytest.mark.slow
@pytest.mark.parametrize(("label", "message"), [(0, "no customer"), (1, "every customer")])
def test_one_class_is_explained(quick, label, message):
    dataset = quick.run.dataset
    labels = np.where(dataset.parts["validation"], label, dataset.rows.labels)
    with pytest.raises(LookbackError, match=f"validation dates.*{message}"):
        replace(dataset, rows=replace(dataset.rows, labels=labels)).require_outcomes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [(["--on", "shop", "--horizon", 40], "too little history"), (["--on", "shoe"], "no features of shoe")],
)
def test_bad_options_are_explained_and_change_nothing(cli, workspace, trained, options, message):
    before = contents(workspace.reports, workspace.models)
    result = cli("train", "propensity", *options)
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert contents(workspace.reports, workspace.models) == before
