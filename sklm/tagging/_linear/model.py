"""A fitted linear chain: the model of the CRF taggers and of the default CMM."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Objects, Singles, object_array
from sklm._core.lattice import Lattice, Transitions
from sklm._core.storage import State, require, stored_array
from sklm.features._extractor import AttributeTable
from sklm.features._index import AttributeIndex
from sklm.features._tokens import EncodedBatch, WordTypes
from sklm.tagging._linear.context import SeenContexts
from sklm.tagging._linear.dispatch import kernels
from sklm.tagging._linear.featurize import Alphabets
from sklm.tagging._linear.local_lattice import LocalLattice, next_log_normalizers
from sklm.tagging._linear.margins import Margins
from sklm.tagging._linear.templates import FeatureTemplates, StatesAndEdges, transition_rows
from sklm.tagging._linear.weights import WeightMatrix, padded
from sklm.tagging._model import TaggerModel
from sklm.text._batches import Batch
from sklm.text._splitter import Splitter
from sklm.text._tags import TagSet

_CACHE_SIZE = 1 << 22  # scores that are precomputed for the most frequent words


class FeatureModel(TaggerModel):
    """A fitted tagger that reads features."""

    contexts: SeenContexts

    @abstractmethod
    def feature_names(self) -> Objects:
        """Return the names of the attributes that the model uses."""


@dataclass(eq=False)
class LinearChain(FeatureModel):
    """A path's score is the sum of the weights of its attributes with its tags and transitions."""

    tags: TagSet
    templates: FeatureTemplates
    attribute_names: StatesAndEdges[Vocabulary]
    weights: StatesAndEdges[WeightMatrix]  # a row of edges is a matrix of (previous, next)
    common_words: Vocabulary
    contexts: SeenContexts
    curves: dict[str, Floats]
    locally_normalized: bool  # whether each token has a softmax of its own, as in a CMM
    n_tokens: float  # learnt from so far
    margins: Margins  # of training; the weights have been divided by their temperature

    @classmethod
    def of(
        cls,
        templates: FeatureTemplates,
        alphabets: Alphabets,
        weights: StatesAndEdges[WeightMatrix],
        curves: dict[str, Floats],
        *,
        locally_normalized: bool = False,
        n_tokens: float = 0,
        margins: Margins | None = None,
    ) -> Self:
        """Keep the attributes that have a weight, and choose the words to precompute scores for."""
        margins = margins or Margins()
        weights = StatesAndEdges(*(each.scaled(1 / margins.temperature) for each in weights))
        used = [np.diff(each.values.indptr) > 0 for each in weights]
        room = _CACHE_SIZE // (padded(len(alphabets.tags)) * max(len(templates.states.groups), 1))
        return cls(
            alphabets.tags,
            templates,
            StatesAndEdges(*map(Vocabulary.subset, alphabets.attributes, used)),
            StatesAndEdges(*map(WeightMatrix.rows, weights, used)),
            alphabets.words.take(np.argsort(-alphabets.word_counts, kind="stable")[:room]),
            alphabets.contexts,
            curves,
            locally_normalized,
            n_tokens,
            margins,
        )

    @property
    def training_words(self) -> Vocabulary:
        """The most frequent words of the training data."""
        return self.common_words

    @property
    def scores_per_token(self) -> int:
        """About how many numbers a lattice holds for a token."""
        return self._scores_per_token(with_matrices=True)

    @property
    def scores_per_token_of_best_paths(self) -> int:
        """The same for the best paths, which a `LocalLattice` finds without its matrices."""
        return self._scores_per_token(with_matrices=not self.locally_normalized)

    def _scores_per_token(self, with_matrices: bool) -> int:
        per_token = len(self.attribute_names.edges) > 1000  # then most tokens have their own matrix
        size = len(self.tags) * (len(self.tags) + 1 if with_matrices and per_token else 1)
        return size // 8 + 1  # understated, since a large batch has fewer distinct words a token

    def tokens(self, batch: Batch, splitter: Splitter) -> EncodedBatch:
        """Tokenize a batch, and find its words among the common ones."""
        return self.templates.tokens(batch, splitter, self.common_words)

    def lattice(self, batch: Batch, splitter: Splitter) -> Lattice:
        """Return the scores of a batch."""
        tokens = self.tokens(batch, splitter)
        emissions, offsets = self._emissions(tokens), tokens.ids.offsets
        if not (self._has_edge_features and len(emissions)):
            if self.locally_normalized:
                emissions -= next_log_normalizers(emissions, offsets, self.shared_transitions, None)
            return Lattice(emissions, offsets, self.shared_transitions)
        table, rows = edges = self.templates.edge_block(tokens, self.attribute_names.edges, False)
        if self.locally_normalized:
            return cast(Lattice, LocalLattice(emissions, offsets, edges, self.weights.edges))
        assert rows is not None
        transitions = Transitions.first_order(self.weights.edges.matrices(table))
        return Lattice(emissions, offsets, transitions, transition_rows(rows, offsets))

    @cached_property
    def _has_edge_features(self) -> bool:
        """Whether any edge attribute has weights but the bias, which every transition has."""
        names = self.attribute_names.edges
        return len(names) > int(names.lookup(["bias"])[0] >= 0)

    def transitions_with(self, names: list[str]) -> Floats:
        """Return the shared transition scores plus those of some edge attributes."""
        ids = self.attribute_names.edges.lookup(["bias", *names])
        row = AttributeTable(np.ones(len(ids), np.float32), ids, np.array([0, len(ids)], np.int64))
        return self.weights.edges.matrices(row)[0]

    @cached_property
    def shared_transitions(self) -> Transitions:
        """The transitions where no other edge attribute applies."""
        return Transitions.first_order(self.transitions_with([]))

    @cached_property
    def common_scores(self) -> Singles:
        """The scores of each common word at each offset. The last word is outside the sequence."""
        return self._word_scores(WordTypes(self.common_words.words))

    def warmed(self) -> Self:
        """Build the tables for tagging now. Otherwise the first call does."""
        _ = self.common_scores
        return self

    @cached_property
    def _index(self) -> AttributeIndex | None:
        return self.templates.states.index(self.attribute_names.states)

    def _word_scores(self, words: WordTypes) -> Singles:
        extractor, weights = self.templates.states, self.weights.states
        scores = weights.scores(
            extractor.word_table(words, self.attribute_names.states, index=self._index)
        )
        by_group = scores.reshape(len(extractor.groups), len(words) + 1, scores.shape[1])
        return by_group.swapaxes(0, 1).copy()

    def _emissions(self, tokens: EncodedBatch) -> Floats:
        extractor, weights, words = self.templates.states, self.weights.states, tokens.words
        table = extractor.token_table(tokens, self.attribute_names.states, index=self._index)
        places = tokens.known_ids
        common = rare = self.common_scores
        if unknown := (places < 0).nonzero()[0].tolist():
            rare = self._word_scores(WordTypes(map(words.__getitem__, unknown)))
        (layout, vector), emissions = weights.flattened, np.empty((table.n_rows, len(self.tags)))
        product = kernels.SparseProduct(table, layout)
        product.emit(vector, common, rare, places, extractor.shifts, *tokens.ids, emissions)
        return emissions

    def feature_names(self) -> Objects:
        """Return the state attributes that have a weight."""
        return object_array(self.attribute_names.states.words)

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {
            **super().attributes(),
            "transitions_": self.transitions_with([]),
            "n_weights_": sum(each.values.nnz for each in self.weights),
            "n_iter_": len(self.curves.get("loss_curve_", ())),
            **self.curves,
        }

    def to_state(self) -> State:
        """Return the arrays."""
        states, edges = (
            {"attributes": names.to_state(), **weights.to_state()}
            for names, weights in zip(self.attribute_names, self.weights, strict=True)
        )
        return {
            "tags": list(self.tags.tags),
            "encoding": self.templates.to_state(),
            "states": states,
            "edges": edges,
            "common_words": self.common_words.to_state(),
            "local": self.locally_normalized,
            "n_tokens": self.n_tokens,
            "margins": list(self.margins),
            "curves": dict(self.curves),
            "context_values": self.contexts.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        tags = TagSet.from_state(state["tags"])
        require(0 <= state["n_tokens"] < np.inf, "the number of tokens is out of range")
        require(set(state["curves"]) <= {"loss_curve_", "validation_curve_"}, "a curve is unknown")
        stored, widths = (state["states"], state["edges"]), (len(tags), (len(tags) + 1) ** 2)
        names = StatesAndEdges(*(Vocabulary.from_state(each["attributes"]) for each in stored))
        shapes = zip(map(len, names), widths, strict=True)
        return cls(
            tags,
            FeatureTemplates.from_state(state["encoding"]),
            names,
            StatesAndEdges(*map(WeightMatrix.from_state, stored, shapes)),
            Vocabulary.from_state(state["common_words"]),
            SeenContexts.from_state(state.get("context_values")),
            {name: stored_array(each, name, np.float64) for name, each in state["curves"].items()},
            bool(state["local"]),
            float(state["n_tokens"]),
            Margins.checked(state.get("margins", 0), of_spans=False),
        )
