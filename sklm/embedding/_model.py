"""A fitted embedding language model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ragged, Singles
from sklm._core.storage import State, frozen, require, stored_array, stored_counts
from sklm.embedding._contexts import Contexts
from sklm.embedding._exact import TILE_SIZE
from sklm.embedding._training import MAX_MAGNITUDE
from sklm.embedding._word_vectors import WordVectors
from sklm.lm._model import Predictor
from sklm.lm._spelling import SpellingModel
from sklm.text._corpus import unite

_SMALL_TABLE = 1 << 19  # numbers, up to which logits are computed in double precision


class WordCounts(NamedTuple):
    """How often each token was seen, rare ones included, and how many sequences ended."""

    vocabulary: Vocabulary
    counts: Floats
    n_ends: float

    @property
    def n_positions(self) -> float:
        """The number of tokens and ends."""
        return float(self.counts.sum()) + self.n_ends

    def plus(self, other: "WordCounts") -> "WordCounts":
        """Return the counts of both corpora, with a sorted vocabulary."""
        union, own_ids, other_ids = unite(self.vocabulary, other.vocabulary)
        counts = np.zeros(len(union))
        counts[own_ids] += self.counts
        counts[other_ids] += other.counts
        return WordCounts(union, counts, self.n_ends + other.n_ends)

    def unigrams(self, vocabulary: Vocabulary) -> Floats:
        """Return the frequency of each outcome. Unknown tokens count as seen at least once."""
        known = self.counts[self.vocabulary.lookup(vocabulary.words)]
        unknown = max(self.counts.sum() - known.sum(), min(known.min(initial=1), 1))
        counts = np.append(known, [self.n_ends, unknown])
        return np.maximum(counts / counts.sum(), 1e-30)


@dataclass(eq=False)
class EmbeddingModel(Predictor, kind="embedding"):
    """One table for input and output. Its rows are the tokens, the end, unknown and the start."""

    vocabulary: Vocabulary
    table: Singles
    bias: Singles
    window: int | None
    seen: WordCounts
    spelling: SpellingModel | None
    losses: Floats

    def __post_init__(self) -> None:
        self.context_size = self.window
        frozen(self.table)

    @cached_property
    def _outputs(self) -> NDArray[Any]:
        return self.table[:-1].astype("f8" if self.table.size <= _SMALL_TABLE else "f4", copy=False)

    def _framed(self, sequences: Ragged) -> Ragged:
        end, ids = len(self.vocabulary), sequences.values
        symbols = np.where((ids >= 0) & (ids < end), ids, np.int32(end + 1))
        return sequences.with_values(symbols).framed([end + 2], [end])

    def _logits(self, contexts: Contexts) -> NDArray[Any]:
        """Return the logits, less the largest of each row."""
        logits = contexts.means(self.table) @ self._outputs.T
        logits += self.bias
        logits -= logits.max(axis=1, keepdims=True)
        return logits

    def score_tokens(self, sequences: Ragged, novel: Vocabulary) -> Ragged:
        """Return the log probability of each token of each sequence, and of its end."""
        contexts = Contexts.of_every_target(self._framed(sequences), self.window)
        scores = Ragged(np.empty(contexts.size), sequences.widened_offsets(1))
        step = max(TILE_SIZE // len(self.bias), 1)
        for start in range(0, contexts.size, step):
            tile = contexts.part(start, start + step)
            logits = self._logits(tile)
            own = logits[np.arange(tile.size), tile.targets]
            totals = np.exp(logits, out=logits).sum(axis=1).astype(np.float64)
            scores.values[start : start + step] = own - np.log(totals)
        if self.spelling is not None:
            self.spelling.add_to(scores, sequences, len(self.vocabulary), novel)
        return scores

    def next_proba(self, prefixes: Ragged) -> Floats:
        """Return the probability of each outcome after each prefix."""
        framed = self._framed(prefixes)
        contexts = Contexts.before(framed, framed.offsets[1:] - 1, self.window)
        proba = np.exp(self._logits(contexts), dtype=np.float64)
        proba /= proba.sum(axis=1, keepdims=True)
        return proba

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {
            **super().attributes(),
            "word_vectors_": WordVectors(self.vocabulary.words, self.table[: len(self.vocabulary)]),
            "loss_curve_": self.losses.copy(),
            "n_iter_": len(self.losses),
        }

    def to_state(self) -> State:
        """Return the arrays."""
        return {
            "vocabulary": self.vocabulary.to_state(),
            "table": self.table,
            "bias": self.bias,
            "window": self.window,
            "seen": self.seen.vocabulary.to_state(),
            "counts": np.append(self.seen.counts, self.seen.n_ends),
            "spelling": self.spelling and self.spelling.to_state(),
            "losses": self.losses,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        vocabulary, seen = map(Vocabulary.from_state, (state["vocabulary"], state["seen"]))
        table = stored_array(state["table"], "the table", np.float32, (len(vocabulary) + 3, None))
        bias = stored_array(state["bias"], "the bias", np.float32, (len(vocabulary) + 2,))
        for array in (table, bias):
            require(-MAX_MAGNITUDE < array.min() <= array.max() < MAX_MAGNITUDE, "it is not finite")
        window = state["window"]
        require(window is None or (type(window) is int and 0 < window < 2**31), "it has no window")
        counts = stored_counts(state["counts"], "the counts", (len(seen) + 1,))
        spelling = (
            None if state["spelling"] is None else SpellingModel.from_state(state["spelling"])
        )
        losses = stored_array(state["losses"], "the losses", np.float64)
        counted = WordCounts(seen, counts[:-1], float(counts[-1]))
        return cls(vocabulary, table, bias, window, counted, spelling, losses)
