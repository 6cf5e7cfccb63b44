// Packs: 64 bytes of numbers, held in whichever registers the build's instruction set has.
//
// A pack has the same size in every build, so arrays are padded alike everywhere and a kernel
// is written once. Loads and stores need no alignment, but are faster with it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#if defined(__GNUC__) && !defined(__clang__)
// GCC 12 warns about its own AVX-512 intrinsics.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#if defined(__GNUC__)
#define sklm_prefetch(address) __builtin_prefetch(address)
#else
#define sklm_prefetch(address) ((void)0)
#endif

namespace sklm {

// The operations on one register.
namespace reg {

#if defined(__AVX512F__)

using Double = __m512d;
inline Double load(const double* p) { return _mm512_loadu_pd(p); }
inline void store(double* p, Double a) { _mm512_storeu_pd(p, a); }
inline Double fill(double x) { return _mm512_set1_pd(x); }
inline Double add(Double a, Double b) { return _mm512_add_pd(a, b); }
inline Double mul(Double a, Double b) { return _mm512_mul_pd(a, b); }
inline Double fma(Double a, Double b, Double c) { return _mm512_fmadd_pd(a, b, c); }
inline Double max(Double a, Double b) { return _mm512_max_pd(a, b); }
inline double sum(Double a) { return _mm512_reduce_add_pd(a); }
inline double largest(Double a) { return _mm512_reduce_max_pd(a); }
inline Double shift_to_exponent(Double a) {
    return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52));
}
inline Double zero_unless_above(Double a, Double x, Double limit) {
    return _mm512_maskz_mov_pd(_mm512_cmp_pd_mask(x, limit, _CMP_GT_OQ), a);
}
inline unsigned at_least(Double a, Double b) { return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ); }

using Float = __m512;
inline Float load(const float* p) { return _mm512_loadu_ps(p); }
inline void store(float* p, Float a) { _mm512_storeu_ps(p, a); }
inline Float fill(float x) { return _mm512_set1_ps(x); }
inline Float add(Float a, Float b) { return _mm512_add_ps(a, b); }
inline Float mul(Float a, Float b) { return _mm512_mul_ps(a, b); }
inline Float fma(Float a, Float b, Float c) { return _mm512_fmadd_ps(a, b, c); }
inline Float max(Float a, Float b) { return _mm512_max_ps(a, b); }
inline float sum(Float a) { return _mm512_reduce_add_ps(a); }
inline float largest(Float a) { return _mm512_reduce_max_ps(a); }
inline Float shift_to_exponent(Float a) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23));
}
inline Float zero_unless_above(Float a, Float x, Float limit) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, limit, _CMP_GT_OQ), a);
}

#elif defined(__AVX2__)

using Double = __m256d;
inline Double load(const double* p) { return _mm256_loadu_pd(p); }
inline void store(double* p, Double a) { _mm256_storeu_pd(p, a); }
inline Double fill(double x) { return _mm256_set1_pd(x); }
inline Double add(Double a, Double b) { return _mm256_add_pd(a, b); }
inline Double mul(Double a, Double b) { return _mm256_mul_pd(a, b); }
inline Double fma(Double a, Double b, Double c) { return _mm256_fmadd_pd(a, b, c); }
inline Double max(Double a, Double b) { return _mm256_max_pd(a, b); }
inline double sum(Double a) {
    a = add(a, _mm256_permute2f128_pd(a, a, 1));
    return _mm256_cvtsd_f64(add(a, _mm256_permute_pd(a, 1)));
}
inline double largest(Double a) {
    a = max(a, _mm256_permute2f128_pd(a, a, 1));
    return _mm256_cvtsd_f64(max(a, _mm256_permute_pd(a, 1)));
}
inline Double shift_to_exponent(Double a) {
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52));
}
inline Double zero_unless_above(Double a, Double x, Double limit) {
    return _mm256_and_pd(_mm256_cmp_pd(x, limit, _CMP_GT_OQ), a);
}
inline unsigned at_least(Double a, Double b) {
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GE_OQ));
}

using Float = __m256;
inline Float load(const float* p) { return _mm256_loadu_ps(p); }
inline void store(float* p, Float a) { _mm256_storeu_ps(p, a); }
inline Float fill(float x) { return _mm256_set1_ps(x); }
inline Float add(Float a, Float b) { return _mm256_add_ps(a, b); }
inline Float mul(Float a, Float b) { return _mm256_mul_ps(a, b); }
inline Float fma(Float a, Float b, Float c) { return _mm256_fmadd_ps(a, b, c); }
inline Float max(Float a, Float b) { return _mm256_max_ps(a, b); }
inline float sum(Float a) {
    a = add(a, _mm256_permute2f128_ps(a, a, 1));
    a = add(a, _mm256_permute_ps(a, 0x4E));
    return _mm256_cvtss_f32(add(a, _mm256_permute_ps(a, 0xB1)));
}
inline float largest(Float a) {
    a = max(a, _mm256_permute2f128_ps(a, a, 1));
    a = max(a, _mm256_permute_ps(a, 0x4E));
    return _mm256_cvtss_f32(max(a, _mm256_permute_ps(a, 0xB1)));
}
inline Float shift_to_exponent(Float a) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}
inline Float zero_unless_above(Float a, Float x, Float limit) {
    return _mm256_and_ps(_mm256_cmp_ps(x, limit, _CMP_GT_OQ), a);
}

#elif defined(__GNUC__)

// 16 bytes in the compiler's own vector types, which become SSE2 or NEON.
typedef double Double __attribute__((vector_size(16), aligned(8), may_alias));
typedef float Float __attribute__((vector_size(16), aligned(4), may_alias));
inline Double load(const double* p) { return *reinterpret_cast<const Double*>(p); }
inline Float load(const float* p) { return *reinterpret_cast<const Float*>(p); }
inline void store(double* p, Double a) { *reinterpret_cast<Double*>(p) = a; }
inline void store(float* p, Float a) { *reinterpret_cast<Float*>(p) = a; }
inline Double fill(double x) { return Double{x, x}; }
inline Float fill(float x) { return Float{x, x, x, x}; }
template <class V> inline V add(V a, V b) { return a + b; }
template <class V> inline V mul(V a, V b) { return a * b; }
template <class V> inline V fma(V a, V b, V c) { return a * b + c; }
template <class V> inline V max(V a, V b) { return a > b ? a : b; }
inline double sum(Double a) { return a[0] + a[1]; }
inline float sum(Float a) { return (a[0] + a[1]) + (a[2] + a[3]); }
inline double largest(Double a) { return max(a[0], a[1]); }
inline float largest(Float a) { return max(max(a[0], a[1]), max(a[2], a[3])); }
inline Double shift_to_exponent(Double a) {
    typedef uint64_t Bits __attribute__((vector_size(16)));
    return Double(Bits(a) << 52);
}
inline Float shift_to_exponent(Float a) {
    typedef uint32_t Bits __attribute__((vector_size(16)));
    return Float(Bits(a) << 23);
}
template <class V> inline V zero_unless_above(V a, V x, V limit) { return x > limit ? a : V{}; }
inline unsigned at_least(Double a, Double b) {
    const auto bits = (a >= b) & decltype(a >= b){1, 2};
    return bits[0] | bits[1];
}

#else

template <class N> inline N load(const N* p) { return *p; }
template <class N> inline void store(N* p, N a) { *p = a; }
template <class N> inline N fill(N x) { return x; }
template <class N> inline N add(N a, N b) { return a + b; }
template <class N> inline N mul(N a, N b) { return a * b; }
template <class N> inline N fma(N a, N b, N c) { return a * b + c; }
template <class N> inline N max(N a, N b) { return a > b ? a : b; }
template <class N> inline N sum(N a) { return a; }
template <class N> inline N largest(N a) { return a; }
template <class N> inline N exp(N x) { return std::exp(x); }
inline unsigned at_least(double a, double b) { return a >= b; }

#endif

#if defined(__AVX2__) || defined(__GNUC__)
// e^x for x below 700, as 2^n e^r with n = round(x / ln 2) and a Taylor series in r.
inline Double exp(Double x) {
    // Adding 1.5 * 2^52 rounds to an integer and leaves n + 1023 in the lowest bits.
    constexpr double rounder = 6755399441055744.0 + 1023;
    const Double biased = fma(x, fill(1.4426950408889634), fill(rounder));
    const Double n = add(biased, fill(-rounder));
    const Double r = fma(n, fill(-2.3190468138462996e-17), fma(n, fill(-0.6931471805599453), x));
    double coefficient = 1.0 / 479001600;  // 1 / 12!
    Double series = fill(coefficient);
    for (int k = 12; k > 0; --k) {
        coefficient *= k;
        series = fma(series, r, fill(coefficient));
    }
    return zero_unless_above(mul(series, shift_to_exponent(biased)), x, fill(-700.0));
}

// The same for x below 80, in single precision.
inline Float exp(Float x) {
    constexpr float rounder = 12582912.0f + 127;
    const Float biased = fma(x, fill(1.44269504f), fill(rounder));
    const Float n = add(biased, fill(-rounder));
    const Float r = fma(n, fill(1.90465430e-9f), fma(n, fill(-0.693147182f), x));
    float coefficient = 1.0f / 720;
    Float series = fill(coefficient);
    for (int k = 6; k > 0; --k) {
        coefficient *= k;
        series = fma(series, r, fill(coefficient));
    }
    return zero_unless_above(mul(series, shift_to_exponent(biased)), x, fill(-80.0f));
}
#endif

}  // namespace reg

template <class Number>
struct Pack {
    using Register = decltype(reg::fill(Number()));
    static constexpr int count = 64 / sizeof(Register);
    static constexpr int lanes = sizeof(Register) / sizeof(Number);
    Register r[count];
};

using Doubles = Pack<double>;
using Floats = Pack<float>;

#define SKLM_EACH(expression)                                  \
    Pack<N> out;                                               \
    for (int i = 0; i < out.count; ++i) out.r[i] = expression; \
    return out

template <class N> inline Pack<N> load(const N* p) { SKLM_EACH(reg::load(p + i * out.lanes)); }
template <class N> inline Pack<N> fill(N x) { SKLM_EACH(reg::fill(x)); }
template <class N> inline Pack<N> exp(const Pack<N>& a) { SKLM_EACH(reg::exp(a.r[i])); }

template <class N> inline Pack<N> add(const Pack<N>& a, const Pack<N>& b) {
    SKLM_EACH(reg::add(a.r[i], b.r[i]));
}
template <class N> inline Pack<N> mul(const Pack<N>& a, const Pack<N>& b) {
    SKLM_EACH(reg::mul(a.r[i], b.r[i]));
}
template <class N> inline Pack<N> max(const Pack<N>& a, const Pack<N>& b) {
    SKLM_EACH(reg::max(a.r[i], b.r[i]));
}
template <class N> inline Pack<N> fma(const Pack<N>& a, const Pack<N>& b, const Pack<N>& c) {
    SKLM_EACH(reg::fma(a.r[i], b.r[i], c.r[i]));
}

#undef SKLM_EACH

template <class N> inline void store(N* p, const Pack<N>& a) {
    for (int i = 0; i < a.count; ++i) reg::store(p + i * a.lanes, a.r[i]);
}
template <class N> inline N sum(const Pack<N>& a) {
    auto all = a.r[0];
    for (int i = 1; i < a.count; ++i) all = reg::add(all, a.r[i]);
    return reg::sum(all);
}
template <class N> inline N largest(const Pack<N>& a) {
    auto all = a.r[0];
    for (int i = 1; i < a.count; ++i) all = reg::max(all, a.r[i]);
    return reg::largest(all);
}

// A bit for each place where `a` is at least `b`, the first place lowest.
inline uint64_t at_least(const Doubles& a, const Doubles& b) {
    uint64_t bits = 0;
    for (int i = 0; i < a.count; ++i) bits |= reg::at_least(a.r[i], b.r[i]) << i * a.lanes;
    return bits;
}

// The place of the lowest bit that is set. One must be.
inline int lowest_bit(uint64_t bits) {
#if defined(__GNUC__)
    return __builtin_ctzll(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) ++place;
    return place;
#endif
}

// target += scale * source, for a multiple of 8 floats: rows of tags are too short for whole packs.
inline void add_scaled(float* target, const float* source, float scale, std::ptrdiff_t size) {
    for (std::ptrdiff_t i = 0; i < size; i += 8) {
#if defined(__AVX2__)
        const __m256 product = _mm256_fmadd_ps(
            _mm256_set1_ps(scale), _mm256_loadu_ps(source + i), _mm256_loadu_ps(target + i));
        _mm256_storeu_ps(target + i, product);
#else
        float sums[8];
        for (int j = 0; j < 8; ++j) sums[j] = target[i + j] + scale * source[i + j];
        for (int j = 0; j < 8; ++j) target[i + j] = sums[j];
#endif
    }
}

// best = max(best, term + row), for 4 doubles. Compilers leave a loop so short scalar.
inline void max_plus(double* best, const double* row, double term) {
#if defined(__AVX2__)
    const __m256d sum = _mm256_add_pd(_mm256_loadu_pd(row), _mm256_set1_pd(term));
    _mm256_storeu_pd(best, _mm256_max_pd(_mm256_loadu_pd(best), sum));
#elif defined(__GNUC__)
    typedef double Two __attribute__((vector_size(16), aligned(8), may_alias));
    for (int i = 0; i < 4; i += 2) {
        Two& own = *reinterpret_cast<Two*>(best + i);
        const Two sum = *reinterpret_cast<const Two*>(row + i) + term;
        own = own > sum ? own : sum;
    }
#else
    for (int i = 0; i < 4; ++i) best[i] = best[i] > row[i] + term ? best[i] : row[i] + term;
#endif
}

#if defined(__AVX2__)
// The place of the one bit that is set among the lowest 16, or -1 if none is.
inline int only_bit(unsigned bits) { return _mm_popcnt_u32((bits << 1) - (bits != 0)) - 1; }
#endif

// Where `wanted` is among `size` distinct integers, at most 16; -1 if nowhere. Reads no others.
inline int index_of(const int32_t* values, int size, int32_t wanted) {
#if defined(__AVX512F__)
    const __mmask16 inside = (1u << size) - 1;
    const __m512i loaded = _mm512_maskz_loadu_epi32(inside, values);
    return only_bit(_mm512_mask_cmpeq_epi32_mask(inside, loaded, _mm512_set1_epi32(wanted)));
#elif defined(__AVX2__)
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    unsigned bits = 0;
    for (int first = 0; first < 16; first += 8) {
        const __m256i inside = _mm256_cmpgt_epi32(_mm256_set1_epi32(size - first), lanes);
        // An idle second half stays on the first one's cache line.
        const __m256i loaded = _mm256_maskload_epi32(values + (first < size ? first : 0), inside);
        const __m256i equal = _mm256_cmpeq_epi32(_mm256_set1_epi32(wanted), loaded);
        bits |= _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_and_si256(equal, inside))) << first;
    }
    return only_bit(bits);
#else
    int index = -1;
    for (int i = 0; i < size; ++i) index = values[i] == wanted ? i : index;
    return index;
#endif
}

// Of 8 keys followed by their 8 values, which has the key `wanted` and a value from `low` up to
// but not including `high`; -1 if none has.
inline int index_of_pair(const int32_t* pairs, int32_t wanted, int32_t low, int32_t high) {
#if defined(__AVX2__)
    const __m256i keys = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(pairs));
    const __m256i values = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(pairs + 8));
    const __m256i inside = _mm256_andnot_si256(
        _mm256_cmpgt_epi32(_mm256_set1_epi32(low), values),
        _mm256_cmpgt_epi32(_mm256_set1_epi32(high), values));
    const __m256i equal = _mm256_cmpeq_epi32(_mm256_set1_epi32(wanted), keys);
    return only_bit(_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_and_si256(equal, inside))));
#elif defined(__GNUC__)
    typedef int32_t Four __attribute__((vector_size(16), aligned(4), may_alias));
    const Four* parts = reinterpret_cast<const Four*>(pairs);
    const Four first = (parts[0] == wanted) & (parts[2] >= low) & (parts[2] < high);
    const Four second = (parts[1] == wanted) & (parts[3] >= low) & (parts[3] < high);
    const Four places = (first & Four{8, 9, 10, 11}) | (second & Four{12, 13, 14, 15});
    const int place = places[0] | places[1] | places[2] | places[3];
    return place ? place - 8 : -1;
#else
    int index = -1;
    for (int i = 0; i < 8; ++i) {
        index = (pairs[i] == wanted) & (low <= pairs[8 + i]) & (pairs[8 + i] < high) ? i : index;
    }
    return index;
#endif
}

}  // namespace sklm
