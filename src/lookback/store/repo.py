"""The workspace's Feast repository."""

import io
import sys
from contextlib import chdir, redirect_stdout

from feast import FeatureStore
from feast.repo_operations import apply_total, get_repo_files, py_path_to_module

from lookback.workspace import Workspace


def open_store(workspace: Workspace) -> FeatureStore:
    return FeatureStore(str(workspace.feature_repo))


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
