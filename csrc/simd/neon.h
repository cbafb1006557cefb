/* AArch64 NEON. scalar.h states the contract, and the end of this file that of the shuffles. */
#include <arm_neon.h>

#define ISA_NAME "neon"
#define HAS_FMA 1
#define STREAMS 0
#define GROUPS 1
enum { LANES = 4, MOST_VECTORS = 8 };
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

/* The low (0) or high (1) half of the elements, at twice their width. */
TIO_INLINE vi widen_half(vi x, int half, int bytes, bool is_signed) {
    if (bytes == 1 && is_signed) return (vi)(half ? vmovl_high_s8((int8x16_t)x) : vmovl_s8(vget_low_s8((int8x16_t)x)));
    if (bytes == 1) return (vi)(half ? vmovl_high_u8((uint8x16_t)x) : vmovl_u8(vget_low_u8((uint8x16_t)x)));
    if (is_signed) return half ? vmovl_high_s16((int16x8_t)x) : vmovl_s16(vget_low_s16((int16x8_t)x));
    return (vi)(half ? vmovl_high_u16((uint16x8_t)x) : vmovl_u16(vget_low_u16((uint16x8_t)x)));
}

/* Parts share their load and their first widening, which the compiler then does once. */
TIO_INLINE vi vi_load_part(const uint8_t *from, int part, int parts, int bytes, bool is_signed) {
    vi x = vi_splat(0);
    memcpy(&x, from + part * bytes / 4 * 16, (size_t)tio_min(parts * LANES * bytes, sizeof x));
    if (bytes == 1) x = widen_half(x, part / 2 % 2, 1, is_signed);
    return widen_half(x, part % 2, 2, is_signed);
}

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
TIO_INLINE vf vf_keep_within(vf x, vf low, vf past, vf otherwise) {
    return vbslq_f32(vcgeq_f32(x, low) & vcltq_f32(x, past), x, otherwise);
}
TIO_INLINE vf vf_replace_nan(vf x, vf value) { return vbslq_f32(vceqq_f32(x, x), x, value); }
TIO_INLINE vf vf_replace_finite(vf x, vf value) { return vbslq_f32(vcaltq_f32(x, vf_splat(INFINITY)), value, x); }

TIO_INLINE vi vi_toward_zero(vf x) { return vcvtq_s32_f32(x); }
TIO_INLINE vi vi_half_even(vf x) { return vcvtnq_s32_f32(x); }
TIO_INLINE vi vi_half_away(vf x, bool narrow) {
    (void)narrow;
    return vcvtaq_s32_f32(x);
}
TIO_INLINE vi vi_half_up(vf x) { return vrshrq_n_s32(vcvtmq_s32_f32(x + x), 1); }

TIO_INLINE vi vi_add(vi a, vi b) { return vaddq_s32(a, b); }
TIO_INLINE vi vi_subtract(vi a, vi b) { return vsubq_s32(a, b); }
TIO_INLINE vi vi_clamp(vi x, vi low, vi high) { return vminq_s32(vmaxq_s32(x, low), high); }
TIO_INLINE vi vi_note_change(vi seen, vi a, vi b) { return seen | (a ^ b); }
TIO_INLINE bool vi_any(vi x) { return vmaxvq_u32((uint32x4_t)x) != 0; }

TIO_INLINE vi vi_narrow16(const vi *x, const vi *zero_points, bool is_signed) {
    vi a = zero_points ? vqaddq_s32(x[0], zero_points[0]) : x[0];
    vi b = zero_points ? vqaddq_s32(x[1], zero_points[1]) : x[1];
    return is_signed ? (vi)vqmovn_high_s32(vqmovn_s32(a), b) : (vi)vqmovun_high_s32(vqmovun_s32(a), b);
}

TIO_INLINE vi vi_narrow8(const vi *x, const vi *zero_points, bool is_signed) {
    int16x8_t low = (int16x8_t)vi_narrow16(x, NULL, true), high = (int16x8_t)vi_narrow16(x + 2, NULL, true);
    if (zero_points) {
        low = vqaddq_s16(low, vuzp1q_s16((int16x8_t)zero_points[0], (int16x8_t)zero_points[1]));
        high = vqaddq_s16(high, vuzp1q_s16((int16x8_t)zero_points[2], (int16x8_t)zero_points[3]));
    }
    return is_signed ? (vi)vqmovn_high_s16(vqmovn_s16(low), high) : (vi)vqmovun_high_s16(vqmovun_s16(low), high);
}

TIO_INLINE vi vi_order(vi x, int sources) {
    (void)sources;
    return x;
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

TIO_INLINE vi vi_every_group(uint64_t low, uint64_t high) { return (vi)(uint64x2_t){low, high}; }

/* Byte i of a group becomes its byte places[i]. */
TIO_INLINE vi vi_pick_bytes(vi x, vi places) { return (vi)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)places); }

/* The bytes of a where the mask's are 0xFF, and of b where they are 0. */
TIO_INLINE vi vi_select(vi mask, vi a, vi b) { return vbslq_s32((uint32x4_t)mask, a, b); }

/* Of the lanes of a and then b, the even (0) or odd (1) ones. */
TIO_INLINE vi vi_unzip_lanes(vi a, vi b, int odd) { return odd ? vuzp2q_s32(a, b) : vuzp1q_s32(a, b); }

/* Of the 8- or 16-bit integers in each lane, number `part`, widened. */
TIO_INLINE vi vi_lane_part(vi x, int part, int bytes, bool is_signed) {
    const int others = 32 - 8 * bytes, below = 8 * bytes * part;
    if (!is_signed) return (vi)((uint32x4_t)x >> below & UINT32_MAX >> others);
    return (vi)((uint32x4_t)x << (others - below)) >> others;
}

/* Of the groups of a and then b, the even (0) or odd (1) ones. */
TIO_INLINE vi vi_unzip_groups(vi a, vi b, int odd) { return odd ? b : a; }

/* Of the groups of x[0], x[1] and so on, number `first` and every `step`-th after it. */
TIO_INLINE vi vi_gather_groups(const vi *x, int first, int step) {
    (void)step;
    return x[first];
}
