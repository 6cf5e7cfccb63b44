"""One rule for a model that is a parameter, in every estimator that takes one."""

import pickle

import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

import sklm
from sklm import MarkovLanguageModel

X = ["the cat sat", "the cot sat", "the cat sat"]
KNOWN = ["the cot sat", "a red cot", "my cot sat"] * 3


def rescored(model):
    return sklm.Rescorer(model), X, lambda fitted: fitted.predict_nbest([X]).tolist()


def corrected(model):
    return sklm.SpellingCorrector(model), None, lambda fitted: fitted.predict(["a rde cot"])[0]


def phrased(model):
    detector = sklm.PhraseDetector("markov", min_count=1, language_model=model)
    return detector, None, lambda fitted: fitted.phrases_


def mixed(model):
    mixture = sklm.InterpolatedLanguageModel([("language_model", model)], random_state=0)
    return mixture, None, lambda fitted: fitted.score_samples(X).tolist()


@pytest.fixture(params=[rescored, corrected, phrased, mixed])
def owning(request):
    return request.param


def test_a_fitted_model_is_used_as_it_is(owning):
    def result(model, copy=lambda owner: owner):
        owner, y, ask = owning(model)
        return ask(copy(owner).fit(X, y))

    model, blank = MarkovLanguageModel().fit(KNOWN), MarkovLanguageModel()
    expected = result(FrozenEstimator(model))
    assert result(model) == expected != result(blank)
    assert result(model, lambda owner: pickle.loads(pickle.dumps(clone(owner)))) == expected
    assert "cat" not in model.classes_.tolist()
    assert not hasattr(blank, "classes_")


def test_only_an_unfitted_model_has_parameters_to_search(owning):
    blank, model = MarkovLanguageModel(), MarkovLanguageModel().fit(KNOWN)
    twin = clone(owning(blank)[0]).set_params(language_model__ngram=2)
    assert (twin.get_params()["language_model__ngram"], blank.ngram) == (2, 3)
    owner = owning(model)[0]
    with pytest.raises(ValueError, match="language_model__ngram cannot be set"):
        clone(owner).set_params(language_model__ngram=2)
    assert owner.set_params(**owner.get_params()).get_params()["language_model"] is model
    owner.set_params(language_model=blank, language_model__ngram=2)
    assert (blank.ngram, model.ngram) == (2, 3)


def test_a_frozen_model_must_be_fitted(owning):
    owner, y, _ = owning(FrozenEstimator(MarkovLanguageModel()))
    with pytest.raises(NotFittedError):
        owner.fit(X, y)


def test_a_fit_that_was_cloned_away_draws_a_warning(owning):
    forgetful = clone(clone(MarkovLanguageModel().fit(KNOWN)))
    with pytest.warns(UserWarning, match="FrozenEstimator"):
        owning(MarkovLanguageModel())[0].set_params(language_model=forgetful)


def test_a_grid_of_fitted_models():
    models = [MarkovLanguageModel().fit([text]) for text in X[:2]]
    search = GridSearchCV(sklm.Rescorer(weight=1), {"language_model": models}, cv=2)
    with pytest.warns(UserWarning, match="FrozenEstimator"):
        search.fit([X] * 2, [X[1]] * 2)
    search.set_params(param_grid={"language_model": list(map(FrozenEstimator, models))})
    assert search.fit([X] * 2, [X[1]] * 2).best_index_ == 1
