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
from sklm.lm._branches cimport BLOCK, WINDOW, Branches, Searches, branches_of, find_children
from sklm.lm._columns cimport (
    Logs,
    address,
    integer_at,
    log_address,
    log_at,
    logs_of,
)

cdef enum:
    N_INDEXED = 2  # levels with an index of their blocks; later ones have few wide branches


cdef struct Level:
    Logs log_probas
    Logs backoffs  # the last level has neither of these
    Branches branches


cdef struct Hits:  # the n-grams of one level that end in a window, from left to right
    int32_t[WINDOW + 1] positions
    int32_t[WINDOW] nodes
    int32_t size


cdef void add_logs(
    Logs logs, const Hits* hits, const int32_t* depths, int32_t level, double* scores
) noexcept nogil:
    """Add each hit's entry to the score at its position, unless the depth there is greater."""
    cdef int32_t[WINDOW] chosen
    cdef int32_t j, n_chosen = 0
    for j in range(hits.size):
        chosen[n_chosen] = j
        n_chosen += depths[hits.positions[j]] <= level
    for j in range(n_chosen):
        simd.prefetch(log_address(logs, hits.nodes[chosen[j]]))
    for j in range(n_chosen):
        scores[hits.positions[chosen[j]]] += log_at(logs, hits.nodes[chosen[j]])


def find(
    children, words, const int32_t[::1] parents, const int32_t[::1] wanted, int32_t[::1] found
):
    """Set found[i] to the child of parents[i] with the word wanted[i]; -1 if either is missing."""
    cdef Branches branches = branches_of(children, words)
    cdef Searches searches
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
cdef class Searcher:
    """The addresses of a table's arrays. Any id past the vocabulary is an unknown token."""

    cdef vector[Level] levels
    cdef list arrays  # owns the memory behind the pointers
    cdef const double[::1] unigrams
    cdef int32_t end, unknown, start
    cdef bint has_suffixes

    def __init__(self, int32_t n_symbols, words, children, log_probas, backoffs, has_suffixes):
        cdef Py_ssize_t k
        self.arrays = [*words, *children, *log_probas, *backoffs]
        self.has_suffixes = has_suffixes
        self.levels.resize(len(log_probas))
        for k in range(len(log_probas)):
            self.levels[k].log_probas = logs_of(log_probas[k])
        for k in range(len(words)):
            self.levels[k].backoffs = logs_of(backoffs[k])
            self.levels[k].branches = branches_of(children[k], words[k])
            if k < N_INDEXED:
                self.index_blocks(&self.levels[k].branches, len(words[k]))
        self.start, self.unknown, self.end = n_symbols - 1, n_symbols - 2, n_symbols - 3
        cdef double[::1] unigrams = np.empty(n_symbols)
        for k in range(n_symbols):
            unigrams[k] = log_at(self.levels[0].log_probas, k)
        self.unigrams = np.exp(unigrams)

    cdef int index_blocks(self, Branches* branches, Py_ssize_t size) except -1:
        if branches.words.width == 32:
            branches.shift = <size_t>branches.words.data // sizeof(int32_t) % BLOCK
        cdef Py_ssize_t block, n_blocks = (size + branches.shift + BLOCK - 1) // BLOCK
        cdef int32_t[::1] firsts = np.zeros(n_blocks + 1, np.int32)
        for block in range(1, n_blocks):
            firsts[block] = integer_at(branches.words, block * BLOCK - branches.shift)
        self.arrays.append(firsts)
        branches.firsts = &firsts[0]
        return 0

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
        """Score a run of symbols, one order at a time, so that its searches are independent.

        The time goes on cache misses, so nothing is read that a longer n-gram makes needless.
        """
        cdef Hits[2] buffers
        cdef Hits* hits = &buffers[0]
        cdef Hits* longer = &buffers[1]
        cdef int32_t[WINDOW + 1] depths  # the level of the longest n-gram found at each position
        cdef int32_t i, k, last = <int32_t>self.levels.size() - 1
        for i in range(size):
            hits.positions[i], hits.nodes[i], depths[i], scores[i] = i, stream[i], 0, 0
        hits.size, depths[size] = <int32_t>size, last + 1
        for k in range(last):
            self.extend(k, stream, size, hits, longer)
            for i in range(longer.size):
                depths[longer.positions[i]], scores[longer.positions[i]] = k + 1, 0
            add_logs(self.levels[k].log_probas, hits, depths, k, scores)
            # A context gives its weight to the next position, unless that has a longer n-gram.
            add_logs(self.levels[k].backoffs, hits, depths + 1, k, scores + 1)
            hits, longer = longer, hits
        add_logs(self.levels[last].log_probas, hits, depths, last, scores)

    cdef void extend(
        self, int32_t level, const int32_t* stream, Py_ssize_t size, Hits* hits, Hits* longer
    ) noexcept nogil:
        """Find the n-grams that continue the hits of a level by the next symbol."""
        cdef Searches searches
        cdef Branches branches = self.levels[level].branches
        cdef int32_t i, j, n_found = 0, n_searches = 0, start = self.start
        cdef bint always = not self.has_suffixes
        hits.positions[hits.size] = -1
        for j in range(hits.size):
            if hits.positions[j] == size - 1:
                break
            i = longer.positions[n_searches] = hits.positions[j] + 1
            searches.parents[n_searches], searches.wanted[n_searches] = hits.nodes[j], stream[i]
            # A start symbol is never searched for: some ARPA files run on into the next sentence.
            n_searches += (stream[i] != start) & (always | (hits.positions[j + 1] == i))
        for j in range(n_searches):
            simd.prefetch(address(branches.children, searches.parents[j]))
        find_children(branches, &searches, n_searches)
        for j in range(n_searches):
            longer.positions[n_found] = longer.positions[j]
            longer.nodes[n_found] = searches.found[j]
            n_found += searches.found[j] >= 0
        longer.size = n_found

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
                    find_children(levels[level].branches, &search, 1)
                contexts[k] = search.found[0]

    cdef void fill_distribution(self, vector[int32_t]& contexts, double* out) noexcept nogil:
        cdef Py_ssize_t k, node, n_contexts = self.levels.size() - 1
        cdef int32_t word
        cdef Branches branches
        cdef Logs log_probas
        cdef double scale = exp(self.backoff_from(contexts, 0)), backoff
        for node in range(self.start):
            out[node] = scale * self.unigrams[node]
        for k in range(n_contexts):
            if contexts[k] >= 0:
                branches, log_probas = self.levels[k].branches, self.levels[k + 1].log_probas
                backoff = self.backoff_from(contexts, k + 1)
                for node in range(
                    integer_at(branches.children, contexts[k]),
                    integer_at(branches.children, contexts[k] + 1),
                ):
                    word = integer_at(branches.words, node)
                    if word != self.start:
                        out[word] = exp(backoff + log_at(log_probas, node))

    cdef double backoff_from(self, vector[int32_t]& contexts, Py_ssize_t first) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(first, <Py_ssize_t>self.levels.size() - 1):
            if contexts[k] >= 0:
                total += log_at(self.levels[k].backoffs, contexts[k])
        return total
