/* Transposition in registers, between points (the fields of each side by side) and planes (one per field).
 * Each 16-byte group of the vectors does this for points of its own. */

/* Fixed when a loop is compiled. */
typedef struct {
    bool to_planes;
    int bytes;
    int slots;    /* elements that are taken of each point */
    bool gapless; /* the points lie `slots` apart; otherwise at any pitch, and 16 bytes of each are taken at a time */
    int groups;   /* GROUPS, or 1 where there are few points */
} network;

typedef struct {
    int64_t point_pitch, plane_pitch;
    int64_t fields; /* that have a plane */
    int64_t planes_ahead;
    vi pad; /* fills the slots past `fields` when points are written */
} sheet;

TIO_INLINE int points_per_group(network n) { return 16 >> n.bytes / 2; }

/* For 2^k slots. Zipping the first half of m elements with the second moves the one at position p to 2p mod (m - 1).
 * So j rounds of zips turn 2^j rows into columns. */
TIO_INLINE void zip_rounds(vi *x, network n) {
    UP_TO(round, 4) {
        if (1 << round >= (n.to_planes ? points_per_group(n) : n.slots)) break;
        vi y[16];
        UP_TO(i, n.slots) y[i] = vi_zip(x[i / 2], x[i / 2 + n.slots / 2], i % 2, n.bytes);
        UP_TO(i, n.slots) x[i] = y[i];
    }
}

/* The same backwards, with whole groups for elements: group g of every vector comes before any group g + 1. */
TIO_INLINE void unzip_groups(vi *x, int count) {
    UP_TO(round, GROUPS / 2) {
        vi y[16];
        UP_TO(i, count) y[i] = vi_unzip_groups(x[2 * i % count], x[2 * i % count + 1], 2 * i >= count);
        UP_TO(i, count) x[i] = y[i];
    }
}

#define TWO_BYTES(f, first) ((uint64_t)(f(first)) | (uint64_t)(f(first + 1)) << 8)
#define EIGHT_BYTES(f, first)                                                              \
    (TWO_BYTES(f, first) | TWO_BYTES(f, first + 2) << 16 | TWO_BYTES(f, first + 4) << 32 | \
     TWO_BYTES(f, first + 6) << 48)
#define EACH_BYTE(f) vi_every_group(EIGHT_BYTES(f, 0), EIGHT_BYTES(f, 8))

/* Where in its vector a byte of a plane lies among the points, or the reverse. */
TIO_INLINE uint8_t crossing_byte(int byte, int field, network n) {
    int lanes = points_per_group(n), lane = byte / n.bytes;
    int inverse = n.slots * n.slots * n.slots; /* modulo 16 */
    int other = n.to_planes ? lane * n.slots + field : (lane + 16 - field) * inverse;
    return (uint8_t)(other % lanes * n.bytes + byte % n.bytes);
}

/* For an odd number of slots. Across the vectors of points, each lane then holds each field once, so a field is
 * collected by selecting, and only needs putting in order. */
TIO_INLINE void select_and_order(vi *x, network n) {
#define ORDER(byte) crossing_byte(byte, i, n)
#define TAKEN(byte) ((n.to_planes ? j : i) * 16 + byte) / n.bytes % n.slots == (n.to_planes ? i : j) ? 0xFF : 0
    vi y[16];
    if (!n.to_planes)
        UP_TO(i, n.slots) x[i] = vi_pick_bytes(x[i], EACH_BYTE(ORDER));
    UP_TO(i, n.slots) {
        y[i] = x[0];
        UP_TO(j, n.slots)
            if (j) y[i] = vi_select(EACH_BYTE(TAKEN), x[j], y[i]);
    }
    UP_TO(i, n.slots) x[i] = n.to_planes ? vi_pick_bytes(y[i], EACH_BYTE(ORDER)) : y[i];
}

TIO_INLINE void shuffle(vi *x, network n) { n.slots % 2 ? select_and_order(x, n) : zip_rounds(x, n); }

TIO_INLINE void prefetch_planes(const sheet *s, const uint8_t *planes, network n) {
    for (int field = 0; s->planes_ahead && field < tio_min(n.slots, s->fields); field++)
        tio_prefetch(planes, field * s->plane_pitch + s->planes_ahead);
}

TIO_INLINE void step_to_planes(const sheet *s, const uint8_t *points, uint8_t *planes, network n) {
    vi x[16];
    prefetch_planes(s, planes, n);
    UP_TO(i, n.slots) {
        x[i] = vi_load_groups(points, n.groups == 1 ? 0 : n.slots * (n.gapless ? 16 : s->point_pitch));
        points = n.gapless ? points + 16 : tio_walk(points, s->point_pitch);
    }
    shuffle(x, n);
    UP_TO(field, n.slots) {
        if (field >= s->fields) break;
        n.groups > 1 ? vi_store(planes, x[field]) : vi_store_group(planes, x[field], 0);
        planes = tio_walk(planes, s->plane_pitch);
    }
}

TIO_INLINE void store_as_points(vi *x, uint8_t *points, int64_t pitch, network n) {
    shuffle(x, n);
    if (n.gapless && n.groups > 1 && n.slots % 2 == 0) {
        unzip_groups(x, n.slots);
        UP_TO(i, n.slots) vi_store(points + i * VECTOR_BYTES, x[i]);
        return;
    }
    /* In rising order, so that 16 bytes that run past their point are overwritten by the next one. */
    UP_TO(group, n.groups)
        UP_TO(i, n.slots) {
            vi_store_group(points, x[i], group);
            points = n.gapless ? points + 16 : tio_walk(points, pitch);
        }
}

TIO_INLINE void step_to_points(const sheet *s, const uint8_t *planes, uint8_t *points, network n) {
    vi x[16];
    prefetch_planes(s, planes, n);
    UP_TO(field, n.slots) {
        x[field] = field >= s->fields ? s->pad : n.groups > 1 ? vi_load(planes) : vi_load_groups(planes, 0);
        planes = tio_walk(planes, s->plane_pitch);
    }
    store_as_points(x, points, s->point_pitch, n);
}

static void copy_after_points(const tio_block *block, const uint8_t *from, uint8_t *to, bool to_planes) {
    tio_block rest = *block;
    tio_loop *points = to_planes ? &rest.along : &rest.across;
    points->count -= block->transposed;
    copy_elements(&rest, from + block->transposed * points->stride[TIO_FROM],
                  to + block->transposed * points->stride[TIO_TO]);
}

/* The last step in each direction overlaps the one before. */
TIO_INLINE void transpose(const tio_block *block, const uint8_t *from, uint8_t *to, network n) {
    const tio_loop points = n.to_planes ? block->along : block->across,
                   fields = n.to_planes ? block->across : block->along, outer = block->outer;
    const int points_track = n.to_planes ? TIO_FROM : TIO_TO, planes_track = !points_track;
    const uint32_t pad = (uint32_t)block->room.pad_bits;
    const sheet s = {.point_pitch = n.gapless ? n.slots * n.bytes : points.stride[points_track],
                     .plane_pitch = fields.stride[planes_track],
                     .fields = fields.count,
                     .planes_ahead = block->ahead[planes_track],
                     .pad = vi_splat((int32_t)(n.bytes == 1   ? (pad & 0xFF) * 0x01010101
                                               : n.bytes == 2 ? (pad & 0xFFFF) * 0x00010001
                                                              : pad))};
    const int64_t step = n.groups * points_per_group(n), last_point = block->transposed - step;
    const int64_t last_field = n.gapless ? 0 : tio_max(s.fields - n.slots, 0);
    const int64_t point_steps = tio_ceil_div(block->transposed, step),
                  field_steps = tio_ceil_div(last_field, n.slots) + 1;
    /* Fields go first, so that a point's cache line is used up, unless writing few planes at a time counts for more. */
    const bool fields_first = !n.gapless && !tio_crowded(s.plane_pitch) && !(n.to_planes && s.planes_ahead);
    for (int64_t k = 0; k < outer.count; k++) {
        for (int64_t j = 0; j < (fields_first ? point_steps : field_steps); j++) {
            for (int64_t i = 0; i < (fields_first ? field_steps : point_steps); i++) {
                int64_t field = tio_min((fields_first ? i : j) * n.slots, last_field);
                int64_t point = tio_min((fields_first ? j : i) * step, last_point);
                int64_t in_points = k * outer.stride[points_track] + point * s.point_pitch + field * n.bytes;
                int64_t in_planes = k * outer.stride[planes_track] + field * s.plane_pitch + point * n.bytes;
                if (n.to_planes)
                    step_to_planes(&s, from + in_points, to + in_planes, n);
                else
                    step_to_points(&s, from + in_planes, to + in_points, n);
            }
        }
    }
    if (last_point + step < points.count) copy_after_points(block, from, to, n.to_planes);
}

/* Bytes, slots, gapless. */
/* clang-format off */
#define NETWORKS(N) \
    N(1, 2, 1) N(1, 3, 1) N(1, 4, 1) N(1, 5, 1) N(1, 8, 1) N(1, 16, 1) N(1, 16, 0) \
    N(2, 2, 1) N(2, 3, 1) N(2, 4, 1) N(2, 5, 1) N(2, 8, 1) N(2, 8, 0) \
    N(4, 2, 1) N(4, 3, 1) N(4, 4, 1) N(4, 4, 0)
/* clang-format on */

#define DEFINE(name, to_planes, groups, bytes, slots, gapless)                                                   \
    static void name##_##bytes##_##slots##_##gapless(const tio_block *block, const uint8_t *from, uint8_t *to) { \
        if (block->transposed >= groups * 16 / bytes)                                                            \
            transpose(block, from, to, (network){to_planes, bytes, slots, gapless, groups});                     \
        else                                                                                                     \
            transpose(block, from, to, (network){to_planes, bytes, slots, gapless, 1});                          \
    }
#define DEFINE_BOTH(...) DEFINE(planes, true, GROUPS, __VA_ARGS__) DEFINE(points, false, GROUPS, __VA_ARGS__)
NETWORKS(DEFINE_BOTH)

static tio_copier *find_copier(network n) {
#define MATCH(bytes_, slots_, gapless_)                                  \
    if (n.bytes == bytes_ && n.slots == slots_ && n.gapless == gapless_) \
        return n.to_planes ? planes_##bytes_##_##slots_##_##gapless_ : points_##bytes_##_##slots_##_##gapless_;
    NETWORKS(MATCH)
    return NULL;
}

/* Reads a block as points to planes or as planes to points. If a network can take some of the points without
 * touching what is not the block's, sets the copier and their number. */
static bool try_network(tio_block *block, bool to_planes) {
    const tio_loop *points = to_planes ? &block->along : &block->across,
                   *fields = to_planes ? &block->across : &block->along;
    int bytes = block->element_bytes;
    int64_t pitch = points->stride[to_planes ? TIO_FROM : TIO_TO];
    network n = {to_planes, bytes, (int)tio_min(tio_max(pitch, 0), 32) >> bytes / 2, true, 1};
    n.gapless = n.slots * bytes == pitch && n.slots >= fields->count && find_copier(n);
    if (!n.gapless) n.slots = points_per_group(n);

    /* A step reaches n.slots elements into each point. Reading on into later points is harmless. Writing on is
     * allowed over padding, and over later points if they follow without a gap. */
    int64_t count = points->count, excess = n.slots - fields->count;
    if (excess > 0) {
        bool may_write =
            pitch == fields->count * bytes || (fields->count == block->room.elements && excess <= block->room.padding);
        if (pitch <= 0 || (to_planes ? fields->count == 1 && !n.gapless : !may_write)) return false;
        count -= tio_ceil_div(excess * bytes, pitch);
    }
    if (count < points_per_group(n)) return false;
    block->copy = find_copier(n);
    block->transposed = count;
    return true;
}

/* For a block whose source is gapless across and whose destination is gapless along. */
static void choose_network(tio_block *block) {
    /* Points are touched 16 bytes at a time, and planes by whole vectors, which suits crowded rows better. */
    int64_t full_step = 16 * GROUPS >> block->element_bytes / 2;
    bool to_planes = block->along.count >= tio_min(block->across.count, full_step) &&
                     !(tio_crowded(block->along.stride[TIO_FROM]) && block->across.count >= full_step);
    if (!try_network(block, to_planes)) try_network(block, !to_planes);
}
