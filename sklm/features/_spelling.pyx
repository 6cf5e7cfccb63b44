"""The shapes, affixes, lower case and punctuation of words."""

import unicodedata

from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData, PyUnicode_Substring
from libcpp.vector cimport vector


def shapes(words, Py_ssize_t max_run):
    """Return each word with A, a, x and 9 for its letters and digits, and runs cut to `max_run`."""
    cdef vector[Py_UCS4] shape
    cdef Py_UCS4 c, last
    cdef Py_ssize_t run
    result = []
    for word in words:
        shape.clear()
        last, run = 0, 0
        for c in <str?>word:
            if "a" <= c <= "z":  # the commonest, without a call
                c = "a"
            elif c.isupper():
                c = "A"
            elif c.islower():
                c = "a"
            elif c.isdigit():
                c = "9"
            elif c.isalpha():
                c = "x"
            elif c >= 0x300 and unicodedata.category(c)[0] == "M":
                continue
            run = run + 1 if c == last else 1
            last = c
            if run <= max_run:
                shape.push_back(c)
        result.append(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, shape.data(), shape.size()))
    return result


def affixes(words, Py_ssize_t length, bint at_end):
    """Return the first or last characters of each word, or None if it has too few."""
    cdef Py_ssize_t start, size
    result = []
    for word in words:
        size = len(<str?>word)
        start = size - length if at_end else 0
        result.append(PyUnicode_Substring(word, start, start + length) if size >= length else None)
    return result


def lowered(words):
    """Return each word in lower case. Most are so already, and are not copied."""
    cdef Py_UCS4 c
    result = []
    for word in words:
        for c in <str?>word:
            if c >= 0x80 or "A" <= c <= "Z":
                word = (<str>word).lower()
                break
        result.append(word)
    return result


def bare(str word not None):
    """Return a word in lower case and without punctuation, unless that is all it has."""
    if not word.isalnum():
        word = "".join([c for c in word if not is_mark(c)]) or word
    return word.lower()


def marks(str word not None):
    """Return the punctuation of a word, each mark with its place; None if there can be none."""
    if word.isalnum():
        return None
    places = {0: "first", len(word) - 1: "last"}
    found = [f"{places.get(i, 'inner')} {c}" for i, c in enumerate(word) if is_mark(c)]
    return ["only"] if len(found) == len(word) else list(dict.fromkeys(found))


cdef bint is_mark(Py_UCS4 c) except -1:
    return not c.isalpha() and unicodedata.category(c)[0] in ("P", "S")
