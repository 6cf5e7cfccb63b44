"""Temper the scores, which count the words of a text as if they were independent."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sklm._core.arrays import Floats, Ids, Offsets, Ragged
from sklm.langid._evidence import Evidence
from sklm.langid._judge import CALIBRATED_LENGTH
from sklm.langid._scorer import STEPS_PER_NAT, Scorer
from sklm.langid._spellings import Spellings

_MIN_PROBES = 20
_MAX_SCORES = 1 << 20  # probes times labels
_PIECES = ((0, 1), (1, 3), (3, 7), (7, 15), (0, CALIBRATED_LENGTH))  # of a probe, for each length
_PRIOR_STRENGTH = 4


class Temperature(NamedTuple):
    """What a text's log likelihoods are divided by: ``scale * n_words ** exponent``.

    The defaults suit the pretrained model. On the development rows of its benchmark, the best
    exponent is 0 without the texts labelled Malay, which are often Indonesian, and 0.76 with them.
    """

    scale: float = 1.42
    exponent: float = 0.35


def calibrate(evidence: Evidence, ngram: int, n_jobs: int | None) -> Temperature:
    """Fit the temperature to the probes, as scored by a model of all the other texts."""
    n_labels = len(evidence.classes)
    texts, labels, weights = evidence.probes
    rest = evidence.without_probes()
    # A label of which the probes are all that there is would be judged unfairly.
    rows = np.flatnonzero(np.isin(labels, rest.counts.indices))[: _MAX_SCORES // n_labels]
    if len(rows) < _MIN_PROBES or n_labels < 2:
        return Temperature()
    no_rows = np.empty((0, n_labels + 1), np.uint8)
    scorer = Scorer(rest, Spellings.fit(rest, ngram, n_jobs, 0), no_rows)
    words = texts.take(rows)
    costs = np.empty((len(words.values), n_labels + 1), np.uint8)
    scorer.price_words(words.values, costs)
    parts = _pieces(words.with_values(costs[:, :-1]))
    totals, n_words, sources = map(np.concatenate, zip(*parts, strict=True))
    shares = np.bincount(labels[rows], weights[rows] / weights[rows].mean(), n_labels) + 1
    # Whole texts count as much as all their pieces, since those to come will be like them.
    own = weights[rows][sources]
    own[-len(rows) :] *= len(_PIECES) - 1
    return fit_temperature(
        totals, n_words, labels[rows][sources], own * len(rows) / own.sum(), np.log(shares)
    )


def _pieces(costs: Ragged) -> Iterable[tuple[Floats, Offsets, Offsets]]:
    """Yield the summed costs of pieces of texts, their lengths, and the texts they come from."""
    running = np.zeros((len(costs.values) + 1, costs.values.shape[1]), np.int32)
    costs.values.cumsum(axis=0, out=running[1:])
    for start, stop in _PIECES:
        rows = np.flatnonzero(costs.lengths > start)
        firsts = costs.offsets[rows] + start
        stops = np.minimum(costs.offsets[rows] + stop, costs.offsets[rows + 1])
        yield (running[stops] - running[firsts]) / STEPS_PER_NAT, stops - firsts, rows


def fit_temperature(
    costs: Floats, n_words: Offsets, labels: Ids, weights: Floats, log_priors: Floats
) -> Temperature:
    """Minimise the Brier score, with a pull toward the defaults for when there are few texts.

    The log loss would be ruled by the few long texts that have a wrong label.
    """
    default = np.array([np.log(Temperature().scale), Temperature().exponent])
    inputs = np.stack([np.ones(len(costs)), np.log(n_words.clip(1, CALIBRATED_LENGTH))])
    truth = np.arange(len(labels)), labels

    def objective(point: Floats) -> tuple[float, Floats]:
        tempered = costs / np.exp(point @ inputs)[:, None]
        shares = softmax(log_priors - tempered, axis=1)
        errors = shares.copy()
        errors[truth] -= 1
        centred = tempered - (shares * tempered).sum(axis=1, keepdims=True)
        slopes = 2 * (errors * shares * centred).sum(axis=1)  # by the log of the temperature
        pull = _PRIOR_STRENGTH * (point - default)
        loss = pull @ (point - default) / 2 + weights @ (errors**2).sum(axis=1)
        return loss, pull + inputs @ (weights * slopes)

    best = minimize(objective, default, jac=True, method="L-BFGS-B", bounds=[(-1, 4), (0, 1)]).x
    # Rounding hides the order in which the counts were summed.
    return Temperature(round(float(np.exp(best[0])), 3), round(float(best[1]), 3))
