"""Cross-validated tag probabilities."""

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

from sklm import HMMTagger, Tokenizer
from sklm.tagging import cross_val_predict_proba
from tests.support.compare import assert_same
from tests.support.corpora import TAGS, TEXTS


def test_each_row_comes_from_the_fold_that_held_it_out():
    X, y, groups = [*TEXTS, "oh"], [*TAGS, ["A"]], [0] * 6 + [1] * 7
    proba, classes = cross_val_predict_proba(HMMTagger(), X, y, groups=groups, cv=GroupKFold(2))
    assert classes.tolist() == ["A", "D", "N", "V"]
    assert_same(proba[:6], HMMTagger().fit(X[6:], y[6:]).predict_proba(X[:6]))
    without_a = HMMTagger().fit(X[:6], y[:6]).predict_proba(["oh"])[0][0]
    assert_allclose(proba[-1], [[0, *without_a]])


@pytest.mark.parametrize(
    "convert",
    [iter, lambda X: pd.DataFrame({"text": X}, X), lambda X: pl.DataFrame({"text": X})],
    ids=["iterator", "pandas", "polars"],
)
def test_pipelines_and_other_kinds_of_x(convert):
    pipeline = make_pipeline(Tokenizer(), HMMTagger())
    assert_same(
        cross_val_predict_proba(pipeline, convert(TEXTS), TAGS, cv=3),
        cross_val_predict_proba(HMMTagger(), TEXTS, TAGS, cv=3),
    )


def test_folds_must_cover_each_row_once():
    with pytest.raises(ValueError, match="exactly one test set"):
        cross_val_predict_proba(HMMTagger(), TEXTS, TAGS, cv=ShuffleSplit(2, random_state=0))
