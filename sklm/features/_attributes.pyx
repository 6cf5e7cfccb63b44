"""Turn the results of feature functions into sparse rows of attribute ids."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

cimport cython
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy
from libcpp.string cimport string, to_string
from libcpp.vector cimport vector

from sklm._core._vocabulary cimport MANY, Key, Text, Vocabulary, copy_key, text_of, whole_key
from sklm._core.interrupt cimport poll

cdef double MAX_VALUE = 1e9
cdef int MAX_DEPTH = 20
cdef size_t MAX_PRODUCT = 1_000_000  # attributes that one cross gives one token
cdef size_t MAX_RESERVED = 1 << 18  # new attributes; in a large corpus most entries repeat others
cdef size_t NAME_SIZE = 32  # bytes, above the mean


class InvalidFeatureValue(ValueError):
    """An unusable result. The arguments are its index, its name and what is wrong with it."""


@cython.final
cdef class Affixes:
    """Stands for a list of each word's first or last characters, or None where it has too few."""

    cdef list words
    cdef Py_ssize_t length
    cdef bint at_end

    def __init__(self, list words not None, Py_ssize_t length, bint at_end):
        self.words, self.length, self.at_end = words, length, at_end

    def __len__(self):
        return len(self.words)


@cython.final
cdef class FeatureColumn:
    """The attributes of each result, as the ends of their names with values.

    After the results comes one more row, for a place outside the sequence.
    """

    def __init__(self, results, bint named):
        self.named = named
        self.ends.push_back(0)
        self.starts.push_back(0)
        self.starts.reserve(len(results) + 2)
        self.ends.reserve(len(results) + 2)
        self.values.reserve(len(results) + 1)
        if isinstance(results, Affixes):
            put_affixes(self, results)
        else:
            put_results(self, <list?>results)
        self.path = b"<outside>"
        self.emit(1)
        self.starts.push_back(self.values.size())
        self.text.resize(self.ends.back())
        self.text.append(16, 0)

    def is_empty(self):
        """Tell whether no result has an attribute."""
        return self.values.size() == 1

    cdef int emit(self, double value) except -1:
        if not fabs(value) <= MAX_VALUE:
            self.refuse(f"has the value {value}. Give a finite number, up to {MAX_VALUE:g}")
        if value != 0:
            memcpy(make_room(self, self.path.size()), self.path.data(), self.path.size())
            self.ends.push_back(self.ends.back() + self.path.size())
            self.values.push_back(<float>value)
        return 0

    cdef int refuse(self, problem) except -1:
        name = self.path.decode("utf-8", "replace")
        raise InvalidFeatureValue(self.starts.size() - 1, name, problem)

    cdef int extend(self, str part) except -1:
        cdef Key key
        whole_key(part, self.scratch, &key)
        if self.named or not self.path.empty():
            self.path.push_back(c"=")
        self.path.append(key.data, key.size)
        return 0

    cdef int put(self, object result, int depth) except -1:
        cdef size_t size = self.path.size()
        cdef Py_ssize_t index
        if isinstance(result, str):
            self.extend(<str>result)
            self.emit(1)
        elif result is None:
            pass
        elif isinstance(result, (float, int)):
            self.emit(result if -1e300 < result < 1e300 or isinstance(result, float) else 1e300)
        elif depth > MAX_DEPTH:
            self.refuse(f"is nested more than {MAX_DEPTH} deep. Flatten it")
        elif isinstance(result, (list, tuple)):
            for index, item in enumerate(result):
                if not isinstance(item, str):
                    self.extend("")
                    self.path.append(to_string(index))
                self.put(item, depth + 1)
                self.path.resize(size)
        elif isinstance(result, dict) or isinstance(result, Mapping):
            for key, item in result.items():
                if key != "":
                    self.extend(<str>key if isinstance(key, str) else str(key))
                self.put(item, depth + 1)
                self.path.resize(size)
        elif isinstance(result, (np.ndarray, np.generic)):
            self.put(result.tolist(), depth + 1)
        elif isinstance(result, (set, frozenset)):
            self.put(sorted(map(str, result)), depth + 1)
        elif isinstance(result, Real):
            self.emit(float(result))
        else:
            self.refuse(
                f"is {result!r:.60}. Give a string, a number, None, or a list or dict of those"
            )
        self.path.resize(size)
        return 0


cdef inline char* make_room(FeatureColumn column, size_t size) except NULL:
    """Return where the next name goes, with room for `size` bytes."""
    cdef size_t used = column.ends.back()
    if used + size > column.text.size():
        column.text.resize(2 * used + size + 1024)
    return &column.text[used]


cdef inline int put_string(
    FeatureColumn column, const Text* text, Py_ssize_t start, Py_ssize_t stop
) except -1:
    """Do as `put` would with a whole result that is a string, without building a path."""
    cdef size_t size = stop - start
    cdef char* out = make_room(column, 1 + 4 * size)
    out[0] = c"="
    if text.ascii:
        memcpy(out + column.named, <const char*>text.data + start, size)
    else:
        size = copy_key(text, start, stop, out + column.named).size
    column.ends.push_back(column.ends.back() + column.named + size)
    column.values.push_back(1)
    return 0


cdef int put_results(FeatureColumn column, list results) except -1:
    cdef Text text
    for result in results:
        if isinstance(result, str):
            text = text_of(<str>result)
            put_string(column, &text, 0, text.length)
        elif result is not None:
            column.put(result, 0)
        column.starts.push_back(column.values.size())
    return 0


cdef int put_affixes(FeatureColumn column, Affixes affixes) except -1:
    cdef Text text
    cdef Py_ssize_t start
    for word in affixes.words:
        if not isinstance(word, str):
            raise TypeError(f"A word must be a string; got {word!r:.60}.")
        text = text_of(<str>word)
        if text.length >= affixes.length:
            start = text.length - affixes.length if affixes.at_end else 0
            put_string(column, &text, start, start + affixes.length)
        column.starts.push_back(column.values.size())
    return 0


cdef struct ExpanderFactor:
    Key prefix
    Py_ssize_t atom, offset
    bint per_word
    # The atom's column, in one call:
    const char* text
    const size_t* ends
    const float* values
    const size_t* starts
    Py_ssize_t outside  # the row for a place outside the sequence
    # The attributes of the current item, and the one that is being written:
    size_t first, last, chosen


@cython.final
cdef class TemplateExpander:
    """Groups of templates, ready to be applied to any columns by any number of threads."""

    cdef vector[ExpanderFactor] factors
    cdef vector[size_t] templates  # where each one's factors start
    cdef vector[size_t] groups  # where each one's templates start
    cdef list prefixes  # owns the memory behind the factors' own

    def __init__(self, groups):
        """Take templates whose factors are (prefix, atom, offset, whether it is per word)."""
        cdef ExpanderFactor factor
        cdef bytes prefix
        self.prefixes = []
        self.templates.push_back(0)
        self.groups.push_back(0)
        for group in groups:
            for template in group:
                for prefix, factor.atom, factor.offset, factor.per_word in template:
                    prefix += bytes(16)
                    self.prefixes.append(prefix)
                    factor.prefix = Key(prefix, len(prefix) - 16)
                    self.factors.push_back(factor)
                self.templates.push_back(self.factors.size())
            self.groups.push_back(self.templates.size() - 1)

    def expand(
        self, dict columns not None, const int32_t[::1] words, const int64_t[::1] offsets,
        Vocabulary attributes not None, bint adding,
    ):
        """Return the values, ids and row starts of attributes, with -1 for unknown ones.

        There is a row for each token in the first group, then for each in the next, and so on.
        """
        cdef vector[ExpanderFactor] factors = self.factors
        cdef FeatureColumn column
        cdef size_t f
        for f in range(factors.size()):
            column = <FeatureColumn?>columns[factors[f].atom]
            factors[f].text, factors[f].ends = column.text.data(), column.ends.data()
            factors[f].values, factors[f].starts = column.values.data(), column.starts.data()
            factors[f].outside = column.starts.size() - 2
        all_starts = np.empty((self.groups.size() - 1) * words.shape[0] + 1, np.int64)
        cdef int64_t[::1] starts = all_starts
        with nogil:
            self.walk(factors.data(), words, offsets, &starts[0], None)
        size = starts[starts.shape[0] - 1]
        values, ids = np.empty(size, np.float32), np.empty(size, np.int32)
        if adding:
            n_expected = min(size * 2 // 3, MAX_RESERVED)
            attributes.reserve(n_expected, NAME_SIZE * n_expected)
        cdef AttributeWriter writer = AttributeWriter(attributes, adding, values, ids)
        with nogil:
            self.walk(factors.data(), words, offsets, &starts[0], writer)
            writer.flush()
        return values, ids, all_starts

    cdef int walk(
        self, ExpanderFactor* factors, const int32_t[::1] words, const int64_t[::1] offsets,
        int64_t* starts, AttributeWriter writer,
    ) except -1 nogil:
        """Count the attributes of each row, and write them if there is a writer."""
        cdef Py_ssize_t sequence, token, row = 0
        cdef size_t group, template, n_factors, count, total = 0
        cdef ExpanderFactor* own
        starts[0] = 0
        for group in range(self.groups.size() - 1):
            for sequence in range(offsets.shape[0] - 1):
                for token in range(offsets[sequence], offsets[sequence + 1]):
                    for template in range(self.groups[group], self.groups[group + 1]):
                        own = factors + self.templates[template]
                        n_factors = self.templates[template + 1] - self.templates[template]
                        count = select(own, n_factors, &words[0], token, &offsets[sequence])
                        if writer is not None:
                            writer.multiply(own, n_factors, count)
                        total += count
                    poll(row, 64)
                    row += 1
                    starts[row] = total
        return 0


cdef inline Py_ssize_t select(
    ExpanderFactor* factors, size_t n_factors, const int32_t* words, Py_ssize_t token,
    const int64_t* bounds,
) except -1 nogil:
    """Find each factor's attributes at a token, and return the number of their combinations."""
    cdef Py_ssize_t place, row
    cdef size_t f, count = 1
    cdef ExpanderFactor* factor
    for f in range(n_factors):
        factor = &factors[f]
        place, row = token + factor.offset, factor.outside
        if bounds[0] <= place < bounds[1]:
            row = words[place] if factor.per_word else place
        factor.first = factor.chosen = factor.starts[row]
        factor.last = factor.starts[row + 1]
        count = min(count, <size_t>INT32_MAX) * (factor.last - factor.first)
    if n_factors > 1 and count > MAX_PRODUCT:
        with gil:
            raise ValueError(
                f"A cross gives one token more than {MAX_PRODUCT:,} attributes. "
                "Cross features that have fewer."
            )
    return count


@cython.final
cdef class AttributeWriter:
    """Builds the names of attributes, and finds their ids in batches."""

    cdef Vocabulary attributes
    cdef bint adding
    cdef float[::1] values  # out
    cdef int32_t[::1] ids  # out
    cdef Py_ssize_t n_done, n_waiting
    cdef vector[char] names  # of the attributes that wait for their ids
    cdef size_t n_written
    cdef size_t[MANY + 1] name_starts

    def __init__(self, Vocabulary attributes not None, bint adding, values, ids):
        self.attributes, self.adding, self.values, self.ids = attributes, adding, values, ids

    cdef inline int multiply(
        self, ExpanderFactor* factors, size_t n_factors, size_t count
    ) except -1 nogil:
        """Emit every combination of one attribute from each of some factors."""
        cdef size_t f, k
        cdef float value
        cdef ExpanderFactor* factor
        for _ in range(count):
            value = 1
            for f in range(n_factors):
                factor, k = &factors[f], factors[f].chosen
                self.write(factor.prefix.data, factor.prefix.size)
                self.write(factor.text + factor.ends[k], factor.ends[k + 1] - factor.ends[k])
                value *= factor.values[k]
            self.values[self.n_done + self.n_waiting] = value
            self.n_waiting += 1
            self.name_starts[self.n_waiting] = self.n_written
            if self.n_waiting == MANY:
                self.flush()
            for f in range(n_factors):  # advance like an odometer
                factors[f].chosen += 1
                if factors[f].chosen < factors[f].last:
                    break
                factors[f].chosen = factors[f].first
        return 0

    cdef inline int write(self, const char* text, size_t size) except -1 nogil:
        """Add to the names, in whole blocks: every source has 16 bytes to spare."""
        if self.n_written + size + 16 > self.names.size():
            self.names.resize(2 * (self.n_written + size + 16))
        memcpy(&self.names[self.n_written], text, 16)
        if size > 16:
            memcpy(&self.names[self.n_written], text, size)
        self.n_written += size
        return 0

    cdef int flush(self) except -1 nogil:
        cdef Key[MANY] keys
        cdef int32_t* ids = &self.ids[self.n_done]
        cdef Py_ssize_t i
        for i in range(self.n_waiting):
            keys[i] = Key(
                self.names.data() + self.name_starts[i],
                self.name_starts[i + 1] - self.name_starts[i],
            )
        self.attributes.find_many(keys, self.n_waiting, ids)
        if self.adding:
            for i in range(self.n_waiting):
                if ids[i] < 0:
                    ids[i] = self.attributes.add(keys[i])
        self.n_done += self.n_waiting
        self.n_waiting = self.n_written = 0
        return poll(self.n_done // MANY, MANY)


def distinct_rows(const float[::1] values, const int32_t[::1] ids, const int64_t[::1] starts):
    """Number the rows of a table so that equal ones, unknown attributes apart, are alike."""
    result = np.empty(starts.shape[0] - 1, np.int32)
    cdef int32_t[::1] numbers = result
    cdef Vocabulary seen = Vocabulary()
    cdef string row
    cdef Py_ssize_t i, entry
    with nogil:
        for i in range(numbers.shape[0]):
            poll(i)
            row.clear()
            for entry in range(starts[i], starts[i + 1]):
                if ids[entry] >= 0:
                    row.append(<const char*>&ids[entry], sizeof(int32_t))
                    row.append(<const char*>&values[entry], sizeof(float))
            numbers[i] = seen.add(Key(row.data(), row.size()))
    return result
