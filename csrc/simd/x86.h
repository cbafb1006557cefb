/* What AVX2 and AVX-512 spell alike. X(name) is the intrinsic of the includer's width, SI(name) the one that
 * carries the width twice. scalar.h and neon.h state the contract. */
#define HAS_FMA 1
enum { MOST_VECTORS = 4 };

TIO_INLINE vf vf_splat(float x) { return X(set1_ps)(x); }
TIO_INLINE vi vi_splat(int32_t x) { return X(set1_epi32)(x); }
TIO_INLINE vf vf_load(const void *from) { return X(loadu_ps)(from); }
TIO_INLINE vi vi_load(const void *from) { return SI(loadu)(from); }
TIO_INLINE void vf_store(void *to, vf x) { X(storeu_ps)(to, x); }
TIO_INLINE void vi_store(void *to, vi x) { SI(storeu)(to, x); }
TIO_INLINE void vf_stream(void *to, vf x) { X(stream_ps)(to, x); }
TIO_INLINE void end_streaming(void) { _mm_sfence(); }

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

/* Adding the float just below one half carries exactly the ties and what lies past them. */
TIO_INLINE vi vi_half_away(vf x) {
    return vi_toward_zero(x + (vf)(((vi)x & vi_splat(INT32_MIN)) | (vi)vf_splat(0.49999997f)));
}

/* What cannot be rounded becomes INT32_MIN, and a sum that wraps lands near it, so the watch keeps the minimum. */
typedef vi watch;
TIO_INLINE watch watch_start(void) { return vi_splat(0); }
TIO_INLINE void watch_rounding(watch *w, vf x, vi rounded) {
    (void)x;
    *w = X(min_epi32)(*w, rounded);
}
TIO_INLINE vi vi_add_watched(watch *w, vi a, vi b) {
    vi sum = X(add_epi32)(a, b);
    *w = X(min_epi32)(*w, sum);
    return sum;
}
TIO_INLINE bool watch_passed(watch w) { return !ANY(X(max_epi32)(w, vi_splat(-(1 << 29))) ^ w); }

TIO_INLINE bool vi_any(vi x) { return ANY(x); }
TIO_INLINE vi vi_subtract(vi a, vi b) { return X(sub_epi32)(a, b); }
TIO_INLINE vi vi_clamp(vi x, vi low, vi high) { return X(min_epi32)(X(max_epi32)(x, low), high); }
TIO_INLINE vi vi_note_change(vi seen, vi a, vi b) { return seen | (a ^ b); }

/* The packs work within 16-byte groups, so their results are put back in order. */
TIO_INLINE vi vi_narrow16(vi a, vi b, bool is_signed) {
    return ORDER_HALVES(is_signed ? X(packs_epi32)(a, b) : X(packus_epi32)(a, b));
}

TIO_INLINE vi vi_narrow8(vi a, vi b, vi c, vi d, bool is_signed) {
    vi low = X(packs_epi32)(a, b), high = X(packs_epi32)(c, d);
    return ORDER_QUARTERS(is_signed ? X(packs_epi16)(low, high) : X(packus_epi16)(low, high));
}

#define BY_ELEMENT(operation) \
    (bytes == 1 ? X(operation##_epi8)(a, b) : bytes == 2 ? X(operation##_epi16)(a, b) : X(operation##_epi32)(a, b))

TIO_INLINE vi vi_zip(vi a, vi b, int half, int bytes) { return half ? BY_ELEMENT(unpackhi) : BY_ELEMENT(unpacklo); }

TIO_INLINE vi vi_unzip(vi a, vi b, int odd, int bytes) {
    if (bytes == 4) return (vi)(odd ? X(shuffle_ps)((vf)a, (vf)b, 0xDD) : X(shuffle_ps)((vf)a, (vf)b, 0x88));
    vi evens_first = EVERY_GROUP(bytes == 1 ? _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15)
                                            : _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    a = X(shuffle_epi8)(a, evens_first);
    b = X(shuffle_epi8)(b, evens_first);
    return odd ? X(unpackhi_epi64)(a, b) : X(unpacklo_epi64)(a, b);
}
