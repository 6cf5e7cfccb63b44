"""Ask the processor which vector instructions it and the operating system support."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    static int sklm_vector_level() {
        if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
        return __builtin_cpu_supports("avx512f") ? 2 : 1;
    }
    #elif defined(_M_X64)
    #include <windows.h>
    static int sklm_vector_level() {
        if (!IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE)) return 0;
        return IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE) ? 2 : 1;
    }
    #else
    static int sklm_vector_level() { return 0; }
    #endif
    """
    int sklm_vector_level()


def vector_level():
    """Return 0 for no special instructions, 1 for AVX2 with FMA, 2 for AVX-512."""
    return sklm_vector_level()
