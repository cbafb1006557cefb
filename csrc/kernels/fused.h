/* Packing and transposing points of 3 to 5 fields in one loop, so that codes stay in registers. A row's last step
 * overlaps the one before. */

/* Packs rows of points straight into their planes. */
TIO_INLINE void spread_rows(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int fields) {
    const int step = VECTOR_BYTES / kind.bytes, vectors = fields * parts_of_lane(kind);
    const int64_t last = rows.length / fields - step;
    terms t = {.table = table, .per_lane = LANES % fields};
    hold_terms(&t, 0, true, &recipe, true);
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        for (int64_t next = 0; next < last + step; next += step) {
            const uint8_t *from = rows.from + tio_min(next, last) * fields * 4;
            uint8_t *to = rows.to + tio_min(next, last) * kind.bytes;
            vi codes[TIO_FEW_FIELDS], x[TIO_FEW_FIELDS];
            prefetch_bytes(from, rows.from_ahead, step * fields * 4);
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

/* Packs three planes straight into gapless points. */
TIO_INLINE void merge_three(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind) {
    const int step = VECTOR_BYTES / kind.bytes;
    const int64_t last = rows.length - step;
    terms t = {.table = table};
    for (int64_t next = 0; next < last + step; next += step) {
        const uint8_t *from = rows.from + tio_min(next, last) * 4;
        vi x[3];
        UP_TO(field, 3) {
            hold_terms(&t, field, false, &recipe, true);
            prefetch_bytes(from, rows.from_ahead, step * 4);
            encode_vectors((uint8_t *)&x[field], from, parts_of_lane(kind), kind, &t, &recipe, &(findings){0});
            from = tio_walk(from, rows.from_pitch);
        }
        store_as_points(x, rows.to + tio_min(next, last) * 3 * kind.bytes, 0,
                        (network){false, kind.bytes, 3, true, GROUPS});
    }
}
