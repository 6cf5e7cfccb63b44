"""Turn rows of ids into lists of the tags that they stand for."""

from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t, int64_t

cdef extern from "Python.h":
    ctypedef struct PyVarObject
    void Py_SET_SIZE(PyVarObject* row, Py_ssize_t size)


def tag_lists(list tags not None, const int32_t[::1] ids, const int64_t[::1] offsets):
    """Return a list for each row."""
    cdef list rows = [], row
    cdef Py_ssize_t number, i, start
    for i in range(ids.shape[0]):
        if not 0 <= ids[i] < len(tags):
            raise IndexError(f"There is no tag {ids[i]}.")
    # The lists stay empty until all exist, so the garbage collections that they set off are brief.
    for number in range(offsets.shape[0] - 1):
        row = PyList_New(offsets[number + 1] - offsets[number])
        Py_SET_SIZE(<PyVarObject*>row, 0)
        rows.append(row)
    for number in range(offsets.shape[0] - 1):
        row, start = rows[number], offsets[number]
        Py_SET_SIZE(<PyVarObject*>row, offsets[number + 1] - start)
        for i in range(len(row)):
            tag = tags[ids[start + i]]
            Py_INCREF(tag)
            PyList_SET_ITEM(row, i, tag)
    return rows
