"""Pick columns from each row of a matrix: the largest ones, or one at random."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libcpp.algorithm cimport pop_heap, push_heap, sort_heap
from libcpp.utility cimport pair
from libcpp.vector cimport vector

ctypedef pair[double, int32_t] Entry  # minus the value, and the column

ctypedef fused Number:
    float
    double


def top_k(const Number[:, :] values, Py_ssize_t k):
    """Return the columns of each row's `k` largest values, largest first, leftmost on a tie."""
    k = min(k, values.shape[1])
    result = np.empty((values.shape[0], k), np.int32)
    if k == 0:
        return result
    cdef int32_t[:, ::1] columns = result
    cdef vector[Entry] heap
    cdef Py_ssize_t row, column
    cdef double least
    heap.resize(k)
    with nogil:
        for row in range(values.shape[0]):
            for column in range(k):
                least = values[row, column]
                heap[column] = Entry(-least if least == least else INFINITY, <int32_t>column)
                push_heap(heap.begin(), heap.begin() + column + 1)
            least = -heap[0].first
            for column in range(k, values.shape[1]):
                if values[row, column] > least:
                    pop_heap(heap.begin(), heap.end())
                    heap[k - 1] = Entry(-values[row, column], <int32_t>column)
                    push_heap(heap.begin(), heap.end())
                    least = -heap[0].first
            sort_heap(heap.begin(), heap.end())
            for column in range(k):
                columns[row, column] = heap[column].second
    return result


def draw(weights, random_state):
    """Draw a column from each row in proportion to its weight; -1 where all weights are 0."""
    cdef const double[:, ::1] rows = weights
    cdef const double[::1] targets = weights.sum(axis=1) * random_state.random_sample(len(weights))
    result = np.full(rows.shape[0], -1, np.int32)
    cdef int32_t[::1] drawn = result
    cdef Py_ssize_t row, column
    cdef double left
    with nogil:
        for row in range(rows.shape[0]):
            left = targets[row]
            for column in range(rows.shape[1]):
                if rows[row, column] > 0:
                    drawn[row] = <int32_t>column
                    left -= rows[row, column]
                    if left < 0:
                        break
    return result
