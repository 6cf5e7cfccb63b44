"""The lattice engine, which decodes for every tagger.

A *path* gives each token of a sequence one of ``n_tags`` tags. Its score is the sum of an
*emission* score for each token's tag and a *transition* score for each pair of adjacent tags. A
score of ``-inf`` forbids. The index ``n_tags`` stands for the start state as a previous tag, and
for the end state as a next one. A model's job is to produce these scores. Best paths, marginals,
constraints and pinned tags are handled here.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from sklm._core.arrays import Floats, Ids, Mask, Offsets, Ragged, aligned_empty
from sklm._core.cpu import load_kernels

if TYPE_CHECKING:
    from sklm._core import _lattice, _viterbi
else:
    _lattice = load_kernels("sklm._core._lattice")
    _viterbi = load_kernels("sklm._core._viterbi")


@dataclass(frozen=True, eq=False)
class Transitions:
    """Scores for going from each state to each tag.

    A *state* is as much of the history as the scores depend on. States are sorted into *groups*,
    within which the next tag alone decides the next state.
    """

    scores: Floats  # (n_matrices, n_states, n_tags + 1)
    groups: Ids  # the first state of each group, and n_states
    successors: Ids  # (n_groups, n_tags + 1)
    last_tags: Ids  # (n_states,)

    @classmethod
    def first_order(cls, scores: Floats) -> Self:
        """Take one ``(previous, next)`` matrix, or a stack for each position to choose from."""
        size = scores.shape[-1]
        tags = np.arange(size, dtype=np.int32)
        return cls(scores.reshape(-1, size, size), np.array([0, size], np.int32), tags[None], tags)

    @classmethod
    def second_order(cls, scores: Floats, pairs: Ids, pair_scores: Floats) -> Self:
        """Take a first-order matrix, and rows that replace it after some pairs of tags.

        The second tag of a pair is never the boundary. Histories without a row of their own share
        a state, so the work per token follows the pairs given, not all that could be.
        """
        size = len(scores)
        last_tags = np.concatenate([np.arange(size), pairs[:, 1]]).astype(np.int32)
        order = np.argsort(last_tags, kind="stable")
        state = np.argsort(order).astype(np.int32)
        successors = np.tile(state[:size], (size, 1))
        successors[pairs[:, 0], pairs[:, 1]] = state[size:]
        groups = np.append(state[:size], len(state)).astype(np.int32)
        rows = np.concatenate([scores, pair_scores])[order]
        return cls(rows[None], groups, successors, last_tags[order])

    @property
    def n_tags(self) -> int:
        """The number of tags."""
        return self.scores.shape[2] - 1

    @property
    def boundary(self) -> int:
        """The state before the first tag."""
        return int(self.successors[0, -1])

    def restricted(self, allowed: Mask) -> Self:
        """Forbid the transitions that are false in a ``(previous, next)`` matrix."""
        return replace(self, scores=np.where(allowed[self.last_tags], self.scores, -np.inf))

    def after(self, previous: Ids, tags: Ids) -> Ids:
        """Return the states reached by taking ``tags`` after the tags ``previous``."""
        return self.successors[previous if len(self.successors) > 1 else 0, tags]

    @cached_property
    def padded_scores(self) -> Floats:
        """The scores in rows padded to whole SIMD vectors."""
        *shape, size = self.scores.shape
        padded = aligned_empty((*shape, -(-size // 8) * 8))
        padded[..., :size] = self.scores
        padded[..., size:] = -np.inf
        return padded

    @cached_property
    def padded_weights(self) -> Floats:
        """The exponentials of `padded_scores`. Where they overflow, the kernels use logarithms."""
        with np.errstate(over="ignore"):
            return np.exp(self.padded_scores, out=aligned_empty(self.padded_scores.shape))

    @cached_property
    def reversed_weights(self) -> Floats:
        """The `padded_weights` of a first-order graph by ``(next, previous)``."""
        weights, size = self.padded_weights, self.n_tags + 1
        transposed = aligned_empty(weights.shape)
        transposed[..., :size] = weights[..., :size].swapaxes(1, 2)
        transposed[..., size:] = 0
        return transposed


@dataclass(frozen=True, eq=False)
class Lattice:
    """The scores of all paths through a batch of sequences.

    A sequence that has no path gets the score ``-inf`` and meaningless tags and marginals.
    """

    emissions: Floats  # (n_tokens, n_tags)
    offsets: Offsets
    transitions: Transitions
    matrix_ids: Ids | None = None  # of the transition into each token, and into each end

    def __post_init__(self) -> None:
        n_tokens, ids = self.offsets[-1], self.matrix_ids
        if self.emissions.shape != (n_tokens, self.transitions.n_tags):
            raise ValueError("The emissions do not fit the sequences and tags of the lattice.")
        if ids is not None and (
            len(ids) != n_tokens + len(self.offsets) - 1
            or not 0 <= ids.min(initial=0) <= ids.max(initial=0) < len(self.transitions.scores)
        ):
            raise ValueError("The matrix ids do not fit the sequences and matrices of the lattice.")

    @property
    def shares_matrices(self) -> bool:
        """Whether each matrix serves enough steps to repay work that is done once for it."""
        return self.matrix_ids is None or 8 * len(self.transitions.scores) <= len(self.emissions)

    def restricted(self, allowed: Mask) -> Self:
        """Keep the paths whose every transition is true in a ``(previous, next)`` matrix."""
        return replace(self, transitions=self.transitions.restricted(allowed))

    def pinned(self, tags: Ids) -> Self:
        """Keep the paths that have the given tag wherever it is not negative."""
        free = (tags[:, None] < 0) | (tags[:, None] == np.arange(self.transitions.n_tags))
        return replace(self, emissions=np.where(free, self.emissions, -np.inf))

    def best_paths(self) -> tuple[Ragged, Floats]:
        """Return the tags and the score of each sequence's best path (Viterbi)."""
        prunes = len(self.transitions.successors) == 1 and self.shares_matrices
        found = _viterbi.PrunedViterbi(self).best_paths() if prunes else None
        tags, scores = found or _lattice.Decoder(self, False).best_paths()
        return Ragged(tags, self.offsets), scores

    def ranked_paths(self, k: int) -> tuple[Ragged, Ragged]:
        """Return up to ``k`` best paths a sequence: one row of tags a path, one of scores each."""
        tags, scores, counts = _lattice.Decoder(self, False).ranked_paths(k)
        paths = Ragged.from_lengths(tags, np.diff(self.offsets).repeat(counts))
        return paths, Ragged.from_lengths(scores, counts)

    def marginals(self) -> tuple[Ragged, Floats]:
        """Return each tag's probability at each token, and the log of the sum over all paths."""
        marginals, log_z = _lattice.Decoder(self, True).marginals()
        return Ragged(marginals, self.offsets), log_z

    def loss(self, tags: Ids, weights: Floats) -> tuple[float, Floats, Floats]:
        """Return the weighted sum of -ln P(tags), and its gradients by emission and by transition.

        A negative tag is left open, so that all paths with the other tags count.
        """
        if len(self.transitions.successors) > 1:
            raise ValueError("Only a first-order lattice has gradients.")
        return _lattice.Decoder(self, True).loss(tags, weights)

    def path_scores(self, tags: Ids) -> Floats:
        """Return the score of one given path for each sequence."""
        paths, boundary = Ragged(tags, self.offsets), self.transitions.n_tags
        taken = paths.framed([], [boundary])
        # Each sequence's end doubles as the start state of the next one.
        last = np.roll(taken.values, 1)
        states = self.transitions.after(np.roll(last, 1), last)
        matrices = 0 if self.matrix_ids is None else self.matrix_ids
        steps = taken.with_values(self.transitions.scores[matrices, states, taken.values])
        return steps.sums() + paths.with_values(self.emissions[np.arange(len(tags)), tags]).sums()

    def span_probabilities(
        self, starts: Offsets, stops: Offsets, span_labels: Ids, labels: Ids, joins: Mask
    ) -> Floats:
        """Return the probability that each run of tokens is exactly one span with its label.

        The runs are in order, and each lies within one sequence. ``labels`` has each tag's label,
        and ``joins`` tells for each ``(previous, next)`` whether both belong to one span.
        """
        return _lattice.Decoder(self, True).span_probabilities(
            starts, stops, span_labels, labels, joins.view(np.uint8)
        )
