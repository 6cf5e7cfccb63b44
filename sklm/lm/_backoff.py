"""The query tables of an n-gram model."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Ragged
from sklm._core.storage import State, frozen, require, stored_scores
from sklm.lm._trie import Trie, search_kernels

Logs = NDArray[np.float32]


class BackoffTable:
    """The log probability of each n-gram in a trie, and the back-off weight of each context.

    As in an ARPA file, a word that is not listed after a context has its probability after the
    next shorter context, times the weight of the longer one.
    """

    def __init__(self, trie: Trie, log_probas: list[Logs], backoffs: list[Logs]) -> None:
        self.trie = trie
        self.log_probas = list(map(frozen, log_probas))
        self.backoffs = list(map(frozen, backoffs))
        self._searcher = search_kernels.Searcher(trie, log_probas, backoffs)

    @property
    def nbytes(self) -> int:
        """The size of the arrays."""
        arrays = (*self.trie.words, *self.trie.children, *self.log_probas, *self.backoffs)
        return sum(array.nbytes for array in arrays)

    def score_tokens(self, sequences: Ragged) -> Ragged:
        """Return the log probability of each token of each sequence, and of its end."""
        return Ragged(self._searcher.score(*sequences), sequences.widened_offsets(1))

    def next_proba(self, prefixes: Ragged) -> Floats:
        """Return the probability of each token, the end and the unknown symbol after prefixes."""
        return self._searcher.distributions(*prefixes)

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            **self.trie.to_state(),
            "log_probas": list(self.log_probas),
            "backoffs": list(self.backoffs),
        }

    @classmethod
    def from_state(cls, state: State, n_symbols: int) -> Self:
        """Check stored arrays and rebuild the table."""
        trie = Trie.from_state(state, n_symbols)

        def check(name: str, n_levels: int) -> list[Logs]:
            require(len(state[name]) == n_levels, f"{name} has the wrong number of levels")
            levels = zip(state[name], trie.words, strict=False)
            return [stored_scores(logs, name, np.float32, words.shape) for logs, words in levels]

        return cls(trie, check("log_probas", trie.ngram), check("backoffs", trie.ngram - 1))
