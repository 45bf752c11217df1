"""The study's products: their first weeks from Feast, their whole curves, and their split by launch date."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from pyspark.sql.functions import xxhash64

from lookback import engine
from lookback.errors import LookbackError
from lookback.modelling.conditions import Eligibility
from lookback.modelling.encoding import STAMP, Encoding
from lookback.modelling.rows import Rows
from lookback.modelling.splits import first_held_out
from lookback.scoring.meaning import built_digests
from lookback.store import queries
from lookback.store.repo import open_store, retrieve_features
from lookback.studies.fad.labels import USUAL_WEEKS
from lookback.tasks.columns import NUMBERS
from lookback.warehouse import building, dbt
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace, sources

ENDING = "_product_features"
USUAL_DECISION_WEEK = 5
ELIGIBILITY = Eligibility.between("early_sales", at_least=5, reason="Fewer than 5 sales by its decision week.")
MOST_PRODUCTS = 300_000
HELD_OUT = 0.25
FEWEST_PRODUCTS = 150
FEWEST_OF_A_CLASS = {"training": 10, "validation": 3, "test": 3}  # of 10, each fold keeps the 6 that SMOTE needs
BEFORE_TEST = ("training", "first gap", "validation")  # the parts whose labels are known when the test begins


@dataclass(frozen=True)
class Source:
    workspace: Workspace
    name: str
    model: str  # the name of its model and report
    decision_week: int
    curve_weeks: int

    @classmethod
    def open(
        cls, workspace: Workspace, name: str | None, decision_week: int | None, curve_weeks: int | None
    ) -> "Source":
        """The named source, by default H&M's files or else the only source with products.

        A new decision week or curve length is saved, and its models are built again.
        """
        models = (
            node["name"] for node in dbt.manifest(workspace)["nodes"].values() if node["resource_type"] == "model"
        )
        known = [model.removesuffix(ENDING) for model in models if model.endswith(ENDING)]
        chosen = name or (known[0] if len(known) == 1 else "fashion")
        if chosen not in known:
            raise LookbackError(
                f"Name with --on a source that has products. Built so far: {', '.join(known) or 'none'}. "
                "For your own orders, pass --product to `lookback add`, then run `lookback build`."
            )
        options = sources.saved_options(workspace)
        features, curves = chosen + ENDING, f"{chosen}_product_curves"
        decisions, lengths = options.get("decision_weeks", {}), options.get("curve_weeks", {})
        earlier = decisions.get(features, USUAL_DECISION_WEEK), lengths.get(curves, USUAL_WEEKS)
        week, length = decision_week or earlier[0], curve_weeks or earlier[1]
        if week >= length:
            raise LookbackError(
                f"A decision after {week} weeks leaves nothing of a curve of {length} to predict. "
                "Lower --decision-week, or raise --curve-weeks."
            )
        if (week, length) != earlier:
            changed = {"decision_weeks": decisions | {features: week}, "curve_weeks": lengths | {curves: length}}
            sources.save_options(workspace, options | changed)
        if decision_week or curve_weeks:
            building.build(workspace, building.last_as_of(workspace))
        return cls(workspace, chosen, f"fad_{name}" if name else "fad", week, length)

    @property
    def view(self) -> str:
        return self.name + ENDING


@dataclass(frozen=True)
class Sample:
    """`products` has the features, the curve and the `part` of each eligible product with a whole curve."""

    source: Source
    key: str
    features: tuple[str, ...]
    codes: dict[str, dict[str, int]]  # of the categories' values
    products: pd.DataFrame
    funnel: dict[str, int]
    sales_by_rank: np.ndarray
    profile: pd.DataFrame
    code: dict[str, str]  # the view's digest when the features were retrieved

    def among(self, part: str) -> np.ndarray:
        return (self.products["part"] == part).to_numpy()

    def parts(self, labels: np.ndarray) -> list[Rows]:
        """The training, validation and test rows."""
        rows = self.rows(labels)
        for part, fewest in FEWEST_OF_A_CLASS.items():
            own = labels[self.among(part)]
            if min(own.sum(), (~own).sum()) < fewest:
                raise LookbackError(
                    f"{own.sum()} of the {len(own)} {part} products of {self.source.name} are fads. The study needs at "
                    f"least {fewest} fads and {fewest} others there. Load more products or a longer history, or "
                    "change the rule's thresholds."
                )
        return [rows.where(self.among(part)) for part in FEWEST_OF_A_CLASS]

    def before_test(self, labels: np.ndarray) -> Rows:
        """Training, validation and the gap between them: what the tested model learns from."""
        return self.rows(labels).where(self.products["part"].isin(BEFORE_TEST).to_numpy())

    def rows(self, labels: np.ndarray) -> Rows:
        return Rows(
            entities=self.products[self.key].to_numpy(),
            stamps=pd.DatetimeIndex(self.products[STAMP]),
            features=self.features,
            matrix=Encoding(self.features, self.codes).of_frame(self.products),
            labels=labels.astype(np.int64),
            code=self.code,
            categories=frozenset(self.codes),
        )


def retrieve(source: Source) -> Sample:
    workspace, name = source.workspace, source.name
    spark = engine.session(workspace)
    if source.view not in (view.name for view in open_store(workspace).list_feature_views()):
        raise LookbackError(f"{source.view} has not been built. Run `lookback build`.")
    table = queries.Table.of(open_store(workspace).get_feature_view(source.view))
    [key] = table.keys
    totals = spark.sql(
        f"select sum(sales) as sold, any(launch_is_visible) as new from {name}_product_weeks group by {SPARK.name(key)}"
    )
    [(everything, launches)] = totals.selectExpr("count(*)", "count_if(new)").collect()
    ranked = totals.orderBy("sold", ascending=False).limit(MOST_PRODUCTS).toArrow()["sold"].to_numpy()
    mature = spark.table(f"{name}_product_curves").join(spark.table(source.view).select(key, STAMP), key)
    curves = mature.sort(xxhash64(SPARK.name(key))).limit(MOST_PRODUCTS).toArrow().to_pandas()

    features = tuple(feature for feature, kind in table.features.items() if kind in (*NUMBERS, "boolean", "string"))
    if "corrected_curve" not in curves:
        raise LookbackError(f"{name}_product_curves was built by an older macro. Run `lookback build`.")
    code = built_digests(workspace)
    products = retrieve_features(workspace, curves[[key, STAMP]], source.view, features)
    products = products.merge(curves.drop(columns=STAMP), on=key).sort_values([STAMP, key], ignore_index=True)
    products = products[ELIGIBILITY(products[["early_sales"]].to_numpy(dtype=float), ["early_sales"])]
    funnel = {"sold": everything, "visible_launch": launches, "mature": len(curves), "eligible": len(products)}
    if len(products) < FEWEST_PRODUCTS:
        raise LookbackError(
            f"The sales of {name} are too thin to learn from. Of {everything:,} products, {len(curves):,} have a "
            f"visible launch and {source.curve_weeks} weeks of history, and {len(products):,} of those have 5 sales in "
            f"their first {source.decision_week} weeks. The study needs {FEWEST_PRODUCTS}. Load the sales of all "
            "customers, or a longer history."
        )
    products = products.assign(part=split_by_launch(products[STAMP], products["known_at"]))
    codes = {
        feature: {value: code for code, value in enumerate(sorted(products[feature].dropna().unique()))}
        for feature in features
        if table.features[feature] == "string"
    }
    profile = engine.read_table(workspace, f"{name}_profile").sort_values("source_table", kind="stable")
    return Sample(
        source=source,
        key=key,
        features=features,
        codes=codes,
        products=products,
        funnel=funnel,
        sales_by_rank=ranked,
        profile=profile,
        code=code,
    )


def split_by_launch(decided: pd.Series, known: pd.Series) -> np.ndarray:
    """The latest launches are the test. Every label of one part is known by the first decision of the next."""
    test, before_test = _hold_out_latest(decided, known, among=decided.notna())
    validation, training = _hold_out_latest(decided, known, among=before_test)
    if not training.any() or before_test.sum() < test.sum():
        wait = (known.iloc[0] - decided.iloc[0]) / timedelta(weeks=1)
        raise LookbackError(
            f"There is too little history. A label is known {wait:.0f} weeks after the decision, so that long a gap "
            "comes before validation and another before the test, and too few products were launched before them. "
            "Load about four times that, or set a shorter --curve-weeks."
        )
    parts = {"test": test, "validation": validation, "training": training, "first gap": before_test}
    return np.select(list(parts.values()), list(parts), "second gap")


def _hold_out_latest(decided: pd.Series, known: pd.Series, among: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The latest of these products, and those whose labels were known by the first decision on one of them."""
    if not among.any():
        return among, among
    start = first_held_out(pd.DatetimeIndex(decided[among]), pd.DatetimeIndex(known[among]), HELD_OUT)
    return among & (decided >= start), among & (known <= start)
