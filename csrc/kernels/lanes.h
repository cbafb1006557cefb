/* Conversion and transposition in one loop, where only whole lanes need to change places: narrowing fills each lane
 * with 4 or 2 codes that belong side by side, and shifts take it apart. Each loop's last step overlaps the one before.
 */

enum { PLANE_VECTORS = MOST_VECTORS / 2, PLANE_STEP = PLANE_VECTORS * LANES };

#define BY_LANE(byte) (uint8_t)(((byte) % 4 / kind.bytes * 4 + (byte) / 4) * kind.bytes + (byte) % kind.bytes)

/* Packs `vectors` vectors of each part; lane i of a result has the parts' lanes i. The parts share the terms that `t`
 * holds, or with `by_part` take one entry each, from its entry on. */
TIO_INLINE void fill_lanes(vi *filled, int vectors, const uint8_t *from, int64_t part_pitch, int64_t vector_pitch,
                           terms t, bool by_part, variant kind, const tio_recipe *recipe) {
    const int parts = parts_of_lane(kind);
    const int64_t first = t.entry;
    vf x[4 * 4];
    vi codes[4 * 4], zero_points[4];
    UP_TO(part, parts) {
        if (by_part) hold_terms(&t, first + part, false, recipe, true);
        zero_points[part] = t.zero_point;
        EACH(v) {
            x[v * parts + part] = vf_load(from + v * vector_pitch);
            divide_quickly(&x[v * parts + part], 1, &t, recipe);
            shift_and_scale(&x[v * parts + part], 1, &t, recipe);
        }
        from = tio_walk(from, part_pitch);
    }
    round_to_codes(codes, x, vectors * parts, recipe->rounding, true);
    EACH(v)
        filled[v] = vi_pick_bytes(narrow_groups(codes + v * parts, zero_points, recipe->has_zero_point, kind),
                                  EACH_BYTE(BY_LANE));
}

/* Packs LANES fields of as many points as give each of their planes a vector. Meanwhile it prefetches as many bytes as
 * it reads, from `later` on. */
TIO_INLINE void spread_step(const uint8_t *from, int64_t pitch, uint8_t *to, int64_t plane_pitch, const uint8_t *later,
                            terms t, variant kind, const tio_recipe *recipe) {
    const int parts = parts_of_lane(kind);
    vi x[4], planes[4][GROUPS];
    UP_TO(group, GROUPS) {
        prefetch_bytes(later, group * 4 * parts * VECTOR_BYTES, 4 * parts * VECTOR_BYTES);
        UP_TO(half, 2) {
            fill_lanes(x + 2 * half, 2, from, pitch, parts * pitch, t, false, kind, recipe);
            from = tio_walk(from, 2 * parts * pitch);
        }
        shuffle(x, (network){true, 4, 4, true, GROUPS});
        UP_TO(i, 4) planes[i][group] = x[i];
    }
    UP_TO(i, 4) unzip_groups(planes[i], GROUPS);
    UP_TO(lane, LANES) {
        vi_store(to, planes[lane % 4][lane / 4]);
        to = tio_walk(to, plane_pitch);
    }
}

/* Packs rows of points that have LANES or more fields straight into their planes. */
TIO_INLINE void spread_lanes(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind) {
    const int step = LANES * parts_of_lane(kind);
    const int64_t last = rows.length / rows.fields - step, pitch = rows.fields * 4;
    for (int64_t row = 0; row < rows.count; row++, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
        for (int64_t next = 0; next < last + step; next += step) {
            const uint8_t *from = rows.from + tio_min(next, last) * pitch;
            uint8_t *to = rows.to + tio_min(next, last) * kind.bytes;
            for (int64_t field = 0; field < rows.fields; field += LANES) {
                const int64_t first = tio_min(field, rows.fields - LANES);
                terms t = {.table = table};
                hold_terms(&t, first, true, &recipe, true);
                spread_step(from + first * 4, pitch, to + first * rows.plane_pitch, rows.plane_pitch,
                            tio_walk(rows.from, next * pitch + first * step * 4 + rows.from_ahead), t, kind, &recipe);
            }
        }
    }
}

/* Packs planes straight into gapless points of 1, 2 or 4 lanes. */
TIO_INLINE void merge_lanes(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int lanes) {
    const int parts = parts_of_lane(kind);
    const int64_t last = rows.length - PLANE_STEP;
    for (int64_t next = 0; next < last + PLANE_STEP; next += PLANE_STEP) {
        const uint8_t *from = rows.from + tio_min(next, last) * 4;
        uint8_t *to = rows.to + tio_min(next, last) * lanes * 4;
        vi filled[4][PLANE_VECTORS], x[4];
        UP_TO(lane, lanes) {
            const uint8_t *first = from;
            UP_TO(part, parts) {
                prefetch_bytes(from, rows.from_ahead, PLANE_STEP * 4);
                from = tio_walk(from, rows.from_pitch);
            }
            fill_lanes(filled[lane], PLANE_VECTORS, first, rows.from_pitch, VECTOR_BYTES,
                       (terms){.table = table, .entry = lane * parts}, true, kind, &recipe);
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

/* Unpacks gapless points of 1, 2 or 4 lanes straight into their planes, in a pass for each lane. Written all at once,
 * planes that lie a multiple of 4 KB apart would evict each other. */
TIO_INLINE void peel_lanes(tio_rows rows, tio_recipe recipe, const tio_table *table, variant kind, int lanes) {
    const int parts = parts_of_lane(kind);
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
