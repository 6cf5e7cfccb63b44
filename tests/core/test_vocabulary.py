"""String interning, against a dict."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sklm._core._vocabulary import Vocabulary

WORDS = st.lists(st.text("ab\0é語😀\ud800", max_size=12))


@given(WORDS, WORDS)
@example(["", "\0", "\0\0", "\ud83d\ude00", "😀"], ["é", "\xc3\xa9"])
def test_it_behaves_as_a_dict(words, others):
    ids = {word: index for index, word in enumerate(dict.fromkeys(words))}
    vocabulary = Vocabulary()
    assert vocabulary.intern(words).tolist() == [ids[word] for word in words]
    for each in (vocabulary, Vocabulary.from_state(vocabulary.to_state())):
        assert each.lookup(words + others).tolist() == [ids.get(w, -1) for w in words + others]
        assert each.words == tuple(ids)
        assert len(each) == len(ids)


def test_words_that_differ_in_one_place_stay_apart():
    words = [
        "x" * i + c + "x" * (size - i) for size in range(40) for i in range(size) for c in "ab"
    ]
    assert Vocabulary(words).lookup(words).tolist() == list(range(len(words)))


def test_ids_last_while_the_table_grows():
    vocabulary = Vocabulary(["first"])
    assert vocabulary.words == ("first",)
    vocabulary.intern(map(str, range(50_000)))
    assert vocabulary.lookup(["first", "49999", "50000"]).tolist() == [0, 50_000, -1]
    assert vocabulary.words[-1] == "49999"


@pytest.mark.parametrize("token", [None, b"a", 1])
def test_only_strings_are_tokens(token):
    with pytest.raises(ValueError, match="must be a string"):
        Vocabulary(["a", token])


@pytest.mark.parametrize(
    ("text", "offsets", "message"),
    [
        (b"aa", [0, 1, 2], "repeats"),
        (b"ab", [0, 3], "does not run"),
        (b"ab", [0, 5, 2], "does not run"),
        (b"ab", [], "does not run"),
        (b"\xc3\xa9", [0, 1, 2], "cuts a character"),
    ],
)
def test_a_damaged_state_is_refused(text, offsets, message):
    state = {"text": np.frombuffer(text, np.uint8), "offsets": np.array(offsets, np.int64)}
    with pytest.raises(ValueError, match=message):
        Vocabulary.from_state(state)


def test_take_and_absorb():
    vocabulary = Vocabulary(["a", "é", "c"])
    assert vocabulary.take([2, 0]).words == ("c", "a")
    with pytest.raises(IndexError):
        vocabulary.take([3])
    assert vocabulary.absorb(Vocabulary(["d", "é"])).tolist() == [3, 1]


@given(st.lists(st.text("a\0é\ud800\uffff😀", max_size=20).map("aaaaa".__add__) | st.text()))
def test_order_is_pythons(words):
    vocabulary = Vocabulary(words)
    assert list(vocabulary.take(vocabulary.order()).words) == sorted(set(words))


def test_the_order_of_many_words_is_found_in_halves():
    words = list(map(str, np.random.default_rng(0).permutation(600_000).tolist()))
    assert [words[i] for i in Vocabulary(words).order().tolist()] == sorted(words)


def test_reserving_keeps_the_ids_and_never_shrinks():
    vocabulary = Vocabulary(["first", "a rather long one"])
    vocabulary.reserve(1000, 8000)
    size = vocabulary.nbytes
    vocabulary.reserve(0, 0)
    assert vocabulary.nbytes == size > Vocabulary(vocabulary.words).nbytes
    assert vocabulary.intern(["a rather long one", "new", "first"]).tolist() == [1, 2, 0]
