"""The baseline for churn from a log: one lazy PySpark plan from the JSON files to MLlib's cross-validation."""

from pathlib import Path

import numpy as np
from pyspark.ml import Pipeline
from pyspark.ml.classification import RandomForestClassifier
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import MinMaxScaler, VectorAssembler
from pyspark.ml.stat import Correlation
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as f
from scipy.sparse.csgraph import connected_components

PAGES = (
    *("NextSong", "Thumbs Up", "Thumbs Down", "Submit Upgrade", "Submit Downgrade"),
    *("Add Friend", "Add to Playlist", "Roll Advert", "Help", "Error"),
)
DAY = 86_400_000


def users(log: DataFrame) -> DataFrame:
    """One row for each user, over their whole history. That is less work than a row for each user and week."""
    log = log.where("registration is not null")
    [(first, last)] = log.agg(f.min("ts"), f.max("ts")).collect()
    own = Window.partitionBy("userId").orderBy("ts").rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    log = log.withColumn("label", f.max(f.expr("int(page = 'Cancellation Confirmation')")).over(own))
    until = f.when(f.col("label") == 1, f.max("ts").over(own)).otherwise(last)
    days = log.withColumn("days", (until - f.greatest("registration", f.lit(first))) / DAY + 1)
    rates = [(f.count_if(f.col("page") == page) / f.max("days")).alias(page) for page in PAGES]
    sessions = log.groupBy("userId", "sessionId").agg(f.expr("max(ts) - min(ts)").alias("length"))
    return (
        days.groupBy("userId")
        .agg(f.max("label").alias("label"), *rates)
        .join(sessions.groupBy("userId").agg(f.avg("length").alias("session")), "userId")
        .join(log.groupBy("userId").agg(f.expr("max(ts - registration)").alias("age")), "userId")
        .drop("userId")
    )


def study(spark: SparkSession, folder: Path) -> None:
    rows = users(spark.read.json(f"{folder}/*-events.json"))
    names = rows.columns[1:]
    vectors = VectorAssembler(inputCols=names, outputCol="raw").transform(rows)
    linked = np.abs(Correlation.corr(vectors, "raw").collect()[0][0].toArray()) > 0.85
    kept = [names[i] for i in np.unique(connected_components(linked)[1], return_index=True)[1]]
    train = rows.sampleBy("label", {0: 0.8, 1: 0.8}, seed=0)
    forest, judge = RandomForestClassifier(seed=0), BinaryClassificationEvaluator(metricName="areaUnderPR")
    steps = [VectorAssembler(inputCols=kept, outputCol="raw"), MinMaxScaler(inputCol="raw", outputCol="features")]
    grid = ParamGridBuilder().addGrid(forest.numTrees, [100, 200]).addGrid(forest.maxDepth, [8, 10]).build()
    pipeline = Pipeline(stages=[*steps, forest])  # type: ignore[list-item]
    tuned = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=judge, numFolds=4).fit(train)
    judge.evaluate(tuned.transform(rows.subtract(train)))
