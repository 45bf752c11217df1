"""`ask --with`: which further sources have the same entities, and how those of other entities are reached."""

from dataclasses import dataclass, field, replace

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.tasks.catalogue import LINKS, undated_error
from lookback.tasks.declarations import Declared, model_file
from lookback.tasks.question import Question, is_same_entity
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace, checked_name


@dataclass(frozen=True)
class Linked:
    question: Question  # with `also` and `related` told apart
    latest: dict[str, str] = field(default_factory=dict)  # for the model TASK_links: each feature's column of events
    notes: list[str] = field(default_factory=list)


def link(workspace: Workspace, task: str, question: Question, source: Declared) -> Linked:
    """Each of `question.also` is SOURCE or SOURCE:COLUMN. Training checks again, on the built views."""
    same: list[str] = []
    tables: list[Declared] = []  # the static ones among those
    wanted: dict[str, str] = {}  # each source of other entities, and what its key is called here
    for option in question.also:
        name, _, column = option.partition(":")
        other = _declared(workspace, checked_name(name))
        if name == source.source or name in (*same, *wanted):
            raise LookbackError(f"--with takes each source once, and not that of --on. It has {name} again.")
        if other and source.is_static and not other.is_static:
            raise undated_error(source.source, name)
        if column or (other and not is_same_entity(source.entity, other.entity)):
            wanted[name] = column or (other.entity if other else "")
        else:
            same.append(name)
            tables += [other] if other and other.is_static else []

    related, latest, notes = {}, {}, []
    for name, key in wanted.items():
        holder, column = _holder([source, *tables], key, name)
        if holder.is_static:
            related[name] = column if holder is source else f"{holder.source}_features:{column}"
            notes.append(f"The features of {name} are those of the {column} that {holder.source} gives.")
        else:
            feature = f"last_{names.plain(column)}"
            related[name], latest[feature] = f"{task}{LINKS}:{feature}", SPARK.name(column)
            notes.append(f"The features of {name} are those of the {column} in the last event before each stamp.")
    return Linked(replace(question, also=tuple(same), related=related), latest, notes)


def _declared(workspace: Workspace, name: str) -> Declared | None:
    """None for a feature model whose text does not tell its key."""
    has_features = model_file(workspace, f"{name}_features") is not None
    if not has_features and model_file(workspace, name):
        return None
    try:
        return Declared.read(workspace, name)
    except LookbackError:
        if has_features:
            return None
        raise


def _holder(sources: list[Declared], key: str, related: str) -> tuple[Declared, str]:
    """The first of these sources that has the column, and its name there."""
    for source in sources:
        matches = names.matching(key, source.columns or ())
        if len(matches) == 1:
            return source, matches[0]
    own = sources[0]
    if own.columns is None:
        return own, key
    raise LookbackError(
        f"--with takes another source with the key {own.entity}, or one whose key is a column of {own.source}, and "
        f"{own.staging} has no {key}. If a column of another name holds it, pass --with {related}:COLUMN."
    )
