# sklm: one build per instruction set
"""Forward-backward in single precision, for training. chain_loss.py has the equations and limits.

A sequence of n tokens takes n + 1 steps, the last into the end state. A matrix of weights has a
row for each tag, one for the start state, and one for the tags outside the beam.
"""

import numpy as np

from sklm._core.arrays import aligned_zeros

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm._core.simd cimport Floats


cdef struct Beam:  # the states that a step starts from
    Py_ssize_t size
    const int32_t* rows  # NULL for 0, 1, 2 and so on
    const float* masses


@cython.final
cdef class ForwardBackward:
    """Working memory for the sequences that share some matrices of transitions.

    Each step of the forward pass divides by the sum of the step before. Dividing by its own would
    make the next step wait for that sum.
    """

    cdef Py_ssize_t n_tags, width, matrix_size
    cdef float threshold
    cdef const float* weights
    cdef const float* transposed
    cdef const int32_t* matrix_ids  # of the current sequence; NULL for the first matrix always
    cdef float* local  # (length, width): the current sequence's emission factors
    cdef float* alpha  # (longest + 2, width): the forward sums of the states before each step
    cdef float* beta  # (width)
    cdef float* ahead  # (width): beta times the emission factors
    cdef float* counts  # like the weights: expected transitions, each divided by its weight
    cdef vector[Py_ssize_t] n_counted  # the steps in each matrix of counts
    cdef double[:, :, ::1] of_edges
    cdef int32_t start  # the row of the start state
    cdef vector[int32_t] beam_rows
    cdef vector[float] beam_masses
    cdef vector[size_t] beam_starts
    cdef vector[int32_t] found  # for `prune`
    cdef object owners  # of the memory behind the pointers

    def __init__(self, transitions, Py_ssize_t longest, double[:, :, ::1] of_edges):
        """The residuals of the edges will be added to `of_edges`, the last ones by `finish`."""
        cdef const float[:, :, ::1] weights = transitions.weights
        cdef const float[:, :, ::1] transposed = transitions.transposed
        self.n_tags, self.width = weights.shape[1] - 2, weights.shape[2]
        self.matrix_size, self.threshold = weights.shape[1] * self.width, transitions.threshold
        self.weights, self.transposed = &weights[0, 0, 0], &transposed[0, 0, 0]
        rows = aligned_zeros((longest + 4 + weights.size // self.width, self.width), np.float32)
        cdef float[:, ::1] memory = rows
        self.beta, self.ahead = &memory[0, 0], &memory[1, 0]
        self.alpha, self.counts = &memory[2, 0], &memory[longest + 4, 0]
        self.owners, self.of_edges = (transitions, rows), of_edges
        self.n_counted.resize(weights.shape[0])
        self.found.resize(self.width + 1)
        self.start = <int32_t>self.n_tags

    def run(
        self, float[:, ::1] scores, const int32_t[::1] tags, const int64_t[::1] offsets,
        const double[::1] sample_weight, const int32_t[::1] matrix_ids,
    ):
        """Return the loss, and replace `scores` by their residuals."""
        cdef Py_ssize_t sequence, start, length, i
        cdef double loss, total = 0
        with nogil:
            for sequence in range(offsets.shape[0] - 1):
                start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
                if matrix_ids is not None:
                    self.matrix_ids = &matrix_ids[start + sequence]
                self.local, loss = &scores[start, 0], 0
                for i in range(start, start + length):
                    poll(i, self.width)
                    loss += exponentiate(&scores[i, 0], self.n_tags, self.width, tags[i])
                loss += self.forward(&tags[start], length, start)
                total += sample_weight[sequence] * loss
                self.backward(&tags[start], length, <float>sample_weight[sequence], start)
        return total

    def finish(self):
        """Complete the residuals of the edges."""
        cdef Py_ssize_t matrix
        with nogil:
            for matrix in range(self.of_edges.shape[0]):
                self.add_expected_transitions(matrix)

    cdef inline Py_ssize_t matrix_id(self, Py_ssize_t step) noexcept nogil:
        return 0 if self.matrix_ids == NULL else self.matrix_ids[step]

    cdef inline Beam beam(self, Py_ssize_t step) noexcept nogil:
        cdef const float* alpha = self.alpha + step * self.width
        if step == 0:
            return Beam(1, &self.start, alpha)
        if self.threshold == 0:
            return Beam(self.n_tags, NULL, alpha)
        cdef size_t first = self.beam_starts[step - 1]
        return Beam(
            self.beam_starts[step] - first, &self.beam_rows[first], &self.beam_masses[first]
        )

    cdef double forward(
        self, const int32_t* tags, Py_ssize_t length, Py_ssize_t n_done
    ) except? -1 nogil:
        """Fill `alpha`, scale `local` as it is used, and leave the last step's factors in `ahead`.

        Returns ln Z, less the scores of the true transitions.
        """
        cdef Py_ssize_t i, j, end = self.n_tags, previous = self.n_tags, width = self.width
        cdef const float* weights
        cdef float* local
        cdef float* after
        cdef float total = 1
        cdef double product = 1, loss = 0
        cdef Floats factors, pack, scale, totals
        self.alpha[0] = 1
        self.beam_rows.clear()
        self.beam_masses.clear()
        self.beam_starts.assign(1, 0)
        for i in range(length):
            poll(n_done + i, 8 * width)
            weights = self.weights + self.matrix_id(i) * self.matrix_size
            local, after = self.local + i * width, self.alpha + (i + 1) * width
            sum_rows(self.beam(i), weights, width, after)
            scale, totals = simd.fill_floats(1 / total), simd.fill_floats(0)
            for j in range(0, width, 16):
                factors = simd.mul(simd.load(local + j), scale)
                pack = simd.mul(simd.load(after + j), factors)
                totals = simd.add(totals, pack)
                simd.store(after + j, pack)
                simd.store(local + j, factors)
            product *= <double>total / weights[previous * width + tags[i]]
            total, previous = simd.sum(totals), tags[i]
            if self.threshold:
                self.prune(after, self.threshold * total, tags[i])
            if not 1e-200 < product < 1e200:
                loss += log(product)
                product = 1
        weights = self.weights + self.matrix_id(length) * self.matrix_size
        sum_rows(self.beam(length), weights, width, self.beta)
        fill(self.ahead, width, 0)
        self.ahead[end] = 1 / self.beta[end]
        return loss + log(product * self.beta[end] / weights[previous * width + end])

    cdef int prune(self, float* alpha, float least, int32_t true_tag) except -1 nogil:
        """Add a step's beam: the true tag, the likely ones, and last all the others as one."""
        cdef int32_t j, lane, tag, width = <int32_t>self.width, n_lanes = 0, size = 1
        cdef int32_t* tags = self.found.data()
        cdef int32_t[16] lanes  # of the packs, in which there is a likely tag
        cdef float[16] tops
        cdef Floats pack = simd.fill_floats(0)
        for j in range(0, width, 32):
            pack = simd.max(pack, simd.max(simd.load(alpha + j), simd.load(alpha + j + 16)))
        simd.store(tops, pack)
        for lane in range(16):  # without a branch that depends on the scores
            lanes[n_lanes] = lane
            n_lanes += tops[lane] > least
        tags[0] = true_tag
        for j in range(n_lanes):
            for tag in range(lanes[j], width, 16):
                tags[size] = tag
                size += (alpha[tag] > least) & (tag != true_tag)
        for j in range(size):
            self.beam_rows.push_back(tags[j])
            self.beam_masses.push_back(alpha[tags[j]])
            alpha[tags[j]] = 0
        self.beam_rows.push_back(<int32_t>self.n_tags + 1)
        self.beam_masses.push_back(row_sum(alpha, width))
        for j in range(size):
            alpha[tags[j]] = self.beam_masses[self.beam_starts.back() + j]
        self.beam_starts.push_back(self.beam_rows.size())
        return 0

    cdef int backward(
        self, const int32_t* tags, Py_ssize_t length, float weight, Py_ssize_t n_done
    ) except -1 nogil:
        """Turn `local` into the residuals of the tokens, and count the transitions."""
        cdef Py_ssize_t i, j, k, matrix, previous, tag = self.n_tags, width = self.width
        cdef const float* weights
        cdef float* beta = self.beta
        cdef float* ahead = self.ahead
        cdef float* local
        cdef float* counts
        cdef float total
        cdef Floats pack, factor = simd.fill_floats(weight)
        cdef Beam beam
        for i in range(length + 1):  # in a loop of their own, these cache misses overlap
            previous, tag = tag, tags[i] if i < length else self.n_tags
            self.of_edges[self.matrix_id(i), previous, tag] -= weight
        for i in range(length, -1, -1):
            poll(n_done + i, 8 * width)
            matrix, beam = self.matrix_id(i), self.beam(i)
            counts = self.counts + matrix * self.matrix_size
            if self.threshold == 0:
                sum_rows(
                    Beam(self.n_tags + 1, NULL, ahead),
                    self.transposed + matrix * self.matrix_size, width, beta,
                )
                add_to_rows(beam, weight, ahead, width, counts)
            else:
                weights = self.weights + matrix * self.matrix_size
                for k in range(beam.size - 1, -1, -1):  # the tags outside the beam come first
                    j = beam.rows[k] * width
                    total = dot_and_add(
                        weights + j, ahead, width, weight * beam.masses[k], counts + j
                    )
                    if k == beam.size - 1:
                        fill(beta, width, total)
                    else:
                        beta[beam.rows[k]] = total
            self.n_counted[matrix] += 1
            if self.n_counted[matrix] > 32 * width:  # before small terms get lost in large sums
                self.add_expected_transitions(matrix)
            if i:
                local, tag = self.local + (i - 1) * width, tags[i - 1]
                for j in range(0, width, 16):
                    pack = simd.load(beta + j)
                    simd.store(ahead + j, simd.mul(simd.load(local + j), pack))
                    pack = simd.mul(simd.load(self.alpha + i * width + j), pack)
                    simd.store(local + j, simd.mul(pack, factor))
                local[tag] -= weight
        return 0

    cdef void add_expected_transitions(self, Py_ssize_t matrix) noexcept nogil:
        """Move a matrix of counts to the residuals. Those from outside the beam are shared out."""
        cdef Py_ssize_t i, j, size = self.n_tags + 1, width = self.width
        cdef const float* weights = self.weights + matrix * self.matrix_size
        cdef float* counts = self.counts + matrix * self.matrix_size
        cdef const float* pruned = counts + size * width
        cdef double* out = &self.of_edges[matrix, 0, 0]
        cdef float share
        for i in range(size):
            share = <float>(i < self.n_tags) / self.n_tags
            for j in range(size):
                out[i * size + j] += weights[i * width + j] * (
                    counts[i * width + j] + share * pruned[j]
                )
        fill(counts, self.matrix_size, 0)
        self.n_counted[matrix] = 0


def softmax_loss(
    float[:, ::1] scores, Py_ssize_t n_tags, const int32_t[::1] tags, const int64_t[::1] offsets,
    const double[::1] sample_weight,
):
    """Return the loss of a softmax at each token, and replace `scores` by their residuals."""
    cdef Py_ssize_t sequence, i, j, width = scores.shape[1]
    cdef double loss, product, total = 0
    cdef float weight, normalizer
    cdef Floats pack
    with nogil:
        for sequence in range(offsets.shape[0] - 1):
            loss, product, weight = 0, 1, <float>sample_weight[sequence]
            for i in range(offsets[sequence], offsets[sequence + 1]):
                poll(i, width)
                loss += exponentiate(&scores[i, 0], n_tags, width, tags[i])
            for i in range(offsets[sequence], offsets[sequence + 1]):
                normalizer = row_sum(&scores[i, 0], width)
                pack = simd.fill_floats(weight / normalizer)
                for j in range(0, width, 16):
                    simd.store(&scores[i, j], simd.mul(simd.load(&scores[i, j]), pack))
                scores[i, tags[i]] -= weight
                product *= normalizer
                if product > 1e200:
                    loss, product = loss + log(product), 1
            total += sample_weight[sequence] * (loss + log(product))
    return total


cdef float[64] PADDING  # 32 of these, added to the end of a row, close the columns after the tags
fill(&PADDING[32], 32, -INFINITY)


cdef inline double exponentiate(
    float* row, Py_ssize_t n_tags, Py_ssize_t width, Py_ssize_t tag
) noexcept nogil:
    """Turn scores into factors: 1 for the best, and 0 for padding. Return how far `tag` lags."""
    cdef Py_ssize_t j, last = width - 32
    cdef const float* padding = &PADDING[width - n_tags]
    cdef Floats low = simd.add(simd.load(row + last), simd.load(padding))
    cdef Floats high = simd.add(simd.load(row + last + 16), simd.load(padding + 16))
    cdef Floats pack = simd.max(low, high)
    for j in range(0, last, 32):
        pack = simd.max(pack, simd.max(simd.load(row + j), simd.load(row + j + 16)))
    cdef float top = simd.largest(pack)
    cdef double lag = <double>top - row[tag]
    pack = simd.fill_floats(-top)
    for j in range(0, last, 16):
        simd.store(row + j, simd.exp(simd.add(simd.load(row + j), pack)))
    simd.store(row + last, simd.exp(simd.add(low, pack)))
    simd.store(row + last + 16, simd.exp(simd.add(high, pack)))
    return lag


cdef inline void fill(float* row, Py_ssize_t width, float value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(0, width, 16):
        simd.store(row + j, simd.fill_floats(value))


cdef inline float row_sum(const float* row, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t j
    cdef Floats pack = simd.fill_floats(0)
    for j in range(0, width, 32):
        pack = simd.add(pack, simd.add(simd.load(row + j), simd.load(row + j + 16)))
    return simd.sum(pack)


cdef inline float dot_and_add(
    const float* weights, const float* source, Py_ssize_t width, float mass, float* counts
) noexcept nogil:
    """Return a vector's product with a row of weights, and add it to `counts`, times a mass."""
    cdef Py_ssize_t j
    cdef Floats pack, factor = simd.fill_floats(mass), low = simd.fill_floats(0), high = low
    for j in range(0, width, 32):
        pack = simd.load(source + j)
        low = simd.fma(simd.load(weights + j), pack, low)
        simd.store(counts + j, simd.fma(factor, pack, simd.load(counts + j)))
        pack = simd.load(source + j + 16)
        high = simd.fma(simd.load(weights + j + 16), pack, high)
        simd.store(counts + j + 16, simd.fma(factor, pack, simd.load(counts + j + 16)))
    return simd.sum(simd.add(low, high))


cdef inline void sum_rows(
    Beam beam, const float* matrix, Py_ssize_t width, float* out
) noexcept nogil:
    """Sum a beam's rows, each times its mass."""
    cdef Py_ssize_t j
    if beam.rows == NULL and width == 32:  # which the compiler then knows
        sum_columns(beam, matrix, 32, out)
        return
    for j in range(0, width, 32):
        sum_columns(beam, matrix + j, width, out + j)


cdef inline void sum_columns(
    Beam beam, const float* matrix, Py_ssize_t width, float* out
) noexcept nogil:
    """Do that for 32 columns. Four sums advance together, to hide their latency."""
    cdef Py_ssize_t k, odd = beam.size % 2
    cdef const float* row = matrix + row_of(beam, 0) * width
    cdef Floats mass = simd.fill_floats(beam.masses[0] if odd else <float>0)
    cdef Floats low = simd.mul(mass, simd.load(row)), high = simd.mul(mass, simd.load(row + 16))
    cdef Floats next_low = simd.fill_floats(0), next_high = next_low
    for k in range(odd, beam.size, 2):
        mass, row = simd.fill_floats(beam.masses[k]), matrix + row_of(beam, k) * width
        low = simd.fma(mass, simd.load(row), low)
        high = simd.fma(mass, simd.load(row + 16), high)
        mass, row = simd.fill_floats(beam.masses[k + 1]), matrix + row_of(beam, k + 1) * width
        next_low = simd.fma(mass, simd.load(row), next_low)
        next_high = simd.fma(mass, simd.load(row + 16), next_high)
    simd.store(out, simd.add(low, next_low))
    simd.store(out + 16, simd.add(high, next_high))


cdef inline Py_ssize_t row_of(Beam beam, Py_ssize_t k) noexcept nogil:
    return k if beam.rows == NULL else beam.rows[k]


cdef inline void add_to_rows(
    Beam beam, float weight, const float* source, Py_ssize_t width, float* matrix
) noexcept nogil:
    """Add a weighted vector to each of a beam's rows, times the row's mass."""
    cdef Py_ssize_t j
    if beam.rows == NULL and width == 32:
        add_to_columns(beam, weight, source, 32, matrix)
        return
    for j in range(0, width, 32):
        add_to_columns(beam, weight, source + j, width, matrix + j)


cdef inline void add_to_columns(
    Beam beam, float weight, const float* source, Py_ssize_t width, float* matrix
) noexcept nogil:
    cdef Py_ssize_t k
    cdef float* row
    cdef Floats mass, low = simd.mul(simd.load(source), simd.fill_floats(weight))
    cdef Floats high = simd.mul(simd.load(source + 16), simd.fill_floats(weight))
    for k in range(beam.size):
        mass, row = simd.fill_floats(beam.masses[k]), matrix + row_of(beam, k) * width
        simd.store(row, simd.fma(mass, low, simd.load(row)))
        simd.store(row + 16, simd.fma(mass, high, simd.load(row + 16)))
