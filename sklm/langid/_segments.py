"""Split mixed texts into stretches of one label each."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sklm._core.arrays import Floats, Offsets, Ragged
from sklm._core.lattice import Lattice, Transitions
from sklm.langid._model import DetectorModel
from sklm.langid._scorer import STEPS_PER_NAT, temper

_BREAK_SHARE = 0.5  # of the cost of switching, after the end of a sentence, a quote or a bracket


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
    matrices = np.zeros((2, n_tags + 1, n_tags + 1))
    matrices[:, :, :-1] = relative
    matrices[:, :-1, :-1] -= np.array([cost, cost * _BREAK_SHARE])[:, None, None]
    matrices[:, np.arange(n_tags), np.arange(n_tags)] = 0
    steps = words.with_values(places[:, 2].astype(np.int32)).framed([], [0]).values
    emissions = costs[:, :n_tags] * (-1 / (STEPS_PER_NAT * temperature.scale))
    lattice = Lattice(emissions, words.offsets, Transitions.first_order(matrices), steps)
    tags = lattice.best_paths()[0].values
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


def extents(text: str, gaps: list[list[int]]) -> Iterator[tuple[int, int]]:
    """Yield the offsets of a text's stretches, which share out all of it but the space between."""
    cuts = []
    for end, start in gaps:
        # Punctuation goes with the word that it touches.
        spaces = (place for place in range(start, end, -1) if text[place - 1].isspace())
        cuts.append(next(spaces, start))
    for start, end in pairwise([*cuts, len(text)]):
        piece = text[start:end]
        yield end - len(piece.lstrip()), start + len(piece.rstrip())
