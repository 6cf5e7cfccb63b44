"""The loops of counts.py, unknown_words.py and emissions.py, which have the equations."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from sklm._core._vocabulary cimport MANY, Key, Text, Vocabulary, copy_key, text_of, whole_key
from sklm._core.interrupt cimport poll
from sklm.text._shapes cimport FIRST_CAPITAL, LATER_CAPITAL, shape_signature

cdef enum:
    HEAD = 4  # bytes of a signature before its suffix: one of shape, three of variant tag
    N_SHORT = 7  # signatures that take up to 8 bytes in ASCII, and so are found fastest


@cython.final
cdef class Signatures:
    """Those of one word at a time, from the least specific on.

    They are the empty one, its shape, that with its variant tag, and those with each suffix.
    """

    cdef vector[char] buffer
    cdef Key[MANY] keys
    cdef char[HEAD] head
    cdef Py_ssize_t max_suffix, size
    cdef str lower
    cdef Text text

    def __init__(self, Py_ssize_t max_suffix):
        if not 0 <= max_suffix <= MANY - 3:
            raise ValueError("max_suffix is out of range.")
        self.max_suffix = max_suffix
        self.buffer.resize((max_suffix + 3) * (HEAD + 4 * max_suffix) + 8)

    cdef int read(self, str word) except -1:
        self.head[0] = shape_signature(word)
        if self.head[0] & (FIRST_CAPITAL | LATER_CAPITAL) or not text_of(word).ascii:
            word = word.lower()
        self.lower, self.text = word, text_of(word)
        self.size = min(self.max_suffix, self.text.length) + 3
        return 0

    cdef inline void write(self, int32_t variant_tag, Py_ssize_t start, Py_ssize_t stop) noexcept:
        """Set some of the `keys`."""
        cdef Py_ssize_t k, depth, length = self.text.length
        cdef char* out = self.buffer.data()
        for k in range(HEAD - 1):
            self.head[k + 1] = (variant_tag + 1) >> 7 * k & 0x7F  # ASCII: keys are UTF-8
        for depth in range(start, stop):
            memcpy(out, self.head, HEAD)
            k = depth if depth < 2 else HEAD
            if depth > 2:
                k += copy_key(&self.text, length - (depth - 2), length, out + HEAD).size
            self.keys[depth] = Key(out, k)
            out += k


def add_signatures(
    tuple words, const int32_t[::1] variant_tags, Py_ssize_t max_suffix, Vocabulary table not None
):
    """Return the ids in `table` of each word's signatures, and -1 for those longer than it."""
    cdef Signatures own = Signatures(max_suffix)
    result = np.full((len(words), max_suffix + 3), -1, np.int32)
    cdef int32_t[:, ::1] ids = result
    cdef Py_ssize_t i, depth
    for i in range(len(words)):
        poll(i)
        own.read(words[i])
        own.write(variant_tags[i], 0, own.size)
        for depth in range(own.size):
            ids[i, depth] = table.add(own.keys[depth])
    return result


def find_classes(
    tuple words, const int32_t[::1] variant_tags, Py_ssize_t max_suffix,
    Vocabulary classes not None, Vocabulary folded=None, const int32_t[::1] fallbacks=None,
):
    """Return the id of each word's most specific signature that is a class.

    `variant_tags` has one for each word or, if that is given, for each of the `folded` words.
    `fallbacks` has a class or -1 for each variant tag, for words whose shape was not seen with it.
    """
    cdef Signatures own = Signatures(max_suffix)
    result = np.zeros(len(words), np.int32)
    cdef int32_t[::1] found = result
    cdef int32_t[MANY] ids
    cdef int32_t tag, place
    cdef vector[char] scratch
    cdef Py_ssize_t i, depth, stop
    cdef Key key
    for i in range(len(words)):
        poll(i)
        own.read(words[i])
        place = <int32_t>i
        if folded is not None:
            word = own.lower if text_of(words[i]).ascii else words[i].casefold()
            whole_key(word, scratch, &key)
            place = folded.find(key)
        tag, depth, stop = variant_tags[place] if place >= 0 else -1, 0, 0
        while depth == stop < own.size:
            stop = own.size if stop else min(own.size, <Py_ssize_t>N_SHORT)
            own.write(tag, depth, stop)
            classes.find_many(&own.keys[depth], stop - depth, &ids[depth])
            while depth < stop and ids[depth] >= 0:
                found[i] = max(found[i], ids[depth])
                depth += 1
        if depth < 3 and tag >= 0 and fallbacks is not None:
            found[i] = max(found[i], fallbacks[tag])
    return result


def significant_cells(const double[:, :] table, double least_share):
    """Return the places and the values of the cells that have more than a share of their row."""
    all_places, all_values = np.empty((table.size, 2), np.int32), np.empty(table.size)
    cdef int32_t[:, ::1] places = all_places
    cdef double[::1] values = all_values
    cdef Py_ssize_t i, j, n = 0
    cdef double total
    with nogil:
        for i in range(table.shape[0]):
            total = 0
            for j in range(table.shape[1]):
                total += table[i, j]
            for j in range(table.shape[1]):
                if table[i, j] > least_share * total:
                    places[n, 0], places[n, 1], values[n] = <int32_t>i, <int32_t>j, table[i, j]
                    n += 1
    if n < values.shape[0]:
        return all_places[:n].copy(), all_values[:n].copy()
    return all_places, all_values


def commonest_tags(const int32_t[::1] starts, const int32_t[::1] tags, const double[::1] counts):
    """Return the first tag with the highest count in each sparse row, and 0 for an empty one."""
    result = np.empty(starts.shape[0] - 1, np.int32)
    cdef int32_t[::1] commonest = result
    cdef Py_ssize_t word, k, best
    with nogil:
        for word in range(commonest.shape[0]):
            best = starts[word]
            for k in range(best + 1, starts[word + 1]):
                if counts[k] > counts[best]:
                    best = k
            commonest[word] = tags[best] if best < starts[word + 1] else 0
    return result


def interpolate(
    double[:, ::1] counts,  # in: c(k, t) without the class's descendants; out: g(t | k)
    const int64_t[::1] parents,  # in: each class's less specific one, which comes before it
    double parent_weight,
):
    """Add to each class its descendants' counts, and interpolate it with its parent."""
    cdef Py_ssize_t i, tag, n_tags = counts.shape[1]
    cdef double total
    with nogil:
        for i in range(counts.shape[0] - 1, 0, -1):
            for tag in range(n_tags):
                counts[parents[i], tag] += counts[i, tag]
        for i in range(counts.shape[0]):
            total = 0
            for tag in range(n_tags):
                counts[i, tag] += parent_weight * counts[parents[i], tag] if i else 1.0 / n_tags
                total += counts[i, tag]
            for tag in range(n_tags):
                counts[i, tag] /= total


def emission_scores(
    const int32_t[::1] ids,  # in: the tokens; those past the known words index the novel ones
    const double[:, ::1] class_scores,  # in: the scores for each class of words
    const int32_t[::1] known_classes,
    const double[::1] known_shares,  # in: what a word adds to its class's scores
    const int32_t[::1] novel_classes,
    const double[::1] novel_shares,
    const int32_t[::1] starts,  # in: the scores that replace the class's, as sparse rows
    const int32_t[::1] tags,
    const double[::1] scores,
):
    """Return the score of each tag for each token."""
    result = np.empty((ids.shape[0], class_scores.shape[1]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i, k, word, n_known = known_classes.shape[0]
    cdef const double* of_class
    cdef double* row
    cdef double share
    with nogil:
        for i in range(ids.shape[0]):
            word, row = ids[i], &out[i, 0]
            if word < n_known:
                of_class, share = &class_scores[known_classes[word], 0], known_shares[word]
            else:
                of_class = &class_scores[novel_classes[word - n_known], 0]
                share = novel_shares[word - n_known]
            for k in range(class_scores.shape[1]):
                row[k] = of_class[k] + share
            if word < n_known:
                for k in range(starts[word], starts[word + 1]):
                    row[tags[k]] = scores[k]
    return result
