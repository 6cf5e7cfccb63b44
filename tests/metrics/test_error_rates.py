"""Word and character error rates, against the recurrence that defines them."""

from functools import cache

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklm import Tokenizer
from sklm.metrics import character_error_rate, word_error_rate

each_rate = pytest.mark.parametrize("rate", [word_error_rate, character_error_rate])
texts = st.text("ab ", max_size=9)


@cache
def edits(a, b):
    if not (a and b):
        return len(a) + len(b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


@pytest.mark.parametrize(
    ("rate", "split"),
    [(word_error_rate, lambda text: tuple(text.split())), (character_error_rate, str)],
)
@given(st.lists(st.tuples(texts, texts, st.integers(0, 3)), max_size=4))
def test_errors_are_pooled_and_weighted(rate, split, rows):
    rows = [("a b", "b", 1), *rows]
    errors = sum(weight * edits(split(true), split(found)) for true, found, weight in rows)
    total = sum(weight * len(split(true)) for true, _, weight in rows)
    references, hypotheses, weights = zip(*rows, strict=True)
    assert rate(references, hypotheses, sample_weight=weights) == pytest.approx(errors / total)


@each_rate
def test_every_form_of_a_text_is_the_same(rate):
    expected = rate(["a café opens"], ["a cafe opens up"])
    assert expected > 0
    assert rate("a café opens", "a cafe opens up") == expected
    assert rate([["a", "café", "opens"]], pd.Series(["a cafe opens up"])) == expected
    assert rate(iter(["a cafe\u0301 opens"]), [("a", "cafe", "opens", "up")]) == expected
    assert rate(["a cafe\u0301"], ["a café"]) == 0


def test_insertions_can_exceed_the_reference():
    assert word_error_rate(["yes", ""], ["oh well yes", "hm"]) == 3


def test_the_tokenizer_decides_what_a_word_is():
    assert word_error_rate("Hot tea.", "hot tea") == 1
    assert word_error_rate("Hot tea.", "hot tea", tokenizer=Tokenizer(casefold=True)) == 1 / 3


def test_a_long_text():
    words = [str(number % 1000) for number in range(200_000)]
    assert word_error_rate([words], [["new", *words[:-1]]]) == 2 / len(words)


@each_rate
@pytest.mark.parametrize(
    ("references", "hypotheses", "message"),
    [
        (["a", "b"], ["a"], "2 references but 1 hypotheses"),
        ([""], ["a"], "references are empty"),
        ([], [], "references are empty"),
        (["a", "b"], ["a", None], "Row 1 of hypotheses"),
        ([["a", 1]], ["a"], "Row 0"),
        ("a", ["a"], "references must be"),
    ],
)
def test_bad_input_is_explained(rate, references, hypotheses, message):
    with pytest.raises(ValueError, match=message):
        rate(references, hypotheses)
