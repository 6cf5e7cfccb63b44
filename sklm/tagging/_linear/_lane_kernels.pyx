# sklm: one build per instruction set
"""Exact forward-backward on 16 sequences at once, one in each lane of a pack.

With few tags, a row of them fills packs badly, and each step waits for the one before. Here a pack
holds one tag's numbers in all lanes. A lane runs through several sequences as one chain: after each
comes a step into the boundary, which is both its end state and the next one's start state.
"""

import numpy as np

from sklm._core.arrays import aligned_zeros

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.simd cimport Floats

cdef enum:
    LANES = 16
    GROUP = 6  # states whose sums advance together
    MAX_STATES = 32
    PITCH = 36  # of the matrix: `MAX_STATES` in whole groups
    COUNTED_STEPS = 16  # whose transitions are counted together, while they are in the cache


def deal(const int64_t[::1] lengths):
    """Give the sequences to the lanes, the longest first, each to the lane that ends first.

    A *slot* is a step of a lane. Returns each sequence's first slot, and the number of steps.
    """
    all_firsts = np.empty(lengths.shape[0], np.int64)
    cdef int64_t[::1] firsts = all_firsts, order = np.argsort(lengths, kind="stable")
    cdef int64_t[LANES] ends  # each one's first free slot
    cdef int64_t slot, last = 0
    cdef Py_ssize_t i, lane
    for lane in range(LANES):
        ends[lane] = lane
    for i in range(order.shape[0] - 1, -1, -1):
        slot = ends[0]
        for lane in range(LANES):
            slot = min(slot, ends[lane])
        firsts[order[i]] = slot
        slot += (lengths[order[i]] + 1) * LANES
        ends[slot % LANES], last = slot, max(last, slot)
    return all_firsts, last // LANES


@cython.final
cdef class LaneForwardBackward:
    """Working memory for chunks of short sequences that share one matrix of transitions.

    Each step divides by the sum of the step before.
    """

    cdef Py_ssize_t n_tags, n_states
    cdef float[PITCH][PITCH] weights, transposed
    cdef float[MAX_STATES] boundary, spare  # the scores of a boundary, and room for its residuals
    cdef double[:, ::1] of_edges
    cdef float[:, :, ::1] counts  # expected transitions, each divided by its weight
    cdef float[:, :, ::1] factors, alpha  # (steps, states, LANES); alpha is that before each step
    cdef vector[float*] rows  # of each slot; NULL at a boundary
    cdef vector[float] slot_weights, tops, totals  # its sample weight, best score and sum of alpha

    def __init__(self, const float[:, ::1] weights, double[:, ::1] of_edges):
        """Take fewer than 32 tags. The residuals of the edges will be added to `of_edges`."""
        cdef Py_ssize_t i, j
        self.n_tags, self.of_edges = of_edges.shape[0] - 1, of_edges
        self.n_states, size = self.n_tags + 1, self.n_tags // GROUP * GROUP + GROUP
        for i in range(self.n_states):
            self.boundary[i] = 0 if i == self.n_tags else -INFINITY
            for j in range(self.n_states):
                self.weights[i][j] = self.transposed[j][i] = weights[i, j]
        self.counts = aligned_zeros((size, size, LANES), np.float32)
        self.factors = self.alpha = self.counts[:0]

    def run(
        self, float[:, ::1] scores, const int32_t[::1] tags, const int64_t[::1] offsets,
        const double[::1] sample_weight, const int64_t[::1] firsts, Py_ssize_t n_steps,
    ):
        """Return the loss, and replace `scores` by their residuals."""
        cdef Py_ssize_t sequence, i
        cdef double total = 0
        if n_steps >= self.alpha.shape[0]:
            shape = 2, n_steps * 5 // 4 + 1, self.counts.shape[0], LANES
            self.factors, self.alpha = aligned_zeros(shape, np.float32)
        with nogil:
            self.place(scores, offsets, sample_weight, firsts, n_steps)
            self.forward(n_steps)
            for sequence in range(offsets.shape[0] - 1):
                total += self.loss(
                    firsts[sequence], &tags[offsets[sequence]],
                    offsets[sequence + 1] - offsets[sequence], sample_weight[sequence],
                )
            self.backward(n_steps)
            for sequence in range(offsets.shape[0] - 1):
                for i in range(offsets[sequence], offsets[sequence + 1]):
                    scores[i, tags[i]] -= <float>sample_weight[sequence]
            self.add_expected_transitions()
        return total

    cdef int place(
        self, float[:, ::1] scores, const int64_t[::1] offsets, const double[::1] sample_weight,
        const int64_t[::1] firsts, Py_ssize_t n_steps,
    ) except -1 nogil:
        """Describe the slots. Those after a lane's last sequence are boundaries without weight."""
        cdef Py_ssize_t sequence, i, slot
        self.rows.assign(n_steps * LANES, NULL)
        self.slot_weights.assign(n_steps * LANES, 0)
        self.tops.resize(n_steps * LANES)
        self.totals.resize(n_steps * LANES)
        for sequence in range(offsets.shape[0] - 1):
            slot = firsts[sequence]
            self.slot_weights[slot] = <float>sample_weight[sequence]
            for i in range(offsets[sequence], offsets[sequence + 1]):
                self.rows[slot], scores[i, self.n_tags] = &scores[i, 0], -INFINITY
                slot += LANES
                self.slot_weights[slot] = <float>sample_weight[sequence]
        return 0

    cdef void forward(self, Py_ssize_t n_steps) noexcept nogil:
        """Fill `alpha`, and `factors` with the scaled exponentials of the scores."""
        cdef Py_ssize_t step, j, n_states = self.n_states
        cdef float[MAX_STATES * LANES] scores
        cdef float[LANES] scales
        cdef float* alpha = &self.alpha[0, 0, 0]
        cdef float* factors
        cdef Floats pack, top, total
        for j in range(n_states * LANES):
            alpha[j] = j // LANES == self.n_tags
        simd.store(scales, simd.fill_floats(1))
        for step in range(n_steps):
            alpha, factors = &self.alpha[step + 1, 0, 0], &self.factors[step, 0, 0]
            for j in range(0, n_states, 16):
                gather(&self.rows[step * LANES], self.boundary, j, &scores[j * LANES])
            top, total = simd.load(scores), simd.fill_floats(0)
            for j in range(n_states):
                top = simd.max(top, simd.load(&scores[j * LANES]))
            simd.store(&self.tops[step * LANES], top)
            top = simd.mul(top, simd.fill_floats(-1))
            multiply(&self.alpha[step, 0, 0], &self.weights[0][0], n_states, alpha)
            for j in range(0, n_states * LANES, 16):
                pack = simd.mul(simd.exp(simd.add(simd.load(&scores[j]), top)), simd.load(scales))
                simd.store(factors + j, pack)
                pack = simd.mul(pack, simd.load(alpha + j))
                simd.store(alpha + j, pack)
                total = simd.add(total, pack)
            simd.store(&self.totals[step * LANES], total)
            simd.store(scales, total)
            for j in range(LANES):
                scales[j] = 1 / scales[j]

    cdef double loss(
        self, Py_ssize_t slot, const int32_t* tags, Py_ssize_t length, double weight
    ) noexcept nogil:
        """Return a sequence's weighted loss, and take its transitions from the residuals."""
        cdef Py_ssize_t i, previous = self.n_tags
        cdef double product = 1, loss = 0
        for i in range(length):
            loss += <double>self.tops[slot] - self.rows[slot][tags[i]]
            product *= <double>self.totals[slot] / self.weights[previous][tags[i]]
            self.of_edges[previous, tags[i]] -= weight
            previous, slot = tags[i], slot + LANES
            if not 1e-200 < product < 1e200:
                loss, product = loss + log(product), 1
        self.of_edges[previous, self.n_tags] -= weight
        product *= <double>self.totals[slot] / self.weights[previous][self.n_tags]
        return weight * (loss + log(product))

    cdef void backward(self, Py_ssize_t n_steps) noexcept nogil:
        """Replace the scores by weighted marginals, and count the transitions."""
        cdef Py_ssize_t step, j, n_states = self.n_states
        cdef float[PITCH * LANES] beta, ahead, marginals
        cdef const float* alpha
        cdef float* factors
        cdef Floats pack, weight
        for j in range(PITCH * LANES):
            beta[j], marginals[j] = 1 / self.totals[(n_steps - 1) * LANES + j % LANES], 0
        for step in range(n_steps - 1, -1, -1):
            alpha, factors = &self.alpha[step + 1, 0, 0], &self.factors[step, 0, 0]
            weight = simd.load(&self.slot_weights[step * LANES])
            for j in range(0, n_states * LANES, 16):
                pack = simd.mul(simd.load(&beta[j]), simd.load(factors + j))
                simd.store(&ahead[j], pack)
                simd.store(factors + j, simd.mul(pack, weight))
                pack = simd.mul(simd.load(&beta[j]), simd.load(alpha + j))
                simd.store(&marginals[j], simd.mul(pack, weight))
            for j in range(0, n_states, 16):
                scatter(&marginals[j * LANES], &self.rows[step * LANES], self.spare, j)
            multiply(ahead, &self.transposed[0][0], n_states, beta)
            if step % COUNTED_STEPS == 0:
                self.count(step, min(step + COUNTED_STEPS, n_steps))

    cdef void count(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Add the products of `alpha` with what `backward` left in `factors` to the counts."""
        cdef Py_ssize_t step, i, j, k
        cdef const float* ahead
        cdef Floats[GROUP] sums
        cdef Floats mass
        for j in range(0, self.n_states, 6):
            for i in range(self.n_states):
                for k in range(GROUP):
                    sums[k] = simd.load(&self.counts[i, j + k, 0])
                for step in range(start, stop):
                    mass, ahead = simd.load(&self.alpha[step, i, 0]), &self.factors[step, j, 0]
                    for k in range(GROUP):
                        sums[k] = simd.fma(mass, simd.load(ahead + k * LANES), sums[k])
                for k in range(GROUP):
                    simd.store(&self.counts[i, j + k, 0], sums[k])

    cdef void add_expected_transitions(self) noexcept nogil:
        """Move the counts to the residuals."""
        cdef Py_ssize_t i, j
        cdef float* counts
        for i in range(self.n_states):
            for j in range(self.n_states):
                counts = &self.counts[i, j, 0]
                self.of_edges[i, j] += self.weights[i][j] * simd.sum(simd.load(counts))
                simd.store(counts, simd.fill_floats(0))


cdef inline void multiply(
    const float* packs, const float* matrix, Py_ssize_t n_states, float* out
) noexcept nogil:
    """Multiply each lane's vector by a matrix, whose columns are padded to whole groups."""
    cdef Py_ssize_t i, j, k
    cdef Floats[GROUP] sums
    cdef Floats pack
    for j in range(0, n_states, 6):
        for k in range(GROUP):
            sums[k] = simd.fill_floats(0)
        for i in range(n_states):
            pack = simd.load(packs + i * LANES)
            for k in range(GROUP):
                sums[k] = simd.fma(simd.fill_floats(matrix[i * PITCH + j + k]), pack, sums[k])
        for k in range(GROUP):
            simd.store(out + (j + k) * LANES, sums[k])


cdef inline void gather(
    float** rows, float* boundary, Py_ssize_t first, float* packs
) noexcept nogil:
    """Turn 16 columns of the lanes' rows into 16 packs."""
    cdef float[LANES * LANES] block
    cdef Py_ssize_t lane
    cdef float* row
    for lane in range(LANES):
        row = rows[lane] if rows[lane] else boundary
        simd.store(&block[lane * LANES], simd.load(row + first))
    transpose(block, packs)


cdef inline void scatter(
    const float* packs, float** rows, float* spare, Py_ssize_t first
) noexcept nogil:
    """Do the reverse."""
    cdef float[LANES * LANES] block
    cdef Py_ssize_t lane
    transpose(packs, block)
    for lane in range(LANES):
        simd.store((rows[lane] if rows[lane] else spare) + first, simd.load(&block[lane * LANES]))


cdef inline void transpose(const float* source, float* target) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(LANES):
        for j in range(LANES):
            target[j * LANES + i] = source[i * LANES + j]
