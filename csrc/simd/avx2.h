/* AVX2 with FMA and F16C. */
#define ISA_NAME "avx2"
#define GROUPS 2
enum { LANES = 8 };
typedef __m256 vf;
typedef __m256i vi;

#define X(name) _mm256_##name
#define SI(name) _mm256_##name##_si256
#define LOAD_QUARTER _mm_loadl_epi64
#define LOAD_HALF _mm_loadu_si128
#define STORE_HALF _mm_storeu_si128
#define EVERY_GROUP(low, high) low, high, low, high
#define ORDER_HALVES(x) _mm256_permute4x64_epi64(x, 0xD8)
#define ORDER_QUARTERS(x) _mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
#define ANY(x) (!_mm256_testz_si256(x, x))
#include "x86.h"

TIO_INLINE vf vf_load_double(const void *from) {
    return _mm256_set_m128(_mm256_cvtpd_ps((__m256d)vi_load((const char *)from + 32)),
                           _mm256_cvtpd_ps((__m256d)vi_load(from)));
}

TIO_INLINE vf vf_keep_within(vf x, vf low, vf past, vf otherwise) {
    return _mm256_blendv_ps(otherwise, x,
                            _mm256_and_ps(_mm256_cmp_ps(x, low, _CMP_GE_OQ), _mm256_cmp_ps(x, past, _CMP_LT_OQ)));
}
TIO_INLINE vf vf_replace_nan(vf x, vf value) { return _mm256_blendv_ps(x, value, _mm256_cmp_ps(x, x, _CMP_UNORD_Q)); }
TIO_INLINE vf vf_replace_finite(vf x, vf value) {
    return _mm256_blendv_ps(x, value, _mm256_cmp_ps(x - x, x, _CMP_ORD_Q));
}

TIO_INLINE vi vi_half_up(vf x) {
    return _mm256_srai_epi32(_mm256_add_epi32(vi_toward_zero(_mm256_floor_ps(x + x)), vi_splat(1)), 1);
}

TIO_INLINE vi vi_load_groups(const uint8_t *from, int64_t stride) {
    return _mm256_set_m128i(_mm_loadu_si128((const void *)(from + stride)), _mm_loadu_si128((const void *)from));
}

TIO_INLINE void vi_store_group(uint8_t *to, vi x, int group) {
    _mm_storeu_si128((void *)to, group ? _mm256_extracti128_si256(x, 1) : _mm256_castsi256_si128(x));
}

TIO_INLINE vi vi_select(vi mask, vi a, vi b) { return _mm256_blendv_epi8(b, a, mask); }

TIO_INLINE vi vi_unzip_groups(vi a, vi b, int odd) {
    return odd ? _mm256_permute2x128_si256(a, b, 0x31) : _mm256_permute2x128_si256(a, b, 0x20);
}

TIO_INLINE vi vi_gather_groups(const vi *x, int first, int step) {
    vi low = x[first / 2], high = x[(first + step) / 2];
    if (first % 2)
        return (first + step) % 2 ? vi_unzip_groups(low, high, 1) : _mm256_permute2x128_si256(low, high, 0x21);
    return (first + step) % 2 ? _mm256_blend_epi32(low, high, 0xF0) : vi_unzip_groups(low, high, 0);
}
