"""The baseline for tasks: features in DuckDB and a regularized LightGBM, as a good data scientist would write it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import duckdb
import lightgbm
import numpy as np
import pandas as pd

WINDOWS = (7, 14, 28, 91, 182, 364)  # days
MOST_TRAINING_DATES = 24
STOPPING_DATES = 3
ACTIVE_DAYS = 364
MOST_TREES, PATIENCE, FOLDS = 2000, 50, 5
MOST_CATEGORIES = 1000

SHARED = {"learning_rate": 0.05, "num_leaves": 15, "lambda_l2": 10, "seed": 0, "deterministic": True, "verbose": -1}
FOR_EVENTS = SHARED | {"min_data_in_leaf": 100, "feature_fraction": 0.5, "force_col_wise": True}
FOR_TABLES = SHARED | {
    "learning_rate": 0.03,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "cat_smooth": 50,
    "force_col_wise": True,
}


@dataclass(frozen=True)
class Columns:
    """SQL expressions on a row of the log."""

    entity: str
    time: str
    amount: str | None = None
    order: str | None = None


def events(
    path: Path,
    columns: Columns,
    test_rows: pd.DataFrame,
    horizon_days: int,
    target: Literal["any", "total"],
    population: Literal["everyone", "active"] = "everyone",
) -> np.ndarray:
    """A prediction for each of `test_rows`, whose first column is the key and which has `as_of`.

    Features use the events before `as_of`, and the horizon starts at it. `any` is the probability of a purchase, or of
    any event in a log without amounts. `total` is the sum of the amounts, or the number of events. The model learns
    from everyone seen before a date, or only from those who were active in the 364 days before it.
    """
    as_of = pd.to_datetime(test_rows["as_of"], utc=True).dt.tz_localize(None).to_numpy()
    asked = pd.DataFrame({"entity": test_rows.iloc[:, 0].astype(str).to_numpy(), "as_of": as_of})
    with duckdb.connect() as connection:
        connection.execute("set TimeZone = 'UTC'")
        _load(connection, path, columns)
        rows = _training_rows(connection, asked["as_of"].min(), horizon_days, target, population)
        train = _features(connection, rows, horizon_days)
        test = _features(connection, asked, horizon_days)
    if test["days_since_event"].isna().all():
        raise ValueError("No test row's key is in the log before its date. Are the keys written the same way?")

    labels = rows["label"].to_numpy(float)
    if np.ptp(labels) == 0:
        return np.full(len(test), labels[0])
    regression = "tweedie" if columns.amount else "poisson"
    objective = "binary" if target == "any" else regression
    parameters = FOR_EVENTS | {"objective": objective, "tweedie_variance_power": 1.3}
    dataset = lightgbm.Dataset(train, labels, params=parameters)
    trees = trees_by_time(parameters, dataset, rows["as_of"], horizon_days)
    return np.asarray(lightgbm.train(parameters, dataset, trees).predict(test))


def table(frame: pd.DataFrame, label: str, test_mask: np.ndarray) -> np.ndarray:
    """A prediction for each test row. With two values of the label, it is the probability of the greater (Yes, 1)."""
    is_test, labels = np.asarray(test_mask, dtype=bool), frame[label]
    typed = (_typed(frame[name], ~is_test) for name in frame.columns.drop(label))
    features = pd.concat([column for column in typed if column is not None], axis=1, ignore_index=True)

    known = labels[~is_test]
    is_binary = known.nunique() == 2
    parameters = FOR_TABLES | {"objective": "binary" if is_binary else "regression"}
    train = lightgbm.Dataset(features[~is_test], (known == known.max() if is_binary else known).astype(float))
    stopping = lightgbm.early_stopping(PATIENCE, verbose=False)
    losses = lightgbm.cv(parameters, train, MOST_TREES, nfold=FOLDS, stratified=is_binary, callbacks=[stopping])
    trees = len(next(iter(losses.values())))  # type: ignore[arg-type]
    return np.asarray(lightgbm.train(parameters, train, trees).predict(features[is_test]))


def _load(connection: duckdb.DuckDBPyConnection, path: Path, columns: Columns) -> None:
    """Make `days`, with a row for each entity and day."""
    if Path(path).suffix == ".parquet":
        log = connection.read_parquet(str(path))
    else:
        log = connection.read_csv(str(path), sample_size=-1)
        if (key := columns.entity.strip('"')) in log.columns:  # long numbers would be rounded
            types = dict(zip(log.columns, map(str, log.types), strict=True))
            log = connection.read_csv(str(path), dtype=types | {key: "varchar"})
    log.create_view("log")
    orders = "count(distinct order_id)" if columns.order else "count(*)"
    connection.execute(f"""
        create table days as
        with lines as (
            select
                cast({columns.entity} as varchar) as entity,
                date_trunc('day', cast({columns.time} as timestamp)) as day,
                cast(coalesce({columns.amount or 1}, 0) as decimal(18, 4)) as value,
                {columns.order or "null"} as order_id
            from log
        )
        select
            entity,
            day,
            count(*) as events,
            {orders} filter (value > 0) as orders,
            cast(sum(value) as double) as amount,
            cast(sum(least(value, 0)) as double) as refunds
        from lines
        where entity is not null and day is not null
        group by all
    """)
    connection.execute("""
        create table history as
        select *, case when orders > 0 then date_diff('day', previous_purchase, day) end as gap
        from (
            select *, max(day) filter (orders > 0) over earlier as previous_purchase
            from days
            window earlier as (partition by entity order by day rows between unbounded preceding and 1 preceding)
        )
    """)


def _training_rows(
    connection: duckdb.DuckDBPyConnection, first_test: pd.Timestamp, horizon_days: int, target: str, population: str
) -> pd.DataFrame:
    """The entity, `as_of` and label at the midnight that ends each month, if the label is known by the first test."""
    [(first_day,)] = connection.sql("select min(day) from days").fetchall()
    last_date = first_test - pd.Timedelta(days=horizon_days)
    month_ends = pd.date_range(first_day + pd.Timedelta(days=1), last_date, freq="MS")[-MOST_TRAINING_DATES:]
    if len(month_ends) < 2:
        raise ValueError("The log has fewer than two month ends whose labels are known by the first test date.")
    connection.register("dates", pd.DataFrame({"as_of": month_ends}))
    recent = f"and day >= as_of - interval {ACTIVE_DAYS} day" if population == "active" else ""
    label = "coalesce(sum(orders), 0) > 0" if target == "any" else "greatest(coalesce(sum(amount), 0), 0)"
    return connection.sql(f"""
        with seen as (select distinct entity, as_of from days join dates on day < as_of {recent})
        select seen.entity, as_of, {label} as label
        from seen
        left join days on days.entity = seen.entity and day >= as_of and day < as_of + interval {horizon_days} day
        group by all
        order by as_of, seen.entity
    """).df()


def _features(connection: duckdb.DuckDBPyConnection, rows: pd.DataFrame, horizon_days: int) -> pd.DataFrame:
    """In the order of `rows`. Only the days that have ended by `as_of` count."""
    connection.register("asked", rows[["entity", "as_of"]].assign(position=np.arange(len(rows))))
    periods = {f"{days}d": f"ago <= {days}" for days in WINDOWS}
    periods |= {"ever": "true", "year_before": f"ago <= 364 and ago > {max(364 - horizon_days, 0)}"}
    totals = [
        f"coalesce(sum({measure}) filter ({condition}), 0) as {measure}_{period}"
        for measure in ("events", "orders", "amount")
        for period, condition in periods.items()
    ]
    features = connection.sql(f"""
        with past as (
            select position, history.*, date_diff('day', day, as_of) as ago
            from asked left join history on history.entity = asked.entity and day < date_trunc('day', as_of)
        ),
        totals as (
            select
                position,
                min(ago) as days_since_event,
                min(ago) filter (orders > 0) as recency,
                max(ago) as tenure,
                count_if(orders > 0) as purchase_days,
                count_if(orders > 0 and ago <= 91) as purchase_days_91d,
                count_if(orders > 0 and ago <= 364) as purchase_days_364d,
                avg(gap) as mean_gap,
                stddev(gap) as gap_spread,
                max(gap) as longest_gap,
                arg_min(gap, ago) as last_gap,
                arg_min(amount, ago) filter (orders > 0) as last_amount,
                max(amount) as largest_amount,
                sum(refunds) as refunds,
                {", ".join(totals)}
            from past
            group by position
        )
        select
            * exclude (position),
            amount_ever / nullif(orders_ever, 0) as order_value,
            purchase_days / tenure as purchase_rate,
            amount_ever / tenure as spending_rate,
            recency / mean_gap as gaps_overdue,
            orders_91d / nullif(orders_364d, 0) as order_trend,
            amount_91d / nullif(amount_364d, 0) as amount_trend
        from totals
        order by position
    """).df()
    return features.astype("float32")


def trees_by_time(parameters: dict[str, Any], dataset: lightgbm.Dataset, as_of: pd.Series, horizon_days: int) -> int:
    """Stop early on the latest dates. The earlier ones keep a horizon's distance, if the history is long enough."""
    dates = as_of.drop_duplicates()
    first_held_out = dates.iloc[-min(STOPPING_DATES, max(1, len(dates) // 4))]
    held_out, learned = as_of >= first_held_out, as_of <= first_held_out - pd.Timedelta(days=horizon_days)
    if not learned.any():
        learned = ~held_out
    booster = lightgbm.train(
        parameters,
        dataset.subset(np.flatnonzero(learned).tolist()),
        MOST_TREES,
        valid_sets=[dataset.subset(np.flatnonzero(held_out).tolist())],
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
    return booster.best_iteration


def _typed(column: pd.Series, is_training: np.ndarray) -> pd.Series | None:
    """The column as numbers or categories, or None for an id or free text."""
    known = column[is_training].dropna()
    if re.search(r"(^|[ _])(id|Id|ID)$|[a-z](Id|ID)$", str(column.name)) and known.nunique() > len(known) / 2:
        return None
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    if pd.api.types.is_datetime64_any_dtype(column) or known.astype(str).str.match(r"\d{4}-\d\d-\d\d").mean() > 0.95:
        times = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
        return (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    if pd.to_numeric(known, errors="coerce").notna().mean() > 0.95:
        return pd.to_numeric(column, errors="coerce").astype(float)
    if known.nunique() > min(MOST_CATEGORIES, len(known) / 2):
        return None
    return column.astype(pd.CategoricalDtype(sorted(known.unique(), key=str)))
