"""The workspace's Feast repository."""

import io
import sys
from collections.abc import Sequence
from contextlib import chdir, redirect_stdout

import pandas as pd
from feast import FeatureStore
from feast.errors import FeatureViewNotFoundException
from feast.repo_operations import apply_total, get_repo_files, py_path_to_module

from lookback.errors import LookbackError
from lookback.workspace import Workspace


def open_store(workspace: Workspace) -> FeatureStore:
    return FeatureStore(str(workspace.feature_repo))


def applied_digests(store: FeatureStore) -> dict[str, str]:
    """Each view's digest as of the last `feast apply`."""
    return {view.name: view.tags.get("code", "") for view in store.list_feature_views()}


def references(view: str, features: Sequence[str]) -> list[str]:
    """A model names a feature of its own view plainly, and one of another view as VIEW:NAME."""
    return [name if ":" in name else f"{view}:{name}" for name in features]


def retrieve_features(workspace: Workspace, frame: pd.DataFrame, view: str, features: Sequence[str]) -> pd.DataFrame:
    """The frame, with these features as they stood at each row's `event_timestamp`.

    A further view whose key has another name is asked about the same entities.
    """
    wanted, store = references(view, features), open_store(workspace)
    try:
        own_key = store.get_feature_view(view).join_keys[0]
        further = {reference.partition(":")[0] for reference in wanted} - {view}
        other_keys = {key for name in further for key in store.get_feature_view(name).join_keys if key not in frame}
        asked = frame.assign(**dict.fromkeys(other_keys, frame[own_key]))
        found = store.get_historical_features(asked, wanted, full_feature_names=True).to_df()
    except FeatureViewNotFoundException as error:
        raise LookbackError(f"{error}. Run `lookback build`.") from None
    for key in other_keys:
        del found[key]
    return found.rename(columns={full.replace(":", "__"): name for full, name in zip(wanted, features, strict=True)})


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
