"""Choose and rank phrases from counts."""

from dataclasses import dataclass

import numpy as np

from sklm._core.arrays import Floats, Mask, Ragged
from sklm.lm._model import Predictor
from sklm.phrases._counts import PhraseCounts
from sklm.phrases._scores import Runs, score
from sklm.phrases._stop_words import StopWords, allowed_tokens
from sklm.phrases._table import PhraseTable


@dataclass(frozen=True)
class Criteria:
    """What makes a run of tokens a phrase."""

    scoring: str
    threshold: float
    min_count: float
    stop_words: StopWords
    keep_nested: bool
    max_phrases: int | None

    def select(self, counts: PhraseCounts, language_model: Predictor | None) -> PhraseTable:
        """Return the runs that qualify, the best first."""
        allowed = allowed_tokens(counts, self.stop_words, self.min_count)
        found: list[Runs] = []
        scores = []
        for length in range(counts.max_words, 1, -1):
            runs = self._candidates(counts, length, *allowed, found)
            own_scores = score(runs, self.scoring, language_model)
            salient = own_scores >= self.threshold
            found.append(Runs(runs.tokens[salient], counts))
            scores.append(own_scores[salient])
        return self._rank(counts, found, np.concatenate(scores))

    def _candidates(
        self, counts: PhraseCounts, length: int, inside: Mask, at_end: Mask, longer: list[Runs]
    ) -> Runs:
        trie, level = counts.seen.trie, length - 1
        seen = counts.seen.counts[level]
        nodes = np.flatnonzero(seen >= self.min_count).astype(np.int32)
        if counts.matched is not None:
            nodes = nodes[2 * counts.matched[level][nodes] >= seen[nodes]]
        if longer and not self.keep_nested:
            nested = _nested_frequencies(longer, length, len(seen))
            nodes = nodes[seen[nodes] - nested[nodes] >= self.min_count]
        tokens = trie.ngrams(level, nodes)
        kept = inside[tokens].all(axis=1) & at_end[tokens[:, 0]] & at_end[tokens[:, -1]]
        return Runs(tokens[kept], counts)

    def _rank(self, counts: PhraseCounts, found: list[Runs], scores: Floats) -> PhraseTable:
        """Sort by score, then frequency. Ties stay as found: longest first, then alphabetical."""
        frequencies = np.concatenate([runs.frequencies(0, runs.length) for runs in found])
        order = np.lexsort((-frequencies, -scores))[: self.max_phrases]
        phrases = Ragged.concatenate([Ragged.from_matrix(runs.tokens) for runs in found])
        ids, offsets = phrases.take(order)
        used = np.zeros(len(counts.vocabulary), bool)
        used[ids] = True
        ranked = Ragged((used.cumsum(dtype=np.int32) - 1)[ids], offsets)
        return PhraseTable(
            counts.vocabulary.subset(used), ranked, scores[order], frequencies[order]
        )


def _nested_frequencies(longer: list[Runs], length: int, n_nodes: int) -> Floats:
    """Return how often, at least, each run of a length occurs inside one of the longer phrases.

    Phrases of one length that hold the run at one place never share an occurrence, so their
    frequencies add up. Others may, so only the largest such sum is certain.
    """
    nested = np.zeros(n_nodes)
    for runs in longer:
        frequencies = runs.frequencies(0, runs.length)
        for start in range(runs.length - length + 1):
            nodes, owners = np.unique(runs.nodes(start, start + length), return_inverse=True)
            nested[nodes] = np.maximum(nested[nodes], np.bincount(owners, frequencies))
    return nested
