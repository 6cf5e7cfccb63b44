"""Write sorted runs, and merge them.

A run is a file of entries, each a key of some symbols and a value. An entry begins with a byte that
tells how many symbols it shares with the one before, and how its value is stored. Its other symbols
follow, in as few bytes as the vocabulary needs. A run has a section for each shard.
"""

import numpy as np

cimport cython
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.byte_order cimport little_endian
from sklm._core.interrupt cimport poll
from sklm.lm._external._streams cimport (
    InputStream,
    OutputStream,
    flush,
    input_of,
    make_room,
    n_written,
    need,
    output_of,
)

cdef enum:
    MAX_WIDTH = 33  # symbols in a key
    MAX_ENTRY = 160  # bytes, with those after it that may be read or written along with it
    AHEAD = 24  # how far loops with scattered addresses prefetch
    RUN_BITS = 26  # of a code, for the number of its run

cdef enum:  # the two high bits of an entry's first byte
    ONE = 0
    SMALL = 64  # a whole number in two bytes
    DOUBLE = 128
    SECTION_END = 192


cdef inline int bytes_for(int32_t n_symbols) noexcept nogil:
    return 1 + (n_symbols > 1 << 8) + (n_symbols > 1 << 16) + (n_symbols > 1 << 24)


@cython.final
cdef class RunWriter:
    """Takes entries in sorted order. `bounds` has each shard's first symbol, and their number."""

    cdef OutputStream out
    cdef const int64_t[::1] bounds
    cdef vector[int64_t] offsets  # of the sections so far
    cdef int symbol_size

    def __init__(self, writer, const int64_t[::1] bounds):
        self.out, self.bounds = output_of(writer), bounds
        self.symbol_size = bytes_for(<int32_t>bounds[bounds.shape[0] - 1])
        self.offsets.push_back(0)

    cdef int end_section(self) except -1 nogil:
        make_room(&self.out, 8)
        memset(self.out.position, SECTION_END, 8)
        self.out.position += 8
        self.offsets.push_back(n_written(&self.out))
        return 0

    cdef inline int add(
        self, const int32_t* key, int shared, int width, double value
    ) except -1 nogil:
        """Write an entry. Of its key, only the symbols from `shared` on are read."""
        cdef int k, size = self.symbol_size
        cdef uint32_t number
        while not shared and key[0] >= self.bounds[self.offsets.size()]:
            self.end_section()
        make_room(&self.out, MAX_ENTRY)
        cdef uint8_t* first = self.out.position
        cdef uint8_t* out = first + 1
        for k in range(shared, width):
            number = key[k]
            out[0], out[1], out[2], out[3] = number, number >> 8, number >> 16, number >> 24
            out += size
        number = <uint32_t>min(value, 65535.0)
        if number == value:
            first[0] = shared | (ONE if number == 1 else SMALL)
            out[0], out[1] = number, number >> 8
            self.out.position = out + 2 * (number != 1)
        else:
            first[0] = shared | DOUBLE
            memcpy(out, &value, 8)
            self.out.position = out + 8
        return 0

    cdef object close(self):
        while self.offsets.size() < <size_t>self.bounds.shape[0]:
            self.end_section()
        flush(&self.out)
        return np.array(self.offsets, np.int64)


def write_values(const int32_t[::1] symbols, const double[::1] values, bounds, writer):
    """Write a run with keys of one symbol, and return where its sections start.

    The values of a symbol keep their order.
    """
    cdef RunWriter run = RunWriter(writer, bounds)
    all_keys = np.empty(symbols.shape[0], np.uint64)
    cdef uint64_t[::1] keys = all_keys
    cdef Py_ssize_t i, size = keys.shape[0]
    cdef int32_t symbol, last = -1
    for i in range(size):
        keys[i] = <uint64_t>symbols[i] << 32 | <uint64_t>i
    all_keys.sort()
    with nogil:
        for i in range(size):
            simd.prefetch(&values[<uint32_t>keys[min(i + AHEAD, size - 1)]])
            symbol = <int32_t>(keys[i] >> 32)
            run.add(&symbol, symbol == last, 1, values[<uint32_t>keys[i]])
            last = symbol
    return run.close()


@cython.final
cdef class BlockSorter:
    """Sorts the positions of a text by the n symbols from each on, and then by the one before.

    After the end of a sequence, a key is filled with start symbols. The ids are ranks in `symbols`,
    whose last three are the end, unknown and start symbols. The first id and the last n - 1 only
    complete the keys of the others.

    It is a radix sort from the left, whose digits are as many symbols as fit in 64 bits beside a
    position. Only the positions that are still tied take part in the next round.
    """

    cdef const int32_t[::1] ids, symbols
    cdef object all_items
    cdef uint64_t[::1] items  # the latest digit, and the position
    cdef uint8_t[::1] shared  # the symbols that an item is known to share with the one before
    cdef Py_ssize_t size
    cdef int ngram, symbol_bits, position_bits
    cdef int32_t end, start

    def __init__(self, ids, symbols, int ngram):
        self.ids, self.symbols, self.ngram, self.size = ids[1:], symbols, ngram, len(ids) - ngram
        self.end, self.start = len(symbols) - 3, len(symbols) - 1
        self.symbol_bits = (len(symbols) - 1).bit_length()
        self.position_bits = (len(ids) - ngram - 1).bit_length()
        self.items = self.all_items = np.zeros(self.size + AHEAD, np.uint64)
        self.all_items[:self.size] = np.arange(self.size, dtype=np.uint32)
        self.shared = np.zeros(self.size + AHEAD + 1, np.uint8)

    cdef inline Py_ssize_t position(self, Py_ssize_t i) noexcept nogil:
        return self.items[i] & (1ULL << self.position_bits) - 1

    cdef inline void read_key(self, Py_ssize_t position, int32_t* key) noexcept nogil:
        cdef const int32_t* ids = &self.ids[position]
        cdef int32_t end = self.end, start = self.start, filler = 0
        cdef int k, ngram = self.ngram
        for k in range(ngram):
            key[k] = max(ids[k], filler)
            filler |= start & -<int32_t>(ids[k] == end)
        key[ngram] = ids[-1]

    cdef int load_digits(self, int first, int stop) except -1 nogil:
        """Give the tied items a range of the symbols of their keys."""
        cdef const uint8_t* shared = &self.shared[0]
        cdef int32_t[MAX_WIDTH] key
        cdef Py_ssize_t i, position
        cdef uint64_t digit
        cdef int k
        for i in range(self.size):
            poll(i, 16)
            position = self.position(i + AHEAD) & -<Py_ssize_t>(
                (shared[i + AHEAD] == first) | (shared[i + AHEAD + 1] == first)
            )
            simd.prefetch(&self.ids[position] - 1)
            simd.prefetch(&self.ids[position] + self.ngram - 1)
            if (shared[i] == first) | (shared[i + 1] == first):
                position, digit = self.position(i), 0
                self.read_key(position, key)
                for k in range(first, stop):
                    digit = digit << self.symbol_bits | <uint32_t>key[k]
                self.items[i] = digit << self.position_bits | <uint64_t>position
        return 0

    cdef int sort_ties(self, int first, int stop) except -1 nogil:
        """Sort each group of tied items by its digits, and note what they then share."""
        cdef uint64_t* items = &self.items[0]
        cdef uint8_t* shared = &self.shared[0]
        cdef Py_ssize_t i, high, low = 0
        cdef uint64_t difference
        cdef int k, n_equal
        cdef bint is_sorted
        while low < self.size:
            poll(low, 16)
            high, is_sorted = low + 1, True
            while high < self.size and shared[high] == first:
                is_sorted &= items[high - 1] < items[high]
                high += 1
            if not is_sorted and high - low > 64:  # NumPy's vectorised sort is then worth its call
                with gil:
                    self.all_items[low:high].sort()
            elif not is_sorted:
                sort(items + low, items + high)
            for i in range(low + 1, high):
                difference, n_equal = (items[i - 1] ^ items[i]) >> self.position_bits, first
                for k in range(stop - first):
                    n_equal += difference >> k * self.symbol_bits == 0
                shared[i] = n_equal
            low = high
        return 0

    def write(self, const double[::1] weights, bounds, writer):
        """Write a run of the distinct keys with their weights; return where its sections start."""
        cdef RunWriter run = RunWriter(writer, bounds)
        cdef int k, first = 0, width = self.ngram + 1
        cdef int step = (64 - self.position_bits) // self.symbol_bits
        cdef const uint8_t* shared = &self.shared[0]
        cdef bint weighted = weights is not None
        cdef int32_t[MAX_WIDTH] key
        cdef Py_ssize_t i, head = 0
        cdef double total = 0
        with nogil:
            while first < width:
                self.load_digits(first, min(first + step, width))
                self.sort_ties(first, min(first + step, width))
                first += step
            for i in range(self.size):
                poll(i, 16)
                simd.prefetch(&self.ids[self.position(i + AHEAD) * (shared[i + AHEAD + 1] < width)])
                total += weights[self.position(i)] if weighted else 1
                if shared[i + 1] < width:
                    self.read_key(self.position(i), key)
                    for k in range(width):
                        key[k] = self.symbols[key[k]]
                    run.add(key, shared[head], width, total)
                    total, head = 0, i + 1
        return run.close()


cdef struct RunHead:
    InputStream stream
    double value
    int32_t[MAX_WIDTH] key


@cython.final
cdef class RunMerger:
    """Merges a section of each of some runs. Equal keys come in the order of the runs.

    It is a tree of losers with offset-value coding (Conner 1977). A key's code tells where it first
    differs from the key that beat it, and its symbol there. Most matches compare only the codes.
    """

    cdef list readers
    cdef vector[RunHead] heads
    cdef vector[uint64_t] losers  # codes; the first is the winner's
    cdef int width, symbol_size

    def __init__(self, list readers, int width, int32_t n_symbols):
        cdef vector[uint64_t] winners
        cdef size_t node, size = len(readers)
        self.readers, self.width, self.symbol_size = readers, width, bytes_for(n_symbols)
        self.heads.resize(size)
        self.losers.resize(size + 1, UINT64_MAX)
        winners.resize(2 * size + 2, UINT64_MAX)
        for node in range(size):
            self.heads[node].stream = input_of(readers[node])
            self.advance(node, &winners[size + node])
        for node in reversed(range(1, size)):
            self.losers[node] = winners[2 * node]
            winners[node] = self.play(winners[2 * node + 1], &self.losers[node])
        self.losers[0] = winners[1]

    cdef inline uint64_t code(self, size_t run, int shared) noexcept nogil:
        if shared == self.width:
            return run
        cdef uint64_t place = self.width - shared
        return (place << 31 | <uint32_t>self.heads[run].key[shared]) << RUN_BITS | run

    cdef inline int advance(self, size_t run, uint64_t* code) except -1 nogil:
        """Read a run's next entry, and give its code."""
        cdef RunHead* head = &self.heads[run]
        need(&head.stream, MAX_ENTRY)
        cdef const uint8_t* data = head.stream.position + 1
        cdef int k, size = self.symbol_size, shared = data[-1] & 63, kind = data[-1] & 192
        cdef uint64_t mask = (1ULL << 8 * size) - 1
        cdef int32_t small
        if kind == SECTION_END:
            code[0] = UINT64_MAX
            return 0
        for k in range(shared, self.width):
            head.key[k], data = <int32_t>(little_endian(data) & mask), data + size
        if kind == DOUBLE:
            memcpy(&head.value, data, 8)
            head.stream.position = data + 8
        else:
            small = <int32_t>little_endian(data) & 65535
            head.value = small & -<int32_t>(kind == SMALL) | (kind == ONE)
            head.stream.position = data + 2 * (kind == SMALL)
        code[0] = self.code(run, shared)
        return 0

    cdef inline uint64_t play(self, uint64_t code, uint64_t* other) noexcept nogil:
        """Return the winner's code, and leave the loser's in `other`."""
        cdef uint64_t low = min(code, other[0]), high = max(code, other[0])
        cdef size_t first, second, mask = (1 << RUN_BITS) - 1
        cdef int k
        other[0] = high
        if ((low ^ high) > mask) | (low <= mask) | (low == UINT64_MAX):
            return low
        first, second = low & mask, high & mask
        k = self.width - <int>(low >> RUN_BITS + 31) + 1
        while k < self.width and self.heads[first].key[k] == self.heads[second].key[k]:
            k += 1
        if k < self.width and self.heads[first].key[k] > self.heads[second].key[k]:
            low, second = high, first
        other[0] = self.code(second, k)
        return low

    def take(self, double[::1] values, int32_t[:, ::1] keys=None, uint8_t[::1] shared=None):
        """Fill arrays with the next entries, and return how many there were.

        `shared` gets the number of symbols that each key shares with the one before.
        """
        cdef uint64_t* losers = self.losers.data()
        cdef uint64_t code = losers[0]
        cdef size_t run, node, n_runs = self.heads.size()
        cdef bint with_keys = keys is not None
        cdef Py_ssize_t size = 0
        cdef int k, width = self.width
        with nogil:
            while size < values.shape[0] and code != UINT64_MAX:
                poll(size, 16)
                run = code & (1 << RUN_BITS) - 1
                values[size] = self.heads[run].value
                if with_keys:
                    shared[size] = width - (code >> RUN_BITS + 31)
                    for k in range(width):
                        keys[size, k] = self.heads[run].key[k]
                size += 1
                self.advance(run, &code)
                node = n_runs + run >> 1
                while node:
                    code, node = self.play(code, &losers[node]), node >> 1
        losers[0] = code
        return size
