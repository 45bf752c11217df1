"""A saved model's `where` picks the rows that DuckDB's does."""

import duckdb
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from lookback.modelling.conditions import Eligibility
from lookback.modelling.encoding import Encoding
from lookback.tasks.where import Where

rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "a": rng.choice([np.nan, -1, 0, 2, 2.5], 200),
        "b": rng.choice([np.nan, 0, 1, 2], 200),
        "plan": rng.choice([None, "gold", "plus", "unseen"], 200),
        "paper": pd.array(rng.choice([None, True, False], 200), dtype="boolean"),
    }
)
ENCODING = Encoding(tuple(ROWS), codes={"plan": {"gold": 0, "plus": 1, "never": 2}})


def filled(pattern, *parts):
    return st.tuples(*parts).map(lambda values: pattern.format(*values))


def one_of(words):
    return st.sampled_from(words.split(","))


numbers = st.recursive(
    one_of("a,b,0,2,2.5"),
    lambda inner: (
        filled("({} {} {})", inner, one_of("+,-,*"), inner)
        | filled("coalesce({}, {})", inner, inner)
        | filled("(- {})", inner)
    ),
    max_leaves=3,
)
plans = one_of("'gold','plus','never'")
tests = st.one_of(
    filled("{} {} {}", numbers, one_of("=,!=,<,<=,>,>="), numbers),
    filled("{} {} {} and {}", numbers, one_of("between,not between"), numbers, numbers),
    filled("{} {} ({}, {})", numbers, one_of("in,not in"), numbers, numbers),
    filled("{} {}", numbers | one_of("plan,paper"), one_of("is null,is not null")),
    filled("plan {} {}", one_of("=,<>"), plans),
    filled("plan {} ({}, {})", one_of("in,not in"), plans, plans),
    one_of("paper,paper is true,paper is not false,paper = 'yes'"),
)
conditions = st.recursive(
    tests,
    lambda inner: filled("({}) {} ({})", inner, one_of("and,or"), inner) | filled("not ({})", inner),
    max_leaves=4,
)


def picked(sql):
    rule = Eligibility(Where.parse(sql).condition(ENCODING), "")
    return rule(ENCODING.of_frame(ROWS), ENCODING.features)


@given(conditions)
def test_a_condition_picks_the_rows_that_sql_does(sql):
    expected = duckdb.from_df(ROWS).select(f"coalesce({sql}, false) as is_picked").df()["is_picked"]
    np.testing.assert_array_equal(picked(sql), expected)


def test_division_by_zero_is_null():
    np.testing.assert_array_equal(picked("a / b is null"), ROWS["a"].isna() | ROWS["b"].isna() | (ROWS["b"] == 0))
