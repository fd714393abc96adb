"""The radix sort and what rests on it, against NumPy's own sort."""

import numpy as np
import pandas as pd
import pytest

from riskval.core.ordering import order_of, places, sums_in_order
from riskval.data.groups import numbered, rows_of_each

RANDOM = np.random.default_rng(0)
VALUES = {
    "few": RANDOM.normal(size=20),
    "either sign": RANDOM.normal(size=5000) * 10.0 ** RANDOM.integers(-300, 300, 5000),
    "tied, with both zeros": RANDOM.normal(size=5000).round(),
    "apart in the last bits": np.append(1 + RANDOM.integers(0, 99, 5000) * 2.0**-52, 0),
    "constant": np.full(5000, 0.3),
    "skewed": RANDOM.beta(0.1, 20, 70_000),
}
each = pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)


@each
def test_the_order_is_the_stable_one(values):
    for given in values, np.append(values, [np.inf, -np.inf]), np.append(values, [np.nan, -np.nan]):
        assert np.array_equal(order_of(given), np.argsort(given, kind="stable"))


@each
@pytest.mark.parametrize("side", ["left", "right"])
def test_places_are_numpys(values, side):
    rising = np.sort(values[::7])
    assert np.array_equal(places(rising, values, side), np.searchsorted(rising, values, side))


@each
def test_sums_in_order_are_those_of_the_sorted_values(values):
    starts = np.unique([0, len(values) - 1, *range(3, len(values), 97)])
    np.testing.assert_allclose(sums_in_order(values, starts), np.add.reduceat(np.sort(values), starts), rtol=1e-11)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.integers(-128, 128, 600).astype(np.int8),
        10**17 + RANDOM.integers(0, 900, 600),
        np.array([2**62, -(2**62)]),
    ],
)
def test_whole_numbers_are_grouped_as_pandas_groups_them(values):
    (codes, levels), expected = numbered(values), pd.Series(values).groupby(values).indices
    assert levels.tolist() == sorted(expected)
    assert [x.tolist() for x in rows_of_each(codes)] == [expected[level].tolist() for level in levels]
