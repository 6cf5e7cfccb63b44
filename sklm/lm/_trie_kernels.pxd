from libc.stdint cimport int32_t


cdef void find_children(
    const int32_t* children, const int32_t* words,
    const int32_t* parents, const int32_t* wanted, int32_t* found, Py_ssize_t size,
) noexcept nogil
