"""The featurized corpus and its names, against the dicts of TokenFeaturizer."""

from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from sklm import CMMTagger, CRFSuiteTagger, CRFTagger, TokenFeaturizer
from sklm.features import DigitRatio, Position, Token
from sklm.tagging._linear.featurize import featurize, whole_batch
from sklm.tagging._linear.templates import FeatureTemplates
from sklm.text._tokenizer import make_splitter
from tests.support.corpora import noisy_corpus

FEATURES = Token().at(-1, 0) + DigitRatio() + Position(1)
WORDS, LABELS = noisy_corpus(40)
DICTS = TokenFeaturizer(FEATURES).transform(WORDS)


def test_counts_are_weighted_sums_of_squared_values():
    y = [[None if i % 3 == 1 else tag for i, tag in enumerate(row)] for row in LABELS]
    weights, expected = np.arange(40) % 4 * 0.75, Counter()
    for tokens, tags, weight in zip(DICTS, y, weights, strict=True):
        for token, tag in zip(tokens, tags, strict=True):
            if tag and weight:
                expected.update({(name, tag): weight * value**2 for name, value in token.items()})

    batch, splitter = whole_batch(WORDS), make_splitter("whitespace")
    templates = FeatureTemplates.checked(FEATURES, None, None, batch)
    corpus, alphabets = featurize(templates, splitter, batch, y, weights, partly_labelled=True)
    names, tags = alphabets.attributes.states.words, alphabets.tags.tags
    counts = corpus.state_counts(len(names)).todok()
    assert {(names[i], tags[j]): n for (i, j), n in counts.items()} == pytest.approx(+expected)


@pytest.mark.parametrize("cls", [CRFTagger, CMMTagger, CRFSuiteTagger])
def test_feature_names_are_the_attributes_with_a_weight(cls):
    tagger = cls(features=FEATURES, c1=0.5).fit(WORDS, LABELS)
    names = tagger.get_feature_names_out().tolist()
    assert sorted(names) == sorted({each.attribute for each in tagger.strongest_weights(10**6)})
    assert set() < set(names) < {name for row in DICTS for token in row for name in token}


def test_feature_names_of_a_classifier_are_its_columns():
    tagger = CMMTagger(LogisticRegression(), FEATURES).fit(WORDS, LABELS)
    names = tagger.get_feature_names_out()
    assert len(names) == tagger.estimator_.n_features_in_
    assert set(names) >= {name for row, _ in tagger.training_rows(WORDS, LABELS) for name in row}


@pytest.mark.parametrize("tag", [True, 1.0, [1], b"a"])
def test_a_tag_of_another_type_is_refused_even_if_it_equals_an_earlier_one(tag):
    with pytest.raises(ValueError, match=r"Row 1 of y has the tag .* at position 1"):
        CRFTagger().fit(["x", "y z"], [[1], ["a", tag]])
