"""Where the installed version keeps its dbt project, its feature repository and its training scripts."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries the folders inside the package; an editable install has them at the top of the checkout.
ROOT = PACKAGE / "template" if (PACKAGE / "template").exists() else PACKAGE.parents[1]
MODELS = ROOT / "dbt_project" / "models"


def model_folders() -> list[Path]:
    """One for each shipped dataset or study. In a checkout, `added` and `tasks` hold a user's own models."""
    return sorted(folder for folder in MODELS.iterdir() if folder.is_dir() and folder.name not in ("added", "tasks"))
