"""Metrics that count spans. A span is right if its label and both its ends are."""

from typing import Any

import numpy as np

from sklm._core.arrays import Ids, Offsets, Ragged
from sklm._core.checks import check_flag
from sklm.metrics._outcomes import ABSENT, Outcomes, Score
from sklm.metrics._taggings import check_taggings
from sklm.text._spans import Scheme


def span_outcomes(y_true: Any, y_pred: Any, strict: bool, sample_weight: Any) -> Outcomes:
    """Pair the true and the predicted label of each stretch that is a span in either tagging."""
    strict = check_flag("strict", strict)
    tags, true, predicted, weights = check_taggings(y_true, y_pred, sample_weight)
    scheme, base = Scheme(tags), len(true.values) + 1
    found = [_find_spans(scheme, paths, strict, base) for paths in (true, predicted)]
    stretches = np.union1d(found[0][0], found[1][0])
    paired = np.full((2, len(stretches)), ABSENT, np.int32)
    for side, (own, labels) in zip(paired, found, strict=True):
        side[stretches.searchsorted(own)] = labels
    rows = true.offsets.searchsorted(stretches // base, "right") - 1
    return Outcomes(scheme.names, paired[0], paired[1], weights[rows])


def _find_spans(scheme: Scheme, paths: Ragged, strict: bool, base: int) -> tuple[Offsets, Ids]:
    """Return each span's stretch, as ``start * base + stop``, and its label."""
    starts, stops, labels = scheme.spans(paths)
    stretches = starts.astype(np.int64) * base + stops
    if not strict:
        return stretches, labels
    # A span is well formed if it could be a whole sequence.
    allowed = scheme.well_formed()
    keep = allowed[-1, paths.values[starts]] & allowed[paths.values[stops - 1], -1]
    return stretches[keep], labels[keep]


def span_precision(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = "micro",
    labels: Any = None,
    strict: bool = False,
    sample_weight: Any = None,
) -> Score:
    """Compute the share of the predicted spans that are exactly right.

    Read more in :ref:`metrics`.

    Parameters
    ----------
    y_true, y_pred : iterable of lists of tags
    average : {"micro", "macro", "weighted"} or None, default="micro"
        Pool all spans, take the mean over the labels, or weigh that mean by their true spans.
        None gives a dict with the score of each label.
    labels : list of labels, optional
        The labels to count, without prefixes such as ``B-``. The default is all that occur.
    strict : bool, default=False
        Leave out ill-formed spans: those that begin with ``I-`` or ``E-`` and, if any tag is an
        ``E-`` or an ``S-``, those that are not closed by one.
    sample_weight : array-like of shape (n_sequences,), optional
        The weight of each span of a sequence.

    Returns
    -------
    float or dict

    Examples
    --------
    >>> from sklm.metrics import span_precision
    >>> y_true = [["B-town", "I-town", "O", "B-day"]]
    >>> y_pred = [["B-town", "B-town", "O", "B-day"]]
    >>> span_precision(y_true, y_pred)
    0.333...
    """
    outcomes = span_outcomes(y_true, y_pred, strict, sample_weight)
    return outcomes.restricted(labels).score("precision", average)


def span_recall(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = "micro",
    labels: Any = None,
    strict: bool = False,
    sample_weight: Any = None,
) -> Score:
    """Compute the share of the true spans that were found exactly.

    Read more in :ref:`metrics`.

    Parameters
    ----------
    y_true, y_pred : iterable of lists of tags
    average : {"micro", "macro", "weighted"} or None, default="micro"
        Pool all spans, take the mean over the labels, or weigh that mean by their true spans.
        None gives a dict with the score of each label.
    labels : list of labels, optional
        The labels to count, without prefixes such as ``B-``. The default is all that occur.
    strict : bool, default=False
        Leave out ill-formed spans: those that begin with ``I-`` or ``E-`` and, if any tag is an
        ``E-`` or an ``S-``, those that are not closed by one.
    sample_weight : array-like of shape (n_sequences,), optional
        The weight of each span of a sequence.

    Returns
    -------
    float or dict

    Examples
    --------
    >>> from sklm.metrics import span_recall
    >>> y_true = [["B-town", "I-town", "O", "B-day"]]
    >>> y_pred = [["B-town", "B-town", "O", "B-day"]]
    >>> span_recall(y_true, y_pred)
    0.5
    """
    outcomes = span_outcomes(y_true, y_pred, strict, sample_weight)
    return outcomes.restricted(labels).score("recall", average)


def span_f1(
    y_true: Any,
    y_pred: Any,
    *,
    average: str | None = "micro",
    labels: Any = None,
    strict: bool = False,
    sample_weight: Any = None,
) -> Score:
    """Compute the harmonic mean of precision and recall over spans.

    Read more in :ref:`metrics`.

    Parameters
    ----------
    y_true, y_pred : iterable of lists of tags
    average : {"micro", "macro", "weighted"} or None, default="micro"
        Pool all spans, take the mean over the labels, or weigh that mean by their true spans.
        None gives a dict with the score of each label.
    labels : list of labels, optional
        The labels to count, without prefixes such as ``B-``. The default is all that occur.
    strict : bool, default=False
        Leave out ill-formed spans: those that begin with ``I-`` or ``E-`` and, if any tag is an
        ``E-`` or an ``S-``, those that are not closed by one.
    sample_weight : array-like of shape (n_sequences,), optional
        The weight of each span of a sequence.

    Returns
    -------
    float or dict

    Examples
    --------
    >>> from sklm.metrics import span_f1
    >>> y_true = [["B-town", "I-town", "O", "B-day"]]
    >>> y_pred = [["B-town", "B-town", "O", "B-day"]]
    >>> span_f1(y_true, y_pred)
    0.4
    """
    outcomes = span_outcomes(y_true, y_pred, strict, sample_weight)
    return outcomes.restricted(labels).score("f1-score", average)
