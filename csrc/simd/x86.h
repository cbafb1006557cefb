/* What AVX2 and AVX-512 spell alike. X(name) is the intrinsic of the includer's width, SI(name) the one that
 * carries the width twice. scalar.h and neon.h state the contract. */
#define HAS_FMA 1
#define STREAMS 1
enum { MOST_VECTORS = 4 };

TIO_INLINE vf vf_splat(float x) { return X(set1_ps)(x); }
TIO_INLINE vi vi_splat(int32_t x) { return X(set1_epi32)(x); }
TIO_INLINE vi vi_load(const void *from) { return SI(loadu)(from); }
TIO_INLINE void vf_store(void *to, vf x) { X(storeu_ps)(to, x); }
TIO_INLINE void vi_store(void *to, vi x) { SI(storeu)(to, x); }
TIO_INLINE void vf_stream(void *to, vf x) { X(stream_ps)(to, x); }

/* The empty statement keeps GCC from loading the vector again for each use. */
TIO_INLINE vf vf_load(const void *from) {
    vf x = X(loadu_ps)(from);
    __asm__("" : "+v"(x));
    return x;
}

TIO_INLINE vi vi_load_part(const uint8_t *from, int part, int parts, int bytes, bool is_signed) {
    (void)parts;
    const void *at = from + part * LANES * bytes;
    if (bytes == 1) return is_signed ? X(cvtepi8_epi32)(LOAD_QUARTER(at)) : X(cvtepu8_epi32)(LOAD_QUARTER(at));
    return is_signed ? X(cvtepi16_epi32)(LOAD_HALF(at)) : X(cvtepu16_epi32)(LOAD_HALF(at));
}

TIO_INLINE vf vf_load_half(const void *from) { return X(cvtph_ps)(LOAD_HALF(from)); }
TIO_INLINE void vf_store_half(void *to, vf x) { STORE_HALF(to, X(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT)); }

TIO_INLINE vi vf_bits(vf x) { return (vi)x; }
TIO_INLINE vf vf_from_int(vi x) { return X(cvtepi32_ps)(x); }
TIO_INLINE vf vf_fma(vf a, vf b, vf c) { return X(fmadd_ps)(a, b, c); }
TIO_INLINE vf vf_fnma(vf a, vf b, vf c) { return X(fnmadd_ps)(a, b, c); }

/* min and max return their second operand if either is NaN. */
TIO_INLINE vf vf_clamp(vf x, vf low, vf high) { return X(min_ps)(high, X(max_ps)(low, x)); }

TIO_INLINE vi vi_toward_zero(vf x) { return X(cvttps_epi32)(x); }
TIO_INLINE vi vi_half_even(vf x) { return X(cvtps_epi32)(x); }

/* Below 2^22 a tie's last bit is clear, so setting it moves the tie outwards and nothing else across one. Otherwise,
 * adding the float just below one half carries exactly the ties and what lies past them. */
TIO_INLINE vi vi_half_away(vf x, bool narrow) {
    if (narrow) return vi_half_even((vf)((vi)x | vi_splat(1)));
    return vi_toward_zero(x + (vf)(((vi)x & vi_splat(INT32_MIN)) | (vi)vf_splat(0.49999997f)));
}

TIO_INLINE bool vi_any(vi x) { return ANY(x); }
TIO_INLINE vi vi_add(vi a, vi b) { return X(add_epi32)(a, b); }
TIO_INLINE vi vi_subtract(vi a, vi b) { return X(sub_epi32)(a, b); }
TIO_INLINE vi vi_clamp(vi x, vi low, vi high) { return X(min_epi32)(X(max_epi32)(x, low), high); }
TIO_INLINE vi vi_note_change(vi seen, vi a, vi b) { return seen | (a ^ b); }

/* There is no saturating sum of 32 bits. An unsigned type's zero point is not negative. */
TIO_INLINE vi add_without_wrapping(vi x, vi zero_point, bool is_signed) {
    x = X(min_epi32)(x, vi_splat(1 << 30));
    return vi_add(is_signed ? X(max_epi32)(x, vi_splat(-(1 << 30))) : x, zero_point);
}

TIO_INLINE vi vi_narrow16(const vi *x, const vi *zero_points, bool is_signed) {
    vi a = zero_points ? add_without_wrapping(x[0], zero_points[0], is_signed) : x[0];
    vi b = zero_points ? add_without_wrapping(x[1], zero_points[1], is_signed) : x[1];
    return is_signed ? X(packs_epi32)(a, b) : X(packus_epi32)(a, b);
}

TIO_INLINE vi vi_narrow8(const vi *x, const vi *zero_points, bool is_signed) {
    vi low = X(packs_epi32)(x[0], x[1]), high = X(packs_epi32)(x[2], x[3]);
    if (zero_points) {
        low = X(adds_epi16)(low, X(packs_epi32)(zero_points[0], zero_points[1]));
        high = X(adds_epi16)(high, X(packs_epi32)(zero_points[2], zero_points[3]));
    }
    return is_signed ? X(packs_epi16)(low, high) : X(packus_epi16)(low, high);
}

TIO_INLINE vi vi_order(vi x, int sources) {
    return sources == 4 ? ORDER_QUARTERS(x) : sources == 2 ? ORDER_HALVES(x) : x;
}

#define BY_ELEMENT(operation) \
    (bytes == 1 ? X(operation##_epi8)(a, b) : bytes == 2 ? X(operation##_epi16)(a, b) : X(operation##_epi32)(a, b))

TIO_INLINE vi vi_zip(vi a, vi b, int half, int bytes) { return half ? BY_ELEMENT(unpackhi) : BY_ELEMENT(unpacklo); }

TIO_INLINE vi vi_every_group(uint64_t low, uint64_t high) { return (vi){EVERY_GROUP((long long)low, (long long)high)}; }
TIO_INLINE vi vi_pick_bytes(vi x, vi places) { return X(shuffle_epi8)(x, places); }

TIO_INLINE vi vi_unzip_lanes(vi a, vi b, int odd) {
    return (vi)(odd ? X(shuffle_ps)((vf)a, (vf)b, 0xDD) : X(shuffle_ps)((vf)a, (vf)b, 0x88));
}

TIO_INLINE vi vi_lane_part(vi x, int part, int bytes, bool is_signed) {
    const uint8_t others = (uint8_t)(32 - 8 * bytes), above = (uint8_t)(others - 8 * bytes * part);
    if (!is_signed && !part) return x & vi_splat((int32_t)(UINT32_MAX >> others));
    if (above) x = X(slli_epi32)(x, above);
    return is_signed ? X(srai_epi32)(x, others) : X(srli_epi32)(x, others);
}
