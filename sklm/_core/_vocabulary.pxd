from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


cdef struct Text:  # the characters of a str, readable without the GIL while the str lives
    const void* data
    Py_ssize_t length
    int kind  # bytes a character
    bint ascii


cdef struct Key:  # a token in UTF-8
    const char* data
    size_t size


cdef struct Slot:
    uint64_t head  # with the size, this identifies a token of up to 8 bytes
    uint32_t size
    int32_t id  # -1 if the slot is free


cdef class Vocabulary:
    cdef vector[char] _text
    cdef vector[int64_t] _offsets
    cdef vector[Slot] _slots
    cdef tuple _words

    cdef Slot* _probe(self, Key key) noexcept nogil
    cdef int _grow(self) except -1 nogil
    cdef int32_t find(self, Key key) noexcept nogil
    cdef int32_t add(self, Key key) except -1 nogil
    cdef Key key(self, int32_t index) noexcept nogil
    cdef int32_t size(self) noexcept nogil


cdef inline Text text_of(str text) noexcept:
    return Text(
        PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text), PyUnicode_KIND(text),
        PyUnicode_IS_ASCII(text),
    )


cdef inline uint32_t character(const Text* text, Py_ssize_t i) noexcept nogil:
    if text.kind == 1:
        return (<const uint8_t*>text.data)[i]
    if text.kind == 2:
        return (<const uint16_t*>text.data)[i]
    return (<const uint32_t*>text.data)[i]


cdef inline int slice_key(
    const Text* text, Py_ssize_t start, Py_ssize_t stop, vector[char]& scratch, Key* key
) except -1 nogil:
    """Point `key` at text[start:stop]. Lone surrogates are encoded like other characters."""
    cdef Py_ssize_t i, size = 0
    cdef uint32_t c
    cdef int following
    if text.ascii:
        key[0] = Key(<const char*>text.data + start, stop - start)
        return 0
    if scratch.size() <= <size_t>(4 * (stop - start)):
        scratch.resize(4 * (stop - start) + 64)
    cdef char* out = scratch.data()
    for i in range(start, stop):
        c = character(text, i)
        if c < 0x80:
            out[size] = <char>c
            size += 1
            continue
        following = 1 + (c >= 0x800) + (c >= 0x10000)
        out[size] = <char>(0xFF80 >> following | c >> 6 * following)
        size += 1
        while following:
            following -= 1
            out[size] = <char>(0x80 | c >> 6 * following & 0x3F)
            size += 1
    key[0] = Key(out, size)
    return 0


cdef inline int whole_key(str token, vector[char]& scratch, Key* key) except -1:
    cdef Text text = text_of(token)
    return slice_key(&text, 0, text.length, scratch, key)
