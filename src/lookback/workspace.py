"""Where a workspace keeps things."""

import re
from dataclasses import dataclass
from pathlib import Path

from lookback.errors import LookbackError


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace":
        """The workspace that holds `start`, by default the current folder."""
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
        return self.data / "warehouse"

    @property
    def models(self) -> Path:
        return self.data / "models"

    @property
    def options(self) -> Path:
        return self.data / "options.json"

    @property
    def engine(self) -> Path:
        return self.data / "engine"

    def table_folder(self, schema: str, table: str) -> Path:
        """Where Spark keeps the files of a table that dbt built."""
        return self.warehouse / ("" if schema == "default" else f"{schema}.db") / table


def checked_name(name: str) -> str:
    """`name`, if it is fit to name a table, a dbt model and a folder."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 64:
        raise LookbackError(
            f"{name!r} cannot be a name. Use up to 64 lower-case letters, digits and single underscores, "
            "starting with a letter, such as web_orders."
        )
    return name
