"""The scorers inside scikit-learn's searches."""

import pickle

import numpy as np
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklm import HMMTagger, Tokenizer, metrics
from sklm.datasets import load_tagged_sentences

NAMES = ["token_accuracy", "token_f1", "span_f1", "sequence_accuracy"]
# They are pickled, as they would be on their way to another process.
SCORERS = pickle.loads(pickle.dumps({name: getattr(metrics, f"{name}_scorer") for name in NAMES}))
X, y = load_tagged_sentences()
SPLIT = [(np.arange(100), np.arange(100, len(X)))]


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_scorer_computes_its_metric(name):
    tagger = HMMTagger().fit(X[:100], y[:100])
    assert SCORERS[name](tagger, X, y) == getattr(metrics, name)(y, tagger.predict(X)) < 1


def test_token_accuracy_is_a_taggers_score():
    tagger, weights = HMMTagger().fit(X[:100], y[:100]), np.arange(len(X))
    score = metrics.token_accuracy(y, tagger.predict(X), sample_weight=weights)
    assert score == pytest.approx(tagger.score(X, y, weights))


@pytest.mark.parametrize(("routing", "weighted"), [(False, False), (True, False), (True, True)])
def test_a_parallel_search_over_a_pipeline(routing, weighted):
    weights = np.arange(len(X)) % 4 if weighted else None
    with config_context(enable_metadata_routing=routing), parallel_config("threading"):
        tagger = HMMTagger().set_fit_request(sample_weight=False) if routing else HMMTagger()
        search = GridSearchCV(
            make_pipeline(Tokenizer(), tagger),
            {"hmmtagger__order": [1, 2]},
            scoring=SCORERS,
            refit="span_f1",
            cv=SPLIT,
            n_jobs=2,
            error_score="raise",
        ).fit(X, y, **({"sample_weight": weights} if weighted else {}))
    for index, order in enumerate([1, 2]):
        y_pred = HMMTagger(order).fit(X[:100], y[:100]).predict(X[100:])
        for name in NAMES:
            expected = getattr(metrics, name)(
                y[100:], y_pred, sample_weight=weights[100:] if weighted else None
            )
            assert search.cv_results_[f"mean_test_{name}"][index] == pytest.approx(expected)
