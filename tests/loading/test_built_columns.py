"""A file's further columns, its measures and a static table as the engine builds them, against pandas on the files."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from dbt_project import seeded
from lookback.audit import leakage
from lookback.audit.findings import Verdict
from lookback.store.repo import open_store
from lookback.warehouse import dbt

pytestmark = pytest.mark.slow
ZONE = "Europe/Berlin"
PEOPLE = "Who,Born,Member,Spend,Seen\na,1899-12-31,yes,1.5,2020-01-02 03:04:05\nb,2001-02-03,no,,\n"


def made_up(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Who": rng.choice([*"abc"], rows),
            "At": pd.Timestamp("2019-01-01") + pd.to_timedelta(np.sort(rng.choice(500 * 24, rows, replace=False)), "h"),
            "Paid": rng.integers(-20, 100, rows),
            "Score": rng.choice([np.nan, 0, 55.5, 80, 97], rows),
            "Tries": rng.integers(0, 4, rows),
            "Item": rng.choice(["01", "02"], rows),
            "Amount": rng.choice(["1", "2.5", "NaN"], rows),
            "Gift": rng.choice(["y", "n", ""], rows),
            "Due": rng.choice(["2021-03-04", "\\N"], rows),
            "Sent": "2021-07-01 12:00:00",
            "Note": rng.choice([" it's ", "NA"], rows),
            "Odd": "1,234",
        }
    )


EVENTS = made_up()


@pytest.fixture(scope="module")
def built(workspace, cli, forget, tmp_path_factory):
    """What the second load said, and what the second run of dbt said of the features."""
    folder = tmp_path_factory.mktemp("columns")
    EVENTS.to_csv(folder / "first.csv", index=False)
    (folder / "items.csv").write_text("Item,Department\n01,FUEL\n02,FOOD\n")
    (folder / "people.csv").write_text(PEOPLE)
    (folder / "later.csv").write_text("Who,At,Paid,Score,Tries,Item,Amount\nz,2020-05-20,1,1,1,01,junk\n")
    options = ["--entity", "Who", "--time", "At", "--amount", "Paid", "--timezone", ZONE, "--grain", "month"]
    options += ["--measure", "Score", "--measure", "per_try=(Score + 1) / (Tries - 1)"]
    options += ["--measure", "retried=Tries > 1 and Score != 3"]
    cli("add", folder / "first.csv", "--name", "exams", *options, "--join", f"{folder}/items.csv:Item").ok()
    cli("add", folder / "people.csv", "--name", "people", "--static", "--entity", "Who").ok()
    cli("build").ok()
    said = cli("load", folder / "later.csv", "--into", "exams").ok().output
    dbt.run(workspace, "run", "--select", "+exams_features", variables={"as_of": "2020-05-21"})
    yield said, json.loads(workspace.dbt_results.read_text())["results"][-1]["message"]
    forget("exams", "people")


def test_the_staging_model_has_every_column_typed(built, spark):
    staged = spark.table("stg_exams__events").orderBy("event_time").toArrow().to_pydict()
    expected = {
        "amount": EVENTS["Paid"],
        "amount_2": EVENTS["Amount"].map({"1": 1.0, "2.5": 2.5}),
        "item": EVENTS["Item"],
        "department": EVENTS["Item"].map({"01": "FUEL", "02": "FOOD"}),
        "gift": EVENTS["Gift"].map({"y": True, "n": False}),
        "due": EVENTS["Due"].map({"2021-03-04": date(2021, 3, 4)}),
        "sent": pd.to_datetime(EVENTS["Sent"]).dt.tz_localize(ZONE),
        "note": EVENTS["Note"].map({" it's ": "it's"}),
        "odd": EVENTS["Odd"],
    }
    for name, values in expected.items():
        assert staged[name][:-1] == [None if pd.isna(value) else value for value in values], name
    assert [staged[name][-1] for name in ("amount_2", "gift", "department")] == [None, None, "FUEL"]


@pytest.mark.parametrize("measure", ["Tries > 1", "Tries = 1"])
def test_a_condition_needs_a_name(cli, tmp_path, measure):
    EVENTS.to_csv(tmp_path / "first.csv", index=False)
    options = ["--name", "unnamed", "--entity", "Who", "--time", "At", "--measure", measure]
    assert "needs a name" in cli("add", tmp_path / "first.csv", *options).refusal()


def test_junk_in_a_later_file_is_named_and_the_build_continues(built):
    said, outcome = built
    assert "'Amount' has 1 values that are no plain number, such as 'junk'" in said
    assert outcome.startswith("FROM 2020-0")


def test_measures_and_habits_equal_those_of_pandas(built, workspace):
    found = seeded.by_duckdb(workspace, "exams_features").to_pandas().set_index(["Who", "period_end"])
    events = EVENTS.assign(
        score=EVENTS["Score"], per_try=(EVENTS["Score"] + 1) / (EVENTS["Tries"] - 1).replace(0, np.nan)
    )
    tries, score = (EVENTS[name].astype("Float64") for name in ("Tries", "Score"))  # with SQL's logic of null
    events["retried"] = ((tries > 1) & (score != 3)).astype("Float64").astype(float)
    for stamp in pd.date_range("2019-03-01", "2020-05-20", freq="17D"):
        for who, own in events[events["At"] < stamp].groupby("Who"):

            def between(first, last, own=own, stamp=stamp):
                start, end = (stamp - pd.DateOffset(months=months) for months in (first, last))
                return own[own["At"].between(start, end, inclusive="left")]

            window, days = between(3, 0), (stamp - own["At"].dt.normalize()).dt.days - 1
            expected = {
                "returns_3m": -window["Paid"].clip(upper=0).sum(),
                "sales_year_ago": between(12, 11)["Paid"].sum(),
                "orders_lifetime": (own["Paid"] > 0).sum(),
                "sales_decayed_rate_1m": (own["Paid"] * 0.5 ** (days / 30.4375)).sum() * (1 - 0.5 ** (1 / 30.4375)),
            }
            for name in ("score", "per_try", "retried"):
                known = window[name].dropna()
                expected |= {f"{name}_{how}_3m": known.agg(how) for how in ("sum", "count", "mean", "min", "max")}
                expected[f"{name}_last_3m"] = known.iloc[-1] if len(known) else np.nan
            row = found.loc[who, (stamp - pd.Timedelta(days=1)).date()]
            assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4, nan_ok=True), (who, stamp)


def test_a_static_view_holds_at_any_time_offline_and_online(built, workspace):
    store = open_store(workspace)
    assert store.get_feature_view("people_features").batch_source.tags["static"] == "true"
    service = store.get_feature_service("people_features")
    asked = pd.DataFrame({"Who": [*"aab"], "event_timestamp": pd.to_datetime(["1900", "2100", "1950"], utc=True)})
    found = store.get_historical_features(asked, service).to_arrow().to_pydict()
    assert (found["member"], found["spend"]) == ([True, True, False], [1.5, 1.5, None])
    assert [born.date() for born in found["born"]] == [date(1899, 12, 31), date(1899, 12, 31), date(2001, 2, 3)]
    online = store.get_online_features(service, [{"Who": "a"}]).to_dict()
    assert [online[name] for name in ("member", "spend", "born", "seen")] == [
        found[name][:1] for name in ("member", "spend", "born", "seen")
    ]


def test_the_leak_audit_skips_a_static_view(built, workspace):
    [finding] = leakage.check(workspace, [dbt.manifest(workspace)["nodes"]["model.lookback.people_features"]], 1)
    assert finding.verdict == Verdict.SKIPPED
    assert "is static" in finding.text


def test_a_typed_column_stays_typed_after_a_text_file_and_a_wide_file_builds(workspace, cli, spark, forget, tmp_path):
    wide = {f"answer to question {number}": 1.5 for number in range(450)}
    first = pd.DataFrame({"who": ["a"], "at": "2020-01-01", "score": 9, **wide})
    first.to_parquet(tmp_path / "first.parquet")
    (tmp_path / "later.csv").write_text("who,at,score\na,2020-01-02,10\na,2020-01-03,junk\n")
    try:
        added = cli("add", tmp_path / "first.parquet", "--name", "wide", "--entity", "who", "--time", "at").ok()
        assert "no room for answer to question" in added.output
        assert "such as 'junk'" in cli("load", tmp_path / "later.csv", "--into", "wide").ok().output
        dbt.run(workspace, "run", "--select", "stg_wide__events")
        assert spark.sql("select max(score), max(answer_to_question_0) from stg_wide__events").collect() == [(10, 1.5)]
    finally:
        forget("wide")
