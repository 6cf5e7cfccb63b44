# sklm: one build per instruction set
"""A sparse table times the weights, prepared for the many products of training.

Attributes have different numbers of weights, so in the table's order the processor would guess the
end of most loops wrongly. Here the entries are sorted by that number, once, within tiles of rows
whose scores fit the fastest cache.
"""

import numpy as np

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport POLL_PERIOD, check_signals, poll
from sklm._core.simd cimport Floats

cdef enum:
    AHEAD = 96  # how many terms the weights are prefetched ahead
    TILE_SIZE = 1 << 13  # scores
    MIN_TILE_ROWS = 64  # or else few terms would have the same length


cdef struct Term:  # one attribute of one row
    uint32_t start  # of its weights
    uint32_t cell  # of its row's first score in the tile, or of the only one that it adds to
    float value


cdef struct Run:  # terms of one tile that have the same number of weights
    Py_ssize_t length, start, stop
    Py_ssize_t origin  # the tile's first cell in the chunk


cdef struct Block:  # as `AttributeBlock`
    const float* values
    const int32_t* ids
    const int64_t* starts
    const int32_t* rows  # or NULL


@cython.final
cdef class SortedProduct:
    """Multiplies chunks of rows by the weights, or their transpose by residuals."""

    cdef Term* terms
    cdef Py_ssize_t n_terms
    cdef uint8_t[::1] memory  # of the terms; NumPy's comes in huge pages
    cdef vector[Run] runs
    cdef vector[size_t] chunks  # where each one's runs start
    cdef const int32_t[::1] columns
    cdef Py_ssize_t width, pitch

    def __init__(self, list blocks not None, layout, const int64_t[::1] cuts, Py_ssize_t pitch):
        """Take the sum of some blocks, cut into chunks. A negative row or id is left out.

        The rows of scores and of residuals will have the length `pitch`.
        """
        cdef const int64_t[::1] starts = layout.starts
        cdef vector[Block] sources
        cdef vector[Term] terms
        cdef vector[uint32_t] lengths
        cdef Py_ssize_t chunk, start, stop, size, n_rows = max(TILE_SIZE // pitch, MIN_TILE_ROWS)
        if starts[starts.shape[0] - 1] > UINT32_MAX:
            raise ValueError("There are over 4 billion weights. Use fewer features or tags.")
        self.columns, self.width, self.pitch = layout.columns, layout.width, pitch
        for block in blocks:
            sources.push_back(block_of(block))
        with nogil:
            size = count_entries(sources, cuts[0], cuts[cuts.shape[0] - 1]) + AHEAD
        self.memory = np.zeros(size * sizeof(Term), np.uint8)
        self.terms = <Term*>&self.memory[0]
        with nogil:
            self.chunks.push_back(0)
            for chunk in range(cuts.shape[0] - 1):
                start = cuts[chunk]
                while start < cuts[chunk + 1]:
                    stop = min(start + n_rows, cuts[chunk + 1])
                    collect(sources, &starts[0], start, stop, pitch, terms, lengths)
                    self.add_tile(terms, lengths, (start - cuts[chunk]) * pitch)
                    start = stop
                self.chunks.push_back(self.runs.size())

    cdef int add_tile(
        self, vector[Term]& terms, vector[uint32_t]& lengths, Py_ssize_t origin
    ) except -1 nogil:
        """Append terms by counting sort, in runs that are short enough for Ctrl-C."""
        cdef vector[Py_ssize_t] places
        cdef Py_ssize_t i, length, stop, size, start = self.n_terms
        places.resize(self.width + 1)
        for i in range(<Py_ssize_t>lengths.size()):
            places[lengths[i]] += 1
        for length in range(1, self.width + 1):
            places[length], stop = start, start + places[length]
            while start < stop:
                size = min(stop - start, POLL_PERIOD // length + 1)
                self.runs.push_back(Run(length, start, start + size, origin))
                start += size
        self.n_terms = start
        for i in range(<Py_ssize_t>lengths.size()):
            if lengths[i] == 1:
                terms[i].cell += self.columns[terms[i].start]
            self.terms[places[lengths[i]]] = terms[i]
            places[lengths[i]] += 1
        return 0

    def add_scores(self, Py_ssize_t chunk, const float[::1] weights, float[:, ::1] out):
        """Add to each row of `out` the weights of its attributes."""
        with nogil:
            self.multiply(chunk, <float*>&weights[0], &out[0, 0], False)

    def add_gradient(self, Py_ssize_t chunk, const float[:, ::1] residuals, float[::1] gradient):
        """Add each row of `residuals` to the gradient of its attributes."""
        with nogil:
            self.multiply(chunk, &gradient[0], <float*>&residuals[0, 0], True)

    cdef inline int multiply(
        self, Py_ssize_t chunk, float* weights, float* rows, bint transposed
    ) except -1 nogil:
        cdef const Term* terms = self.terms
        cdef Py_ssize_t work = 0
        cdef size_t i
        cdef Run run
        for i in range(self.chunks[chunk], self.chunks[chunk + 1]):
            run = self.runs[i]
            if run.length == 1:
                multiply_single(terms, run, weights, rows + run.origin, transposed)
            elif run.length != self.width:
                multiply_sparse(
                    terms, run, &self.columns[0], weights, rows + run.origin, transposed
                )
            elif run.length > 32:
                multiply_wide(terms, run, weights, rows + run.origin, transposed)
            else:
                multiply_narrow(terms, run, weights, rows + run.origin, transposed)
            work += run.length * (run.stop - run.start)
            if work > 8 * POLL_PERIOD:
                work = check_signals()
        return 0


cdef Block block_of(block) except *:
    cdef const float[::1] values = block.table.values
    cdef const int32_t[::1] ids = block.table.ids, rows = block.rows
    cdef const int64_t[::1] starts = block.table.starts
    cdef Block result = Block(&values[0], &ids[0], &starts[0], NULL)
    if rows is not None:
        result.rows = &rows[0]
    return result


cdef Py_ssize_t count_entries(
    vector[Block]& blocks, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t i, row, total = 0
    for block in blocks:
        for i in range(start, stop):
            row = i if block.rows == NULL else block.rows[i]
            total += block.starts[row + 1] - block.starts[max(row, 0)]
    return total


cdef int collect(
    vector[Block]& blocks, const int64_t* starts, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t pitch, vector[Term]& terms, vector[uint32_t]& lengths,
) except -1 nogil:
    """List the terms of a range of rows, and how many weights each has."""
    cdef Py_ssize_t i, row, entry, size = 0
    cdef int32_t attribute
    terms.resize(count_entries(blocks, start, stop))
    lengths.resize(terms.size())
    for i in range(start, stop):
        poll(i, 256)
        for block in blocks:
            row = i if block.rows == NULL else block.rows[i]
            for entry in range(block.starts[max(row, 0)], block.starts[row + 1]):
                attribute = block.ids[entry]
                if attribute >= 0:
                    terms[size] = Term(
                        <uint32_t>starts[attribute], <uint32_t>((i - start) * pitch),
                        block.values[entry],
                    )
                    lengths[size] = <uint32_t>(starts[attribute + 1] - starts[attribute])
                    size += lengths[size] > 0
    lengths.resize(size)
    return 0


cdef inline void multiply_narrow(
    const Term* terms, Run run, float* weights, float* rows, bint transposed
) noexcept nogil:
    """Multiply dense rows of up to 32 weights. The compiler makes a loop for each length."""
    cdef Py_ssize_t i, width = run.length
    cdef float* source
    cdef float* target
    cdef float value
    for i in range(run.start, run.stop):
        simd.prefetch(terms + i + 4 * AHEAD)
        simd.prefetch(weights + terms[i + AHEAD].start)
        simd.prefetch(weights + terms[i + AHEAD].start + width - 1)
        source, target = weights + terms[i].start, rows + terms[i].cell
        value = terms[i].value
        if transposed:
            source, target = target, source
        simd.add_scaled(target, source, value, 8)
        if width > 8:
            simd.add_scaled(target + 8, source + 8, value, 8)
            if width > 16:
                simd.add_scaled(target + 16, source + 16, value, 8)
                if width > 24:
                    simd.add_scaled(target + 24, source + 24, value, 8)


cdef inline void multiply_wide(
    const Term* terms, Run run, float* weights, float* rows, bint transposed
) noexcept nogil:
    cdef Py_ssize_t i, j, n_packed = run.length & -16
    cdef float* source
    cdef float* target
    cdef const float* ahead
    cdef Floats value
    for i in range(run.start, run.stop):
        source, target = weights + terms[i].start, rows + terms[i].cell
        value, ahead = simd.fill_floats(terms[i].value), weights + terms[i + 2].start
        if transposed:
            source, target = target, source
        for j in range(0, n_packed, 16):
            simd.prefetch(ahead + j)
            simd.store(target + j, simd.fma(value, simd.load(source + j), simd.load(target + j)))
        simd.add_scaled(target + n_packed, source + n_packed, terms[i].value, run.length - n_packed)


cdef inline void multiply_single(
    const Term* terms, Run run, float* weights, float* rows, bint transposed
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.start, run.stop):
        simd.prefetch(terms + i + 4 * AHEAD)
        simd.prefetch(weights + terms[i + AHEAD].start)
        if transposed:
            weights[terms[i].start] += terms[i].value * rows[terms[i].cell]
        else:
            rows[terms[i].cell] += terms[i].value * weights[terms[i].start]


cdef inline void multiply_sparse(
    const Term* terms, Run run, const int32_t* columns, float* weights, float* rows,
    bint transposed,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef float* row
    cdef Term term
    for i in range(run.start, run.stop):
        simd.prefetch(terms + i + 4 * AHEAD)
        simd.prefetch(weights + terms[i + AHEAD].start)
        simd.prefetch(columns + terms[i + AHEAD].start)
        simd.prefetch(weights + terms[i + AHEAD].start + run.length)
        simd.prefetch(columns + terms[i + AHEAD].start + run.length)
        term = terms[i]
        row = rows + term.cell
        if transposed:
            for k in range(term.start, term.start + run.length):
                weights[k] += term.value * row[columns[k]]
        else:
            for k in range(term.start, term.start + run.length):
                row[columns[k]] += term.value * weights[k]
