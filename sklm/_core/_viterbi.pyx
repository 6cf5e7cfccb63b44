# sklm: one build per instruction set
"""Viterbi on a first-order lattice, which extends only the paths that can still be the best.

With T the transition scores, a path that has reached the tag s can gain at most

    max over t of (T(s, t) - T(u, t))

on one that has reached u, since after the next tag both go on alike. If it trails the best path so
far by more, it is dropped. The result is exactly that of the full search, but a step takes time in
proportion to the number of tags, and not to its square, wherever the model is fairly sure. Where
most paths survive, the full search takes less time and memory, and this one gives up.
"""

import numpy as np

from sklm._core.arrays import aligned_empty

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm._core.rows cimport first_at_least
from sklm._core.simd cimport Doubles

cdef enum:
    N_SEARCHES = 4  # take turns, since each step must wait for the one before it in its sequence
    PATIENCE = 256  # steps at which all paths may survive, beyond those that others make up for

cdef double MARGIN = 1e-9  # relative; keeps ties, which rounding might break either way

cdef struct Survivor:  # the best path to a tag
    double score
    Py_ssize_t tag

cdef cppclass Search:  # through one sequence
    Py_ssize_t sequence, token, stop
    vector[Survivor] survivors
    vector[Py_ssize_t] starts  # of the survivors before each step so far, and their end


@cython.final
cdef class PrunedViterbi:
    """Working memory for the sequences of one lattice. Each thread needs its own."""

    cdef const double[:, ::1] emissions
    cdef const double[:, :, ::1] transitions
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] matrix_ids
    cdef Py_ssize_t n_tags, width
    cdef Py_ssize_t surplus  # of the trailing paths that were kept over those that were dropped
    cdef double[::1] column  # the scores of the best paths to each tag at one token
    cdef vector[double] padding, last_row
    cdef vector[double] gains  # rows, each computed when its tag first leads
    cdef vector[Py_ssize_t] gain_starts  # for each matrix and tag; -1 until then

    def __init__(self, lattice):
        self.emissions, self.transitions = lattice.emissions, lattice.transitions.padded_scores
        self.offsets, self.matrix_ids = lattice.offsets, lattice.matrix_ids
        self.n_tags, self.width = self.emissions.shape[1], self.transitions.shape[2]
        self.column = aligned_empty((self.width,))
        self.padding.assign(self.n_tags, 0)
        self.padding.resize(self.width, -INFINITY)
        self.last_row.resize(self.width)
        self.gain_starts.assign(self.transitions.shape[0] * self.n_tags, -1)

    def best_paths(self):
        """Return the tags of each sequence's best path and its score, or None on giving up."""
        all_tags = np.zeros(self.emissions.shape[0], np.int32)
        all_scores = np.full(self.offsets.shape[0] - 1, -np.inf)
        cdef int32_t[::1] tags = all_tags
        cdef double[::1] scores = all_scores
        cdef Py_ssize_t k, n_open = min(scores.shape[0], <Py_ssize_t>N_SEARCHES), n_begun = n_open
        cdef vector[Search] searches = vector[Search](n_open)
        cdef Search* search
        cdef Search* unfinished[N_SEARCHES]
        with nogil:
            for k in range(n_open):
                unfinished[k] = &searches[k]
                self.begin(unfinished[k], k)
            while n_open and self.surplus <= PATIENCE * self.n_tags:
                for k in reversed(range(n_open)):
                    search = unfinished[k]
                    if search.token == search.stop:
                        scores[search.sequence] = self.backtrack(search, &tags[0])
                    elif self.advance(search):
                        continue
                    if n_begun < scores.shape[0]:
                        self.begin(search, n_begun)
                        n_begun += 1
                    else:
                        n_open -= 1
                        unfinished[k] = unfinished[n_open]
        return None if n_open else (all_tags, all_scores)

    cdef inline Py_ssize_t matrix_at(self, const Search* search, Py_ssize_t token) noexcept nogil:
        """Return the matrix of the step into a token, or into the end."""
        return 0 if self.matrix_ids is None else self.matrix_ids[token + search.sequence]

    cdef int begin(self, Search* search, Py_ssize_t sequence) except -1 nogil:
        search.sequence = sequence
        search.token, search.stop = self.offsets[sequence], self.offsets[sequence + 1]
        if search.survivors.empty():
            search.survivors.push_back(Survivor(0, self.n_tags))
        search.starts.assign(1, 0)
        search.starts.push_back(1)
        return 0

    cdef inline bint advance(self, Search* search) except -1 nogil:
        """Find the survivors at the next token, and return whether there are any."""
        cdef Py_ssize_t token = search.token, width = self.width
        cdef Py_ssize_t first = search.starts[search.starts.size() - 2], stop = search.starts.back()
        cdef double* column = &self.column[0]
        poll(token, (stop - first) * width)
        cdef double top = extend(
            &search.survivors[first], stop - first,
            &self.transitions[self.matrix_at(search, token), 0, 0], self.padded_row(token),
            self.padding.data(), width, column,
        )
        if not -INFINITY < top < INFINITY:
            return False
        if search.survivors.size() < <size_t>(stop + width):
            search.survivors.resize(2 * (stop + width))
        cdef const double* gains = self.gains_on(
            first_at_least(column, width, top), self.matrix_at(search, token + 1)
        )
        top -= MARGIN * (fabs(top) + 1000)
        cdef Py_ssize_t n_kept = select(column, gains, width, top, &search.survivors[stop])
        self.surplus += (n_kept - 1) - (self.n_tags - n_kept)
        search.starts.push_back(stop + n_kept)
        search.token += 1
        return True

    cdef inline const double* padded_row(self, Py_ssize_t token) noexcept nogil:
        """Return a token's emissions, followed by numbers that mean nothing."""
        if (self.emissions.shape[0] - token) * self.n_tags >= self.width:
            return &self.emissions[token, 0]
        memcpy(self.last_row.data(), &self.emissions[token, 0], self.n_tags * sizeof(double))
        return self.last_row.data()

    cdef inline double* gains_on(self, Py_ssize_t leader, Py_ssize_t matrix) except NULL nogil:
        """Return the most that each tag can gain on another in one step."""
        cdef Py_ssize_t tag
        cdef Py_ssize_t* start = &self.gain_starts[matrix * self.n_tags + leader]
        if start[0] < 0:
            start[0] = self.gains.size()
            self.gains.resize(start[0] + self.width)
            for tag in range(self.n_tags):
                poll(tag, self.width)
                self.gains[start[0] + tag] = greatest_gain(
                    &self.transitions[matrix, tag, 0], &self.transitions[matrix, leader, 0],
                    self.width,
                )
        return &self.gains[start[0]]

    cdef double backtrack(self, Search* search, int32_t* tags) noexcept nogil:
        """Write the best path and return its score. Of equal predecessors, the first is taken."""
        cdef Py_ssize_t i, k, previous, tag = self.n_tags, first = self.offsets[search.sequence]
        cdef Py_ssize_t length = search.stop - first
        cdef const Survivor* survivors = search.survivors.data()
        cdef const Py_ssize_t* starts = search.starts.data()
        cdef const double* into
        cdef double score, best, total = 0
        for i in range(length, -1, -1):
            previous = survivors[starts[i]].tag
            if i == length or starts[i + 1] - starts[i] > 1:
                into, best = &self.transitions[self.matrix_at(search, first + i), 0, tag], -INFINITY
                for k in range(starts[i], starts[i + 1]):
                    score = survivors[k].score + into[survivors[k].tag * self.width]
                    previous = survivors[k].tag if score > best else previous
                    best = max(best, score)
                total = best if i == length else total
            if i:
                tags[first + i - 1] = <int32_t>previous
            tag = previous
        return total


cdef inline double extend(
    const Survivor* paths, Py_ssize_t n_paths, const double* transitions, const double* emissions,
    const double* padding, Py_ssize_t width, double* out,
) noexcept nogil:
    """Write the score of the best path to each tag at the next token, and return the highest."""
    cdef Py_ssize_t j, k
    cdef Doubles best, top = simd.fill(-INFINITY)
    for j in range(0, width, 8):
        best = simd.add(simd.fill(paths.score), simd.load(transitions + paths.tag * width + j))
        for k in range(1, n_paths):
            best = simd.max(best, simd.add(
                simd.fill(paths[k].score), simd.load(transitions + paths[k].tag * width + j)
            ))
        best = simd.add(best, simd.add(simd.load(emissions + j), simd.load(padding + j)))
        simd.store(out + j, best)
        top = simd.max(best, top)  # in this order, a NaN is passed over
    return simd.largest(top)


cdef inline Py_ssize_t select(
    const double* scores, const double* gains, Py_ssize_t width, double least, Survivor* out
) noexcept nogil:
    """Write the tags whose score and gain together reach `least`, and return their number."""
    cdef Py_ssize_t j, start, tag, n = 0
    cdef uint64_t bits
    cdef Doubles most
    for start in range(0, width, 64):
        bits = 0
        for j in range(0, min(width - start, <Py_ssize_t>64), 8):
            most = simd.add(simd.load(scores + start + j), simd.load(gains + start + j))
            bits |= simd.at_least(most, simd.fill(least)) << j
        while bits:
            tag = start + simd.lowest_bit(bits)
            out[n] = Survivor(scores[tag], tag)
            n, bits = n + 1, bits & bits - 1
    return n


cdef inline double greatest_gain(
    const double* row, const double* other, Py_ssize_t width
) noexcept nogil:
    """Return the most by which one row exceeds another, or 0. Where both forbid, neither gains."""
    cdef Py_ssize_t j
    cdef Doubles most = simd.fill(0), minus_one = simd.fill(-1)
    for j in range(0, width, 8):
        most = simd.max(simd.fma(simd.load(other + j), minus_one, simd.load(row + j)), most)
    return simd.largest(most)
