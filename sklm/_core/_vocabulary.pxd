from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


cdef enum:
    MANY = 64  # the most keys for one call of find_many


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
    cdef int _append(self, Key key) except -1 nogil
    cdef int _index(self) except -1 nogil
    cdef int32_t find(self, Key key) noexcept nogil
    cdef void find_many(self, const Key* keys, Py_ssize_t n, int32_t* ids) noexcept nogil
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


cdef inline char* write_utf8(uint32_t c, char* out) noexcept nogil:
    """Write a character, even a lone surrogate, and return where the next one goes."""
    if c < 0x80:
        out[0] = <char>c
        return out + 1
    cdef int i, following = 1 + (c >= 0x800) + (c >= 0x10000)
    out[0] = <char>(0xFF80 >> following | c >> 6 * following)
    for i in range(following):
        out[following - i] = <char>(0x80 | c >> 6 * i & 0x3F)
    return out + 1 + following


cdef inline Key copy_key(
    const Text* text, Py_ssize_t start, Py_ssize_t stop, char* out
) noexcept nogil:
    """Write text[start:stop] to `out`, which has room for 4 bytes a character."""
    cdef Py_ssize_t i
    cdef char* end = out
    for i in range(start, stop):
        end = write_utf8(character(text, i), end)
    return Key(out, end - out)


cdef inline int whole_key(str token, vector[char]& scratch, Key* key) except -1:
    """Point `key` at a string's UTF-8, which is made in `scratch` unless the string is ASCII."""
    cdef Text text = text_of(token)
    if text.ascii:
        key[0] = Key(<const char*>text.data, text.length)
    else:
        scratch.resize(max(scratch.size(), <size_t>(4 * text.length)))
        key[0] = copy_key(&text, 0, text.length, scratch.data())
    return 0
