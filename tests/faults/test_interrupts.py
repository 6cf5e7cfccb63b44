"""Ctrl-C ends a fit within a second, and leaves the earlier model."""

import sys
import time
from functools import partial
from inspect import CO_GENERATOR

import pytest
from sklearn.utils import get_tags

from sklm import CRFSuiteTagger
from tests.faults.large import brief, large_data
from tests.faults.meters import longest_deafness, needs_linux
from tests.support.compare import assert_same
from tests.support.recipes import cases

pytestmark = needs_linux

LEARNERS = [case for case in cases(variants=False) if get_tags(case.cls()).requires_fit]
each_learner = pytest.mark.parametrize("case", LEARNERS, ids=str)


def test_the_meter_tells_code_that_heeds_no_signal():
    assert longest_deafness(lambda: [time.time() for _ in range(10**6)])[0] < 0.1
    start = time.thread_time()
    seconds, _ = longest_deafness(lambda: sum(range(10**7)))
    assert seconds > 0.8 * (time.thread_time() - start)


def run_until_call(function, last):
    """Raise KeyboardInterrupt at a numbered call of sklm's code, and return how many there were."""
    n_calls, adopted = 0, False

    def watch(frame, event, _):
        nonlocal n_calls, adopted
        if frame.f_globals.get("__name__", "").startswith("sklm.") and event == "call":
            adopted |= (
                frame.f_code.co_name == "_adopt"
                and frame.f_locals["self"] is function.func.__self__
            )
            # A generator may be running only to be closed, where Python drops any exception.
            n_calls += not (adopted or frame.f_code.co_flags & CO_GENERATOR)
            if n_calls == last:
                raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        function()
    finally:
        sys.setprofile(None)
    return n_calls


@each_learner
def test_an_interrupt_anywhere_leaves_the_earlier_model(case):
    X, y = [text.upper() for text in case.family.X], case.family.y
    for method in filter(partial(hasattr, case.make()), ["fit", "partial_fit"]):
        estimator = case.fitted()
        expected = case.answers(estimator)
        n_calls = run_until_call(partial(getattr(case.fitted(), method), X, y), None)
        for share in (0.2, 0.5, 0.8, 0.95):
            with pytest.raises(KeyboardInterrupt):
                run_until_call(partial(getattr(estimator, method), X, y), int(share * n_calls) + 1)
        assert_same(case.answers(estimator), expected)


@pytest.mark.slow
@each_learner
def test_a_large_fit_heeds_ctrl_c_every_second(case):
    # CRFsuite trains in this process at the first size, and in another at the second.
    for n_tokens in (10_000, 100_000) if case.cls is CRFSuiteTagger else (1_000_000,):
        X, y = large_data(case.family, n_tokens, 20)
        seconds, place = longest_deafness(partial(brief(case).fit, X, y))
        assert seconds < 1, place
