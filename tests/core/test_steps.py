"""Work in steps gives what one call of NumPy does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklm import MarkovLanguageModel
from sklm._core import steps
from tests.support.corpora import zipf_corpus


@pytest.mark.parametrize("size", [0, 1, 6, 7, 8, 14, 30])
def test_each_against_numpy(size, monkeypatch):
    monkeypatch.setattr(steps, "STEP", 7)
    values = np.random.default_rng(size).integers(9, size=size)
    kept = values > 3
    assert_array_equal(steps.in_steps(np.sqrt, values), np.sqrt(values), strict=True)
    assert_array_equal(steps.compress(values, kept), values[kept], strict=True)
    assert_array_equal(steps.expand(values[kept], kept)[kept], values[kept], strict=True)
    assert_array_equal(steps.count_before(kept), np.append(0, kept.cumsum()))


def test_a_model_does_not_depend_on_the_step(tmp_path, monkeypatch):
    X, model = zipf_corpus(300, 50), MarkovLanguageModel(4, prune=(0, 0, 1))
    model.fit(X).to_arpa(tmp_path / "whole")
    monkeypatch.setattr(steps, "STEP", 13)
    model.fit(X).to_arpa(tmp_path / "stepped")
    assert (tmp_path / "stepped").read_bytes() == (tmp_path / "whole").read_bytes()
