"""The negative log-likelihood of a featurized corpus, and its gradient.

With f_a the value of a state attribute and g_e that of an edge attribute, a linear-chain CRF has

    score(x, y) = sum_t [ sum_a f_a(x, t) w[a, y_t] + sum_e g_e(x, t) w[e, y_t-1, y_t] ]
    Z(x)        = sum_y exp score(x, y)
    loss        = -ln P(y | x) = ln Z(x) - score(x, y)

    d loss / d w[a, j]    = sum_t f_a(x, t) (P(y_t = j | x) - [y_t = j])
    d loss / d w[e, i, j] = sum_t g_e(x, t) (P(y_t-1 = i, y_t = j | x) - [y_t-1 = i, y_t = j])

The differences in parentheses are the *residuals*, which chain_loss.py finds by forward-backward.
Where tags are missing, the indicators become marginals given the known tags. A corpus without edges
is a multinomial logistic regression of each token's tag, which is how the CMM is trained.
margins.py adds the costs of errors to Z(x).

The corpus is cut into *shards*, each of which one thread sums, and a shard into *chunks*, whose
scores stay in the processor's cache. The cuts and the order of all sums are fixed, so the result is
the same for any number of threads.
"""

from functools import partial
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from sklm._core.arrays import Offsets, Singles, aligned_zeros
from sklm._core.threads import thread_map
from sklm.tagging._linear import constants
from sklm.tagging._linear.chain_loss import ChainLoss, LossChunk, row_length, softmax_loss
from sklm.tagging._linear.dispatch import product_kernels
from sklm.tagging._linear.featurize import FeaturizedCorpus, distinct
from sklm.tagging._linear.state_scores import StateScores
from sklm.tagging._linear.templates import AttributeBlock, StatesAndEdges, transition_rows
from sklm.tagging._linear.weights import WeightLayout

_CHUNK_SIZE = 1 << 17  # scores
_MAX_SHARED_ROWS = 1 << 13  # of transition matrices that a whole shard keeps


class NegativeLogLikelihood:
    """A function of one vector, which holds the weights of states and then those of edges."""

    def __init__(
        self,
        corpus: FeaturizedCorpus,
        layouts: StatesAndEdges[WeightLayout],
        n_jobs: int | None = None,
    ) -> None:
        self.layouts, self.n_jobs = layouts, n_jobs
        n_shards = 2 ** sum(corpus.n_tokens >= each for each in constants.SHARDS_DOUBLE_AT)
        cuts = _cuts(corpus.tags.offsets, -(-corpus.n_tokens // n_shards))
        self.shards = list(thread_map(partial(_Shard, corpus, layouts), pairwise(cuts), n_jobs))

    def __call__(self, x: Singles) -> tuple[float, Singles]:
        """Return the loss and its gradient."""
        stopped = Event()
        results = thread_map(lambda shard: shard(x, stopped), self.shards, self.n_jobs, stopped)
        total, gradient = next(results, None) or (0.0, np.zeros_like(x))
        try:
            for loss, own in results:
                total += loss
                gradient += own
        finally:
            stopped.set()
        return total, gradient


class _ChunkGroup(NamedTuple):
    """Consecutive chunks, and the transition matrices that they use."""

    chunks: list[LossChunk]
    n_matrices: int = 0
    edges: "product_kernels.SortedProduct | None" = None  # has a row for each matrix


class _Shard:
    """The loss of a range of sequences."""

    def __init__(
        self,
        corpus: FeaturizedCorpus,
        layouts: StatesAndEdges[WeightLayout],
        bounds: tuple[int, int],
    ) -> None:
        self.corpus, self.layouts = corpus, layouts
        offsets, pitch = corpus.tags.offsets, row_length(corpus.n_tags)
        cuts = bounds[0] + _cuts(corpus.tags.rows(*bounds).offsets, _CHUNK_SIZE // pitch)
        self.states = StateScores(corpus.states, layouts.states, offsets[cuts], pitch)
        self.work: Singles | None = None
        self.groups = [self._group(cuts)]
        if self.groups[0].n_matrices > max(_MAX_SHARED_ROWS // (corpus.n_tags + 1), 1):
            self.groups = [self._group(cuts[i : i + 2]) for i in range(len(cuts) - 1)]

    def _group(self, cuts: Offsets) -> _ChunkGroup:
        corpus, offsets = self.corpus, self.corpus.tags.offsets
        chunks = [
            LossChunk.of(corpus.tags.rows(start, stop), corpus.sample_weight[start:stop])
            for start, stop in pairwise(cuts)
        ]
        if corpus.edges is None:
            return _ChunkGroup(chunks)
        assert corpus.edges.rows is not None
        used, rows = distinct(corpus.edges.rows[offsets[cuts[0]] : offsets[cuts[-1]]])
        if len(used) > 1:
            by_chunk = np.split(rows, offsets[cuts[1:-1]] - offsets[cuts[0]])
            chunks = [
                chunk._replace(matrix_ids=transition_rows(own, chunk.tags.offsets))
                for chunk, own in zip(chunks, by_chunk, strict=True)
            ]
        block, whole = AttributeBlock(corpus.edges.table, used), np.array([0, len(used)], np.int64)
        layout = self.layouts.edges
        edges = product_kernels.SortedProduct([block], layout, whole, layout.width)
        return _ChunkGroup(chunks, len(used), edges)

    def _cleared_work(self) -> Singles:
        """Return zeros. A large array is kept, since the system takes long to hand out another."""
        if (work := self.work) is not None:
            work.view(np.uint8).fill(0)
            return work
        work = aligned_zeros((self.states.work_size,), np.float32)
        self.work = work if len(work) >= _CHUNK_SIZE else None
        return work

    def __call__(self, x: Singles, stopped: Event) -> tuple[float, Singles]:
        """Return the loss and its gradient. They mean nothing if the caller has ``stopped``."""
        corpus, first_edge = self.corpus, self.layouts.states.size
        total, gradient = 0.0, aligned_zeros(x.shape, np.float32)
        all_scores = self.states.chunks(x, gradient, self._cleared_work())
        for chunks, n_matrices, edges in self.groups:
            if edges is not None:
                matrices = np.zeros((n_matrices, self.layouts.edges.width), np.float32)
                edges.add_scores(0, x[first_edge:], matrices)
                chain_loss = ChainLoss(matrices, corpus.n_tags, chunks)
            for chunk, scores in zip(chunks, all_scores, strict=False):
                if stopped.is_set():
                    return total, gradient
                if edges is None:
                    total += softmax_loss(scores, corpus.n_tags, chunk)
                    continue
                if any(corpus.margins):
                    emissions = scores[:, : corpus.n_tags]
                    corpus.margins.add_costs(emissions, chunk.tags.values, corpus.outside)
                total += chain_loss(scores, chunk)
            if edges is not None:
                edges.add_gradient(0, chain_loss.edge_residuals(), gradient[first_edge:])
        next(all_scores, None)  # which completes the gradient
        return total, gradient


def _cuts(offsets: Offsets, size: int) -> Offsets:
    """Return where to cut sequences into pieces of about ``size`` tokens."""
    starts = offsets.searchsorted(np.arange(0, offsets[-1], max(size, 1)))
    return np.unique(np.append(starts, len(offsets) - 1))
