# sklm: one build per instruction set
"""Search a trie, and answer the queries of a back-off table. Its owners check the arrays."""

import numpy as np

from sklm._core.arrays import aligned_empty

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm.lm._ngram._branches cimport (
    WINDOW,
    Branches,
    HashBucket,
    ChildSearches,
    branches_of,
    count_wide,
    find_child,
    find_children,
    hash_wide,
    use_buckets,
)
from sklm.lm._ngram._columns cimport (
    ChildRange,
    LogColumn,
    children_of,
    integer_at,
    log_address,
    log_at,
    logs_of,
    offset_address,
    symbol_of,
)
from sklm.lm._ngram._flags cimport flagged

cdef enum:
    FILL = 5  # the mean number of children in a bucket
    CLOSED = -1  # the depth of a position that is not scored


cdef struct NgramLevel:
    LogColumn log_probas
    LogColumn backoffs  # the last level has neither of these
    Branches branches


cdef struct ScoringWindow:  # a run of symbols that are scored together
    const int32_t* symbols
    Py_ssize_t size
    int32_t[WINDOW + 1] latest  # the n-gram of the latest level that ends before each, or -1
    int32_t[WINDOW] depths  # the level of the longest n-gram found that ends at each position
    int32_t[WINDOW] nodes  # that n-gram
    double[WINDOW] backoffs  # the sum of the weights of the longer contexts


cdef bint deepen(
    ScoringWindow* window, NgramLevel level, int32_t depth, int32_t least
) noexcept nogil:
    """Extend the contexts of a level by the symbols after them, or else add their weights.

    A position whose own depth is below `least` cannot end a longer n-gram, and is not searched.
    Return whether any was.
    """
    cdef ChildSearches searches
    cdef int32_t[WINDOW] places, found
    cdef uint8_t[WINDOW] flags
    cdef Py_ssize_t i, j, n_searches, n_lacking, size = window.size
    for i in range(size):
        found[i] = -1
        flags[i] = (window.latest[i] >= 0) & (window.depths[i] >= least)
    n_searches = flagged(flags, size, places)
    for j in range(n_searches):
        i = places[j]
        searches.parents[j], searches.wanted[j] = window.latest[i], window.symbols[i]
        simd.prefetch(offset_address(level.branches.children, window.latest[i]))
    find_children(level.branches, &searches, n_searches)
    for j in range(n_searches):
        found[places[j]] = searches.found[j]
    for i in range(size):
        flags[i] = (window.latest[i] >= 0) & (found[i] < 0) & (window.depths[i] != CLOSED)
    n_lacking = flagged(flags, size, places)
    for j in range(n_lacking):
        simd.prefetch(log_address(level.backoffs, window.latest[places[j]]))
    for i in range(size):
        window.depths[i] = window.depths[i] if found[i] < 0 else depth + 1
        window.nodes[i] = window.nodes[i] if found[i] < 0 else found[i]
        window.backoffs[i] = window.backoffs[i] if found[i] < 0 else 0
    for j in range(n_lacking):
        window.backoffs[places[j]] += log_at(level.backoffs, window.latest[places[j]])
    memcpy(&window.latest[1], found, size * sizeof(int32_t))
    return n_searches > 0


def find(
    children, words, const int32_t[::1] parents, const int32_t[::1] wanted, int32_t[::1] found
):
    """Set found[i] to the child of parents[i] with the word wanted[i]; -1 if either is missing."""
    cdef Branches branches = branches_of(children, words)
    cdef ChildSearches searches
    cdef Py_ssize_t size, start = 0
    with nogil:
        while start < found.shape[0]:
            size = min(<Py_ssize_t>WINDOW, found.shape[0] - start)
            memcpy(searches.parents, &parents[start], size * sizeof(int32_t))
            memcpy(searches.wanted, &wanted[start], size * sizeof(int32_t))
            find_children(branches, &searches, size)
            memcpy(&found[start], searches.found, size * sizeof(int32_t))
            start += size


@cython.final
cdef class NgramScorer:
    """The addresses of a table's arrays. Any id past the vocabulary is an unknown token."""

    cdef vector[NgramLevel] levels
    cdef list arrays  # owns the memory behind the pointers
    cdef object unigrams  # their probabilities, once a distribution has needed them
    cdef int32_t end, start
    cdef bint has_suffixes
    cdef readonly list buckets  # the hash table of each plain level but the last

    def __init__(self, int32_t n_symbols, words, children, log_probas, backoffs, has_suffixes):
        cdef Py_ssize_t k
        self.arrays = [*words, *children, *log_probas, *backoffs]
        self.has_suffixes, self.buckets = has_suffixes, []
        self.levels.resize(len(log_probas))
        for k in range(len(log_probas)):
            self.levels[k].log_probas = logs_of(log_probas[k])
        for k in range(len(words)):
            self.levels[k].backoffs = logs_of(backoffs[k])
            self.levels[k].branches = branches_of(children[k], words[k])
            if isinstance(words[k], np.ndarray):
                self.add_buckets(&self.levels[k].branches, len(children[k]) - 1)
        self.start, self.end = n_symbols - 1, n_symbols - 3

    cdef int add_buckets(self, Branches* branches, Py_ssize_t n_parents) except -1:
        cdef Py_ssize_t n_buckets = count_wide(branches[0], n_parents) // FILL + 1
        array = aligned_empty((n_buckets * sizeof(HashBucket),), np.int8)
        array.fill(-1)
        self.buckets.append(array)
        use_buckets(branches, array)
        with nogil:
            hash_wide(branches[0], n_parents)
        return 0

    def score(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Return the log probability of each token, and of the end after each sequence."""
        cdef Py_ssize_t n_sequences = offsets.shape[0] - 1, history = self.levels.size() - 1
        result = np.empty(ids.shape[0] + n_sequences)
        cdef double[::1] scores = result
        cdef double* out = &scores[0]
        cdef vector[int32_t] stream
        cdef Py_ssize_t sequence, i, first, size, done = 0
        cdef int32_t end = self.end
        stream.resize(ids.shape[0] + 2 * n_sequences)
        with nogil:
            for sequence in range(n_sequences):
                stream[offsets[sequence] + 2 * sequence] = self.start
                for i in range(offsets[sequence], offsets[sequence + 1]):
                    stream[i + 2 * sequence + 1] = symbol_of(ids[i], end)
                stream[offsets[sequence + 1] + 2 * sequence + 1] = end
            while done < <Py_ssize_t>stream.size():
                first = max(done - history, 0)
                size = min(<Py_ssize_t>WINDOW, <Py_ssize_t>stream.size() - first)
                out = self.score_window(&stream[first], done - first, size, out)
                done = first + size
                poll(done // WINDOW, WINDOW)
        return result

    cdef double* score_window(
        self, const int32_t* symbols, Py_ssize_t first, Py_ssize_t size, double* out
    ) noexcept nogil:
        """Write the scores of a run of symbols from `first` on, and return where the next goes.

        It goes one order at a time, so that its searches are independent, and reads nothing that a
        longer n-gram makes needless.
        """
        cdef ScoringWindow window
        cdef const NgramLevel* levels = self.levels.data()
        cdef Py_ssize_t i
        cdef int32_t k, start = self.start
        for i in range(size):
            # A start symbol is never searched for: some ARPA files run on into the next sentence.
            window.depths[i] = CLOSED if symbols[i] == start else 0
            window.nodes[i] = window.latest[i + 1] = symbols[i]
            window.backoffs[i] = 0
        window.symbols, window.size, window.latest[0] = symbols, size, -1
        for k in range(<int32_t>self.levels.size() - 1):
            if not deepen(&window, levels[k], k, k if self.has_suffixes else 0):
                break
        for i in range(first, size):
            if window.depths[i] != CLOSED:
                simd.prefetch(log_address(levels[window.depths[i]].log_probas, window.nodes[i]))
        for i in range(first, size):
            if window.depths[i] != CLOSED:
                out[0] = window.backoffs[i]
                out[0] += log_at(levels[window.depths[i]].log_probas, window.nodes[i])
                out += 1
        return out

    def distributions(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Return the probability of every outcome after each prefix."""
        result = np.empty((offsets.shape[0] - 1, self.start))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        cdef vector[int32_t] contexts
        cdef const double[::1] unigrams = self.unigram_probabilities()
        contexts.resize(self.levels.size())
        with nogil:
            for row in range(out.shape[0]):
                self.find_contexts(&ids[offsets[row]], offsets[row + 1] - offsets[row], contexts)
                self.fill_distribution(contexts, &unigrams[0], &out[row, 0])
        return result

    cdef object unigram_probabilities(self):
        cdef double[::1] logs
        cdef Py_ssize_t symbol
        if self.unigrams is None:
            logs = np.empty(self.start)
            for symbol in range(self.start):
                logs[symbol] = log_at(self.levels[0].log_probas, symbol)
            self.unigrams = np.exp(logs)
        return self.unigrams

    cdef void find_contexts(
        self, const int32_t* prefix, Py_ssize_t length, vector[int32_t]& contexts
    ) noexcept nogil:
        """Set contexts[k] to the node of the last k + 1 symbols of a prefix, or to -1."""
        cdef Py_ssize_t k, level, first
        cdef int32_t word
        cdef const NgramLevel* levels = self.levels.data()
        for k in range(<Py_ssize_t>self.levels.size() - 1):
            first = length - 1 - k
            contexts[k] = -1
            if first >= -1:
                contexts[k] = self.start if first == -1 else symbol_of(prefix[first], self.end)
                for level in range(k):
                    if contexts[k] < 0:
                        break
                    word = symbol_of(prefix[first + level + 1], self.end)
                    contexts[k] = find_child(&levels[level].branches, contexts[k], word)

    cdef void fill_distribution(
        self, vector[int32_t]& contexts, const double* unigrams, double* out
    ) noexcept nogil:
        cdef Py_ssize_t k, node, n_contexts = self.levels.size() - 1
        cdef int32_t word
        cdef Branches branches
        cdef ChildRange children
        cdef LogColumn log_probas
        cdef double scale = exp(self.backoff_from(contexts, 0)), backoff
        for node in range(self.start):
            out[node] = scale * unigrams[node]
        for k in range(n_contexts):
            if contexts[k] >= 0:
                branches, log_probas = self.levels[k].branches, self.levels[k + 1].log_probas
                backoff = self.backoff_from(contexts, k + 1)
                children = children_of(branches.children, contexts[k])
                for node in range(children.low, children.low + children.width):
                    word = integer_at(branches.words, node)
                    if 0 <= word < self.start:
                        out[word] = exp(backoff + log_at(log_probas, node))

    cdef double backoff_from(self, vector[int32_t]& contexts, Py_ssize_t first) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(first, <Py_ssize_t>self.levels.size() - 1):
            if contexts[k] >= 0:
                total += log_at(self.levels[k].backoffs, contexts[k])
        return total
