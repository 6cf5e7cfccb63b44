"""Ragged arrays, against lists of lists."""

from itertools import chain, compress

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklm._core.arrays import Ragged, aligned_empty, object_array

ROWS = st.lists(st.lists(st.integers(0, 99), max_size=4), max_size=6)


def ragged(rows):
    return Ragged.from_lengths(np.array([*chain(*rows)], np.int32), list(map(len, rows)))


@given(ROWS)
def test_reading(rows):
    array = ragged(rows)
    assert array.lists() == [row.tolist() for row in array.arrays()] == rows
    assert array.n_rows == len(rows)
    assert array.sums().tolist() == list(map(sum, rows))
    owners = [number for number, row in enumerate(rows) for _ in row]
    assert [array.row_of(position) for position in range(len(owners))] == owners


@given(ROWS, ROWS)
def test_reshaping(rows, others):
    array, keep = ragged(rows), np.arange(len(rows)) % 3 != 1
    assert array.framed([-1, -2], [-3]).lists() == [[-1, -2, *row, -3] for row in rows]
    assert array.select(keep).lists() == list(compress(rows, keep))
    assert array.rows(len(rows) // 2, 5).lists() == rows[len(rows) // 2 : 5]
    assert Ragged.concatenate([array, ragged(others)]).lists() == rows + others


def test_sums_keep_growing_past_single_precision():
    values = np.array([2**27, *[1] * 1000], np.float32)
    assert Ragged.from_lengths(values, [1001]).sums().tolist() == [2**27 + 1000]


def test_equally_long_lists_make_a_flat_object_array():
    assert object_array([["a", "b"], ["c", "d"]]).shape == (2,)


def test_aligned_arrays_start_on_a_cache_line():
    arrays = [aligned_empty((n, 3), np.float32) for n in range(1, 20)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
