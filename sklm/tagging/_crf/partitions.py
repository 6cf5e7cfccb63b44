"""Featurize partitions of the data where they lie, and sum their losses.

Each partition is featurized once, with alphabets of its own. The alphabets are then united, and
each partition is translated to the common ids. After that, only weights are sent out and only
gradients come back.
"""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from scipy import sparse

from sklm._core.arrays import Floats, Ids, Singles
from sklm._core.parts import Part, Parts
from sklm.features._tokens import has_given_features
from sklm.tagging._alignment import SpanAligner, listed_targets
from sklm.tagging._linear.featurize import (
    Alphabets,
    FeaturizedCorpus,
    featurize,
    require_tokens,
    whole_batch,
)
from sklm.tagging._linear.margins import Margins
from sklm.tagging._linear.objective import NegativeLogLikelihood
from sklm.tagging._linear.solvers import Loss
from sklm.tagging._linear.templates import FeatureTemplates, StatesAndEdges
from sklm.tagging._linear.weights import WeightLayout
from sklm.text._spans import Scheme
from sklm.text._tags import TagSet


class _PartitionSummary(NamedTuple):
    """What the coordinating process needs to know of some partitions."""

    alphabets: Alphabets
    n_tokens: int
    given: frozenset[bool]  # whether tokens are ready-made features; empty without tokens
    context: tuple[str, ...]
    margins: Margins  # none without tokens

    def plus(self, other: "_PartitionSummary") -> "_PartitionSummary":
        return _PartitionSummary(
            self.alphabets.plus(other.alphabets),
            self.n_tokens + other.n_tokens,
            self.given | other.given,
            self.context or other.context,
            max(self.margins, other.margins),
        )


@dataclass(eq=False)
class _FeaturizedPartition:
    """One partition's corpus. It has a summary until it is translated, and layouts after that."""

    corpus: FeaturizedCorpus
    summary: _PartitionSummary | None = None
    layouts: StatesAndEdges[WeightLayout] | None = None
    n_jobs: int | None = None

    def translated(self, common: Alphabets) -> "_FeaturizedPartition":
        """Take the common ids, by name: a partition that is read again may have other ids."""
        assert self.summary is not None
        return _FeaturizedPartition(self.corpus.translated(self.summary.alphabets, common))

    def renumbered(self, state_ids: Ids) -> "_FeaturizedPartition":
        return _FeaturizedPartition(self.corpus.renumbered(state_ids))

    @cached_property
    def loss(self) -> NegativeLogLikelihood:
        assert self.layouts is not None
        return NegativeLogLikelihood(self.corpus, self.layouts, self.n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "loss"}

    def __sizeof__(self) -> int:
        """Tell a scheduler that moving this costs more than moving the weights to it."""
        blocks = [*self.corpus.states, *filter(None, [self.corpus.edges])]
        arrays = [array for table, rows in blocks for array in (*table, rows) if array is not None]
        return sum(array.nbytes for array in (*arrays, *self.corpus.tags))


@dataclass(frozen=True, eq=False)
class PartitionedCorpus:
    """A `RemoteCorpus`, each of whose answers is a sum over the partitions."""

    partitions: Parts[_FeaturizedPartition]
    n_tags: int
    n_tokens: int
    margins: Margins

    def state_counts(self, n_attributes: int, n_jobs: int | None) -> sparse.csr_array:
        """Count each state attribute with each tag, on one thread for each partition."""
        return self.partitions.map(partial(_count, "state_counts", n_attributes)).reduce(
            operator.add
        )

    def edge_counts(self, n_attributes: int) -> sparse.csr_array:
        """Count each edge attribute with each pair of tags."""
        return self.partitions.map(partial(_count, "edge_counts", n_attributes)).reduce(
            operator.add
        )

    def role_bigrams(self, tags: TagSet) -> Floats:
        """Count the pairs of adjacent prefixes, such as B and I, that show the tag scheme."""
        return self.partitions.map(partial(_count_role_bigrams, tags)).reduce(operator.add)

    def renumbered(self, state_ids: Ids) -> "PartitionedCorpus":
        """Give each state attribute a new id."""
        renumber = operator.methodcaller("renumbered", state_ids)
        return replace(self, partitions=self.partitions.map(renumber))

    def loss(self, layouts: StatesAndEdges[WeightLayout], n_jobs: int | None) -> Loss:
        """Return the loss over all partitions."""
        partitions = self.partitions.map(partial(replace, layouts=layouts, n_jobs=n_jobs)).kept()

        def total(x: Singles) -> tuple[float, Singles]:
            value, gradient = partitions.map(partial(_evaluate, x)).reduce(_add)
            return value, gradient.copy()  # what was received may be read-only

        return total


def featurize_partitions(
    parts: Parts[Part],
    features: Any,
    edge_features: Any,
    context: Any,
    margin: Any,
    aligner: SpanAligner,
    known: Alphabets,
) -> tuple[FeatureTemplates, PartitionedCorpus, Alphabets]:
    """Check a tagger's parameters against each partition, and do as `featurize` for them all."""
    Margins.checked(margin, False)  # an error in it belongs to no partition
    parameters = features, edge_features, context, margin, aligner
    partitions = parts.map(partial(_featurize, *parameters)).kept()
    summary = partitions.map(operator.attrgetter("summary")).reduce(_PartitionSummary.plus)
    require_tokens(summary.n_tokens)
    if len(summary.given) > 1:
        raise ValueError(
            "Some partitions of X have text, and others ready-made features. Give one of these."
        )
    templates = FeatureTemplates.of(features, edge_features, summary.context, *summary.given)
    alphabets = known.plus(summary.alphabets)
    common = Alphabets(alphabets.tags, alphabets.attributes)  # the words need not travel
    partitions = partitions.map(operator.methodcaller("translated", common)).kept()
    corpus = PartitionedCorpus(partitions, len(common.tags), summary.n_tokens, summary.margins)
    return templates, corpus, alphabets


def _featurize(
    features: Any, edge_features: Any, context: Any, margin: Any, aligner: SpanAligner, part: Part
) -> _FeaturizedPartition:
    y, of_spans = listed_targets(part.y)
    X, y = aligner.tagged(part.X, y, is_part=True)
    margins = Margins.checked(margin, of_spans)
    batch = whole_batch(X)
    if (given := has_given_features(batch)) is None:  # no token, so any features will do
        templates = FeatureTemplates.of(None, None, (), False)
    else:
        templates = FeatureTemplates.checked(features, edge_features, context, batch)
    corpus, alphabets = featurize(
        templates,
        aligner.splitter,
        batch,
        y,
        part.sample_weight,
        partly_labelled=True,
        margins=margins,
    )
    flags = frozenset([] if given is None else [given])
    used = margins if corpus.n_tokens else Margins()
    summary = _PartitionSummary(alphabets, corpus.n_tokens, flags, templates.context, used)
    return _FeaturizedPartition(corpus, summary)


def _count(method: str, n_attributes: int, partition: _FeaturizedPartition) -> sparse.csr_array:
    return getattr(partition.corpus, method)(n_attributes)


def _count_role_bigrams(tags: TagSet, partition: _FeaturizedPartition) -> Floats:
    return Scheme(tags.tags).count_paths(partition.corpus.tags)


def _evaluate(x: Singles, partition: _FeaturizedPartition) -> tuple[float, Singles]:
    return partition.loss(x)


def _add(first: tuple[float, Singles], second: tuple[float, Singles]) -> tuple[float, Singles]:
    return first[0] + second[0], first[1] + second[1]
