"""The distinct words of a batch that was encoded with a model's vocabulary."""

import numpy as np

from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int32_t, uint32_t


def renumber(int32_t[::1] ids, tuple known not None, tuple novel not None):
    """Number the words in place as they first appear. Return them, and their ids in `known` or -1.

    The time does not depend on the number of known words, since the table of new numbers is never
    cleared. It is a sparse set: an entry counts only if the list of old numbers confirms it.
    """
    cdef uint32_t[::1] new_ids = np.empty(len(known) + len(novel), np.uint32)
    all_old_ids = np.empty(ids.shape[0] + 1, np.int32)
    cdef int32_t[::1] old_ids = all_old_ids
    cdef Py_ssize_t i
    cdef uint32_t number, n = 0
    for i in range(ids.shape[0]):
        old_ids[n] = ids[i]
        number = min(new_ids[ids[i]], n)
        number = number if old_ids[number] == ids[i] else n
        new_ids[ids[i]] = number
        ids[i] = number
        n += number == n
    cdef tuple words = PyTuple_New(n)
    for i in range(n):
        if old_ids[i] < len(known):
            word = known[old_ids[i]]
        else:
            word, old_ids[i] = novel[old_ids[i] - len(known)], -1
        Py_INCREF(word)
        PyTuple_SET_ITEM(words, i, word)
    return words, all_old_ids[:n]
