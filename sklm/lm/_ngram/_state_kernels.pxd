cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from sklm.lm._kenlm._lookup cimport ProbingArrays
from sklm.lm._ngram._branches cimport Branches
from sklm.lm._ngram._columns cimport LogColumn

cdef enum:
    NONE = -1  # no node; as a token, the start of a sequence
    END = -2  # as a token, the end of a sequence
    BATCH = 256  # the most queries for one call of `read`; no more than a window of searches


cdef struct NgramQuery:
    int32_t* context  # in and out: the nodes of the last token, of the last two, and so on
    const int32_t* tokens
    Py_ssize_t length
    double score  # out: the log probability of the tokens


@cython.final
cdef class NgramStateScorer:
    cdef object table  # owns the memory behind the pointers
    cdef vector[LogColumn] log_probas, backoffs
    cdef vector[Branches] branches
    cdef ProbingArrays probing  # in place of those, if it has a width
    cdef Py_ssize_t width  # of a context
    cdef int32_t end, unknown, start
    cdef bint has_suffixes
    cdef double floor

    cdef int32_t symbol(self, int32_t token) noexcept nogil
    cdef void begin(self, int32_t* context) noexcept nogil
    cdef int read(self, NgramQuery* queries, Py_ssize_t size) except -1 nogil
    cdef double read_token(self, int32_t* context, int32_t token) noexcept nogil
    cdef int read_together(self, NgramQuery* queries, Py_ssize_t size) except -1 nogil
    cdef void advance(self, NgramQuery** queries, Py_ssize_t size, Py_ssize_t place) noexcept nogil
