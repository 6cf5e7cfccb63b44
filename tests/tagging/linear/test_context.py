"""A context that the model cannot use is ignored, and the user is told."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from sklm import CMMTagger, CRFSuiteTagger, CRFTagger
from sklm.features import Context, Token
from tests.support.compare import assert_same
from tests.support.corpora import noisy_corpus

WORDS, LABELS = noisy_corpus(40)
FRAME = pd.DataFrame({"tokens": WORDS, "country": ["US", "BE", None, "US"] * 10})
TAGGERS = {
    "crf": CRFTagger(max_iter=10),
    "cmm": CMMTagger(max_iter=10),
    "classifier": CMMTagger(LogisticRegression(), Token()),
    "crfsuite": CRFSuiteTagger(max_iter=10),
}


@pytest.fixture(scope="module", params=TAGGERS)
def tagger(request):
    return pickle.loads(pickle.dumps(TAGGERS[request.param].fit(FRAME, LABELS)))


def marginals(tagger, X):
    return np.vstack(tagger.predict_proba(X))


def test_an_unseen_value_counts_as_a_null(tagger):
    shared = marginals(tagger, WORDS)
    assert_same(marginals(tagger, FRAME.assign(country=None)), shared)
    with pytest.warns(UserWarning, match="In 40 of 40 rows, the column 'country' .* 'FI'"):
        assert_same(marginals(tagger, FRAME.assign(country="FI")), shared)
    assert np.abs(marginals(tagger, FRAME.assign(country="BE")) - shared).max() > 0.01


@pytest.mark.parametrize("method", ["predict", "parse", "predict_nbest", "score", "log_proba"])
def test_a_call_warns_once_however_many_batches_it_has(tagger, method, monkeypatch):
    monkeypatch.setattr("sklm.tagging._base._LATTICE_SIZE", 13)
    X = FRAME.assign(country=["US", "BE", None, "us"] * 10)
    with pytest.warns(UserWarning, match=r"10 of 40 rows.*'us' \(training had 'US'\)") as caught:
        getattr(tagger, method)(X, *[LABELS] * (method in ("score", "log_proba")))
    assert len(caught) == 1


def test_a_column_that_only_one_side_has(tagger):
    with pytest.warns(UserWarning, match="'language' has a value in 40 of 40 rows, but training"):
        tagger.predict(FRAME.assign(language="fr"))
    with pytest.warns(UserWarning, match="lacks the column 'country'"):
        tagger.predict(FRAME.rename(columns={"country": "contry"}))


def test_transitions_of_an_unseen_value_are_the_shared_ones():
    tagger = CRFTagger(max_iter=3).fit(FRAME.replace("BE", "None"), LABELS)
    assert_same(tagger.transitions_given({"country": None}), tagger.transitions_)
    with pytest.warns(UserWarning, match="training had 'US'"):
        assert_same(tagger.transitions_given({"country": "us"}), tagger.transitions_)


def test_a_value_is_seen_if_it_was_learnt_from():
    tagger = CRFTagger(c1=1e4).fit(FRAME, LABELS, FRAME["country"] != "BE")
    tagger.predict(FRAME[:1])  # although the penalty has left it no weight
    with pytest.warns(UserWarning, match="'BE'"):
        tagger.predict(FRAME)
    tagger.partial_fit(FRAME[1:6:4], LABELS[1:6:4]).predict(FRAME)


def test_the_columns_of_a_feature_are_checked_and_unread_ones_are_not():
    X = FRAME.assign(shop="north")
    tagger = CRFTagger(Token() + Context("shop"), context=None, max_iter=1).fit(X, LABELS)
    tagger.predict(X.assign(country="FI"))
    with pytest.warns(UserWarning, match="'shop' .* 'south'"):
        tagger.predict(X.assign(shop="south"))


def test_fit_warns_of_contexts_that_will_not_work_as_meant():
    with pytest.warns(UserWarning, match="only in letter case, such as 'US' and 'us'"):
        CRFTagger(max_iter=1).fit(FRAME.replace("BE", "us"), LABELS)
    with pytest.warns(UserWarning, match="which no feature reads"):
        CRFSuiteTagger(Token(), context=["country"]).fit(FRAME, LABELS)
    stopping = CRFTagger(max_iter=1, early_stopping=True)
    with pytest.warns(UserWarning, match="'FI'"):
        stopping.fit(FRAME, LABELS, X_val=FRAME.assign(country="FI"), y_val=LABELS)


def test_a_stored_model_without_the_values_never_warns():
    state = CRFTagger(max_iter=1).fit(FRAME, LABELS).__getstate__()
    del state["_model"]["context_values"]
    tagger = CRFTagger()
    tagger.__setstate__(state)
    assert len(tagger.partial_fit(FRAME[:1], LABELS[:1]).predict(FRAME)) == len(FRAME)
