"""Count attributes with outcomes: a product of three sparse matrices, made column by column."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from sklm._core.interrupt cimport poll


cdef struct Entry:
    float sum
    int32_t row, column


@cython.final
cdef class Tally:
    """A sum of amounts for each key, and a stack of the keys whose sums are above 0."""

    cdef double[::1] sums
    cdef int32_t[::1] keys
    cdef Py_ssize_t size

    def __init__(self, Py_ssize_t n_keys):
        self.sums, self.keys = np.zeros(n_keys), np.empty(n_keys + 1, np.int32)

    cdef inline void add(self, int32_t key, double amount) noexcept nogil:
        self.keys[self.size] = key
        self.size += (self.sums[key] == 0) & (amount > 0)
        self.sums[key] += amount

    cdef inline double pop(self, int32_t* key) noexcept nogil:
        self.size -= 1
        key[0] = self.keys[self.size]
        cdef double total = self.sums[key[0]]
        self.sums[key[0]] = 0
        return total


def cooccurrences(block, Py_ssize_t n_attributes, outcomes):
    """Sum the squared values of a block's attributes over each outcome's weighted tokens.

    `outcomes` is a table with a row of tokens for each. Returns sums, attributes and outcomes.
    """
    cdef const float[::1] values = block.table.values, weights = outcomes.values
    cdef const int32_t[::1] ids = block.table.ids, rows = block.rows, tokens = outcomes.ids
    cdef const int64_t[::1] starts = block.table.starts, bounds = outcomes.starts
    cdef Tally of_rows = Tally(starts.shape[0]), of_attributes = Tally(n_attributes)
    cdef vector[Entry] entries
    cdef Py_ssize_t i, outcome
    cdef int32_t key
    cdef double total
    with nogil:
        for outcome in range(bounds.shape[0] - 1):
            for i in range(bounds[outcome], bounds[outcome + 1]):
                poll(i)
                of_rows.add(tokens[i] if rows is None else rows[tokens[i]], weights[i])
            while of_rows.size:
                total = of_rows.pop(&key)
                for i in range(starts[key], starts[key + 1]):
                    poll(i, 16)
                    if ids[i] >= 0:
                        of_attributes.add(ids[i], total * values[i] * values[i])
            while of_attributes.size:
                total = of_attributes.pop(&key)
                if <float>total > 0:
                    entries.push_back(Entry(<float>total, key, <int32_t>outcome))
    results = np.empty(entries.size(), np.float32), *np.empty((2, entries.size()), np.int32)
    cdef float[::1] sums = results[0]
    cdef int32_t[::1] attributes = results[1], columns = results[2]
    for i in range(sums.shape[0]):
        sums[i], attributes[i], columns[i] = entries[i].sum, entries[i].row, entries[i].column
    return results
