"""Whether a new version may go into use: it must be no worse than the plain baselines, nor than the version in use.

It is worse where the test shows a gap beyond chance, or one over a tolerance. Taking any gap would hold back half of
all equally good versions, and leave an old model in use.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling import samples
from lookback.modelling.card import Card
from lookback.modelling.encoding import STAMP
from lookback.modelling.evaluation import MODEL, Evaluation
from lookback.modelling.rows import Rows
from lookback.modelling.samples import PREDICTION
from lookback.modelling.saved import SavedModel
from lookback.scoring.meaning import require_same_features
from lookback.store.repo import open_store, retrieve_features
from lookback.workspace import Workspace

FEWEST_ROWS = 30
IN_USE = "in use"


@dataclass(frozen=True)
class Tolerance:
    """The largest gap that passes, if it is within chance."""

    auc: float
    error: float  # as a share of the rival's


# Two versions err on the same rows, so their gap varies far less by chance than that between a model and a rule.
BEHIND_A_VERSION, BEHIND_A_RULE = Tolerance(auc=0.01, error=0.02), Tolerance(auc=0.03, error=0.1)


@dataclass(frozen=True)
class Comparison:
    rival: str
    figure: str
    own: float
    theirs: float
    rows: int
    is_worse: bool

    def in_words(self) -> str:
        return f"its {self.figure} is {self.own:,.3f}, against {self.theirs:,.3f} for {self.rival}"


@dataclass(frozen=True)
class Verdict:
    model: str
    version_in_use: int | None
    comparisons: Sequence[Comparison]
    remark: str | None = None  # why it was not compared with the version in use
    predictions: pd.DataFrame | None = field(
        default=None, repr=False
    )  # of the test rows, for the next version to match

    @property
    def passed(self) -> bool:
        return not any(comparison.is_worse for comparison in self.comparisons)

    @property
    def summary(self) -> str:
        if not self.passed:
            stays = f"version {self.version_in_use} stays" if self.version_in_use else "no version is"
            return (
                f"It is only a candidate, and {stays} in use: {self.causes}. "
                f"`lookback promote {self.model}` puts it to use all the same."
            )
        if self.version_in_use is None:
            return "It is now in use."
        return f"It is now in use, in place of version {self.version_in_use}. {self.remark or self._last_comparison}"

    @property
    def causes(self) -> str:
        """Of the baselines, only the one that is furthest ahead."""
        worse = [comparison for comparison in self.comparisons if comparison.is_worse]
        versions = [comparison for comparison in worse if comparison.rival == f"version {self.version_in_use}"]
        rules = sorted(set(worse) - set(versions), key=lambda rule: (abs(rule.theirs - rule.own), rule.rival))
        return "; ".join(comparison.in_words() for comparison in (*rules[-1:], *versions))

    @property
    def _last_comparison(self) -> str:
        last = self.comparisons[-1]
        return f"On {last.rows:,} rows that neither learned from, {last.in_words()}."

    def record(self) -> dict[str, Any]:
        return {"passed": self.passed, "causes": self.causes, "comparisons": list(map(asdict, self.comparisons))}


def judge(
    workspace: Workspace,
    card: Card,
    evaluation: Evaluation,
    baselines: Mapping[str, str],
    *,
    is_new_question: bool = False,
) -> Verdict:
    """`card` is the new version's, and `baselines` has the title of each plain rule among the evaluation's scores."""
    rows = evaluation.rows
    predictions = pd.DataFrame({card.entity: rows.entities, STAMP: rows.stamps, PREDICTION: evaluation.predictions})
    comparisons = list(_compared(evaluation, {name: f"“{title}”" for name, title in baselines.items()}, BEHIND_A_RULE))
    try:
        live = SavedModel.load(workspace, card.name)
    except LookbackError:
        return Verdict(card.name, None, comparisons, predictions=predictions)

    remark = None
    if is_new_question or live.card.entity != card.entity or bool(live.regressor) != rows.is_regression:
        remark = "That one answers another question, so the two were not compared."
    elif not _can_score(workspace, live):
        remark = "That one can no longer score, as its features have changed."
    else:
        scores = _held_out_scores(workspace, live, rows)
        is_fair = ~np.isnan(scores)
        fair = rows.where(is_fair)
        if _are_enough(fair):
            both = Evaluation(fair, {MODEL: evaluation.predictions[is_fair], IN_USE: scores[is_fair]}, evaluation.seed)
            comparisons += _compared(both, {IN_USE: f"version {live.card.version}"}, BEHIND_A_VERSION)
        else:
            remark = "Too few test rows are new to both, so the two were not compared."
    return Verdict(card.name, live.card.version, comparisons, remark, predictions)


def _compared(evaluation: Evaluation, rivals: Mapping[str, str], tolerance: Tolerance) -> Iterator[Comparison]:
    """A forecast is worse only by both errors, as each favours another kind: the median, or the mean."""
    count = len(evaluation.rows)
    for name, title in rivals.items():
        if evaluation.rows.is_regression:
            own, theirs = evaluation.amounts[MODEL], evaluation.amounts[name]
            is_behind = own.mae > theirs.mae and own.rmse > theirs.rmse
            is_far = own.mae > theirs.mae * (1 + tolerance.error) or own.rmse > theirs.rmse * (1 + tolerance.error)
            is_worse = is_behind and (is_far or evaluation.mae_behind[name].high < 0)
            yield Comparison(title, "mean absolute error", own.mae, theirs.mae, count, bool(is_worse))
        else:
            own_auc, their_auc = evaluation.rankings[MODEL].roc_auc, evaluation.rankings[name].roc_auc
            lead = evaluation.rankings[name].roc_auc_behind
            is_worse = lead.high < 0 or lead.value < -tolerance.auc
            yield Comparison(title, "AUC", own_auc.value, their_auc.value, count, is_worse)


def _can_score(workspace: Workspace, model: SavedModel) -> bool:
    try:
        require_same_features(workspace, open_store(workspace), model)
    except LookbackError:
        return False
    return True


def _held_out_scores(workspace: Workspace, live: SavedModel, rows: Rows) -> np.ndarray:
    """What the version in use says of each row that it had not learned from, and NaN for the others.

    It was fitted once more after its test, so its own test's predictions come first. Once those rows have left the
    test, the version itself is asked about the rows from after its last outcome.
    """
    card = live.card
    asked = pd.DataFrame({card.entity: rows.entities, STAMP: rows.stamps})
    scores = np.full(len(rows), np.nan)
    if (tested := samples.read(workspace, card, samples.TEST)) is not None:
        scores = asked.merge(tested, how="left", on=[card.entity, STAMP])[PREDICTION].to_numpy()
        if _are_enough(rows.where(~np.isnan(scores))):
            return scores
    learned = card.data_range.get("deployed") or card.data_range.get("final_fit") or {}
    if "outcomes_before" in learned:
        # The day is that of the source's time zone, whose midnight lies up to 14 hours before UTC's.
        is_later = rows.stamps >= pd.Timestamp(learned["outcomes_before"], tz="UTC") - pd.Timedelta(hours=14)
        if is_later.any():
            frame = retrieve_features(
                workspace, asked[is_later].reset_index(drop=True), card.view, card.features, links=card.links
            )
            scores[is_later] = live.predict(card.encoding.of_frame(frame))[live.score_name]
    return scores


def _are_enough(rows: Rows) -> bool:
    return len(rows) >= FEWEST_ROWS and (rows.is_regression or bool(rows.rankable_lists()))
