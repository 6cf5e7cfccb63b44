from libcpp.string cimport string
from libcpp.vector cimport vector


cdef class FeatureColumn:
    cdef string text, path
    cdef vector[size_t] ends  # of each attribute's name in the text
    cdef vector[float] values
    cdef vector[size_t] starts  # of each result's attributes
    cdef vector[char] scratch
    cdef bint named  # whether something precedes these ends of names

    cdef int emit(self, double value) except -1
    cdef int refuse(self, problem) except -1
    cdef int extend(self, str part) except -1
    cdef int put(self, object result, int depth) except -1
