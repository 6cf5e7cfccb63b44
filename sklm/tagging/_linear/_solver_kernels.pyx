# sklm: one build per instruction set
"""The vector arithmetic of solvers.py.

It is bound by memory, so an iteration of L-BFGS makes only two passes, block by block. Each takes
a range of the weights. A slot of the history has a row of steps and one of the gradient's changes.
Or, to halve the memory, it has one row whose words hold the upper 16 bits of both.
"""

import numpy as np

from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from sklm._core cimport simd
from sklm._core.simd cimport Floats

cdef enum:
    BLOCK = 256  # weights, whose products are summed in single precision
    AHEAD = 2 * BLOCK


cdef union Word:
    uint32_t bits
    float value


def move(
    const float[::1] x, const float[::1] descent, const float[::1] preconditioner,
    const uint32_t[:, :, ::1] history, const int64_t[::1] slots, const float[:, ::1] coefficients,
    float scale, bint in_orthant, float[::1] moved, Py_ssize_t start, Py_ssize_t stop,
):
    """Set `moved` to x + preconditioner * (scale * descent + a . changes) + b . steps.

    The coefficients (b, a) are for some slots of the history. With `in_orthant`, the result is
    projected onto the orthant that OWL-QN chooses. Returns the step times the descent, the L1 norm
    of `moved`, and its squared L2 norm.
    """
    cdef float[BLOCK] row, scaled, sizes, steps, changes
    cdef Py_ssize_t i, k, size
    cdef float a, b, side, value
    cdef double predicted = 0, l1 = 0, l2 = 0
    with nogil:
        while start < stop:
            size = min(stop - start, <Py_ssize_t>BLOCK)
            prefetch(&x[start])
            prefetch(&descent[start])
            prefetch(&preconditioner[start])
            prefetch(&moved[start])
            for i in range(size):
                row[i], scaled[i] = 0, scale * descent[start + i]
            for k in range(slots.shape[0]):
                b, a = coefficients[0, k], coefficients[1, k]
                read_slot(history, slots[k], start, size, steps, changes)
                for i in range(size):
                    row[i] += b * steps[i]
                    scaled[i] += a * changes[i]
            for i in range(size):
                row[i] = x[start + i] + (row[i] + preconditioner[start + i] * scaled[i])
            for i in range(size if in_orthant else 0):
                side, value = descent[start + i], row[i]
                side = x[start + i] if x[start + i] != 0 else side
                row[i] = value if (value > 0) & (side > 0) | (value < 0) & (side < 0) else <float>0
            for i in range(size):
                value = row[i]
                moved[start + i], row[i], sizes[i] = value, value - x[start + i], fabsf(value)
            predicted += dot(row, &descent[start], size)
            l1 += total(sizes, size)
            l2 += dot(sizes, sizes, size)
            start += size
    return np.array([predicted, l1, l2])


def accept(
    const float[::1] x, const float[::1] gradient, const float[::1] moved, float[::1] new_gradient,
    float c1, float c2, const float[::1] preconditioner, uint32_t[:, :, ::1] history,
    const int64_t[::1] slots, float[::1] descent, Py_ssize_t start, Py_ssize_t stop,
):
    """Add the L2 penalty's gradient to `new_gradient`, and fill `descent` and the last slot.

    The descent is minus OWL-QN's pseudo-gradient: the smallest subgradient of loss + c1 |x|.
    Returns the products of each slot's (step, preconditioned change) with (descent, last change).
    """
    all_products = np.zeros((2, 2, slots.shape[0]))
    cdef double[:, :, ::1] products = all_products
    cdef float[BLOCK] steps, changes, last_change, scaled_descent, scaled_change
    cdef Py_ssize_t i, k, size, last = slots[slots.shape[0] - 1]
    cdef float up, down, weight, change
    with nogil:
        while start < stop:
            size = min(stop - start, <Py_ssize_t>BLOCK)
            prefetch(&x[start])
            prefetch(&gradient[start])
            prefetch(&moved[start])
            prefetch(&new_gradient[start])
            prefetch(&descent[start])
            prefetch(&preconditioner[start])
            for i in range(start, start + size):
                new_gradient[i] += 2 * c2 * moved[i]
            for i in range(size):
                steps[i] = moved[start + i] - x[start + i]
                change = new_gradient[start + i] - gradient[start + i]
                # Weights that the L1 penalty keeps at 0 say nothing on the others' curvature.
                changes[i] = change if (steps[i] != 0) | (c1 == 0) else <float>0
            write_slot(history, last, start, size, steps, changes)
            read_slot(history, last, start, size, steps, last_change)  # as it was rounded
            for i in range(start, start + size):
                up, down, weight = new_gradient[i] + c1, new_gradient[i] - c1, moved[i]
                up = up if (weight > 0) | ((weight == 0) & (up < 0)) else <float>0
                down = down if (weight < 0) | ((weight == 0) & (down > 0)) else <float>0
                descent[i] = -(up + down)
            for i in range(size):
                scaled_descent[i] = preconditioner[start + i] * descent[start + i]
                scaled_change[i] = preconditioner[start + i] * last_change[i]
            for k in range(slots.shape[0]):
                read_slot(history, slots[k], start, size, steps, changes)
                products[0, 0, k] += dot(steps, &descent[start], size)
                products[0, 1, k] += dot(steps, last_change, size)
                products[1, 0, k] += dot(changes, scaled_descent, size)
                products[1, 1, k] += dot(changes, scaled_change, size)
            start += size
    return all_products


cdef inline void write_slot(
    uint32_t[:, :, ::1] history, Py_ssize_t slot, Py_ssize_t start, Py_ssize_t size,
    const float* steps, const float* changes,
) noexcept nogil:
    cdef uint32_t* words = &history[slot, 0, start]
    cdef Py_ssize_t i
    cdef Word step, change
    if history.shape[1] == 2:
        memcpy(words, steps, size * sizeof(float))
        memcpy(&history[slot, 1, start], changes, size * sizeof(float))
        return
    for i in range(size):
        step.value, change.value = steps[i], changes[i]
        words[i] = (step.bits + 0x8000u) >> 16 << 16 | (change.bits + 0x8000u) >> 16


cdef inline void read_slot(
    const uint32_t[:, :, ::1] history, Py_ssize_t slot, Py_ssize_t start, Py_ssize_t size,
    float* steps, float* changes,
) noexcept nogil:
    cdef const uint32_t* words = &history[slot, 0, start]
    cdef Py_ssize_t i
    cdef Word step, change
    for i in range(history.shape[1]):
        prefetch(&history[slot, i, start])
    if history.shape[1] == 2:
        memcpy(steps, words, size * sizeof(float))
        memcpy(changes, &history[slot, 1, start], size * sizeof(float))
        return
    for i in range(size):
        step.bits, change.bits = words[i] >> 16 << 16, words[i] << 16
        steps[i], changes[i] = step.value, change.value


cdef inline void prefetch(const void* block) noexcept nogil:
    """Ask for a later block. There are more vectors than the processor follows by itself."""
    cdef Py_ssize_t i
    for i in range(BLOCK // 16):
        simd.prefetch(<const float*>block + AHEAD + 16 * i)


cdef inline double dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef Floats low = simd.fill_floats(0), high = low
    for i in range(0, size & -32, 32):
        low = simd.fma(simd.load(a + i), simd.load(b + i), low)
        high = simd.fma(simd.load(a + i + 16), simd.load(b + i + 16), high)
    cdef double result = simd.sum(simd.add(low, high))
    for i in range(size & -32, size):
        result += a[i] * b[i]
    return result


cdef inline double total(const float* a, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef Floats pack = simd.fill_floats(0)
    for i in range(0, size & -16, 16):
        pack = simd.add(pack, simd.load(a + i))
    cdef double result = simd.sum(pack)
    for i in range(size & -16, size):
        result += a[i]
    return result


def adagrad_step(
    const int64_t[::1] places, const float[::1] gradient, float rate, float c1, float c2,
    const float[::1] shares, float[::1] squares, float[::1] x,
):
    """Take a gradient step at some places, then a proximal step for their shares of the penalty."""
    cdef Py_ssize_t i, k
    cdef float step, moved, size
    with nogil:
        for i in range(places.shape[0]):
            k = places[i]
            squares[k] += gradient[i] * gradient[i]
            step = rate / sqrtf(squares[k] + <float>0.01)
            moved = x[k] - step * gradient[i]
            size = max(fabsf(moved) - step * shares[k] * c1, <float>0)
            x[k] = copysignf(size, moved) / (1 + 2 * step * shares[k] * c2)
