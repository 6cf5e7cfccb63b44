# The vector operations of simd.h. Use as `from sklm._core cimport simd`.

cdef extern from "simd.h" nogil:
    void prefetch "sklm_prefetch"(const void* address)

cdef extern from "simd.h" namespace "sklm" nogil:
    cdef cppclass Doubles:  # 8 of them
        pass

    Doubles load(const double* source)
    void store(double* target, Doubles a)
    Doubles fill "sklm::fill<double>"(double x)
    Doubles add(Doubles a, Doubles b)
    Doubles mul(Doubles a, Doubles b)
    Doubles max(Doubles a, Doubles b)
    Doubles fma(Doubles a, Doubles b, Doubles c)  # a * b + c
    Doubles exp(Doubles a)
    double sum(Doubles a)
    double largest(Doubles a)
