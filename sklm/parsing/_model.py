"""A fitted parser: a CRF, the lists that its features read, and the confidence of a parse.

A pretrained CRF has one more tag than its parser shows. Every token of text that is no record, such
as a telephone number, has this *background* tag. Tagging leaves it out, so all text gets labels.
The confidence of the tags y counts it:

    confidence(y) = exp(score(y)) / Z,  with Z summed over all paths, the background's too

which is the probability that the text is a record and that y is its parse.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sklm._core.arrays import Floats, Ids
from sklm._core.lattice import Lattice, Transitions
from sklm._core.storage import State
from sklm.features import Bias
from sklm.parsing._countries import CountryModel
from sklm.parsing._features import FEATURE_SETS, AfterComma
from sklm.parsing._gazetteer import Gazetteer
from sklm.parsing._kernels import comma_steps
from sklm.tagging._linear.model import LinearChain
from sklm.tagging._linear.templates import FeatureTemplates
from sklm.tagging._model import TaggerModel
from sklm.text._batches import Batch
from sklm.text._splitter import Splitter
from sklm.text._tags import TagSet

BACKGROUND = "(background)"


@dataclass(eq=False)
class ParserModel(TaggerModel):
    """A linear chain whose features are one of `FEATURE_SETS`."""

    chain: LinearChain
    feature_set: str
    gazetteer: Gazetteer
    countries: CountryModel | None = None

    def __post_init__(self) -> None:
        self.tags = TagSet(tag for tag in self.chain.tags.tags if tag != BACKGROUND)
        self._shown: Ids = self.chain.tags.encode(self.tags.tags)
        self._shown_ids: Ids = self.tags.encode(self.chain.tags.tags)  # negative for the background

    @property
    def scores_per_token(self) -> int:
        """About how many numbers a lattice holds for a token."""
        return self.chain.scores_per_token

    def lattice(self, batch: Batch, splitter: Splitter) -> Lattice:
        """Return the scores of a batch, without the background tag."""
        return self._without_background(self._whole_lattice(batch, splitter))

    def best_parses(self, batch: Batch, splitter: Splitter) -> tuple[Ids, Floats]:
        """Return the likeliest tags, and each record's confidence. An empty record has 0."""
        whole = self._whole_lattice(batch, splitter)
        paths, scores = whole.best_paths()
        tags = self._shown_ids[paths.values]
        if tags.min(initial=0) < 0:  # rare enough that one search is usually saved
            paths, scores = self._without_background(whole).best_paths()
            tags = paths.values
        confidences = np.exp(np.minimum(scores - whole.marginals()[1], 0))
        confidences[whole.offsets[1:] == whole.offsets[:-1]] = 0
        return tags, confidences

    def _whole_lattice(self, batch: Batch, splitter: Splitter) -> Lattice:
        """Do as the chain does. Without a context there are two matrices, which are kept."""
        if self.chain.templates.context:
            return self.chain.lattice(batch, splitter)
        tokens = self.chain.tokens(batch, splitter)
        steps = comma_steps(tokens.words, *tokens.ids)
        return Lattice(self.chain._emissions(tokens), tokens.ids.offsets, self._by_comma, steps)

    def _without_background(self, lattice: Lattice) -> Lattice:
        if len(self.tags) == len(self.chain.tags):
            return lattice
        kept = not self.chain.templates.context
        transitions = self._shown_by_comma if kept else self._between_shown(lattice.transitions)
        emissions = lattice.emissions.take(self._shown, axis=1)
        return Lattice(emissions, lattice.offsets, transitions, lattice.matrix_ids)

    @cached_property
    def _by_comma(self) -> Transitions:
        matrices = [self.chain.transitions_with(names) for names in ([], [AfterComma._name])]
        return Transitions.first_order(np.stack(matrices))

    @cached_property
    def _shown_by_comma(self) -> Transitions:
        return self._between_shown(self._by_comma)

    def _between_shown(self, transitions: Transitions) -> Transitions:
        states = np.append(self._shown, transitions.n_tags)
        return Transitions.first_order(transitions.scores.take(states, 1).take(states, 2))

    def to_state(self) -> State:
        """Return the arrays. The features are stored by name, with a bias in their place."""
        templates = FeatureTemplates.of(Bias(), None, self.chain.templates.context, False)
        return {
            "chain": replace(self.chain, templates=templates).to_state(),
            "feature_set": self.feature_set,
            "gazetteer": self.gazetteer.to_state(),
            "countries": self.countries and self.countries.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        chain, gazetteer = (
            LinearChain.from_state(state["chain"]),
            Gazetteer.from_state(state["gazetteer"]),
        )
        features = FEATURE_SETS[state["feature_set"]](gazetteer)
        templates = FeatureTemplates.of(features, AfterComma(), chain.templates.context, False)
        countries = (
            None if state["countries"] is None else CountryModel.from_state(state["countries"])
        )
        return cls(replace(chain, templates=templates), state["feature_set"], gazetteer, countries)
