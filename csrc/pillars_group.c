/* Grouping points into the cells of a grid. */
#include "kernels.h"

enum {
    MAX_CELLS_PER_AXIS = 1 << 20,
    MAX_POINTS = 1 << 28,
    SMALL_GRID = 1 << 18, /* up to this many cells, or a few for each point, the table has a slot for each */
    CHUNK = 256
};

static tio_status count_cells(const tio_grid *grid, int32_t *cells, tio_error *error) {
    for (int axis = 0; axis < 3; axis++) {
        float min = grid->min[axis], max = grid->max[axis], size = grid->cell_size[axis];
        float count = roundf((max - min) / size);
        if (!isnormal(size) || size < 0 || !(count >= 1 && count <= MAX_CELLS_PER_AXIS))
            return tio_fail(
                error, TIO_INVALID,
                "the grid needs 1 to 2^20 cells of a positive size along %c, found %g to %g in cells of %g; "
                "a range is (x, y, z minimum, x, y, z maximum)",
                "xyz"[axis], (double)min, (double)max, (double)size);
        if (fabsf(min / size) > 0x1p20f)
            return tio_fail(error, TIO_INVALID,
                            "float32 cannot resolve this grid: |min / size| along %c must be at most 2^20, found %g; "
                            "subtract an origin from the points first",
                            "xyz"[axis], (double)fabsf(min / size));
        cells[axis] = (int32_t)count;
    }
    return TIO_OK;
}

tio_status tio_grid_cells(const tio_grid *grid, int32_t *cells_xyz, tio_error *error) {
    TIO_TRY(tio_check_range("max_points", grid->max_points, 1, MAX_POINTS, error));
    TIO_TRY(tio_check_range("max_pillars", grid->max_pillars, 1, MAX_POINTS, error));
    uint64_t float_mode = tio_default_float_mode();
    tio_status status = count_cells(grid, cells_xyz, error);
    tio_restore_float_mode(float_mode);
    return status;
}

typedef struct {
    int32_t cells[3];
    int64_t capacity; /* of pillars */
    int64_t slots;
    bool hashed; /* whether cells share the table's slots */
    int64_t *indices;
    int32_t *table; /* a pillar's number + 1; 0 for none */
    int32_t *cells_zyx, *counts, *cursors, *pillar_of, *members;
    uint64_t bytes;
} workspace;

static tio_status size_workspace(workspace *work, const tio_grid *grid, int64_t count, tio_error *error) {
    TIO_TRY(tio_grid_cells(grid, work->cells, error));
    TIO_TRY(tio_check_range("the number of points", count, 0, MAX_POINTS, error));
    work->capacity = tio_min(count, grid->max_pillars);
    work->slots = (int64_t)work->cells[0] * work->cells[1] * work->cells[2];
    work->hashed = work->slots > tio_max(SMALL_GRID, 4 * count);
    if (work->hashed)
        for (work->slots = 2; work->slots < 4 * work->capacity;) work->slots *= 2;
    work->bytes = (uint64_t)(8 + 28 * work->capacity + 4 * work->slots + 8 * count);
    return TIO_OK;
}

size_t tio_pillars_workspace_bytes(const tio_grid *grid, int64_t point_count) {
    workspace work;
    return size_workspace(&work, grid, point_count, NULL) == TIO_OK && work.bytes <= SIZE_MAX ? (size_t)work.bytes : 0;
}

static void divide_workspace(workspace *work, void *memory, int64_t count) {
    work->indices = (int64_t *)((char *)memory + -(uintptr_t)memory % 8);
    work->table = (int32_t *)(work->indices + work->capacity);
    work->cells_zyx = work->table + work->slots;
    work->counts = work->cells_zyx + 3 * work->capacity;
    work->cursors = work->counts + work->capacity;
    work->pillar_of = work->cursors + work->capacity;
    work->members = work->pillar_of + count;
}

/* Each point's cell along each axis, or -1. The test is on the quotient, as floats, so NaN fails it on any CPU. */
static void locate(const tio_grid *grid, const int32_t *cells, const float *points, int fields, int count,
                   int32_t located[3][CHUNK]) {
    for (int axis = 0; axis < 3; axis++) {
        float min = grid->min[axis], size = grid->cell_size[axis], limit = (float)cells[axis], quotients[CHUNK];
        for (int i = 0; i < count; i++) quotients[i] = (points[(int64_t)i * fields + axis] - min) / size;
        for (int i = 0; i < count; i++)
            quotients[i] = ((quotients[i] >= 0) & (quotients[i] < limit)) ? quotients[i] : -1;
        for (int i = 0; i < count; i++) located[axis][i] = (int32_t)quotients[i];
    }
}

static int32_t *find_slot(const workspace *work, int64_t index) {
    if (!work->hashed) return &work->table[index];
    int64_t slot = (int64_t)((uint64_t)index * 0x9E3779B97F4A7C15u >> 32);
    for (;; slot++) {
        int32_t *entry = &work->table[slot & (work->slots - 1)];
        if (!*entry || work->indices[*entry - 1] == index) return entry;
    }
}

/* Gives each point its pillar in work.pillar_of, or -1. */
static tio_pillars assign(tio_pillars pillars, workspace work) {
    for (int32_t first = 0; first < pillars.point_count; first += CHUNK) {
        int32_t located[3][CHUNK], count = (int32_t)tio_min(CHUNK, pillars.point_count - first);
        const float *points = pillars.points + (int64_t)first * pillars.fields;
        locate(&pillars.grid, work.cells, points, pillars.fields, count, located);
        for (int32_t i = 0; i < count; i++) {
            int32_t x = located[0][i], y = located[1][i], z = located[2][i];
            work.pillar_of[first + i] = -1;
            if ((x | y | z) < 0) {
                const float *point = points + (int64_t)i * pillars.fields;
                bool finite = isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]);
                pillars.out_of_range += finite;
                pillars.not_finite += !finite;
                continue;
            }
            int64_t index = ((int64_t)z * work.cells[1] + y) * work.cells[0] + x;
            int32_t *slot = find_slot(&work, index);
            if (!*slot) {
                if (pillars.count == pillars.grid.max_pillars) {
                    pillars.over_max_pillars++;
                    continue;
                }
                memcpy(work.cells_zyx + 3 * pillars.count, (int32_t[]){z, y, x}, 3 * sizeof x);
                work.indices[pillars.count] = index;
                *slot = ++pillars.count;
            }
            int32_t pillar = *slot - 1;
            bool kept = work.counts[pillar] < pillars.grid.max_points;
            work.counts[pillar] += kept;
            work.pillar_of[first + i] = kept ? pillar : -1;
            pillars.over_max_points += !kept;
        }
    }
    return pillars;
}

tio_status tio_pillars_group(tio_pillars *pillars, const tio_grid *grid, const float *points, int64_t count,
                             int32_t fields, void *memory, size_t memory_bytes, tio_error *error) {
    workspace work;
    TIO_TRY(size_workspace(&work, grid, count, error));
    TIO_TRY(tio_check_range("the number of fields (x, y, z, ...)", fields, 3, 4096, error));
    if (memory_bytes < work.bytes)
        return tio_fail(error, TIO_WRONG_SIZE, "the workspace needs %" PRIu64 " bytes, found %zu", work.bytes,
                        memory_bytes);
    TIO_TRY(tio_check_apart(points, 4 * count * fields, memory, (int64_t)work.bytes, error));
    divide_workspace(&work, memory, count);
    memset(work.table, 0, (size_t)work.slots * sizeof *work.table);
    memset(work.counts, 0, (size_t)work.capacity * sizeof *work.counts);

    tio_pillars empty = {.grid = *grid,
                         .points = points,
                         .point_count = (int32_t)count,
                         .fields = fields,
                         .cells_zyx = work.cells_zyx,
                         .indices = work.indices,
                         .counts = work.counts,
                         .members = work.members};
    uint64_t float_mode = tio_default_float_mode();
    *pillars = assign(empty, work);
    tio_restore_float_mode(float_mode);

    for (int32_t pillar = 0, start = 0; pillar < pillars->count; start += work.counts[pillar++])
        work.cursors[pillar] = start;
    for (int32_t row = 0; row < count; row++)
        if (work.pillar_of[row] >= 0) work.members[work.cursors[work.pillar_of[row]]++] = row;
    return TIO_OK;
}
