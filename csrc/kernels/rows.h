/* Rows of float32 to rows of codes, and back. Each row has at least LANES elements.
 *
 * Packing first tries a quick loop, which saturates as it narrows and only notes whether it met NaN, infinity or
 * a value too large for 32-bit lanes. If it did, the rows are packed again by a loop that expects those. */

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

/* Packs a row of points straight into their planes. The last step overlaps the one before. */
TIO_INLINE void spread_row(const tio_rows *row, variant kind, terms *t, const tio_recipe *recipe, findings *found) {
#if GROUPS
    const int fields = kind.fields, step = VECTOR_BYTES / kind.bytes, vectors = fields * 4 / kind.bytes;
    const int64_t last = row->length / fields - step;
    for (int64_t next = 0; next < last + step; next += step) {
        const uint8_t *from = row->from + tio_min(next, last) * fields * 4;
        uint8_t *to = row->to + tio_min(next, last) * kind.bytes;
        vi codes[TIO_MOST_SPREAD], x[TIO_MOST_SPREAD];
        if (row->from_ahead)
            UP_TO(line, step * fields / 16) tio_prefetch(from, row->from_ahead + 64 * line);
        UP_TO(block, (vectors + MOST_VECTORS - 1) / MOST_VECTORS) {
            int first = block * MOST_VECTORS;
            t->entry = fields % 2 ? first % fields * LANES : 0;
            encode_vectors((uint8_t *)codes + first * LANES * kind.bytes, from + first * VECTOR_BYTES,
                           (int)tio_min(vectors - first, MOST_VECTORS), kind, t, recipe, found);
        }
        UP_TO(i, fields) x[i] = vi_gather_groups(codes, i, fields);
        shuffle(x, (network){true, kind.bytes, fields, true, GROUPS});
        UP_TO(field, fields) vi_store(to + field * row->plane_pitch, x[field]);
    }
#else
    (void)row, (void)kind, (void)t, (void)recipe, (void)found;
#endif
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
        if (kind.fields) {
            spread_row(&rows, kind, &t, &recipe, &found);
            continue;
        }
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
    return kind.fields ? TIO_INVALID : convert_rows(rows, r, table, kind, per_lane);
}

/* Entries that repeat within a vector, such as those of four fields, need no loads while packing. */
TIO_INLINE tio_status choose_loop(tio_rows rows, const tio_recipe *recipe, const tio_table *table, variant kind) {
    bool fits_a_vector = kind.method <= GUARDED && table->cycle <= LANES && !(table->cycle & (table->cycle - 1));
    return table->period && !fits_a_vector ? choose_formula(rows, recipe, table, kind, true)
                                           : choose_formula(rows, recipe, table, kind, false);
}

#define CONVERT(method, type, bytes) choose_loop(*rows, recipe, table, (variant){method, type, bytes, 0})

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

#define SPREAD(type, bytes, count)                        \
    if (recipe->to_type == type && rows->fields == count) \
    return choose_formula(*rows, recipe, table, (variant){QUICK, type, bytes, count}, count % 2) == TIO_OK
#define SPREAD_ANY(count)         \
    SPREAD(TIO_UINT8, 1, count);  \
    SPREAD(TIO_INT8, 1, count);   \
    SPREAD(TIO_UINT16, 2, count); \
    SPREAD(TIO_INT16, 2, count)

static bool encode_to_planes(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    if (!GROUPS || !quick_loop_suits(recipe)) return false;
    if (rows->length * (recipe->to_type <= TIO_INT8 ? 1 : 2) < rows->fields * VECTOR_BYTES) return false;
    SPREAD_ANY(3);
    SPREAD_ANY(4);
    SPREAD_ANY(5);
    return false;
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
