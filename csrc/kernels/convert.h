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
    watch rounded[2]; /* two, so that neither is the longest chain of dependent operations */
    bool nan;         /* where nothing is rounded in vectors */
    vi clipped;       /* not zero if a clamp changed something */
} findings;

TIO_INLINE bool all_rounded(const findings *found) {
    return !found->nan && watch_passed(found->rounded[0]) && watch_passed(found->rounded[1]);
}

TIO_INLINE void store_codes(uint8_t *to, const vi *codes, int vectors, variant kind) {
    bool is_signed = tio_is_signed(kind.type);
    if (kind.bytes == 8) {
        int32_t narrow[BLOCK];
        EACH(v) vi_store(narrow + v * LANES, codes[v]);
        for (int i = 0; i < vectors * LANES; i++) memcpy(to + 8 * i, &(int64_t){narrow[i]}, 8);
    } else if (kind.bytes == 4) {
        EACH(v) vi_store(to + v * VECTOR_BYTES, codes[v]);
    } else if (vectors == 1) {
        vi x = codes[0];
        x = kind.bytes == 1 ? vi_narrow8(x, x, x, x, is_signed) : vi_narrow16(x, x, is_signed);
        memcpy(to, &x, (size_t)(LANES * kind.bytes));
    } else if (kind.bytes == 2) {
        EACH(v)
            if (v % 2 == 0) vi_store(to + v / 2 * VECTOR_BYTES, vi_narrow16(codes[v], codes[v + 1], is_signed));
    } else {
        EACH(v)
            if (v % 4 == 0)
                vi_store(to + v / 4 * VECTOR_BYTES,
                         vi_narrow8(codes[v], codes[v + 1], codes[v + 2], codes[v + 3], is_signed));
    }
}

TIO_INLINE void finish_integers(uint8_t *to, vf *x, int vectors, variant kind, const terms *t, const tio_recipe *recipe,
                                findings *found) {
    if (kind.method == GUARDED)
        EACH(v) x[v] = vf_clamp(x[v], vf_splat(-0x1p20f), vf_splat(0x1p20f));
    vi codes[MOST_VECTORS];
    round_to_codes(codes, x, vectors, recipe->rounding);
    EACH(v) watch_rounding(&found->rounded[v % 2], x[v], codes[v]);
    if (recipe->has_zero_point)
        EACH(v) codes[v] = vi_add_watched(&found->rounded[v % 2], codes[v], ZERO_POINT(v));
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
    } else if (tio_is_integer(kind.type)) {
        vi codes[MOST_VECTORS];
        EACH(v)
            codes[v] = kind.bytes == 4 ? vi_load(from + v * VECTOR_BYTES)
                                       : vi_load_part(from, v, vectors, kind.bytes, tio_is_signed(kind.type));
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
    vf x[MOST_VECTORS];
    load_codes(x, from + at * kind.bytes, vectors, kind, t, recipe);
    divide(x, vectors, t, recipe, tio_is_integer(kind.type));
    shift_and_scale(x, vectors, t, recipe);
    if (stream)
        EACH(v) vf_stream(to + at * 4 + v * VECTOR_BYTES, x[v]);
    else
        EACH(v) vf_store(to + at * 4 + v * VECTOR_BYTES, x[v]);
}

TIO_INLINE void prefetch_block(const tio_rows *row, int64_t at, variant kind) {
    int from_bytes = kind.method < DECODE ? 4 : kind.bytes, to_bytes = kind.method < DECODE ? kind.bytes : 4;
    for (int line = 0; row->from_ahead && line < BLOCK * from_bytes; line += 64)
        tio_prefetch(row->from, at * from_bytes + line + row->from_ahead);
    for (int line = 0; row->to_ahead && line < BLOCK * to_bytes; line += 64)
        tio_prefetch(row->to, at * to_bytes + line + row->to_ahead);
}

/* Converts a row from `at` on, so many vectors a step, while more than `leave` elements remain; returns where it
 * stopped. A step that would pass the row's end is moved back to overlap the one before. */
TIO_INLINE int64_t convert_steps(const tio_rows *row, int64_t at, int64_t leave, int vectors, bool stream, variant kind,
                                 terms *t, const tio_recipe *recipe, findings *found) {
    int64_t step = vectors * LANES, last = row->length - step, period = t->period;
    for (; at < row->length - leave; at += step) {
        int64_t first = tio_min(at, last);
        if (t->per_lane) {
            t->entry = t->phase - (at - first);
            t->entry += t->entry < 0 ? period : 0;
            t->phase += t->phase + step < period ? step : step - period;
        }
        if (vectors == MOST_VECTORS && (row->from_ahead | row->to_ahead)) prefetch_block(row, first, kind);
        convert_vectors(row->to, row->from, first, vectors, stream && at <= last, kind, t, recipe, found);
    }
    return at;
}

TIO_INLINE findings convert_rows(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind,
                                 bool per_lane) {
    findings found = {{watch_start(), watch_start()}, false, vi_splat(0)};
    terms t = {.table = table, .period = table->period, .per_lane = per_lane};
    const bool row_entries = !per_lane && table->row_step, decodes = kind.method >= DECODE;
    const int64_t after_blocks = rows.length < BLOCK ? rows.length : decodes ? BLOCK / 2 : BLOCK / 4;

    /* Floats are stored on their vectors' boundaries where the rows are long enough to gain. */
    const uintptr_t skew = (uintptr_t)rows.to | (uintptr_t)rows.to_pitch;
    const bool aligned = decodes && rows.length >= 2 * BLOCK && skew % 4 == 0;
    const bool stream = aligned && recipe.stream, shifted = aligned && skew % VECTOR_BYTES;
    hold_terms(&t, 0, table->period, &recipe, kind.method == QUICK);
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        if (row_entries) hold_terms(&t, row, false, &recipe, kind.method == QUICK);
        int64_t at = t.phase = 0;
        if (shifted) {
            convert_steps(&rows, 0, rows.length - 1, 1, false, kind, &t, &recipe, &found);
            at = t.phase = (int64_t)(-(uintptr_t)rows.to % VECTOR_BYTES / 4);
        }
        at = convert_steps(&rows, at, after_blocks, MOST_VECTORS, stream, kind, &t, &recipe, &found);
        convert_steps(&rows, at, 0, 1, false, kind, &t, &recipe, &found);
    }
    return found;
}

/* Entries that repeat within a vector, such as those of four fields, need no loads while packing.
 * The commonest unpacking has so little arithmetic that testing flags would take a quarter of its time in the cache.
 * It gets a loop in which they are constants. */
TIO_INLINE findings choose_loop(tio_rows rows, const tio_recipe *recipe, const tio_table *table, variant kind) {
    bool fits_a_vector = kind.method <= GUARDED && table->cycle <= LANES && LANES % (int)table->cycle == 0;
    if (table->period && !fits_a_vector) return convert_rows(rows, *recipe, table, kind, true);
    bool only_factor = recipe->has_factor && !recipe->has_divisor && !recipe->has_bias;
    bool cached = !(rows.from_ahead | rows.to_ahead) && !recipe->stream;
    if (kind.method == DECODE && kind.type <= TIO_INT16 && only_factor && cached) {
        rows.from_ahead = rows.to_ahead = 0;
        tio_recipe scaling = {.has_factor = true, .has_zero_point = recipe->has_zero_point};
        return convert_rows(rows, scaling, table, kind, false);
    }
    return convert_rows(rows, *recipe, table, kind, false);
}

#define CONVERT(method, type, bytes) choose_loop(*rows, recipe, table, (variant){method, type, bytes})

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
    if (!tio_is_integer(recipe->to_type) || recipe->needs_64_bits || recipe->division == TIO_BY_DIVIDE) return false;
    return recipe->to_type >= TIO_UINT32 || !(recipe->has_code_range || recipe->options.clip_is_error);
}

static tio_status encode(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table, bool *guarded) {
    findings found;
    *guarded |= !quick_loop_suits(recipe);
    if (!*guarded) {
        found = encode_quick(rows, recipe, table);
        *guarded = !all_rounded(&found);
    }
    if (*guarded) {
        found = encode_guarded(rows, recipe, table);
        if (!all_rounded(&found)) return TIO_NAN;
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
