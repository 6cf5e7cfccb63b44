# sklm: one build per instruction set
"""The lattice engine's kernels over a batch of sequences. sklm._core.lattice checks their input."""

import numpy as np

from sklm._core.arrays import aligned_empty

cimport cython
from cython.operator cimport dereference
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.set cimport set as ordered_set
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from sklm._core.trellis cimport (
    Graph,
    Trellis,
    add_marginals,
    add_step_counts,
    fill,
    forward_backward,
    matrix_at,
    plus,
    probability,
    spend,
    times,
    viterbi,
)

# A path that follows a better one back from the end to some row, and there takes another state.
ctypedef pair[int32_t, int32_t] Node  # row of alpha, state
ctypedef pair[int32_t, Node] Turn  # rank of the better path, where this one leaves it
ctypedef pair[double, Turn] Detour  # how much lower it scores than the best path


@cython.final
cdef class Decoder:
    """Working memory for the sequences of one lattice. Each thread needs its own."""

    cdef Graph graph
    cdef Trellis trellis
    cdef object lattice
    cdef list arrays  # behind the pointers; another thread may replace those that are cached
    cdef const double[:, ::1] emissions
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] matrix_ids
    cdef double[::1] memory
    cdef Py_ssize_t n_sequences, longest
    cdef bint has_matrix_ids

    def __init__(self, lattice, bint summing):
        transitions = lattice.transitions
        cdef const double[:, :, ::1] scores = transitions.padded_scores
        cdef const double[:, :, ::1] weights = transitions.padded_weights if summing else scores
        cdef const int32_t[::1] groups = transitions.groups, last_tags = transitions.last_tags
        cdef const int32_t[:, ::1] successors = transitions.successors
        cdef Py_ssize_t i, width = scores.shape[2], stride = (scores.shape[1] + 7) // 8 * 8
        self.lattice, self.arrays = lattice, [scores, weights]
        self.graph = Graph(
            transitions.n_tags, scores.shape[1], successors.shape[0], width, stride,
            transitions.boundary, &groups[0], &successors[0, 0], &last_tags[0],
            &scores[0, 0, 0], &weights[0, 0, 0], NULL,
        )
        if summing and successors.shape[0] == 1 and lattice.shares_matrices:
            weights = transitions.reversed_weights
            self.graph.reversed = &weights[0, 0, 0]
            self.arrays.append(weights)
        self.emissions, self.offsets = lattice.emissions, lattice.offsets
        self.has_matrix_ids = lattice.matrix_ids is not None
        if self.has_matrix_ids:
            self.matrix_ids = lattice.matrix_ids
        self.n_sequences = self.offsets.shape[0] - 1
        for i in range(self.n_sequences):
            self.longest = max(self.longest, self.offsets[i + 1] - self.offsets[i])
        cdef Py_ssize_t rows = self.longest + 2
        self.memory = aligned_empty((rows * (width + (1 + summing) * stride) + 2 * stride + width,))
        self.trellis.scratch = &self.memory[0]
        self.trellis.local = self.trellis.scratch + 2 * stride + width
        self.trellis.alpha = self.trellis.local + rows * width
        self.trellis.beta = self.trellis.alpha + rows * stride
        self.trellis.pitch = self.emissions.shape[1]

    cdef Trellis* select(self, Py_ssize_t sequence) noexcept nogil:
        cdef int64_t start = self.offsets[sequence]
        self.trellis.length = self.offsets[sequence + 1] - start
        self.trellis.emissions = &self.emissions[start, 0]
        self.trellis.matrix_ids = (
            &self.matrix_ids[start + sequence] if self.has_matrix_ids else NULL
        )
        return &self.trellis

    def best_paths(self):
        """Return the tags of each sequence's best path, and its score."""
        all_tags, all_scores = np.empty(len(self.emissions), np.int32), np.empty(self.n_sequences)
        cdef int32_t[::1] tags = all_tags
        cdef double[::1] scores = all_scores
        cdef Py_ssize_t sequence, row
        cdef int32_t state
        cdef Trellis* t
        with nogil:
            for sequence in range(self.n_sequences):
                t = self.select(sequence)
                scores[sequence] = viterbi(&self.graph, t)
                state = self.graph.boundary
                for row in range(t.length, 0, -1):
                    state = best_predecessor(&self.graph, t, row, state)
                    tags[self.offsets[sequence] + row - 1] = self.graph.last_tags[state]
        return all_tags, all_scores

    def ranked_paths(self, Py_ssize_t k):
        """Return the tags and scores of up to `k` paths a sequence, and how many each has."""
        all_counts = np.zeros(self.n_sequences, np.int64)
        cdef int64_t[::1] counts = all_counts
        cdef vector[int32_t] tags
        cdef vector[double] scores
        cdef Py_ssize_t sequence
        with nogil:
            for sequence in range(self.n_sequences):
                counts[sequence] = rank_paths(&self.graph, self.select(sequence), k, tags, scores)
        return np.array(tags, np.int32), np.array(scores, np.float64), all_counts

    def marginals(self):
        """Return the probability of each tag at each token, and each sequence's ln Z."""
        cdef Graph* g = &self.graph
        all_marginals = np.zeros((len(self.emissions), g.n_tags))
        all_log_z = np.empty(self.n_sequences)
        cdef double[:, ::1] marginals = all_marginals
        cdef double[::1] log_z = all_log_z
        cdef Py_ssize_t sequence
        cdef Trellis* t
        with nogil:
            for sequence in range(self.n_sequences):
                t = self.select(sequence)
                log_z[sequence] = forward_backward(g, t)
                add_marginals(g, t, 1, &marginals[self.offsets[sequence], 0], g.n_tags)
        return all_marginals, all_log_z

    def loss(self, const int32_t[::1] tags, const double[::1] weights):
        """Return minus the weighted log probability of some tags, and its two gradients."""
        cdef Graph* g = &self.graph
        by_emission = np.zeros((len(self.emissions), g.n_tags))
        by_step = np.zeros(self.lattice.transitions.padded_scores.shape)
        cdef double[:, ::1] residuals = by_emission
        cdef double[:, :, ::1] counts = by_step
        cdef double[:, ::1] pinned = np.empty((self.longest, g.n_tags))
        cdef Py_ssize_t sequence, i, tag, previous, cell, n_free
        cdef const int32_t* own
        cdef double* rows
        cdef double weight, total = 0
        cdef Trellis* t
        with nogil:
            for sequence in range(self.n_sequences):
                t, weight = self.select(sequence), weights[sequence]
                own, rows = &tags[self.offsets[sequence]], &residuals[self.offsets[sequence], 0]
                total += expect(g, t, weight, rows, &counts[0, 0, 0])
                n_free = 0
                for i in range(t.length):
                    n_free += own[i] < 0
                if n_free:  # take away the expectation over all paths that have the given tags
                    for i in range(t.length):
                        for tag in range(g.n_tags):
                            pinned[i, tag] = (
                                t.emissions[i * t.pitch + tag] if own[i] < 0 or own[i] == tag
                                else -INFINITY
                            )
                    t.emissions = &pinned[0, 0]
                    total += expect(g, t, -weight, rows, &counts[0, 0, 0])
                    continue
                previous = g.n_tags
                for i in range(t.length + 1):
                    tag = own[i] if i < t.length else g.n_tags
                    cell = matrix_at(g, t, i) + previous * g.width + tag
                    (&counts[0, 0, 0])[cell] -= weight
                    total -= weight * g.scores[cell]
                    if i < t.length:
                        rows[i * g.n_tags + tag] -= weight
                        total -= weight * t.emissions[i * t.pitch + tag]
                    previous = tag
        return total, by_emission, by_step[:, :, :g.n_tags + 1]

    def span_probabilities(
        self,
        const int64_t[::1] starts,
        const int64_t[::1] stops,
        const int32_t[::1] span_labels,
        const int32_t[::1] labels,
        const uint8_t[:, ::1] joins,
    ):
        """Return the probability that each span, given in order, is exactly one of its label."""
        result = np.empty(starts.shape[0])
        cdef double[::1] probabilities = result
        cdef Py_ssize_t sequence, span = 0
        cdef int64_t first
        cdef Trellis* t
        with nogil:
            for sequence in range(self.n_sequences):
                t = self.select(sequence)
                first = self.offsets[sequence]
                if span < starts.shape[0] and starts[span] < first + t.length:
                    forward_backward(&self.graph, t)
                while span < starts.shape[0] and starts[span] < first + t.length:
                    probabilities[span] = span_probability(
                        &self.graph, t, starts[span] - first, stops[span] - first,
                        span_labels[span], &labels[0], &joins[0, 0],
                    )
                    span += 1
        return result


cdef inline double expect(
    const Graph* g, Trellis* t, double weight, double* tag_counts, double* step_counts
) except? -1 nogil:
    """Add a sequence's weighted expectations, and return its weighted ln Z."""
    cdef double log_z = forward_backward(g, t)
    add_marginals(g, t, weight, tag_counts, g.n_tags)
    add_step_counts(g, t, weight, step_counts)
    return weight * log_z


cdef inline double arrival(
    const Graph* g, const Trellis* t, Py_ssize_t row, Py_ssize_t state, int32_t tag
) noexcept nogil:
    """Return the score of the best path to a state that goes on with `tag`, less its emission."""
    return t.alpha[row * g.stride + state] + g.scores[matrix_at(g, t, row) + state * g.width + tag]


cdef inline int32_t best_predecessor(
    const Graph* g, const Trellis* t, Py_ssize_t row, int32_t successor
) noexcept nogil:
    """Return the state at `row` on the best path to `successor` in the next row."""
    cdef int32_t group, state, best_state = 0, tag = g.last_tags[successor]
    cdef double score, best = -INFINITY
    for group in range(g.n_groups):
        if g.successors[group * (g.n_tags + 1) + tag] == successor:
            for state in range(g.groups[group], g.groups[group + 1]):
                score = arrival(g, t, row, state, tag)
                best_state = state if score > best else best_state
                best = max(best, score)
    return best_state


cdef Py_ssize_t rank_paths(
    const Graph* g, Trellis* t, Py_ssize_t k, vector[int32_t]& tags, vector[double]& scores
) except -1 nogil:
    """Append the `k` best paths to `tags` and `scores`, and return how many there are.

    Every path but the best is a detour from a better one. Tracing a path back offers all its
    detours, and the least costly one on offer is the next path.
    """
    cdef double loss, best_arrival, best = viterbi(g, t)
    cdef Py_ssize_t rank = 0, row, rows = t.length + 2
    cdef vector[int32_t] paths  # the states of the paths found, `rows` for each
    cdef ordered_set[Detour] offers  # no more than can be used
    cdef Detour detour = Detour(0, Turn(0, Node(<int32_t>rows - 1, g.boundary)))
    cdef int32_t* path
    cdef int32_t group, state, tag
    if best == -INFINITY:
        return 0
    while True:
        paths.resize((rank + 1) * rows)
        path = &paths[rank * rows]
        for row in range(detour.second.second.first + 1, rows):
            path[row] = paths[detour.second.first * rows + row]
        path[detour.second.second.first] = detour.second.second.second
        for row in range(detour.second.second.first - 1, 0, -1):
            spend(g, t, 1)
            tag = g.last_tags[path[row + 1]]
            path[row] = best_predecessor(g, t, row, path[row + 1])
            best_arrival = arrival(g, t, row, path[row], tag)
            for group in range(g.n_groups):
                if g.successors[group * (g.n_tags + 1) + tag] == path[row + 1]:
                    for state in range(g.groups[group], g.groups[group + 1]):
                        loss = detour.first + (best_arrival - arrival(g, t, row, state, tag))
                        if state != path[row] and loss < INFINITY:
                            offer(offers, k - rank - 1, loss, rank, row, state)
        for row in range(1, rows - 1):
            tags.push_back(g.last_tags[path[row]])
        scores.push_back(best - detour.first)
        rank += 1
        if rank == k or offers.empty():
            return rank
        detour = dereference(offers.begin())
        offers.erase(offers.begin())


cdef inline int offer(
    ordered_set[Detour]& offers, size_t room, double loss,
    Py_ssize_t rank, Py_ssize_t row, int32_t state,
) except -1 nogil:
    cdef Detour costliest
    if offers.size() >= room:
        if room == 0:
            return 0
        costliest = dereference(offers.rbegin())
        if loss >= costliest.first:
            return 0
        offers.erase(costliest)
    offers.insert(Detour(loss, Turn(<int32_t>rank, Node(<int32_t>row, state))))
    return 0


cdef double span_probability(
    const Graph* g, Trellis* t, Py_ssize_t start, Py_ssize_t stop,
    int32_t label, const int32_t* labels, const uint8_t* joins,
) except? -1 nogil:
    """Sum the paths on which a span of `label` opens at `start` and closes just before `stop`."""
    cdef Py_ssize_t i, group, state, tag, target, columns = g.n_tags + 1
    cdef const double* before = t.alpha + start * g.stride
    cdef const double* matrix
    cdef const uint8_t* joined
    cdef double* after
    cdef double step, total = 0, nothing = -INFINITY if t.in_logs else 0
    for i in range(start, stop + 1):
        spend(g, t, 8)
        matrix = (g.scores if t.in_logs else g.weights) + matrix_at(g, t, i)
        after = t.scratch + i % 2 * g.stride
        fill(after, g.stride, nothing)
        for group in range(g.n_groups):
            for state in range(g.groups[group], g.groups[group + 1]):
                if before[state] == nothing:
                    continue
                joined = joins + g.last_tags[state] * columns
                for tag in range(columns):
                    if (i == stop or labels[tag] == label) and joined[tag] == (start < i < stop):
                        step = times(t, matrix[state * g.width + tag], t.local[i * g.width + tag])
                        target = g.successors[group * columns + tag]
                        after[target] = plus(t, after[target], times(t, before[state], step))
        before = after
    for state in range(g.n_states):
        total += probability(t, before[state], t.beta[(stop + 1) * g.stride + state])
    return min(total, 1.0)
