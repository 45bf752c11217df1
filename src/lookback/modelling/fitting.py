"""Fitting several models at a time, with results that depend on the rows and the seed alone."""

import hashlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from lookback import engine
from lookback.modelling import in_process
from lookback.modelling.inputs import Inputs
from lookback.modelling.learners import Learner
from lookback.modelling.parts import plain, restored
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.workspace import Workspace
from lookback.workspace.files import replacing

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

FITS_ON_THE_ENGINE = 6
FITS_IN_PROCESS = 4


class Fitter:
    """Use it in a `with` block. Leaving the block stops the fits that are still running."""

    def __init__(self, spark: "SparkSession | None", shared: Path, seed: int, memory: Path | None = None) -> None:
        """`shared` is a folder that both this process and the engine can reach. Only MLlib's learners need `spark`.

        Their finished fits are kept in `memory`, so a run that was interrupted repeats none of them.
        """
        self.spark, self.seed, self._shared, self._memory = spark, seed, shared, memory
        if spark:  # by default each model is also written to disk, though it is dropped as soon as it is exported
            spark.conf.set("spark.connect.session.connectML.mlCache.memoryControl.enabled", "false")
        cores = os.cpu_count() or 1
        self._engine_threads = ThreadPoolExecutor(FITS_ON_THE_ENGINE)
        self._one_at_a_time = ThreadPoolExecutor(1)  # for fits that each take the whole engine
        self._own_threads = ThreadPoolExecutor(min(FITS_IN_PROCESS, cores))
        self._cores_per_fit = max(cores // FITS_IN_PROCESS, 1)
        self._fits: dict[str, Future[Predictor]] = {}

    @classmethod
    def of(cls, workspace: Workspace, learners: Iterable[Learner], seed: int) -> "Fitter":
        """It starts the engine only if one of these learners needs it."""
        needs_engine = any(learner.is_mllib for learner in learners)
        return cls(engine.session(workspace) if needs_engine else None, workspace.data, seed)

    def __enter__(self) -> "Fitter":
        from threadpoolctl import threadpool_limits

        # The fits are what runs in parallel, and a sum over several threads would depend on their number.
        self._limits = threadpool_limits(1, user_api="blas")
        return self

    def __exit__(self, *error: object) -> None:
        self._limits.restore_original_limits()
        for threads in (self._engine_threads, self._one_at_a_time, self._own_threads):
            threads.shutdown(wait=False, cancel_futures=True)
        # A fit is many Spark jobs, and an interrupt that falls between two of them is missed.
        while self.spark and (running := [fit for fit in self._fits.values() if not fit.done()]):
            from pyspark.errors import PySparkException

            with suppress(PySparkException):
                self.spark.interruptAll()
            wait(running, timeout=1)

    def start(
        self,
        learner: Learner,
        rows: Rows,
        *,
        target: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        without: Collection[str] = (),
        validation: Rows | None = None,
    ) -> Future[Predictor]:
        """Begin to fit `target`, by default the labels. The predictor takes all of `rows.features`, used or not.

        `validation` is for a learner that stops early. An MLlib fit that is asked for twice runs once.
        """
        whole = rows.whole if target is None and weights is None else None
        target = rows.labels if target is None else target
        inputs = partial(Inputs.of, learner, rows, target=target, weights=weights, without=without)
        estimator = learner.make()  # imported here, as two threads that import one package can deadlock
        if learner.is_procedure:
            return self._own_threads.submit(estimator, replace(rows, unused=rows.unused.union(without)), self.seed)
        if not learner.is_mllib:
            options: dict[str, Any] = {"validation": validation, "seed": self.seed, "cores": self._cores_per_fit}
            return self._own_threads.submit(lambda: in_process.fit(learner, estimator, inputs(), **options))

        from pyspark import inheritable_thread_target

        from lookback.modelling import mllib

        spark = self.spark
        if spark is None:
            raise ValueError(f"{learner.name} runs on the engine, and this Fitter has no session.")

        def fit() -> Predictor:
            if whole:
                least = learner.least_target
                return mllib.fit_whole(
                    estimator, inputs(), whole, least_label=least, shared=self._shared, seed=self.seed
                )
            return mllib.fit(spark, estimator, inputs(), shared=self._shared, seed=self.seed)

        # The digest of all that the fit depends on is its key.
        used = [name for name in rows.used if name not in without]
        preparation = learner.preprocess.__name__, bool(learner.select), learner.negatives_per_positive
        recipe = type(estimator).__name__, learner.parameters, preparation, used, whole and whole.name
        digest = hashlib.sha256(repr((recipe, rows.matrix.shape, self.seed, version("pyspark"))).encode())
        for array in (rows.matrix, target, *([] if weights is None else [weights])):
            digest.update(np.ascontiguousarray(array, dtype=np.float64).data)
        if (key := digest.hexdigest()) not in self._fits:
            recall_or_fit = inheritable_thread_target(spark)(self._recall_or_fit)
            threads = self._one_at_a_time if whole else self._engine_threads
            self._fits[key] = threads.submit(recall_or_fit, key, fit)
        return self._fits[key]

    def require_engine(self) -> None:
        """Raise an error if the engine that it uses has stopped."""
        if self.spark:
            engine.require_alive(self.spark)

    def forget(self) -> None:
        """Empty the memory, once there is nothing left to resume."""
        if self._memory:
            shutil.rmtree(self._memory, ignore_errors=True)

    def _recall_or_fit(self, key: str, fit: Callable[[], Predictor]) -> Predictor:
        if self._memory is None:
            return fit()
        kept = self._memory / f"{key}.json"
        if kept.exists():
            return restored(orjson.loads(kept.read_bytes()))
        predictor = fit()
        with replacing(kept) as draft:
            draft.write_bytes(orjson.dumps(plain(predictor)))
        return predictor
