"""A simulated fashion retailer.

The planted truth is each article's kind. A fad peaks in its first seven weeks and then dies quickly. A staple sells
steadily, often after a launch promotion that looks like a fad. A seasonal line has one broad, later peak, and a slow
burner grows. Bright, all-over patterns are likelier to be fads, and fads have fewer repeat buyers. All kinds have noisy
weeks, and some have a week out of stock.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from scipy.special import expit

from lookback.simulate.folders import claim
from lookback.warehouse.sql import DUCKDB
from lookback.workspace.files import replacing

FIRST_DAY = np.datetime64("2018-09-23")  # a Sunday
FAD, STAPLE, SEASONAL, SLOW_BURNER = KINDS = ("fad", "staple", "seasonal", "slow burner")
STOCKOUT_SHARE = 0.15
GROUPS = ("Garment Upper body", "Garment Lower body", "Garment Full body", "Accessories", "Underwear", "Shoes")
ARTICLE_COLUMNS = (
    "article_id,product_code,prod_name,product_type_no,product_type_name,product_group_name,graphical_appearance_no,"
    "graphical_appearance_name,colour_group_code,colour_group_name,perceived_colour_value_id,"
    "perceived_colour_value_name,perceived_colour_master_id,perceived_colour_master_name,department_no,department_name,"
    "index_code,index_name,index_group_no,index_group_name,section_no,section_name,garment_group_no,"
    "garment_group_name,detail_desc"
)


@dataclass(frozen=True)
class Retailer:
    products: int = 3000
    weeks: int = 104
    sales_each: float = 300
    seed: int = 0


def plant(retailer: Retailer) -> tuple[pd.DataFrame, np.ndarray]:
    """Each article's truth, and its sales in each week of the calendar."""
    random, size = np.random.default_rng(retailer.seed), retailer.products
    allover, bright = random.random(size) < 0.25, random.random(size) < 0.2
    fad = random.random(size) < expit(-2.1 + 0.5 * allover + 0.4 * bright + 0.9 * (allover & bright))
    kind = np.where(fad, FAD, random.choice(KINDS[1:], size, p=[0.5, 0.3, 0.2]))
    launch = random.integers(-retailer.weeks // 8, retailer.weeks, size)
    age = np.arange(retailer.weeks) - launch[:, None]
    since = age.clip(min=0)

    def between(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, (size, 1))

    peak = between(0.5, 6)
    shapes = {
        FAD: np.where(since < peak, (since + 1) / (peak + 1), 0.5 ** ((since - peak) / between(1, 3))) + 0.005,
        STAPLE: 0.3 * np.exp(since * between(-0.025, 0.01)) * (1 + between(0, 1.3) * 0.5 ** (since / between(1, 3))),
        SEASONAL: np.exp(-0.5 * ((since - between(10, 22)) / between(4, 8)) ** 2) + 0.1 * (since < 26),
        SLOW_BURNER: 0.05 + 0.5 * expit((since - between(8, 24)) / between(2, 6)),
    }
    demand = np.select([kind[:, None] == name for name in KINDS], [shapes[name] for name in KINDS]) * (age >= 0)
    demand *= random.lognormal(0, 0.8, (size, 1)) * random.gamma(12, 1 / 12, age.shape)
    demand *= np.where(age == 0, between(0.3, 1), 1)  # it reaches the shops in mid-week
    stockout = np.where(random.random(size) < STOCKOUT_SHARE, random.integers(1, 25, size), -1)
    demand[(age == stockout[:, None]) & (age > 0)] = 0
    truth = {
        "article_id": [f"{100_000_001 + 1000 * i:010d}" for i in range(size)],
        "kind": kind,
        "launch_week": FIRST_DAY + 7 * launch,
        "stockout_week": stockout,
        "allover": allover,
        "bright": bright,
    }
    return pd.DataFrame(truth), random.poisson(demand * retailer.sales_each * size / demand.sum())


def write(folder: Path, retailer: Retailer) -> int:
    """Write H&M's three files and `truth.csv`, and return the number of transactions."""
    claim(folder)
    truth, sales = plant(retailer)
    random = np.random.default_rng([retailer.seed, 1])
    truth.to_csv(folder / "truth.csv", index=False)
    _articles(random, truth).to_csv(folder / "articles.csv", index=False)

    product, week = (np.repeat(positions, sales[sales > 0]).astype(np.int32) for positions in np.nonzero(sales))
    customers = max(100, len(product) // 23)
    loyal = random.random(len(product)) < np.where(truth["kind"] == FAD, 0.08, 0.2)[product]
    regulars = (product.astype(np.int64) * 7919 + random.integers(5, size=len(product))) % customers
    lines = {
        "product": product,
        "day": 7 * week + random.integers(7, size=len(product), dtype=np.int32),
        "customer": np.where(loyal, regulars, random.integers(customers, size=len(product))).astype(np.int32),
        "channel": 1 + (random.random(len(product)) < 0.7).astype(np.int8),
    }
    queries = {
        "transactions_train.csv": f"""
            select date '{FIRST_DAY}' + day as t_dat, sha256(customer::varchar) as customer_id,
                printf('%010d', 100000001 + 1000 * product::bigint) as article_id, (1 + product % 50) / 590 as price,
                channel as sales_channel_id
            from (from lines order by day, customer, product, channel)""",
        "customers.csv": f"""
            select sha256(range::varchar) as customer_id, if(range % 3 = 0, 1.0, null) as FN, FN as Active,
                'ACTIVE' as club_member_status, 'NONE' as fashion_news_frequency, 18 + range % 50 as age,
                sha256('place' || range % 999) as postal_code
            from range({customers})""",
    }
    with duckdb.connect() as connection:
        connection.register("lines", pd.DataFrame(lines))
        for name, query in queries.items():
            with replacing(folder / name) as draft:
                connection.execute(f"copy ({query}) to {DUCKDB.text(str(draft))}")
    return len(product)


def _articles(random: np.random.Generator, truth: pd.DataFrame) -> pd.DataFrame:
    """Codes that say nothing of the kind, but for the pattern and the brightness. Names are filler."""
    size = len(truth)
    counts = {"product_type_no": 130, "colour_group_code": 50, "perceived_colour_master_id": 20, "department_no": 300}
    counts |= {"index_group_no": 5, "section_no": 57, "garment_group_no": 21}
    columns = {name: 1 + random.integers(count, size=size) for name, count in counts.items()} | {
        "article_id": truth["article_id"],
        "product_code": truth["article_id"].str[1:7],
        "product_group_name": random.choice(GROUPS, size),
        "index_code": random.choice([*"ABCDF"], size),
        "graphical_appearance_no": np.where(truth["allover"], 1010001, random.integers(1010002, 1010030, size)),
        "perceived_colour_value_id": np.where(truth["bright"], 5, random.integers(1, 5, size)),
    }
    return pd.DataFrame({name: columns.get(name, "Simulated") for name in ARTICLE_COLUMNS.split(",")})
