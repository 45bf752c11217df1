"""A task: who is asked about, when, what is to be predicted, over what horizon, and from which views."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookback.errors import LookbackError
from lookback.modelling.splits import Horizon, TimeSplit, split_by_time
from lookback.reports.holes import observed
from lookback.store.repo import open_store
from lookback.tasks.catalogue import declared_tasks
from lookback.tasks.labels import Labels, model_node
from lookback.tasks.question import Question, Words
from lookback.tasks.views import View, open_views
from lookback.warehouse import dbt
from lookback.warehouse.totals.aggregates import taken_apart
from lookback.workspace import Workspace, checked_name
from lookback.workspace.shipped import scripts

if TYPE_CHECKING:
    from lookback.tasks.dataset import Dataset
    from lookback.tasks.outputs import Trained

Pick = Callable[[list[datetime]], list[datetime]]


@dataclass(frozen=True)
class Task:
    """A prediction question: one that `lookback ask` wrote, or any dbt model of labels with `meta.task`.

    Make one with `Task.open`. Then take its rows with `dataset`, or train a model for it with `train`.
    """

    workspace: Workspace
    name: str
    question: Question
    views: tuple[View, ...]  # its own first
    labels: Labels
    words: Words
    not_asked: str | None = None  # what to tell about an entity that `where` leaves out
    caveat: str | None = None  # what every report on it must say
    links: Mapping[str, str] = field(default_factory=dict)  # each view of other entities, and the feature with its key

    @classmethod
    def open(cls, name: str, workspace: Workspace | None = None) -> "Task":
        """Open a task that has been built.

        Args:
            name: The task's name, as given to `lookback ask`.
            workspace: By default, the workspace that holds the current folder.

        Raises:
            LookbackError: If there is no such task, or it has changed since the last `lookback build`.

        Examples:
            >>> import lookback
            >>> task = lookback.Task.open("big_spender")
            >>> print(task.horizon)
            4 weeks
        """
        workspace = workspace or Workspace.find()
        if checked_name(name) not in (known := declared_tasks(workspace)):
            raise LookbackError(
                f"There is no task {name}. Write one with `lookback ask`. Tasks: {', '.join(known) or 'none'}."
            )
        manifest = dbt.manifest(workspace)
        node = model_node(manifest, name)
        if node is None or "task" not in node["config"]["meta"] or not _is_built(workspace, node):
            raise LookbackError(f"The task {name} has not been built as it now stands. Run `lookback build`.")
        question = Question.of(name, node["config"]["meta"]["task"])
        views, links = open_views(workspace, open_store(workspace), question)
        if tasks := [view.name for view in views if view.name in known]:
            raise LookbackError(f"{tasks[0]} holds a task's labels, and those are never features.")
        if views[0].table.is_static == bool(question.within):
            cure = "has no dates, so leave out" if question.within else "has dates, so the task needs a horizon:"
            raise LookbackError(f"{views[0].source} {cure} `within`.")
        labels = Labels.of_task(workspace, manifest, node, views[0].entity)
        words = Words.of(name, question, views[0].entity, node["description"].strip())
        return cls(workspace, name, question, views, labels, words, links=links)

    def dataset(self, test_from: date | str | None = None) -> "Dataset":
        """The task's rows: each entity at each reference date, with its features as they stood then and its label.

        Args:
            test_from: The first day of the test. By default the test is the latest dates with known outcomes.

        Returns:
            The rows, split into training, validation and test by time, or by a hash if the task has no dates.

        Examples:
            >>> import lookback
            >>> dataset = lookback.Task.open("big_spender").dataset(test_from="2017-11-01")
            >>> dataset.train["event_timestamp"].max() < dataset.test["event_timestamp"].min()
            True
        """
        from lookback.tasks import retrieval

        if test_from and self.horizon is None:
            raise LookbackError(f"{self.name} has no dates, so it is split by a hash and takes no --test-from.")
        return retrieval.dataset(self, test_from=self.midnight(test_from))

    def train(self, *learners: Any, **options: Any) -> "Trained":
        """Choose a model on the validation rows, test it once, write its report and save it.

        This is what `lookback train` does. The protocol is the workspace's own `training/task.py`.

        Args:
            *learners: Unfitted scikit-learn, LightGBM or XGBoost estimators, or names as for `--learner`. Validation
                chooses among them and their average. By default they are LightGBM and a linear model.
            **options: Any of `test_from`, `backtest`, `cost`, `value`, `success_rate`, `without`, `confirm`,
                `distributed` and `seed`. They are the options of `lookback train`.

        Returns:
            The saved model, its figures and the path of its report.

        Examples:
            >>> import lookback
            >>> from sklearn.linear_model import LogisticRegression
            >>> trained = lookback.Task.open("big_spender").train(LogisticRegression(C=0.1, max_iter=1000), seed=1)
            >>> trained.metrics["test"]["roc_auc"] > 0.85
            True
        """
        return scripts.load(self.workspace, "task")["train"](self, learners, **options)

    @property
    def view(self) -> View:
        return self.views[0]

    @property
    def horizon(self) -> Horizon | None:
        return self.question.horizon

    @cached_property
    def adds_up(self) -> bool:
        """Whether the macro `task` made its label, from one sum or count."""
        declared = self.labels.node["config"]["meta"].get("task", {})
        return self.labels.on_grid and bool(declared.get("sql")) and taken_apart(declared["sql"]).adds_up

    @property
    def definition(self) -> dict[str, Any]:
        """All that decides what a score means."""
        question = self.question
        within = self.horizon and self.horizon.suffix
        return {
            "source": question.source,
            "predict": question.sql,
            "within": within,
            "where": question.where,
            "code": self.labels.code,
        }

    def midnight(self, day: date | str | None) -> datetime | None:
        """The instant at which a day begins for its source."""
        day = date.fromisoformat(day) if isinstance(day, str) else day
        return datetime.combine(day, time(), self.view.timezone) if day else None

    def distributed(self) -> "Task":
        """The same, with its rows retrieved in Spark. Its dataset then has a sample, and MLlib learns from them all."""
        return replace(self, labels=replace(self.labels, in_spark=True))

    def overruled(self, *, without: Sequence[str], confirmed: Sequence[str]) -> "Task":
        """With more features left out, or confirmed to be known before the outcome."""
        question = self.question
        more = replace(question, without=(*question.without, *without), confirmed=(*question.confirmed, *confirmed))
        return replace(self, question=more)

    def split(self, pick: Pick, *, validate: bool = True) -> TimeSplit:
        """Its reference dates, split by time."""
        return split_by_time(self.reference_dates(pick), self.dated_horizon, validate=validate)

    @property
    def dated_horizon(self) -> Horizon:
        if self.horizon is None:
            raise LookbackError(f"{self.name} has no dates.")
        return self.horizon

    def reference_dates(self, pick: Pick) -> list[datetime]:
        """Those that `pick` takes of the stamps at which periods close, if their horizons were observed whole."""
        horizon, view = self.dated_horizon, self.view
        return observed(horizon.known_by(pick(view.period_stamps()), view.stamps[-1]), horizon, view.activity)


def _is_built(workspace: Workspace, node: Mapping[str, Any]) -> bool:
    """Whether the model's table is that of its file as it is now."""
    file = Path(workspace.dbt_project, node["original_file_path"])
    if file.exists() and file.read_text(encoding="utf-8").split() != node["raw_code"].split():
        return False
    results = json.loads(workspace.dbt_results.read_bytes())["results"] if workspace.dbt_results.exists() else []
    return all(result["status"] == "success" for result in results if result["unique_id"] == node["unique_id"])
