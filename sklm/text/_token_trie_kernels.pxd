from libc.stdint cimport int32_t, int64_t


cdef struct Trie:  # the arrays of `TokenTrie.index`
    const int32_t* roots
    const int64_t* first_edges
    const int32_t* words


cdef inline Trie trie_of(tuple index) except *:
    """Point at a `TokenTrie.index`. Keep that, since another thread may replace it in the cache."""
    cdef const int32_t[::1] roots, words
    cdef const int64_t[::1] first_edges
    roots, first_edges, words = index
    return Trie(&roots[0], &first_edges[0], &words[0])


cdef inline int32_t first_node(const Trie* trie, int32_t word) noexcept nogil:
    """Return the node that a word leads to from the root, or 0 if none. -1 is an unknown word."""
    return trie.roots[word + 1]


cdef inline int32_t next_node(const Trie* trie, int32_t node, int32_t word) noexcept nogil:
    """Do the same from any other node."""
    cdef int64_t half, edge = trie.first_edges[node], size = trie.first_edges[node + 1] - edge
    if word < 0 or size <= 0:
        return 0
    while size > 1:
        half = size >> 1
        edge += half if trie.words[edge + half] <= word else 0
        size -= half
    return <int32_t>edge + 1 if trie.words[edge] == word else 0
