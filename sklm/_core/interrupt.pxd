from cpython.exc cimport PyErr_CheckSignals


cdef inline int poll(Py_ssize_t iteration) except -1 nogil:
    """Let Ctrl-C through, once in a million iterations of a loop that holds no GIL."""
    if iteration & 0xFFFFF == 0xFFFFF:
        with gil:
            PyErr_CheckSignals()
    return 0
