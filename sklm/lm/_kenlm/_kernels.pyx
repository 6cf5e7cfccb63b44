"""Decode and check the sections of KenLM's files, and answer the queries of a probing table."""

import numpy as np

from sklm.lm._ngram.constants import LARGEST_LOG10

cimport cython
from libc.math cimport exp, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport strlen

from sklm._core.byte_order cimport little_endian
from sklm._core.interrupt cimport poll
from sklm.lm._kenlm._lookup cimport (
    BACKOFF,
    HASH_FACTOR,
    LN_10,
    LOG_PROBA,
    MAX_LEVELS,
    ProbingArrays,
    ProbingHistory,
    ProbingLevel,
    begin_with,
    expand,
    fetch_home,
    find_slot,
    hash_at,
    level_of,
    point_at,
    read_symbol,
    score_after,
    weight_at,
    word_term,
)
from sklm.lm._ngram._columns cimport symbol_of

cdef enum:
    AHEAD = 8  # tokens whose slots are fetched before they are scored
    WINDOW = 64  # outcomes whose bigrams are fetched together

cdef uint64_t MURMUR_FACTOR = 0xC6A4A7935BD1E995ULL


cdef inline uint64_t murmur_mix(uint64_t value) noexcept nogil:
    value *= MURMUR_FACTOR
    return value ^ value >> 47


def murmur_hashes(bytes text):
    """Return Appleby's MurmurHash64A, with the seed 0, of each word that a NUL ends."""
    result = np.empty(text.count(b"\0"), np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef const uint8_t* word = text
    cdef uint64_t value
    cdef size_t i, j, size
    for i in range(<size_t>hashes.shape[0]):
        poll(i, 16)
        size = strlen(<const char*>word)
        value = size * MURMUR_FACTOR
        for j in range(size // 8):
            value ^= murmur_mix(little_endian(word + 8 * j)) * MURMUR_FACTOR
            value *= MURMUR_FACTOR
        for j in range(size - size % 8, size):
            value ^= <uint64_t>word[j] << 8 * (j % 8)
        value = murmur_mix(value) if size % 8 else value ^ value >> 47
        hashes[i], word = murmur_mix(value), word + size + 1
    return result


def bit_field(const uint8_t[::1] data, int first_bit, int width, int stride, Py_ssize_t size):
    """Return up to 32 bits of each record of `stride` bits. The data has 8 bytes after the last."""
    result = np.empty(size, np.int32)
    cdef int32_t[::1] values = result
    cdef uint64_t bit = first_bit, mask = (1ULL << width) - 1
    cdef Py_ssize_t i
    with nogil:
        for i in range(size):
            poll(i)
            values[i] = <int32_t>(little_endian(&data[bit >> 3]) >> (bit & 7) & mask)
            bit += stride
    return result


def count_entries(const uint32_t[:, ::1] slots):
    """Return the number of n-grams in a hash table, or -1 if it is damaged.

    It is damaged if it is full, if a search would stop short of an entry, or if a weight is NaN or
    too large.
    """
    cdef ProbingLevel level = level_of(slots)
    cdef size_t slot, distance, run = 0, count = 0  # run: the entries since the last free slot
    cdef uint64_t found
    cdef float largest = LARGEST_LOG10
    cdef bint taken, damaged = False
    with nogil:
        while run < level.n_slots and hash_at(&level, level.n_slots - 1 - run):
            run += 1
        damaged = run == level.n_slots
        for slot in range(level.n_slots):
            poll(slot, 4)
            found = hash_at(&level, slot)
            taken, distance = found != 0, slot - found % level.n_slots
            distance += level.n_slots if distance > slot else 0
            damaged |= taken & (distance > run) | isnan(weight_at(&level, slot, LOG_PROBA))
            if level.stride > BACKOFF:
                damaged |= not weight_at(&level, slot, BACKOFF) <= largest
            run, count = (run + 1) * taken, count + taken
    return -1 if damaged else <Py_ssize_t>count


@cython.final
cdef class ProbingScorer:
    """The addresses of a probing table's arrays. Any id past the vocabulary is an unknown token."""

    cdef ProbingArrays arrays
    cdef list owners  # of the memory behind the pointers
    cdef const double[::1] unigrams  # the probability of each symbol
    cdef int32_t end, start

    def __init__(self, table):
        self.owners = [table.ids, table.unigrams, *table.levels]
        point_at(&self.arrays, table)
        self.start, self.end = len(table.ids) - 1, len(table.ids) - 3
        self.unigrams = np.exp(-LN_10 * np.abs(table.unigrams[:, 0], dtype=np.float64))

    def score(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Return the log probability of each token, and of the end after each sequence."""
        result = np.empty(ids.shape[0] + offsets.shape[0] - 1)
        cdef double[::1] scores = result
        cdef int32_t[MAX_LEVELS] context
        cdef int32_t symbol
        cdef Py_ssize_t row, i
        with nogil:
            for row in range(offsets.shape[0] - 1):
                begin_with(&self.arrays, context, self.start)
                for i in range(offsets[row], offsets[row + 1]):
                    if self.arrays.width <= i + AHEAD < ids.shape[0]:
                        self.fetch(&ids[i + AHEAD])
                    symbol = symbol_of(ids[i], self.end)
                    scores[i + row] = read_symbol(&self.arrays, context, symbol)
                    poll(i + row, 16)
                scores[offsets[row + 1] + row] = read_symbol(&self.arrays, context, self.end)
                poll(offsets[row + 1] + row, 16)
        return result

    cdef inline void fetch(self, const int32_t* token) noexcept nogil:
        """Have the slots of the n-grams that end with a token brought into the cache."""
        cdef uint64_t wanted = <uint32_t>self.arrays.ids[symbol_of(token[0], self.end)]
        cdef Py_ssize_t k
        for k in range(self.arrays.width):
            wanted *= HASH_FACTOR
            wanted ^= word_term(&self.arrays, symbol_of(token[-1 - k], self.end))
            fetch_home(&self.arrays.levels[k], wanted)

    def distributions(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Return the probability of every outcome after each prefix."""
        result = np.empty((offsets.shape[0] - 1, self.start))
        cdef double[:, ::1] out = result
        cdef int32_t[MAX_LEVELS] context
        cdef ProbingHistory history
        cdef Py_ssize_t row, i, first
        with nogil:
            for row in range(out.shape[0]):
                first = max(offsets[row], offsets[row + 1] - self.arrays.width)
                begin_with(&self.arrays, context, self.start if first == offsets[row] else -1)
                for i in range(first, offsets[row + 1]):
                    read_symbol(&self.arrays, context, symbol_of(ids[i], self.end))
                expand(&self.arrays, context, &history)
                self.fill_distribution(&history, &out[row, 0])
                poll(row, self.start)
        return result

    cdef void fill_distribution(self, const ProbingHistory* history, double* out) noexcept nogil:
        """Ask for each outcome's bigram, since a context's n-grams cannot be listed."""
        cdef const ProbingLevel* bigrams = &self.arrays.levels[0]
        cdef double scale = exp(history.backoffs[0] * LN_10)
        cdef uint64_t[WINDOW] wanted
        cdef size_t[WINDOW] homes
        cdef int32_t[MAX_LEVELS] unused
        cdef int32_t i, size, first = 0
        for i in range(self.start):
            out[i] = scale * self.unigrams[i]
        while history.length and first < self.start:
            size = min(<int32_t>WINDOW, self.start - first)
            for i in range(size):
                wanted[i] = <uint32_t>self.arrays.ids[first + i] * HASH_FACTOR ^ history.terms[0]
                homes[i] = fetch_home(bigrams, wanted[i])
            for i in range(size):
                if find_slot(bigrams, wanted[i], homes[i]) >= 0:
                    out[first + i] = exp(score_after(&self.arrays, history, first + i, unused))
            first += size
