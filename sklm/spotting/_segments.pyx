"""Choose among overlapping candidate spans."""

import numpy as np

from libc.math cimport exp, fabs, log1p
from libc.stdint cimport int64_t, uint8_t

from sklm._core.interrupt cimport poll


cdef inline double log_add(double a, double b) noexcept nogil:
    return max(a, b) + log1p(exp(-fabs(a - b)))


def choose_spans(const int64_t[::1] starts, const int64_t[::1] stops, const double[::1] scores):
    """Return which spans form the best set without overlaps, and each span's probability.

    A set's weight is the exponential of its summed scores, which are finite. The spans are sorted
    by their starts. Each cluster of overlapping spans is solved alone, so its result does not
    depend on the rest of the batch, even by rounding.
    """
    cdef Py_ssize_t n = scores.shape[0], first = 0, last, i, after
    if starts.shape[0] != n or stops.shape[0] != n:
        raise ValueError("Each span needs a start, a stop and a score.")
    for i in range(n):
        if stops[i] <= starts[i] or (i and starts[i] < starts[i - 1]):
            raise ValueError("The spans must be sorted by their starts, and none may be empty.")
    # Entry i of `following` is the first span that starts after span i has ended.
    cdef const int64_t[::1] following = np.searchsorted(starts, stops).astype(np.int64)
    # Entry i of these is about the sets of spans from i on; `forward` is about those before it.
    cdef double[::1] best = np.empty(n + 1), backward = np.empty(n + 1)
    cdef double[::1] forward = np.empty(n + 1)
    all_chosen, all_probabilities = np.zeros(n, np.uint8), np.empty(n)
    cdef uint8_t[::1] chosen = all_chosen
    cdef double[::1] probabilities = all_probabilities
    with nogil:
        while first < n:
            last, i = first + 1, first
            while i < last:
                last = max(last, following[i])
                i += 1

            best[last] = backward[last] = 0
            for i in range(last - 1, first - 1, -1):
                poll(i)
                best[i] = max(best[i + 1], scores[i] + best[following[i]])
                backward[i] = log_add(backward[i + 1], scores[i] + backward[following[i]])
                forward[i + 1] = -1e300

            forward[first] = 0
            for i in range(first, last):
                poll(i)
                after = following[i]
                forward[i + 1] = log_add(forward[i + 1], forward[i])
                forward[after] = log_add(forward[after], forward[i] + scores[i])
                probabilities[i] = min(
                    exp(forward[i] + scores[i] + backward[after] - backward[first]), 1.0
                )

            i = first
            while i < last:
                chosen[i] = best[i] > best[i + 1]
                i = following[i] if chosen[i] else i + 1
            first = last
    return all_chosen.view(bool), all_probabilities
