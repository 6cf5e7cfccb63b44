"""A vocabulary that is searched where it lies, as sklm.lm._ngram.vocabulary describes."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from sklm._core cimport simd
from sklm._core._vocabulary cimport MANY, Key, Vocabulary
from sklm._core.byte_order cimport little_endian


cdef struct Probe:
    size_t slot
    uint32_t tag  # the bits of the hash that a slot holds above its id


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15ULL
    return value ^ value >> 32


cdef inline Probe probe_of(Key key, size_t n_slots, uint32_t id_mask, bint padded) noexcept nogil:
    """Hash a token. Stored models depend on this function, so it must never change."""
    cdef const uint8_t* data = <const uint8_t*>key.data
    cdef size_t i, n_left = key.size
    cdef uint64_t value = key.size, last = 0
    while n_left >= 8:
        value, data, n_left = mix(value ^ little_endian(data)), data + 8, n_left - 8
    if padded:
        last = little_endian(data) & (1ULL << 8 * n_left) - 1
    else:
        for i in range(n_left):
            last |= <uint64_t>data[i] << 8 * i
    value = mix(mix(value) ^ last) * 0x9E3779B97F4A7C15ULL
    return Probe((value >> 32) * n_slots >> 32, <uint32_t>value & ~id_mask)


cdef uint32_t id_mask_for(n_words) except? 0:
    return (1 << int(n_words).bit_length()) - 1


def index_words(
    const uint8_t[::1] text, const int64_t[::1] offsets, uint32_t first, n_words,
    uint32_t[::1] slots,
):
    """Enter some words with consecutive ids. `text` begins with the first of them."""
    cdef uint32_t id_mask = id_mask_for(n_words)
    cdef size_t slot, n_slots = slots.shape[0]
    cdef Py_ssize_t i, size, start = 0
    cdef Probe[MANY] probes
    cdef const int64_t* bounds
    cdef Key key
    with nogil:
        while start + 1 < offsets.shape[0]:
            size = min(<Py_ssize_t>MANY, offsets.shape[0] - 1 - start)
            for i in range(size):
                bounds = &offsets[start + i]
                key = Key(<const char*>&text[bounds[0] - offsets[0]], bounds[1] - bounds[0])
                probes[i] = probe_of(key, n_slots, id_mask, False)
                simd.prefetch(&slots[probes[i].slot])
            for i in range(size):
                slot = probes[i].slot
                while slots[slot]:
                    slot = slot + 1 if slot + 1 < n_slots else 0
                slots[slot] = probes[i].tag | <uint32_t>(first + start + i + 1)
            start += size


@cython.final
cdef class MappedVocabulary(Vocabulary):
    """A vocabulary of arrays whose shapes alone were checked. No token can be added."""

    cdef dict state
    cdef const uint8_t[::1] text
    cdef const int64_t[::1] offsets
    cdef const uint32_t[::1] slots
    cdef uint32_t id_mask

    def __init__(self, text, offsets, slots):
        self.state = {"text": text, "offsets": offsets, "slots": slots}
        self.text, self.offsets, self.slots = text, offsets, slots
        self.id_mask = id_mask_for(len(offsets) - 1)

    @property
    def nbytes(self):
        """The size of the arrays."""
        return sum(array.nbytes for array in self.state.values())

    def to_state(self):
        """Return the arrays."""
        return dict(self.state)

    cdef int32_t size(self) noexcept nogil:
        return <int32_t>self.offsets.shape[0] - 1

    cdef Key key(self, int32_t index) noexcept nogil:
        cdef uint64_t stop = min(<uint64_t>self.offsets[index + 1], <uint64_t>self.text.shape[0])
        cdef uint64_t start = min(<uint64_t>self.offsets[index], stop)
        return Key(<const char*>&self.text[0] + start, stop - start)

    cdef int32_t add(self, Key key) except -1 nogil:
        with gil:
            raise TypeError("No token can be added to a mapped vocabulary.")

    cdef inline int32_t next_candidate(self, Probe* probe, size_t* n_left) noexcept nogil:
        """Return the next id whose slot has the tag, or -1."""
        cdef uint32_t entry
        while n_left[0]:  # a damaged table may have no free slot
            entry = self.slots[probe.slot]
            if not entry:
                break
            probe.slot = probe.slot + 1 if <Py_ssize_t>probe.slot + 1 < self.slots.shape[0] else 0
            n_left[0] -= 1
            if (entry ^ probe.tag) - 1 < <uint32_t>self.size():
                return (entry ^ probe.tag) - 1
        return -1

    cdef inline int32_t confirm(self, Key key, int32_t candidate, Probe probe) noexcept nogil:
        cdef size_t n_left = self.slots.shape[0]
        cdef Key stored
        while candidate >= 0:
            stored = self.key(candidate)
            if stored.size == key.size and memcmp(stored.data, key.data, key.size) == 0:
                break
            candidate = self.next_candidate(&probe, &n_left)
        return candidate

    cdef int32_t find(self, Key key) noexcept nogil:
        cdef size_t n_left = self.slots.shape[0]
        cdef Probe probe = probe_of(key, n_left, self.id_mask, False)
        cdef int32_t candidate = self.next_candidate(&probe, &n_left)
        return self.confirm(key, candidate, probe)

    cdef void find_many(self, const Key* keys, Py_ssize_t n, int32_t* ids) noexcept nogil:
        cdef Probe[MANY] probes
        cdef size_t n_left
        cdef Py_ssize_t i
        for i in range(n):
            probes[i] = probe_of(keys[i], self.slots.shape[0], self.id_mask, True)
            simd.prefetch(&self.slots[probes[i].slot])
        for i in range(n):
            n_left = self.slots.shape[0]
            ids[i] = self.next_candidate(&probes[i], &n_left)
            simd.prefetch(&self.offsets[max(ids[i], 0)])
        for i in range(n):
            simd.prefetch(self.key(max(ids[i], 0)).data)
        for i in range(n):
            ids[i] = self.confirm(keys[i], ids[i], probes[i])
