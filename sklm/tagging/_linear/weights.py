"""The weights of a linear tagger: one row for each attribute, one column for each outcome.

An outcome is a tag for a state attribute, and a pair of tags for an edge attribute. Most attributes
are rare, and have weights for a few outcomes only. A frequent one has a dense row, padded for SIMD
instructions. All rows lie in one vector, which is what the solvers and the kernels see.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Self

import numpy as np
from scipy import sparse

from sklm._core.arrays import Floats, Ids, Mask, Offsets, Ragged, Singles
from sklm._core.storage import State, require, stored_array, stored_ids, stored_offsets
from sklm.features._extractor import AttributeTable
from sklm.tagging._linear.dispatch import kernels


def padded(n_columns: int) -> int:
    """Return the length of a dense row."""
    return -(-n_columns // 8) * 8


@dataclass(frozen=True, eq=False)
class WeightLayout:
    """Where each attribute's weights lie in the vector, and the column of each."""

    starts: Offsets
    columns: Ids
    n_columns: int

    @classmethod
    def of(cls, pattern: sparse.csr_array, dense: Mask) -> Self:
        """Make room for the entries of a matrix, and for whole rows where ``dense``."""
        pattern.sum_duplicates()
        counts, width = np.diff(pattern.indptr), padded(pattern.shape[1])
        lengths = np.where(dense, width, counts)
        starts = np.append(0, lengths.cumsum(dtype=np.int64))
        columns, in_dense = np.empty(starts[-1], np.int32), dense.repeat(lengths)
        columns[in_dense] = np.tile(np.arange(width, dtype=np.int32), np.count_nonzero(dense))
        columns[~in_dense] = pattern.indices[~dense.repeat(counts)]
        return cls(starts, columns, pattern.shape[1])

    @property
    def size(self) -> int:
        """The length of the vector."""
        return len(self.columns)

    @property
    def width(self) -> int:
        """The length of a dense row."""
        return padded(self.n_columns)

    def flatten(self, matrix: sparse.csr_array) -> Singles:
        """Return a sparse matrix as a vector in this layout."""
        vector = np.zeros(self.size, np.float32)
        kernels.place_entries(AttributeTable.of(matrix), self, vector)
        return vector

    def take(self, attributes: Ids) -> tuple["WeightLayout", Offsets]:
        """Return the layout of some attributes, and where their weights lie in this one."""
        places, starts = Ragged(self.columns, self.starts).positions(attributes)
        return WeightLayout(starts, self.columns[places], self.n_columns), places


@dataclass(frozen=True, eq=False)
class WeightMatrix:
    """The weights that are not 0."""

    values: sparse.csr_array
    squared_gradients: sparse.csr_array  # AdaGrad's sum for each weight, kept for `partial_fit`

    @classmethod
    def zeros(cls, shape: tuple[int, int]) -> Self:
        """Return weights that are all 0."""
        empty = sparse.csr_array(shape, dtype=np.float32)
        return cls(empty, empty)

    @classmethod
    def of_vectors(cls, layout: WeightLayout, values: Singles, squared_gradients: Singles) -> Self:
        """Return the weights of a solver's vectors."""
        kept = np.flatnonzero(values != 0)
        index = layout.columns[kept], kept.searchsorted(layout.starts)
        shape = len(layout.starts) - 1, layout.n_columns
        vectors = values[kept], squared_gradients[kept]
        return cls(*(sparse.csr_array((vector, *index), shape) for vector in vectors))

    def rows(self, chosen: Mask | Ids | slice) -> "WeightMatrix":
        """Return the weights of some attributes."""
        return WeightMatrix(self.values[chosen], self.squared_gradients[chosen])

    def scaled(self, factor: float) -> "WeightMatrix":
        """Return the weights times a positive number."""
        if factor == 1:
            return self
        return WeightMatrix(self.values * np.float32(factor), self.squared_gradients)

    def placed(self, rows: Ids, columns: Ids, shape: tuple[int, int]) -> "WeightMatrix":
        """Move each stored entry to a new row and column."""
        vectors = self.values.data, self.squared_gradients.data
        return WeightMatrix(*(sparse.csr_array((each, (rows, columns)), shape) for each in vectors))

    @cached_property
    def flattened(self) -> tuple[WeightLayout, Singles]:
        """The weights as the kernels take them."""
        dense = 4 * np.diff(self.values.indptr) >= padded(self.values.shape[1])
        layout = WeightLayout.of(self.values, dense)
        return layout, layout.flatten(self.values)

    @cached_property
    def table(self) -> AttributeTable:
        """The weights as sparse rows, each in the order of its columns."""
        return AttributeTable.of(self.values.sorted_indices())

    def scores(self, table: AttributeTable) -> Singles:
        """Return the padded sum of the weights of each row's attributes."""
        layout, vector = self.flattened
        scores = np.zeros((table.n_rows, layout.width), np.float32)
        if layout.size:
            kernels.SparseProduct(table, layout).add_scores(vector, scores)
        return scores

    def matrices(self, table: AttributeTable) -> Floats:
        """Return the `scores` of edge attributes, as a ``(previous, next)`` matrix for each row."""
        size = isqrt(self.values.shape[1])
        return self.scores(table)[:, : size * size].reshape(-1, size, size).astype(np.float64)

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "starts": self.values.indptr.astype(np.int64),
            "columns": self.values.indices.astype(np.int32),
            "weights": self.values.data,
            "evidence": self.squared_gradients.data,
        }

    @classmethod
    def from_state(cls, state: State, shape: tuple[int, int]) -> Self:
        """Check stored arrays and rebuild the weights."""
        columns = stored_ids(state["columns"], "the weights' columns", shape[1])
        starts = stored_offsets(
            state["starts"], "the weights' index", np.int64, shape[0], len(columns)
        )
        matrices = []
        for name in ("weights", "evidence"):
            values = stored_array(state[name], name, np.float32, columns.shape)
            require((np.abs(values) < 1e30).all(), f"the {name} are not finite")
            matrices.append(sparse.csr_array((values, columns, starts), shape))
            require(matrices[-1].has_canonical_format, "the weights' columns are out of order")
        return cls(*matrices)
