cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from sklm._core._vocabulary cimport Vocabulary
from sklm.lm._ngram._state_kernels cimport NgramStateScorer


cdef struct GrammarStep:
    int32_t state, symbol
    int32_t following
    float log_proba, log_end  # of the symbol, and of an end after it


@cython.final
cdef class NgramAutomaton:
    cdef NgramStateScorer scorer
    cdef Vocabulary contexts
    cdef vector[int32_t] context
    cdef vector[GrammarStep] steps
    cdef uint64_t n_symbols, mask
    cdef double unknown_boost
    # If it is complete: after each symbol, the highest log probability of each and of the end.
    cdef readonly const double[:, ::1] ceilings

    cdef int32_t number_context(self) except -1 nogil
    cdef int compute(self, GrammarStep* step, int32_t state, int32_t symbol) except -1 nogil


cdef inline GrammarStep* take_step(
    NgramAutomaton automaton, int32_t state, int32_t symbol
) except NULL nogil:
    cdef GrammarStep* step = &automaton.steps[state * automaton.n_symbols + symbol & automaton.mask]
    if step.state != state or step.symbol != symbol:
        automaton.compute(step, state, symbol)
    return step
