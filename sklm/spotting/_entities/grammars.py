"""Models of names that score the spans from many starts at once, one token at a time.

A grammar reads *symbols*: the ids of its vocabulary, and the next id for any other word. Its state
is an array with a row for each hypothesis, so the search can prune hypotheses by dropping rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Offsets, Ragged, log
from sklm._core.storage import State, require, stored_counts, stored_ids
from sklm.lm._model import Predictor
from sklm.lm._ngram._state_kernels import NgramStateScorer
from sklm.lm._ngram.model import NgramModel
from sklm.spotting._entities import constants
from sklm.spotting._entities._automaton_kernels import NgramAutomaton
from sklm.spotting._entities._span_kernels import search_spans
from sklm.tagging import HMMTagger
from sklm.tagging._constraints import allowed_transitions
from sklm.text._batches import Batch
from sklm.text._tokenizer import make_splitter

GrammarStates = NDArray[Any]
ScoredSpans = tuple[Offsets, Floats]  # the keys of spans, and their scores

_MAX_TABULATED_STEPS = (1 << 19) - 1  # of a complete automaton; they take 10 MB
_MAX_CACHED_STEPS = (1 << 13) - 1  # of one that is built during a search


class NameGrammar(ABC):
    """A distribution over names."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["NameGrammar"]]] = {}

    vocabulary: Vocabulary

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind, NameGrammar.kinds[kind] = kind, cls

    def symbols(self, words: Any) -> Ids:
        """Return the symbol of each word."""
        ids = self.vocabulary.lookup(words)
        return np.where(ids < 0, np.int32(len(self.vocabulary)), ids)

    @property
    def is_ngram(self) -> bool:
        """Whether the search can walk it in compiled code, without `find`."""
        return False

    def find(self, symbols: Ragged, token_scores: Floats, max_length: int) -> ScoredSpans:
        """Return the spans that are not pruned, in order. Each token adds its score."""
        row_ends = symbols.offsets[1:].repeat(symbols.lengths)
        keys, scores = search_spans(
            self, symbols.values, token_scores, row_ends, max_length, constants.MIN_LOG_ODDS
        )
        order = keys.argsort(kind="stable")
        return keys[order], scores[order]

    @abstractmethod
    def start(self, n_hypotheses: int) -> GrammarStates:
        """Return the states before the first token."""

    @abstractmethod
    def advance(self, states: GrammarStates, symbols: Ids) -> tuple[GrammarStates, Floats, Floats]:
        """Return the new states, and the log probabilities of the symbol and of an end after it."""

    @abstractmethod
    def to_state(self) -> State:
        """Return the arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """Check stored arrays and rebuild the grammar."""


@dataclass(eq=False)
class LanguageModelGrammar(NameGrammar, kind="predictor"):
    """Any language model. Its state is the last symbols, as many as the model looks back."""

    model: Predictor
    min_unknown_proba: float = 0.0

    def __post_init__(self) -> None:
        self.vocabulary, self.unknown_boost = self.model.vocabulary, 0.0
        # An n-gram model treats all unknown words together as one rare word, but in names they are
        # common. Scale their probability so that its highest value is `min_unknown_proba`.
        unknown = Ragged.from_matrix(np.full((1, 3), len(self.vocabulary), np.int32))
        highest = np.exp(self.model.score_tokens(unknown, Vocabulary()).values[:-1].max())
        if 0 < highest < self.min_unknown_proba:
            self.unknown_boost = np.log(self.min_unknown_proba / highest)

    @property
    def is_ngram(self) -> bool:
        """Whether the search can walk it in compiled code, without `find`."""
        return isinstance(self.model, NgramModel)

    def state_scorer(self) -> NgramStateScorer:
        """Return the compiled form of an n-gram model."""
        return NgramStateScorer(cast(NgramModel, self.model).table, -np.inf)

    def automaton(self, n_tokens: int) -> NgramAutomaton:
        """Return an n-gram model as an automaton, for one search of some tokens."""
        return self._complete or NgramAutomaton(self, min(n_tokens, _MAX_CACHED_STEPS))

    @cached_property
    def _complete(self) -> NgramAutomaton | None:
        n_contexts = sum(cast(NgramModel, self.model).table.sizes[:-1]) + 1
        if (n_steps := n_contexts * (len(self.vocabulary) + 1)) > _MAX_TABULATED_STEPS:
            return None
        automaton = NgramAutomaton(self, int(n_steps))
        return automaton if automaton.complete() else None

    def start(self, n_hypotheses: int) -> GrammarStates:
        """Return the states before the first token."""
        return np.empty((n_hypotheses, 0), np.int32)

    def advance(self, states: GrammarStates, symbols: Ids) -> tuple[GrammarStates, Floats, Floats]:
        """Return the new states, and the log probabilities of the symbol and of an end after it."""
        if (size := self.model.context_size) is not None:
            states = states[:, max(states.shape[1] - size, 0) :]
        states = np.concatenate([states, symbols[:, None]], axis=1)
        scores = self.model.score_tokens(Ragged.from_matrix(states), Vocabulary()).values
        tokens, ends = scores.reshape(len(states), -1)[:, -2:].T
        if self.unknown_boost:
            tokens = tokens + self.unknown_boost * (symbols == len(self.vocabulary))
        return states, tokens, ends

    def to_state(self) -> State:
        """Return the arrays."""
        model = self.model
        return {
            "kind": model.kind,
            "model": model.to_state(),
            "least_novelty": self.min_unknown_proba,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check stored arrays and rebuild the grammar."""
        require(
            0 <= state["least_novelty"] <= 1, "the probability of unknown words is out of range"
        )
        model = Predictor.kinds[state["kind"]].from_state(state["model"])
        return cls(model, float(state["least_novelty"]))


@dataclass(eq=False)
class HMMGrammar(NameGrammar, kind="hidden"):
    """An HMM, summed over its tags. Its state is the scaled forward probabilities."""

    vocabulary: Vocabulary
    emissions: Floats  # (n_symbols, n_tags)
    weights: Floats  # (n_states, n_tags + 1): of each tag, and of the end
    successors: Ids  # the state that each of those leads to; after the end, that is the first

    def __post_init__(self) -> None:
        n_states, n_tags = len(self.weights), self.emissions.shape[1]
        sources, targets = np.arange(n_states).repeat(n_tags), self.successors[:, :-1].ravel()
        entries = (self.weights[:, :-1].ravel(), (targets, sources))
        self._transitions = sparse.csr_array(entries, (n_states, n_states))
        self._tags = np.zeros(n_states, np.int64)
        self._tags[self.successors[:, :-1]] = np.arange(n_tags)

    @classmethod
    def of_tagger(cls, tagger: HMMTagger) -> Self:
        """Take the probabilities of a fitted tagger."""
        model, words = tagger._fitted(), list(tagger.vocabulary_)
        lattice = model.lattice(Batch((words,), 0), make_splitter("whitespace"))
        if (allowed := allowed_transitions(tagger.constraints, model)) is not None:
            lattice = lattice.restricted(allowed)
        graph, known = lattice.transitions, np.exp(lattice.emissions)
        tags = np.arange(graph.n_tags + 1, dtype=np.int32)
        successors = graph.after(graph.last_tags[:, None], tags)
        successors = np.broadcast_to(successors, graph.scores.shape[1:]).copy()
        successors[:, -1] = graph.boundary
        emissions = np.vstack([known, np.maximum(1 - known.sum(axis=0), 0)])
        return cls(Vocabulary(words), emissions, np.exp(graph.scores[0]), successors)

    def start(self, n_hypotheses: int) -> GrammarStates:
        """Return the states before the first token."""
        states = np.zeros((n_hypotheses, len(self.weights)))
        states[:, self.successors[0, -1]] = 1
        return states

    def advance(self, states: GrammarStates, symbols: Ids) -> tuple[GrammarStates, Floats, Floats]:
        """Return the new states, and the log probabilities of the symbol and of an end after it."""
        forward = np.ascontiguousarray((self._transitions @ states.T).T)
        forward *= self.emissions[symbols[:, None], self._tags]
        totals = forward.sum(axis=1)
        forward /= np.maximum(totals, 1e-300)[:, None]
        return forward, log(totals), log((forward * self.weights[:, -1]).sum(axis=1))

    def to_state(self) -> State:
        """Return the arrays."""
        arrays = {name: getattr(self, name) for name in ("emissions", "weights", "successors")}
        return {"vocabulary": self.vocabulary.to_state(), **arrays}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check stored arrays and rebuild the grammar."""
        vocabulary = Vocabulary.from_state(state["vocabulary"])
        emissions = stored_counts(state["emissions"], "the emissions", (len(vocabulary) + 1, None))
        weights = stored_counts(state["weights"], "the transitions", (None, emissions.shape[1] + 1))
        require(len(weights), "the HMM has no states")
        successors = stored_ids(state["successors"], "the successors", len(weights), weights.shape)
        return cls(vocabulary, emissions, weights, successors)
