# Searches in a row of scores that is padded with -inf to a multiple of 8.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from sklm._core cimport simd
from sklm._core.simd cimport Doubles


cdef inline double highest(const double* row, Py_ssize_t width) noexcept nogil:
    """Return the highest score, passing over any NaN."""
    cdef Py_ssize_t j
    cdef Doubles top = simd.fill(-INFINITY)
    for j in range(0, width, 8):
        top = simd.max(simd.load(row + j), top)
    return simd.largest(top)


cdef inline Py_ssize_t first_at_least(
    const double* row, Py_ssize_t width, double least
) noexcept nogil:
    """Return the first place with a score of `least` or more, and 0 if there is none."""
    cdef Py_ssize_t j, start
    cdef uint64_t bits = 0
    for start in range(0, width, 64):
        for j in range(0, min(width - start, <Py_ssize_t>64), 8):
            bits |= simd.at_least(simd.load(row + start + j), simd.fill(least)) << j
        if bits:
            return start + simd.lowest_bit(bits)
    return 0
