"""The counts from which an HMM is estimated."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids
from sklm._core.storage import State, require, stored_counts, stored_ids
from sklm.tagging._training import TaggedCorpus
from sklm.text._corpus import unite
from sklm.text._tags import TagSet


@dataclass(frozen=True, eq=False)
class Tally:
    """Distinct rows of ids in sorted order, each with its count."""

    keys: Ids
    counts: Floats

    @classmethod
    def of(cls, columns: list[Ids], shape: tuple[int, ...], weights: Floats | None) -> Self:
        """Count the rows that some columns make."""
        keys, rows = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
        counts = np.bincount(rows, weights, len(keys)).astype(np.float64)
        return cls(np.stack(np.unravel_index(keys, shape), axis=1).astype(np.int32), counts)

    @classmethod
    def merge(cls, parts: list[tuple["Tally", list[Ids]]], shape: tuple[int, ...]) -> Self:
        """Add up tallies, each given with the new ids for each of its columns."""
        columns = [
            np.concatenate([ids[axis][tally.keys[:, axis]] for tally, ids in parts])
            for axis in range(len(shape))
        ]
        return cls.of(columns, shape, np.concatenate([tally.counts for tally, _ in parts]))

    def to_state(self) -> State:
        """Return the arrays."""
        return {"keys": self.keys, "counts": self.counts}

    @classmethod
    def from_state(cls, state: State, shape: tuple[int, ...]) -> Self:
        """Check stored arrays and rebuild the tally."""
        keys = stored_ids(state["keys"], "a tally's keys", max(shape), (None, len(shape)))
        require((keys < shape).all(), "a tally's keys are out of range")
        return cls(keys, stored_counts(state["counts"], "a tally's counts", (len(keys),)))


@dataclass(frozen=True, eq=False)
class HMMCounts:
    """How often each word had each tag, and each tag followed each two."""

    vocabulary: Vocabulary
    tags: TagSet
    emissions: Tally  # (word, tag)
    trigrams: Tally  # three tags, of which any may be the boundary

    @classmethod
    def count(cls, tagged: TaggedCorpus) -> Self:
        """Count a corpus."""
        corpus, paths, tags = tagged
        boundary, words = len(tags), corpus.sequences.values
        shape = (max(len(corpus.vocabulary), 1), max(len(tags), 1))
        emissions = Tally.of([words, paths.values], shape, corpus.token_weights())
        # Each sequence's end doubles as the begin of the next one.
        taken = paths.framed([], [boundary])
        last = np.roll(taken.values, 1)
        before = np.where(last == boundary, last, np.roll(last, 1))
        weights = None if corpus.weights is None else corpus.weights.repeat(taken.lengths)
        trigrams = Tally.of([before, last, taken.values], (boundary + 1,) * 3, weights)
        return cls(corpus.vocabulary, tags, emissions, trigrams)

    def plus(self, other: "HMMCounts") -> "HMMCounts":
        """Return the counts of both corpora together."""
        vocabulary, *word_ids = unite(self.vocabulary, other.vocabulary)
        tags = TagSet(self.tags.tags + other.tags.tags)
        emissions, trigrams = [], []
        for counts, words in zip((self, other), word_ids, strict=True):
            ids: NDArray[np.int32] = np.append(tags.encode(counts.tags.tags), np.int32(len(tags)))
            emissions.append((counts.emissions, [words, ids]))
            trigrams.append((counts.trigrams, [ids] * 3))
        return HMMCounts(
            vocabulary,
            tags,
            Tally.merge(emissions, (len(vocabulary), len(tags))),
            Tally.merge(trigrams, (len(tags) + 1,) * 3),
        )

    def word_tags(self) -> sparse.csr_array:
        """Return the emission counts as a matrix of words by tags."""
        shape = (len(self.vocabulary), len(self.tags))
        return sparse.csr_array((self.emissions.counts, tuple(self.emissions.keys.T)), shape)

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "vocabulary": self.vocabulary.to_state(),
            "tags": list(self.tags.tags),
            "emissions": self.emissions.to_state(),
            "trigrams": self.trigrams.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check stored arrays and rebuild the counts."""
        vocabulary = Vocabulary.from_state(state["vocabulary"])
        tags = TagSet.from_state(state["tags"])
        return cls(
            vocabulary,
            tags,
            Tally.from_state(state["emissions"], (len(vocabulary), len(tags))),
            Tally.from_state(state["trigrams"], (len(tags) + 1,) * 3),
        )
