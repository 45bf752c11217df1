"""The commands that ask a question and answer it."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from lookback.cli.file_options import DateOrderOption, DecimalOption, EncodingOption, SheetOption
from lookback.cli.imports import import_feast_unchecked
from lookback.errors import LookbackError
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


@app.command()
def ask(
    task: Annotated[str, Argument(help="What to call the question, its report and its model.")],
    on: Annotated[str, Option(metavar="SOURCE", help="Whose entities are asked about, as named in `lookback add`.")],
    predict: Annotated[
        str | None,
        Option(
            metavar="SQL",
            help="On events, an aggregate of those to come, such as 'sum(amount) > 500', or purchase, lapse, sales or "
            "cancellation. "
            "On a static source, an expression on the row.",
        ),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Your own labels instead: the key, event_timestamp and label.")
    ] = None,
    within: Annotated[
        str | None, Option(metavar="SPAN", help="Such as 30d, 8w or 3m. By default, about four weeks.")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="Who is asked about, by their features: 'orders_13w > 0'.")
    ] = None,
    also: Annotated[
        list[str] | None,
        Option(
            "--with",
            metavar="SOURCE[:COL]",
            help="More features, of these entities or of those that a column names, such as a team. Can be repeated.",
        ),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="FEATURE", help="A feature to leave out. Can be repeated.")
    ] = None,
    confirm: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A static column that is known before the outcome. Can be repeated."),
    ] = None,
    called: Annotated[str | None, Option(metavar="NOUN", help="What one entity is, if its key does not say.")] = None,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    replace: Annotated[bool, Option("--replace", help="Replace the task of this name.")] = False,
) -> None:
    """Ask a question of a source, and write it as a short dbt model for you to edit."""
    from lookback.loading.values.columns import Spelling
    from lookback.tasks import asking
    from lookback.tasks.catalogue import HISTORY
    from lookback.tasks.question import Question

    workspace = Workspace.find()
    question = Question(
        source=on,
        predict=predict,
        within=within,
        where=where,
        also=tuple(dict.fromkeys(also or ())),
        without=tuple(without or ()),
        confirmed=tuple(confirm or ()),
        called=called,
    )
    spelling = Spelling(encoding, date_order, decimal, sheet=sheet)
    asked = asking.ask(workspace, task, question, labels_file=labels, spelling=spelling, overwrite=replace)
    own, *others = (file.relative_to(workspace.root) for file in asked.files)
    lines = [*asked.notes, f"Wrote {own}, which is yours to edit."]
    lines += [
        f"Beside it, {file.name} has the past of what you predict as further features."
        for file in others
        if file.stem.endswith(HISTORY)
    ]
    if asked.question.where and not where:
        lines.append(f"It asks about those with {asked.question.where}. Pass --where for others.")
    console.print("\n".join([*lines, f"Next: lookback build, then lookback train {task}"]))


@app.command(context_settings={"allow_extra_args": True, "allow_interspersed_args": False})
def train(
    context: Context,
    name: Annotated[str, Argument(metavar="TASK", help="A task, or a study of training/ such as propensity.")],
) -> None:
    """Answer a task or run a study, and write its report and model. `lookback train TASK --help` lists the options."""
    from lookback.tasks.catalogue import declared_tasks
    from lookback.workspace import shipped

    workspace = Workspace.find()
    shipped.update(workspace)
    studies = sorted({path.stem for path in workspace.training.glob("*.py")} - {"task"})
    tasks = declared_tasks(workspace)
    names_a_source = any(argument.partition("=")[0] == "--on" for argument in context.args)
    if name in tasks and not (name in studies and names_a_source):
        script, arguments = "task", [name, *context.args]
    elif name in studies:
        script, arguments = name, context.args
    else:
        raise LookbackError(
            f"There is no task or study {name!r}. Write a task with `lookback ask`, or choose from: "
            f"{', '.join([*tasks, *studies])}."
        )
    import_feast_unchecked()
    sys.argv = [f"{script}.py", *arguments]
    shipped.scripts.load(workspace, script, run_name="__main__")
