"""Eight threads that predict with one model agree with one thread."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Barrier

import numpy as np

from tests.faults.large import large_data
from tests.support.compare import assert_same
from tests.support.recipes import each_case

N_THREADS = 8


@each_case()
def test_eight_threads_agree_with_one(case):
    # Each has other rows, and all start together on a model that has cached nothing yet.
    X, _ = large_data(case.family, 160, 5)
    shares = [X[thread::N_THREADS] for thread in range(N_THREADS)]
    alone = case.fitted()
    shared, start = pickle.loads(pickle.dumps(alone)), Barrier(N_THREADS)

    def answer(rows):
        start.wait()
        return case.answers(shared, rows)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(N_THREADS) as pool:
            results = list(pool.map(answer, shares))
    finally:
        sys.setswitchinterval(interval)
    assert_same(results, [case.answers(alone, rows) for rows in shares])


class Perishable(np.ndarray):
    """Turns to zeros where another array would be freed."""

    remains = None

    def __del__(self):
        if self.remains is not None:
            self.fill(0)
            self.remains.append(self)


@each_case()
def test_kernels_keep_the_cached_arrays_that_they_read(case, monkeypatch):
    # From Python 3.12 on, two threads can compute one property, and the later value replaces the
    # earlier. Here every value is replaced at once.
    X, _ = large_data(case.family, 10, 5)
    model, remains = case.fitted(), []
    expected, fresh = case.answers(model, X), pickle.loads(pickle.dumps(model))

    def perishable(value):
        if type(value) in (tuple, list):
            return type(value)(map(perishable, value))
        if type(value) is np.ndarray and value.dtype != object:
            value = value.view(Perishable).copy()
            value.remains = remains
        return value

    def get(self, instance, owner=None):
        return self if instance is None else perishable(self.func(instance))

    monkeypatch.setattr(cached_property, "__get__", get)
    assert_same(case.answers(fresh, X), expected)
