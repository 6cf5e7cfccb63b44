"""Edit distance, against its definition."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklm.metrics import edit_distance


@cache
def by_definition(a, b):
    if not a or not b:
        return len(a) + len(b)
    replaced = by_definition(a[1:], b[1:]) + (a[0] != b[0])
    return min(replaced, by_definition(a[1:], b) + 1, by_definition(a, b[1:]) + 1)


@given(st.text("ab語😀", max_size=6), st.text("ab語😀", max_size=6))
def test_agrees_with_the_definition(a, b):
    assert edit_distance(a, b) == edit_distance(list(a), tuple(b)) == by_definition(a, b)


def test_swaps_accents_and_tokens_of_equal_hash():
    assert edit_distance("form", "from") == 2
    assert edit_distance("form", "from", transpositions=True) == 1
    assert edit_distance("cafe\u0301", "caf\u00e9") == 0
    assert edit_distance(["a", -1], [97, -2]) == 2


@pytest.mark.parametrize("pair", [("a", None), ("a b", ["a", "b"]), ([["a"]], [["b"]])])
def test_other_input_is_refused(pair):
    with pytest.raises(ValueError, match="two strings or two lists"):
        edit_distance(*pair)
