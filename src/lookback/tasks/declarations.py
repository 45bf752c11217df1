"""What a source's dbt models declare, read from their text, since a question may be asked before any build."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlglot
from jinja2 import Environment, StrictUndefined, TemplateError, TemplateSyntaxError, nodes
from jinja2.sandbox import SandboxedEnvironment
from sqlglot.errors import SqlglotError

from lookback.errors import LookbackError, listed
from lookback.loading import names
from lookback.workspace import Workspace

POSITIONAL = ("events", "entity", "time", "grain", "windows", "measures")
# Stand-ins that are enough to render a plain staging model.
DBT_FUNCTIONS = {
    "config": lambda **_: "",
    "loaded": lambda *_: True,
    "ref": lambda *_: "relation",
    "source": lambda *_: "relation",
}


@dataclass(frozen=True)
class Declared:
    """A source of events has a `time`, and a static one has none."""

    source: str
    staging: str  # the model that its features are made from
    entity: str
    needs: list[str]  # the raw tables without which its models are off
    arguments: dict[str, Any]  # those of its call of rolling_features that are plain values
    columns: list[str] | None  # of the staging model, if its text tells them all

    @property
    def is_static(self) -> bool:
        return "time" not in self.arguments

    @classmethod
    def read(cls, workspace: Workspace, source: str) -> "Declared":
        if (file := model_file(workspace, f"{source}_features")) is None:
            files = (workspace.dbt_project / "models").rglob("*_features.sql")
            known = listed(sorted(file.stem.removesuffix("_features") for file in files)) or "none"
            raise LookbackError(f"There is no source {source}. Add one with `lookback add`. Sources: {known}.")
        try:
            template = Environment(extensions=["jinja2.ext.do"]).parse(file.read_text(encoding="utf-8"))
        except TemplateSyntaxError as error:
            raise LookbackError(f"{file.name} has a fault in line {error.lineno}: {error.message}") from None
        features, config = _call(template, "rolling_features"), _call(template, "config")
        arguments = _values(features) if features else {}
        view = _values(config).get("meta", {}).get("feature_view", {}) if config else {}
        keys = arguments.get("entity") or (view.get("entities") if view.get("static") else None)
        keys = [keys] if isinstance(keys, str) else keys
        events = features.args[0] if features and features.args else template
        staging = next((call for call in (events, *events.find_all(nodes.Call)) if _is_call(call, "ref")), None)
        if not isinstance(staging, nodes.Call) or not keys or len(keys) > 1 or (features and "time" not in arguments):
            raise LookbackError(
                f"{file.name} does not name its events with ref() and one key column, as `lookback add` writes them. "
                "Write the task's model yourself, as docs/reference/tasks.md shows."
            )
        model, loaded = staging.args[-1].as_const(), _call(template, "loaded")
        needs = [table.as_const() for table in loaded.args] if loaded else []
        return cls(source, model, keys[0], needs, arguments, _columns(workspace, model))

    def column(self, name: str, option: str) -> str:
        """The staging model's name for a column, which may be given as the file's header had it."""
        if self.columns is None or name.lower() in self.columns:
            return name
        matches = names.matching(name, self.columns)
        if len(matches) == 1:
            return matches[0]
        close = difflib.get_close_matches(name.lower(), self.columns, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise LookbackError(
            f"{option} names {name}, and {self.staging} has no such column.{hint} "
            f"Its columns are: {listed(self.columns, 40)}. Text goes in single quotes."
        )


def model_file(workspace: Workspace, model: str) -> Path | None:
    return next((workspace.dbt_project / "models").rglob(f"{model}.sql"), None)


def _is_call(node: nodes.Node, name: str) -> bool:
    if not isinstance(node, nodes.Call):
        return False
    return name in (getattr(node.node, "name", None), getattr(node.node, "attr", None))


def _call(template: nodes.Template, name: str) -> nodes.Call | None:
    return next((call for call in template.find_all(nodes.Call) if _is_call(call, name)), None)


def _values(call: nodes.Call) -> dict[str, Any]:
    values = {}
    given = dict(zip(POSITIONAL, call.args, strict=False)) | {keyword.key: keyword.value for keyword in call.kwargs}
    for name, value in given.items():
        try:
            values[name] = value.as_const()
        except nodes.Impossible:
            if name in ("active", "timezone"):
                raise LookbackError(
                    f"The features work `{name}` out in Jinja. Write the task's model yourself."
                ) from None
    return values


def _columns(workspace: Workspace, model: str) -> list[str] | None:
    """The columns that a model selects, or None if only dbt can tell them."""
    file = model_file(workspace, model)
    if file is None:
        return None
    try:
        template = SandboxedEnvironment(undefined=StrictUndefined).from_string(file.read_text(encoding="utf-8"))
        query = sqlglot.parse_one(template.render(DBT_FUNCTIONS), "spark")
    except (TemplateError, TypeError, SqlglotError):
        return None
    columns = [name.lower() for name in getattr(query, "named_selects", ["*"])]
    return None if "*" in columns else columns
