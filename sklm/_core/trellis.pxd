# The recursions of the lattice engine over one sequence. They are inline, so that each module
# that uses them gets them in its own instruction set. sklm._core.lattice explains the terms.
#
# A sequence of n tokens takes n + 1 steps. Step i leads from row i of alpha to row i + 1, and the
# last one takes the tag `n_tags`, the end, back to the boundary state.

from libc.math cimport INFINITY, exp, log, log1p
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from sklm._core cimport simd
from sklm._core.simd cimport Doubles


cdef struct Graph:
    Py_ssize_t n_tags
    Py_ssize_t n_states
    Py_ssize_t n_groups  # 1 in a first-order graph, where state and tag are the same
    Py_ssize_t width  # n_tags + 1, padded to whole packs
    Py_ssize_t stride  # n_states, padded to whole packs
    int32_t boundary  # the state before the first step and after the last
    const int32_t* groups  # (n_groups + 1): the first state of each group
    const int32_t* successors  # (n_groups, n_tags + 1)
    const int32_t* last_tags  # (n_states)
    const double* scores  # (n_matrices, n_states, width)
    const double* weights  # exp(scores)


cdef struct Trellis:
    Py_ssize_t length
    const double* emissions  # in: (length, pitch)
    Py_ssize_t pitch
    const int32_t* steps  # in: (length + 1), the matrix of each step; NULL for the first always
    double* local  # out: (length + 1, width), the emission factors of each step
    double* alpha  # out: (length + 2, stride)
    double* beta  # out: (length + 2, stride)
    double* scratch  # (2 * stride + width)
    bint in_logs  # out: whether local, alpha and beta hold logarithms


cdef inline Py_ssize_t matrix_at(const Graph* g, const Trellis* t, Py_ssize_t step) noexcept nogil:
    return t.steps[step] * g.n_states * g.width if t.steps != NULL else 0


cdef inline void fill(double* row, Py_ssize_t size, double value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(0, size, 8):
        simd.store(row + j, simd.fill(value))


cdef inline double log_add(double a, double b) noexcept nogil:
    if a < b:
        a, b = b, a
    return a if b == -INFINITY else a + log1p(exp(b - a))


cdef inline void load_emissions(const Graph* g, Trellis* t) noexcept nogil:
    """Copy the emission scores into padded rows, and add a row in which only the end is open."""
    cdef Py_ssize_t i
    fill(t.local, (t.length + 1) * g.width, -INFINITY)
    for i in range(t.length):
        memcpy(t.local + i * g.width, t.emissions + i * t.pitch, g.n_tags * sizeof(double))
    t.local[t.length * g.width + g.n_tags] = 0


cdef inline double viterbi(const Graph* g, Trellis* t) noexcept nogil:
    """Fill alpha with the score of the best path to each state, and return the best of all.

    No back-pointers are kept: finding them again along one path costs less than storing all.
    """
    cdef Py_ssize_t i, j, group, state, tag
    cdef const double* scores
    cdef const int32_t* successors
    cdef double* before
    cdef double* after
    cdef double* reached
    cdef Doubles best
    load_emissions(g, t)
    fill(t.alpha, g.stride, -INFINITY)
    t.alpha[g.boundary] = 0
    for i in range(t.length + 1):
        scores = g.scores + matrix_at(g, t, i)
        before = t.alpha + i * g.stride
        after = before + g.stride
        reached = after if g.n_groups == 1 else t.scratch
        fill(after, g.stride, -INFINITY)
        for group in range(g.n_groups):
            for j in range(0, g.width, 8):
                best = simd.fill(-INFINITY)
                for state in range(g.groups[group], g.groups[group + 1]):
                    best = simd.max(
                        best,
                        simd.add(simd.fill(before[state]), simd.load(scores + state * g.width + j)),
                    )
                simd.store(reached + j, simd.add(best, simd.load(t.local + i * g.width + j)))
            if g.n_groups > 1:
                successors = g.successors + group * (g.n_tags + 1)
                for tag in range(g.n_tags + 1):
                    after[successors[tag]] = max(after[successors[tag]], reached[tag])
    return t.alpha[(t.length + 1) * g.stride + g.boundary]


cdef inline double scaled_forward(const Graph* g, Trellis* t) noexcept nogil:
    """Run the forward pass with each row of alpha scaled to sum to 1, and return ln Z.

    The scale is folded into `local`. Returns infinity if a step leaves the range of a double.
    """
    cdef Py_ssize_t i, j, group, state, tag
    cdef const double* weights
    cdef const int32_t* successors
    cdef double* local
    cdef double* before
    cdef double* after
    cdef double* reached
    cdef double top, total, product = 1, log_z = 0
    cdef Doubles pack, totals
    for i in range(t.length + 1):
        local = t.local + i * g.width
        pack = simd.load(local)
        for j in range(8, g.width, 8):
            pack = simd.max(pack, simd.load(local + j))
        top = simd.largest(pack)
        log_z += top
        for j in range(0, g.width, 8):
            simd.store(local + j, simd.exp(simd.add(simd.load(local + j), simd.fill(-top))))
    fill(t.alpha, g.stride, 0)
    t.alpha[g.boundary] = 1
    for i in range(t.length + 1):
        weights = g.weights + matrix_at(g, t, i)
        local = t.local + i * g.width
        before = t.alpha + i * g.stride
        after = before + g.stride
        reached = after if g.n_groups == 1 else t.scratch
        fill(after, g.stride, 0)
        totals = simd.fill(0)
        for group in range(g.n_groups):
            for j in range(0, g.width, 8):
                pack = simd.fill(0)
                for state in range(g.groups[group], g.groups[group + 1]):
                    pack = simd.fma(
                        simd.fill(before[state]), simd.load(weights + state * g.width + j), pack
                    )
                pack = simd.mul(pack, simd.load(local + j))
                totals = simd.add(totals, pack)
                simd.store(reached + j, pack)
            if g.n_groups > 1:
                successors = g.successors + group * (g.n_tags + 1)
                for tag in range(g.n_tags + 1):
                    after[successors[tag]] += reached[tag]
        total = simd.sum(totals)
        if not 1e-100 < total < 1e100:
            return INFINITY
        pack = simd.fill(1 / total)
        for j in range(0, g.stride, 8):
            simd.store(after + j, simd.mul(simd.load(after + j), pack))
        for j in range(0, g.width, 8):
            simd.store(local + j, simd.mul(simd.load(local + j), pack))
        product *= total
        if not 1e-200 < product < 1e200:
            log_z += log(product)
            product = 1
    return log_z + log(product)


cdef inline bint scaled_backward(const Graph* g, Trellis* t) noexcept nogil:
    """Run the backward pass after `scaled_forward`, and return whether both can be trusted.

    A state whose alpha underflowed matters only if its beta is huge, so that is what is checked.
    """
    cdef Py_ssize_t i, j, group, state, tag
    cdef const double* weights
    cdef const double* local
    cdef const double* ahead
    cdef double* before
    cdef double* after
    cdef double total = 0
    cdef Doubles pack
    fill(t.beta, (t.length + 2) * g.stride, 0)
    fill(t.scratch, g.width, 0)
    t.beta[(t.length + 1) * g.stride + g.boundary] = 1
    for i in range(t.length, -1, -1):
        weights = g.weights + matrix_at(g, t, i)
        local = t.local + i * g.width
        before = t.beta + i * g.stride
        after = before + g.stride
        ahead = after if g.n_groups == 1 else t.scratch
        for group in range(g.n_groups):
            if g.n_groups > 1:
                for tag in range(g.n_tags + 1):
                    t.scratch[tag] = after[g.successors[group * (g.n_tags + 1) + tag]]
            for j in range(0, g.width, 8):
                simd.store(t.scratch + j, simd.mul(simd.load(ahead + j), simd.load(local + j)))
            for state in range(g.groups[group], g.groups[group + 1]):
                pack = simd.fill(0)
                for j in range(0, g.width, 8):
                    pack = simd.fma(
                        simd.load(weights + state * g.width + j), simd.load(t.scratch + j), pack
                    )
                before[state] = simd.sum(pack)
                total += before[state]
    return total < 1e150


cdef inline double log_forward_backward(const Graph* g, Trellis* t) noexcept nogil:
    """Run both passes in logarithms, which is slow but has no limit of range, and return ln Z."""
    cdef Py_ssize_t i, group, state, tag, source, target
    cdef const double* scores
    cdef double log_z
    fill(t.alpha, (t.length + 2) * g.stride, -INFINITY)
    fill(t.beta, (t.length + 2) * g.stride, -INFINITY)
    t.alpha[g.boundary] = 0
    for i in range(t.length + 1):
        for group in range(g.n_groups):
            for state in range(g.groups[group], g.groups[group + 1]):
                scores = g.scores + matrix_at(g, t, i) + state * g.width
                source = i * g.stride + state
                for tag in range(g.n_tags + 1):
                    target = (i + 1) * g.stride + g.successors[group * (g.n_tags + 1) + tag]
                    t.alpha[target] = log_add(
                        t.alpha[target], t.alpha[source] + scores[tag] + t.local[i * g.width + tag]
                    )
    log_z = t.alpha[(t.length + 1) * g.stride + g.boundary]
    if log_z == -INFINITY:
        return log_z
    t.beta[(t.length + 1) * g.stride + g.boundary] = -log_z
    for i in range(t.length, -1, -1):
        for group in range(g.n_groups):
            for state in range(g.groups[group], g.groups[group + 1]):
                scores = g.scores + matrix_at(g, t, i) + state * g.width
                source = i * g.stride + state
                for tag in range(g.n_tags + 1):
                    target = (i + 1) * g.stride + g.successors[group * (g.n_tags + 1) + tag]
                    t.beta[source] = log_add(
                        t.beta[source], t.beta[target] + scores[tag] + t.local[i * g.width + tag]
                    )
    return log_z


cdef inline double forward_backward(const Graph* g, Trellis* t) noexcept nogil:
    """Fill alpha and beta so that their product is a state's probability, and return ln Z."""
    load_emissions(g, t)
    cdef double log_z = scaled_forward(g, t)
    t.in_logs = not (log_z < INFINITY and scaled_backward(g, t))
    if t.in_logs:
        load_emissions(g, t)
        log_z = log_forward_backward(g, t)
    return log_z


cdef inline double times(const Trellis* t, double a, double b) noexcept nogil:
    return a + b if t.in_logs else a * b


cdef inline double plus(const Trellis* t, double a, double b) noexcept nogil:
    return log_add(a, b) if t.in_logs else a + b


cdef inline double probability(const Trellis* t, double forward, double backward) noexcept nogil:
    return exp(forward + backward) if t.in_logs else forward * backward
