"""The baseline for building features: a PySpark script as it is usually written, with a sliding frame for each sum."""

from itertools import pairwise
from pathlib import Path

import psutil
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as f

from benchmarks.datasets import Dataset

WINDOWS = {"": 1, "_4w": 4, "_13w": 13, "_26w": 26, "_52w": 52}
KEY = ["customer_id", "period_end"]


def local_session(scratch: Path) -> SparkSession:
    settings: dict[str, str | int] = {
        "spark.driver.memory": f"{psutil.virtual_memory().total * 2 // 5 // 2**20}m",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(scratch),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 8,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[*]").config(map=dict(settings)).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def order_lines(spark: SparkSession, dataset: Dataset) -> tuple[DataFrame, list[str]]:
    """The lines, and the columns that sales are split by."""

    def read(path: Path) -> DataFrame:
        return spark.read.csv(str(path), header=True, inferSchema=True, escape='"')

    if dataset.name == "retail":
        lines = read(dataset.files / "rw_sales.csv")
        lines = lines.join(read(dataset.files / "clustering_product.csv"), "product_id", "left")
        lines = lines.join(read(dataset.files / "clustering_payment.csv"), "payment_type_id", "left")
        return lines.withColumnsRenamed({"category": "cat", "payment_type": "pay"}), ["cat", "pay"]
    lines = read(dataset.files).where("`Customer ID` is not null")
    common = [row[0] for row in lines.groupBy("Country").count().orderBy(f.desc("count")).head(10)]
    lines = lines.withColumn("country", f.when(f.col("Country").isin(common), f.col("Country")).otherwise("other"))
    names = {"Customer ID": "customer_id", "InvoiceDate": "tran_dt", "Invoice": "order_id", "Quantity": "qty"}
    lines = lines.withColumn("dollars", f.expr("Quantity * Price")).withColumnsRenamed(names)
    # As `lookback add` counts them: an order on the day of its first purchase, and a return never.
    first_day = "min(if(dollars > 0, to_date(tran_dt), null)) over (partition by customer_id, order_id)"
    counted = f.expr(f"if(dollars > 0 and to_date(tran_dt) = {first_day}, order_id, null)")
    return lines.withColumn("order_id", counted), ["country"]


def features(lines: DataFrame, splits: list[str]) -> DataFrame:
    lines = lines.withColumn("period_end", f.next_day(f.date_sub("tran_dt", 1), "Sat"))
    weekly = lines.groupBy(KEY).agg(
        f.sum("dollars").alias("sales"),
        f.count_distinct("order_id").alias("orders"),
        f.sum("qty").alias("units"),
        f.max((f.col("dollars") > 0).cast("int")).alias("purchase_flag"),
    )
    for split in splits:
        named = lines.withColumn(split, f.expr(f"concat('{split}_', replace(lower({split}), ' ', '_'))"))
        weekly = weekly.join(named.groupBy(KEY).pivot(split).sum("dollars"), KEY, "left")
    weekly = weekly.cache()
    measures = weekly.columns[2:]

    last_day = lines.agg(f.max(f.to_date("tran_dt"))).collect()[0][0]
    weeks = weekly.groupBy("customer_id").agg(f.min("period_end").alias("first")).where(f"first <= '{last_day}'")
    every_week = f.explode(f.expr(f"sequence(first, date '{last_day}', interval 7 days)")).alias("period_end")
    grid = weeks.select("customer_id", every_week).join(weekly, KEY, "left").fillna(0)

    in_order = Window.partitionBy("customer_id").orderBy("period_end")
    sums = {
        name + suffix: f.sum(name).over(in_order.rowsBetween(1 - span, 0))
        for name in measures
        for suffix, span in WINDOWS.items()
        if suffix
    }
    sums["purchase_flag_next_4w"] = f.max("purchase_flag").over(in_order.rowsBetween(1, 4))
    sums["sales_next_4w"] = f.sum("sales").over(in_order.rowsBetween(1, 4))
    pairs = {"aov": ("sales", "orders"), "aur": ("sales", "units"), "upt": ("units", "orders")}
    quotients = {name + end: (top + end, bottom + end) for name, (top, bottom) in pairs.items() for end in WINDOWS}
    quotients |= {f"{name}_26w_perc": (f"{name}_26w", "sales_26w") for name in measures[4:]}
    quotients |= {f"sales_{WINDOWS[a]}w_over{b}": (f"sales{a}", f"sales{b}") for a, b in pairwise(WINDOWS)}
    derived = {name: f.try_divide(*pair) for name, pair in quotients.items()}
    calendar = {part: f.expr(f"{part}(period_end)") for part in ("year", "month", "weekofyear")}
    return grid.withColumns(sums).withColumns(derived | calendar)
