# sklm: one build per instruction set
"""Search a trie, and answer the queries of a back-off table. Its owners check the arrays."""

import numpy as np

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll

cdef enum:
    WINDOW = 512  # searches made together, few enough for their working arrays to stay cached


cdef struct Level:
    const int32_t* words
    const float* log_probas
    const int32_t* children  # the last level has neither of these
    const float* backoffs


cdef struct Searches:
    int32_t[WINDOW] parents  # in: a node, or -1
    int32_t[WINDOW] wanted  # in: a word
    int32_t[WINDOW] found  # out: the parent's child with that word, or -1


cdef void find_children(
    const int32_t* children, const int32_t* words, Searches* searches, Py_ssize_t size,
) noexcept nogil:
    """Make the first `size` searches.

    Binary search narrows each to 16 children, which are then compared at once. All searches take
    a step before any takes the next, so that their cache misses overlap, and there are few
    branches, since none could be predicted.
    """
    cdef int32_t[WINDOW] widths, wide
    cdef int32_t* lows = searches.found
    cdef int32_t i, j, half, low, width, n_still, n_wide = 0
    for i in range(size):
        low = children[max(searches.parents[i], 0)]
        width = children[searches.parents[i] + 1] - low if searches.parents[i] >= 0 else 0
        lows[i], widths[i], wide[n_wide] = low, width, i
        n_wide += width > 16
        simd.prefetch(words + low + (width >> 1))
    while n_wide:
        n_still = 0
        for j in range(n_wide):
            i = wide[j]
            half = widths[i] >> 1
            low = lows[i] + (half & -<int32_t>(words[lows[i] + half] <= searches.wanted[i]))
            width = widths[i] - half
            lows[i], widths[i], wide[n_still] = low, width, i
            n_still += width > 16
            simd.prefetch(words + low + (width >> 1))
        n_wide = n_still
    for i in range(size):
        if widths[i] > 0:
            low = lows[i] + simd.count_below(words + lows[i], widths[i] - 1, searches.wanted[i])
            searches.found[i] = low | -<int32_t>(words[low] != searches.wanted[i])
        else:
            searches.found[i] = -1


def find(
    const int32_t[::1] children, const int32_t[::1] words,
    const int32_t[::1] parents, const int32_t[::1] wanted, int32_t[::1] found,
):
    """Set found[i] to the child of parents[i] with the word wanted[i]; -1 if either is missing."""
    cdef Searches searches
    cdef Py_ssize_t size, start = 0
    with nogil:
        while start < found.shape[0]:
            size = min(<Py_ssize_t>WINDOW, found.shape[0] - start)
            memcpy(searches.parents, &parents[start], size * sizeof(int32_t))
            memcpy(searches.wanted, &wanted[start], size * sizeof(int32_t))
            find_children(&children[0], &words[0], &searches, size)
            memcpy(&found[start], searches.found, size * sizeof(int32_t))
            start += size


@cython.final
cdef class Searcher:
    """The addresses of a table's arrays. Any id past the vocabulary is an unknown token."""

    cdef vector[Level] levels
    cdef object arrays  # owns the memory behind the pointers
    cdef const double[::1] unigrams
    cdef int32_t end, unknown, start

    def __init__(self, trie, log_probas, backoffs):
        cdef const int32_t[::1] words, children
        cdef const float[::1] scores, weights
        self.arrays = (*trie.words, *trie.children, *log_probas, *backoffs)
        for level in range(trie.ngram):
            words, scores = trie.words[level], log_probas[level]
            self.levels.push_back(Level(&words[0], &scores[0], NULL, NULL))
            if level + 1 < trie.ngram:
                children, weights = trie.children[level], backoffs[level]
                self.levels[level].children = &children[0]
                self.levels[level].backoffs = &weights[0]
        self.start = trie.n_symbols - 1
        self.unknown, self.end = self.start - 1, self.start - 2
        self.unigrams = np.exp(log_probas[0], dtype=np.float64)

    cdef inline int32_t symbol(self, int32_t token) noexcept nogil:
        return token if 0 <= token < self.end else self.unknown

    def score(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Return the log probability of each token, and of the end after each sequence."""
        cdef Py_ssize_t n_sequences = offsets.shape[0] - 1, history = self.levels.size() - 1
        result = np.empty(ids.shape[0] + n_sequences)
        cdef double[::1] out = result
        cdef vector[int32_t] stream
        cdef Py_ssize_t sequence, i, first, size, done = 0, written = 0
        cdef double[WINDOW] scores
        stream.resize(ids.shape[0] + 2 * n_sequences)
        with nogil:
            for sequence in range(n_sequences):
                stream[offsets[sequence] + 2 * sequence] = self.start
                for i in range(offsets[sequence], offsets[sequence + 1]):
                    stream[i + 2 * sequence + 1] = self.symbol(ids[i])
                stream[offsets[sequence + 1] + 2 * sequence + 1] = self.end
            while done < <Py_ssize_t>stream.size():
                first = max(done - history, 0)
                size = min(<Py_ssize_t>WINDOW, <Py_ssize_t>stream.size() - first)
                self.score_window(&stream[first], size, scores)
                for i in range(done, first + size):
                    if stream[i] != self.start:
                        out[written] = scores[i - first]
                        written += 1
                        poll(written)
                done = first + size
        return result

    cdef void score_window(
        self, const int32_t* stream, Py_ssize_t size, double* scores
    ) noexcept nogil:
        """Score a run of symbols, one order at a time, so that its searches are independent."""
        cdef Searches searches  # one for each position whose context is in the table
        cdef int32_t[WINDOW] positions
        cdef const float* sources[WINDOW]
        cdef const float* choices[2]
        cdef double[2] kept
        cdef Py_ssize_t i, j, n_still, n_active = 0
        cdef int32_t node
        cdef const Level* level = &self.levels[0]
        # A start symbol is never searched for: some ARPA files run on into the next sentence.
        for i in range(size - 1):
            scores[i + 1] = level.log_probas[stream[i + 1]]
            positions[n_active] = <int32_t>i + 1
            searches.parents[n_active], searches.wanted[n_active] = stream[i], stream[i + 1]
            n_active += stream[i + 1] != self.start
        scores[0] = level.log_probas[stream[0]]
        kept[1] = 0
        while level != &self.levels.back():
            find_children(level.children, level[1].words, &searches, n_active)
            # An n-gram that is found replaces the score, and a miss adds the back-off weight.
            for j in range(n_active):
                node = searches.found[j]
                choices[0] = level.backoffs + searches.parents[j]
                choices[1] = level[1].log_probas + node
                sources[j] = choices[node >= 0]
                simd.prefetch(sources[j])
            for j in range(n_active):
                node, kept[0] = searches.found[j], scores[positions[j]]
                scores[positions[j]] = kept[node >= 0] + sources[j][0]
                if level[1].children != NULL:
                    simd.prefetch(level[1].children + node)
            n_still = 0
            if n_active and positions[n_active - 1] == size - 1:
                n_active -= 1
            for j in range(n_active):
                i, node = positions[j] + 1, searches.found[j]
                positions[n_still] = <int32_t>i
                searches.parents[n_still], searches.wanted[n_still] = node, stream[i]
                n_still += (node >= 0) & (stream[i] != self.start)
            n_active = n_still
            level += 1

    def distributions(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Return the probability of every outcome after each prefix."""
        result = np.empty((offsets.shape[0] - 1, self.start))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        cdef vector[int32_t] contexts
        contexts.resize(self.levels.size())
        with nogil:
            for row in range(out.shape[0]):
                self.find_contexts(&ids[offsets[row]], offsets[row + 1] - offsets[row], contexts)
                self.fill_distribution(contexts, &out[row, 0])
        return result

    cdef void find_contexts(
        self, const int32_t* prefix, Py_ssize_t length, vector[int32_t]& contexts
    ) noexcept nogil:
        """Set contexts[k] to the node of the last k + 1 symbols of a prefix, or to -1."""
        cdef Py_ssize_t k, level, first
        cdef Searches search
        cdef const Level* levels = self.levels.data()
        for k in range(<Py_ssize_t>self.levels.size() - 1):
            first = length - 1 - k
            contexts[k] = -1
            if first >= -1:
                search.found[0] = self.start if first == -1 else self.symbol(prefix[first])
                for level in range(k):
                    search.parents[0] = search.found[0]
                    search.wanted[0] = self.symbol(prefix[first + level + 1])
                    find_children(levels[level].children, levels[level + 1].words, &search, 1)
                contexts[k] = search.found[0]

    cdef void fill_distribution(self, vector[int32_t]& contexts, double* out) noexcept nogil:
        cdef Py_ssize_t k, node, n_contexts = self.levels.size() - 1
        cdef const Level* level
        cdef double scale = exp(self.backoff_from(contexts, 0)), backoff
        for node in range(self.start):
            out[node] = scale * self.unigrams[node]
        for k in range(n_contexts):
            if contexts[k] >= 0:
                level, backoff = &self.levels[k], self.backoff_from(contexts, k + 1)
                for node in range(level.children[contexts[k]], level.children[contexts[k] + 1]):
                    if level[1].words[node] != self.start:
                        out[level[1].words[node]] = exp(backoff + level[1].log_probas[node])

    cdef double backoff_from(self, vector[int32_t]& contexts, Py_ssize_t first) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(first, <Py_ssize_t>self.levels.size() - 1):
            if contexts[k] >= 0:
                total += self.levels[k].backoffs[contexts[k]]
        return total
