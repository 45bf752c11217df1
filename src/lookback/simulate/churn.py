"""Simulated customers in the layouts of the transfer study's fifteen datasets.

The planted truth is the same in all: the odds of leaving fall with tenure, activity and a long contract, and rise with
complaints and idle days. Each layout shows some of those traits under its own names and units. Columns that the study
does not read hold filler, and the layouts of files whose real rows were at hand may leave them out.
"""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import py7zr
from scipy.special import expit

from lookback.errors import LookbackError
from lookback.simulate import churn_layouts
from lookback.simulate.folders import claim
from lookback.workspace.files import replacing


def traits(random: np.random.Generator, customers: int) -> pd.DataFrame:
    people = pd.DataFrame(
        {
            "id": np.arange(1, customers + 1),
            "months": random.integers(1, 73, customers),
            "age": random.integers(18, 80, customers),
            "gender": random.choice(["Female", "Male"], customers),
            "activity": 1 + random.poisson(random.gamma(3, 4, customers)),
            "complaints": random.poisson(1.5, customers),
            "idle_days": random.integers(0, 90, customers),
            "bill": random.uniform(15, 120, customers).round(2),
            "services": random.integers(1, 4, customers),
            "contract": random.integers(0, 2, customers),
        }
    )
    odds = people.eval("0.2 - months / 30 - activity / 10 - contract + complaints * 0.6 + idle_days / 50")
    return people.assign(churn=(random.random(customers) < expit(odds)).astype(int))


def write(folder: Path, customers: int, seed: int, only: Collection[str] = ()) -> int:
    """Write every dataset's files and `truth.csv`, and return the number of datasets."""
    if unknown := set(only) - churn_layouts.LAYOUTS.keys():
        raise LookbackError(f"There is no dataset {min(unknown)}. Choose from: {', '.join(churn_layouts.LAYOUTS)}.")
    claim(folder)
    truths = []
    for i, (name, layout) in enumerate(churn_layouts.LAYOUTS.items()):
        if only and name not in only:
            continue
        people = traits(np.random.default_rng([seed, i]), customers)
        truths.append(people.assign(dataset_id=name))
        for file, table in layout(people).items():
            with replacing(folder / file) as draft:
                if draft.suffix == ".7z":
                    with py7zr.SevenZipFile(draft, "w") as archive:
                        archive.writestr(table.to_csv(index=False), f"data/churn_comp_refresh/{draft.stem}")
                else:
                    table.to_csv(draft, index=False)
    pd.concat(truths).to_csv(folder / "truth.csv", index=False)
    return len(truths)
