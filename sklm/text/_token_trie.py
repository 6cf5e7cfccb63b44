"""A trie of token sequences, for finding the entries of a list in text.

The trie is one sorted array of edges. Node 0 is the root, and nodes are numbered breadth first.
Edge i leads to node i + 1, and is stored as

    parent * (V + 1) + the id of its word

where V is the size of the vocabulary. So a child is found by binary search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Mask, Offsets, Ragged
from sklm.text._token_trie_kernels import find_matches


@dataclass(frozen=True, eq=False)
class TokenTrie:
    """The prefixes of some token sequences. Its user keeps an array of what each node means."""

    vocabulary: Vocabulary
    edges: Offsets

    @classmethod
    def build(
        cls, vocabulary: Vocabulary, ids: Ids, starts: Offsets, stops: Offsets
    ) -> tuple[Self, Offsets]:
        """Return the trie of the slices ``ids[start:stop]``, and the node at which each ends."""
        nodes, levels, n_nodes = np.zeros(len(starts), np.int64), [np.empty(0, np.int64)], 1
        rows, lengths = np.arange(len(starts)), stops - starts
        for depth in range(lengths.max(initial=0)):
            rows = rows[lengths[rows] > depth]
            edges = nodes[rows] * (len(vocabulary) + 1) + ids[starts[rows] + depth]
            level, children = np.unique(edges, return_inverse=True)
            nodes[rows] = n_nodes + children
            levels.append(level)
            n_nodes += len(level)
        return cls(vocabulary, np.concatenate(levels)), nodes

    @property
    def n_nodes(self) -> int:
        """The number of nodes, with the root."""
        return len(self.edges) + 1

    def parents_and_words(self) -> tuple[Offsets, Offsets]:
        """Return the parent of each node but the root, and the id of the word that leads to it."""
        return np.divmod(self.edges, len(self.vocabulary) + 1)

    @cached_property
    def index(self) -> tuple[Ids, Offsets, Ids]:
        """What a kernel walks the trie by.

        That is the node to which each word leads from the root, or 0, after a 0 for unknown words;
        where each node's edges begin; and the word of each edge.
        """
        parents, words = self.parents_and_words()
        roots = np.zeros(len(self.vocabulary) + 2, np.int32)
        roots[words[parents == 0] + 1] = np.flatnonzero(parents == 0) + 1
        first_edges = parents.searchsorted(np.arange(self.n_nodes + 1)).astype(np.int64)
        return roots, first_edges, words.astype(np.int32)

    def find(self, words: Sequence[str], rows: Ragged, accepting: Mask) -> Offsets:
        """Find all spans, overlapping ones too, that lead from the root to an accepting node.

        ``rows`` holds indices into ``words``. The result's three rows are the spans' starts and
        stops in ``rows.values``, in sorted order, and their nodes.
        """
        symbols = self.vocabulary.lookup(words)[rows.values]
        return find_matches(self, accepting.view(np.uint8), symbols, rows.offsets)
