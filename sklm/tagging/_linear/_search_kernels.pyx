# sklm: one build per instruction set
"""Viterbi with branch and bound, for a locally normalized chain. See local_lattice.py."""

import numpy as np

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm._core.rows cimport first_at_least, highest
from sklm._core.simd cimport Doubles


@cython.final
cdef class BoundedViterbi:
    """Working memory for the sequences of one `LocalLattice`."""

    cdef const double[:, ::1] emissions
    cdef const int64_t[::1] offsets, entries, weight_starts
    cdef const int32_t[::1] rows, ids, columns, pins
    cdef const float[::1] values, weights
    cdef const uint8_t[:, ::1] allowed
    cdef Py_ssize_t n_tags, n_expanded
    cdef vector[float] edges
    cdef vector[double] scores, before, after
    cdef vector[int32_t] predecessors

    def __init__(self, lattice):
        self.emissions, self.offsets = lattice.state_scores, lattice.offsets
        (self.values, self.ids, self.entries), self.rows = lattice.edges
        self.weights, self.columns, self.weight_starts = lattice.edge_weights.table
        self.allowed = None if lattice.allowed is None else lattice.allowed.view(np.uint8)
        self.pins, self.n_tags = lattice.pins, self.emissions.shape[1]
        self.edges.resize(self.n_tags)
        self.scores.assign((self.n_tags + 7) // 8 * 8, -INFINITY)

    def best_paths(self):
        """Return the tags of each sequence's best path, and its score."""
        all_tags = np.zeros(self.emissions.shape[0], np.int32)
        all_scores = np.empty(self.offsets.shape[0] - 1)
        cdef int32_t[::1] tags = all_tags
        cdef double[::1] scores = all_scores
        cdef Py_ssize_t sequence, start, length
        with nogil:
            for sequence in range(scores.shape[0]):
                start = self.offsets[sequence]
                length = self.offsets[sequence + 1] - start
                scores[sequence] = self.search(
                    start, length, self.greedy_score(start, length), &tags[start]
                )
        return all_tags, all_scores

    cdef double greedy_score(self, Py_ssize_t start, Py_ssize_t length) except? -1 nogil:
        """Return the score of the path that takes the likeliest tag at each token."""
        cdef Py_ssize_t token, previous = self.n_tags
        cdef double total = 0
        for token in range(start, start + length):
            self.normalize(token, previous, total, self.expand(token, previous))
            previous = self.first_best(self.scores.data())
            total = self.scores[previous]
            if total == -INFINITY:
                break
        return total if self.may_end(previous) else -INFINITY

    cdef double search(
        self, Py_ssize_t start, Py_ssize_t length, double bound, int32_t* tags
    ) except? -1 nogil:
        """Write the best path and return its score, given that it is at least `bound`."""
        cdef Py_ssize_t i, tag, previous, leader = self.n_tags, last = 0, n_tags = self.n_tags
        cdef double best = -INFINITY
        self.predecessors.assign(length * n_tags, 0)
        self.before.assign(self.scores.size() + 1, -INFINITY)
        self.before[n_tags] = 0
        for i in range(length):
            self.after.assign(self.before.size(), -INFINITY)
            self.extend(start + i, leader, -INFINITY, &self.predecessors[i * n_tags])
            for previous in range(n_tags):
                if self.before[previous] >= max(bound, -DBL_MAX) and previous != leader:
                    self.extend(start + i, previous, bound, &self.predecessors[i * n_tags])
            self.before.swap(self.after)
            leader = self.first_best(self.before.data())
        for tag in range(n_tags + 1):
            if self.before[tag] > best and self.may_end(tag):
                best, last = self.before[tag], tag
        if best > -INFINITY:
            for i in range(length - 1, -1, -1):
                tags[i] = <int32_t>last
                last = self.predecessors[i * n_tags + last]
        return best

    cdef inline bint may_end(self, Py_ssize_t tag) noexcept nogil:
        return self.allowed is None or self.allowed[tag, self.n_tags]

    cdef inline Py_ssize_t first_best(self, const double* row) noexcept nogil:
        return first_at_least(row, self.scores.size(), highest(row, self.scores.size()))

    cdef int extend(
        self, Py_ssize_t token, Py_ssize_t previous, double bound, int32_t* predecessors
    ) except -1 nogil:
        """Improve the paths to each tag by way of `previous`. Of equal ones, the first is kept."""
        cdef Py_ssize_t tag
        cdef const double* scores = self.scores.data()
        cdef double* after = self.after.data()
        cdef double so_far = self.before[previous], top = self.expand(token, previous)
        cdef uint64_t useful = 0
        cdef Doubles most
        for tag in range(0, self.n_tags, 8):  # normalizing can only lower these
            most = simd.add(simd.fill(so_far), simd.add(simd.load(scores + tag), simd.fill(-top)))
            useful |= simd.at_least(
                most, simd.max(simd.load(after + tag), simd.fill(max(bound, -DBL_MAX)))
            )
        if useful:
            self.normalize(token, previous, so_far, top)
            for tag in range(self.n_tags):
                predecessors[tag] = <int32_t>previous if (scores[tag] > after[tag]) | (
                    (scores[tag] == after[tag]) & (previous < predecessors[tag])
                ) else predecessors[tag]
                after[tag] = max(after[tag], scores[tag])
        return 0

    cdef double expand(self, Py_ssize_t token, Py_ssize_t previous) except? -1 nogil:
        """Set `scores` to those of going on with each tag, and return the highest.

        At the first token this returns 0: as in the whole lattice, that is not normalized.
        """
        cdef Py_ssize_t tag, n_tags = self.n_tags
        cdef const double* emissions = &self.emissions[token, 0]
        cdef const float* edges = self.edges.data()
        cdef double* scores = self.scores.data()
        poll(self.n_expanded, n_tags)
        self.n_expanded += 1
        self.sum_edge_weights(self.rows[token], <int32_t>(previous * (n_tags + 1)))
        for tag in range(n_tags):
            scores[tag] = emissions[tag] + edges[tag]
        return highest(scores, self.scores.size()) if previous < n_tags else 0

    cdef int normalize(
        self, Py_ssize_t token, Py_ssize_t previous, double so_far, double top
    ) except -1 nogil:
        """Turn `scores` into those of whole paths, after one that has scored `so_far`."""
        cdef Py_ssize_t tag, n_tags = self.n_tags
        cdef double* scores = self.scores.data()
        cdef double log_sum = 0
        cdef Doubles pack, total = simd.fill(0)
        if previous < n_tags:
            for tag in range(0, n_tags, 8):
                pack = simd.add(simd.load(scores + tag), simd.fill(-top))
                total = simd.add(total, simd.exp(pack))
            log_sum = log(simd.sum(total))
        for tag in range(n_tags):
            scores[tag] = so_far + ((scores[tag] - top) - log_sum)
        if self.allowed is not None:
            for tag in range(n_tags):
                scores[tag] = scores[tag] if self.allowed[previous, tag] else -INFINITY
        if self.pins is not None and self.pins[token] >= 0:
            for tag in range(n_tags):
                scores[tag] = scores[tag] if tag == self.pins[token] else -INFINITY
        return 0

    cdef inline void sum_edge_weights(self, Py_ssize_t row, int32_t first) noexcept nogil:
        """Set `edges` to a row of attributes times the weights' columns from `first` on."""
        cdef int32_t* columns = <int32_t*>&self.columns[0]
        cdef const float* weights = &self.weights[0]
        cdef float* edges = self.edges.data()
        cdef Py_ssize_t entry, k, start, stop
        cdef float value
        for k in range(self.n_tags):
            edges[k] = 0
        for entry in range(self.entries[row], self.entries[row + 1]):
            if self.ids[entry] < 0:
                continue
            start = self.weight_starts[self.ids[entry]]
            stop = self.weight_starts[self.ids[entry] + 1]
            start = lower_bound(columns + start, columns + stop, first) - columns
            value = self.values[entry]
            for k in range(start, stop):
                if columns[k] - first >= self.n_tags:
                    break
                edges[columns[k] - first] += value * weights[k]
