"""Turn tagged sequences into sparse tables of attribute ids, and alphabets that name the ids."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Ragged
from sklm._core.checks import check_sample_weight
from sklm._core.threads import interruptible, thread_map
from sklm.features._extractor import AttributeTable
from sklm.tagging._linear._count_kernels import cooccurrences
from sklm.tagging._linear.context import SeenContexts
from sklm.tagging._linear.margins import Margins
from sklm.tagging._linear.templates import (
    AttributeBlock,
    FeatureTemplates,
    StatesAndEdges,
    transition_rows,
)
from sklm.text._batches import Batch, batches
from sklm.text._corpus import MAX_TOKENS
from sklm.text._splitter import Splitter
from sklm.text._tags import FREE, Tag, TagSet, number_tags, tag_rows


@dataclass(frozen=True, eq=False)
class Alphabets:
    """The tags, attributes, words and contexts of some training data. The default has none."""

    tags: TagSet = field(default_factory=lambda: TagSet(()))
    attributes: StatesAndEdges[Vocabulary] = field(
        default_factory=lambda: StatesAndEdges(Vocabulary(), Vocabulary(["bias"]))
    )
    words: Vocabulary = field(default_factory=Vocabulary)
    word_counts: NDArray[Any] = field(default_factory=lambda: np.zeros(0))
    contexts: SeenContexts = field(default_factory=lambda: SeenContexts({}))

    def plus(self, other: "Alphabets") -> "Alphabets":
        """Return the union, in which this one's attributes keep their ids."""
        states, edges = Vocabulary(), Vocabulary()
        for each in (self, other):
            states.absorb(each.attributes.states)
            edges.absorb(each.attributes.edges)
        return Alphabets(
            TagSet(self.tags.tags + other.tags.tags),
            StatesAndEdges(states, edges),
            *_add_word_counts(self, other.words, other.word_counts),
            self.contexts.plus(other.contexts),
        )


@dataclass(frozen=True, eq=False)
class FeaturizedCorpus:
    """Sequences as the ids of their tags and attributes."""

    tags: Ragged  # negative where a tag is not known
    sample_weight: Floats
    n_tags: int
    states: list[AttributeBlock]
    edges: AttributeBlock | None  # None if each token is classified on its own
    outside: int  # the id of the tag O; negative if there is none
    margins: Margins

    @property
    def n_tokens(self) -> int:
        """The number of tokens."""
        return len(self.tags.values)

    def token_weights(self) -> Floats:
        """Return the sample weight of each token's sequence."""
        return self.sample_weight.repeat(self.tags.lengths)

    def subset(self, sequences: NDArray[np.intp]) -> "FeaturizedCorpus":
        """Return some sequences, with only the rows of the tables that they use."""
        places, offsets = self.tags.positions(sequences)

        def take(block: AttributeBlock) -> AttributeBlock:
            if block.rows is None:
                return AttributeBlock(block.table.take(places))
            used, rows = distinct(block.rows[places])
            return AttributeBlock(block.table.take(used), rows)

        return replace(
            self,
            tags=Ragged(self.tags.values[places], offsets),
            sample_weight=self.sample_weight[sequences],
            states=list(map(take, self.states)),
            edges=self.edges and take(self.edges),
        )

    def translated(self, source: Alphabets, target: Alphabets) -> "FeaturizedCorpus":
        """Return the corpus in the ids of other alphabets. What they lack becomes unknown."""
        tags = np.maximum(target.tags.encode([*source.tags.tags, None]), FREE)
        states, edges = (
            np.append(new.lookup(old.words), np.int32(-1))
            for old, new in zip(source.attributes, target.attributes, strict=True)
        )
        return FeaturizedCorpus(
            self.tags.with_values(tags[self.tags.values]),
            self.sample_weight,
            len(target.tags),
            [_with_ids(block, states[block.table.ids]) for block in self.states],
            self.edges and _with_ids(self.edges, edges[self.edges.table.ids]),
            _outside(target.tags),
            self.margins,
        )

    def renumbered(self, state_ids: Ids) -> "FeaturizedCorpus":
        """Give each state attribute a new id. Unknown ones stay so."""
        ids = np.append(state_ids, np.int32(-1))
        return replace(self, states=[_with_ids(b, ids.take(b.table.ids)) for b in self.states])

    def compacted(self) -> tuple["FeaturizedCorpus", StatesAndEdges[Ids]]:
        """Renumber the attributes that occur. Also return the id that each had before."""
        assert self.edges is not None
        ids = [block.table.ids for block in self.states]
        old_states, new_states = distinct(np.concatenate(ids))
        by_block = np.split(new_states, np.cumsum(list(map(len, ids)))[:-1])
        old_edges, new_edges = distinct(self.edges.table.ids)
        states, edges = map(_with_ids, self.states, by_block), _with_ids(self.edges, new_edges)
        return replace(self, states=list(states), edges=edges), StatesAndEdges(
            old_states, old_edges
        )

    def state_counts(self, n_attributes: int, n_jobs: int | None = None) -> sparse.csr_array:
        """Count each state attribute with each tag. An attribute counts as its squared value."""
        shape = n_attributes, self.n_tags
        return _cooccurrences(self.states, self.tags.values, self.token_weights(), shape, n_jobs)

    def edge_counts(self, n_attributes: int) -> sparse.csr_array:
        """Count each edge attribute with each pair of tags, in the same way."""
        size = self.n_tags + 1
        if self.edges is None:
            return sparse.csr_array((0, size * size), dtype=np.float32)
        assert self.edges.rows is not None
        tags = self.tags.framed([], [self.n_tags])
        previous = np.roll(tags.values, 1)
        pairs = np.where((previous >= 0) & (tags.values >= 0), previous * size + tags.values, -1)
        block = self.edges._replace(rows=transition_rows(self.edges.rows, self.tags.offsets))
        weights = self.sample_weight.repeat(tags.lengths)
        return _cooccurrences([block], pairs, weights, (n_attributes, size * size))


def whole_batch(X: Any) -> Batch:
    """Return all of ``X`` as one batch."""
    cut = list(batches(X, MAX_TOKENS))
    if len(cut) > 1:
        raise ValueError(f"X has more than {MAX_TOKENS:,} tokens or characters. Use part of it.")
    return cut[0] if cut else Batch((), 0)


def featurize(
    templates: FeatureTemplates,
    splitter: Splitter,
    batch: Batch,
    y: Any,
    sample_weight: Any,
    known: Alphabets | None = None,
    *,
    partly_labelled: bool = False,
    margins: Margins | None = None,
    n_jobs: int | None = None,
) -> tuple[FeaturizedCorpus, Alphabets]:
    """Evaluate the features. Sequences without a tag or with a weight of 0 are left out.

    The alphabets take over the ``known`` ones, and add to their attributes in place.
    """
    known, tokens = known or Alphabets(), templates.tokens(batch, splitter)
    targets = tokens.ids, y, sample_weight, known.tags.tags
    tasks: list[Callable[[], Any]] = [
        partial(encode_tags, *targets, partly_labelled=partly_labelled),
        partial(templates.state_blocks, tokens, known.attributes.states, adding=True),
        partial(templates.edge_block, tokens, known.attributes.edges, adding=True),
    ]
    (tag_set, tags, weights), states, edges = thread_map(operator.call, tasks, n_jobs)
    corpus = FeaturizedCorpus(
        tags, weights, len(tag_set), states, edges, _outside(tag_set), margins or Margins()
    )
    used = (weights > 0) & (tags.with_values(tags.values >= 0).sums() > 0)
    counts = np.bincount(tokens.ids.values, minlength=len(tokens.words))
    words, counts = _add_word_counts(known, Vocabulary(tokens.words), counts)
    contexts = known.contexts.plus(SeenContexts.of(batch, templates.columns_read(), used))
    alphabets = Alphabets(tag_set, known.attributes, words, counts, contexts)
    return (corpus if used.all() else corpus.subset(np.flatnonzero(used))), alphabets


def encode_tags(
    tokens: Ragged,
    y: Any,
    sample_weight: Any,
    known: Iterable[Tag] = (),
    *,
    partly_labelled: bool = False,
) -> tuple[TagSet, Ragged, Floats]:
    """Check ``y`` and the weights, and return the tag set, each token's tag id and the weights."""
    given, numbers = number_tags(tag_rows(y, tokens.n_rows), tokens.offsets)
    weights = check_sample_weight(sample_weight, tokens.n_rows)
    if weights is None:
        weights = np.ones(tokens.n_rows)
    elif weights.max(initial=0) > 1e12:  # gradients are single precision
        raise ValueError("A sample_weight is above 1e12. Scale the weights down.")
    counted = np.bincount(numbers[(weights > 0).repeat(tokens.lengths)])
    tag_set = TagSet((set(compress(given, counted)) - {None}).union(known))
    ids = tag_set.encode(given).take(numbers)
    if not partly_labelled and (missing := ids == FREE).any():
        position = int(missing.argmax())
        row = tokens.row_of(position)
        raise ValueError(
            f"Row {row} of y has the tag None at position {position - tokens.offsets[row]}, and "
            "this tagger needs every tag. Use CRFTagger for partly labelled sequences."
        )
    return tag_set, tokens.with_values(ids), weights


def require_tokens(n_tokens: int) -> None:
    """Refuse a featurized corpus that is empty."""
    if not n_tokens:
        raise ValueError(
            "X has no tokens to learn from. Give at least one sequence that has a tag and a weight "
            "above 0. If X is a generator or a file, it may have been used up."
        )


def distinct(ids: Ids) -> tuple[Ids, Ids]:
    """Do as ``np.unique(ids, return_inverse=True)`` in linear time, for ids from 0 up."""
    size = int(ids.max(initial=0)) + 1
    if size > 16 * len(ids):
        used, places = np.unique(ids, return_inverse=True)
        return used, places.astype(np.int32)
    occurs = np.zeros(size, bool)
    occurs[ids] = True
    return np.flatnonzero(occurs).astype(np.int32), (occurs.cumsum(dtype=np.int32) - 1)[ids]


def _add_word_counts(
    known: Alphabets, words: Vocabulary, counts: NDArray[Any]
) -> tuple[Vocabulary, NDArray[Any]]:
    """Add up the counts. Words stay in the order of their first appearance, which breaks ties."""
    union = Vocabulary()
    ids = np.concatenate([union.absorb(known.words), union.absorb(words)])
    return union, np.bincount(ids, np.concatenate([known.word_counts, counts]))


def _outside(tags: TagSet) -> int:
    return int(tags.encode(["O"])[0])


def _with_ids(block: AttributeBlock, ids: Ids) -> AttributeBlock:
    return block._replace(table=block.table._replace(ids=ids))


def _cooccurrences(
    blocks: list[AttributeBlock],
    outcomes: Ids,
    weights: Floats,
    shape: tuple[int, int],
    n_jobs: int | None = None,
) -> sparse.csr_array:
    """Sum the tokens' weighted, squared attribute values by outcome. A negative one is left out."""
    starts = np.arange(len(outcomes) + 1, dtype=np.int64)
    one_hot = AttributeTable(weights.astype(np.float32), outcomes, starts).matrix(shape[1])
    tokens = AttributeTable.of(interruptible(one_hot.T.tocsr, len(outcomes)))
    found = thread_map(lambda block: cooccurrences(block, shape[0], tokens), blocks, n_jobs)
    sums, *places = map(np.concatenate, zip(*found, strict=True))
    return interruptible(lambda: sparse.csr_array((sums, tuple(places)), shape), len(sums))
