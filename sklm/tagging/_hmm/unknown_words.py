"""The unknown-word model: g(tag | word) from a word's shape and suffix, after TnT (Brants, 2000).

A word has a chain of ever more specific signatures:

1. the empty one;
2. its shape, such as whether it has capitals or digits;
3. that, and its variant tag: the commonest tag of the same word in another letter case, if any;
4. those, and ever longer suffixes.

The word's class is its most specific signature that at least two rare training words had. Only rare
words are counted, since they resemble unknown ones most. With c(k, t) the number of rare words of
class k with the tag t, each class is interpolated with its less specific parent:

    g(t | k) = (c(k, t) + m g(t | parent of k)) / (c(k) + m)

Word lists tend to be all in one letter case, so they cannot show how reliable a variant tag is. A
model built from lists therefore has one more class for each variant tag, with fixed probabilities.
It serves the words whose shape was never seen with that variant tag.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Mask, Offsets
from sklm._core.storage import State, require, stored_counts, stored_ids
from sklm.tagging._hmm._kernels import add_signatures, commonest_tags, find_classes, interpolate
from sklm.tagging._hmm.constants import (
    CASE_VARIANT_PROBABILITY,
    MAX_RARE_COUNT,
    PARENT_CLASS_WEIGHT,
)
from sklm.tagging._hmm.counts import COUNT_TOLERANCE

MAX_SUFFIX = 20


@dataclass(frozen=True, eq=False)
class UnknownWordModel:
    """The distribution of tags in each class of words."""

    max_suffix: int
    classes: Vocabulary
    tag_probabilities: Floats  # (n_classes, n_tags)
    folded: Vocabulary  # the training words without letter case
    variant_tags: Ids  # the commonest tag of each of those

    @classmethod
    def fit(
        cls, vocabulary: Vocabulary, word_tags: sparse.csr_array, max_suffix: int, listed: bool
    ) -> tuple[Self, Ids]:
        """Return the model, and the class of each training word."""
        words, totals = vocabulary.words, word_tags.sum(axis=1)
        folded, n_tags = Vocabulary(), word_tags.shape[1]
        if not words:  # where Baum-Welch starts from nothing
            none, uniform = np.empty(0, np.int32), np.full((1, n_tags), 1 / n_tags)
            return cls(max_suffix, Vocabulary([""]), uniform, folded, none), none
        variant_tags, own_variant_tags = _find_variant_tags(
            folded.intern(map(str.casefold, words)), totals, word_tags
        )
        rare = totals <= max(MAX_RARE_COUNT, np.median(totals)) + COUNT_TOLERANCE
        classes, parents, own_classes = _learn_classes(words, own_variant_tags, rare, max_suffix)

        # Each rare word counts once, divided among its tags; less if its weight is a fraction.
        sizes = np.diff(word_tags.indptr)
        cells = (own_classes.astype(np.int64) * n_tags).repeat(sizes) + word_tags.indices
        shares = (rare / np.maximum(totals, 1)).repeat(sizes) * word_tags.data
        counts = np.bincount(cells, shares, len(classes) * n_tags)
        tag_probabilities = counts.astype(np.float64, copy=False).reshape(-1, n_tags)
        interpolate(tag_probabilities, parents, PARENT_CLASS_WEIGHT)
        if (wordless := word_tags.sum(axis=0) == 0).any():  # these may have any word
            tag_probabilities[:, wordless] = tag_probabilities[0, wordless]
            tag_probabilities /= tag_probabilities.sum(axis=1, keepdims=True)
        if listed:
            classes.intern(map(_variant_key, range(n_tags)))
            of_variants = (
                CASE_VARIANT_PROBABILITY * np.eye(n_tags)
                + (1 - CASE_VARIANT_PROBABILITY) * tag_probabilities[0]
            )
            tag_probabilities = np.vstack([tag_probabilities, of_variants])
        return cls(max_suffix, classes, tag_probabilities, folded, variant_tags), own_classes

    def classify(self, words: tuple[str, ...]) -> Ids:
        """Return the class of each unknown word."""
        if len(self.classes) == 1:
            return np.zeros(len(words), np.int32)
        tables = self.classes, self.folded, self._variant_classes
        return find_classes(words, self.variant_tags, self.max_suffix, *tables)

    @cached_property
    def _variant_classes(self) -> Ids:
        """The class of each variant tag alone, or -1."""
        return self.classes.lookup(map(_variant_key, range(self.tag_probabilities.shape[1])))

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "max_suffix": self.max_suffix,
            "classes": self.classes.to_state(),
            "guesses": self.tag_probabilities,
            "folded": self.folded.to_state(),
            "hints": self.variant_tags,
        }

    @classmethod
    def from_state(cls, state: State, n_tags: int) -> Self:
        """Check stored arrays and rebuild the model."""
        classes, folded = map(Vocabulary.from_state, (state["classes"], state["folded"]))
        require(len(classes) and len(folded), "the unknown-word model is empty")
        require(state["max_suffix"] in range(MAX_SUFFIX + 1), "max_suffix is out of range")
        return cls(
            int(state["max_suffix"]),
            classes,
            stored_counts(state["guesses"], "the classes' tags", (len(classes), n_tags)),
            folded,
            stored_ids(state["hints"], "the variant tags", n_tags, (len(folded),)),
        )


def _variant_key(tag: int) -> str:
    return f"\x7f{tag}"  # a signature begins with a shape, which is below 64


def _learn_classes(
    words: tuple[str, ...], variant_tags: Ids, rare: Mask, max_suffix: int
) -> tuple[Vocabulary, Offsets, Ids]:
    """Return the classes, the next less specific one of each, and the class of each word."""
    rare_words, other_words = (tuple(compress(words, own.tolist())) for own in (rare, ~rare))
    seen = Vocabulary()
    chains = add_signatures(rare_words, variant_tags[rare], max_suffix, seen)
    kept = np.bincount(chains[chains >= 0]) >= 2
    kept[0] = True
    classes = seen.subset(kept)
    chains = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[chains]
    parents = np.zeros(len(classes) + 1, np.int64)  # the last place takes the -1s
    parents[chains[:, 1:]] = chains[:, :-1]

    # A more specific signature was always added later, so it has the higher id.
    own_classes = np.empty(len(words), np.int32)
    own_classes[rare] = chains.max(axis=1)
    own_classes[~rare] = find_classes(other_words, variant_tags[~rare], max_suffix, classes)
    return classes, parents[:-1], own_classes


def _find_variant_tags(folds: Ids, totals: Floats, word_tags: sparse.csr_array) -> tuple[Ids, Ids]:
    """Return the variant tag of each case-folded form, and of each word as if it were unknown.

    The first is the commonest tag of the commonest spelling. The second leaves out the word's own
    spelling, and is -1 if there is no other.
    """
    commonest = commonest_tags(word_tags.indptr, word_tags.indices, word_tags.data)
    order = np.lexsort((-totals, folds))
    sizes = np.bincount(folds)
    starts = sizes.cumsum() - sizes
    variant_tags = commonest[order[starts]]
    own = variant_tags[folds]
    own[order[starts]] = np.where(
        sizes > 1, commonest[order[np.minimum(starts + 1, len(order) - 1)]], -1
    )
    return variant_tags, own
