"""The search of plain and compact tables, in every build of the kernel."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklm import MarkovLanguageModel
from sklm._core.cpu import load_kernels, supported_instruction_sets
from sklm.lm._ngram import backoff, compact, trie
from sklm.lm._ngram._state_kernels import NgramStateScorer
from tests.support.corpora import zipf_corpus
from tests.support.ngram_reference import ReferenceModel


@pytest.fixture(params=supported_instruction_sets(), autouse=True)
def instruction_set(request, monkeypatch):
    kernels = load_kernels("sklm.lm._ngram._query_kernels", request.param)
    for module in (backoff, compact, trie):
        monkeypatch.setattr(module, "search_kernels", kernels)


def scores(model, X):
    return np.concatenate(model.score_tokens(X))


def test_branches_of_every_width_against_the_reference():
    # The widths lie around one block of the search, and around whole halvings of it.
    widths = [*range(1, 35), 255, 256, 257, 600]
    X = [[f"c{width}", f"w{2 * i:04}"] for width in widths for i in range(1, width + 1)]
    X += [[f"w{i:04}"] for i in range(1203)]
    pairs = [[f"c{width}", f"w{i:04}"] for width in widths for i in range(2 * width + 3)]
    full = MarkovLanguageModel(3, "none", "token").fit(X)
    seen = set(map(tuple, X))
    expected = [1 / int(pair[0][1:]) if tuple(pair) in seen else 0 for pair in pairs]
    for each in (full, full.compact()):
        assert_allclose(np.exp(scores(each, pairs)[1::3]), expected, rtol=1e-5)


def test_a_sequence_longer_than_the_searches_made_together():
    X = zipf_corpus(320, 12, longest=20)
    X, long = X[:100], [word for row in X for word in row]
    expected = ReferenceModel(X, 4, "kneser-ney").score_tokens(long)
    full = MarkovLanguageModel(4, unknown="token").fit(X)
    assert len(long) > 2200
    for each in (full, full.compact()):
        assert_allclose(scores(each, [long]), expected, atol=1e-5)


def test_an_ngram_counts_although_its_suffix_is_not_listed(tmp_path):
    (tmp_path / "odd.arpa").write_text(
        "\\data\\\nngram 1=5\nngram 2=1\nngram 3=1\n"
        "\\1-grams:\n-99 <s> 0\n-1 </s>\n-1 a -0.5\n-1 b -0.25\n-1 c 0\n"
        "\\2-grams:\n-0.7 a b -0.1\n\\3-grams:\n-0.2 a b c\n\\end\\\n"
    )
    full = MarkovLanguageModel.from_arpa(tmp_path / "odd.arpa")
    for each in (full, pickle.loads(pickle.dumps(full)), full.compact()):
        assert_allclose(scores(each, ["a b c"]) / np.log(10), [-1, -0.7, -0.2, -1], rtol=1e-6)


def test_one_word_after_many_wide_parents_is_told_apart():
    # Buckets then hold the same word for several parents, and many overflow.
    counts = np.random.default_rng(0).integers(4, size=(300, 30))
    pairs = [[f"p{parent}", f"w{word}"] for parent, word in np.ndindex(counts.shape)]
    model = MarkovLanguageModel(2, "none", "token").fit(pairs, sample_weight=counts.ravel())
    expected = counts / counts.sum(axis=1, keepdims=True)
    assert_allclose(np.exp(scores(model, pairs)[1::3]), expected.ravel(), rtol=1e-5)


@pytest.mark.parametrize("rows", [1, 7])
def test_contexts_give_the_scores_of_whole_sequences_alone_and_together(rows):
    X = zipf_corpus(600, 60, longest=12)
    full = MarkovLanguageModel(4, unknown="token").fit(X[:500])
    for each in (full, full.compact()):
        model = each._fitted()
        scorer = NgramStateScorer(model.table, -np.inf)
        for row, expected in zip(X[500:], each.score_samples(X[500:]), strict=True):
            ids = model.vocabulary.lookup(row)
            ids[ids < 0] = len(model.vocabulary)
            assert_allclose(scorer.score(np.empty((rows, 0), np.int32), ids, True), expected)
