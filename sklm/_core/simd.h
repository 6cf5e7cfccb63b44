// Packs: 64 bytes of numbers, held in whichever registers the build's instruction set has.
//
// A pack has the same size in every build, so arrays are padded alike everywhere and a kernel
// is written once. Loads and stores need no alignment, but are faster with it.
#pragma once

#include <cmath>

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

#else

using Double = double;
inline Double load(const double* p) { return *p; }
inline void store(double* p, Double a) { *p = a; }
inline Double fill(double x) { return x; }
inline Double add(Double a, Double b) { return a + b; }
inline Double mul(Double a, Double b) { return a * b; }
inline Double fma(Double a, Double b, Double c) { return a * b + c; }
inline Double max(Double a, Double b) { return a > b ? a : b; }
inline double sum(Double a) { return a; }
inline double largest(Double a) { return a; }
inline Double exp(Double x) { return std::exp(x); }

#endif

#if defined(__AVX2__)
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
    return zero_unless_above(mul(series, shift_to_exponent(biased)), x, fill(-700));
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

}  // namespace sklm
