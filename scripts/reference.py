"""Write the manual's pages on the commands, the Python API and the macros, from the code that defines them."""

import re
import runpy
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import griffe
import typer
import yaml
from jinja2 import Environment, nodes

from lookback.cli import app

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- `make docs` writes this page. To change it, edit {}. -->"

# Each public class or function, with those of its members that users call.
PYTHON_API = {
    "tasks.task.Task": ["open", "dataset", "train"],
    "tasks.dataset.Dataset": ["train", "validation", "test"],
    "tasks.outputs.Trained": [],
    "scoring.online.Scorer": ["open", "score"],
    "modelling.saved.SavedModel": ["load", "predict", "eligible", "reasons"],
    "workspace.Workspace": ["find"],
    "engine.sessions.session": [],
    "store.definitions.from_dbt": [],
    "errors.LookbackError": [],
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def commands_page() -> Iterator[str]:
    yield NOTICE.format("src/lookback/cli/ or training/")
    yield "# Commands"
    yield "Each command acts on the workspace that it runs in. `lookback COMMAND --help` prints the same as this page."
    for name, command in commands().items():
        yield f"## {name}"
        yield command.help
        parameters = [parameter for parameter in command.params if not parameter.hidden]
        if parameters:
            yield table(["Argument or option", "Meaning"], map(describe_option, parameters))


def commands() -> dict[str, Any]:
    """Every command by its full name. The options of `train` are those of the script that it runs."""
    found: dict[str, Any] = {}
    for name, command in typer.main.get_group(app).commands.items():
        subcommands = getattr(command, "commands", {"": command})
        found |= {f"lookback {name} {subname}".strip(): subcommand for subname, subcommand in subcommands.items()}
        if name == "train":
            for script in sorted((ROOT / "training").glob("*.py")):
                protocol = typer.Typer(add_completion=False)
                protocol.command()(runpy.run_path(str(script))["main"])
                subject = "TASK" if script.stem == "task" else script.stem
                found[f"lookback train {subject}"] = typer.main.get_command(protocol)
    return found


def describe_option(parameter: Any) -> tuple[str, str]:
    is_option = parameter.param_type_name == "option"
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [parameter.name.upper()]
    if not parameter.help:
        raise ValueError(f"{names[0]} needs a help text.")
    sentences = [parameter.help]
    if choices := parameter.type_descriptor.choices:
        sentences.append("It is one of " + ", ".join(f"`{choice}`" for choice in choices) + ".")
    if parameter.default not in (None, "", ()) and parameter.default is not False:
        sentences.append(f"The default is `{parameter.default}`.")
    return ", ".join(f"`{name}`" for name in names), " ".join(sentences)


def python_page() -> Iterator[str]:
    yield NOTICE.format("the docstrings")
    yield "# Python API"
    yield (
        "The examples run in the workspace of the [tutorial](../tutorial.md). Modules and methods that are not on this "
        "page may change between releases. Features are also served by [Feast's own API](store.md)."
    )
    package = griffe.load("lookback", search_paths=[ROOT / "src"], docstring_parser="google")
    for path, members in PYTHON_API.items():
        yield f"## {package[path].name}"
        yield from describe_object(package[path])
        for member in members:
            yield f"### {package[path].name}.{member}"
            yield from describe_object(package[path][member])


def describe_object(documented: Any) -> Iterator[str]:
    for section in documented.docstring.parsed:
        match section.kind.value:
            case "text":
                yield section.value
            case "parameters":
                rows = [
                    (f"`{item.name}`", f"`{item.annotation}`", default_of(item.default), item.description)
                    for item in section.value
                ]
                yield table(["Parameter", "Type", "Default", "Meaning"], rows)
            case "attributes":
                attributes = [(f"`{item.name}`", item.description) for item in section.value]
                yield table(["Attribute", "Meaning"], attributes)
            case "returns":
                yield "**Returns:** " + " ".join(item.description for item in section.value)
            case "raises":
                yield from (f"**Raises `{item.annotation}`:** {item.description}" for item in section.value)
            case "examples":
                yield from (f"```pycon\n{example}\n```" for _, example in section.value)
            case other:
                raise ValueError(f"{documented.path} has a section of {other}, which this page cannot show.")


def default_of(value: object) -> str:
    return "Required" if value is None else f"`{value}`"


def macros_page() -> Iterator[str]:
    yield NOTICE.format("the YAML files of dbt_project/macros/")
    yield "# dbt macros"
    yield (
        "These are the macros that a dbt model can call. The others are their parts, and may change between releases. "
        "To run an example, save it under `dbt_project/` in the workspace of the [tutorial](../tutorial.md), by "
        "the name in its first line, and run `lookback build`. "
        "The [glossary](../architecture.md#glossary) defines the terms."
    )
    folder = ROOT / "dbt_project" / "macros"
    jinja = Environment(extensions=["jinja2.ext.do"])
    templates = [jinja.parse(file.read_text()) for file in folder.rglob("*.sql") if file.name != "table.sql"]
    definitions = {macro.name: macro for template in templates for macro in template.find_all(nodes.Macro)}
    for area in ("features", "tasks", "products", "project"):
        for macro in yaml.safe_load((folder / area / f"_{area}.yml").read_text())["macros"]:
            yield f"## {macro['name']}"
            description = jinja.from_string(macro["description"]).render()
            yield re.sub(r"docs/reference/(\w+)\.md", r"[The page on \1](\1.md)", description)
            if rows := list(describe_arguments(definitions[macro["name"]], macro.get("arguments", []))):
                yield table(["Argument", "Type", "Default", "Meaning"], rows)


def describe_arguments(macro: nodes.Macro, described: list[dict[str, str]]) -> Iterator[tuple[str, ...]]:
    """In the order of the macro's own signature, which the YAML must match."""
    names = [argument.name for argument in macro.args]
    if names != [argument["name"] for argument in described]:
        raise ValueError(f"The YAML of {macro.name} must describe these arguments, in order: {', '.join(names)}.")
    required = [None] * (len(names) - len(macro.defaults))
    defaults = [*required, *(repr(default.as_const()) for default in macro.defaults)]
    for argument, default in zip(described, defaults, strict=True):
        yield f"`{argument['name']}`", f"`{argument['type']}`", default_of(default), argument["description"]


def main(folder: Path) -> None:
    for name, page in (("commands", commands_page), ("python", python_page), ("macros", macros_page)):
        (folder / f"{name}.md").write_text("\n\n".join(page()) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "reference")
