"""Carry a model's weights into a fit that may add attributes and tags."""

import numpy as np
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids
from sklm.tagging._linear_model import LinearChain
from sklm.tagging._trainer import Matrices, blank
from sklm.tagging._weights import Weights
from sklm.text._tags import TagSet


def first_attributes(earlier: LinearChain | None) -> tuple[Vocabulary, Vocabulary]:
    """Return vocabularies of state and edge attributes for a fit to add to."""
    if earlier is None:
        return Vocabulary(), Vocabulary(["bias"])
    edges = Vocabulary(["bias", *earlier.edges.attributes.words])
    return Vocabulary(earlier.states.attributes.words), edges


def first_weights(
    earlier: LinearChain | None, attributes: tuple[Vocabulary, Vocabulary], tags: TagSet
) -> tuple[Matrices, Matrices]:
    """Return the weights of states and edges to start from."""
    size = len(tags) + 1
    if earlier is None:
        return blank(len(attributes[0]), len(tags)), blank(len(attributes[1]), size * size)
    ids = np.append(tags.encode(earlier.tags.tags), np.int32(len(tags)))
    return (
        _moved(earlier.states, attributes[0], ids, len(tags)),
        _moved(earlier.edges, attributes[1], (ids[:, None] * size + ids).ravel(), size * size),
    )


def _moved(weights: Weights, attributes: Vocabulary, columns: Ids, n_columns: int) -> Matrices:
    entries = weights.matrix.tocoo()
    places = (attributes.lookup(weights.attributes.words)[entries.row], columns[entries.col])
    shape = (len(attributes), n_columns)
    return (
        sparse.csr_array((entries.data, places), shape),
        sparse.csr_array((weights.evidence.data, places), shape),
    )
