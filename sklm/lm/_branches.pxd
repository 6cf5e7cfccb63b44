# Find many children in one level of a trie at once.
#
# All searches take a step before any takes the next, so that their cache misses overlap, and the
# code has few jumps, since none could be predicted.

from libc.stdint cimport int32_t

from sklm._core cimport simd
from sklm.lm._columns cimport Integers, address, integer_at, integers_of, unpacked

cdef enum:
    WINDOW = 512  # searches made together, few enough for their working arrays to stay cached
    BLOCK = 16  # words that are compared at once, and fill a cache line


cdef struct Branches:
    Integers children  # where each node's children start in the next level
    Integers words  # of the next level
    const int32_t* firsts  # the first word of each block, if the level has such an index
    int32_t shift  # block b starts at b * BLOCK - shift, where a cache line does


cdef struct Searches:
    int32_t[WINDOW] parents  # in: a node, or -1
    int32_t[WINDOW] wanted  # in: a word
    int32_t[WINDOW] found  # out: the parent's child with that word, or -1


cdef struct Ranges:  # where each search has still to look
    int32_t[WINDOW] lows
    int32_t[WINDOW] widths
    int32_t[WINDOW] wide  # the searches whose range is more than a block
    int32_t n_wide


cdef inline Branches branches_of(children, words) except *:
    """Point at two columns, which the caller keeps alive."""
    cdef Branches branches
    branches.children, branches.words = integers_of(children), integers_of(words)
    branches.firsts = NULL
    branches.shift = 0
    return branches


cdef inline void find_children(
    Branches branches, Searches* searches, Py_ssize_t size
) noexcept nogil:
    """Make the first `size` searches."""
    cdef Ranges ranges
    cdef Integers children = branches.children, words = branches.words
    cdef const int32_t* plain = <const int32_t*>words.data
    cdef int32_t i, _, parent, wanted, low, width, half, n_wide = 0
    for i in range(size):
        parent = searches.parents[i]
        low = integer_at(children, max(parent, 0))
        width = integer_at(children, parent + 1) - low if parent >= 0 else 0
        ranges.lows[i], ranges.widths[i], ranges.wide[n_wide] = low, width, i
        n_wide += width > BLOCK
        simd.prefetch(address(words, low))
        simd.prefetch(address(words, low + (width - 1 & -<int32_t>(width <= BLOCK))))
    ranges.n_wide = n_wide
    if branches.firsts == NULL:
        halve(words, searches.wanted, &ranges)
    else:
        find_blocks(branches, searches.wanted, &ranges)
    for i in range(size):
        low, width, wanted = ranges.lows[i], ranges.widths[i], searches.wanted[i]
        if width == 0:
            searches.found[i] = -1
            continue
        if words.width == 32:
            low += simd.count_below(plain + low, width - 1, wanted)
        else:
            for _ in range(4):  # enough halvings for a block
                half = width >> 1
                low += half & -<int32_t>(unpacked(words, low + half) <= wanted)
                width -= half
        searches.found[i] = low | -<int32_t>(integer_at(words, low) != wanted)


cdef inline void halve(Integers values, const int32_t* wanted, Ranges* ranges) noexcept nogil:
    """Narrow the wide ranges to a block by binary search. No range's first value is read."""
    cdef int32_t i, j, half, low, width, n_still, n_wide = ranges.n_wide
    while n_wide:
        n_still = 0
        for j in range(n_wide):
            i = ranges.wide[j]
            low, half = ranges.lows[i], ranges.widths[i] >> 1
            low += half & -<int32_t>(integer_at(values, low + half) <= wanted[i])
            width = ranges.widths[i] - half
            ranges.lows[i], ranges.widths[i], ranges.wide[n_still] = low, width, i
            n_still += width > BLOCK
            simd.prefetch(address(values, low + (width >> 1)))
        n_wide = n_still


cdef inline void find_blocks(
    Branches branches, const int32_t* wanted, Ranges* ranges
) noexcept nogil:
    """Narrow the wide ranges to a block by way of the index, which is small and stays cached."""
    cdef Ranges blocks
    cdef int32_t i, j, block, width, n_wide = 0
    cdef Py_ssize_t low, high, start, shift = branches.shift
    for j in range(ranges.n_wide):
        i = ranges.wide[j]
        low = ranges.lows[i] + shift
        block = <int32_t>(<size_t>low // BLOCK)
        width = <int32_t>(<size_t>(low + ranges.widths[i] - 1) // BLOCK) - block + 1
        blocks.lows[i], blocks.widths[i], blocks.wide[n_wide] = block, width, i
        n_wide += width > BLOCK
        simd.prefetch(branches.firsts + block + (width >> 1))
    blocks.n_wide = n_wide
    halve(Integers(<const unsigned char*>branches.firsts, 32), wanted, &blocks)
    for j in range(ranges.n_wide):
        i = ranges.wide[j]
        block = blocks.lows[i]
        block += simd.count_below(branches.firsts + block + 1, blocks.widths[i] - 1, wanted[i] + 1)
        start = <Py_ssize_t>block * BLOCK - shift
        low = max(start, <Py_ssize_t>ranges.lows[i])
        high = min(start + BLOCK, <Py_ssize_t>ranges.lows[i] + ranges.widths[i])
        ranges.lows[i], ranges.widths[i] = <int32_t>low, <int32_t>(high - low)
        simd.prefetch(address(branches.words, low))
        simd.prefetch(address(branches.words, high - 1))
