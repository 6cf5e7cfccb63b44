"""Picking columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklm._core._select import draw, top_k


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [0, 1, 4, 30, 31])
def test_top_k_is_a_stable_sort(k, dtype):
    values = np.random.default_rng(0).integers(0, 6, (20, 30)).astype(dtype)
    values[values == 0] = -np.inf
    assert_array_equal(top_k(values, k), np.argsort(-values, kind="stable")[:, :k])


def test_draws_follow_the_weights():
    weights = np.tile([0, 1.0, 0, 3, 0], (10_000, 1))
    drawn = draw(weights, np.random.RandomState(0))
    assert set(drawn.tolist()) == {1, 3}
    assert_allclose((drawn == 3).mean(), 0.75, atol=0.02)


def test_a_row_of_zeros_has_no_draw():
    assert draw(np.array([[0.0, 0], [0, 2]]), np.random.RandomState(0)).tolist() == [-1, 1]
