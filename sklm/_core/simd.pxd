# The vector operations of simd.h. Use as `from sklm._core cimport simd`.

from libc.stdint cimport int32_t, uint64_t


cdef extern from "simd.h" nogil:
    void prefetch "sklm_prefetch"(const void* address)

cdef extern from "simd.h" namespace "sklm" nogil:
    cdef cppclass Doubles:  # 8 of them
        pass

    cdef cppclass Floats:  # 16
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
    uint64_t at_least(Doubles a, Doubles b)  # a bit for each place

    Floats load(const float* source)
    void store(float* target, Floats a)
    Floats fill_floats "sklm::fill<float>"(float x)
    Floats add(Floats a, Floats b)
    Floats mul(Floats a, Floats b)
    Floats max(Floats a, Floats b)
    Floats fma(Floats a, Floats b, Floats c)
    Floats exp(Floats a)
    float sum(Floats a)
    float largest(Floats a)

    void add_scaled(float* target, const float* source, float scale, Py_ssize_t size)
    void max_plus(double* best, const double* row, double term)
    int lowest_bit(uint64_t bits)
    int index_of(const int32_t* values, int size, int32_t wanted)
    int index_of_pair(const int32_t* pairs, int32_t wanted, int32_t low, int32_t high)
