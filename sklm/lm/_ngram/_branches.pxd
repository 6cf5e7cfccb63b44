# Find many children in one level of a trie at once.
#
# All searches take a step before any takes the next, so that their cache misses overlap, and the
# code has few jumps, since none could be predicted.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t

from sklm._core cimport simd
from sklm._core.interrupt cimport poll
from sklm.lm._ngram._columns cimport (
    ChildRange,
    IntColumn,
    OffsetColumn,
    address,
    children_of,
    integer_at,
    integers_of,
    offsets_of,
)
from sklm.lm._ngram._flags cimport flagged
from sklm.lm._ngram._packed_search cimport index_of_packed

cdef enum:
    WINDOW = 1024  # searches made together, few enough for their working arrays to stay cached
    BLOCK = 16  # words that are compared at once; a parent with more children is *wide*
    BUCKET = 8  # children in a bucket, which fills a cache line


cdef struct HashBucket:
    int32_t[BUCKET] words  # -1 where it is free
    int32_t[BUCKET] nodes  # a node tells its parent, by the range that it lies in


cdef struct Branches:
    OffsetColumn children  # where each node's children start in the next level
    IntColumn words  # of the next level
    HashBucket* buckets  # a hash table of the children of wide parents, if a plain level has one
    uint32_t n_buckets


cdef struct ChildSearches:
    int32_t[WINDOW] parents  # in: a node, or -1 if the level has no buckets
    int32_t[WINDOW] wanted  # in: a word
    int32_t[WINDOW] found  # out: the parent's child with that word, or -1


cdef struct SearchRanges:  # where each search has still to look
    int32_t[WINDOW] lows
    int32_t[WINDOW] widths
    int32_t[WINDOW] wide  # the searches whose range is more than a block
    int32_t n_wide


cdef inline Branches branches_of(children, words) except *:
    """Point at two columns, which the caller keeps alive."""
    cdef Branches branches
    branches.children, branches.words = offsets_of(children, len(words)), integers_of(words)
    branches.buckets = NULL
    branches.n_buckets = 0
    return branches


cdef inline int use_buckets(Branches* branches, const int8_t[::1] memory) except -1:
    """Point at the memory of a hash table, which the caller keeps alive."""
    branches.buckets = <HashBucket*>&memory[0]
    branches.n_buckets = <uint32_t>(memory.shape[0] // sizeof(HashBucket))
    return 0


cdef inline HashBucket* home_of(Branches branches, int32_t parent, int32_t word) noexcept nogil:
    """Return the first bucket that may hold a child. One that is full runs on into the next."""
    cdef uint64_t mixed = (<uint64_t>parent << 32 | <uint32_t>word) * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL
    return branches.buckets + ((mixed >> 32) * branches.n_buckets >> 32)


cdef inline HashBucket* after(Branches branches, HashBucket* bucket) noexcept nogil:
    return branches.buckets if bucket + 1 == branches.buckets + branches.n_buckets else bucket + 1


cdef inline Py_ssize_t count_wide(Branches branches, Py_ssize_t n_parents) noexcept nogil:
    """Return how many children the wide parents of a plain level have."""
    cdef const int32_t* children = <const int32_t*>branches.children.values.data
    cdef Py_ssize_t parent, total = 0
    cdef int32_t width
    for parent in range(n_parents):
        width = children[parent + 1] - children[parent]
        total += width if width > BLOCK else 0
    return total


cdef inline int hash_wide(Branches branches, Py_ssize_t n_parents) except -1 nogil:
    """Put those children in the buckets, which are free and have room to spare."""
    cdef const int32_t* children = <const int32_t*>branches.children.values.data
    cdef const int32_t* words = <const int32_t*>branches.words.data
    cdef Py_ssize_t node, stop
    cdef int32_t parent, last
    for parent in range(n_parents):
        stop, last = children[parent + 1], -1
        if stop - children[parent] <= BLOCK:
            continue
        for node in range(children[parent], children[parent] + BLOCK):
            simd.prefetch(home_of(branches, parent, words[node]))
        for node in range(children[parent], stop):
            poll(node)
            simd.prefetch(home_of(branches, parent, words[min(node + BLOCK, stop - 1)]))
            if words[node] > last:  # the repeats of a damaged model would pile up in one place
                last = words[node]
                insert(branches, home_of(branches, parent, last), last, <int32_t>node)
    return 0


cdef inline void insert(
    Branches branches, HashBucket* bucket, int32_t word, int32_t node
) noexcept nogil:
    cdef int32_t i, n_taken = 0
    while bucket.words[BUCKET - 1] >= 0:
        bucket = after(branches, bucket)
    for i in range(BUCKET):
        n_taken += bucket.words[i] >= 0
    bucket.words[n_taken], bucket.nodes[n_taken] = word, node


cdef inline int32_t find_child(
    const Branches* branches, int32_t parent, int32_t word
) noexcept nogil:
    """Make one search, without the set-up of many. Return the child, or -1."""
    cdef ChildRange children = children_of(branches.children, parent)
    cdef int32_t half, low = children.low, width = children.width
    if width > BLOCK and branches.buckets != NULL:
        return find_in_buckets(branches[0], parent, word, low, width)
    if width == 0:
        return -1
    while width > 1:
        half = width >> 1
        low += half & -<int32_t>(integer_at(branches.words, low + half) <= word)
        width -= half
    return low | -<int32_t>(integer_at(branches.words, low) != word)


cdef inline int32_t find_in_buckets(
    Branches branches, int32_t parent, int32_t word, int32_t low, int32_t width
) noexcept nogil:
    cdef HashBucket* bucket = home_of(branches, parent, word)
    cdef int32_t i, matches, found = 0  # one more than the child; at most one entry matches
    while True:
        for i in range(BUCKET):
            matches = (bucket.words[i] == word) & (
                <uint32_t>bucket.nodes[i] - <uint32_t>low < <uint32_t>width
            )
            found |= bucket.nodes[i] + 1 & -matches
        if found | (bucket.words[BUCKET - 1] < 0):
            return found - 1
        bucket = after(branches, bucket)


cdef inline void find_children(
    Branches branches, ChildSearches* searches, Py_ssize_t size
) noexcept nogil:
    """Make the first `size` searches."""
    if branches.buckets == NULL:
        find_by_halving(branches, searches, size)
    else:
        find_by_hashing(branches, searches, size)


cdef inline int32_t or_missing(int32_t node, int32_t index) noexcept nogil:
    return node | -<int32_t>(index < 0)


cdef inline void prefetch_block(const void* words) noexcept nogil:
    """Fetch both cache lines under a block: a masked load waits even for words that it skips."""
    simd.prefetch(words)
    simd.prefetch(<const int32_t*>words + BLOCK - 1)


cdef inline void find_by_hashing(
    Branches branches, ChildSearches* searches, Py_ssize_t size
) noexcept nogil:
    cdef const int32_t* children = <const int32_t*>branches.children.values.data
    cdef const int32_t* words = <const int32_t*>branches.words.data
    cdef int32_t[WINDOW] lows, highs, wide, narrow, unfinished
    cdef uint8_t[WINDOW] flags
    cdef HashBucket* homes[WINDOW]
    cdef HashBucket* bucket
    cdef Py_ssize_t i, j, n_wide, n_narrow
    cdef int32_t index
    for i in range(size):
        lows[i], highs[i] = children[searches.parents[i]], children[searches.parents[i] + 1]
    for i in range(size):
        flags[i] = highs[i] - lows[i] > BLOCK
    n_wide = flagged(flags, size, wide)
    for j in range(n_wide):
        i = wide[j]
        homes[i] = home_of(branches, searches.parents[i], searches.wanted[i])
        simd.prefetch(homes[i])
    for i in range(size):
        flags[i] ^= 1
    n_narrow = flagged(flags, size, narrow)
    for j in range(n_narrow):
        prefetch_block(words + lows[narrow[j]])
    for j in range(n_narrow):
        i = narrow[j]
        index = simd.index_of(words + lows[i], highs[i] - lows[i], searches.wanted[i])
        searches.found[i] = or_missing(lows[i] + index, index)
    while n_wide:  # a search that runs on past a full bucket waits for the next round
        for j in range(n_wide):
            i = wide[j]
            bucket = homes[i]
            index = simd.index_of_pair(bucket.words, searches.wanted[i], lows[i], highs[i])
            searches.found[i] = or_missing(bucket.nodes[index & BUCKET - 1], index)
            flags[j] = index & ~bucket.words[BUCKET - 1] < 0
        n_wide = flagged(flags, n_wide, unfinished)
        for j in range(n_wide):
            i = wide[j] = wide[unfinished[j]]
            homes[i] = after(branches, homes[i])
            simd.prefetch(homes[i])


cdef inline void find_by_halving(
    Branches branches, ChildSearches* searches, Py_ssize_t size
) noexcept nogil:
    cdef SearchRanges ranges
    cdef IntColumn words = branches.words
    cdef ChildRange children
    cdef int32_t i, parent, wanted, low, width, index, n_wide = 0
    for i in range(size):
        parent = searches.parents[i]
        children = children_of(branches.children, parent) if parent >= 0 else ChildRange(0, 0)
        low, width = children.low, children.width
        ranges.lows[i], ranges.widths[i], ranges.wide[n_wide] = low, width, i
        n_wide += width > BLOCK
        simd.prefetch(address(words, low + (width >> 1)))
    ranges.n_wide = n_wide
    halve(words, searches.wanted, &ranges)
    for i in range(size):
        prefetch_block(address(words, ranges.lows[i]))
    for i in range(size):
        low, width, wanted = ranges.lows[i], ranges.widths[i], searches.wanted[i]
        if words.width == 32:
            index = simd.index_of(<const int32_t*>words.data + low, width, wanted)
            index = min(index, width - 1)  # a damaged table may repeat a word
        else:
            index = index_of_packed(words.data, words.width, low, width, wanted)
        searches.found[i] = or_missing(low + index, index)


cdef inline void halve(
    IntColumn values, const int32_t* wanted, SearchRanges* ranges
) noexcept nogil:
    """Narrow the wide ranges to a block by binary search."""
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
