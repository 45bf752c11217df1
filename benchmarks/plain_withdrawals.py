"""The baseline for OULAD: features of the open enrolments in DuckDB, and a regularized LightGBM."""

from pathlib import Path

import duckdb
import lightgbm
import numpy as np
import pandas as pd

from benchmarks.plain_tasks import FOR_EVENTS, trees_by_time

HORIZON_DAYS = 28
FEATURES = f"""
    select
        as_of,
        enrolment,
        count_if(kind = 'withdrew' and day >= as_of and day < as_of + {HORIZON_DAYS}) > 0 as label,
        as_of - min(day) as days_enrolled,
        as_of - max(day) filter (day < as_of) as days_idle,
        count_if(kind = 'submitted' and day < as_of) as submissions,
        count_if(kind = 'submitted' and day < as_of and day >= as_of - 28) as submissions_4w,
        count_if(kind = 'submitted' and day < as_of and day >= as_of - 91) as submissions_13w,
        avg(score) filter (day < as_of) as mean_score,
        min(score) filter (day < as_of) as least_score,
        arg_max(score, (day, score)) filter (day < as_of) as last_score,
        avg(days_late) filter (day < as_of) as mean_days_late,
        arg_max(days_late, (day, days_late)) filter (day < as_of) as last_days_late
    from events, (select cast(as_of as date) as as_of from dates)
    group by as_of, enrolment
    having min(day) < as_of and count_if(kind in ('withdrew', 'finished') and day < as_of) = 0
    order by all
"""


def predictions(folder: Path, test_rows: pd.DataFrame) -> np.ndarray:
    """For rows with `enrolment` and `as_of`. It learns from every second week before them."""
    asked = test_rows[["enrolment"]].assign(as_of=pd.to_datetime(test_rows["as_of"]).dt.tz_localize(None))
    last_known = asked["as_of"].min() - pd.Timedelta(days=HORIZON_DAYS)
    dates = [*pd.date_range(end=last_known, periods=70, freq="14D"), *asked["as_of"].unique()]
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        connection.read_csv(str(folder / "events.csv.gz")).create("events")
        connection.register("dates", pd.DataFrame({"as_of": dates}))
        rows = connection.sql(FEATURES).df()
    enrolments = pd.read_csv(folder / "enrolments.csv.gz").drop(columns="final_result")
    categories = enrolments.drop(columns="enrolment").select_dtypes(exclude=["number", "bool"]).columns
    rows = rows.merge(enrolments.astype(dict.fromkeys(categories, "category")), on="enrolment")

    features, known = list(rows.columns.drop(["as_of", "enrolment", "label"])), rows[rows["as_of"] <= last_known]
    parameters = FOR_EVENTS | {"objective": "binary"}
    dataset = lightgbm.Dataset(known[features], known["label"].astype(float), params=parameters, free_raw_data=False)
    model = lightgbm.train(parameters, dataset, trees_by_time(parameters, dataset, known["as_of"], HORIZON_DAYS))
    return np.asarray(model.predict(asked.merge(rows, how="left", on=["enrolment", "as_of"])[features]))
