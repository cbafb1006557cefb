/* Running a schedule: each tile through its stages. */
#include "plan.h"

enum {
    BATCH_ELEMENTS = 32768, /* in tiles that share one setup, and are all packed again if packing one quickly fails */
    RELAYED_ELEMENTS = 256  /* fewer are moved sooner than a relay is planned */
};

/* What all tiles of one size share. */
typedef struct {
    int64_t length, count;                /* of their rows */
    tio_route routes[2];                  /* the gather and the scatter */
    uint8_t *widened, *converted, *relay; /* in the scratch memory, after what is gathered */
} tile_shape;

typedef struct {
    const tio_job *job;
    const tio_schedule *schedule;
    tile_shape shapes[2]; /* whole tiles, and the latest one at an edge */
    tio_table table;
    int64_t table_start, table_count; /* which entries the table holds */
    int64_t end;                      /* of the buffer's last element, after which a streamed row brings no gap */
    tio_stage convert;                /* the job's, until packing quickly has failed */
    tio_streamer streamer;
    _Alignas(TIO_LINE) uint8_t scratch[TIO_SCRATCH_BYTES + 4 * TIO_LINE]; /* each stage may take a line more */
} runner;

static void update_table(runner *run, const tio_nest *tile) {
    int period_depth = run->schedule->period_depth;
    const tio_loop *rows = &tile->loops[tile->depth - 1];
    bool by_row = rows->stride[TIO_ENTRY] || run->schedule->rows_are_planes;
    int64_t count = period_depth ? tio_nest_volume(tile, period_depth) : by_row ? rows->count : 1;
    if (run->table_start == tile->start[TIO_ENTRY] && run->table_count == count) return;
    run->table_start = tile->start[TIO_ENTRY];
    run->table_count = count;
    tio_nest varying;
    tio_nest_copy(&varying, tile, period_depth);
    if (!period_depth && count > 1) varying.loops[varying.depth++] = *rows;
    tio_load_table(&run->table, run->job, &varying, period_depth);
}

static int64_t whole_lines(int64_t bytes) { return (bytes + TIO_LINE - 1) & -TIO_LINE; }

static tile_shape *find_shape(runner *run, const tio_nest *tile) {
    int64_t length = tio_nest_volume(tile, tile->depth - 1), count = tile->loops[tile->depth - 1].count;
    tile_shape *shape = run->shapes;
    for (; shape < run->shapes + 2; shape++)
        if (shape->length == length && shape->count == count) return shape;
    shape = &run->shapes[run->shapes[0].count != 0];
    shape->length = length;
    shape->count = count;

    const tio_job *job = run->job;
    const bool *staged = run->schedule->staged;
    int64_t elements = job->convert ? length * count : 0;
    int64_t converted_bytes = staged[TIO_TO] || run->schedule->streams
                                  ? elements * job->element_bytes[TIO_TO] + count * run->schedule->streamed_gap
                                  : 0;
    shape->widened = run->scratch + whole_lines(staged[TIO_FROM] * elements * job->element_bytes[TIO_FROM]);
    shape->converted = shape->widened + whole_lines(job->widen ? elements * 4 : 0) + run->schedule->streams * TIO_LINE;
    shape->relay = shape->converted + whole_lines(converted_bytes);
    int64_t spare = run->scratch + sizeof run->scratch - shape->relay;
    for (int track = TIO_FROM; track <= TIO_TO; track++)
        if (job->convert ? staged[track] : track == TIO_TO)
            tio_route_init(&shape->routes[track], job, run->schedule, tile, track,
                           elements >= RELAYED_ELEMENTS && elements * job->element_bytes[track] <= spare);
    return shape;
}

/* A lone row that is shorter than a vector is repeated until it fills one, as its entries are. */
TIO_INLINE tio_status run_stage(tio_converter *convert, const tio_rows *rows, const tio_recipe *recipe,
                                const tio_table *table, int from_bytes, int to_bytes) {
    if (rows->length >= TIO_MAX_LANES) return convert(rows, recipe, table);
    uint8_t from[TIO_MAX_LANES * 8], to[TIO_MAX_LANES * 8];
    for (int64_t at = 0; at < TIO_MAX_LANES; at += rows->length)
        memcpy(from + at * from_bytes, rows->from, (size_t)(tio_min(rows->length, TIO_MAX_LANES - at) * from_bytes));
    TIO_TRY(convert(&(tio_rows){.from = from, .to = to, .length = TIO_MAX_LANES, .count = 1}, recipe, table));
    memcpy(rows->to, to, (size_t)(rows->length * to_bytes));
    return TIO_OK;
}

/* Tiles of one shape and with the same entries, which lie `steps` apart. */
static tio_status convert_tiles(runner *run, const tio_nest *tile, tile_shape *shape, tio_loop steps,
                                const uint8_t *from, uint8_t *to) {
    const tio_job *job = run->job;
    const tio_recipe *recipe = &job->recipe;
    const tio_schedule *schedule = run->schedule;
    const int64_t *pitches = tile->loops[tile->depth - 1].stride;
    int from_bytes = job->element_bytes[TIO_FROM], to_bytes = job->element_bytes[TIO_TO];
    int64_t length = shape->length, count = shape->count;

    uint8_t *gathered = run->scratch, *widened = shape->widened, *converted = shape->converted;
    tio_recipe unscaled = {.from_type = recipe->from_type,
                           .to_type = recipe->to_type,
                           .code_min = recipe->code_min,
                           .code_max = recipe->code_max};
    tio_converter *widen = job->widen ? job->kernels->choose_converter(job->widen, &unscaled) : NULL;
    tio_rows widening = {.to = widened, .to_pitch = length * 4, .length = length, .count = count};
    tio_rows converting = {.from = widened,
                           .from_pitch = length * 4,
                           .length = length,
                           .count = count,
                           .fields = schedule->spreads ? tile->loops[0].count : 0,
                           .plane_pitch = tile->loops[0].stride[TIO_TO]};
    bool fusable =
        (schedule->spreads || schedule->rows_are_planes) && run->convert != TIO_ENCODE && length >= TIO_MAX_LANES;
    tio_converter *fused = fusable ? job->kernels->choose_fused(&converting, recipe) : NULL;
    tio_converter *convert = fused ? fused : job->kernels->choose_converter(run->convert, recipe);
    bool staged[2] = {schedule->staged[TIO_FROM], schedule->staged[TIO_TO]};
    if (fused) staged[!job->values_track] = false;
    converting.to_pitch = staged[TIO_TO] ? length * to_bytes : pitches[TIO_TO];
    if (schedule->streams)
        converting.to_pitch = tio_lay_out_gaps(job, converted, length, count, schedule->streamed_gap);
    tio_rows *first = job->widen ? &widening : &converting;
    first->from_pitch = staged[TIO_FROM] ? length * from_bytes : pitches[TIO_FROM];
    first->from_ahead = staged[TIO_FROM] ? 0 : schedule->ahead[TIO_FROM];
    converting.to_ahead = staged[TIO_TO] || recipe->stream ? 0 : schedule->ahead[TIO_TO];

    for (int64_t i = 0; i < steps.count; i++) {
        const uint8_t *source = from + tile->start[TIO_FROM] + i * steps.stride[TIO_FROM];
        uint8_t *target = to + tile->start[TIO_TO] + i * steps.stride[TIO_TO];
        first->from = staged[TIO_FROM] ? gathered : source;
        converting.to = staged[TIO_TO] || schedule->streams ? converted : target;
        if (staged[TIO_FROM]) tio_gather(&shape->routes[TIO_FROM], source, shape->relay, gathered);
        if (widen) TIO_TRY(run_stage(widen, &widening, &unscaled, &run->table, from_bytes, 4));
        TIO_TRY(run_stage(convert, &converting, recipe, &run->table, job->widen ? 4 : from_bytes, to_bytes));
        if (staged[TIO_TO]) tio_scatter(&shape->routes[TIO_TO], converted, shape->relay, target);
        if (schedule->streams)
            tio_stream(&run->streamer, job->kernels, target, converted,
                       tio_min(count * converting.to_pitch, to + run->end - target));
    }
    return TIO_OK;
}

static tio_status run_alike(runner *run, const tio_nest *tile, tio_loop steps, const uint8_t *from, uint8_t *to) {
    tile_shape *shape = find_shape(run, tile);
    if (!run->job->convert) {
        for (int64_t i = 0; i < steps.count; i++)
            tio_scatter(&shape->routes[TIO_TO], from + tile->start[TIO_FROM] + i * steps.stride[TIO_FROM], NULL,
                        to + tile->start[TIO_TO] + i * steps.stride[TIO_TO]);
        return TIO_OK;
    }
    if (shape->length >= TIO_MAX_LANES || shape->count == 1) {
        update_table(run, tile);
        tio_status status = convert_tiles(run, tile, shape, steps, from, to);
        if (run->convert != TIO_ENCODE_QUICKLY || (status != TIO_NAN && !tio_invalid_raised())) return status;
        run->convert = TIO_ENCODE;
        return convert_tiles(run, tile, shape, steps, from, to);
    }
    tio_nest row = *tile;
    int64_t index[TIO_MAX_LOOPS] = {0};
    row.loops[row.depth - 1].count = 1;
    do TIO_TRY(run_alike(run, &row, steps, from, to));
    while (tio_nest_next(tile, row.depth - 1, index, row.start));
    return TIO_OK;
}

static tio_status run_tiles(runner *run, int64_t first, int64_t count, const uint8_t *from, uint8_t *to) {
    const tio_schedule *schedule = run->schedule;
    const tio_loop *loops = schedule->nest.loops;
    tio_nest grid, tile;
    tio_nest_copy(&tile, &schedule->nest, schedule->run_depth + 1);
    grid.depth = schedule->nest.depth;
    int64_t index[TIO_MAX_LOOPS];
    for (int place = 0; place < grid.depth; place++) {
        int level = schedule->order[place];
        grid.loops[place].count = schedule->pieces[level];
        index[place] = first ? first % schedule->pieces[level] : 0;
        if (first) first /= schedule->pieces[level];
        for (int track = 0; track < TIO_TRACKS; track++) {
            grid.loops[place].stride[track] = loops[level].stride[track] * schedule->tile[level];
            tile.start[track] += index[place] * grid.loops[place].stride[track];
        }
    }
    const int fastest = schedule->order[0];
    const int64_t alike = loops[fastest].stride[TIO_ENTRY] ? 0 : loops[fastest].count / schedule->tile[fastest];
    int64_t most = 1;
    if (alike > 1) {
        most = BATCH_ELEMENTS;
        for (int level = 0; level < tile.depth; level++) most /= schedule->tile[level];
    }
    while (count > 0) {
        for (int place = 0; place < grid.depth; place++) {
            int level = schedule->order[place];
            tile.loops[level].count =
                tio_min(schedule->tile[level], loops[level].count - index[place] * schedule->tile[level]);
        }
        tio_loop steps = grid.loops[0];
        steps.count = tio_max(tio_min(tio_min(alike - index[0], count), most), 1);
        TIO_TRY(run_alike(run, &tile, steps, from, to));
        for (int64_t i = 0; i < steps.count; i++, count--) tio_nest_next(&grid, 0, index, tile.start);
    }
    return TIO_OK;
}

tio_status tio_run_schedule(const tio_job *job, const tio_schedule *schedule, const uint8_t *from, uint8_t *to,
                            int part, int parts, tio_error *error) {
    runner run; /* not zeroed: it is large */
    run.job = job;
    run.schedule = schedule;
    run.shapes[0].length = run.shapes[0].count = run.shapes[1].length = run.table_start = run.table_count = 0;
    run.end = schedule->streams ? tio_layout_end(&job->layout) : 0;
    run.convert = job->convert;
    run.streamer.end = NULL;
    run.streamer.held = 0;
    int64_t share = schedule->tiles / parts, extra = schedule->tiles % parts;
    uint64_t float_mode = tio_default_float_mode();
    tio_status status = run_tiles(&run, part * share + tio_min(part, extra), share + (part < extra), from, to);
    tio_restore_float_mode(float_mode);
    if (job->recipe.stream || schedule->streams) tio_stream_end(&run.streamer);
    if (status == TIO_OK) return status;

    const char *buffer_type = tio_dtype_name(job->layout.dtype);
    switch (status) {
    case TIO_NAN: return tio_fail(error, status, "the input holds NaN, which has no %s code", buffer_type);
    case TIO_CLIPPED:
        return tio_fail(error, status, "the input holds a value outside the range of the %s codes", buffer_type);
    case TIO_INEXACT: return tio_fail(error, status, "the input holds an integer that does not fit %s", buffer_type);
    default: return status;
    }
}
