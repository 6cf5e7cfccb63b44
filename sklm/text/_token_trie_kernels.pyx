"""Search rows of tokens for the paths of a `TokenTrie`."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from sklm._core.interrupt cimport poll


cdef struct TrieMatch:
    int64_t start, stop, node


def find_matches(
    token_trie,
    const uint8_t[::1] accepting,  # in: for each node
    const int32_t[::1] symbols,  # in: for each token; -1 if the trie lacks its word
    const int64_t[::1] offsets,
):
    """Return the start, stop and node of each span that leads to an accepting node, in 3 rows."""
    index = token_trie.index
    cdef Trie trie = trie_of(index)
    cdef vector[TrieMatch] found
    cdef Py_ssize_t row, start, stop, n_visited = 0
    cdef int32_t node
    if accepting.shape[0] != token_trie.n_nodes:
        raise ValueError("Each node of the trie needs one flag.")
    with nogil:
        for row in range(offsets.shape[0] - 1):
            for start in range(offsets[row], offsets[row + 1]):
                node, stop = first_node(&trie, symbols[start]), start + 1
                while node:
                    poll(n_visited, 32)
                    n_visited += 1
                    if accepting[node]:
                        found.push_back(TrieMatch(start, stop, node))
                    if stop == offsets[row + 1]:
                        break
                    node, stop = next_node(&trie, node, symbols[stop]), stop + 1
    result = np.empty((3, found.size()), np.int64)
    cdef int64_t[:, ::1] matches = result
    cdef size_t i
    for i in range(found.size()):
        matches[0, i], matches[1, i], matches[2, i] = found[i].start, found[i].stop, found[i].node
    return result
