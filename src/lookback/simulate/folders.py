"""Where simulated files may go."""

from pathlib import Path

from lookback.errors import LookbackError

MARK = "_simulated.txt"


def claim(folder: Path) -> None:
    """Simulated files have the names of real ones, so they go only into a folder that is new or was simulated."""
    if folder.is_file() or (any(folder.glob("*")) and not (folder / MARK).exists()):
        raise LookbackError(f"{folder} holds files that were not simulated. Choose a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).write_text("The files in this folder come from `lookback simulate`. They describe nobody.\n")
