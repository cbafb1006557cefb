/* Vectors of one lane, in standard C. The comments here are the contract for every instruction set.
 * vf holds floats and takes + - * /. vi holds as many int32. No load or store needs alignment. */
#define ISA_NAME "scalar"
#define HAS_FMA 0 /* whether vf_fma and vf_fnma round only once */
#define STREAMS 0 /* whether vf_stream is more than a store */
#define GROUPS 0  /* 16-byte groups in a vi; 0 where there are no shuffles (see neon.h for those) */
enum { LANES = 1, MOST_VECTORS = 4 /* in one step of a conversion: 4 or 8 */ };
typedef float vf;
typedef int32_t vi;

TIO_INLINE vf vf_splat(float x) { return x; }
TIO_INLINE vi vi_splat(int32_t x) { return x; }

#define SCALAR_LOAD(name, result, stored)      \
    TIO_INLINE result name(const void *from) { \
        stored x;                              \
        memcpy(&x, from, sizeof x);            \
        return (result)x;                      \
    }
SCALAR_LOAD(vf_load, vf, float)
SCALAR_LOAD(vf_load_double, vf, double)
SCALAR_LOAD(vi_load, vi, int32_t)
SCALAR_LOAD(vi_load_uint8, vi, uint8_t)
SCALAR_LOAD(vi_load_int8, vi, int8_t)
SCALAR_LOAD(vi_load_uint16, vi, uint16_t)
SCALAR_LOAD(vi_load_int16, vi, int16_t)

/* Vector number `part` of the 1, 2, 4 or 8 vectors of 8- or 16-bit integers at `from`, widened. */
TIO_INLINE vi vi_load_part(const uint8_t *from, int part, int parts, int bytes, bool is_signed) {
    (void)parts;
    from += part * bytes;
    return bytes == 1 ? (is_signed ? vi_load_int8(from) : vi_load_uint8(from))
                      : (is_signed ? vi_load_int16(from) : vi_load_uint16(from));
}

TIO_INLINE void vf_store(void *to, vf x) { memcpy(to, &x, sizeof x); }
TIO_INLINE void vi_store(void *to, vi x) { memcpy(to, &x, sizeof x); }

/* A store that bypasses the cache. `to` is aligned to the vector, and tio_end_streaming follows the last one. */
TIO_INLINE void vf_stream(void *to, vf x) { vf_store(to, x); }

TIO_INLINE vi vf_bits(vf x) { return vi_load(&x); }
TIO_INLINE vf vf_from_int(vi x) { return (vf)x; }
TIO_INLINE vf vf_fma(vf a, vf b, vf c) { return c + a * b; }
TIO_INLINE vf vf_fnma(vf a, vf b, vf c) { return c - a * b; }

/* NaN passes through. */
TIO_INLINE vf vf_clamp(vf x, vf low, vf high) { return x < low ? low : x > high ? high : x; }

TIO_INLINE vf vf_keep_within(vf x, vf low, vf past, vf otherwise) { return x >= low && x < past ? x : otherwise; }
TIO_INLINE vf vf_replace_nan(vf x, vf value) { return x != x ? value : x; }
TIO_INLINE vf vf_replace_finite(vf x, vf value) { return isfinite(x) ? value : x; }

/* The four roundings. They are right for |x| < 2^30, and give any value for the rest. With more than one lane, a
 * rounding that is not right raises the CPU's invalid-operation flag. For `narrow` codes, any value past 2^21
 * will do for an x past 2^22. */
TIO_INLINE vi vi_toward_zero(vf x) { return fabsf(x) < 0x1p30f ? (vi)x : 0; }
TIO_INLINE vi vi_half_even(vf x) { return vi_toward_zero(rintf(x)); }
TIO_INLINE vi vi_half_away(vf x, bool narrow) {
    (void)narrow;
    return vi_toward_zero(x + copysignf(0.49999997f, x));
}
TIO_INLINE vi vi_half_up(vf x) { return vi_half_even(x) + (x - rintf(x) == 0.5f); }

TIO_INLINE vi vi_add(vi a, vi b) { return a + b; }
TIO_INLINE vi vi_subtract(vi a, vi b) { return a - b; }
TIO_INLINE vi vi_clamp(vi x, vi low, vi high) { return x < low ? low : x > high ? high : x; }

/* Adds to `seen` the bits in which a and b differ. */
TIO_INLINE vi vi_note_change(vi seen, vi a, vi b) { return seen | (a ^ b); }
TIO_INLINE bool vi_any(vi x) { return x != 0; }

TIO_INLINE vi saturated(const vi *x, const vi *zero_points, int i, vi low, vi span) {
    return vi_clamp(x[i] + (zero_points ? zero_points[i] : 0), low, low + span);
}

/* The lanes of 4 or 2 vectors, plus their zero points unless those are NULL, saturated to 8 or 16 bits. The zero
 * points fit that type. Each 16-byte group of the result comes from the same group of those vectors. */
TIO_INLINE vi vi_narrow8(const vi *x, const vi *zero_points, bool is_signed) {
    uint8_t codes[4];
    for (int i = 0; i < 4; i++) codes[i] = (uint8_t)saturated(x, zero_points, i, is_signed ? INT8_MIN : 0, UINT8_MAX);
    return vi_load(codes);
}

TIO_INLINE vi vi_narrow16(const vi *x, const vi *zero_points, bool is_signed) {
    uint16_t codes[2];
    for (int i = 0; i < 2; i++)
        codes[i] = (uint16_t)saturated(x, zero_points, i, is_signed ? INT16_MIN : 0, UINT16_MAX);
    return vi_load(codes);
}

/* Where each group of x has a piece from each of 1, 2 or 4 vectors, brings each vector's pieces together. */
TIO_INLINE vi vi_order(vi x, int sources) {
    (void)sources;
    return x;
}

/* float16, with ties to even. NaN keeps its leading payload and becomes quiet, as in hardware. */
TIO_INLINE vf vf_load_half(const void *from) {
    uint32_t half = (uint32_t)vi_load_uint16(from), magnitude = half & 0x7FFF, bits = magnitude << 13;
    if (magnitude >= 0x7C00)
        bits |= magnitude > 0x7C00 ? 0x7FC00000 : 0x7F800000;
    else
        bits = magnitude < 0x400 ? (uint32_t)vf_bits((float)magnitude * 0x1p-24f) : bits + (112u << 23);
    bits |= half >> 15 << 31;
    return vf_load(&bits);
}

/* A finite x is within float16's range. */
TIO_INLINE void vf_store_half(void *to, vf x) {
    uint32_t bits = (uint32_t)vf_bits(x), magnitude = bits & 0x7FFFFFFF, half;
    if (magnitude >= 0x7F800000)
        half = magnitude > 0x7F800000 ? 0x7E00 | (magnitude >> 13 & 0x3FF) : 0x7C00;
    else if (fabsf(x) < 0x1p-14f)
        half = (uint32_t)rintf(fabsf(x) * 0x1p24f);
    else
        half = (magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    tio_store_bits(to, half | bits >> 31 << 15, 2);
}
