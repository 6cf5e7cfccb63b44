"""The loss and the residuals of some sequences, given their scores.

The usual case is summed in single precision, which is several times faster than `Lattice.loss`.
That is left with missing tags, transition scores of a very wide range, and seldom used matrices.
Short sequences with few tags and one matrix are summed 16 at a time, in the lanes of SIMD packs.

With K tags, an exact step of the forward pass takes K^2 operations. So with many tags there is a
beam (after Pal, Sutton and McCallum, 2006): the true tag, and each tag i whose share alpha[i] is
above a threshold. The others are not dropped, but leave by the mean of all tags' weights M:

    alpha'[j] = exp(emission[j]) (sum_{i in beam} alpha[i] M[i, j] + rest * mean_i M[i, j])

Here ``rest`` is their total share. A step then takes K operations for each tag in the beam. Every
tag still gets a residual, the gradient is exactly that of this loss, and the loss is exact where
all weights are 0, at which a plain beam would be at its worst.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sklm._core.arrays import Floats, Ids, Offsets, Ragged, Singles, aligned_empty
from sklm._core.lattice import Lattice, Transitions
from sklm._core.threads import interruptible
from sklm.tagging._linear.constants import BEAM_THRESHOLD, MAX_EXACT_TAGS
from sklm.tagging._linear.dispatch import lane_kernels, loss_kernels

_MAX_RANGE = 30  # of transition scores, within which no sum can overflow or vanish
_MIN_USES = 8  # tokens for each matrix, below which preparing the matrices costs more than it saves
_MAX_LANE_TAGS = 31
_MIN_BUSY_LANES = 6  # of 16, below which it is faster to take one sequence after another


def row_length(n_tags: int) -> int:
    """Return the length of the kernels' rows, which have room for the end state too."""
    return n_tags // 32 * 32 + 32


class LossChunk(NamedTuple):
    """Consecutive sequences, whose scores are held together."""

    tags: Ragged
    sample_weight: Floats
    longest: int
    slots: tuple[Offsets, int]  # where each sequence starts in the lanes, and their length
    is_labelled: bool  # whether every token has a tag
    matrix_ids: Ids | None = None  # of each transition; None if there is only one matrix

    @classmethod
    def of(cls, tags: Ragged, sample_weight: Floats) -> Self:
        """Describe some sequences."""
        lengths, is_labelled = tags.lengths, tags.values.min(initial=0) >= 0
        return cls(tags, sample_weight, int(lengths.max()), lane_kernels.deal(lengths), is_labelled)


class TransitionWeights(NamedTuple):
    """The exponentials of some matrices of transition scores, in rows padded for the kernel."""

    weights: Singles  # (n_matrices, n_tags + 2, width); the last row is the mean of the tags' rows
    transposed: Singles  # the same by (next, previous), which only exact sums read
    threshold: float  # of the beam, or 0 for exact sums

    @classmethod
    def of(cls, scores: Singles) -> Self | None:
        """Take ``(n_matrices, previous, next)`` scores, or give None if their range is too wide.

        With a beam, the lowest are raised instead: exact sums could take a hundred times as long.
        """
        (n_matrices, size, _), top = scores.shape, scores.max()
        spread, has_beam = float(top) - float(scores.min()), size - 1 > MAX_EXACT_TAGS
        if not (spread <= _MAX_RANGE or (has_beam and spread < np.inf)):
            return None
        weights = aligned_empty((n_matrices, size + 1, row_length(size - 1)), np.float32)
        weights[..., size:] = 0
        np.exp(np.maximum(scores - top, -_MAX_RANGE), out=weights[:, :size, :size])
        weights[:, size] = weights[:, : size - 1].mean(axis=1)
        if has_beam:
            return cls(weights, weights, BEAM_THRESHOLD)
        transposed = aligned_empty(weights.shape, np.float32)
        transposed[..., size:] = 0
        transposed[:, :size, :size] = weights[:, :size, :size].swapaxes(1, 2)
        return cls(weights, transposed, 0)


class ChainLoss:
    """The loss of some chunks under some transition scores, a padded row for each matrix."""

    def __init__(self, matrices: Singles, n_tags: int, chunks: list[LossChunk]) -> None:
        self.n_tags, self.rows, size = n_tags, matrices, n_tags + 1
        self.scores = matrices[:, : size * size].reshape(-1, size, size)
        self.of_edges, self.kernel, self.lanes = np.zeros(self.scores.shape), None, None
        n_tokens = sum(len(chunk.tags.values) for chunk in chunks if chunk.is_labelled)
        if n_tokens > _MIN_USES * (len(matrices) - 1) and (
            weights := TransitionWeights.of(self.scores)
        ):
            longest = max(chunk.longest for chunk in chunks)
            self.kernel = loss_kernels.ForwardBackward(weights, longest, self.of_edges)
            if len(matrices) == 1 and n_tags <= _MAX_LANE_TAGS:
                self.lanes = lane_kernels.LaneForwardBackward(weights.weights[0], self.of_edges[0])

    def __call__(self, scores: Singles, chunk: LossChunk) -> float:
        """Return a chunk's loss, and replace its padded scores by their residuals."""
        if self.kernel is not None and chunk.is_labelled:
            sequences = *chunk.tags, chunk.sample_weight
            if self.lanes is not None and len(scores) >= _MIN_BUSY_LANES * chunk.longest:
                return self.lanes.run(scores, *sequences, *chunk.slots)
            return self.kernel.run(scores, *sequences, chunk.matrix_ids)
        scores = scores[:, : self.n_tags]
        emissions = interruptible(lambda: scores.astype(np.float64, order="C"), scores.size)
        lattice = Lattice(emissions, chunk.tags.offsets, self._transitions, chunk.matrix_ids)
        loss, residuals, of_edges = lattice.loss(chunk.tags.values, chunk.sample_weight)
        interruptible(lambda: np.copyto(scores, residuals), scores.size)
        self.of_edges += of_edges
        return loss

    @cached_property
    def _transitions(self) -> Transitions:
        return Transitions.first_order(self.scores.astype(np.float64))

    def edge_residuals(self) -> Singles:
        """Return the residuals of the transitions in all chunks so far, laid out as the scores."""
        if self.kernel is not None:
            self.kernel.finish()
        residuals = np.zeros_like(self.rows)
        residuals[:, : self.of_edges[0].size] = self.of_edges.reshape(len(residuals), -1)
        return residuals


def softmax_loss(scores: Singles, n_tags: int, chunk: LossChunk) -> float:
    """Do as `ChainLoss` for tokens that are classified each on its own."""
    return loss_kernels.softmax_loss(scores, n_tags, *chunk.tags, chunk.sample_weight)
