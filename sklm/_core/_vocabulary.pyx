"""String interning: a hash table from tokens to consecutive ids that kernels use without the GIL.

Tokens are always compared in full; a hash never stands in for one.
"""

import numpy as np

from sklm._core.storage import require, stored_array, stored_offsets

from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, UINT32_MAX
from libc.string cimport memcmp, memcpy
from libcpp.algorithm cimport nth_element, sort
from libcpp.utility cimport pair

from sklm._core cimport simd
from sklm._core.byte_order cimport little_endian, little_endian_32
from sklm._core.interrupt cimport poll

cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    static void sklm_prefer_huge_pages(void* start, size_t size) {
    #ifdef MADV_HUGEPAGE
        size_t skipped = -(size_t)start % 4096;
        if (size >= 1 << 22) madvise((char*)start + skipped, size - skipped, MADV_HUGEPAGE);
    #endif
    }
    """
    # As NumPy does for its arrays. Lookups in a large table otherwise wait for address translation.
    void prefer_huge_pages "sklm_prefer_huge_pages"(void* start, size_t size)

ctypedef pair[uint64_t, int32_t] Item  # some digits of a token, and its id

# Models number their own symbols, such as the end of a sequence, after the last token.
cdef int32_t MAX_SIZE = INT32_MAX // 2


cdef uint8_t[16] HEAD_MASKS = [255, 255, 255, 255, 255, 255, 255, 255, 0, 0, 0, 0, 0, 0, 0, 0]


cdef inline uint64_t head_of(Key key) noexcept nogil:
    """Return the first 8 bytes, padded with zeros. Those of a short key come from its two ends."""
    cdef const uint8_t* p = <const uint8_t*>key.data
    cdef size_t n = key.size
    if n >= 8:
        return little_endian(p)
    if n >= 4:
        return little_endian_32(p) | little_endian_32(p + n - 4) << 8 * (n - 4)
    return p[0] | p[n // 2] << 8 * (n // 2) | p[n - 1] << 8 * (n - 1) if n else 0


cdef inline uint64_t padded_head_of(Key key) noexcept nogil:
    """Do the same without a branch, by reading past the end of a short key."""
    cdef const uint8_t* mask = &HEAD_MASKS[8 - min(key.size, <size_t>8)]
    return little_endian(<const uint8_t*>key.data) & little_endian(mask)


cdef inline uint64_t digits_of(Key key, size_t start) noexcept nogil:
    """Return a number that orders keys by 7 bytes from `start` on, and then by whether they end."""
    cdef size_t i, size = min(key.size - start, <size_t>8)
    cdef uint64_t digits = size
    for i in range(min(size, <size_t>7)):
        digits |= <uint64_t><uint8_t>key.data[start + i] << 8 * (7 - i)
    return digits


cdef int sort_items(Item* items, size_t size) except -1 nogil:
    """Sort, but halve a long array first, so that Ctrl-C need not wait for the whole."""
    if size <= 1 << 19:
        sort(items, items + size)
        return 0
    nth_element(items, items + size // 2, items + size)
    with gil:
        PyErr_CheckSignals()
    sort_items(items, size // 2)
    return sort_items(items + size // 2, size - size // 2)


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15ULL
    return value ^ value >> 32


cdef inline uint64_t hash_of(Key key, uint64_t head) noexcept nogil:
    cdef uint64_t block, value = mix(head + key.size)
    cdef size_t start = 8
    while start < key.size:
        memcpy(&block, key.data + min(start, key.size - 8), 8)
        value = mix(value ^ block)
        start += 8
    return value


cdef inline bint is_crowded(size_t n_tokens, size_t n_slots) noexcept nogil:
    """A table that outgrows the caches is filled further, since its misses are what cost."""
    return 2 * n_tokens > n_slots if n_slots < 1 << 21 else 3 * n_tokens > 2 * n_slots


cdef inline size_t n_slots_for(size_t n_tokens) noexcept nogil:
    cdef size_t n_slots = 16
    while is_crowded(n_tokens + 1, n_slots):
        n_slots *= 4 if n_slots < 1 << 14 else 2  # a small table costs little but its growing
    return n_slots


cdef inline Key own_key(Vocabulary vocabulary, int32_t index) noexcept nogil:
    cdef int64_t start = vocabulary._offsets[index]
    return Key(vocabulary._text.data() + start, vocabulary._offsets[index + 1] - start)


cdef inline Slot* probe(
    Vocabulary vocabulary, vector[Slot]& slots, Key key, uint64_t head, size_t home
) noexcept nogil:
    """Return the slot that holds a token, or the free one where it belongs."""
    cdef size_t i = home, mask = slots.size() - 1
    cdef Slot* slot = &slots[i]
    while slot.id >= 0:
        if slot.head == head and slot.size == key.size and (
            key.size <= 8 or memcmp(own_key(vocabulary, slot.id).data, key.data, key.size) == 0
        ):
            break
        i = (i + 1) & mask
        slot = &slots[i]
    return slot


cdef int rehash(Vocabulary vocabulary, size_t n_slots) except -1 nogil:
    cdef vector[Slot] slots
    cdef size_t mask = n_slots - 1
    cdef uint64_t[MANY] heads
    cdef size_t[MANY] homes
    cdef int32_t i, size, first = 0
    cdef Slot* slot
    cdef Key key
    slots.reserve(n_slots)
    prefer_huge_pages(slots.data(), n_slots * sizeof(Slot))
    slots.resize(n_slots, Slot(0, 0, -1))
    while first < vocabulary.size():
        poll(first // MANY, MANY)
        size = min(<int32_t>MANY, vocabulary.size() - first)
        for i in range(size):
            heads[i] = head_of(vocabulary.key(first + i))
            homes[i] = hash_of(vocabulary.key(first + i), heads[i]) & mask
            simd.prefetch(&slots[homes[i]])
        for i in range(size):
            key = vocabulary.key(first + i)
            slot = probe(vocabulary, slots, key, heads[i], homes[i])
            if slot.id >= 0:
                with gil:
                    raise ValueError("the vocabulary repeats a token")
            slot[0] = Slot(heads[i], <uint32_t>key.size, first + i)
        first += size
    slots.swap(vocabulary._slots)
    return 0


cdef class Vocabulary:
    """Distinct tokens, numbered in the order in which they were added.

    Any number of threads may read one. Only the code that builds it may add to it. A subclass that
    holds its tokens elsewhere overrides `find`, `find_many`, `add`, `key`, `size` and `to_state`.
    """

    def __cinit__(self):
        self._text.reserve(64)
        self._offsets.push_back(0)
        self._slots.resize(16, Slot(0, 0, -1))
        self._words = ()

    def __init__(self, words=()):
        self.intern(words)

    cdef Slot* _probe(self, Key key) noexcept nogil:
        cdef uint64_t head = head_of(key)
        return probe(self, self._slots, key, head, hash_of(key, head) & (self._slots.size() - 1))

    cdef int _append(self, Key key) except -1 nogil:
        self._text.insert(self._text.end(), key.data, key.data + key.size)
        self._offsets.push_back(self._text.size())
        return 0

    cdef int _index(self) except -1 nogil:
        """Make the hash table anew, with room for all the tokens."""
        return rehash(self, n_slots_for(self.size()))

    cdef int32_t find(self, Key key) noexcept nogil:
        """Return a token's id, or -1."""
        return self._probe(key).id

    cdef void find_many(self, const Key* keys, Py_ssize_t n, int32_t* ids) noexcept nogil:
        """Find up to MANY tokens at once. Each must have 8 readable bytes after it.

        All take their first probe, then those that need one their second, and so on. No branch
        depends on a short token, so the processor has nothing to guess.
        """
        cdef uint64_t[MANY] heads
        cdef size_t[MANY] places
        cdef uint8_t[MANY] waiting, long_keys
        cdef const Slot* slots = self._slots.data()
        cdef const Slot* slot
        cdef size_t mask = self._slots.size() - 1
        cdef Py_ssize_t i, k, n_left, n_waiting = 0, n_long = 0
        for i in range(n):
            heads[i] = padded_head_of(keys[i])
            places[i] = mix(heads[i] + keys[i].size) & mask  # `hash_of` a short key
            simd.prefetch(slots + places[i] * (keys[i].size <= 8))
            waiting[n_waiting] = long_keys[n_long] = <uint8_t>i
            n_waiting += keys[i].size <= 8
            n_long += keys[i].size > 8
        for k in range(n_long):
            i = long_keys[k]
            places[i] = hash_of(keys[i], heads[i]) & mask
            simd.prefetch(slots + places[i])
        while n_waiting:
            n_left = 0
            for k in range(n_waiting):
                i = waiting[k]
                slot = slots + places[i]
                ids[i], places[i], waiting[n_left] = slot.id, (places[i] + 1) & mask, <uint8_t>i
                n_left += (slot.id >= 0) & ((slot.head ^ heads[i] | slot.size ^ keys[i].size) != 0)
            n_waiting = n_left
        for k in range(n_long):
            i = long_keys[k]
            ids[i] = probe(self, self._slots, keys[i], heads[i], places[i]).id

    cdef int32_t add(self, Key key) except -1 nogil:
        """Return a token's id, giving it the next one if it is new."""
        cdef Slot* slot = self._probe(key)
        cdef int32_t index = self.size()
        if slot.id >= 0:
            return slot.id
        if index >= MAX_SIZE or key.size > UINT32_MAX:
            with gil:
                raise ValueError(f"A vocabulary holds at most {MAX_SIZE:,} tokens of under 4 GB.")
        self._append(key)
        slot[0] = Slot(head_of(key), <uint32_t>key.size, index)
        if is_crowded(self._offsets.size(), self._slots.size()):
            self._index()
        return index

    cdef Key key(self, int32_t index) noexcept nogil:
        return own_key(self, index)

    cdef int32_t size(self) noexcept nogil:
        return <int32_t>self._offsets.size() - 1

    def __reduce__(self):
        return _restore, (self.to_state(),)

    def __len__(self):
        return self.size()

    @property
    def nbytes(self):
        """The size of the arrays."""
        return self._text.size() + 8 * self._offsets.size() + sizeof(Slot) * self._slots.size()

    @property
    def words(self):
        """The tokens, in the order of their ids."""
        cdef Key key
        cdef int32_t index
        cdef tuple words = self._words
        if len(words) < self.size():
            added = []
            for index in range(len(words), self.size()):
                poll(index)
                key = self.key(index)
                added.append(PyUnicode_DecodeUTF8(key.data, key.size, "surrogatepass"))
            self._words = words + tuple(added)
        return self._words

    def reserve(self, size_t n_tokens, size_t n_bytes):
        """Make room for further tokens at once, which is faster than growing step by step."""
        cdef size_t n_slots = n_slots_for(self.size() + n_tokens)
        if n_slots > self._slots.size():
            with nogil:
                rehash(self, n_slots)
                self._text.reserve(self._text.size() + n_bytes)
                prefer_huge_pages(self._text.data(), self._text.capacity())
                self._offsets.reserve(self._offsets.size() + n_tokens)
                prefer_huge_pages(self._offsets.data(), self._offsets.capacity() * sizeof(int64_t))

    def lookup(self, words):
        """Return the id of each token, or -1 where it has none."""
        return _ids(self, tuple(words), False)

    def intern(self, words):
        """Return the id of each token, adding those that are new."""
        return _ids(self, tuple(words), True)

    def subset(self, kept):
        """Return the tokens for which a mask is true, in the same order."""
        return self.take(np.flatnonzero(kept[:self.size()]))

    def take(self, chosen):
        """Return the tokens with some distinct ids, in the order of those."""
        cdef const int64_t[::1] ids = np.ascontiguousarray(chosen, np.int64)
        cdef Vocabulary result = Vocabulary()
        cdef Py_ssize_t i
        for i in range(ids.shape[0]):
            poll(i)
            if not 0 <= ids[i] < self.size():
                raise IndexError(f"The vocabulary has no id {ids[i]}.")
            result._append(self.key(<int32_t>ids[i]))
        result._index()
        return result

    def order(self):
        """Return the ids in the order that Python sorts their tokens, which UTF-8 keeps."""
        cdef vector[Item] items
        cdef vector[pair[size_t, size_t]] runs, ties  # of items that agree in their first bytes
        cdef size_t i, start, stop, first, depth = 0
        result = np.empty(self.size(), np.int32)
        cdef int32_t[::1] ids = result
        with nogil:
            items.reserve(ids.shape[0])
            for i in range(<size_t>ids.shape[0]):
                items.push_back(Item(0, <int32_t>i))
            runs.push_back(pair[size_t, size_t](0, items.size()))
            while not runs.empty():
                for run in runs:
                    start, stop = run.first, run.second
                    for i in range(start, stop):
                        poll(i)
                        items[i].first = digits_of(self.key(items[i].second), depth)
                    sort_items(items.data() + start, stop - start)
                    first = start
                    for i in range(start + 1, stop + 1):
                        if i == stop or items[i].first != items[first].first:
                            if i > first + 1:
                                ties.push_back(pair[size_t, size_t](first, i))
                            first = i
                runs.swap(ties)
                ties.clear()
                depth += 7
            for i in range(items.size()):
                ids[i] = items[i].second
        return result

    def absorb(self, Vocabulary other not None):
        """Add another vocabulary's tokens, and return the id that each has here."""
        result = np.empty(other.size(), np.int32)
        cdef int32_t[::1] ids = result
        cdef int32_t i
        for i in range(ids.shape[0]):
            poll(i)
            ids[i] = self.add(other.key(i))
        return result

    def to_state(self):
        """Return the tokens as UTF-8 bytes with offsets."""
        return {
            "text": np.frombuffer(self._text.data()[:self._text.size()], np.uint8),
            "offsets": np.array(<int64_t[:self._offsets.size()]>self._offsets.data()),
        }

    @staticmethod
    def from_state(state):
        """Check a stored vocabulary and rebuild it."""
        array = stored_array(state["text"], "the vocabulary", np.uint8)
        cdef const int64_t[::1] offsets = stored_offsets(
            state["offsets"], "the vocabulary's index", np.int64, None, len(array)
        )
        cdef const uint8_t[::1] data = array
        cdef const char* text = <const char*>&data[0]
        cdef Py_ssize_t i, start, stop, size = offsets.shape[0] - 1
        cdef Vocabulary vocabulary = Vocabulary()
        require(size < MAX_SIZE, "the vocabulary is too large")
        # Kernels rely on UTF-8: the text must be that, and no token start inside a character.
        for i in range(size):
            start, stop = offsets[i], offsets[i + 1]
            if stop - start > UINT32_MAX or start < stop and text[start] & 0xC0 == 0x80:
                raise ValueError("the vocabulary cuts a character in two")
        for i in range(0, size, MANY):
            start, stop = offsets[i], offsets[min(i + MANY, size)]
            PyUnicode_DecodeUTF8(text + start, stop - start, "surrogatepass")
        vocabulary._text.reserve(len(array))
        prefer_huge_pages(vocabulary._text.data(), len(array))
        vocabulary._text.insert(vocabulary._text.end(), text, text + len(array))
        vocabulary._offsets.reserve(size + 1)
        prefer_huge_pages(vocabulary._offsets.data(), size * sizeof(int64_t))
        vocabulary._offsets.assign(&offsets[0], &offsets[0] + size + 1)
        vocabulary._index()
        return vocabulary


def _restore(state):
    """Unpickle a vocabulary that was sent to another process. Stored models hold its state."""
    return Vocabulary.from_state(state)


cdef object _ids(Vocabulary vocabulary, tuple words, bint adding):
    cdef vector[char] scratch
    cdef Key key
    cdef Py_ssize_t i
    result = np.empty(len(words), np.int32)
    cdef int32_t[::1] ids = result
    for i in range(len(words)):
        poll(i)
        if not isinstance(words[i], str):
            raise ValueError(f"A token must be a string; got {words[i]!r}.")
        whole_key(<str>words[i], scratch, &key)
        ids[i] = vocabulary.add(key) if adding else vocabulary.find(key)
    return result
