"""A fitted HMM."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sklm._core._select import draw
from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Mask, Ragged
from sklm._core.lattice import Lattice, Transitions
from sklm._core.storage import State
from sklm.tagging._hmm_counts import HMMCounts
from sklm.tagging._hmm_emissions import Emissions
from sklm.tagging._hmm_transitions import TagChain
from sklm.tagging._model import Scorer
from sklm.text._batches import Batch
from sklm.text._splitter import Splitter


@dataclass(eq=False)
class HMM(Scorer):
    """Transitions and emissions, and the counts that let them learn more."""

    counts: HMMCounts
    chain: TagChain
    emissions: Emissions

    def __post_init__(self) -> None:
        self.tags = self.counts.tags

    def lattice(self, batch: Batch, splitter: Splitter) -> Lattice:
        """Return the lattice in which a path scores ln P(tokens, tags)."""
        novel = Vocabulary()
        ids, offsets = splitter.encode(batch, self.counts.vocabulary, novel)
        return Lattice(self.emissions.scores(ids, novel), offsets, self.chain.transitions)

    def sample_paths(
        self, n_samples: int, max_length: int, allowed: Mask | None, rng: np.random.RandomState
    ) -> Ragged:
        """Draw sequences of tags. All advance together, one tag a step."""
        transitions = self.chain.transitions
        if allowed is not None:
            transitions = _without_dead_ends(transitions.restricted(allowed))
        weights = np.exp(transitions.scores[0])
        rows = np.arange(n_samples)
        states = np.full(n_samples, transitions.boundary)
        all_rows, all_tags = [rows[:0]], [np.empty(0, np.int32)]
        while len(rows) and len(all_rows) <= max_length:
            tags = draw(weights[states], rng)
            going = (tags >= 0) & (tags < len(self.tags))
            rows, tags = rows[going], tags[going]
            states = transitions.after(transitions.last_tags[states[going]], tags)
            all_rows.append(rows)
            all_tags.append(tags)
        owners = np.concatenate(all_rows)
        tags = np.concatenate(all_tags)[owners.argsort(kind="stable")]
        return Ragged.from_lengths(tags, np.bincount(owners, minlength=n_samples))

    def sample_words(self, tags: Ids, rng: np.random.RandomState) -> Ids:
        """Draw for each tag one of the words that were seen with it, by their counts."""
        by_tag = self.emissions.word_tags.tocsc()
        words = np.empty(len(tags), np.int32)
        for tag in np.unique(tags):
            seen = slice(*by_tag.indptr[tag : tag + 2])
            counts, where = by_tag.data[seen], np.flatnonzero(tags == tag)
            words[where] = rng.choice(by_tag.indices[seen], len(where), p=counts / counts.sum())
        return words

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {
            **super().attributes(),
            "vocabulary_": self.counts.vocabulary.words,
            "transitions_": self.chain.after_tag.copy(),
        }

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "counts": self.counts.to_state(),
            "chain": self.chain.to_state(),
            "emissions": self.emissions.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        counts = HMMCounts.from_state(state["counts"])
        chain = TagChain.from_state(state["chain"], len(counts.tags))
        return cls(counts, chain, Emissions.from_state(state["emissions"], counts))


def _without_dead_ends(transitions: Transitions) -> Transitions:
    """Forbid the steps after which no sequence could end."""
    scores, tags = transitions.scores[0].copy(), np.arange(transitions.n_tags, dtype=np.int32)
    following = transitions.after(transitions.last_tags[:, None], tags)
    possible, can_end = scores[:, :-1] > -np.inf, scores[:, -1] > -np.inf
    while (gained := (possible & can_end[following]).any(axis=1) & ~can_end).any():
        can_end |= gained
    if not can_end[transitions.boundary]:
        raise ValueError("The constraints allow no sequence. Loosen them, or raise alpha.")
    scores[:, :-1] = np.where(can_end[following], scores[:, :-1], -np.inf)
    return replace(transitions, scores=scores[None])
