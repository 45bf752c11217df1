import numpy as np
import pytest

from lookback.modelling.ranges import Range

RANDOM = np.random.default_rng(0)
MEANS = RANDOM.lognormal(4, 0.5, 20_000)
AMOUNTS = MEANS * RANDOM.gamma(4, 1 / 4, (2, len(MEANS)))
CHANGES = MEANS - 80 + RANDOM.normal(0, 10, (2, len(MEANS)))


@pytest.mark.parametrize(
    ("first_fit", "later_fit", "outcomes"), [(1.3 * MEANS, MEANS, AMOUNTS), (MEANS - 95, MEANS - 80, CHANGES)]
)
def test_a_tenth_lies_on_each_side_though_the_first_fit_had_the_wrong_level(first_fit, later_fit, outcomes):
    validation, test = outcomes
    low, high = Range.fit(first_fit, validation)(later_fit)
    assert [(test < low).mean(), (test > high).mean()] == pytest.approx([0.1, 0.1], abs=0.015)
