/* Conversion and transposition in one loop, so that codes stay in registers. A row's last step overlaps the one before.
 * Where each row is a field's plane, row r takes entry r. */

/* A step along a plane, where the codes of each point fill 1, 2 or 4 lanes. */
enum { PLANE_VECTORS = MOST_VECTORS / 2, PLANE_STEP = PLANE_VECTORS * LANES };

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
            encode_vectors((uint8_t *)&x[field], from, 4 / kind.bytes, kind, &t, &recipe, &(findings){0});
            from = tio_walk(from, rows.from_pitch);
        }
        store_as_points(x, rows.to + tio_min(next, last) * 3 * kind.bytes, 0,
                        (network){false, kind.bytes, 3, true, GROUPS});
    }
}

/* Packs a step of 4 or 2 planes, from the one with entry `first` on, into one lane for each point. */
TIO_INLINE void fill_lanes(vi *filled, const uint8_t *from, const tio_rows *rows, int first, variant kind,
                           const tio_table *table, const tio_recipe *recipe) {
#define BY_POINT(byte) \
    (uint8_t)((byte) % 4 / kind.bytes * 4 * kind.bytes + (byte) / 4 * kind.bytes + (byte) % kind.bytes)
    const int parts = 4 / kind.bytes;
    vf x[PLANE_VECTORS * 4];
    vi codes[PLANE_VECTORS * 4], zero_points[4];
    UP_TO(part, parts) {
        terms t = {.table = table};
        hold_terms(&t, first + part, false, recipe, true);
        zero_points[part] = t.zero_point;
        prefetch_bytes(from, rows->from_ahead, PLANE_STEP * 4);
        UP_TO(v, PLANE_VECTORS) {
            x[v * parts + part] = vf_load(from + v * VECTOR_BYTES);
            divide_quickly(&x[v * parts + part], 1, &t, recipe);
            shift_and_scale(&x[v * parts + part], 1, &t, recipe);
        }
        from = tio_walk(from, rows->from_pitch);
    }
    round_to_codes(codes, x, PLANE_VECTORS * parts, recipe->rounding, true);
    UP_TO(v, PLANE_VECTORS)
        filled[v] = vi_pick_bytes(narrow_groups(codes + v * parts, zero_points, recipe->has_zero_point, kind),
                                  EACH_BYTE(BY_POINT));
}

/* Packs planes straight into gapless points of so many lanes. Only whole lanes change places. */
TIO_INLINE void merge_lanes(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int lanes) {
    const int parts = 4 / kind.bytes;
    const int64_t last = rows.length - PLANE_STEP;
    for (int64_t next = 0; next < last + PLANE_STEP; next += PLANE_STEP) {
        const uint8_t *from = rows.from + tio_min(next, last) * 4;
        uint8_t *to = rows.to + tio_min(next, last) * lanes * 4;
        vi filled[4][PLANE_VECTORS], x[4];
        UP_TO(lane, lanes) {
            fill_lanes(filled[lane], from, &rows, lane * parts, kind, table, &recipe);
            from = tio_walk(from, parts * rows.from_pitch);
        }
        UP_TO(v, PLANE_VECTORS) {
            UP_TO(lane, lanes) x[lane] = filled[lane][v];
            if (lanes == 1)
                vi_store(to + v * VECTOR_BYTES, x[0]);
            else
                store_as_points(x, to + v * lanes * VECTOR_BYTES, 0, (network){false, 4, lanes, true, GROUPS});
        }
    }
}

/* One lane of each of LANES gapless points. */
TIO_INLINE vi load_lane(const uint8_t *points, int lane, int lanes) {
    vi x[4];
    UP_TO(i, lanes) x[i] = vi_load(points + i * VECTOR_BYTES);
    UP_TO(round, lanes / 2)
        UP_TO(i, lanes >> (round + 1)) x[i] = vi_unzip_lanes(x[2 * i], x[2 * i + 1], lane >> round & 1);
    return vi_order(x[0], lanes);
}

/* Unpacks gapless points of so many lanes straight into their planes, in a pass for each lane. Written all at once,
 * planes that lie a multiple of 4 KB apart would evict each other. */
TIO_INLINE void peel_lanes(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int lanes) {
    const int parts = 4 / kind.bytes;
    const int64_t last = rows.length - PLANE_STEP;
    UP_TO(lane, lanes) {
        terms t[4];
        UP_TO(part, parts) {
            t[part] = (terms){.table = table};
            hold_terms(&t[part], lane * parts + part, false, &recipe, false);
        }
        for (int64_t next = 0; next < last + PLANE_STEP; next += PLANE_STEP) {
            const uint8_t *from = rows.from + tio_min(next, last) * lanes * 4;
            uint8_t *to = rows.to + tio_min(next, last) * 4;
            vi filled[PLANE_VECTORS], codes[PLANE_VECTORS];
            vf x[PLANE_VECTORS];
            UP_TO(v, PLANE_VECTORS) filled[v] = load_lane(from + v * lanes * VECTOR_BYTES, lane, lanes);
            UP_TO(part, parts) {
                UP_TO(v, PLANE_VECTORS) codes[v] = vi_lane_part(filled[v], part, kind.bytes, tio_is_signed(kind.type));
                short_difference(x, codes, PLANE_VECTORS, &t[part], &recipe);
                store_values(to, x, PLANE_VECTORS, false, kind, &t[part], &recipe);
                to = tio_walk(to, rows.to_pitch);
            }
        }
        rows.to = tio_walk(rows.to, parts * rows.to_pitch);
    }
}
