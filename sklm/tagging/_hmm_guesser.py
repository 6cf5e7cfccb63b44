"""Guess a word's tags from its shape and suffix.

A word's *signatures* say more and more about it: nothing, its shape, then its *hint* (the usual tag
of the same word in another letter case, if that was seen), then ever longer suffixes. The most
specific one that at least two rare training words had is its *class*. Rare words are the best
stand-ins for unknown ones, so they alone are counted.

Word lists tend to be all in one letter case, and so cannot show what a hint is worth. A model of
lists has one more class for each hint, for the words whose shape was never seen with it.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids
from sklm._core.storage import State, require, stored_counts, stored_ids
from sklm.tagging._hmm_counts import SLACK
from sklm.tagging._hmm_kernels import signatures

MAX_SUFFIX = 20

# Chosen on development data.
_RARE = 10  # the highest count of a rare word
_DEFERENCE = 5.0  # how many words' worth of weight a class gives to the less specific one

_HINT_TRUST = 0.9  # the probability of the hinted tag in a hint's own class


@dataclass(frozen=True, eq=False)
class Guesser:
    """The distribution of tags in each class of words."""

    max_suffix: int
    classes: Vocabulary
    guesses: Floats  # (n_classes, n_tags)
    folded: Vocabulary  # the training words without letter case
    hints: Ids  # the usual tag of each of those

    @classmethod
    def fit(
        cls, vocabulary: Vocabulary, word_tags: sparse.csr_array, max_suffix: int, listed: bool
    ) -> tuple[Self, Ids]:
        """Return the guesser, and the class of each training word."""
        words, totals = vocabulary.words, word_tags.sum(axis=1)
        folded, n_tags = Vocabulary(), word_tags.shape[1]
        if not words:  # where Baum-Welch starts from nothing
            none, even = np.empty(0, np.int32), np.full((1, n_tags), 1 / n_tags)
            return cls(max_suffix, Vocabulary([""]), even, folded, none), none
        hints, own_hints = _hints(folded.intern(map(str.casefold, words)), totals, word_tags)
        rare = totals <= max(_RARE, np.median(totals)) + SLACK
        rare_words, other_words = (tuple(compress(words, m.tolist())) for m in (rare, ~rare))
        seen = Vocabulary()
        chains = signatures(rare_words, own_hints[rare], max_suffix, seen, True)
        kept = np.bincount(chains[chains >= 0]) >= 2
        kept[0] = True
        classes = seen.subset(kept)
        chains = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[chains]

        # A more specific signature was always added later, so it has the higher id.
        own_classes = np.empty(len(words), np.int32)
        own_classes[rare] = chains.max(axis=1)
        others = signatures(other_words, own_hints[~rare], max_suffix, classes, False)
        own_classes[~rare] = others.max(axis=1)

        # Each rare word has one vote, shared among its tags; a word of fractional weight has less.
        sizes = np.diff(word_tags.indptr)
        cells = (own_classes.astype(np.int64) * n_tags).repeat(sizes) + word_tags.indices
        shares = (rare / np.maximum(totals, 1)).repeat(sizes) * word_tags.data
        votes = np.bincount(cells, shares, len(classes) * n_tags).reshape(-1, n_tags)
        guesses = _interpolated(votes.astype(np.float64, copy=False), chains)
        if (wordless := word_tags.sum(axis=0) == 0).any():  # no spelling speaks against those
            guesses[:, wordless] = guesses[0, wordless]
            guesses /= guesses.sum(axis=1, keepdims=True)
        if listed:
            classes.intern(map(_hint_key, range(n_tags)))
            hinted = _HINT_TRUST * np.eye(n_tags) + (1 - _HINT_TRUST) * guesses[0]
            guesses = np.vstack([guesses, hinted])
        return cls(max_suffix, classes, guesses, folded, hints), own_classes

    def classify(self, words: tuple[str, ...]) -> Ids:
        """Return the class of each unknown word."""
        folds = self.folded.lookup(map(str.casefold, words))
        hints, known = folds.copy(), folds >= 0
        hints[known] = self.hints[folds[known]]
        chains = signatures(words, hints, self.max_suffix, self.classes, False)
        unshown = np.flatnonzero(known & (chains[:, 2] < 0))
        chains[unshown, 2] = self.classes.lookup(map(_hint_key, hints[unshown].tolist()))
        return chains.max(axis=1, initial=0)

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "max_suffix": self.max_suffix,
            "classes": self.classes.to_state(),
            "guesses": self.guesses,
            "folded": self.folded.to_state(),
            "hints": self.hints,
        }

    @classmethod
    def from_state(cls, state: State, n_tags: int) -> Self:
        """Check stored arrays and rebuild the guesser."""
        classes, folded = map(Vocabulary.from_state, (state["classes"], state["folded"]))
        require(len(classes) and len(folded), "the guesser is empty")
        require(state["max_suffix"] in range(MAX_SUFFIX + 1), "max_suffix is out of range")
        return cls(
            int(state["max_suffix"]),
            classes,
            stored_counts(state["guesses"], "the guesses", (len(classes), n_tags)),
            folded,
            stored_ids(state["hints"], "the hints", n_tags, (len(folded),)),
        )


def _hint_key(hint: int) -> str:
    return f"\x7f{hint}"  # a signature begins with a shape, which is below 64


def _interpolated(votes: Floats, chains: Ids) -> Floats:
    """Turn the votes in each word's most specific class into every class's distribution."""
    parents, depths = np.zeros((2, len(votes) + 1), np.intp)  # the last place takes the -1s
    parents[chains[:, 1:]], depths[chains] = chains[:, :-1], np.arange(chains.shape[1])
    levels = [np.flatnonzero(depths[:-1] == depth) for depth in range(1, chains.shape[1])]
    for nodes in reversed(levels):
        np.add.at(votes, parents[nodes], votes[nodes])
    votes[0] += 1 / votes.shape[1]
    votes[0] /= votes[0].sum()
    for nodes in levels:
        counts = votes[nodes] + _DEFERENCE * votes[parents[nodes]]
        votes[nodes] = counts / counts.sum(axis=1, keepdims=True)
    return votes


def _hints(folds: Ids, totals: Floats, word_tags: sparse.csr_array) -> tuple[Ids, Ids]:
    """Return the hint of each folded form, and the one each word would have if it were unknown.

    That is the usual tag of the commonest spelling, or of the commonest other one; -1 for none.
    """
    tops = np.maximum.reduceat(word_tags.data, word_tags.indptr[:-1])
    places = np.flatnonzero(word_tags.data == tops.repeat(np.diff(word_tags.indptr)))
    usual = word_tags.indices[places[places.searchsorted(word_tags.indptr[:-1])]]
    order = np.lexsort((-totals, folds))
    sizes = np.bincount(folds)
    starts = sizes.cumsum() - sizes
    hints = usual[order[starts]].astype(np.int32)
    own = hints[folds]
    own[order[starts]] = np.where(
        sizes > 1, usual[order[np.minimum(starts + 1, len(order) - 1)]], -1
    )
    return hints, own
