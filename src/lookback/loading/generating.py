"""The dbt models that `lookback add` writes."""

import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lookback.errors import LookbackError
from lookback.loading import staging
from lookback.loading.events import Events
from lookback.warehouse.periods import Grain
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace, checked_name, installed, sources
from lookback.workspace.files import replacing

WINDOWS = {Grain.DAY: [7, 28, 91, 364], Grain.WEEK: [4, 13, 26, 52], Grain.MONTH: [3, 6, 12]}
HORIZON = {Grain.DAY: 28, Grain.WEEK: 4, Grain.MONTH: 1}
HALF_LIVES = {Grain.DAY: [28, 182], Grain.WEEK: [4, 26], Grain.MONTH: [1, 6]}
CHURN_HORIZON = {Grain.DAY: 14, Grain.WEEK: 2, Grain.MONTH: 1}


@dataclass(frozen=True)
class Category:
    """Its name in the staging model, its stored column, and a name for each value that gets a feature."""

    name: str
    column: str
    values: dict[str, str]


def free_folder(workspace: Workspace, name: str, *, overwrite: bool) -> Path:
    """The folder for a new source's models, if nothing else has its name."""
    models = workspace.dbt_project / "models"
    folder, homes = models / "added" / checked_name(name), [models, *installed.model_folders()]
    others = [path for home in homes for path in home.rglob(f"{name}_features.sql") if path.parent != folder]
    if others or any(name in (table.dataset, table.name) for table in sources.known_tables(workspace)):
        raise LookbackError(f"The name {name} belongs to another part of the dbt project. Choose another --name.")
    if folder.exists() and not overwrite:
        raise LookbackError(
            f"{name} was added before. Choose another --name, or pass --replace to replace its data and its models "
            f"in {folder.relative_to(workspace.root)}, with any edits of yours."
        )
    return folder


def write(folder: Path, files: dict[str, str]) -> None:
    """A new folder appears whole. In an old one, the user's other files stay."""
    if not folder.exists():
        with replacing(folder) as draft:
            draft.mkdir()
            write(draft, files)
        return
    for name, text in files.items():
        if text.strip():
            with replacing(folder / name) as file:
                file.write_text(text, encoding="utf-8")
        else:
            (folder / name).unlink(missing_ok=True)


def jinja_text(text: str) -> str:
    """A Jinja string in which nothing can open or close a tag."""
    quote = '"' if "'" in text else "'"
    unsafe = rf"[\\{quote}{{}}%#\x00-\x1f\x7f-\x9f\u2028\u2029]"
    return quote + re.sub(unsafe, lambda mark: f"\\u{ord(mark[0]):04x}", text) + quote


def model_templates(loader: PackageLoader) -> Environment:
    """Templates of dbt models. Their own tags are << >> and <% %>, so that dbt's Jinja passes through."""
    environment = Environment(
        loader=loader,
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(text=jinja_text, name=SPARK.name)
    return environment


def render(events: Events, **columns: object) -> dict[str, str]:
    context = {
        "grain": events.grain.value,
        "windows": WINDOWS[events.grain],
        "half_lives": HALF_LIVES[events.grain],
        "horizon": HORIZON[events.grain],
        "churn_horizon": CHURN_HORIZON[events.grain],
        "totals": events.totals,
        "counts_units": events.totals or events.count_units,
        "month_ends_only": events.month_ends_only,
    }
    return _render("events", events.name, context | columns)


def render_static(name: str, *, key: str, columns: list[str]) -> dict[str, str]:
    """The raw table has just these columns, so a list that is too long for a view can be a star."""
    select = ",\n    ".join(map(SPARK.name, [key, *columns]))
    return _render("static", name, {"key": key, "select": select if len(select) <= staging.MOST_CHARACTERS else "*"})


def model_names(name: str) -> list[str]:
    """The names of all the dbt models that `add` may write for a source."""
    files = (Path(template).stem for template in PackageLoader(__package__).list_templates())
    return [file.removesuffix(".sql").replace("NAME", name) for file in files if file.endswith(".sql")]


def _render(kind: str, name: str, context: dict[str, object]) -> dict[str, str]:
    """The text of each file. Those of the other kind of source are empty, so that `write` removes them."""
    environment = model_templates(PackageLoader(__package__))
    files: dict[str, str] = {}
    for template in environment.list_templates():
        folder, _, file = template.removesuffix(".jinja").replace("NAME", name).partition("/")
        if folder == kind:
            files[file] = environment.get_template(template).render(context, name=name)
        elif folder in ("events", "static"):
            files.setdefault(file, "")
    return files
