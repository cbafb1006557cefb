/* Cutting a nest of loops into tiles. */
#include "plan.h"

enum {
    SHORT_ROW = 32,      /* a row below this is not worth a loop of its own */
    DIRECT_ROW = 64,     /* one below this is better staged than converted from where it lies to where it goes */
    STREAMED_ROW = 256,  /* the same when streaming, which wants whole cache lines */
    DIRECT_TILE = 32768, /* elements in a tile that needs no scratch */
    SMALL_TILE = 1024,
    BRIEF_TILE = 4096,             /* the least that a large transposition is cut into */
    STREAMED_TILE = 1280,          /* codes that go past the cache at a time */
    UNCACHED_ELEMENTS = 1 << 18,   /* more do not fit a second-level cache */
    PREFETCHED_ELEMENTS = 3 << 20, /* fewer are likely to be in a cache, where looking far ahead only costs */
    ELEMENTS_AHEAD = 2048,
    NEAR_ELEMENTS_AHEAD = 64, /* in a cache, and where several planes are read side by side */
    PLANES_PER_TILE = 64      /* how far a transposing tile reaches along the staged side's innermost loop */
};

/* How many of the inner loops are gapless on a track. */
static int gapless_depth(const tio_job *job, const tio_nest *nest, int track) {
    int depth = 0;
    while (depth < nest->depth &&
           nest->loops[depth].stride[track] == tio_nest_volume(nest, depth) * job->element_bytes[track])
        depth++;
    return depth;
}

/* How many of the inner loops can form one row: it keeps one entry of the encoding if it is long enough by then. */
static int row_depth(const tio_nest *nest) {
    for (int level = 0; level < nest->depth; level++)
        if (nest->loops[level].stride[TIO_ENTRY])
            return tio_nest_volume(nest, level) >= SHORT_ROW ? level : nest->depth;
    return nest->depth;
}

/* Tries rows in the nest's order, with the tracks in `direct` not staged. */
static bool try_rows(tio_schedule *schedule, const tio_job *job, unsigned direct, int64_t least) {
    tio_nest *nest = &schedule->nest;
    int depth = row_depth(nest);
    for (int side = TIO_FROM; side <= TIO_TO; side++)
        if (direct >> side & 1) depth = (int)tio_min(depth, gapless_depth(job, nest, side));
    schedule->run_depth = depth;
    return depth == nest->depth || tio_nest_volume(nest, depth) >= least;
}

/* Where each of many entries serves only a few elements, rows run along the entries, so that each is loaded once. */
static bool try_rows_along_entries(tio_schedule *schedule) {
    tio_nest *nest = &schedule->nest;
    int level = 0;
    while (level < nest->depth && !nest->loops[level].stride[TIO_ENTRY]) level++;
    if (level == 0 || level != nest->depth - 1 || tio_nest_volume(nest, level) >= SHORT_ROW ||
        nest->loops[level].count < SHORT_ROW)
        return false;
    tio_nest_promote(nest, level, 0);
    schedule->run_depth = 1;
    return true;
}

static void choose_rows(tio_schedule *schedule, const tio_job *job) {
    int values = job->values_track, codes = !values;
    tio_nest_normalise(&schedule->nest, values);
    if (!try_rows_along_entries(schedule) &&
        !try_rows(schedule, job, 3, job->recipe.stream ? STREAMED_ROW : DIRECT_ROW) &&
        !try_rows(schedule, job, 1u << values, SHORT_ROW)) {
        tio_nest_normalise(&schedule->nest, codes);
        if (!try_rows(schedule, job, 1u << codes, SHORT_ROW)) {
            tio_nest_normalise(&schedule->nest, values);
            try_rows(schedule, job, 0, 0);
        }
    }
    for (int side = TIO_FROM; side <= TIO_TO; side++)
        schedule->staged[side] = gapless_depth(job, &schedule->nest, side) < schedule->run_depth;
}

static bool may_fuse(const tio_job *job) {
    return (job->convert == TIO_ENCODE_QUICKLY || job->convert == TIO_DECODE) && job->layout.dtype <= TIO_INT16 &&
           job->kernels->choose_fused && job->kernels->choose_fused(NULL, &job->recipe);
}

/* The share of a loop's work that is not done twice, where its last step overlaps the one before. */
static double useful_share(int64_t count, int64_t step) {
    return (double)count / (double)(tio_ceil_div(count, step) * step);
}

/* With many fields, the fused loop writes a little to all of their planes at once, which pays only within a cache. A
 * tile must hold a whole step of points. */
static bool suits_spreading(const tio_nest *nest, const tio_job *job) {
    const tio_loop *fields = &nest->loops[0], *points = fields + 1;
    if (fields->count <= TIO_FEW_FIELDS) return fields->count >= 3;
    int64_t lanes = job->kernels->lanes, step = lanes * 4 / job->element_bytes[TIO_TO];
    return fields->count >= lanes && fields->count <= TIO_SCRATCH_BYTES / (2 * TIO_MAX_BLOCK) &&
           useful_share(fields->count, lanes) * useful_share(points->count, step) >= 0.8 &&
           !tio_crowded(fields->stride[TIO_TO]) && tio_nest_volume(nest, nest->depth) < 2 * PREFETCHED_ELEMENTS;
}

/* Where points go to planes, rows end with the run of points, and the table follows the fields. */
static void try_spreading(tio_schedule *schedule, const tio_job *job) {
    const tio_loop *points = &schedule->nest.loops[1];
    schedule->spreads = may_fuse(job) && job->convert == TIO_ENCODE_QUICKLY && schedule->run_depth >= 2 &&
                        suits_spreading(&schedule->nest, job) && points->count >= TIO_MAX_BLOCK &&
                        points->stride[TIO_TO] == job->element_bytes[TIO_TO] && !points->stride[TIO_ENTRY];
    if (!schedule->spreads) return;
    schedule->run_depth = 2;
    schedule->period_depth = 1;
}

/* The gap between the rows that loop `rows` counts, if it is all padding and no longer than they are; else -1.
 * Never for a blocked layout, so one schedule has all of the rows. */
static int64_t padding_between(const tio_schedule *schedule, const tio_job *job, int rows) {
    int64_t length = tio_nest_volume(&schedule->nest, rows), bytes = job->element_bytes[TIO_TO];
    int64_t gap = schedule->nest.loops[rows].stride[TIO_TO] / bytes - length;
    bool padding = length == schedule->room.elements && gap == schedule->room.padding && !job->layout.block_size;
    return padding && gap <= length ? gap * bytes : -1;
}

/* Codes bypass the cache only where a tile is one stretch of the buffer: a long row, or whole rows and their padding.
 */
static bool can_stream_codes(const tio_schedule *schedule, const tio_job *job) {
    if (!job->streams_codes || schedule->staged[TIO_TO]) return false;
    int64_t length = tio_nest_volume(&schedule->nest, schedule->run_depth);
    if (length > STREAMED_TILE) return true;
    return length >= STREAMED_ROW && schedule->run_depth < schedule->nest.depth &&
           padding_between(schedule, job, schedule->run_depth) >= 0;
}

/* The staged side's innermost loop among those that a short row does not cover anyway; -1 if there is none. A tile
 * must reach along it to use whole cache lines there. */
static int staged_loop(const tio_schedule *schedule, const tio_job *job) {
    const tio_nest *nest = &schedule->nest;
    int track = schedule->staged[!job->values_track] ? !job->values_track : job->values_track, best = -1;
    for (int level = 0; schedule->staged[track] && level < nest->depth; level++) {
        int64_t stride = tio_abs(nest->loops[level].stride[track]);
        bool covered = level < schedule->run_depth && nest->loops[level].count < 8 &&
                       tio_nest_volume(nest, level + 1) <= TIO_MAX_PERIOD;
        if (stride && !covered && (best < 0 || stride < tio_abs(nest->loops[best].stride[track]))) best = level;
    }
    return best;
}

static int64_t tile_capacity(const tio_schedule *schedule, const tio_job *job, int wanted, int64_t planes) {
    int scratch = job->widen ? sizeof(float) : 0;
    for (int side = TIO_FROM; side <= TIO_TO; side++) scratch += schedule->staged[side] * job->element_bytes[side];
    if (schedule->streams) /* the gaps may be as long as the rows */
        return tio_min(TIO_SCRATCH_BYTES / (scratch + 2 * job->element_bytes[TIO_TO]), STREAMED_TILE);
    if (!scratch) return DIRECT_TILE;
    int64_t capacity = TIO_SCRATCH_BYTES / scratch;
    if (wanted <= 0) return capacity; /* nothing is transposed */

    /* Few planes may go by way of a relay, which takes as much scratch again. */
    if (job->convert && planes <= (schedule->run_depth > 1 ? SHORT_ROW : TIO_MAX_LANES - 1)) capacity /= 2;
    /* No values flow to or from memory while a tile is moved. The hardware's prefetching bridges a brief pause. */
    bool brief =
        wanted >= schedule->run_depth && tio_nest_volume(&schedule->nest, schedule->nest.depth) >= UNCACHED_ELEMENTS;
    return brief ? tio_min(capacity, tio_max((job->recipe.stream ? 1024 : 256) * planes, BRIEF_TILE)) : capacity;
}

/* The length of equal pieces of at most `most`, in whole blocks where there is room. */
static int64_t piece_length(int64_t count, int64_t most) {
    if (count <= most) return count;
    int64_t unit = most >= TIO_MAX_BLOCK ? TIO_MAX_BLOCK : 1, units = tio_ceil_div(count, unit);
    int64_t piece = tio_ceil_div(units, tio_ceil_div(units, tio_max(most / unit, 1))) * unit;
    /* A last piece that does not fill a vector is slow. */
    for (int64_t shorter = piece; shorter > SHORT_ROW && 4 * shorter >= 3 * piece; shorter -= TIO_MAX_LANES)
        if (count % shorter == 0 || count % shorter >= TIO_MAX_LANES) return shorter;
    return tio_ceil_div(count, tio_ceil_div(count, piece));
}

/* Grows the row loop by loop, leaving room for `planes` rows until it takes in the loop `wanted`. */
static int64_t grow_row(tio_schedule *schedule, int64_t capacity, int wanted, int64_t planes) {
    int64_t length = 1;
    for (int level = 0; level < schedule->run_depth; level++) {
        const tio_loop *loop = &schedule->nest.loops[level];
        int64_t most = capacity / length / (level < wanted ? planes : 1);
        if (loop->stride[TIO_ENTRY]) most = tio_min(most, TIO_MAX_PERIOD / length);
        if (most < 2) {
            schedule->run_depth = level;
            break;
        }
        if (loop->stride[TIO_ENTRY]) schedule->period_depth = level + 1;
        schedule->tile[level] = piece_length(loop->count, most);
        length *= schedule->tile[level];
        if (schedule->tile[level] < loop->count) schedule->run_depth = level + 1;
    }
    return length;
}

/* Tiles follow the memory, except that a table with many entries is used up before the next one is built. Loops that
 * one tile covers come last. */
static void order_tiles(tio_schedule *schedule) {
    int placed = 0;
    for (int turn = 0; turn < 3; turn++) {
        for (int level = 0; level < schedule->nest.depth; level++) {
            bool late = schedule->period_depth && schedule->nest.loops[level].stride[TIO_ENTRY];
            if (turn == (schedule->pieces[level] == 1 ? 2 : late)) schedule->order[placed++] = level;
        }
    }
}

/* A side whose tile is one stretch of memory looks a fixed distance ahead. One that is many stretches, which
 * hardware does not follow, looks at the same place in the next tile. */
static int64_t prefetch_distance(const tio_schedule *schedule, const tio_job *job, int track) {
    const tio_nest *nest = &schedule->nest;
    int64_t bytes = job->element_bytes[track], span = bytes;
    for (int level = 0; level < nest->depth; level++) {
        span += (schedule->tile[level] - 1) * tio_abs(nest->loops[level].stride[track]);
        bytes *= schedule->tile[level];
    }
    if (span <= 2 * bytes) return ELEMENTS_AHEAD / 2 * (schedule->streams ? 3 : 2) * job->element_bytes[track];
    for (const int *level = schedule->order; level < schedule->order + nest->depth; level++)
        if (schedule->pieces[*level] > 1) return schedule->tile[*level] * nest->loops[*level].stride[track];
    return 0;
}

/* Whether a tile's rows are all the planes of gapless points that a fused loop takes. */
static bool rows_are_planes(const tio_schedule *schedule, const tio_job *job) {
    const tio_loop *points = &schedule->nest.loops[0], *fields = points + 1;
    if (!may_fuse(job) || schedule->run_depth != 1 || schedule->period_depth || schedule->tile[1] != fields->count)
        return false;
    int codes = !job->values_track;
    int64_t bytes = job->element_bytes[codes], pitch = fields->count * bytes;
    if (fields->stride[codes] != bytes || points->stride[codes] != pitch) return false;
    if (codes == TIO_TO) return pitch == 4 || pitch == 8 || pitch == 16 || fields->count == 3;
    return pitch == 4 || pitch == 8 || (pitch == 16 && bytes == 1); /* eight of 16 bits take too many shuffles */
}

static void choose_prefetching(tio_schedule *schedule, const tio_job *job) {
    int64_t elements = tio_nest_volume(&schedule->nest, schedule->nest.depth);
    /* Hardware prefetching keeps up for longer where no staging interrupts the streams. */
    bool staged = schedule->staged[TIO_FROM] || schedule->staged[TIO_TO];
    bool packs = job->values_track == TIO_FROM;
    if (schedule->spreads)
        schedule->ahead[TIO_FROM] = ELEMENTS_AHEAD * job->element_bytes[TIO_FROM];
    else if (packs && schedule->rows_are_planes && !job->widen)
        schedule->ahead[TIO_FROM] = NEAR_ELEMENTS_AHEAD * job->element_bytes[TIO_FROM];
    else if (elements >= (staged ? 1 : 2) * PREFETCHED_ELEMENTS)
        for (int track = TIO_FROM; track <= TIO_TO; track++)
            schedule->ahead[track] = prefetch_distance(schedule, job, track);
    else if (packs && !staged)
        schedule->ahead[TIO_FROM] = NEAR_ELEMENTS_AHEAD * job->element_bytes[TIO_FROM];
}

/* Moves the loop that counts a tile's rows to just outside them, and says how many it takes. */
static void stack_rows(tio_schedule *schedule, int wanted, int64_t length, int64_t capacity) {
    tio_nest *nest = &schedule->nest;
    /* Rows whose entries vary along them must all have the same ones. */
    int depth = schedule->run_depth, rows = wanted >= depth ? wanted : depth;
    while (rows < nest->depth && schedule->period_depth && nest->loops[rows].stride[TIO_ENTRY]) rows++;
    /* A short loop makes small tiles, so a longer one further out stands in for it. */
    bool any_entries = wanted < 0 && !schedule->period_depth;
    for (int level = rows + 1; wanted < depth && level < nest->depth && length * nest->loops[rows].count < SMALL_TILE;
         level++)
        if (nest->loops[level].count > nest->loops[rows].count &&
            (any_entries || !nest->loops[level].stride[TIO_ENTRY]))
            rows = level;
    if (rows == nest->depth) nest->loops[nest->depth++] = (tio_loop){.count = 1};
    tio_nest_promote(nest, rows, depth);
    int64_t most = capacity / length;
    if (nest->loops[depth].stride[TIO_ENTRY]) most = tio_min(most, TIO_MAX_PERIOD);
    schedule->tile[depth] = piece_length(nest->loops[depth].count, most);
}

void tio_schedule_nest(tio_schedule *schedule, const tio_job *job, const tio_nest *nest, tio_room room) {
    *schedule = (tio_schedule){.nest = *nest, .tiles = 1, .room = room};
    const tio_loop *loops = schedule->nest.loops;
    choose_rows(schedule, job);
    try_spreading(schedule, job);
    schedule->streams = can_stream_codes(schedule, job);
    for (int level = 0; level < TIO_MAX_LOOPS; level++) schedule->tile[level] = 1;

    int wanted = staged_loop(schedule, job);
    int64_t planes = wanted < 0 ? 1 : tio_min(loops[wanted].count, PLANES_PER_TILE);
    int64_t capacity = tile_capacity(schedule, job, wanted, planes);
    int64_t length = grow_row(schedule, capacity, wanted, tio_min(planes, capacity / TIO_MAX_BLOCK));
    schedule->spreads &= schedule->run_depth == 2; /* a small tile may have cut the points apart */
    stack_rows(schedule, wanted, length, capacity);
    schedule->rows_are_planes = rows_are_planes(schedule, job);
    if (schedule->streams && length == room.elements)
        schedule->streamed_gap = tio_max(padding_between(schedule, job, schedule->run_depth), 0);
    schedule->streams &= schedule->streamed_gap || schedule->tile[schedule->run_depth] == 1;

    for (int level = 0; level < schedule->nest.depth; level++) {
        schedule->pieces[level] = tio_ceil_div(loops[level].count, schedule->tile[level]);
        schedule->tiles *= schedule->pieces[level];
    }
    order_tiles(schedule);
    choose_prefetching(schedule, job);
}
