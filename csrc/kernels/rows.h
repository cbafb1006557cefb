/* The loops over rows of float32 or of codes. Each row has at least LANES elements. */

TIO_INLINE int from_bytes(variant kind) { return kind.method < DECODE ? 4 : kind.bytes; }
TIO_INLINE int to_bytes(variant kind) { return kind.method < DECODE ? kind.bytes : 4; }

TIO_INLINE bool reads_floats(variant kind) { return kind.method < DECODE || !tio_is_integer(kind.type); }

/* Not skipped at a distance of 0: on Zen 5 that too is faster than leaving the lines to the loads. */
TIO_INLINE void prefetch_bytes(const uint8_t *from, int64_t ahead, int bytes) {
    const uint8_t *later = tio_walk(from, ahead);
    UP_TO(line, (bytes + TIO_LINE - 1) / TIO_LINE) tio_prefetch(later, TIO_LINE * line);
}

/* The place that a row has reached. */
typedef struct {
    const uint8_t *from;
    uint8_t *to;
} cursor;

/* Moves by at most a block, either way. */
TIO_INLINE void advance(cursor *at, int64_t elements, variant kind, terms *t) {
    at->from = tio_walk(at->from, elements * from_bytes(kind));
    at->to = tio_walk(at->to, elements * to_bytes(kind));
    if (!t->per_lane) return;
    t->entry += elements;
    if (elements < 0 ? t->entry < 0 : t->entry >= t->period) t->entry += elements < 0 ? t->period : -t->period;
}

TIO_INLINE void convert_step(cursor *at, const tio_rows *rows, int vectors, bool stream, variant kind, terms *t,
                             const tio_recipe *recipe, findings *found) {
    if (reads_floats(kind)) prefetch_bytes(at->from, rows->from_ahead, vectors * LANES * from_bytes(kind));
    /* A CPU that streams by itself would then fetch lines that it can write whole. */
    if (STREAMS && kind.method == DECODE && rows->to_ahead)
        prefetch_bytes(at->to, rows->to_ahead, vectors * VECTOR_BYTES);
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
    const bool row_entries = !per_lane && table->row_step;
    const bool common = kind.bytes <= 2 && kind.method != GUARDED; /* worth the code for a third size of step */

    /* Floats are stored on their vectors' boundaries where the rows are long enough to gain. */
    const uintptr_t skew = (uintptr_t)rows.to | (uintptr_t)rows.to_pitch;
    const bool aligned = kind.method == DECODE && rows.length >= 2 * BLOCK && skew % 4 == 0;
    const bool stream = aligned && recipe.stream, shifted = aligned && skew % VECTOR_BYTES;
    hold_terms(&t, 0, table->period, &recipe, kind.method == QUICK);
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        if (row_entries) hold_terms(&t, row, false, &recipe, kind.method == QUICK);
        cursor at = {rows.from, rows.to};
        int64_t left = tio_hide(rows.length);
        if (per_lane) t.entry = 0;
        if (shifted) {
            int64_t head = (int64_t)(-(uintptr_t)rows.to % VECTOR_BYTES / 4);
            convert_edge(at, 0, head, stream, kind, &t, &recipe, &found);
            advance(&at, head, kind, &t);
            left -= head;
        }
        if (stream && left % LANES) tio_prefetch(at.to, left * 4 - 1);
        for (; left >= BLOCK; left -= BLOCK) convert_step(&at, &rows, MOST_VECTORS, stream, kind, &t, &recipe, &found);
        if (common) {
            TIO_KEEP_ROLLED
            for (; left >= 2 * LANES; left -= 2 * LANES) convert_step(&at, &rows, 2, stream, kind, &t, &recipe, &found);
        }
        TIO_KEEP_ROLLED
        for (; left >= LANES; left -= LANES) convert_step(&at, &rows, 1, stream, kind, &t, &recipe, &found);
        if (left > 0) {
            advance(&at, left - LANES, kind, &t);
            convert_edge(at, LANES - left, left, stream, kind, &t, &recipe, &found);
        }
    }
    return judge(&found, kind, &recipe);
}
