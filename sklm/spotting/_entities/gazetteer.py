"""The listed names, and the parts that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Mask, Offsets, Ragged, log
from sklm._core.storage import State, stored_array, stored_counts
from sklm.spotting._entities import constants
from sklm.text._corpus import Corpus
from sklm.text._token_trie import TokenTrie


@dataclass(eq=False)
class Gazetteer:
    """Phrases, each with a positive weight."""

    trie: TokenTrie
    weights: Floats  # for each node of the trie; 0 where no phrase ends

    def __post_init__(self) -> None:
        self._is_phrase = self.weights > 0
        parents, words = self.trie.parents_and_words()
        self._at_boundary = np.zeros((2, len(self.trie.vocabulary) + 1), bool)
        self._at_boundary[0, words[parents == 0]] = True
        self._at_boundary[1, words[self._is_phrase[1:]]] = True
        self.log_weights = log(self.weights)
        # With the weights read as odds, the log probabilities against each phrase and for it.
        log_odds = np.where(self.log_weights > constants.MIN_LOG_ODDS, self.log_weights, -np.inf)
        log_odds[0] = -np.inf
        self.log_shares = -np.logaddexp(0, log_odds[:, None] * [1, -1])

    @classmethod
    def of_names(cls, names: Corpus, max_length: int) -> Self:
        """Weight each name of up to ``max_length`` tokens by its share of the list."""
        sequences, vocabulary, weights = names
        weights = np.ones(sequences.n_rows) if weights is None else weights
        shares = weights / weights.sum() * (sequences.lengths <= max_length)
        starts = sequences.offsets[:-1]
        stops = starts + np.minimum(sequences.lengths, max_length)
        trie, ends = TokenTrie.build(vocabulary, sequences.values, starts, stops)
        return cls(trie, np.bincount(ends, shares, trie.n_nodes).astype(np.float64))

    @classmethod
    def of_parts(cls, names: Corpus, max_length: int, sampled: bool = False) -> Self:
        """Weight each n-gram of the names by the odds that, standing alone, it is not a name.

        "John" often is a name, and "State Park" is not. A list shows which case it is by how many
        of its names lie inside others. Names that were ``sampled`` from a smoothed model do not
        show it, since many of them are fragments.
        """
        sequences, vocabulary, _ = names
        name_starts = sequences.offsets[:-1].repeat(sequences.lengths)
        name_stops = sequences.offsets[1:].repeat(sequences.lengths)
        starts = np.arange(len(name_starts), dtype=np.int64)
        stops = np.minimum(name_stops, starts + min(max_length, constants.MAX_PART_LENGTH))
        trie, _ = TokenTrie.build(vocabulary, sequences.values, starts, stops)

        starts, stops, nodes = trie.find(vocabulary.words, sequences, np.ones(trie.n_nodes, bool))
        whole = (starts == name_starts[starts]) & (stops == name_stops[starts])
        as_part, as_whole = (np.bincount(nodes, each, trie.n_nodes) for each in (~whole, whole))
        ratios = as_part / (1 + as_whole)
        if sampled:
            return cls(trie, ratios**constants.SAMPLED_PART_POWER / 2)
        n_nested = as_whole[as_part > 0].sum()
        nesting = (n_nested + 1) / (constants.USUAL_NESTING * sequences.n_rows + 1)
        return cls(trie, ratios / nesting**constants.NESTING_POWER / 2)

    def at_boundary(self, words: list[str], last: bool) -> Mask:
        """Tell whether each word begins some phrase or, with ``last``, ends one."""
        return self._at_boundary[int(last), self.trie.vocabulary.lookup(words)]

    @property
    def is_in_one_case(self) -> bool:
        """Whether the phrases are all in capitals, or all in small letters."""
        return self._only_case is not None

    def missed_by_case(self, sequences: Ragged, words: tuple[str, ...]) -> str | None:
        """Return a phrase of a text that has the listed ones only in another letter case.

        Only a list that is all in one case is checked. Single words are no evidence, since "it" is
        not "IT".
        """
        if (convert := self._only_case) is None or (others := tuple(map(convert, words))) == words:
            return None
        if len(missed := self._long_matches(others, sequences)) and not len(
            self._long_matches(words, sequences)
        ):
            return " ".join(words[i] for i in sequences.values[slice(*missed[0])].tolist())
        return None

    @cached_property
    def _only_case(self) -> Callable[[str], str] | None:
        letters = "".join(self.trie.vocabulary.words)
        return str.upper if letters.isupper() else str.lower if letters.islower() else None

    def _long_matches(self, words: Sequence[str], sequences: Ragged) -> Offsets:
        """Return a row with the start and the stop of each phrase of several tokens."""
        spans = self.trie.find(words, sequences, self._is_phrase)[:2].T
        return spans[spans[:, 1] - spans[:, 0] > 1]

    def to_state(self) -> State:
        """Return the arrays."""
        vocabulary = self.trie.vocabulary.to_state()
        return {"vocabulary": vocabulary, "keys": self.trie.edges, "ends": self.weights[1:]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check stored arrays and rebuild the trie."""
        edges = stored_array(state["keys"], "the phrases", np.int64)
        weights = stored_counts(state["ends"], "the phrases' weights", edges.shape)
        trie = TokenTrie(Vocabulary.from_state(state["vocabulary"]), edges)
        return cls(trie, np.append(0, weights))
