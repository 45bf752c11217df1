"""The files that Lookback puts into a workspace. They follow the installed version until the user edits them."""

from lookback.workspace.shipped.scripts import run_study
from lookback.workspace.shipped.updating import edited, eject, require_current_macros, update

__all__ = ["edited", "eject", "require_current_macros", "run_study", "update"]
