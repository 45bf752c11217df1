"""From a task to its dataset: which rows to take, their features through Feast, and their parts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling.encoding import STAMP
from lookback.modelling.splits import (
    TimeSplit,
    TooLittleHistoryError,
    hash_parts,
    month_ends,
    spaced,
    split_by_time,
)
from lookback.scoring.meaning import built_digests
from lookback.store import instants
from lookback.store.repo import open_store, retrieve_features
from lookback.tasks import columns, giveaways
from lookback.tasks.dataset import Dataset
from lookback.tasks.features import Features
from lookback.tasks.labels import GROUP, OUTCOME
from lookback.tasks.parting import ByHash, ByTime, Parting
from lookback.tasks.task import Task

MOST_ROWS = 300_000  # to learn from. The test rows come on top, and only a distributed task samples those
ROWS_WORTH_MORE_DATES = 60_000  # with fewer, dates between the month ends are learned from too
FEWEST_TRAINING_DATES = 24  # before that, the oldest dates give way, and after it entities do
ROWS_AT_ONCE = 250_000
PLACES = 2**32
TEST_ONE_GROUP_IN = 4


def dataset(task: Task, *, test_from: datetime | None = None, until: datetime | None = None) -> Dataset:
    """By the general protocol. With `until`, later dates are left out."""
    horizon = task.horizon
    if not task.labels.on_grid:
        task = replace(task, labels=task.labels.bounded(MOST_ROWS))
    if horizon is None:
        return _static(task)
    if not task.labels.on_grid:
        rows = given_rows(task)
        rows = rows[rows[STAMP] <= until] if until else rows
        split = split_by_time(
            rows[STAMP].dt.tz_convert(task.view.timezone), horizon, most_dates=None, test_from=test_from
        )
        is_test = rows[STAMP] >= split.test[0]
        return _dated(task, split, rows[is_test], iter([rows[~is_test]]), MOST_ROWS)

    def up_to(dates: list[datetime]) -> list[datetime]:
        return [date for date in dates if until is None or date <= until]

    split = split_by_time(up_to(test_dates(task)), horizon, test_from=test_from)
    rows_of_a_date = task.labels.count(split.test[:1])
    task = replace(task, labels=task.labels.bounded(MOST_ROWS, split.test))
    for days in (7, 14):
        dense = up_to(task.reference_dates(partial(spaced, days=days)))
        if len(dense) * rows_of_a_date <= 2 * ROWS_WORTH_MORE_DATES:  # early dates have fewer entities
            return at_dates(task, split.with_dates(dense))
    if task.labels.in_spark:
        return at_dates(task, split)
    most_dates = max(MOST_ROWS // max(rows_of_a_date, 1), FEWEST_TRAINING_DATES)
    first = split.train[-most_dates:][0]
    return at_dates(task, replace(split, dates=tuple(date for date in split.dates if date >= first)))


def test_dates(task: Task) -> list[datetime]:
    """The dates that may be tested on: month ends, or for a short history every week, or else every stamp."""
    for pick in (month_ends, partial(spaced, days=7)):
        try:
            return list(task.split(pick).dates)
        except TooLittleHistoryError:
            continue
    return task.reference_dates(list)


def given_rows(task: Task) -> pd.DataFrame:
    """Of labels from a file or from hand-written SQL."""
    rows, key = task.labels.read(), task.view.entity
    if rows.empty or rows[STAMP].isna().any():
        raise LookbackError(f"{task.name} has {'no row with a label' if rows.empty else f'rows without an {STAMP}'}.")
    repeated = rows.duplicated([key, STAMP])
    if repeated.any():
        entity, stamp = rows.loc[repeated, [key, STAMP]].iloc[0]
        raise LookbackError(f"{task.name} has several labels for {key} {entity} at {stamp:%Y-%m-%d %H:%M}. Keep one.")
    return rows


def at_dates(task: Task, split: TimeSplit, most_rows: int = MOST_ROWS) -> Dataset:
    """Of labels that every entity has at every stamp."""
    test = task.labels.read(split.test)
    others = [date for date in split.dates if date not in split.test]
    at_once = max(4 * ROWS_AT_ONCE * len(split.test) // max(len(test), 1), 1)
    chunks = (task.labels.read(others[start : start + at_once]) for start in range(0, len(others), at_once))
    return _dated(task, split, test, chunks, most_rows)


def _dated(task: Task, split: TimeSplit, test: pd.DataFrame, others: Iterator[pd.DataFrame], most_rows: int) -> Dataset:
    days = pd.DatetimeIndex(split.dates).to_series().groupby([date.date() for date in split.dates]).max()
    instants.require_reach(task.workspace, open_store(task.workspace), [view.name for view in task.views], list(days))
    features, key, code = Features.of(task), task.view.entity, built_digests(task.workspace)
    if GROUP in test:  # an entity's replicas are all on one side
        test = test[hash_parts(test[GROUP].to_numpy(), TEST_ONE_GROUP_IN, "test") == 0]
        others = (rows[hash_parts(rows[GROUP].to_numpy(), TEST_ONE_GROUP_IN, "test") != 0] for rows in others)

    asked_in_test = _asked_about(task, features, test)
    asked_share = max(len(asked_in_test) / max(len(test), 1), 0.05)
    sampled, share = _sampled(others, key, round(most_rows / asked_share))
    asked, share_of_asked = _sampled(iter([_asked_about(task, features, sampled)]), key, most_rows)
    share = min(share, share_of_asked)
    frame = pd.concat([asked, asked_in_test]).sort_values([STAMP, key], ignore_index=True)

    parting = ByTime(key, split, has_all_stamps=task.labels.on_grid)
    parts = parting.parts(frame)
    parts["known"] = _places(frame[key]) < share if share < 1 else np.ones(len(frame), dtype=bool)
    return _assembled(task, features, frame, parts, parting=parting, share=share, code=code)


def _static(task: Task) -> Dataset:
    labelled, key, code = given_rows(task), task.view.entity, built_digests(task.workspace)
    some_lack_one = task.view.count_entities() > task.labels.count()
    features = Features.of(task).with_past_outcomes(labelled[OUTCOME], some_lack_one=some_lack_one)
    frame = _asked_about(task, features, labelled)
    own = {name: kind for name, kind in features.kinds.items() if ":" not in name and name not in features.predicted}
    described = [name for name in own if name not in columns.unusable(frame, {name: own[name]})]
    parting = ByHash.of(frame, key, described)
    frame[GROUP] = parting.units(frame)
    frame = frame.sort_values([GROUP, key], ignore_index=True)

    parts = parting.parts(frame)
    share = min(MOST_ROWS / max(parts["before_test"].sum(), 1), 1)
    known = _places(frame[GROUP]) < share
    parts = {name: mask if name == "test" else mask & known for name, mask in parts.items()} | {"known": known}
    return _assembled(task, features, frame, parts, parting=parting, share=share, code=code)


def _asked_about(task: Task, features: Features, labelled: pd.DataFrame) -> pd.DataFrame:
    """These rows with their features, less those that the task's `where` leaves out."""
    key, found = task.view.entity, []
    for start in range(0, max(len(labelled), 1), ROWS_AT_ONCE):
        rows = labelled.iloc[start : start + ROWS_AT_ONCE].reset_index(drop=True)
        frame = retrieve_features(
            task.workspace, rows[[key, STAMP]], task.view.name, list(features.kinds), links=task.links
        )
        frame = pd.concat([rows, frame.drop(columns=[key, STAMP])], axis=1)
        found.append(frame[features.is_asked_about(frame)])
    return pd.concat(found, ignore_index=True)


def _places(keys: pd.Series) -> np.ndarray:
    """A number from 0 to 1 for each key. A sample is the keys below some number."""
    return hash_parts(keys.to_numpy(), PLACES, "sample") / PLACES


def _sampled(chunks: Iterator[pd.DataFrame], key: str, most_rows: int) -> tuple[pd.DataFrame, float]:
    """The rows of as many whole entities as fit, and the share of all entities that those are."""
    kept: list[pd.DataFrame] = []
    share = 1.0
    for chunk in chunks:
        rows = pd.concat([*kept, chunk], ignore_index=True)
        if len(rows) > most_rows or share < 1:
            places = _places(rows[key])
            if len(rows) > most_rows:
                share = min(share, float(np.partition(places, most_rows)[most_rows]))
            rows = rows[places < share]
        kept = [rows]
    return kept[0], share


def _assembled(
    task: Task,
    features: Features,
    frame: pd.DataFrame,
    parts: dict[str, np.ndarray],
    *,
    parting: Parting,
    share: float,
    code: dict[str, str],
) -> Dataset:
    split = parting.split if isinstance(parting, ByTime) else None
    features = features.judged_by(frame, parts["before_test"])
    encoding = features.encoding(frame)
    rows = replace(features.rows(frame, encoding), code=code)
    made = Dataset(
        task=task,
        rows=rows,
        parts=parts,
        split=split,
        encoding=encoding,
        flags=tuple(name for name in rows.features if features.kinds[name] == "boolean"),
        eligibility=features.eligibility(encoding),
        left_out=features.left_out,
        entity_share=share,
    )
    made.require_outcomes()
    earlier, static = made.before_test, made.static_columns
    summaries = giveaways.find_summaries(earlier, static, encoding.dates) if split and static else {}
    giveaways.refuse(task.name, summaries | giveaways.find(earlier, static))
    if not task.labels.in_spark:
        return made
    from lookback.tasks.spreading import spread  # only now, as it imports Spark

    return replace(made, whole=spread(features, encoding, parting, is_regression=rows.is_regression))
