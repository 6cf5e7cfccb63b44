"""Viterbi for a first-order HMM, without the tags that cannot lie on a best path.

With T the log transition probabilities, the boundary included, a tag t can gain on a tag u at most

    max over s of (T(s, t) - T(s, u))  +  max over s of (T(t, s) - T(u, s))

on the way in and out. If a word's emission score for t falls short of that for its likeliest tag u
by more, then putting u in place of t improves any path. So each word keeps only the other tags, its
*candidates*, and the result is exactly that of the full lattice.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Mask, Offsets, Ragged
from sklm._core.cpu import load_kernels
from sklm.tagging._hmm.emissions import EmissionModel

if TYPE_CHECKING:
    from sklm.tagging._hmm import _pruning_kernels as kernels
else:
    kernels = load_kernels("sklm.tagging._hmm._pruning_kernels")

BLOCK_WIDTH = kernels.BLOCK_WIDTH
MAX_TAGS = 256  # the bounds take cubic time, and a tag must fit a byte
MAX_COPIED_TRANSITIONS = 1 << 22
MAX_EMISSIONS = 1 << 25  # words and word classes, times tags; each is looked at once
MAX_KEPT_SHARE = 0.5  # with more candidates, the vectors of the full lattice are faster
_MARGIN = 1e-6  # keeps ties, which rounding might break either way
_SCORES_PER_STEP = 1 << 17


@dataclass(frozen=True, eq=False)
class PrunedDecoder:
    """The candidates of each known word, and then those of each class of unknown words."""

    emissions: EmissionModel
    starts: Ids  # of each row's blocks
    blocks: Ids  # which of the distinct blocks each one is; the last is the boundary
    scores: Floats  # (len(blocks), BLOCK_WIDTH)
    block_tags: Ids  # (n_distinct_blocks, BLOCK_WIDTH)
    into_blocks: Floats  # the transitions, by (distinct block, previous tag, place in the block)
    into_tags: Floats  # the transitions, by (next, previous)

    @classmethod
    def build(cls, emissions: EmissionModel, transitions: Floats) -> Self | None:
        """Find the candidates. Return None if the model is too large, or if too many are left."""
        n_tags = len(transitions) - 1
        n_rows = len(emissions.known_classes) + len(emissions.unknown_words.classes)
        if n_tags > MAX_TAGS or n_rows * n_tags > MAX_EMISSIONS:
            return None
        gains = _greatest_gains(transitions) + _greatest_gains(transitions.T) + _MARGIN
        parts, n_kept, step = [], 0, _SCORES_PER_STEP // n_tags
        for start in range(0, n_rows, step):
            ids = np.arange(start, min(start + step, n_rows), dtype=np.int32)
            scores = emissions.word_and_class_scores(ids)
            with np.errstate(invalid="ignore"):  # an impossible tag with an infinite gain
                most = scores + gains[scores.argmax(axis=1)]
            kept = (most >= scores.max(axis=1, keepdims=True)) & (scores > -np.inf)
            parts.append(_in_blocks(scores, kept))
            n_kept += int(kept.sum())
        if n_kept > MAX_KEPT_SHARE * n_rows * n_tags:
            return None
        sizes, tags, scores = map(np.concatenate, zip(*parts, strict=True))
        packed, blocks = np.unique(tags.astype(np.uint8).view(np.uint32), return_inverse=True)
        if len(packed) * BLOCK_WIDTH * n_tags > MAX_COPIED_TRANSITIONS:
            return None
        distinct = np.append(packed.view(np.uint8), [n_tags] * BLOCK_WIDTH)
        block_tags = distinct.astype(np.int32).reshape(-1, BLOCK_WIDTH)
        return cls(
            emissions,
            Ragged.from_lengths(blocks, sizes // BLOCK_WIDTH).offsets.astype(np.int32),
            np.append(blocks, len(packed)).astype(np.int32),
            np.append(scores, np.zeros(BLOCK_WIDTH)).reshape(-1, BLOCK_WIDTH),
            block_tags,
            transitions[:, block_tags].swapaxes(0, 1).copy(),
            transitions.T.copy(),
        )

    @property
    def tokens_per_task(self) -> int:
        """How many tokens a thread should take at a time."""
        return min(1 << 16, (1 << 28) // self.into_tags.size)

    def best_paths(self, sequences: Ragged, novel: Vocabulary) -> tuple[Ragged, Floats]:
        """Return the tags and the score of each sequence's best path, as a `Lattice` does."""
        classes, shares = self.emissions.classify(novel)
        rows = classes + len(self.emissions.known_classes)
        tags, scores = kernels.CandidateViterbi(self, sequences, rows, shares).best_paths()
        return sequences.with_values(tags), scores


def _greatest_gains(scores: Floats) -> Floats:
    """Return the most by which each tag's row (column) exceeds each other tag's (row)."""
    rows = scores[:-1]
    with np.errstate(invalid="ignore"):  # where both are impossible, neither gains
        gains = [np.fmax.reduce(rows - row, axis=1, initial=-np.inf) for row in rows]
    return np.maximum(gains, 0)


def _in_blocks(scores: Floats, kept: Mask) -> tuple[Offsets, Ids, Floats]:
    """Return the sizes, tags and scores of sparse rows, each padded to one block or more."""
    counts = kept.sum(axis=1)
    sizes = np.maximum(counts + -counts % BLOCK_WIDTH, BLOCK_WIDTH)
    padding = sizes - counts
    places = np.arange(counts.sum()) + (padding.cumsum() - padding).repeat(counts)
    tags, own = np.zeros(sizes.sum(), np.int32), np.full(sizes.sum(), -np.inf)
    tags[places], own[places] = kept.nonzero()[1], scores[kept]
    return sizes, tags, own
