"""Viterbi over each token's candidates, which pruning.py has chosen.

They come in blocks of a fixed size, padded with impossible ones. Most words have one block, so the
processor can foresee the loops, which matters more than the wasted sums. Each distinct block
has its own copy of the transitions into it, so its sums take a few vector instructions.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from sklm._core cimport simd
from sklm._core.interrupt cimport poll

cdef enum:
    WIDTH = 4  # of a block, as `simd.max_plus` takes it
    AHEAD = 8  # tokens, whose candidates are fetched into the cache

BLOCK_WIDTH = WIDTH

cdef struct Token:
    int32_t start, stop  # of its blocks
    double share  # what is added to their scores

cdef struct Column:  # a token's candidates
    const int32_t* blocks
    Py_ssize_t n_blocks
    Py_ssize_t first  # among the scores of the best paths to all candidates


cdef inline void extend(
    const double* into, const int32_t* block_tags, Column before, const double* emissions,
    double share, const double* paths, double* out,
) noexcept nogil:
    """Write the score of the best path to each candidate of one block."""
    cdef double[WIDTH] best
    cdef const int32_t* tags
    cdef Py_ssize_t i, j, block = 0
    paths += before.first
    for j in range(WIDTH):
        best[j] = -INFINITY
    while True:
        tags = block_tags + WIDTH * before.blocks[block]
        for i in range(WIDTH):
            simd.max_plus(best, into + WIDTH * <Py_ssize_t>tags[i], paths[i])
        block, paths = block + 1, paths + WIDTH
        if block == before.n_blocks:
            break
    for j in range(WIDTH):
        out[j] = best[j] + (emissions[j] + share)


cdef inline int32_t best_predecessor(
    const double* into, const int32_t* block_tags, Column before, const double* paths,
    double* total,
) noexcept nogil:
    """Return the first of the best tags before one, given the transitions into that."""
    cdef double[WIDTH] scores
    cdef double best, top = -INFINITY
    cdef const int32_t* tags
    cdef Py_ssize_t i, block = 0
    cdef int32_t best_tag = block_tags[WIDTH * before.blocks[0]]
    paths += before.first
    while True:
        tags = block_tags + WIDTH * before.blocks[block]
        for i in range(WIDTH):
            scores[i] = paths[i] + into[tags[i]]
        best = max(max(scores[0], scores[1]), max(scores[2], scores[3]))
        i = simd.lowest_bit(
            (scores[0] >= best) | (scores[1] >= best) << 1 | (scores[2] >= best) << 2 | 8
        )
        best_tag ^= (best_tag ^ tags[i]) & -<int32_t>(best > top)
        block, paths, top = block + 1, paths + WIDTH, max(top, best)
        if block == before.n_blocks:
            break
    total[0] = top
    return best_tag


def pruned_viterbi(
    decoder,
    const int32_t[::1] ids,  # in: the tokens; those past the known words index the novel ones
    const int64_t[::1] offsets,
    const int32_t[::1] novel_rows,  # in: the row of candidates of each novel word
    const double[::1] novel_shares,  # in: what a word adds to that row's scores
):
    """Return the tags of each sequence's best path, and its score, which is -inf if it has none."""
    all_tags, all_totals = np.empty(ids.shape[0], np.int32), np.empty(offsets.shape[0] - 1)
    cdef int32_t[::1] best_tags = all_tags
    cdef double[::1] totals = all_totals
    cdef const double[:, ::1] into_tags = decoder.into_tags, scores = decoder.scores
    cdef const double[:, :, ::1] into_blocks = decoder.into_blocks
    cdef const int32_t[::1] starts = decoder.starts, blocks = decoder.blocks
    cdef const int32_t[:, ::1] all_block_tags = decoder.block_tags
    cdef const int32_t* block_tags = &all_block_tags[0, 0]
    cdef Py_ssize_t n_known = len(decoder.emissions.known_classes), boundary = len(into_tags) - 1
    cdef Py_ssize_t sequence, i, j, word, start, length
    cdef int32_t tag, boundary_block = <int32_t>len(all_block_tags) - 1
    cdef vector[double] paths = vector[double](WIDTH)
    cdef vector[Token] tokens = vector[Token](ids.shape[0] + AHEAD)
    cdef vector[Column] columns
    cdef Column column, before
    cdef Token token
    cdef double share, total
    with nogil:
        for i in range(ids.shape[0]):
            poll(i)
            word, share = ids[i], 0
            if word >= n_known:
                word, share = novel_rows[word - n_known], novel_shares[word - n_known]
            tokens[i] = Token(starts[word], starts[word + 1], share)
        for sequence in range(totals.shape[0]):
            start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
            if columns.size() < <size_t>length:
                columns.resize(length)
            before = Column(&boundary_block, 1, 0)
            for i in range(start, start + length):
                poll(i, 4 * boundary)
                token = tokens[i + AHEAD]
                simd.prefetch(&blocks[token.start])
                simd.prefetch(&scores[token.start, 0])
                simd.prefetch(&scores[token.stop, 0])
                token = tokens[i]
                column = Column(
                    &blocks[token.start], token.stop - token.start,
                    before.first + WIDTH * before.n_blocks,
                )
                if paths.size() < <size_t>(column.first + WIDTH * column.n_blocks):
                    paths.resize(2 * (column.first + WIDTH * column.n_blocks))
                for j in range(column.n_blocks):
                    extend(
                        &into_blocks[column.blocks[j], 0, 0], block_tags, before,
                        &scores[token.start + j, 0], token.share, paths.data(),
                        &paths[column.first + WIDTH * j],
                    )
                before = columns[i - start] = column
            tag = best_predecessor(
                &into_tags[boundary, 0], block_tags, before, paths.data(), &totals[sequence]
            )
            for i in range(length - 1, -1, -1):
                best_tags[start + i] = tag
                if i:
                    tag = best_predecessor(
                        &into_tags[tag, 0], block_tags, columns[i - 1], paths.data(), &total
                    )
    return all_tags, all_totals
