/* The quick loop and a transposition in one, so that codes stay in registers. A row's last step overlaps the one
 * before. */

/* Packs rows of points straight into their planes. */
TIO_INLINE void spread_rows(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int fields) {
    const int step = VECTOR_BYTES / kind.bytes, vectors = fields * 4 / kind.bytes;
    const int64_t last = rows.length / fields - step;
    terms t = {.table = table, .per_lane = LANES % fields};
    hold_terms(&t, 0, true, &recipe, true);
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        for (int64_t next = 0; next < last + step; next += step) {
            const uint8_t *from = rows.from + tio_min(next, last) * fields * 4;
            uint8_t *to = rows.to + tio_min(next, last) * kind.bytes;
            vi codes[TIO_MOST_SPREAD], x[TIO_MOST_SPREAD];
            if (rows.from_ahead)
                UP_TO(line, step * fields / 16) tio_prefetch(from, rows.from_ahead + 64 * line);
            UP_TO(block, (vectors + MOST_VECTORS - 1) / MOST_VECTORS) {
                int first = block * MOST_VECTORS;
                t.entry = first % fields * LANES;
                encode_vectors((uint8_t *)codes + first * LANES * kind.bytes, from + first * VECTOR_BYTES,
                               (int)tio_min(vectors - first, MOST_VECTORS), kind, &t, &recipe, &(findings){0});
            }
            UP_TO(i, fields) x[i] = vi_gather_groups(codes, i, fields);
            shuffle(x, (network){true, kind.bytes, fields, true, GROUPS});
            UP_TO(field, fields) vi_store(to + field * rows.plane_pitch, x[field]);
        }
    }
}

/* Packs one row for each field straight into gapless points. */
TIO_INLINE void merge_rows(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int fields) {
    const int step = VECTOR_BYTES / kind.bytes;
    const int64_t last = rows.length - step, row_step = table->row_step;
    terms t = {.table = table};
    for (int64_t next = 0; next < last + step; next += step) {
        const uint8_t *from = rows.from + tio_min(next, last) * 4;
        vi x[16];
        UP_TO(field, fields) {
            hold_terms(&t, row_step ? field : 0, false, &recipe, true);
            if (rows.from_ahead)
                UP_TO(line, (step + 15) / 16) tio_prefetch(from, rows.from_ahead + 64 * line);
            encode_vectors((uint8_t *)&x[field], from, 4 / kind.bytes, kind, &t, &recipe, &(findings){0});
            from = tio_walk(from, rows.from_pitch);
        }
        store_as_points(x, rows.to + tio_min(next, last) * fields * kind.bytes, 0,
                        (network){false, kind.bytes, fields, true, GROUPS});
    }
}
