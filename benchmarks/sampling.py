"""The features of a sample of customers and Sundays, read by the version of Lookback that built them."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import Dataset
from benchmarks.measuring import checksums
from benchmarks.tables import Table
from benchmarks.workspaces import run
from lookback.workspace import Workspace

CUSTOMERS = 500
AFTER_EVERY_STAMP = pd.Timestamp("2100-01-01", tz="UTC")


def retrieve(workspace: Workspace, dataset: Dataset, questions: pd.DataFrame | None = None) -> pd.DataFrame:
    """The features at these keys and instants, or by default of some customers at each Sunday that the view has."""
    exchange = workspace.data / "sample.pickle"
    exchange.write_bytes(pickle.dumps((dataset, questions)))
    run(workspace, "python", "-m", "benchmarks.sampling", exchange)
    return pd.read_pickle(exchange)


def questions_of(sample: pd.DataFrame) -> pd.DataFrame:
    return sample.index.to_frame(index=False)


def answer(sample: pd.DataFrame) -> dict[str, float]:
    return checksums(sample, list(sample.columns), 1 + np.random.default_rng(0).random(len(sample)))


def _read(workspace: Workspace, dataset: Dataset, questions: pd.DataFrame | None) -> pd.DataFrame:
    """Also checks that the online store has the latest rows."""
    from feast import FeatureStore

    store = FeatureStore(str(workspace.feature_repo))
    service, [key] = store.get_feature_service(dataset.view), store.get_feature_view(dataset.view).join_keys
    if questions is None:
        table = Table.of(workspace, dataset)
        customers = pd.Series(sorted({table.busiest, *table.asked[:CUSTOMERS]}), name=key)
        questions = pd.merge(customers, pd.Series(table.sundays, name="event_timestamp"), how="cross")

    def historical(frame: pd.DataFrame) -> pd.DataFrame:
        rows = store.get_historical_features(frame, service).to_df()
        return rows.set_index([key, "event_timestamp"]).sort_index().astype(float)

    ids = sorted(set(questions[key]))
    latest = historical(pd.DataFrame({key: ids, "event_timestamp": AFTER_EVERY_STAMP})).droplevel("event_timestamp")
    online = store.get_online_features(service, {key: ids}).to_df()
    np.testing.assert_allclose(online[latest.columns].astype(float), latest, rtol=1e-9, err_msg="online and offline")
    return historical(questions)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    _read(Workspace(Path.cwd()), *pickle.loads(path.read_bytes())).to_pickle(path)
