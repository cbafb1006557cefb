/* AArch64 NEON. scalar.h states the contract, and the end of this file that of the shuffles. */
#include <arm_neon.h>

#define ISA_NAME "neon"
#define HAS_FMA 1
#define GROUPS 1
enum { LANES = 4 };
typedef float32x4_t vf;
typedef int32x4_t vi;

TIO_INLINE vf vf_splat(float x) { return vdupq_n_f32(x); }
TIO_INLINE vi vi_splat(int32_t x) { return vdupq_n_s32(x); }
TIO_INLINE vi vi_load(const void *from) { return (vi)vld1q_u8(from); }
TIO_INLINE vf vf_load(const void *from) { return (vf)vld1q_u8(from); }
TIO_INLINE void vi_store(void *to, vi x) { vst1q_u8(to, (uint8x16_t)x); }
TIO_INLINE void vf_store(void *to, vf x) { vst1q_u8(to, (uint8x16_t)x); }

/* Cortex-A cores notice a run of whole-line stores and stop allocating for it by themselves. */
TIO_INLINE void vf_stream(void *to, vf x) { vf_store(to, x); }
TIO_INLINE void end_streaming(void) {}

TIO_INLINE uint8x8_t load_four_bytes(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (uint8x8_t)vdup_n_u32(bytes);
}

TIO_INLINE vi vi_load_uint8(const void *from) { return (vi)vmovl_u16(vget_low_u16(vmovl_u8(load_four_bytes(from)))); }
TIO_INLINE vi vi_load_int8(const void *from) {
    return vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)load_four_bytes(from))));
}
TIO_INLINE vi vi_load_uint16(const void *from) { return (vi)vmovl_u16((uint16x4_t)vld1_u8(from)); }
TIO_INLINE vi vi_load_int16(const void *from) { return vmovl_s16((int16x4_t)vld1_u8(from)); }
TIO_INLINE vf vf_load_half(const void *from) { return vcvt_f32_f16((float16x4_t)vld1_u8(from)); }
TIO_INLINE void vf_store_half(void *to, vf x) { vst1_u8(to, (uint8x8_t)vcvt_f16_f32(x)); }
TIO_INLINE vf vf_load_double(const void *from) {
    return vcvt_high_f32_f64(vcvt_f32_f64((float64x2_t)vi_load(from)), (float64x2_t)vi_load((const char *)from + 16));
}

TIO_INLINE vi vf_bits(vf x) { return (vi)x; }
TIO_INLINE vf vf_from_int(vi x) { return vcvtq_f32_s32(x); }
TIO_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
TIO_INLINE vf vf_fnma(vf a, vf b, vf c) { return vfmsq_f32(c, a, b); }
TIO_INLINE vf vf_clamp(vf x, vf low, vf high) { return vminq_f32(vmaxq_f32(x, low), high); }
TIO_INLINE vf vf_replace_nan(vf x, vf value) { return vbslq_f32(vceqq_f32(x, x), x, value); }
TIO_INLINE vf vf_replace_finite(vf x, vf value) { return vbslq_f32(vcaltq_f32(x, vf_splat(INFINITY)), value, x); }
TIO_INLINE bool vf_all_below(vf x, vf limit) { return vminvq_u32(vcltq_f32(x, limit)) != 0; }

TIO_INLINE vi vi_toward_zero(vf x) { return vcvtq_s32_f32(x); }
TIO_INLINE vi vi_half_even(vf x) { return vcvtnq_s32_f32(x); }
TIO_INLINE vi vi_half_away(vf x) { return vcvtaq_s32_f32(x); }
TIO_INLINE vi vi_half_up(vf x) { return vrshrq_n_s32(vcvtmq_s32_f32(x + x), 1); }

TIO_INLINE vi vi_add(vi a, vi b) { return vqaddq_s32(a, b); }
TIO_INLINE vi vi_subtract(vi a, vi b) { return vsubq_s32(a, b); }
TIO_INLINE vi vi_clamp(vi x, vi low, vi high) { return vminq_s32(vmaxq_s32(x, low), high); }
TIO_INLINE vi vi_note_change(vi seen, vi a, vi b) { return seen | (a ^ b); }
TIO_INLINE bool vi_any(vi x) { return vmaxvq_u32((uint32x4_t)x) != 0; }

TIO_INLINE vi vi_narrow16(vi a, vi b, bool is_signed) {
    return is_signed ? (vi)vqmovn_high_s32(vqmovn_s32(a), b) : (vi)vqmovun_high_s32(vqmovun_s32(a), b);
}

TIO_INLINE vi vi_narrow8(vi a, vi b, vi c, vi d, bool is_signed) {
    int16x8_t low = (int16x8_t)vi_narrow16(a, b, true), high = (int16x8_t)vi_narrow16(c, d, true);
    return is_signed ? (vi)vqmovn_high_s16(vqmovn_s16(low), high) : (vi)vqmovun_high_s16(vqmovun_s16(low), high);
}

/* Shuffles treat each 16-byte group of a vector on its own, as elements of 1, 2 or 4 bytes. */

/* Loads group g from `from + g * stride`. */
TIO_INLINE vi vi_load_groups(const uint8_t *from, int64_t stride) {
    (void)stride;
    return vi_load(from);
}

TIO_INLINE void vi_store_group(uint8_t *to, vi x, int group) {
    (void)group;
    vi_store(to, x);
}

#define BY_ELEMENT(operation)                                         \
    (bytes == 1   ? (vi)operation##_u8((uint8x16_t)a, (uint8x16_t)b)  \
     : bytes == 2 ? (vi)operation##_u16((uint16x8_t)a, (uint16x8_t)b) \
                  : operation##_s32(a, b))

/* The first (0) or second (1) half of a0 b0 a1 b1 ... */
TIO_INLINE vi vi_zip(vi a, vi b, int half, int bytes) { return half ? BY_ELEMENT(vzip2q) : BY_ELEMENT(vzip1q); }

/* The even (0) or odd (1) elements of a, then those of b. */
TIO_INLINE vi vi_unzip(vi a, vi b, int odd, int bytes) { return odd ? BY_ELEMENT(vuzp2q) : BY_ELEMENT(vuzp1q); }
