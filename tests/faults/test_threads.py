"""Eight threads that predict with one model agree with one thread."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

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
