/* Transposition in registers, between points (the fields of each side by side) and planes (one per field).
 *
 * Zipping the first half of n elements with the second moves the one at position p to 2p mod (n - 1). So k rounds
 * of zips turn 2^k points into planes, whatever the number of fields, and k rounds of unzips turn them back.
 * Each 16-byte group of the vectors does this for points of its own. */

typedef struct {
    uint8_t *points, *planes;
    int64_t point_pitch, plane_pitch;
    int64_t count;  /* points */
    int64_t fields; /* planes */
    int64_t planes_ahead;
    vi pad; /* fills the slots past `fields` when points are written */
} sheet;

/* Fixed when a loop is compiled. */
typedef struct {
    bool to_planes;
    int bytes;
    int slots;  /* elements from one point to the next; 16 / bytes for 16 bytes of each point, at any pitch */
    int groups; /* GROUPS, or 1 where there are few points */
} network;

#define UP_TO(i, count) TIO_UNROLL for (int i = 0; i < (count); i++)

TIO_INLINE bool is_square(network n) { return n.slots * n.bytes == 16; }

/* An odd number of slots is doubled, since zips take vectors in pairs. */
TIO_INLINE int copies_of(network n) { return n.slots % 2 + 1; }
TIO_INLINE int points_per_step(network n) { return copies_of(n) * n.groups * 16 >> n.bytes / 2; }

TIO_INLINE void shuffle_rounds(vi *x, network n) {
    int half = n.slots * copies_of(n) / 2;
    bool zips = n.to_planes || copies_of(n) == 1;
    int span = !n.to_planes && zips ? n.slots : copies_of(n) * 16 / n.bytes;
    UP_TO(round, 5) {
        if (1 << round >= span) break;
        vi y[16];
        UP_TO(i, half)
            UP_TO(side, 2) {
                if (zips)
                    y[2 * i + side] = vi_zip(x[i], x[i + half], side, n.bytes);
                else
                    y[i + side * half] = vi_unzip(x[2 * i], x[2 * i + 1], side, n.bytes);
            }
        UP_TO(i, 2 * half) x[i] = y[i];
    }
}

TIO_INLINE void transpose_step(const sheet *s, uint8_t *points, uint8_t *planes, network n) {
    int copies = copies_of(n), plane_bytes = 16 * n.groups;
    int64_t piece = is_square(n) ? s->point_pitch : 16, group = n.slots * piece;
    vi x[16];
    if (s->planes_ahead)
        for (int field = 0; field < tio_min(n.slots, s->fields); field++)
            for (int line = 0; line < copies * plane_bytes; line += 64)
                tio_prefetch(planes, field * s->plane_pitch + line + s->planes_ahead);
    if (n.to_planes) {
        UP_TO(copy, copies)
            UP_TO(i, n.slots)
                x[copy * n.slots + i] =
                    vi_load_groups(points + copy * n.groups * group + i * piece, n.groups > 1 ? group : 0);
        shuffle_rounds(x, n);
        UP_TO(field, n.slots) {
            if (field >= s->fields) break;
            UP_TO(copy, copies) {
                uint8_t *to = planes + field * s->plane_pitch + copy * plane_bytes;
                n.groups > 1 ? vi_store(to, x[field * copies + copy]) : vi_store_group(to, x[field * copies + copy], 0);
            }
        }
    } else {
        UP_TO(field, n.slots)
            UP_TO(copy, copies) {
                const uint8_t *from = field < s->fields ? planes + field * s->plane_pitch + copy * plane_bytes : NULL;
                x[field * copies + copy] = field >= s->fields ? s->pad
                                           : n.groups > 1     ? vi_load(from)
                                                              : vi_load_groups(from, 0);
            }
        shuffle_rounds(x, n);
        /* In rising order, so that 16 bytes that run past their point are overwritten by the next one. */
        UP_TO(copy, copies)
            UP_TO(g, n.groups)
                UP_TO(i, n.slots)
                    vi_store_group(points + (copy * n.groups + g) * group + i * piece, x[copy * n.slots + i], g);
    }
}

/* The last step in each direction overlaps the one before. */
TIO_INLINE void transpose_sheet(sheet s, network n) {
    int64_t step = points_per_step(n), last_field = is_square(n) ? tio_max(s.fields - n.slots, 0) : 0;
    if (!is_square(n)) s.point_pitch = n.slots * n.bytes;
    for (int64_t next_field = 0; next_field < last_field + n.slots; next_field += n.slots) {
        int64_t field = tio_min(next_field, last_field);
        uint8_t *points = s.points + field * n.bytes, *planes = s.planes + field * s.plane_pitch;
        for (int64_t next = 0; next < s.count; next += step) {
            int64_t point = tio_min(next, s.count - step);
            transpose_step(&s, points + point * s.point_pitch, planes + point * n.bytes, n);
        }
    }
}

#define NETWORK(bytes_, slots_)                                            \
    if (n.bytes == bytes_ && n.slots == slots_) {                          \
        if (n.groups == GROUPS && n.to_planes)                             \
            transpose_sheet(*s, (network){true, bytes_, slots_, GROUPS});  \
        else if (n.groups == GROUPS)                                       \
            transpose_sheet(*s, (network){false, bytes_, slots_, GROUPS}); \
        else if (n.to_planes)                                              \
            transpose_sheet(*s, (network){true, bytes_, slots_, 1});       \
        else                                                               \
            transpose_sheet(*s, (network){false, bytes_, slots_, 1});      \
        return;                                                            \
    }

static void run_network(const sheet *s, network n) {
    /* clang-format off */
    NETWORK(1, 2) NETWORK(1, 3) NETWORK(1, 4) NETWORK(1, 5) NETWORK(1, 8) NETWORK(1, 16)
    NETWORK(2, 2) NETWORK(2, 3) NETWORK(2, 4) NETWORK(2, 5) NETWORK(2, 8)
    NETWORK(4, 2) NETWORK(4, 3) NETWORK(4, 4)
        /* clang-format on */
        assert(false); /* every network that choose_network gives is listed */
}

/* Finds the network for a block, read as points to planes or as planes to points. Returns how many of the points
 * it can take without touching what is not the block's. */
static int64_t choose_network(const tio_block *block, bool to_planes, network *n) {
    const tio_loop *points = to_planes ? &block->along : &block->across,
                   *fields = to_planes ? &block->across : &block->along;
    int bytes = block->element_bytes, shift = bytes / 2, square = 16 >> shift;
    int64_t pitch = points->stride[to_planes ? TIO_FROM : TIO_TO], slots = tio_max(pitch, 0) >> shift;
    bool packed =
        slots * bytes == pitch && slots >= tio_max(fields->count, 2) && slots < square && (slots <= 5 || slots == 8);
    *n = (network){to_planes, bytes, packed ? (int)slots : square, GROUPS};

    /* A step reaches n->slots elements into each point. Reading on into later points is harmless. Writing on is
     * allowed over padding, and over later points if they follow without a gap. */
    int64_t count = points->count, excess = n->slots - fields->count;
    if (excess > 0) {
        bool may_write =
            pitch == fields->count * bytes || (fields->count == block->room.elements && excess <= block->room.padding);
        if (pitch <= 0 || (to_planes ? fields->count == 1 && !packed : !may_write)) return 0;
        count -= tio_ceil_div(excess * bytes, pitch);
    }
    if (count < points_per_step(*n)) n->groups = 1;
    return count < points_per_step(*n) ? 0 : count;
}

/* Moves what the networks can of a block whose source is gapless across and whose destination is gapless along.
 * Leaves the rest in `block`. */
static void transpose(tio_block *block) {
    network n;
    bool to_planes = block->along.count >= tio_min(block->across.count, 16 * GROUPS >> block->element_bytes / 2);
    int64_t count = choose_network(block, to_planes, &n);
    if (!count) count = choose_network(block, to_planes = !to_planes, &n);
    if (!count) return;

    tio_loop *points = to_planes ? &block->along : &block->across, *fields = to_planes ? &block->across : &block->along;
    int points_track = to_planes ? TIO_FROM : TIO_TO, planes_track = !points_track;
    uint8_t *memory[] = {[TIO_FROM] = (uint8_t *)block->from, [TIO_TO] = block->to};
    uint32_t pad = (uint32_t)block->room.pad_bits;
    pad = n.bytes == 1 ? (pad & 0xFF) * 0x01010101 : n.bytes == 2 ? (pad & 0xFFFF) * 0x00010001 : pad;
    sheet s = {.point_pitch = points->stride[points_track],
               .plane_pitch = fields->stride[planes_track],
               .count = count,
               .planes_ahead = block->ahead[planes_track],
               .fields = fields->count,
               .pad = vi_splat((int32_t)pad)};
    for (int64_t i = 0; i < block->outer.count; i++) {
        s.points = memory[points_track] + i * block->outer.stride[points_track];
        s.planes = memory[planes_track] + i * block->outer.stride[planes_track];
        run_network(&s, n);
    }
    points->count -= count;
    if (!points->count) return;
    block->from += count * points->stride[TIO_FROM];
    block->to += count * points->stride[TIO_TO];
}
