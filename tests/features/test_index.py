"""A fitted tagger finds the attributes that spelling out their names would find."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklm import CRFTagger, TokenFeaturizer
from sklm.features import (
    Bias,
    CharNgrams,
    Context,
    DigitRatio,
    Function,
    Given,
    Length,
    Lower,
    Position,
    Shape,
    Token,
    address_features,
    text_features,
)

PLAIN = ["a", "A", "b2", "", "é", "=a", "<outside>", "5=a", "a ", "long" * 9, "東京"]
LIKE_CROSSES = [*PLAIN, "&", "a &", "a & lower=a", "a & +1:lower=a", " & ", "x&y"]
FEATURES = {
    "text": text_features(),
    "address": address_features(),
    "three factors": Lower().at(-1) * Lower() * Shape().at(1) + Lower(),
    "lists and values": (CharNgrams(2) * (DigitRatio() + Bias())).at(0, 1) * Position(),
    "context elsewhere": Context().at(-1, 0) * Token() + Context(),
    "one name twice": Length(1) + Length(3).at(0, 1),
    "label like a cross": Function(str.upper, "a & b").at(0, 1) * Token(),
}


def corpus(words, seed):
    rng = np.random.default_rng(seed)
    lengths = [*rng.integers(0, 6, 30), 600]  # the last is longer than a block of the index
    X = [[words[i] for i in rng.integers(len(words), size=n)] for n in lengths]
    frame = pd.DataFrame({"tokens": X, "country": rng.choice(["US", "BE", None], len(X))})
    return frame, [rng.integers(3, size=n).tolist() for n in lengths]


@pytest.mark.parametrize("fitted_on", [PLAIN, LIKE_CROSSES], ids=["plain", "like crosses"])
@pytest.mark.parametrize("name", FEATURES)
def test_scores_are_the_sums_of_the_named_weights(name, fitted_on):
    tagger = CRFTagger(FEATURES[name], c1=0, max_iter=2).fit(*corpus(fitted_on, 0))
    weights, zeros = {}, np.zeros(3)
    for attribute, tag, weight in tagger.strongest_weights(10**6):
        weights.setdefault(attribute, np.zeros(3))[tag] = weight
    for words in (PLAIN, [*PLAIN, "new", "B2"], LIKE_CROSSES):
        X = corpus(words, 1)[0]
        for given in (X, X["tokens"]):
            expected = [
                sum((value * weights.get(key, zeros) for key, value in item.items()), zeros)
                for row in TokenFeaturizer(FEATURES[name]).transform(given)
                for item in row
            ]
            scores = tagger._map(lambda lattice, _: lattice.emissions, tagger._batches(given))
            assert_allclose(np.vstack(list(scores)), expected, atol=1e-4)


@pytest.mark.parametrize("key", ["&", "&a", "& a", "a ", " "])
def test_a_given_key_may_begin_like_a_cross(key):
    X = [[{first: 1}, {second: 1}] for second in (key, "c") for first in "ab"]
    y = [["O", tag] for tag in "PQQP"]
    tagger = CRFTagger([Given(), Given().at(-1) * Given()]).fit(X * 20, y * 20)
    assert tagger.predict(X).tolist() == y


def test_a_huge_cross_of_known_attributes_is_refused():
    letters = Function(list, "letter")
    tagger = CRFTagger(letters * letters).fit(["a b"], [["A", "B"]])
    with pytest.raises(ValueError, match="A cross gives one token more than"):
        tagger.predict(["a" * 3000])
