"""What each feature gives, and how features combine."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import sklm.features
from sklm import CRFTagger, TokenFeaturizer
from sklm.features import (
    Bare,
    Bias,
    CharNgrams,
    Context,
    Cross,
    DigitRatio,
    Feature,
    Function,
    Given,
    Length,
    Lexicon,
    Lower,
    Position,
    Prefix,
    Punctuation,
    Shape,
    Suffix,
    Token,
    Union,
    Vectors,
    Window,
    name_features,
)
from tests.support.compare import assert_same
from tests.support.corpora import TAGS, TEXTS


def attributes(feature, sequence):
    return TokenFeaturizer(feature).transform([sequence])[0]


def ones(*rows):
    return [dict.fromkeys(row.split("|") if row else [], 1.0) for row in rows]


EXAMPLES = [
    (Bias(), "a b", ones("bias", "bias")),
    (Token(), "Été <outside>", ones("token=Été", "token=<outside>")),
    (Lower(), "ÉTÉ", ones("lower=été")),
    (Bare(), "St.-Paul, --", ones("bare=stpaul", "bare=--")),
    (Length(3), "é abc abcd", ones("length=1", "length=3", "length=3")),
    (DigitRatio(), ["4k", "tv", "", "12"], [{"digit_ratio": 0.5}, {}, {}, {"digit_ratio": 1}]),
    (Shape(), "ÉtéB-12 東京", ones("shape=AaA-9", "shape=x")),
    (Shape(2), "Smith 10115", ones("shape2=Aaa", "shape2=99")),
    (Prefix((1, 3)), "Étés", ones("prefix=é|prefix=été")),
    (Suffix((1, 3)), "CAFÉ", ones("suffix=é|suffix=afé")),
    (CharNgrams(2), "Aaa", ones("chars=<a|chars=aa|chars=a>")),
    (Punctuation(), "(a ?! a", ones("punctuation=first (", "punctuation=only", "")),
    (Position(2), "a b c", ones("position=0", "position=1|position=-2", "position=-1")),
    (Position(1), "a", ones("position=0|position=-1")),
    (Context(), "a", ones("")),
    (
        Lexicon(["new york city", ["york"], "city hall"], name="x"),
        "New York City, city",
        ones("x|x=begin", "x|x=inside|x=single", "x|x=end", ""),
    ),
    (Lexicon(["Oslo"], "x", exact=True), "oslo Oslo, Oslo", ones("", "", "x|x=single")),
    (Lexicon(["cafe\u0301"], "x"), "café", ones("x|x=single")),
    (Vectors({"a": (0.5, -2)}), "A b", [{"vector=0": 0.5, "vector=1": -2}, {}]),
    (Function(len, name="n"), "abc", [{"n": 3}]),
    (Given("k"), [{"k": "v", "other": 1}, {}], ones("k=v", "")),
    (Lower() + Length(), "A", ones("lower=a|length=1")),
    (
        (Lower() + Bias()) * DigitRatio(),
        "A1 b",
        [{"lower=a1 & digit_ratio": 0.5, "bias & digit_ratio": 0.5}, {}],
    ),
    (
        Token().at(-1, 1),
        "a b",
        ones("-1:token<outside>|+1:token=b", "-1:token=a|+1:token<outside>"),
    ),
    (
        (Token().at(-1) * Token()).at(1),
        "a b",
        ones("token=a & +1:token=b", "token=b & +1:token<outside>"),
    ),
]
each_example = pytest.mark.parametrize(
    ("feature", "sequence", "expected"), EXAMPLES, ids=[repr(each[0])[:30] for each in EXAMPLES]
)


def test_every_feature_has_an_example():
    public = [getattr(sklm.features, name) for name in sklm.features.__all__]
    kinds = {each for each in public if isinstance(each, type) and issubclass(each, Feature)}
    assert kinds - {Feature} == {type(feature) for feature, _, _ in EXAMPLES}


@each_example
def test_attributes_survive_cloning_and_pickling(feature, sequence, expected):
    for twin in (feature, clone(feature), pickle.loads(pickle.dumps(feature))):
        assert attributes(twin, sequence) == expected
        assert repr(twin) == repr(feature)


@each_example
def test_a_feature_sees_no_other_sequence(feature, sequence, expected):
    rows = TokenFeaturizer(feature).transform([sequence, [], sequence])
    assert rows.tolist() == [expected, [], expected]


@each_example
def test_a_stored_tagger_keeps_its_features(feature, sequence, expected):
    tagger = CRFTagger(feature, max_iter=3).fit([sequence], [list(range(len(expected)))])
    loaded = pickle.loads(pickle.dumps(tagger))
    assert_same(loaded.predict_proba([sequence]), tagger.predict_proba([sequence]))


@pytest.mark.parametrize(
    "code",
    [
        "Lower() + Suffix(lengths=2) * Shape()",
        "(Lower() + Length(limit=3)) * Shape().at(-1, 1)",
        "(Lower() * Shape()).at(2)",
        "Union([Lower()])",
    ],
)
def test_a_combination_prints_as_it_was_written(code):
    assert repr(eval(code, vars(sklm.features).copy())) == code


def test_a_lexicon_entry_does_not_span_sequences():
    rows = TokenFeaturizer(Lexicon(["new york"])).transform(["new", "york"])
    assert rows.tolist() == [[{}], [{}]]


def test_a_repeated_feature_counts_once():
    assert attributes(Lower() + Lower().at(0) + Lower().at(1).at(-1), "A") == ones("lower=a")


def test_overlapping_affixes_count_once():
    assert attributes(Suffix((1, 2)) + Suffix(2), "abc") == ones("suffix=c|suffix=bc")


def test_context_reads_the_chosen_columns():
    X = pd.DataFrame({"text": ["a", "b"], "country": ["BE", None], "shop": [7, 8]})
    assert TokenFeaturizer(Context()).transform(X).tolist() == [ones("country=BE"), [{}]]
    for featurizer in (
        TokenFeaturizer(Context("shop")),
        TokenFeaturizer(Context(), context="shop"),
    ):
        assert featurizer.transform(X).tolist() == [ones("shop=7"), ones("shop=8")]
    assert TokenFeaturizer(Context(), context=None).transform(X).tolist() == [[{}], [{}]]
    with pytest.raises(ValueError, match="'city', which X lacks"):
        TokenFeaturizer(context=["city"]).transform(X)


def test_nested_parameters_can_be_searched():
    X = [f"{stem}{ending}" for stem in "bcdfgh" for ending in ("ed", "id")]
    y = [["past"], ["other"]] * 6
    tagger = CRFTagger(Bias() + Suffix(1).at(0))
    for grid, best in (
        ({"features__1__feature__lengths": [1, 2]}, 2),
        ({"features__1__feature": [Prefix(1), suffix := Suffix(2)]}, suffix),
        ({"features__1": [Shape(), suffix]}, suffix),
    ):
        search = GridSearchCV(tagger, grid, cv=2, error_score="raise").fit(X, y)
        assert list(search.best_params_.values()) == [best]
        assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]
    assert repr(tagger.features) == "Bias() + Suffix(lengths=1).at(0)"


def test_changing_a_feature_leaves_a_fitted_tagger():
    tagger = CRFTagger(Bias() + Suffix(2)).fit(TEXTS, TAGS)
    expected = tagger.predict_proba(["the yak runs"])
    tagger.set_params(features__1__lengths=1)
    assert_same(tagger.predict_proba(["the yak runs"]), expected)


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (Suffix(0), "lengths"),
        (Prefix(()), "lengths"),
        (CharNgrams("3"), "lengths"),
        (Length(0), "limit"),
        (Position(0), "limit"),
        (Shape(1.5), "max_run"),
        (Lower().at(), "offsets"),
        (Window(Lower(), 1000), "offsets"),
        (Union([]), "at least one"),
        (Cross([Lower().at(*range(30))] * 3), "at most"),
        (Lexicon("oslo"), "entries"),
        (Lexicon(["oslo", np.nan]), "Entry 1"),
        (Vectors(np.eye(2)), "vectors"),
        (Context(7), "columns"),
        (Function(lambda a, b, c: 1), r"\(tokens, i\)"),
        (Lower, "Suffix"),
        (Feature(), "base class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_features(feature, message):
    with pytest.raises(ValueError, match=message):
        TokenFeaturizer(feature).fit()


def test_lists_tell_a_lone_given_name_from_a_surname():
    X = ["James", "Maria", "Anna", "Peter", "Smith", "Garcia", "Brown", "Schmidt"]
    tagger = CRFTagger(name_features(lists=True)).fit(X, [["given"]] * 4 + [["surname"]] * 4)
    assert tagger.predict(["Sarah", "Nguyen"]).tolist() == [["given"], ["surname"]]
    assert len(repr(tagger)) < 3000
