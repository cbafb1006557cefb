/* Grouping points into the cells of a grid. */
#include "plan.h"

enum {
    MAX_CELLS_PER_AXIS = 1 << 20,
    MAX_POINTS = 1 << 28,
    SMALL_GRID = 1 << 18, /* up to this many cells, or a few for each point, the table has a slot for each */
    /* Points are tallied by pillar, and the dropped ones under these numbers, so that no loop branches on them. */
    NO_PILLAR = 0,
    OUTSIDE = 1,
    FIRST_PILLAR = 2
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
    int32_t *table; /* each cell's tally number; one more slot stands for all that is outside */
    int32_t *tallies, *cells_zyx, *starts;
    int32_t *tally_of, *rank_of; /* of each point */
    int32_t *members, *owners;   /* each with one more entry, which takes the dropped points */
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
    work->bytes = (uint64_t)(64 + 28 * work->capacity + 4 * work->slots + 16 * count);
    return TIO_OK;
}

size_t tio_pillars_workspace_bytes(const tio_grid *grid, int64_t point_count) {
    workspace work;
    return size_workspace(&work, grid, point_count, NULL) == TIO_OK && work.bytes <= SIZE_MAX ? (size_t)work.bytes : 0;
}

static void divide_workspace(workspace *work, void *memory, int64_t count) {
    work->indices = (int64_t *)((char *)memory + -(uintptr_t)memory % 8);
    work->table = (int32_t *)(work->indices + work->capacity);
    work->tallies = work->table + work->slots + 1;
    work->cells_zyx = work->tallies + FIRST_PILLAR + work->capacity;
    work->starts = work->cells_zyx + 3 * work->capacity + FIRST_PILLAR;
    work->tally_of = work->starts + work->capacity + 1;
    work->rank_of = work->tally_of + count;
    work->members = work->rank_of + count;
    work->owners = work->members + count + 1;
    memset(work->table, 0, (size_t)(work->cells_zyx - work->table) * sizeof *work->table);
    work->table[work->slots] = OUTSIDE;
}

static int64_t index_of(const workspace *work, const tio_chunk *chunk, int i) {
    return ((int64_t)chunk->cells[2][i] * work->cells[1] + chunk->cells[1][i]) * work->cells[0] + chunk->cells[0][i];
}

/* The slot that holds the tally number of point i's cell, or would. */
TIO_INLINE int32_t *slot_of(const workspace *work, const tio_chunk *chunk, int i, bool hashed) {
    if (!hashed) return &work->table[chunk->keys[i]];
    if ((chunk->cells[0][i] | chunk->cells[1][i] | chunk->cells[2][i]) < 0) return &work->table[work->slots];
    int64_t index = index_of(work, chunk, i);
    for (uint64_t probe = (uint64_t)index * 0x9E3779B97F4A7C15u >> 32;; probe++) {
        int32_t *slot = &work->table[probe & (uint64_t)(work->slots - 1)];
        if (!*slot || work->indices[*slot - FIRST_PILLAR] == index) return slot;
    }
}

/* Gives a chunk's points their tally numbers, and returns the number of pillars, which was `count` before.
 * Most points find their pillar by loads alone; only the others go through the loop that founds pillars. */
TIO_INLINE int32_t assign_chunk(const tio_chunk *chunk, int points, workspace work, bool hashed, int32_t count,
                                int32_t *tally_of) {
    int homeless[TIO_CHUNK], waiting = 0;
    for (int i = 0; i < points; i++) tally_of[i] = *slot_of(&work, chunk, i, hashed);
    if (count == work.capacity) return count;
    for (int i = 0; i < points; i++) {
        homeless[waiting] = i;
        waiting += tally_of[i] == NO_PILLAR;
    }
    for (const int *i = homeless; i < homeless + waiting; i++) {
        int32_t *slot = slot_of(&work, chunk, *i, hashed);
        if (*slot == NO_PILLAR && count < work.capacity) {
            for (int axis = 0; axis < 3; axis++) work.cells_zyx[3 * count + 2 - axis] = chunk->cells[axis][*i];
            work.indices[count] = index_of(&work, chunk, *i);
            *slot = FIRST_PILLAR + count++;
        }
        tally_of[*i] = *slot;
    }
    return count;
}

static void assign(tio_pillars *pillars, const tio_kernels *kernels, workspace work) {
    tio_chunk chunk;
    tio_block to_planes = {.element_bytes = 4,
                           .along = {.stride = {4 * pillars->fields, 4}},
                           .across = {3, {4, sizeof *chunk.xyz}},
                           .outer = {.count = 1}};
    for (int32_t first = 0; first < pillars->point_count; first += TIO_CHUNK) {
        int points = (int)tio_min(TIO_CHUNK, pillars->point_count - first);
        if (points < TIO_CHUNK) memset(chunk.xyz, 0, sizeof chunk.xyz);
        to_planes.along.count = points;
        kernels->choose_copier(&to_planes);
        to_planes.copy(&to_planes, (const uint8_t *)(pillars->points + (int64_t)first * pillars->fields),
                       (uint8_t *)chunk.xyz);
        pillars->not_finite += kernels->locate(&chunk, &pillars->grid, work.cells, (uint32_t)work.slots);
        int32_t *tally_of = work.tally_of + first, *rank_of = work.rank_of + first;
        pillars->count = work.hashed ? assign_chunk(&chunk, points, work, true, pillars->count, tally_of)
                                     : assign_chunk(&chunk, points, work, false, pillars->count, tally_of);
        for (int i = 0; i < points; i++) rank_of[i] = work.tallies[tally_of[i]]++;
    }
    pillars->out_of_range = work.tallies[OUTSIDE] - pillars->not_finite;
    pillars->over_max_pillars = work.tallies[NO_PILLAR];
}

/* Caps each pillar's count, and lists the kept points pillar after pillar. */
static void list_members(tio_pillars *pillars, workspace work) {
    int32_t *counts = work.tallies + FIRST_PILLAR, kept = 0, points = pillars->point_count,
            most = pillars->grid.max_points;
    for (int32_t pillar = 0, count = pillars->count; pillar < count; pillar++) {
        work.starts[pillar] = kept;
        kept += counts[pillar] = (int32_t)tio_min(counts[pillar], most);
    }
    work.starts[pillars->count] = kept;
    pillars->over_max_points = points - kept - work.tallies[OUTSIDE] - work.tallies[NO_PILLAR];

    /* The two tallies of dropped points keep none of them. */
    int32_t *start_of = work.starts - FIRST_PILLAR;
    work.tallies[NO_PILLAR] = work.tallies[OUTSIDE] = start_of[NO_PILLAR] = start_of[OUTSIDE] = 0;
    for (int32_t row = 0; row < points; row++) {
        int32_t tally = work.tally_of[row], rank = work.rank_of[row];
        int32_t place = points + ((start_of[tally] + rank - points) & -(rank < work.tallies[tally]));
        work.members[place] = row;
        work.owners[place] = tally - FIRST_PILLAR;
    }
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
    const tio_kernels *kernels = tio_choose_kernels(error);
    if (!kernels) return TIO_INVALID;
    divide_workspace(&work, memory, count);
    *pillars = (tio_pillars){.grid = *grid,
                             .points = points,
                             .point_count = (int32_t)count,
                             .fields = fields,
                             .cells_zyx = work.cells_zyx,
                             .indices = work.indices,
                             .counts = work.tallies + FIRST_PILLAR,
                             .members = work.members,
                             .owners = work.owners,
                             .starts = work.starts};
    uint64_t float_mode = tio_default_float_mode();
    assign(pillars, kernels, work);
    tio_restore_float_mode(float_mode);
    list_members(pillars, work);
    return TIO_OK;
}
