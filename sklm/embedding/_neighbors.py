"""Compare vectors, dense or sparse, and search a table of them tile by tile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, manhattan_distances

from sklm._core._select import top_k
from sklm._core.arrays import Floats, Ids

SIMILARITIES = ("cosine", "dot")
DISTANCES = ("l1", "l2")

QUERY_TILE = 256
TABLE_TILE = 4096


def dense(rows: Any) -> NDArray[Any]:
    """Return rows as a NumPy array."""
    return rows.toarray() if sparse.issparse(rows) else rows


def inverse_norms(rows: Any) -> Floats:
    """Return 1 over each row's length, or 0 for a row of zeros, whose cosines are then 0."""
    if sparse.issparse(rows):
        squares = rows.astype(np.float64).power(2).sum(axis=1)
    else:
        squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    return np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)


def unit(rows: Any) -> Any:
    """Scale rows to length 1."""
    scaled = (rows * inverse_norms(rows)[:, None]).astype(np.float32)
    return scaled.tocsr() if sparse.issparse(scaled) else scaled


def paired_cosines(first: Any, second: Any) -> Floats:
    """Return the cosine of each row of ``first`` with the same row of ``second``."""
    products = (first.astype(np.float64) * second).sum(axis=1)
    return np.clip(products * inverse_norms(first) * inverse_norms(second), -1, 1)


def search(
    table: Any, scales: Floats, queries: Any, left_out: Ids, k: int, metric: str
) -> tuple[Ids, Floats]:
    """Return the ``k`` nearest rows of ``table`` to each query, and their scores.

    ``scales`` are the table's `inverse_norms`. ``left_out`` has a row of ids for each query; where
    these leave fewer than ``k`` answers, the remaining scores are infinite.
    """
    if metric == "cosine":
        queries = unit(queries)
    if sparse.issparse(table):
        queries = sparse.csr_array(queries)
    ids = np.empty((queries.shape[0], 0), np.int32)
    best = np.empty(ids.shape)
    for start in range(0, table.shape[0], TABLE_TILE):
        stop = start + TABLE_TILE
        closeness = _closeness(queries, table[start:stop], metric)
        if metric == "cosine":
            closeness *= scales[start:stop].astype(closeness.dtype)
        rows, columns = np.nonzero((start <= left_out) & (left_out < stop))
        closeness[rows, left_out[rows, columns] - start] = -np.inf
        found = top_k(closeness, k)
        ids = np.hstack([ids, found + start])
        best = np.hstack([best, np.take_along_axis(closeness, found, 1)])
        kept = top_k(best, k)
        ids, best = np.take_along_axis(ids, kept, 1), np.take_along_axis(best, kept, 1)
    if metric == "cosine":
        np.clip(best, -1, 1, out=best, where=np.isfinite(best))
    return ids, -best if metric in DISTANCES else best


def _closeness(queries: Any, rows: Any, metric: str) -> NDArray[Any]:
    """Score every pair so that the nearest is the largest."""
    if metric in SIMILARITIES:
        return dense(queries @ rows.T)
    return -(manhattan_distances if metric == "l1" else euclidean_distances)(queries, rows)
