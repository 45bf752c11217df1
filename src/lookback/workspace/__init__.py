"""Where a workspace keeps things."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError

PREVIOUS = "__previous"  # ends a table's name for the moment in which dbt puts its successor in place
DRAFT = "__draft_"  # follows the name of that successor until then
KEPT = "__files"  # ends the name of the link to a feature table's files, as the store reads them


@dataclass(frozen=True)
class Workspace:
    """The folder that `lookback init` made. Pass one to work on a workspace from outside it.

    Attributes:
        root: The folder, as an absolute path.
    """

    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace":
        """The workspace that holds a folder.

        Args:
            start: The workspace's own folder or any folder inside it. By default, the current folder.

        Raises:
            LookbackError: If the folder is in no workspace.

        Examples:
            >>> from pathlib import Path
            >>> from lookback.workspace import Workspace
            >>> Workspace.find(Path("dbt_project/models")).root == Path.cwd()
            True
        """
        here = (start or Path.cwd()).resolve()
        for folder in (here, *here.parents):
            if (folder / "dbt_project" / "dbt_project.yml").is_file() and (folder / "feature_repo").is_dir():
                return cls(folder)
        raise LookbackError(f"{here} is not in a workspace. Change into one, or make one with `lookback init DIR`.")

    @property
    def dbt_project(self) -> Path:
        return self.root / "dbt_project"

    @property
    def feature_repo(self) -> Path:
        return self.root / "feature_repo"

    @property
    def training(self) -> Path:
        return self.root / "training"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def raw(self) -> Path:
        return self.data / "raw"

    @property
    def warehouse(self) -> Path:
        return Path(self.endpoint["warehouse"]) if self.endpoint else self.data / "warehouse"

    @property
    def models(self) -> Path:
        return self.data / "models"

    @property
    def scores(self) -> Path:
        return self.data / "scores"

    @property
    def samples(self) -> Path:
        return self.data / "samples"

    @property
    def forgotten(self) -> Path:
        return self.data / "forgotten.parquet"

    @property
    def unfinished_erasure(self) -> Path:
        """It exists from the start of a `lookback forget` to the end of one."""
        return self.data / "unfinished_erasure"

    @property
    def lock(self) -> Path:
        """Loads, builds and audits take turns."""
        self.data.mkdir(exist_ok=True)
        return self.data / "lock"

    @property
    def dbt_results(self) -> Path:
        return self.dbt_project / "target" / "run_results.json"

    @property
    def last_build(self) -> Path:
        return self.data / "last_build.json"

    @property
    def options(self) -> Path:
        return self.data / "options.json"

    @property
    def engine(self) -> Path:
        return self.data / "engine"

    @cached_property
    def endpoint(self) -> dict[str, Any]:
        """An engine that is run elsewhere, if the workspace is to use one."""
        given = self.settings("engine.yaml")
        if given and (given.keys() != {"connect", "thrift", "warehouse"} or "host" not in given["thrift"]):
            raise LookbackError("engine.yaml needs `connect`, `warehouse`, and `thrift` with a `host` and a `port`.")
        if given and given["thrift"].get("method", "thrift") != "thrift":
            raise LookbackError("engine.yaml names another `method` than thrift. Give it a Spark Thrift server.")
        return given

    @property
    def schema(self) -> str:
        """Where dbt builds the models."""
        return self.endpoint.get("thrift", {}).get("schema", "default")

    def settings(self, file: str) -> dict[str, Any]:
        """From a YAML file at the top of the workspace, where ${NAME} is an environment variable."""
        path = self.root / file
        if not path.exists():
            return {}
        import yaml

        try:
            return dict(yaml.safe_load(os.path.expandvars(path.read_text())) or {})
        except (yaml.YAMLError, TypeError, ValueError):  # their messages would quote a secret
            raise LookbackError(f"{path} is not a YAML mapping of names to values.") from None

    def table_folder(self, schema: str, table: str) -> Path:
        """Where Spark keeps the files of a table that dbt built. Its catalog has only lower-case names."""
        return self.warehouse / ("" if schema.lower() == "default" else f"{schema.lower()}.db") / table.lower()


def checked_name(name: str) -> str:
    """`name`, if it is fit to name a table, a dbt model and a folder."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 64:
        raise LookbackError(
            f"{name!r} cannot be a name. Use up to 64 lower-case letters, digits and single underscores, "
            "starting with a letter, such as web_orders."
        )
    return name
