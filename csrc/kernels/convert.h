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

/* Stores 8- or 16-bit codes. Too few vectors to fill one are repeated. */
TIO_INLINE void store_narrow(uint8_t *to, const vi *codes, int vectors, variant kind, const terms *t, bool add) {
    int merged = 4 / kind.bytes;
    bool is_signed = tio_is_signed(kind.type);
    EACH(v) {
        if (v % merged) continue;
        vi x[4], zero_points[4], narrow;
        UP_TO(i, merged) x[i] = codes[(v + i) % vectors];
        if (add) {
            UP_TO(i, merged) zero_points[i] = ZERO_POINT((v + i) % vectors);
            narrow = kind.bytes == 1 ? vi_narrow8(x, zero_points, is_signed) : vi_narrow16(x, zero_points, is_signed);
        } else {
            narrow = kind.bytes == 1 ? vi_narrow8(x, NULL, is_signed) : vi_narrow16(x, NULL, is_signed);
        }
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
    bool clamps = kind.method == GUARDED || kind.bytes > 2;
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

TIO_INLINE void convert_vectors(uint8_t *to, const uint8_t *from, int vectors, bool stream, variant kind,
                                const terms *t, const tio_recipe *recipe, findings *found) {
    if (kind.method < DECODE) {
        encode_vectors(to, from, vectors, kind, t, recipe, found);
        return;
    }
    vf x[MOST_VECTORS];
    load_codes(x, from, vectors, kind, t, recipe);
    divide(x, vectors, t, recipe, tio_is_integer(kind.type));
    shift_and_scale(x, vectors, t, recipe);
    if (stream)
        EACH(v) vf_stream(to + v * VECTOR_BYTES, x[v]);
    else
        EACH(v) vf_store(to + v * VECTOR_BYTES, x[v]);
}

TIO_INLINE int from_bytes(variant kind) { return kind.method < DECODE ? 4 : kind.bytes; }
TIO_INLINE int to_bytes(variant kind) { return kind.method < DECODE ? kind.bytes : 4; }

/* The place that a row has reached. */
typedef struct {
    const uint8_t *from;
    uint8_t *to;
} cursor;

/* Moves by at most a block, either way. */
TIO_INLINE void advance(cursor *at, int64_t elements, variant kind, terms *t) {
    at->from += elements * from_bytes(kind);
    at->to += elements * to_bytes(kind);
    if (!t->per_lane) return;
    t->entry += elements;
    if (elements < 0 ? t->entry < 0 : t->entry >= t->period) t->entry += elements < 0 ? t->period : -t->period;
}

TIO_INLINE void convert_step(cursor *at, const tio_rows *rows, int vectors, bool stream, variant kind, terms *t,
                             const tio_recipe *recipe, findings *found) {
    if (rows->from_ahead | rows->to_ahead) {
        for (int line = 0; line < vectors * LANES * from_bytes(kind); line += 64)
            tio_prefetch(at->from, rows->from_ahead + line);
        for (int line = 0; rows->to_ahead && line < vectors * LANES * to_bytes(kind); line += 64)
            tio_prefetch(at->to, rows->to_ahead + line);
    }
    convert_vectors(at->to, at->from, vectors, stream, kind, t, recipe, found);
    advance(at, vectors * LANES, kind, t);
}

/* Converts a vector that overlaps its neighbour, for the sake of `count` lanes from `first` on. Streamed lines must
 * be left alone: a plain store would fetch them. */
TIO_INLINE void convert_edge(cursor at, int64_t first, int64_t count, bool stream, variant kind, const terms *t,
                             const tio_recipe *recipe, findings *found) {
    uint8_t floats[VECTOR_BYTES];
    convert_vectors(stream ? floats : at.to, at.from, 1, false, kind, t, recipe, found);
    if (stream) memcpy(at.to + 4 * first, floats + 4 * first, (size_t)(4 * count));
}

TIO_INLINE tio_status convert_rows(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind,
                                   bool per_lane) {
    findings found = {{vf_splat(1), vf_splat(1)}, false, vi_splat(0)}; /* not 0, since subnormal sums are slow */
    terms t = {.table = table, .period = table->period, .per_lane = per_lane};
    const bool row_entries = !per_lane && table->row_step, decodes = kind.method >= DECODE;

    /* Floats are stored on their vectors' boundaries where the rows are long enough to gain. */
    const uintptr_t skew = (uintptr_t)rows.to | (uintptr_t)rows.to_pitch;
    const bool aligned = decodes && rows.length >= 2 * BLOCK && skew % 4 == 0;
    const bool stream = aligned && recipe.stream, shifted = aligned && skew % VECTOR_BYTES;
    hold_terms(&t, 0, table->period, &recipe, kind.method == QUICK);
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        if (row_entries) hold_terms(&t, row, false, &recipe, kind.method == QUICK);
        cursor at = {rows.from, rows.to};
        int64_t left = rows.length;
        if (per_lane) t.entry = 0;
        if (shifted) {
            int64_t head = (int64_t)(-(uintptr_t)rows.to % VECTOR_BYTES / 4);
            convert_edge(at, 0, head, stream, kind, &t, &recipe, &found);
            advance(&at, head, kind, &t);
            left -= head;
        }
        if (stream && left % LANES) tio_prefetch(at.to, left * 4 - 1);
        for (; left >= BLOCK; left -= BLOCK) convert_step(&at, &rows, MOST_VECTORS, stream, kind, &t, &recipe, &found);
        for (; left >= 2 * LANES; left -= 2 * LANES) convert_step(&at, &rows, 2, stream, kind, &t, &recipe, &found);
        if (left >= LANES) convert_step(&at, &rows, 1, stream, kind, &t, &recipe, &found);
        if (left %= LANES) {
            advance(&at, left - LANES, kind, &t);
            convert_edge(at, LANES - left, left, stream, kind, &t, &recipe, &found);
        }
    }
    return judge(&found, kind, &recipe);
}

/* The common formulas have so little arithmetic that testing the recipe's flags would take a third of their time.
 * They get loops in which the flags are constants. */
TIO_INLINE tio_status choose_formula(tio_rows rows, const tio_recipe *recipe, const tio_table *table, variant kind,
                                     bool per_lane) {
#define WITH(...) convert_rows(rows, (tio_recipe){__VA_ARGS__}, table, kind, per_lane)
    const tio_recipe r = *recipe;
    const bool narrow = kind.type <= TIO_INT16, split = r.division == TIO_BY_SPLIT && HAS_FMA;
    if (kind.method == QUICK && narrow && split) {
        if (!r.has_bias && !r.has_factor && r.rounding == TIO_HALF_EVEN && !r.has_zero_point)
            return WITH(.division = TIO_BY_SPLIT);
        if (!r.has_bias && !r.has_factor)
            return WITH(.division = TIO_BY_SPLIT, .rounding = r.rounding, .has_zero_point = r.has_zero_point);
        if (r.rounding == TIO_HALF_AWAY)
            return WITH(.division = TIO_BY_SPLIT, .has_bias = true, .has_factor = true, .rounding = TIO_HALF_AWAY,
                        .has_zero_point = r.has_zero_point);
    }
    if (kind.method == DECODE && narrow && !r.has_bias && !r.stream) {
        if (r.has_factor && !r.has_divisor) return WITH(.has_factor = true, .has_zero_point = r.has_zero_point);
        if (r.has_divisor && !r.has_factor && split)
            return WITH(.has_divisor = true, .division = TIO_BY_SPLIT, .has_zero_point = r.has_zero_point);
    }
    return convert_rows(rows, r, table, kind, per_lane);
}

/* Entries that repeat within a vector, such as those of four fields, need no loads while packing. */
TIO_INLINE tio_status choose_loop(tio_rows rows, const tio_recipe *recipe, const tio_table *table, variant kind) {
    bool fits_a_vector = kind.method <= GUARDED && table->cycle <= LANES && !(table->cycle & (table->cycle - 1));
    return table->period && !fits_a_vector ? choose_formula(rows, recipe, table, kind, true)
                                           : choose_formula(rows, recipe, table, kind, false);
}

#define CONVERT(method, type, bytes) choose_loop(*rows, recipe, table, (variant){method, type, bytes})

static tio_status encode_quick(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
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

static tio_status encode_guarded(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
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
    if (!*guarded && quick_loop_suits(recipe)) {
        tio_status status = encode_quick(rows, recipe, table);
        if (status != TIO_NAN) return status;
    }
    *guarded = true;
    return encode_guarded(rows, recipe, table);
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
}
