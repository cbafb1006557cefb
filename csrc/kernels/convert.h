/* Vectors of float32 to codes, and back. */

typedef enum {
    QUICK,    /* to integers */
    GUARDED,  /* to 8 or 16 bits: clamps as floats, and can replace NaN */
    WIDE,     /* to 32 or 64 bits, lane by lane */
    TO_FLOAT, /* to float16 or float32 */
    DECODE,
    DECODE_WIDE /* from 64-bit integers */
} method;

/* Fixed when a loop is compiled, so that each combination becomes a loop of its own. */
typedef struct {
    method method;
    tio_dtype type; /* of the codes */
    int bytes;
} variant;

/* How many 8- or 16-bit codes a lane holds, and so how many vectors narrow into one. */
TIO_INLINE int parts_of_lane(variant kind) { return 4 / kind.bytes; }

typedef struct {
    vf squares[2]; /* of what is rounded, where the CPU's flag is not relied on; two, to halve the chain of sums */
    bool nan;      /* where nothing is rounded in vectors */
    vi clipped;    /* not zero if a clamp changed something */
} findings;

TIO_INLINE bool watches(variant kind, const tio_recipe *recipe) {
    return kind.method == GUARDED || (kind.method == QUICK && recipe->watches);
}

/* TIO_NAN stands for all that could not be rounded. What is below 2^29 leaves room for a zero point in its lane. */
TIO_INLINE tio_status judge(const findings *found, variant kind, const tio_recipe *recipe) {
    vf sum = found->squares[0] + found->squares[1];
    vf kept = vf_keep_within(sum, vf_splat(0), vf_splat(0x1p58f), vf_splat(0));
    if (found->nan || (watches(kind, recipe) && vi_any(vi_note_change(vi_splat(0), vf_bits(sum), vf_bits(kept)))))
        return TIO_NAN;
    return recipe->options.clip_is_error && vi_any(found->clipped) ? TIO_CLIPPED : TIO_OK;
}

TIO_INLINE vi narrow_groups(const vi *codes, const vi *zero_points, bool add, variant kind) {
    bool is_signed = tio_is_signed(kind.type);
    if (kind.bytes == 1) return add ? vi_narrow8(codes, zero_points, is_signed) : vi_narrow8(codes, NULL, is_signed);
    return add ? vi_narrow16(codes, zero_points, is_signed) : vi_narrow16(codes, NULL, is_signed);
}

/* Stores 8- or 16-bit codes. Too few vectors to fill one are repeated. */
TIO_INLINE void store_narrow(uint8_t *to, const vi *codes, int vectors, variant kind, const terms *t, bool add) {
    int merged = parts_of_lane(kind);
    EACH(v) {
        if (v % merged) continue;
        vi x[4], zero_points[4];
        UP_TO(i, merged) x[i] = codes[(v + i) % vectors];
        if (add)
            UP_TO(i, merged) zero_points[i] = ZERO_POINT((v + i) % vectors);
        vi narrow = vi_order(narrow_groups(x, zero_points, add, kind), merged);
        memcpy(to + v * LANES * kind.bytes, &narrow, (size_t)(tio_min(vectors, merged) * LANES * kind.bytes));
    }
}

TIO_INLINE void store_wide(uint8_t *to, const vi *codes, int vectors, variant kind) {
    int32_t narrow[BLOCK];
    EACH(v) vi_store(kind.bytes == 4 ? (void *)(to + v * VECTOR_BYTES) : narrow + v * LANES, codes[v]);
    for (int i = 0; kind.bytes == 8 && i < vectors * LANES; i++) memcpy(to + 8 * i, &(int64_t){narrow[i]}, 8);
}

TIO_INLINE void finish_integers(uint8_t *to, vf *x, int vectors, variant kind, const terms *t, const tio_recipe *recipe,
                                findings *found) {
    bool clamps = kind.method == GUARDED || kind.bytes > 2 || recipe->clamps;
    if (kind.method == GUARDED)
        EACH(v) x[v] = vf_clamp(x[v], vf_splat(-0x1p20f), vf_splat(0x1p20f));
    if (watches(kind, recipe))
        EACH(v) found->squares[v % 2] = vf_fma(x[v], x[v], found->squares[v % 2]);
    vi codes[MOST_VECTORS];
    round_to_codes(codes, x, vectors, recipe->rounding, kind.bytes <= 2);
    if (clamps) {
        vi low = vi_splat((int32_t)tio_max(recipe->code_min, INT32_MIN));
        vi high = vi_splat((int32_t)tio_min(recipe->code_max, INT32_MAX));
        if (recipe->has_zero_point)
            EACH(v) codes[v] = vi_add(codes[v], ZERO_POINT(v));
        EACH(v) {
            vi clamped = vi_clamp(codes[v], low, high);
            found->clipped = vi_note_change(found->clipped, codes[v], clamped);
            codes[v] = clamped;
        }
    }
    if (kind.bytes > 2)
        store_wide(to, codes, vectors, kind);
    else
        store_narrow(to, codes, vectors, kind, t, recipe->has_zero_point && !clamps);
}

TIO_INLINE void finish_wide(uint8_t *to, const vf *x, int vectors, variant kind, const terms *t,
                            const tio_recipe *recipe, findings *found) {
    float values[BLOCK];
    EACH(v) vf_store(values + v * LANES, x[v]);
    bool clipped = false;
    for (int i = 0; i < vectors * LANES; i++) {
        int64_t zero_point = wide_zero_point(t, i, recipe);
        if (isnan(values[i]))
            found->nan = true;
        else
            tio_store_bits(to + i * kind.bytes, wide_code(values[i], zero_point, recipe, &clipped), kind.bytes);
    }
    if (clipped) found->clipped = vi_splat(1);
}

TIO_INLINE void finish_floats(uint8_t *to, vf *x, int vectors, variant kind, const terms *t, const tio_recipe *recipe,
                              findings *found) {
    if (recipe->has_zero_point)
        EACH(v) x[v] = x[v] + vf_from_int(ZERO_POINT(v));
    EACH(v) {
        if (kind.type == TIO_FLOAT32) {
            vf_store(to + v * VECTOR_BYTES, x[v]);
        } else {
            vf saturated = vf_replace_finite(x[v], vf_clamp(x[v], vf_splat(-65504), vf_splat(65504)));
            found->clipped = vi_note_change(found->clipped, vf_bits(x[v]), vf_bits(saturated));
            vf_store_half(to + v * VECTOR_BYTES / 2, saturated);
        }
    }
}

TIO_INLINE void encode_vectors(uint8_t *to, const uint8_t *from, int vectors, variant kind, const terms *t,
                               const tio_recipe *recipe, findings *found) {
    vf x[MOST_VECTORS];
    EACH(v) x[v] = vf_load(from + v * VECTOR_BYTES);
    if (kind.method != QUICK && recipe->options.replace_nan)
        EACH(v) x[v] = vf_replace_nan(x[v], vf_splat(recipe->options.nan_value));
    if (kind.method == QUICK)
        divide_quickly(x, vectors, t, recipe);
    else
        divide(x, vectors, t, recipe, false);
    shift_and_scale(x, vectors, t, recipe);
    if (kind.method == TO_FLOAT)
        finish_floats(to, x, vectors, kind, t, recipe, found);
    else if (kind.method == WIDE)
        finish_wide(to, x, vectors, kind, t, recipe, found);
    else
        finish_integers(to, x, vectors, kind, t, recipe, found);
}

TIO_INLINE vf load_floats(const uint8_t *from, tio_dtype type) {
    return type == TIO_FLOAT16 ? vf_load_half(from) : type == TIO_FLOAT32 ? vf_load(from) : vf_load_double(from);
}

/* a - b, rounded once, though it may not fit a lane: the differences of the high and of the low halves are exact. */
TIO_INLINE vf long_difference(vi a, vi b, bool is_signed) {
    vi high = vi_splat(-65536), flip = vi_splat(is_signed ? 0 : INT32_MIN);
    return (vf_from_int((a ^ flip) & high) - vf_from_int((b ^ flip) & high)) +
           vf_from_int(vi_subtract(a & ~high, b & ~high));
}

TIO_INLINE void short_difference(vf *x, vi *codes, int vectors, const terms *t, const tio_recipe *recipe) {
    if (recipe->has_zero_point)
        EACH(v) codes[v] = vi_subtract(codes[v], ZERO_POINT(v));
    EACH(v) x[v] = vf_from_int(codes[v]);
}

/* x = code - zero_point */
TIO_INLINE void load_codes(vf *x, const uint8_t *from, int vectors, variant kind, const terms *t,
                           const tio_recipe *recipe) {
    if (kind.method == DECODE_WIDE) {
        int64_t codes[BLOCK];
        float values[BLOCK];
        widen_integers(codes, from, vectors * LANES, kind.type);
        for (int i = 0; i < vectors * LANES; i++)
            values[i] = wide_difference(codes[i], wide_zero_point(t, i, recipe), kind.type);
        EACH(v) x[v] = vf_load(values + v * LANES);
    } else if (kind.type == TIO_UINT32 || (kind.type == TIO_INT32 && recipe->has_zero_point)) {
        EACH(v)
            x[v] = long_difference(vi_load(from + v * VECTOR_BYTES),
                                   recipe->has_zero_point ? ZERO_POINT(v) : vi_splat(0), kind.type == TIO_INT32);
    } else if (tio_is_integer(kind.type)) {
        vi codes[MOST_VECTORS];
        EACH(v)
            codes[v] = kind.bytes == 4 ? vi_load(from + v * VECTOR_BYTES)
                                       : vi_load_part(from, v, vectors, kind.bytes, tio_is_signed(kind.type));
        short_difference(x, codes, vectors, t, recipe);
    } else {
        EACH(v) x[v] = load_floats(from + v * LANES * kind.bytes, kind.type);
        if (recipe->has_zero_point)
            EACH(v) x[v] = x[v] - vf_from_int(ZERO_POINT(v));
    }
}

TIO_INLINE void store_values(uint8_t *to, vf *x, int vectors, bool stream, variant kind, const terms *t,
                             const tio_recipe *recipe) {
    divide(x, vectors, t, recipe, tio_is_integer(kind.type));
    shift_and_scale(x, vectors, t, recipe);
    if (stream)
        EACH(v) vf_stream(to + v * VECTOR_BYTES, x[v]);
    else
        EACH(v) vf_store(to + v * VECTOR_BYTES, x[v]);
}

TIO_INLINE void convert_vectors(uint8_t *to, const uint8_t *from, int vectors, bool stream, variant kind,
                                const terms *t, const tio_recipe *recipe, findings *found) {
    if (kind.method < DECODE) {
        encode_vectors(to, from, vectors, kind, t, recipe, found);
        return;
    }
    vf x[MOST_VECTORS];
    load_codes(x, from, vectors, kind, t, recipe);
    store_values(to, x, vectors, stream, kind, t, recipe);
}
