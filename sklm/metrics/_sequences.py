"""Metrics that count whole sequences."""

from typing import Any

import numpy as np

from sklm.metrics._taggings import check_taggings


def sequence_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Compute the share of sequences in which every tag is right.

    An empty sequence has no wrong tag, and so counts as right.

    Parameters
    ----------
    y_true, y_pred : iterable of lists of tags
    sample_weight : array-like of shape (n_sequences,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> from sklm.metrics import sequence_accuracy
    >>> sequence_accuracy([["D", "N", "V"], ["V"]], [["D", "N", "N"], ["V"]])
    0.5
    """
    _, true, predicted, weights = check_taggings(y_true, y_pred, sample_weight)
    mistakes = true.with_values(true.values != predicted.values).sums()
    return float(np.average(mistakes == 0, weights=weights))
