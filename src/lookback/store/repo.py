"""The workspace's Feast repository."""

import io
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from feast import FeatureStore
from feast.errors import FeatureViewNotFoundException
from feast.repo_operations import apply_total, get_repo_files, py_path_to_module

from lookback.errors import LookbackError
from lookback.warehouse.sql import SPARK, spark_path
from lookback.workspace import Workspace

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

ASKED = "asked about"  # no feature has a space in its name


def open_store(workspace: Workspace) -> FeatureStore:
    return FeatureStore(str(workspace.feature_repo))


def applied_digests(store: FeatureStore) -> dict[str, str]:
    """Each view's digest as of the last `feast apply`."""
    return {view.name: view.tags.get("code", "") for view in store.list_feature_views()}


def references(view: str, features: Sequence[str]) -> list[str]:
    """A model names a feature of its own view plainly, and one of another view as VIEW:NAME."""
    return [name if ":" in name else f"{view}:{name}" for name in features]


def retrieve_features(
    workspace: Workspace,
    frame: pd.DataFrame,
    view: str,
    features: Sequence[str],
    *,
    links: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The frame, with these features as they stood at each row's `event_timestamp`.

    A further view is asked about the same entities, whatever its key is called. One among `links` is asked about the
    entities whose keys that feature held at the time.
    """
    store = open_store(workspace)
    own, *related = _steps(store, view, features, links or {})
    found = own.retrieved(store, frame.assign(**{key: frame[own.source] for key in own.keys if key not in frame}))
    found = found.drop(columns=[key for key in own.keys if key not in frame])
    for step in related:
        asked = pd.DataFrame({step.keys[0]: found[step.source], "event_timestamp": found["event_timestamp"]})
        found = pd.concat([found, step.retrieved(store, asked)[list(step.features.values())]], axis=1)
    return found.drop(columns=[name for name in own.features.values() if name not in features])


def retrieve_in_spark(
    workspace: Workspace,
    frame: "DataFrame",
    view: str,
    features: Sequence[str],
    *,
    links: Mapping[str, str],
    folder: Path,
) -> "DataFrame":
    """As `retrieve_features`, for rows that stay on the engine. The result reads files in `folder`.

    A retrieval reads its frame more than once, so each step's is written there first.
    """
    store = open_store(workspace)
    own, *related = _steps(store, view, features, links)
    found = frame.withColumnRenamed(own.source, ASKED)  # a related view's key may have the same name
    for number, step in enumerate([replace(own, source=ASKED), *related]):
        place = spark_path(folder / f"asked_{number}")
        # Feast's keys are named as columns are, and so may a feature be.
        hidden = {name: f"{ASKED} {name}" for name in found.columns if name.lower() in map(str.lower, step.keys)}
        keyed = found.withColumnsRenamed(hidden)
        source = keyed[SPARK.name(hidden.get(step.source, step.source))]
        keyed.withColumns(dict.fromkeys(step.keys, source)).write.parquet(place)
        found = step.job(store, frame.sparkSession.read.parquet(place)).to_spark_df().drop(*step.keys)
        found = found.withColumnsRenamed(step.renames | {alias: name for name, alias in hidden.items()})
    unwanted = [name for name in own.features.values() if name not in features]
    return found.drop(*unwanted).withColumnRenamed(ASKED, own.source)


@dataclass(frozen=True)
class _Step:
    """One retrieval from Feast."""

    source: str  # the column that says whom to ask about
    keys: list[str]  # what its views call that column
    features: dict[str, str]  # the model's name for each of Feast's references

    @property
    def renames(self) -> dict[str, str]:
        return {reference.replace(":", "__"): name for reference, name in self.features.items()}

    def job(self, store: FeatureStore, asked: Any) -> Any:
        return store.get_historical_features(asked, list(self.features), full_feature_names=True)

    def retrieved(self, store: FeatureStore, asked: pd.DataFrame) -> pd.DataFrame:
        return self.job(store, asked).to_df().rename(columns=self.renames)


def _steps(store: FeatureStore, view: str, features: Sequence[str], links: Mapping[str, str]) -> list[_Step]:
    """First the entity's own features, with the keys of related entities, and then those of each related entity."""

    def step(source: str, names: Sequence[str]) -> _Step:
        wanted = dict(zip(references(view, names), names, strict=True))
        views = dict.fromkeys(reference.partition(":")[0] for reference in wanted)
        keys = dict.fromkeys(key for name in views for key in store.get_feature_view(name).join_keys)
        return _Step(source, list(keys), wanted)

    of_view = {other: [name for name in features if name.startswith(f"{other}:")] for other in links}
    own = [name for name in features if name.rpartition(":")[0] not in links]
    try:
        first = step(store.get_feature_view(view).join_keys[0], [*own, *links.values()])
        return [first, *(step(links[other], names) for other, names in of_view.items())]
    except FeatureViewNotFoundException as error:
        raise LookbackError(f"{error}. Run `lookback build`.") from None


def apply(workspace: Workspace) -> FeatureStore:
    """`feast apply`, without the seconds that a second Python takes to import Feast."""
    repo = workspace.feature_repo
    sys.path.insert(0, str(repo))
    with chdir(repo), redirect_stdout(io.StringIO()):
        try:
            apply_total(open_store(workspace).config, repo, skip_source_validation=False)
        finally:
            sys.path.remove(str(repo))
            for path in get_repo_files(repo):
                sys.modules.pop(py_path_to_module(path), None)
    return open_store(workspace)
