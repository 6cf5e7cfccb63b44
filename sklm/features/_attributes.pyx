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

from sklm._core._vocabulary cimport MANY, Key, Vocabulary, whole_key
from sklm._core.interrupt cimport poll

cdef double MAX_VALUE = 1e9
cdef int MAX_DEPTH = 20
cdef size_t MAX_PRODUCT = 1_000_000  # attributes that one cross gives one token


class BadResult(ValueError):
    """A result that is no feature. The arguments are its index, its name and what is wrong."""


@cython.final
cdef class Column:
    """The attributes of each result, as the ends of their names with values.

    After the results comes one more row, for a place outside the sequence.
    """

    cdef string text, path
    cdef vector[size_t] ends  # of each attribute's name in the text
    cdef vector[float] values
    cdef vector[size_t] starts  # of each result's attributes
    cdef vector[char] scratch
    cdef bint named  # whether something precedes these ends of names

    def __init__(self, list results not None, bint named):
        self.named = named
        self.ends.push_back(0)
        self.starts.push_back(0)
        for result in results:
            self.put(result, 0)
            self.starts.push_back(self.values.size())
        self.path = b"<outside>"
        self.emit(1)
        self.starts.push_back(self.values.size())
        self.text.append(16, 0)

    def is_empty(self):
        """Tell whether no result has an attribute."""
        return self.values.size() == 1

    cdef int emit(self, double value) except -1:
        if not fabs(value) <= MAX_VALUE:
            self.refuse(f"has the value {value}. Give a finite number, up to {MAX_VALUE:g}")
        if value != 0:
            self.text.append(self.path)
            self.ends.push_back(self.text.size())
            self.values.push_back(<float>value)
        return 0

    cdef int refuse(self, problem) except -1:
        raise BadResult(self.starts.size() - 1, self.path.decode("utf-8", "replace"), problem)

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


cdef struct Factor:
    Key prefix
    const char* text
    const size_t* ends
    const float* values
    const size_t* starts
    Py_ssize_t offset
    Py_ssize_t outside  # the row for a place outside the sequence
    bint per_word


@cython.final
cdef class Expander:
    """Builds the name of every attribute of every item, and finds the names' ids in batches."""

    cdef vector[Factor] factors
    cdef vector[size_t] templates  # where each one's factors start
    cdef vector[size_t] firsts, chosen  # of the current item's attributes, for each factor
    cdef vector[size_t] lasts
    cdef Vocabulary attributes
    cdef bint adding
    cdef object owners
    cdef size_t n_written
    cdef vector[char] names  # of the attributes that wait for their ids
    cdef size_t[MANY + 1] name_starts
    cdef Py_ssize_t n_waiting
    cdef vector[int32_t] ids
    cdef vector[float] values

    def __init__(self, tuple templates not None, Vocabulary attributes not None, bint adding):
        """Take templates whose factors are (prefix, column, offset, whether it is per word)."""
        cdef Column column
        cdef bytes prefix
        self.owners, self.attributes, self.adding = [templates], attributes, adding
        self.templates.push_back(0)
        for template in templates:
            for prefix, column, offset, per_word in template:
                prefix += bytes(16)
                self.owners.append(prefix)
                self.factors.push_back(Factor(
                    Key(prefix, len(prefix) - 16), column.text.data(), column.ends.data(),
                    column.values.data(), column.starts.data(), offset,
                    column.starts.size() - 2, per_word,
                ))
            self.templates.push_back(self.factors.size())
        self.firsts.resize(self.factors.size())
        self.lasts.resize(self.factors.size())
        self.chosen.resize(self.factors.size())

    def expand(self, const int32_t[::1] words, const int64_t[::1] offsets):
        """Return the values, ids and row starts of each token's attributes; -1 for unknown ones."""
        all_starts = np.zeros(words.shape[0] + 1, np.int64)
        cdef int64_t[::1] starts = all_starts
        cdef Py_ssize_t sequence, token, place, row
        cdef size_t f, template
        cdef Factor* factor
        with nogil:
            for sequence in range(offsets.shape[0] - 1):
                for token in range(offsets[sequence], offsets[sequence + 1]):
                    for f in range(self.factors.size()):
                        factor = &self.factors[f]
                        place, row = token + factor.offset, factor.outside
                        if offsets[sequence] <= place < offsets[sequence + 1]:
                            row = words[place] if factor.per_word else place
                        self.firsts[f], self.lasts[f] = factor.starts[row], factor.starts[row + 1]
                    for template in range(self.templates.size() - 1):
                        self.multiply(self.templates[template], self.templates[template + 1])
                    starts[token + 1] = self.values.size()
            self.flush()
        if self.ids.empty():
            return np.empty(0, np.float32), np.empty(0, np.int32), all_starts
        return (
            np.array(<float[:self.values.size()]>self.values.data()),
            np.array(<int32_t[:self.ids.size()]>self.ids.data()),
            all_starts,
        )

    cdef int multiply(self, size_t first, size_t last) except -1 nogil:
        """Emit every combination of one attribute from each of some factors."""
        cdef size_t f, k, count = 1
        cdef float value
        cdef Factor* factor
        for f in range(first, last):
            self.chosen[f] = self.firsts[f]
            count = min(count * (self.lasts[f] - self.firsts[f]), <size_t>INT32_MAX)
        if last - first > 1 and count > MAX_PRODUCT:
            with gil:
                raise ValueError(
                    f"A cross gives one token more than {MAX_PRODUCT:,} attributes. "
                    "Cross features that have fewer."
                )
        while count:
            value = 1
            for f in range(first, last):
                factor, k = &self.factors[f], self.chosen[f]
                self.write(factor.prefix.data, factor.prefix.size)
                self.write(factor.text + factor.ends[k], factor.ends[k + 1] - factor.ends[k])
                value *= factor.values[k]
            self.values.push_back(value)
            self.n_waiting += 1
            self.name_starts[self.n_waiting] = self.n_written
            if self.n_waiting == MANY:
                self.flush()
            for f in range(first, last):  # advance like an odometer
                self.chosen[f] += 1
                if self.chosen[f] < self.lasts[f]:
                    break
                self.chosen[f] = self.firsts[f]
            count -= 1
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
        cdef int32_t[MANY] ids
        cdef Py_ssize_t i
        for i in range(self.n_waiting):
            keys[i] = Key(
                self.names.data() + self.name_starts[i],
                self.name_starts[i + 1] - self.name_starts[i],
            )
        self.attributes.find_many(keys, self.n_waiting, ids)
        for i in range(self.n_waiting):
            if self.adding and ids[i] < 0:
                ids[i] = self.attributes.add(keys[i])
        self.ids.insert(self.ids.end(), &ids[0], &ids[0] + self.n_waiting)
        self.n_waiting = self.n_written = 0
        return poll(self.ids.size() | (MANY - 1))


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
