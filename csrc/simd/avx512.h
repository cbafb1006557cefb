/* AVX-512 F, BW, DQ and VL. */
#define ISA_NAME "avx512"
#define GROUPS 4
enum { LANES = 16 };
typedef __m512 vf;
typedef __m512i vi;

#define X(name) _mm512_##name
#define SI(name) _mm512_##name##_si512
#define LOAD_QUARTER _mm_loadu_si128
#define LOAD_HALF _mm256_loadu_si256
#define STORE_HALF _mm256_storeu_si256
#define EVERY_GROUP(low, high) low, high, low, high, low, high, low, high
#define ORDER_HALVES(x) _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), x)
#define ORDER_QUARTERS(x) \
    _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), x)
#define ANY(x) (_mm512_test_epi32_mask(x, x) != 0)
#include "x86.h"

enum { CLASS_NAN = 0x81, CLASS_INFINITE = 0x18, ROUND_DOWN = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC };

TIO_INLINE vf vf_load_double(const void *from) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(_mm512_loadu_pd(from))),
                              _mm512_cvtpd_ps(_mm512_loadu_pd((const char *)from + 64)), 1);
}

TIO_INLINE vf vf_keep_within(vf x, vf low, vf past, vf otherwise) {
    return _mm512_mask_mov_ps(otherwise,
                              _mm512_mask_cmp_ps_mask(_mm512_cmp_ps_mask(x, low, _CMP_GE_OQ), x, past, _CMP_LT_OQ), x);
}
TIO_INLINE vf vf_replace_nan(vf x, vf value) {
    return _mm512_mask_mov_ps(x, _mm512_fpclass_ps_mask(x, CLASS_NAN), value);
}
TIO_INLINE vf vf_replace_finite(vf x, vf value) {
    return _mm512_mask_mov_ps(value, _mm512_fpclass_ps_mask(x, CLASS_NAN | CLASS_INFINITE), x);
}

/* A sum that is rounded down cannot cross an integer. A conversion with its own rounding mode raises no flag. */
TIO_INLINE vi vi_half_up(vf x) {
    return vi_toward_zero(_mm512_roundscale_ps(_mm512_add_round_ps(x, vf_splat(0.5f), ROUND_DOWN), ROUND_DOWN));
}

TIO_INLINE vi vi_load_groups(const uint8_t *from, int64_t stride) {
    vi x = _mm512_castsi128_si512(_mm_loadu_si128((const void *)from));
    x = _mm512_inserti32x4(x, _mm_loadu_si128((const void *)(from + stride)), 1);
    x = _mm512_inserti32x4(x, _mm_loadu_si128((const void *)(from + 2 * stride)), 2);
    return _mm512_inserti32x4(x, _mm_loadu_si128((const void *)(from + 3 * stride)), 3);
}

TIO_INLINE void vi_store_group(uint8_t *to, vi x, int group) {
    _mm_storeu_si128((void *)to, group == 0   ? _mm512_castsi512_si128(x)
                                 : group == 1 ? _mm512_extracti32x4_epi32(x, 1)
                                 : group == 2 ? _mm512_extracti32x4_epi32(x, 2)
                                              : _mm512_extracti32x4_epi32(x, 3));
}

TIO_INLINE vi vi_select(vi mask, vi a, vi b) { return _mm512_ternarylogic_epi32(mask, a, b, 0xCA); }

TIO_INLINE vi vi_unzip_groups(vi a, vi b, int odd) {
    return odd ? _mm512_shuffle_i32x4(a, b, 0xDD) : _mm512_shuffle_i32x4(a, b, 0x88);
}

TIO_INLINE vi vi_gather_groups(const vi *x, int first, int step) {
#define PLACES(g) (first + g * step) % 4 * 2 + g % 2 * 8, (first + g * step) % 4 * 2 + g % 2 * 8 + 1
#define PAIR(g) _mm512_permutex2var_epi64(x[(first + g * step) / 4], places, x[(first + g * step + step) / 4])
    const vi places = {PLACES(0), PLACES(1), PLACES(2), PLACES(3)};
    return _mm512_mask_mov_epi64(PAIR(0), 0xF0, PAIR(2));
}
