"""Values for ``scoring=`` in scikit-learn's searches and cross-validation."""

from collections.abc import Callable
from typing import Any

from sklearn import config_context
from sklearn.metrics import make_scorer

from sklm.metrics._sequences import sequence_accuracy
from sklm.metrics._spans import span_f1
from sklm.metrics._tokens import token_accuracy, token_f1

_DOCSTRING = """Score a tagger by :func:`~sklm.metrics.{name}`, with its defaults.

Pass it as ``scoring=``, or call it with a fitted tagger, ``X`` and ``y``. With metadata routing
on, it requests ``sample_weight``. Read more in :ref:`scorers`.

Examples
--------
>>> from sklearn.model_selection import cross_val_score
>>> from sklm import HMMTagger
>>> from sklm.metrics import {name}_scorer
>>> X, y = ["to York", "to Leeds"] * 2, [["O", "town"]] * 4
>>> cross_val_score(HMMTagger(), X, y, scoring={name}_scorer, cv=2)
array([1., 1.])
"""


def _scorer(metric: Callable[..., Any]) -> Any:
    # Requesting weights here spares users a call that would change the scorer for everyone.
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(metric).set_score_request(sample_weight=True)
    scorer.__doc__ = _DOCSTRING.format(name=metric.__name__)
    return scorer


token_accuracy_scorer = _scorer(token_accuracy)
token_f1_scorer = _scorer(token_f1)
span_f1_scorer = _scorer(span_f1)
sequence_accuracy_scorer = _scorer(sequence_accuracy)
