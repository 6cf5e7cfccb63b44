"""Tagged training data as ids."""

from typing import Any, NamedTuple

import numpy as np

from sklm._core.arrays import Ragged
from sklm.text._corpus import Corpus, read_corpus
from sklm.text._splitter import Splitter
from sklm.text._tags import TagSet, flatten_tags, tag_rows


class TaggedCorpus(NamedTuple):
    """A corpus with a sorted vocabulary, and the tag of each token."""

    corpus: Corpus
    paths: Ragged
    tags: TagSet


def read_tagged(
    X: Any, y: Any, splitter: Splitter, sample_weight: Any, verbose: int
) -> TaggedCorpus:
    """Check ``X`` against ``y`` and turn both into ids, leaving out sequences of weight 0."""
    corpus = read_corpus(X, splitter, sample_weight, verbose)
    sequences = corpus.sequences
    flat = flatten_tags(tag_rows(y, sequences.n_rows), sequences.offsets)
    tags = TagSet(set(flat))
    paths = sequences.with_values(tags.encode(flat))
    if corpus.weights is not None and not corpus.weights.all():
        paths = paths.select(corpus.weights > 0)
        used, ids = np.unique(paths.values, return_inverse=True)
        tags, paths = TagSet(tags.objects[used]), paths.with_values(ids.astype(np.int32))
    return TaggedCorpus(corpus.sorted(), paths, tags)
