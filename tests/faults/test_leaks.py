"""Fits and predictions give back all that they take."""

import gc
import sys
import weakref
from itertools import pairwise

import pytest

from sklm._core._vocabulary import Vocabulary
from tests.faults.large import brief
from tests.faults.meters import holdings, needs_linux
from tests.support.recipes import each_case

pytestmark = needs_linux

N_SPELLS = 4
SMALLEST_LEAK = {"heap bytes": 32, "objects": 1, "open files": 1, "threads": 1}


def leaks(work, n_calls):
    """Return what grows with each call. A cache fills in some spells, but a leak grows in all."""
    work()
    gc.freeze()  # which makes collecting quick
    try:
        readings = [holdings()]
        for _ in range(N_SPELLS):
            for _ in range(n_calls // N_SPELLS):
                work()
            readings.append(holdings())
    finally:
        gc.unfreeze()
    growth = {
        name: min(after[name] - before[name] for before, after in pairwise(readings))
        for name in SMALLEST_LEAK
    }
    rates = {name: amount * N_SPELLS / n_calls for name, amount in growth.items()}
    return {name: rate for name, rate in rates.items() if rate >= SMALLEST_LEAK[name]}


def test_the_meter_sees_what_a_kernel_keeps():
    assert not leaks(lambda: Vocabulary(["tea"]), 1000)
    vocabularies = []
    found = leaks(lambda: vocabularies.append(Vocabulary(["tea"])), 1000)
    assert found.keys() == {"heap bytes", "objects"}


@pytest.mark.slow
@each_case(variants=False)
def test_a_thousand_fits_and_predictions(case):
    estimator, X, y = brief(case), case.family.X, case.family.y
    assert not leaks(lambda: case.answers(estimator.fit(X, y)), 1000)


@each_case()
def test_nothing_outlives_an_estimator(case):
    # Strings of this test's own, to which nothing else refers.
    X, y = [[f"{token}s" for token in text.split()] for text in case.family.X], case.family.y
    watched = [X, X[0], X[0][0]]

    def count():
        gc.collect()
        return [*map(sys.getrefcount, watched), *map(holdings().get, ["open files", "threads"])]

    gc.freeze()
    try:
        before = count()
        estimator = case.make().fit(X, y)
        case.answers(estimator, X)
        model = weakref.ref(getattr(estimator, "_model", None) or estimator)
        del estimator
        assert count() == before
        assert model() is None
    finally:
        gc.unfreeze()
