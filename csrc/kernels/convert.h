/* Rows of float32 to rows of codes, and back. Each row has at least LANES elements.
 *
 * Packing first tries a quick loop, which saturates as it narrows and only notes whether it met NaN, infinity or
 * a value too large for 32-bit lanes. If it did, the rows are packed again by a loop that expects those. */

typedef enum {
    QUICK,    /* to integers */
    GUARDED,  /* to 8 or 16 bits: clamps as floats, and knows every option */
    WIDE,     /* to 32 or 64 bits, lane by lane */
    TO_FLOAT, /* to float16 or float32 */
    DECODE,
    DECODE_WIDE
} method;

/* Fixed when a loop is compiled, so that each combination becomes a loop of its own. */
typedef struct {
    method method;
    tio_dtype type; /* of the codes */
    int bytes;
} variant;

typedef struct {
    vf squares; /* summed over the scaled values: large or NaN if any of them was */
    vi clipped; /* not zero if a clamp changed something */
} findings;

TIO_INLINE void store_codes(uint8_t *to, const vi *codes, int vectors, variant kind) {
    bool is_signed = tio_is_signed(kind.type);
    if (kind.bytes == 8) {
        int32_t narrow[4 * LANES];
        EACH(v) vi_store(narrow + v * LANES, codes[v]);
        for (int i = 0; i < vectors * LANES; i++) memcpy(to + 8 * i, &(int64_t){narrow[i]}, 8);
    } else if (kind.bytes == 4) {
        EACH(v) vi_store(to + v * VECTOR_BYTES, codes[v]);
    } else if (vectors == 1) {
        vi x = codes[0];
        x = kind.bytes == 1 ? vi_narrow8(x, x, x, x, is_signed) : vi_narrow16(x, x, is_signed);
        memcpy(to, &x, (size_t)(LANES * kind.bytes));
    } else if (kind.bytes == 2) {
        vi_store(to, vi_narrow16(codes[0], codes[1], is_signed));
        vi_store(to + VECTOR_BYTES, vi_narrow16(codes[2], codes[3], is_signed));
    } else {
        vi_store(to, vi_narrow8(codes[0], codes[1], codes[2], codes[3], is_signed));
    }
}

TIO_INLINE void finish_integers(uint8_t *to, vf *x, int vectors, variant kind, const terms *t, const tio_recipe *recipe,
                                findings *found) {
    if (kind.method == GUARDED)
        EACH(v) x[v] = vf_clamp(x[v], vf_splat(-0x1p20f), vf_splat(0x1p20f));
    vf squares = vf_splat(1); /* not 0: subnormal results are slow */
    EACH(v) squares = vf_fma(x[v], x[v], squares);
    found->squares = found->squares + squares;

    vi codes[4];
    round_to_codes(codes, x, vectors, recipe->rounding);
    if (recipe->has_zero_point)
        EACH(v) codes[v] = vi_add(codes[v], ZERO_POINT(v));
    if (kind.method == GUARDED || kind.bytes > 2) {
        vi low = vi_splat((int32_t)tio_max(recipe->code_min, INT32_MIN));
        vi high = vi_splat((int32_t)tio_min(recipe->code_max, INT32_MAX));
        EACH(v) {
            vi clamped = vi_clamp(codes[v], low, high);
            found->clipped = vi_note_change(found->clipped, codes[v], clamped);
            codes[v] = clamped;
        }
    }
    store_codes(to, codes, vectors, kind);
}

TIO_INLINE void finish_wide(uint8_t *to, const vf *x, int vectors, variant kind, const terms *t,
                            const tio_recipe *recipe, findings *found) {
    float values[4 * LANES];
    EACH(v) vf_store(values + v * LANES, x[v]);
    bool clipped = false;
    for (int i = 0; i < vectors * LANES; i++) {
        int64_t zero_point = t->table->wide_zero_point[t->entry + (t->per_lane ? i : 0)];
        if (isnan(values[i]))
            found->squares = vf_splat(NAN);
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
    vf x[4];
    EACH(v) x[v] = vf_load(from + v * VECTOR_BYTES);
    if (kind.method != QUICK && recipe->options.replace_nan)
        EACH(v) x[v] = vf_replace_nan(x[v], vf_splat(recipe->options.nan_value));
    scale(x, vectors, t, recipe, kind.method == QUICK);
    if (kind.method == TO_FLOAT)
        finish_floats(to, x, vectors, kind, t, recipe, found);
    else if (kind.method == WIDE)
        finish_wide(to, x, vectors, kind, t, recipe, found);
    else
        finish_integers(to, x, vectors, kind, t, recipe, found);
}

TIO_INLINE vi load_integers(const uint8_t *from, tio_dtype type) {
    switch (type) {
    case TIO_UINT8: return vi_load_uint8(from);
    case TIO_INT8: return vi_load_int8(from);
    case TIO_UINT16: return vi_load_uint16(from);
    case TIO_INT16: return vi_load_int16(from);
    default: return vi_load(from);
    }
}

TIO_INLINE vf load_floats(const uint8_t *from, tio_dtype type) {
    return type == TIO_FLOAT16 ? vf_load_half(from) : type == TIO_FLOAT32 ? vf_load(from) : vf_load_double(from);
}

/* x = code - zero_point */
TIO_INLINE void load_codes(vf *x, const uint8_t *from, int vectors, variant kind, const terms *t,
                           const tio_recipe *recipe) {
    if (kind.method == DECODE_WIDE) {
        int64_t codes[4 * LANES];
        float values[4 * LANES];
        widen_integers(codes, from, vectors * LANES, kind.type);
        for (int i = 0; i < vectors * LANES; i++)
            values[i] =
                wide_difference(codes[i], t->table->wide_zero_point[t->entry + (t->per_lane ? i : 0)], kind.type);
        EACH(v) x[v] = vf_load(values + v * LANES);
    } else if (tio_is_integer(kind.type)) {
        vi codes[4];
        EACH(v) codes[v] = load_integers(from + v * LANES * kind.bytes, kind.type);
        if (recipe->has_zero_point)
            EACH(v) codes[v] = vi_subtract(codes[v], ZERO_POINT(v));
        EACH(v) x[v] = vf_from_int(codes[v]);
    } else {
        EACH(v) x[v] = load_floats(from + v * LANES * kind.bytes, kind.type);
        if (recipe->has_zero_point)
            EACH(v) x[v] = x[v] - vf_from_int(ZERO_POINT(v));
    }
}

/* Converts the elements of a row from `at` on. */
TIO_INLINE void convert_vectors(uint8_t *to, const uint8_t *from, int64_t at, int vectors, bool stream, variant kind,
                                const terms *t, const tio_recipe *recipe, findings *found) {
    if (kind.method < DECODE) {
        encode_vectors(to + at * kind.bytes, from + at * 4, vectors, kind, t, recipe, found);
        return;
    }
    vf x[4];
    load_codes(x, from + at * kind.bytes, vectors, kind, t, recipe);
    scale(x, vectors, t, recipe, tio_is_integer(kind.type));
    if (stream)
        EACH(v) vf_stream(to + at * 4 + v * VECTOR_BYTES, x[v]);
    else
        EACH(v) vf_store(to + at * 4 + v * VECTOR_BYTES, x[v]);
}

/* A row's ragged ends are covered by vectors that overlap their neighbours. */
TIO_INLINE findings convert_rows(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind,
                                 bool per_lane) {
    findings found = {vf_splat(0), vi_splat(0)};
    terms t = {.table = table, .per_lane = per_lane};
    const int64_t period = table->period, row_step = table->row_step;
    splat_terms(&t, 0);
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        if (per_lane)
            t.entry = 0;
        else if (row_step)
            splat_terms(&t, row);

        int64_t at = 0;
        bool aligned = kind.method >= DECODE && rows.length >= 8 * LANES && (uintptr_t)rows.to % 4 == 0;
        if (aligned && (uintptr_t)rows.to % VECTOR_BYTES) {
            convert_vectors(rows.to, rows.from, 0, 1, false, kind, &t, &recipe, &found);
            at = (int64_t)(-(uintptr_t)rows.to % VECTOR_BYTES / 4);
        }
        int64_t phase = at;
        for (; at + 4 * LANES <= rows.length; at += 4 * LANES) {
            if (per_lane) t.entry = phase;
            convert_vectors(rows.to, rows.from, at, 4, aligned && recipe.stream, kind, &t, &recipe, &found);
            phase += phase + 4 * LANES < period ? 4 * LANES : 4 * LANES - period;
        }
        for (; at < rows.length; at += LANES, phase += LANES) {
            int64_t back = tio_max(at + LANES - rows.length, 0);
            if (per_lane) t.entry = phase < back ? phase - back + period : phase - back;
            convert_vectors(rows.to, rows.from, at - back, 1, aligned && recipe.stream && !back, kind, &t, &recipe,
                            &found);
        }
    }
    return found;
}

#define CONVERT(method, type, bytes)                                                           \
    (table->period ? convert_rows(*rows, *recipe, table, (variant){method, type, bytes}, true) \
                   : convert_rows(*rows, *recipe, table, (variant){method, type, bytes}, false))

static findings encode_quick(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    switch (recipe->to_type) {
    case TIO_UINT8: return CONVERT(QUICK, TIO_UINT8, 1);
    case TIO_INT8: return CONVERT(QUICK, TIO_INT8, 1);
    case TIO_UINT16: return CONVERT(QUICK, TIO_UINT16, 2);
    case TIO_INT16: return CONVERT(QUICK, TIO_INT16, 2);
    case TIO_UINT32:
    case TIO_INT32: return CONVERT(QUICK, TIO_INT32, 4);
    default: return CONVERT(QUICK, TIO_INT64, 8);
    }
}

static findings encode_guarded(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    switch (recipe->to_type) {
    case TIO_UINT8:
    case TIO_INT8: return CONVERT(GUARDED, recipe->to_type, 1);
    case TIO_UINT16:
    case TIO_INT16: return CONVERT(GUARDED, recipe->to_type, 2);
    case TIO_FLOAT16: return CONVERT(TO_FLOAT, TIO_FLOAT16, 2);
    case TIO_FLOAT32: return CONVERT(TO_FLOAT, TIO_FLOAT32, 4);
    default: return CONVERT(WIDE, recipe->to_type, tio_dtype_bytes(recipe->to_type));
    }
}

static bool quick_loop_suits(const tio_recipe *recipe) {
    if (!tio_is_integer(recipe->to_type) || recipe->needs_64_bits) return false;
    return recipe->to_type >= TIO_UINT32 || !(recipe->has_code_range || recipe->options.clip_is_error);
}

static tio_status encode(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table, bool *guarded) {
    findings found;
    *guarded |= !quick_loop_suits(recipe);
    if (!*guarded) {
        found = encode_quick(rows, recipe, table);
        *guarded = !vf_all_below(found.squares, vf_splat(0x1p58f));
    }
    if (*guarded) {
        found = encode_guarded(rows, recipe, table);
        if (!vf_all_below(found.squares, vf_splat(INFINITY))) return TIO_NAN;
    }
    return recipe->options.clip_is_error && vi_any(found.clipped) ? TIO_CLIPPED : TIO_OK;
}

static void decode(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    switch (recipe->from_type) {
    case TIO_UINT8: CONVERT(DECODE, TIO_UINT8, 1); break;
    case TIO_INT8: CONVERT(DECODE, TIO_INT8, 1); break;
    case TIO_UINT16: CONVERT(DECODE, TIO_UINT16, 2); break;
    case TIO_INT16: CONVERT(DECODE, TIO_INT16, 2); break;
    case TIO_UINT32: CONVERT(DECODE_WIDE, TIO_UINT32, 4); break;
    case TIO_INT32: recipe->has_zero_point ? CONVERT(DECODE_WIDE, TIO_INT32, 4) : CONVERT(DECODE, TIO_INT32, 4); break;
    case TIO_UINT64: CONVERT(DECODE_WIDE, TIO_UINT64, 8); break;
    case TIO_INT64: CONVERT(DECODE_WIDE, TIO_INT64, 8); break;
    case TIO_FLOAT16: CONVERT(DECODE, TIO_FLOAT16, 2); break;
    case TIO_FLOAT32: CONVERT(DECODE, TIO_FLOAT32, 4); break;
    case TIO_FLOAT64: CONVERT(DECODE, TIO_FLOAT64, 8); break;
    }
    if (recipe->stream) end_streaming();
}
