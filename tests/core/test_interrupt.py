"""Ctrl-C reaches a kernel that holds no GIL."""

import signal

import numpy as np
import pytest

from sklm._core.lattice import Lattice, Transitions

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")

CALLS = {
    "best_paths": lambda lattice: lattice.best_paths(),
    "marginals": lambda lattice: lattice.marginals(),
    "loss": lambda lattice: lattice.loss(np.zeros(lattice.offsets[-1], np.int32), np.ones(1)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_long_lattice_call_can_be_interrupted(name):
    n_tokens, n_tags, places = 4000, 600, []
    transitions = Transitions.first_order(np.zeros((n_tags + 1, n_tags + 1)))
    lattice = Lattice(np.zeros((n_tokens, n_tags)), np.array([0, n_tokens]), transitions)

    def handler(_, frame):
        # Only a kernel that looks for signals runs a handler repeatedly within one instruction.
        places.append((frame.f_code, frame.f_lasti))
        if frame.f_globals["__name__"] == Lattice.__module__ and places.count(places[-1]) == 3:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGVTALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
        with pytest.raises(KeyboardInterrupt):
            CALLS[name](lattice)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
