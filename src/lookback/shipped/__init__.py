"""The files that Lookback puts into a workspace. They follow the installed version until the user edits them."""

from lookback.shipped.scripts import run_study
from lookback.shipped.updating import edited, eject, require_current_macros, update

__all__ = ["edited", "eject", "require_current_macros", "run_study", "update"]
