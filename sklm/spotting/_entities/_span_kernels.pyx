"""Find the spans that any grammar accepts, and choose among spans that overlap.

A span's *key* is `start * (MAX_LENGTH + 1) + length`, so keys sort by start.
"""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from sklm._core._vocabulary cimport Key, Vocabulary
from sklm._core.interrupt cimport poll

cdef enum:
    LONGEST = 1000
    STARTS = 1 << 15  # hypotheses that are extended together
    GROUP = 512  # clusters are solved together until they hold this many spans

MAX_LENGTH = LONGEST

cdef struct SpanHypothesis:
    int64_t start
    int32_t row  # of the grammar's states
    double odds

cdef struct ScoredSpan:
    int64_t key
    double odds

cdef struct Choice:  # to take a span, or to go on to the next
    Py_ssize_t following  # the first span that starts after this one has ended
    double score
    double best, total  # the highest score, and the log of the summed weights, from here on
    double share  # of taking it
    double reached  # the probability that no earlier span covers its start

cdef struct Cluster:  # of choices, with one more for its end
    Py_ssize_t first, size


cdef tuple to_arrays(const vector[ScoredSpan]& found):
    all_keys, all_odds = np.empty(found.size(), np.int64), np.empty(found.size())
    cdef int64_t[::1] keys = all_keys
    cdef double[::1] odds = all_odds
    cdef size_t i
    for i in range(found.size()):
        keys[i], odds[i] = found[i].key, found[i].odds
    return all_keys, all_odds


def search_spans(
    grammar,
    const int32_t[::1] symbols,  # in: for each token, as are the next two
    const double[::1] token_scores,
    const int64_t[::1] row_ends,
    Py_ssize_t max_length,
    double min_log_odds,
):
    """Start a hypothesis at every token, and return the keys and scores of the spans not pruned.

    A span's score is the grammar's, plus the scores of its tokens. Hypotheses with the same symbols
    share a state, so the grammar scores them once.
    """
    cdef vector[SpanHypothesis] active
    cdef vector[ScoredSpan] found
    cdef SpanHypothesis hypothesis
    cdef double odds
    cdef const double[:] log_probas, log_ends
    cdef Py_ssize_t first, length, last, i, n_kept
    for first in range(0, symbols.shape[0], STARTS):
        active.clear()
        for i in range(first, min(first + STARTS, symbols.shape[0])):
            active.push_back(SpanHypothesis(i, 0, 0))
        states = grammar.start(1)
        for length in range(1, max_length + 1):
            rows, following = branch(active, &symbols[length - 1])
            states, log_probas, log_ends = grammar.advance(states[rows], following)
            n_kept = 0
            with nogil:
                for hypothesis in active:
                    last = hypothesis.start + length - 1
                    hypothesis.odds += log_probas[hypothesis.row] + token_scores[last]
                    odds = hypothesis.odds + log_ends[hypothesis.row]
                    if min_log_odds < odds < INFINITY:
                        found.push_back(ScoredSpan(hypothesis.start * (LONGEST + 1) + length, odds))
                    if hypothesis.odds > min_log_odds and last + 1 < row_ends[last]:
                        active[n_kept] = hypothesis
                        n_kept += 1
            if not n_kept:
                break
            active.resize(n_kept)
    return to_arrays(found)


cdef object branch(vector[SpanHypothesis]& active, const int32_t* symbols):
    """Give a new row to each distinct pair of a row and the next symbol, and return the pairs."""
    result = np.empty((2, active.size()), np.int32)
    cdef int32_t[:, ::1] pairs = result
    cdef Vocabulary numbers = Vocabulary()
    cdef int32_t[2] pair
    cdef int32_t row
    cdef size_t i
    with nogil:
        for i in range(active.size()):
            pair[0], pair[1] = active[i].row, symbols[active[i].start]
            row = active[i].row = numbers.add(Key(<const char*>pair, sizeof(pair)))
            pairs[0, row], pairs[1, row] = pair[0], pair[1]
    return result[0, :numbers.size()], result[1, :numbers.size()]


def choose_spans(const int64_t[::1] starts, const int64_t[::1] stops, const double[::1] scores):
    """Run semi-Markov Viterbi and forward-backward: return the chosen spans, and all posteriors.

    A set's weight is the exponential of its summed scores, which are finite. The spans are sorted
    by their starts. Each cluster of overlapping spans is solved alone, so its result does not
    depend on the rest of the batch, even by rounding.
    """
    cdef Py_ssize_t n = scores.shape[0], first = 0, last = 0, i
    cdef int64_t reach
    if starts.shape[0] != n or stops.shape[0] != n:
        raise ValueError("Each span needs a start, a stop and a score.")
    for i in range(n):
        if stops[i] <= starts[i] or (i and starts[i] < starts[i - 1]):
            raise ValueError("The spans must be sorted by their starts, and none may be empty.")
    all_chosen, all_probabilities = np.zeros(n, np.uint8), np.empty(n)
    cdef uint8_t[::1] chosen = all_chosen
    cdef double[::1] probabilities = all_probabilities
    cdef vector[Choice] choices
    cdef vector[Cluster] clusters
    cdef vector[Py_ssize_t] first_from
    cdef Cluster cluster
    with nogil:
        while last < n:
            choices.clear()
            clusters.clear()
            while last < n and choices.size() < GROUP:
                i, reach = last, stops[last]
                while last < n and starts[last] < reach:
                    last, reach = last + 1, max(reach, stops[last])
                clusters.push_back(Cluster(choices.size(), last - i))
                choices.resize(choices.size() + last - i + 1)
                run_viterbi(
                    &starts[i], &stops[i], &scores[i], last - i, reach, first_from,
                    &choices[clusters.back().first],
                )
            sum_backward(choices.data(), clusters)
            for cluster in clusters:
                go_forward(
                    &choices[cluster.first], cluster.size, &chosen[first], &probabilities[first]
                )
                first += cluster.size
            poll(first, 64 * GROUP)
    return all_chosen.view(bool), all_probabilities


cdef int run_viterbi(
    const int64_t* starts, const int64_t* stops, const double* scores, Py_ssize_t n, int64_t reach,
    vector[Py_ssize_t]& first_from, Choice* choices,
) except -1 nogil:
    """Link the spans of a cluster, and go back to learn the best score from each on."""
    cdef Py_ssize_t i, following
    first_from.assign(reach - starts[0] + 1, n)  # the first span from each token on
    for i in range(n - 1, -1, -1):
        first_from[starts[i] - starts[0]] = i
    for i in range(reach - starts[0], 0, -1):
        first_from[i - 1] = min(first_from[i - 1], first_from[i])
    for i in range(n - 1, -1, -1):
        following = choices[i].following = first_from[stops[i] - starts[0]]
        choices[i].score = scores[i]
        choices[i].best = max(choices[i + 1].best, scores[i] + choices[following].best)
    return 0


cdef int sum_backward(Choice* choices, vector[Cluster] left) except -1 nogil:
    """Learn how likely each span is once it is reached.

    A step waits for the logarithm of the one before, so the clusters take turns.
    """
    cdef size_t i, n_kept, n = left.size()
    cdef Cluster cluster
    cdef Choice* choice
    cdef double taken, skipped, ratio
    while n:
        n_kept = 0
        for i in range(n):
            cluster = left[i]
            cluster.size -= 1
            choice = &choices[cluster.first + cluster.size]
            taken = choice.score + choices[cluster.first + choice.following].total
            skipped = choice[1].total
            ratio = exp(-fabs(taken - skipped))
            choice.total = max(taken, skipped) + log(1 + ratio)
            choice.share = max(ratio, <double>(taken > skipped)) / (1 + ratio)
            left[n_kept] = cluster
            n_kept += cluster.size > 0
        n = n_kept
        poll(left[0].size + 1, 64)
    return 0


cdef void go_forward(
    Choice* choices, Py_ssize_t n, uint8_t* chosen, double* probabilities
) noexcept nogil:
    """Reach the spans of a cluster, and follow the best choices."""
    cdef Py_ssize_t i
    cdef Choice* choice
    choices[0].reached = 1
    for i in range(n):
        choice = &choices[i]
        probabilities[i] = min(choice.reached * choice.share, 1.0)
        choices[choice.following].reached += probabilities[i]
        choices[i + 1].reached += choice.reached * (1 - choice.share)
    i = 0
    while i < n:
        chosen[i] = choices[i].best > choices[i + 1].best
        i = choices[i].following if chosen[i] else i + 1
