"""The product of a corpus's state attributes with the weights, and its transpose for the gradient.

Tokens share the rows of a block: all tokens after "the" have the same attributes at offset -1. A
row that enough tokens share is *cached*. Its scores are computed once, and the residuals of its
tokens are summed before they are added to the gradient. Other rows are multiplied token by token.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sklm._core.arrays import Floats, Offsets, Ragged, Singles
from sklm.features._extractor import AttributeTable
from sklm.tagging._linear.constants import CACHED_ROW_COST, TERM_COST
from sklm.tagging._linear.dispatch import product_kernels
from sklm.tagging._linear.templates import AttributeBlock
from sklm.tagging._linear.weights import WeightLayout

_CACHE_CHUNK_SIZE = 1 << 16  # scores of cached rows that are computed together


class StateScores:
    """The state attributes of a range of tokens, cut into chunks at ``cuts``.

    A token's scores are a row of length ``pitch``.
    """

    def __init__(
        self, blocks: list[AttributeBlock], layout: WeightLayout, cuts: Offsets, pitch: int
    ) -> None:
        blocks = [block.between(cuts[0], cuts[-1]) for block in blocks]
        self.width, self.pitch, self.cuts, self.n_cached = layout.width, pitch, cuts - cuts[0], 0
        direct, cached, slots = [each for each in blocks if each.rows is None], [], []
        for table, rows in (each for each in blocks if each.rows is not None):
            assert rows is not None
            chosen = _worth_caching(table, np.bincount(rows, minlength=table.n_rows), layout)
            if len(chosen):
                of_rows = np.full(table.n_rows, -1, np.int32)
                of_rows[chosen] = np.arange(self.n_cached, self.n_cached + len(chosen))
                cached.append((table, chosen, self.n_cached))
                slots.append(of_rows.take(rows))
                rows = rows | ~(slots[-1] >> 31)  # -1 where it is cached
                self.n_cached += len(chosen)
            direct.append(AttributeBlock(table, rows))
        self.direct = product_kernels.SortedProduct(direct, layout, self.cuts, pitch)

        step = max(_CACHE_CHUNK_SIZE // self.width, 1)
        self.cache_cuts = np.append(np.arange(0, self.n_cached, step), self.n_cached)
        self.to_cache = product_kernels.SortedProduct(
            [self._placed(*each) for each in cached], layout, self.cache_cuts, self.width
        )
        # To the tokens, a cached row is one attribute with dense weights.
        starts = np.arange(self.n_cached + 1, dtype=np.int64)
        identity = AttributeTable(np.ones(len(starts), np.float32), starts.astype(np.int32), starts)
        self.from_cache = product_kernels.SortedProduct(
            [AttributeBlock(identity, each) for each in slots],
            WeightLayout(starts * self.width, np.empty(0, np.int32), layout.n_columns),
            self.cuts,
            pitch,
        )

    def _placed(self, table: AttributeTable, chosen: Offsets, first: int) -> AttributeBlock:
        """Return a block that has some rows of a table from the slot ``first`` of the cache on."""
        rows = np.full(self.n_cached, -1, np.int32)
        rows[first : first + len(chosen)] = chosen
        return AttributeBlock(table, rows)

    @property
    def work_size(self) -> int:
        """The length of the working memory that `chunks` needs."""
        return self._cache_size + int(np.diff(self.cuts).max()) * self.pitch

    @property
    def _cache_size(self) -> int:
        return 2 * self.n_cached * self.width

    def chunks(self, weights: Singles, gradient: Singles, work: Singles) -> Iterator[Singles]:
        """Yield each chunk's scores.

        The caller replaces them by their residuals. When the iterator is used up, those have all
        been added to ``gradient``. ``work`` must start as zeros.
        """
        cache, cache_residuals = work[: self._cache_size].reshape(2, self.n_cached, self.width)
        parts = list(enumerate(pairwise(self.cache_cuts.tolist())))
        for part, (start, stop) in parts:
            self.to_cache.add_scores(part, weights, cache[start:stop])
        lengths = np.diff(self.cuts).tolist()
        buffer = work[self._cache_size :].reshape(-1, self.pitch)
        for chunk, length in enumerate(lengths):
            scores = buffer[:length]
            self.from_cache.add_scores(chunk, cache.ravel(), scores)
            self.direct.add_scores(chunk, weights, scores)
            yield scores
            self.from_cache.add_gradient(chunk, scores, cache_residuals.ravel())
            self.direct.add_gradient(chunk, scores, gradient)
            scores.view(np.uint8).fill(0)  # bytes get a memset
        for part, (start, stop) in parts:
            self.to_cache.add_gradient(part, cache_residuals[start:stop], gradient)


def _worth_caching(table: AttributeTable, uses: Offsets, layout: WeightLayout) -> Offsets:
    """Return the rows whose uses take less time through the cache."""
    shared = np.flatnonzero(uses > 1)
    ids, uses = Ragged(table.ids, table.starts).take(shared), uses[shared]
    lengths = layout.starts[ids.values + 1] - layout.starts[np.maximum(ids.values, 0)]
    dense = TERM_COST + layout.width / 8
    costs: Floats = np.where(lengths == layout.width, dense, TERM_COST + lengths)
    return shared[(uses - 1) * ids.with_values(costs).sums() > (uses + 2) * CACHED_ROW_COST * dense]
