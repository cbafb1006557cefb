/* Running a schedule: each tile through its stages. */
#include "plan.h"

typedef struct {
    const tio_job *job;
    const tio_schedule *schedule;
    tio_table table;
    int64_t table_start, table_count; /* which entries the table holds */
    bool guarded;
    _Alignas(64) uint8_t scratch[TIO_SCRATCH_BYTES];
} runner;

static void set_entry(tio_table *table, int64_t slot, const tio_job *job, int64_t entry) {
    const tio_encoding *encoding = &job->encoding;
    bool packing = job->values_track == TIO_FROM;
    float step = encoding->step ? encoding->step[entry] : 1, gain = encoding->gain ? encoding->gain[entry] : 1;
    float bias = encoding->bias ? encoding->bias[entry] : 0;
    table->divisor[slot] = packing ? step : gain;
    table->reciprocal[slot] = 1 / table->divisor[slot];
    table->factor[slot] = packing ? gain : step;
    table->bias[slot] = packing ? bias : -bias;
    table->wide_zero_point[slot] = encoding->zero_point ? encoding->zero_point[entry] : 0;
    table->zero_point[slot] = (int32_t)table->wide_zero_point[slot];
}

static void copy_entry(tio_table *table, int64_t to, int64_t from) {
    table->divisor[to] = table->divisor[from];
    table->reciprocal[to] = table->reciprocal[from];
    table->bias[to] = table->bias[from];
    table->factor[to] = table->factor[from];
    table->zero_point[to] = table->zero_point[from];
    table->wide_zero_point[to] = table->wide_zero_point[from];
}

/* A multiple of `count` that holds a whole block, and if there is room, keeps the vectors aligned. */
static int64_t choose_period(int64_t count) {
    int64_t unit = count;
    while (unit % TIO_MAX_LANES && 2 * unit <= TIO_MAX_PERIOD) unit *= 2;
    return tio_ceil_div(TIO_MAX_BLOCK, unit) * unit;
}

static void load_table(runner *run, const tio_nest *tile) {
    const tio_schedule *schedule = run->schedule;
    tio_table *table = &run->table;
    const tio_loop *rows = &tile->loops[schedule->run_depth];
    const tio_loop *varying = schedule->period_depth ? tile->loops : rows;
    int depth = schedule->period_depth ? schedule->period_depth : rows->stride[TIO_ENTRY] != 0;
    int64_t count = 1;
    for (int level = 0; level < depth; level++) count *= varying[level].count;
    if (run->table_start == tile->start[TIO_ENTRY] && run->table_count == count) return;
    run->table_start = tile->start[TIO_ENTRY];
    run->table_count = count;

    tio_nest entries = {.depth = depth, .start = {[TIO_ENTRY] = run->table_start}};
    memcpy(entries.loops, varying, (size_t)depth * sizeof *varying);
    int64_t index[TIO_MAX_LOOPS] = {0}, slot = 0;
    do set_entry(table, slot++, run->job, entries.start[TIO_ENTRY]);
    while (tio_nest_next(&entries, 0, index, entries.start));
    table->row_step = depth;
    table->period = schedule->period_depth ? choose_period(count) : 0;
    for (; table->period && slot < table->period + TIO_MAX_BLOCK; slot++) copy_entry(table, slot, slot - count);
}

static tio_status run_kernel(runner *run, tio_stage stage, const tio_rows *rows, const tio_recipe *recipe) {
    const tio_kernels *kernels = run->job->kernels;
    if (stage == TIO_ENCODE) return kernels->encode(rows, recipe, &run->table, &run->guarded);
    if (stage == TIO_RECAST) return kernels->recast(rows, recipe);
    kernels->decode(rows, recipe, &run->table);
    return TIO_OK;
}

/* A lone row that is shorter than a vector is repeated until it fills one, as its entries are. */
static tio_status run_stage(runner *run, tio_stage stage, const tio_rows *rows, const tio_recipe *recipe,
                            int from_bytes, int to_bytes) {
    if (rows->length >= TIO_MAX_LANES) return run_kernel(run, stage, rows, recipe);
    uint8_t from[TIO_MAX_LANES * 8], to[TIO_MAX_LANES * 8];
    for (int64_t at = 0; at < TIO_MAX_LANES; at += rows->length)
        memcpy(from + at * from_bytes, rows->from, (size_t)(tio_min(rows->length, TIO_MAX_LANES - at) * from_bytes));
    TIO_TRY(run_kernel(run, stage, &(tio_rows){.from = from, .to = to, .length = TIO_MAX_LANES, .count = 1}, recipe));
    memcpy(rows->to, to, (size_t)(rows->length * to_bytes));
    return TIO_OK;
}

/* Moves a tile between scratch and its place on `track`. */
static void stage_side(const runner *run, tio_nest tile, int track, const uint8_t *from, uint8_t *to) {
    int bytes = run->job->element_bytes[track];
    int64_t stride = bytes;
    for (int level = 0; level < tile.depth; level++) {
        tile.loops[level].stride[!track] = stride;
        stride *= tile.loops[level].count;
    }
    tile.start[!track] = 0;
    tio_block block = {.from = from, .to = to, .element_bytes = bytes};
    if (track == TIO_TO) block.room = run->schedule->room;
    tio_move(run->job->kernels, tile, block);
}

static uint8_t *take_scratch(uint8_t **next, int64_t bytes) {
    uint8_t *taken = *next;
    *next += tio_ceil_div(bytes, 64) * 64;
    return taken;
}

static tio_status run_tile(runner *run, const tio_nest *tile, const uint8_t *from, uint8_t *to);

static tio_status run_row_by_row(runner *run, tio_nest tile, const uint8_t *from, uint8_t *to) {
    tio_nest rows = tile;
    int64_t index[TIO_MAX_LOOPS] = {0};
    tile.loops[tile.depth - 1].count = 1;
    do TIO_TRY(run_tile(run, &tile, from, to));
    while (tio_nest_next(&rows, tile.depth - 1, index, tile.start));
    return TIO_OK;
}

static tio_status run_tile(runner *run, const tio_nest *tile, const uint8_t *from, uint8_t *to) {
    const tio_job *job = run->job;
    const tio_schedule *schedule = run->schedule;
    int from_bytes = job->element_bytes[TIO_FROM], to_bytes = job->element_bytes[TIO_TO];
    if (!job->convert) {
        tio_move(job->kernels, *tile,
                 (tio_block){.from = from, .to = to, .element_bytes = to_bytes, .room = schedule->room});
        return TIO_OK;
    }
    const tio_loop *row_loop = &tile->loops[schedule->run_depth];
    tio_rows rows = {.from = from + tile->start[TIO_FROM],
                     .from_pitch = row_loop->stride[TIO_FROM],
                     .length = 1,
                     .count = row_loop->count};
    for (int level = 0; level < schedule->run_depth; level++) rows.length *= tile->loops[level].count;
    if (rows.length < TIO_MAX_LANES && rows.count > 1) return run_row_by_row(run, *tile, from, to);
    uint8_t *scratch = run->scratch;
    load_table(run, tile);

    if (schedule->staged[TIO_FROM]) {
        rows.from_pitch = rows.length * from_bytes;
        uint8_t *gathered = take_scratch(&scratch, rows.count * rows.from_pitch);
        stage_side(run, *tile, TIO_FROM, from, gathered);
        rows.from = gathered;
    }
    if (job->widen) {
        const tio_recipe *recipe = &job->recipe;
        tio_recipe unscaled = {.from_type = recipe->from_type,
                               .to_type = recipe->to_type,
                               .code_min = recipe->code_min,
                               .code_max = recipe->code_max};
        rows.to_pitch = rows.length * (int64_t)sizeof(float);
        rows.to = take_scratch(&scratch, rows.count * rows.to_pitch);
        TIO_TRY(run_stage(run, job->widen, &rows, &unscaled, from_bytes, sizeof(float)));
        rows.from = rows.to;
        rows.from_pitch = rows.to_pitch;
        from_bytes = sizeof(float);
    }
    rows.to_pitch = schedule->staged[TIO_TO] ? rows.length * to_bytes : row_loop->stride[TIO_TO];
    rows.to = schedule->staged[TIO_TO] ? scratch : to + tile->start[TIO_TO];
    TIO_TRY(run_stage(run, job->convert, &rows, &job->recipe, from_bytes, to_bytes));
    if (schedule->staged[TIO_TO]) stage_side(run, *tile, TIO_TO, scratch, to);
    return TIO_OK;
}

static tio_status run_tiles(runner *run, int64_t first, int64_t count, const uint8_t *from, uint8_t *to) {
    const tio_schedule *schedule = run->schedule;
    tio_nest grid = schedule->nest, tile = schedule->nest;
    tile.depth = schedule->run_depth + 1;
    int64_t index[TIO_MAX_LOOPS];
    for (int level = 0; level < grid.depth; level++) {
        tio_loop *loop = &grid.loops[level];
        loop->count = tio_ceil_div(loop->count, schedule->tile[level]);
        index[level] = first % loop->count;
        first /= loop->count;
        for (int track = 0; track < TIO_TRACKS; track++) {
            loop->stride[track] *= schedule->tile[level];
            tile.start[track] += index[level] * loop->stride[track];
        }
    }
    for (; count > 0; count--, tio_nest_next(&grid, 0, index, tile.start)) {
        for (int level = 0; level < tile.depth; level++)
            tile.loops[level].count = tio_min(schedule->tile[level],
                                              schedule->nest.loops[level].count - index[level] * schedule->tile[level]);
        TIO_TRY(run_tile(run, &tile, from, to));
    }
    return TIO_OK;
}

tio_status tio_run_schedule(const tio_job *job, const tio_schedule *schedule, const uint8_t *from, uint8_t *to,
                            int part, int parts, tio_error *error) {
    runner run; /* not zeroed: it is large */
    run.job = job;
    run.schedule = schedule;
    run.table_start = run.table_count = 0;
    run.guarded = false;
    int64_t share = schedule->tiles / parts, extra = schedule->tiles % parts;
    uint64_t float_mode = tio_default_float_mode();
    tio_status status = run_tiles(&run, part * share + tio_min(part, extra), share + (part < extra), from, to);
    tio_restore_float_mode(float_mode);

    const char *buffer_type = tio_dtype_name(job->layout.dtype);
    switch (status) {
    case TIO_NAN: return tio_fail(error, status, "the input holds NaN, which has no %s code", buffer_type);
    case TIO_CLIPPED:
        return tio_fail(error, status, "the input holds a value outside the range of the %s codes", buffer_type);
    case TIO_INEXACT: return tio_fail(error, status, "the input holds an integer that does not fit %s", buffer_type);
    default: return status;
    }
}
