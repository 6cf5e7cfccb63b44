# sklm: one build per instruction set
"""Viterbi over each token's candidates, which pruning.py has chosen.

They come in blocks of a fixed size, padded with impossible ones. Most words have one block, so the
processor can foresee the loops, which matters more than the wasted sums. Each distinct block
has its own copy of the transitions into it, so its sums take a few vector instructions.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll

cdef enum:
    WIDTH = 4  # of a block, as `simd.max_plus` takes it
    RUN_LENGTH = 256  # tokens

BLOCK_WIDTH = WIDTH

cdef struct Column:  # the candidates of a token, or the boundary between sequences
    int32_t start, n_blocks
    Py_ssize_t first  # among the scores of the best paths to all candidates
    double share  # what is added to their scores
    double* total  # of a boundary: where the score of the sequence before it goes
    int32_t tag  # on the best path


@cython.final
cdef class CandidateViterbi:
    """Working memory for one batch. Each thread needs its own.

    Each step must wait for the one before it. So the sequences are laid out in two runs, each a
    chain of columns from boundary to boundary, and the runs take turns.
    """

    cdef const int32_t[::1] starts, blocks, ids, novel_rows
    cdef const int32_t[:, ::1] block_tags
    cdef const int64_t[::1] offsets
    cdef const double[::1] novel_shares
    cdef const double[:, ::1] scores, into_tags
    cdef const double[:, :, ::1] into_blocks
    cdef Py_ssize_t n_known
    cdef vector[Column] columns
    cdef vector[double] paths

    def __init__(self, decoder, sequences, novel_rows, novel_shares):
        """Ids past the known words index the novel ones' rows of candidates, and their shares."""
        self.starts, self.blocks, self.scores = decoder.starts, decoder.blocks, decoder.scores
        self.block_tags, self.into_blocks = decoder.block_tags, decoder.into_blocks
        self.into_tags, self.n_known = decoder.into_tags, len(decoder.emissions.known_classes)
        self.ids, self.offsets = sequences
        self.novel_rows, self.novel_shares = novel_rows, novel_shares

    def best_paths(self):
        """Return the tags of each sequence's best path, and its score: -inf if it has none."""
        all_tags, all_totals = np.empty(len(self.ids), np.int32), np.empty(len(self.offsets) - 1)
        cdef int32_t[::1] tags = all_tags
        cdef double[::1] totals = all_totals
        cdef Py_ssize_t i, n, middle, stop, token = 0, sequence = 0
        cdef Column* columns
        with nogil:
            while sequence < totals.shape[0]:
                middle = self.add_run(&sequence, 0, &totals[0])
                stop = self.add_run(&sequence, middle, &totals[0])
                columns, n = self.columns.data(), max(middle, stop - middle)
                for i in range(1, n):
                    poll(token + i, 8 * self.into_tags.shape[0])
                    if i < middle:
                        self.forward(columns + i)
                    if middle + i < stop:
                        self.forward(columns + middle + i)
                for i in range(n - 1, 0, -1):
                    if i < middle:
                        self.backward(columns + i)
                    if middle + i < stop:
                        self.backward(columns + middle + i)
                for i in range(stop):
                    if columns[i].tag != self.into_tags.shape[0] - 1:
                        tags[token] = columns[i].tag
                        token += 1
        return all_tags, all_totals

    cdef Py_ssize_t add_run(
        self, Py_ssize_t* sequence, Py_ssize_t place, double* totals
    ) except -1 nogil:
        """Lay out the next sequences from a place among the columns on, and return their end."""
        cdef Py_ssize_t i, row, start = sequence[0], stop = start
        cdef const int64_t* offsets = &self.offsets[0]
        while stop < self.offsets.shape[0] - 1 and (
            offsets[stop] - offsets[start] + stop - start < RUN_LENGTH
        ):
            stop += 1
        i = place + offsets[stop] - offsets[start] + stop - start + 1
        self.columns.resize(max(self.columns.size(), <size_t>i))
        cdef Column* columns = self.columns.data()
        cdef Column column, boundary = Column(
            <int32_t>self.blocks.shape[0] - 1, 1, columns[place - 1].first + WIDTH if place else 0,
            0, NULL, <int32_t>self.into_tags.shape[0] - 1,
        )
        cdef Py_ssize_t opening = boundary.first, size = opening + WIDTH
        columns[place] = boundary
        for start in range(start, stop):
            for i in range(offsets[start], offsets[start + 1]):
                poll(i)
                row, column = self.ids[i], Column(0, 0, size, 0, NULL, 0)
                if row >= self.n_known:
                    column.share = self.novel_shares[row - self.n_known]
                    row = self.novel_rows[row - self.n_known]
                column.start = self.starts[row]
                column.n_blocks = self.starts[row + 1] - column.start
                simd.prefetch(&self.blocks[column.start])
                simd.prefetch(&self.scores[column.start, 0])
                place, size = place + 1, size + WIDTH * column.n_blocks
                columns[place] = column
            boundary.first, boundary.total = size, totals + start
            place, size = place + 1, size + WIDTH
            columns[place] = boundary
        self.paths.resize(max(self.paths.size(), <size_t>size))
        for i in range(WIDTH):
            self.paths[opening + i] = 0
        sequence[0] = stop
        return place + 1

    cdef inline const int32_t* tags_of(self, const Column* column, Py_ssize_t block) noexcept nogil:
        return &self.block_tags[0, 0] + WIDTH * <Py_ssize_t>self.blocks[column.start + block]

    cdef inline void forward(self, const Column* column) noexcept nogil:
        """Write the score of the best path to each candidate."""
        cdef double[WIDTH] best
        cdef const Column* before = column - 1
        cdef const double* paths = &self.paths[before.first]
        cdef double* out = &self.paths[column.first]
        cdef const double* into
        cdef const double* row
        cdef const int32_t* tags
        cdef Py_ssize_t i, block, own
        for own in range(column.n_blocks):
            into = &self.into_blocks[self.blocks[column.start + own], 0, 0]
            for i in range(WIDTH):
                best[i] = -INFINITY
            for block in range(before.n_blocks):
                tags = self.tags_of(before, block)
                for i in range(WIDTH):
                    row = into + WIDTH * <Py_ssize_t>tags[i]
                    simd.max_plus(best, row, paths[WIDTH * block + i])
            for i in range(WIDTH):
                best[i] += (&self.scores[column.start + own, 0])[i] + column.share
            memcpy(out + WIDTH * own, best, sizeof(best))
        if column.total != NULL:
            column.total[0] = out[0]
            for i in range(WIDTH):
                out[i] = 0

    cdef inline void backward(self, Column* column) noexcept nogil:
        """Find the first of the best tags before a column's."""
        cdef double[WIDTH] scores
        cdef Column* before = column - 1
        cdef const double* paths = &self.paths[before.first]
        cdef const double* into = &self.into_tags[column.tag, 0]
        cdef const int32_t* tags
        cdef double best, top = -INFINITY
        cdef Py_ssize_t i, block
        cdef int32_t tag = self.tags_of(before, 0)[0]
        for block in range(before.n_blocks):
            tags = self.tags_of(before, block)
            for i in range(WIDTH):
                scores[i] = paths[WIDTH * block + i] + into[tags[i]]
            best = max(max(scores[0], scores[1]), max(scores[2], scores[3]))
            i = simd.lowest_bit(
                (scores[0] >= best) | (scores[1] >= best) << 1 | (scores[2] >= best) << 2 | 8
            )
            tag ^= (tag ^ tags[i]) & -<int32_t>(best > top)
            top = max(top, best)
        before.tag = tag
