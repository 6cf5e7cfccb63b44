"""A fitted spotter: a semi-Markov model in which each token is background or lies in one name.

Relative to the segmentation without any name, a segmentation's probability is the product over its
names of

    odds(span, type) = prior * P(span | type) / P(span | background)

The search first collects the spans whose odds are not negligible, and adjusts them by a few rules.
Viterbi then finds the best set of spans without overlaps, and forward-backward gives each span's
posterior probability. In the code, all odds are logarithms.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Offsets, Ragged
from sklm._core.estimator import Model
from sklm._core.storage import State, require
from sklm.spotting._entities._candidate_kernels import CandidateSearch
from sklm.spotting._entities._span_kernels import choose_spans
from sklm.spotting._entities.background import BackgroundModel
from sklm.spotting._entities.clitics import with_apostrophes
from sklm.spotting._entities.entity_model import EntityModel
from sklm.spotting._entities.grammars import ScoredSpans
from sklm.spotting._entities.word_table import WordTable
from sklm.text._tags import TagSet

_MAX_KNOWN_WORDS = 100_000  # of the background; scoring as many takes a tenth of a second


class FoundSpans(NamedTuple):
    """Spans of tokens in order, as positions in a text's flat array."""

    starts: Offsets
    stops: Offsets
    types: Offsets
    confidences: Floats


@dataclass(eq=False)
class SpotterModel(Model):
    """The models of the entity types, and the background that they compete with."""

    entities: list[EntityModel]
    background: BackgroundModel

    @cached_property
    def known_words(self) -> tuple[Vocabulary, WordTable]:
        """The words of the names and the commonest of the background, scored once for all texts.

        Those with an apostrophe are left out, so that clitics need be sought only among the rest.
        """
        background = self.background
        commonest = np.argsort(-background.counts.sum(axis=0), kind="stable")[:_MAX_KNOWN_WORDS]
        sources = [background.vocabulary.take(commonest)]
        sources += [each.vocabulary for each in self.entities if each.reads_patterns]
        words = list(chain.from_iterable(source.words[:_MAX_KNOWN_WORDS] for source in sources))
        left_out = with_apostrophes(words)
        known = Vocabulary(word for i, word in enumerate(words) if i not in left_out)
        return known, self.score_words(known.words)

    def score_words(self, words: tuple[str, ...]) -> WordTable:
        """Return what the search needs to know of some word types."""
        return WordTable.of(words, self.entities, self.background)

    def find(
        self, sequences: Ragged, known: WordTable, novel: WordTable, prior: float, max_length: int
    ) -> FoundSpans:
        """Return the likeliest set of names. The tokens' ids count through both tables' rows."""
        ids = [known.language_model_ids, novel.language_model_ids]
        mixed_in = self.background.language_model_proba(sequences, ids)
        search = CandidateSearch(sequences, known, novel, self.background.log_transitions, mixed_in)

        def grammar_spans(number: int, entity: EntityModel) -> ScoredSpans | None:
            if entity.grammar.is_ngram:
                return None
            symbols, scores = search.grammar_input(number)
            return entity.grammar.find(sequences.with_values(symbols), scores, max_length)

        spans = [grammar_spans(*each) for each in enumerate(self.entities)]
        starts, stops, types, odds = search.find(self.entities, spans, np.log(prior), max_length)
        chosen, confidences = choose_spans(starts, stops, odds)
        # Types past the last are generic phrases, which take up tokens but are not reported.
        (names,) = (chosen & (types < len(self.entities))).nonzero()
        return FoundSpans(starts[names], stops[names], types[names], confidences[names])

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {"classes_": TagSet(entity.label for entity in self.entities).classes()}

    def to_state(self) -> State:
        """Return the arrays."""
        entities = [entity.to_state() for entity in self.entities]
        return {"kinds": entities, "background": self.background.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        entities = [EntityModel.from_state(entity) for entity in state["kinds"]]
        require(entities, "there is no entity type")
        return cls(entities, BackgroundModel.from_state(state["background"]))
