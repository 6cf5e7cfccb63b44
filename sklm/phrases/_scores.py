"""How salient a run of tokens is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Ids, Ragged
from sklm.lm._model import Predictor
from sklm.phrases._counts import PhraseCounts, prefix_nodes

# 10.83 is where chi-squared with one degree of freedom has p = 0.001.
DEFAULT_THRESHOLDS = {"npmi": 0.5, "llr": 10.83, "markov": 0.0}

_RUNS_AT_A_TIME = 1 << 10  # an embedding model takes a softmax for each of their tokens


@dataclass(frozen=True, eq=False)
class Runs:
    """Distinct runs of one length, a row of ``tokens`` each, and the counts they come from."""

    tokens: Ids
    counts: PhraseCounts

    @property
    def length(self) -> int:
        """The number of tokens in a run."""
        return self.tokens.shape[1]

    @cached_property
    def _nodes(self) -> list[list[Ids]]:
        trie = self.counts.seen.trie
        return [prefix_nodes(trie, self.tokens[:, start:]) for start in range(self.length)]

    def nodes(self, start: int, stop: int) -> Ids:
        """Return the node of a part of each run."""
        return self._nodes[start][stop - start - 1]

    def frequencies(self, start: int, stop: int) -> Floats:
        """Return how often a part of each run occurs, there or anywhere else."""
        return self.counts.seen.counts[stop - start - 1][self.nodes(start, stop)]

    def shares(self, start: int, stop: int) -> Floats:
        """Return those frequencies over the number of tokens."""
        return self.frequencies(start, stop) / self.counts.word_counts.sum()


def score(runs: Runs, scoring: str, language_model: Predictor | None) -> Floats:
    """Return the score of each run."""
    if scoring == "npmi":
        return _at_weakest_joint(runs, _npmi)
    if scoring == "llr":
        return runs.counts.word_counts.sum() * _at_weakest_joint(runs, _llr_per_token)
    if language_model is None:  # unsmoothed, the chain of conditional probabilities cancels to this
        return runs.shares(0, runs.length)
    return runs.shares(0, 1) * np.exp(_log_continuations(runs, language_model))


def _at_weakest_joint(runs: Runs, measure: Callable[[Floats, Floats, Floats], Floats]) -> Floats:
    """Cut each run in two at every place, and return the lowest association of the halves.

    So a strong pair cannot carry a chance neighbour into a phrase.
    """
    n = runs.length
    joint = runs.shares(0, n)
    cuts = [measure(joint, runs.shares(0, cut), runs.shares(cut, n)) for cut in range(1, n)]
    return np.min(cuts, axis=0)


def _npmi(joint: Floats, left: Floats, right: Floats) -> Floats:
    """Compute ln(p(x, y) / (p(x) p(y))) / -ln p(x, y)."""
    return (np.log(left) + np.log(right)) / np.log(joint) - 1


def _llr_per_token(joint: Floats, left: Floats, right: Floats) -> Floats:
    """Compute Dunning's G² over the number of tokens, negative for halves that avoid each other."""
    # Halves can overlap, as in "ha ha ha", and then leave less than nothing for neither.
    neither = np.maximum(1 - (left + right) + joint, 0)
    table = np.maximum([[joint, left - joint], [right - joint, neither]], 0)
    expected = table.sum(axis=1)[:, None] * table.sum(axis=0) / table.sum(axis=(0, 1))
    terms = rel_entr(table, expected)
    divergence = (terms[0, 0] + terms[1, 1]) + (terms[0, 1] + terms[1, 0])
    return np.copysign(2 * divergence, joint - expected[0, 0])


def _log_continuations(runs: Runs, model: Predictor) -> Floats:
    """Return ln P(the rest of each run given its first token), with no start and no end."""
    # An unknown token goes first, so that the model does not take the run to open a sequence.
    novel, n_known = Vocabulary([" "]), len(model.vocabulary)
    used, positions = np.unique(runs.tokens.ravel(), return_inverse=True)
    words = list(map(runs.counts.vocabulary.words.__getitem__, used.tolist()))
    ids = model.vocabulary.lookup(words)
    unknown = np.flatnonzero(ids < 0)
    ids[unknown] = n_known + novel.intern(words[index] for index in unknown.tolist())
    rows = Ragged.from_matrix(ids[positions].reshape(runs.tokens.shape)).framed([n_known], [])
    parts = [np.empty(0)]
    for start in range(0, rows.n_rows, _RUNS_AT_A_TIME):
        scores = model.score_tokens(rows.rows(start, start + _RUNS_AT_A_TIME), novel).values
        parts.append(scores.reshape(-1, runs.length + 2)[:, 2:-1].sum(axis=1))
    return np.concatenate(parts)
