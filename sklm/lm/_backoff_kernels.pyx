"""Queries of a back-off table. sklm.lm._backoff checks the arrays."""

import numpy as np

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm.lm._trie_kernels cimport find_children

cdef enum:
    WINDOW = 1024  # positions scored together, few enough for their working arrays to stay cached


cdef struct Level:
    const int32_t* words
    const float* log_probas
    const int32_t* children  # the last level has neither of these
    const float* backoffs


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
        cdef int32_t[2][WINDOW] nodes  # the n-gram that ends at each position, for two orders
        cdef int32_t[WINDOW] hits, misses
        cdef const int32_t* contexts = stream
        cdef int32_t* found
        cdef Py_ssize_t order, i, n_hits, n_misses
        cdef const Level* level = &self.levels[0]
        for i in range(size):
            scores[i] = level.log_probas[stream[i]]
        for order in range(1, <Py_ssize_t>self.levels.size()):
            found = nodes[order & 1]
            found[0] = -1
            find_children(level.children, level[1].words, contexts, stream + 1, found + 1, size - 1)
            n_hits = n_misses = 0
            for i in range(1, size):
                # Some ARPA files have n-grams that run on into the next sentence.
                found[i] |= -<int32_t>(stream[i] == self.start)
                hits[n_hits] = misses[n_misses] = <int32_t>i
                n_hits += found[i] >= 0
                n_misses += (found[i] < 0) & (contexts[i - 1] >= 0)
                simd.prefetch(level[1].log_probas + found[i])
            for i in range(n_misses):
                scores[misses[i]] += level.backoffs[contexts[misses[i] - 1]]
            level += 1
            for i in range(n_hits):
                scores[hits[i]] = level.log_probas[found[hits[i]]]
            contexts = found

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
        cdef int32_t node, word
        for k in range(<Py_ssize_t>self.levels.size() - 1):
            first = length - 1 - k
            contexts[k] = -1
            if first >= -1:
                contexts[k] = self.start if first == -1 else self.symbol(prefix[first])
                for level in range(k):
                    node, word = contexts[k], self.symbol(prefix[first + level + 1])
                    find_children(
                        self.levels[level].children, self.levels[level + 1].words,
                        &node, &word, &contexts[k], 1,
                    )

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
