"""When an HMM prunes. tests/faults/test_shortcuts.py compares its paths with the full lattice."""

import numpy as np
import pytest

from sklm import HMMTagger
from sklm._core.cpu import load_kernels, supported_instruction_sets
from sklm.tagging._hmm import pruning


def test_predict_prunes_only_where_few_candidates_are_left():
    rng = np.random.default_rng(0)
    y = rng.integers(23, size=(2000, 4)).tolist()
    X = [[f"w{rng.zipf(1.6)}-{tag // 2}" for tag in row] for row in y]
    tagger = HMMTagger(alpha=100).fit(X[50:], y[50:])
    assert tagger._fitted().pruned_decoder is not None
    assert tagger.predict(X[:50]).tolist() == tagger.predict(X[:50], known=[None] * 50).tolist()
    assert HMMTagger(alpha=0).fit(X[:20], y[:20])._fitted().pruned_decoder is None
    assert HMMTagger(2).fit(X, y)._fitted().pruned_decoder is None


def test_a_row_without_a_path_is_named(monkeypatch):
    monkeypatch.setattr(pruning, "MAX_KEPT_SHARE", 1)
    tagger = HMMTagger(word_smoothing=0).fit(["a b c"], [[1, 2, 3]])
    assert tagger._fitted().pruned_decoder is not None
    with pytest.raises(ValueError, match="Row 2 of X cannot be tagged"):
        tagger.predict(["a c", "", "a z"])


@pytest.mark.parametrize("instruction_set", supported_instruction_sets())
def test_long_short_and_empty_rows_get_the_paths_of_the_lattice(instruction_set, monkeypatch):
    kernels = load_kernels("sklm.tagging._hmm._pruning_kernels", instruction_set)
    monkeypatch.setattr(pruning, "kernels", kernels)
    monkeypatch.setattr(pruning, "MAX_KEPT_SHARE", 1)
    rng = np.random.default_rng(0)
    y = [rng.integers(11, size=n).tolist() for n in rng.choice([0, 0, 1, 5, 30, 700], 120)]
    X = [[f"w{rng.zipf(1.6)}-{tag // 6}" for tag in row] for row in y]
    tagger = HMMTagger().fit(X[60:], y[60:])
    assert tagger._fitted().pruned_decoder is not None
    for rows in (X[:60], [[]] * 600, X[:1]):
        expected = tagger.predict(rows, known=[None] * len(rows))
        assert tagger.predict(rows).tolist() == expected.tolist()
