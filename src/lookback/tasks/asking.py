"""`lookback ask`: a question becomes a short dbt model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jinja2 import PackageLoader
from sqlglot import TokenType, exp, tokenize

from lookback.errors import LookbackError
from lookback.loading import generating, labels, names
from lookback.loading.values.columns import Spelling
from lookback.modelling.splits import ABOUT_FOUR_WEEKS, Horizon
from lookback.tasks import linking
from lookback.tasks.catalogue import HISTORY, LINKS, declared_tasks, folder_of
from lookback.tasks.declarations import Declared
from lookback.tasks.question import Question
from lookback.tasks.where import Where
from lookback.warehouse.periods import Grain
from lookback.warehouse.totals import derived
from lookback.warehouse.totals.aggregates import Aggregate, as_sql, parsed, taken_apart
from lookback.warehouse.wording import SUBSCRIBED
from lookback.workspace import Workspace, checked_name, installed, shipped
from lookback.workspace.files import locked

WORDS = ("purchase", "lapse", "sales")
RECENT_BUYERS = "recency_days <= 364"
CANCELLATION = "cancellation"
NEVER_CANCELLED = "cancellations_lifetime = 0"
RESERVED = ("audit", "task")


@dataclass(frozen=True)
class Asked:
    files: list[Path]  # the task's own first
    question: Question
    notes: list[str]


def ask(
    workspace: Workspace,
    name: str,
    question: Question,
    *,
    labels_file: Path | None = None,
    spelling: Spelling | None = None,
    overwrite: bool = False,
) -> Asked:
    """Nothing is written or loaded unless the whole question is sound."""
    if bool(question.predict) == bool(labels_file):
        raise LookbackError("Say what is to be predicted: pass either --predict or --labels.")
    with locked(workspace.lock):
        shipped.update(workspace)
        shipped.require_current_macros(workspace)
        folder = _free_folder(workspace, name, overwrite=overwrite)
        source = Declared.read(workspace, question.source)
        question = _completed(question, source, has_labels=bool(labels_file))
        linked = linking.link(workspace, name, question, source)
        question = linked.question
        if question.where:
            Where.parse(question.where)

        notes, history = [*linked.notes], {}
        if labels_file:
            zoned = replace(spelling or Spelling(), timezone=source.arguments.get("timezone"))
            notes.append(labels.load(workspace, labels_file, task=name, key=source.entity, spelling=zoned))
        elif not source.is_static and question.predict not in (*WORDS, CANCELLATION):
            history = _history(source, str(question.predict))
        if history:
            question = replace(question, also=(*question.also, name + HISTORY))
        files = _rendered(name, question, source, history=history, links=linked.latest, has_labels=bool(labels_file))
        generating.write(folder, files)
    return Asked(
        [folder / file for file, text in files.items() if text.strip() and file.endswith(".sql")], question, notes
    )


def _free_folder(workspace: Workspace, name: str, *, overwrite: bool) -> Path:
    folder = folder_of(workspace, checked_name(name))
    checked_name(name + HISTORY)
    elsewhere = [
        file
        for home in (workspace.dbt_project / "models", *installed.model_folders())
        for model in (name, name + HISTORY, name + LINKS)
        for file in home.rglob(f"{model}.sql")
        if file.parent != folder
    ]
    is_a_studys_model = (workspace.models / name).exists() and name not in declared_tasks(workspace)
    if elsewhere or name in RESERVED or (is_a_studys_model and not overwrite):
        raise LookbackError(f"The name {name} belongs to another dbt model, saved model or report. Choose another.")
    if folder.exists() and not overwrite:
        raise LookbackError(
            f"{name} was asked before. Choose another name, or pass --replace to replace its models in "
            f"{folder.relative_to(workspace.root)}, with any edits of yours."
        )
    return folder


def _completed(question: Question, source: Declared, *, has_labels: bool) -> Question:
    """The question with its defaults, and with the staging model's names for its columns."""
    if source.is_static:
        if question.within or has_labels:
            raise LookbackError(
                f"{source.source} has one row for each entity and no dates, so it takes no --within or --labels. "
                "Name its outcome with --predict. If that is in another file, add the source with --join."
            )
        expression = parsed(str(question.predict), "--predict")
        if expression.find(exp.AggFunc) or not expression.find(exp.Column):
            raise LookbackError(
                "On a static source, --predict is an expression on one row's columns, such as \"status = 'closed'\"."
            )
        predict = _in_staging_names(str(question.predict), source)
        derived.checked("label", predict)
        return replace(question, predict=predict)

    if has_labels and not question.within:
        raise LookbackError("Say with --within how far your labels look ahead, such as 30d. The split leaves that gap.")
    grain = Grain(source.arguments["grain"])
    horizon = question.horizon or Horizon(ABOUT_FOUR_WEEKS[grain], grain)
    word = str(question.predict).strip().lower()
    if word == "sales" and "sales" not in source.arguments.get("measures", {}):
        raise LookbackError(f"{source.source} has no sales. Add it with --amount, or predict 'count(*)'.")
    if word == CANCELLATION and "cancellations" not in source.arguments.get("measures", {}):
        raise LookbackError(f"{source.source} has no cancellations. Add it with --kind and --cancelled.")
    if word in (*WORDS, CANCELLATION):
        question = replace(question, predict=word)
    elif question.predict:
        question = replace(question, predict=_in_staging_names(question.predict, source))
        taken_apart(str(question.predict))

    usual = [RECENT_BUYERS] if word in WORDS else []
    if "cancellations" in source.arguments.get("lifetime", ()) and not has_labels:
        usual.append(SUBSCRIBED if SUBSCRIBED in source.arguments.get("derived", {}) else NEVER_CANCELLED)
    return replace(question, within=horizon.suffix, where=question.where or " and ".join(usual) or None)


def _in_staging_names(sql: str, source: Declared) -> str:
    """The user's own text, unless a name in it has to change."""
    expression = exp.paren(parsed(sql, "--predict"))
    renames = [(column, source.column(column.name, "--predict")) for column in expression.find_all(exp.Column)]
    if all(column.name == name for column, name in renames):
        return sql.strip()
    for column, name in renames:
        column.replace(exp.column(name))
    return as_sql(expression.this)


def _history(source: Declared, predict: str) -> dict[str, Any]:
    """Arguments of rolling_features for the past of what is predicted, as far as the source's features lack it."""
    active = source.arguments.get("active", "true")
    declared = [*source.arguments.get("measures", {}).values(), *source.arguments.get("statistics", {}).values()]
    known = {_tokens(sql) for sql in (*declared, "count(*)", f"count_if({active})")}
    lacking = [part for part in taken_apart(predict).aggregates.values() if _tokens(part.sql) not in known]
    if not lacking:
        return {}
    titles = [_title(part) + " " * place for place, part in enumerate(lacking)]  # the spaces tell equal titles apart
    named = dict(zip(names.distinct_names(titles).values(), lacking, strict=True))
    conditions = [part.condition for part in lacking if part.condition]
    measures = {name: part.sql for name, part in named.items() if part.adds_up}
    return {
        "active": as_sql(exp.or_(*conditions)) if len(conditions) == len(lacking) else active,
        "measures": measures or {"events": "count(*)"},
        "statistics": {name: part.sql for name, part in named.items() if not part.adds_up},
    }


def _tokens(sql: str) -> tuple[str, ...]:
    """SQL in a form that is the same however it is spaced or capitalised, apart from its strings."""
    tokens = tokenize(sql, "spark")
    return tuple(repr(token.text) if token.token_type == TokenType.STRING else token.text.lower() for token in tokens)


def _title(part: Aggregate) -> str:
    """`count_if(department = 'FUEL')` counts fuel events, and `max(score)` is the max score."""
    texts = [text.name for text in part.condition.find_all(exp.Literal) if text.is_string] if part.condition else []
    which = re.sub(r"^[^a-z]+", "", names.plain(" ".join(texts[:2]))[:20]) if texts else ""
    which = which or ("matching" if part.condition else "")
    if part.function == "count_if" or not (column := part.argument.find(exp.Column)):
        return f"{which} events"
    return f"{which} {part.function} of {column.name}"


def _rendered(name: str, question: Question, source: Declared, **more: Any) -> dict[str, str]:
    """The text of each file. Those that this question does not need are empty, which removes an earlier one."""
    environment = generating.model_templates(PackageLoader(__package__, "models"))
    environment.filters.update(texts=_texts, pairs=_pairs)
    context = {"name": name, "question": question, "source": source, **more}
    return {
        template.removesuffix(".jinja").replace("TASK", name): environment.get_template(template).render(context)
        for template in (
            "TASK.sql.jinja",
            f"TASK{HISTORY}.sql.jinja",
            f"TASK{LINKS}.sql.jinja",
            "_TASK__labels.yml.jinja",
        )
    }


def _pairs(mapping: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{_texts([key])}: {_texts([value])}" for key, value in mapping.items()) + "}"


def _texts(values: Sequence[str]) -> str:
    return ", ".join(map(generating.jinja_text, values))
