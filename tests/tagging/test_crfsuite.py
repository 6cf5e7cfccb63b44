"""The wrapper of CRFsuite, against sklearn-crfsuite used directly."""

import tempfile

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn_crfsuite import CRF

from sklm import CRFSuiteTagger, TokenFeaturizer
from sklm.features import Position, basic_features
from tests.support.corpora import TAGS, TEXTS, noisy_corpus

each_algorithm = pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])


@each_algorithm
def test_every_algorithm_learns_and_leaves_no_file(algorithm, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    tagger = CRFSuiteTagger(algorithm=algorithm).fit([*TEXTS, ""], [*TAGS, []])
    assert tagger.score(TEXTS, TAGS) > 0.9
    assert tagger.n_iter_ > 0
    assert_allclose(tagger.predict_proba(["the yak"])[0].sum(axis=1), 1)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@each_algorithm
def test_degenerate_data_does_not_crash(algorithm):
    tagger = CRFSuiteTagger(algorithm=algorithm)
    assert tagger.fit(["a"], [["O"]]).predict(["b c"])[0] == ["O", "O"]
    assert len(tagger.fit([[{}, {}]], [["A", "B"]]).predict([[{}]])[0]) == 1
    with pytest.raises(ValueError, match="no tokens"):
        tagger.fit([[]], [[]])


def test_tagging_equals_that_of_sklearn_crfsuite(tmp_path):
    X, y = zip(*(pair for pair in zip(*noisy_corpus(40), strict=True) if pair[0]), strict=True)
    ours = CRFSuiteTagger(basic_features(), c1=0, c2=0.5).fit(X, y)
    dicts = TokenFeaturizer(basic_features() + Position(1)).transform(X)
    theirs = CRF(c2=0.5, all_possible_transitions=True, model_filename=str(tmp_path / "model"))
    rows = theirs.fit(dicts, y).predict_marginals(dicts)
    expected = [[token[tag] for tag in ours.classes_] for row in rows for token in row]
    assert_allclose(np.vstack(ours.predict_proba(X)), expected, atol=2e-3)


def test_names_that_look_like_crfsuites_dump_are_plain_text():
    tokens = ["a --> b: 1", "line\nbreak", "nul\0", "}", "begin"]
    tags = ["x\ny", "-->", "É: 1", "", "end"]
    X, y = [[token] for token in tokens], [[tag] for tag in tags]
    assert CRFSuiteTagger(c1=0).fit(X, y).predict(X).tolist() == y


def test_options_reach_crfsuite():
    plain, pruned = (CRFSuiteTagger(c1=0, options=each) for each in (None, {"min_freq": 3}))
    assert 0 < pruned.fit(TEXTS, TAGS).n_weights_ < plain.fit(TEXTS, TAGS).n_weights_


def test_what_crfsuite_cannot_train_points_to_the_crf():
    with pytest.raises(ValueError, match=r"whole numbers.*CRFTagger"):
        CRFSuiteTagger().fit(["a", "b"], [["A"], ["B"]], [1, 0.5])
    with pytest.raises(ValueError, match=r"Row 1 .*CRFTagger"):
        CRFSuiteTagger().fit(["a", "b c"], [["A"], ["B", None]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "ap", "c2": 1}, "has no c2"),
        ({"algorithm": "l2sgd", "c1": 1}, "has no c1"),
        ({"algorithm": "l2sgd", "c2": 0}, "c2"),
        ({"options": {"gamma": 1}}, "keys among"),
        ({"options": {"num_memories": 0}}, "num_memories"),
        ({"options": {"linesearch": "nonsense"}}, "linesearch"),
        ({"options": {"epsilon": "small"}}, "epsilon"),
        ({"options": {"delta": -1}}, "delta"),
        ({"algorithm": "pa", "options": {"pa_type": 7}}, "pa_type"),
    ],
    ids=str,
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        CRFSuiteTagger(**settings).fit(TEXTS, TAGS)
