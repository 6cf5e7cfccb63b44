"""Split mixed texts into stretches of one label each."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, Ids, Offsets, Ragged
from sklm._core.lattice import Lattice, Transitions
from sklm.langid._model import DetectorModel
from sklm.langid._scorer import STEPS_PER_NAT, temper
from sklm.text import Span, Spans

_BREAK_SHARE = 0.5  # of the cost of switching, after the end of a sentence, a quote or a bracket
_MAX_TAGS = 128  # that share a lattice
_BLOCK = 256  # words whose scores are held at once


class Stretches(NamedTuple):
    """Runs of words, in the order of their texts."""

    rows: Offsets
    gaps: Offsets  # where the word before ends and the first word starts; 0 for a text's first
    scores: Floats  # as the model scores whole texts
    n_words: Offsets


def find_stretches(
    model: DetectorModel, texts: tuple[str, ...], log_priors: Floats, cost: float, foreign: bool
) -> Stretches:
    """Decode the words' labels, with a cost for each switch. ``foreign`` allows the last column."""
    costs, places, lengths = model.scorer.itemize(texts)
    words, temperature = Ragged.from_lengths(costs, lengths), model.table.temperature
    n_tags = len(log_priors) - (not foreign)
    relative = log_priors[:n_tags] - log_priors[:n_tags].max()
    breaks = words.with_values(places[:, 2].astype(np.int32))
    unit = -1 / (STEPS_PER_NAT * temperature.scale)
    if n_tags <= _MAX_TAGS:
        tags = _decode(costs[:, :n_tags] * unit, breaks, relative, cost)
    else:  # a lattice grows with the square of its tags, so each text gets one of its own
        tags = np.empty(len(costs), np.int32)
        for row in np.flatnonzero(lengths).tolist():
            own = slice(*words.offsets[row : row + 2])
            kept = _contenders(costs[own, :n_tags], unit, relative)
            emissions = costs[own].take(kept, axis=1) * unit
            tags[own] = _decode(emissions, breaks.rows(row, row + 1), relative[kept], cost)
    opens = np.append(True, tags[1:] != tags[:-1])[: len(tags)]
    opens[words.offsets[:-1][lengths > 0]] = True
    firsts = np.flatnonzero(opens)
    n_words = np.diff(firsts, append=len(tags))
    scores = np.add.reduceat(costs, firsts, dtype=np.float64)
    rows = words.offsets.searchsorted(firsts, "right") - 1
    gaps = np.stack([places[firsts - 1, 1], places[firsts, 0]], axis=1)
    gaps[firsts == words.offsets[rows]] = 0
    temper(scores, n_words, log_priors, *temperature)
    return Stretches(rows, gaps, scores, n_words)


def spans_of(
    text: str, gaps: list[list[int]], labels: list[Any], confidences: list[float]
) -> Spans:
    """Make spans of stretches. Neighbours that got one label join, with the lower confidence."""
    kept: list[int] = []
    for index, label in enumerate(labels):
        if kept and labels[kept[-1]] == label:
            confidences[kept[-1]] = min(confidences[kept[-1]], confidences[index])
        else:
            kept.append(index)
    places = zip(kept, _extents(text, [gaps[index] for index in kept]), strict=True)
    return Spans((Span(labels[i], text[a:b], a, b, confidences[i]) for i, (a, b) in places), text)


def _decode(emissions: NDArray[Any], breaks: Ragged, log_priors: Floats, cost: float) -> Ids:
    """Return each word's column. Starting a stretch costs its prior, and the switch."""
    n_tags = len(log_priors)
    matrices = np.zeros((2, n_tags + 1, n_tags + 1))
    matrices[:, :, :-1] = log_priors
    matrices[:, :-1, :-1] -= np.array([cost, cost * _BREAK_SHARE])[:, None, None]
    matrices[:, np.arange(n_tags), np.arange(n_tags)] = 0
    steps = breaks.framed([], [0]).values
    lattice = Lattice(emissions, breaks.offsets, Transitions.first_order(matrices), steps)
    return lattice.best_paths()[0].values


def _contenders(costs: NDArray[np.uint8], unit: float, log_priors: Floats) -> Offsets:
    """Return the columns that win a word, a pair of words, a pair of pairs, and so on."""
    sums: NDArray[Any] = costs
    winners = []
    while True:
        blocks = np.split(sums, range(_BLOCK, len(sums), _BLOCK))
        winners += [(block * unit + log_priors).argmax(axis=1) for block in blocks]
        if len(sums) == 1:
            return np.unique(np.concatenate(winners))
        sums = np.add.reduceat(sums, np.arange(0, len(sums), 2), dtype=np.float32)


def _extents(text: str, gaps: list[list[int]]) -> Iterator[tuple[int, int]]:
    """Yield the offsets of a text's stretches, which share out all of it but the space between."""
    cuts = []
    for end, start in gaps:
        # Punctuation goes with the word that it touches.
        spaces = (place for place in range(start, end, -1) if text[place - 1].isspace())
        cuts.append(next(spaces, start))
    for start, end in pairwise([*cuts, len(text)]):
        piece = text[start:end]
        yield end - len(piece.lstrip()), start + len(piece.rstrip())
