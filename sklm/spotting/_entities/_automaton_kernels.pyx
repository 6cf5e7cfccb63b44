"""An n-gram grammar as a finite automaton."""

import numpy as np

cimport cython
from libc.string cimport memcpy

from sklm._core._vocabulary cimport Key
from sklm.lm._ngram._state_kernels cimport END


@cython.final
cdef class NgramAutomaton:
    """States are numbered as they are reached, and about `n_steps` steps are kept.

    One that is complete never changes, so threads may share it. Any other serves one search.
    """

    def __init__(self, grammar, n_steps):
        self.mask = (1 << n_steps.bit_length()) - 1
        self.steps.resize(self.mask + 1, GrammarStep(-1, 0, 0, 0, 0))
        self.scorer, self.contexts, self.ceilings = grammar.state_scorer(), Vocabulary(), None
        self.n_symbols, self.unknown_boost = len(grammar.vocabulary) + 1, grammar.unknown_boost
        self.context.resize(self.scorer.width + 1)
        self.scorer.begin(self.context.data())
        self.number_context()

    def complete(self):
        """Take every step from every state, and tell whether there was room for them all."""
        cdef Py_ssize_t state = 0, symbol, n = self.n_symbols
        cdef const GrammarStep* step
        while state < self.contexts.size():
            if <uint64_t>(self.contexts.size() * n) > self.steps.size():
                return False
            for symbol in range(n):
                take_step(self, state, symbol)
            state += 1
        all_scores, all_reached = np.empty((state, n + 1)), np.zeros((n, state), np.uint8)
        cdef double[:, ::1] scores = all_scores
        cdef unsigned char[:, ::1] reached = all_reached
        for state in range(scores.shape[0]):
            for symbol in range(n):
                step = take_step(self, state, symbol)
                scores[state, symbol], scores[step.following, n] = step.log_proba, step.log_end
                reached[symbol, step.following] = True
        self.ceilings = np.array([all_scores[own].max(axis=0) for own in all_reached.view(bool)])
        return True

    cdef int32_t number_context(self) except -1 nogil:
        cdef size_t size = self.scorer.width * sizeof(int32_t)
        return self.contexts.add(Key(<const char*>self.context.data(), size))

    cdef int compute(self, GrammarStep* step, int32_t state, int32_t symbol) except -1 nogil:
        cdef Key key = self.contexts.key(state)
        memcpy(self.context.data(), key.data, key.size)
        cdef double log_proba = self.scorer.read_token(self.context.data(), symbol)
        cdef bint is_unknown = <uint64_t>symbol + 1 == self.n_symbols
        step.log_proba = log_proba + (self.unknown_boost if is_unknown else 0)
        step.state, step.symbol, step.following = state, symbol, self.number_context()
        step.log_end = self.scorer.read_token(self.context.data(), END)
        return 0
