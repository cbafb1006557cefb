/* A drawn cloud is grouped and packed as a plain search over the pillars does it. */
#include <math.h>
#include <string.h>

#include "support.h"

enum { MOST_PILLARS = 40, MOST_POINTS = 5, FEATURES = 4 };

typedef struct {
    int count, counts[MOST_PILLARS], cells[MOST_PILLARS][3];
    const float *points[MOST_PILLARS][MOST_POINTS];
} plain_pillars;

static void add_point(plain_pillars *all, const tio_grid *grid, const float *point) {
    int cell[3], pillar = 0;
    for (int axis = 0; axis < 3; axis++) {
        float size = grid->cell_size[axis], index = floorf((point[axis] - grid->min[axis]) / size);
        if (!(index >= 0 && index < roundf((grid->max[axis] - grid->min[axis]) / size))) return;
        cell[2 - axis] = (int)index;
    }
    while (pillar < all->count && memcmp(all->cells[pillar], cell, sizeof cell)) pillar++;
    if (pillar == grid->max_pillars) return;
    if (pillar == all->count) memcpy(all->cells[all->count++], cell, sizeof cell);
    if (all->counts[pillar] < grid->max_points) all->points[pillar][all->counts[pillar]++] = point;
}

/* z, the last field, x less its mean, and y less the centre. */
static float feature_of(const plain_pillars *all, const tio_pillars *pillars, int64_t pillar, int64_t slot,
                        int64_t feature) {
    if (pillar >= all->count || slot >= all->counts[pillar]) return 0;
    const float *point = all->points[pillar][slot], size = pillars->grid.cell_size[1];
    volatile float sum = 0, centre = (float)all->cells[pillar][1] * size;
    for (int i = 0; i < all->counts[pillar]; i++) sum += all->points[pillar][i][0];
    float values[] = {point[2], point[pillars->fields - 1], point[0] - sum / (float)all->counts[pillar],
                      point[1] - (centre + (size / 2 + pillars->grid.min[1]))};
    return isnan(values[feature]) ? 0 : values[feature];
}

static void check_packing(source *from, const plain_pillars *all, const tio_pillars *pillars) {
    tio_feature features[] = {
        {TIO_FIELD, 2}, {TIO_FIELD, pillars->fields - 1}, {TIO_MINUS_MEAN, 0}, {TIO_MINUS_CENTRE, 1}};
    tio_pillar_input input = {features, FEATURES, .pillar_axis = 0, .point_axis = 1, .feature_axis = 2};
    static drawn_spec drawn;
    draw_spec(from, 3, (int64_t[]){pillars->grid.max_pillars, pillars->grid.max_points, FEATURES}, &drawn);
    const tio_spec *spec = &drawn.spec;
    fenced buffer = fence((size_t)tio_layout_end(&spec->layout), draw(from, 2));
    memset(buffer.bytes, 0xEE, buffer.size);
    bool along_features = spec->encoding.count == 1 || spec->encoding.axis == 2;
    CHECK(tio_pillars_pack(pillars, &input, spec, buffer.bytes, buffer.size, NULL) ==
          (along_features ? TIO_OK : TIO_INVALID));
    int64_t index[3] = {0};
    for (bool more = along_features; more; more = next_index(3, spec->layout.shape, index)) {
        float value = feature_of(all, pillars, index[0], index[1], index[2]);
        uint64_t code = reference_encode(value, spec, spec->encoding.count > 1 ? index[2] : 0);
        CHECK(!memcmp(buffer.bytes + reference_offset(&spec->layout, index), &code,
                      (size_t)tio_dtype_bytes(spec->layout.dtype)));
    }
    release(buffer);
}

void check_pillars(source *from) {
    static const float odd[] = {NAN, INFINITY, -INFINITY, 3e38f, -0.0f, 1e-42f, 0, -1};
    float size = (float[]){0.16f, 1, 0.001f}[draw(from, 3)];
    tio_grid grid = {{-2, -3, -1},
                     {2, 3, 1},
                     {size, size, draw(from, 2) ? 2 : size},
                     1 + (int32_t)draw(from, MOST_POINTS),
                     1 + (int32_t)draw(from, MOST_PILLARS)};
    if (draw(from, 8) == 7)
        (float *[]){grid.min, grid.max, grid.cell_size}[draw(from, 3)][draw(from, 3)] = odd[draw(from, 8)];
    int32_t count = (int32_t)draw(from, 700), fields = 3 + (int32_t)draw(from, 4);
    fenced cloud = fence((size_t)(4 * count * fields), draw(from, 2));
    float *points = (float *)cloud.bytes;
    for (int i = 0; i < count * fields; i++) {
        uint64_t bits = next_random(&from->state);
        points[i] = bits % 50 ? (float)((int)(bits >> 8 & 7) - 4) * 0.53f : odd[bits >> 8 & 7];
    }

    tio_pillars pillars;
    fenced workspace = fence(tio_pillars_workspace_bytes(&grid, count), draw(from, 2));
    tio_status status =
        tio_pillars_group(&pillars, &grid, points, count, fields, workspace.bytes, workspace.size, NULL);
    CHECK(status == (workspace.size ? TIO_OK : TIO_INVALID));
    if (status == TIO_OK) {
        plain_pillars all = {0};
        for (int i = 0; i < count; i++) add_point(&all, &grid, points + i * fields);
        CHECK(pillars.count == all.count && !memcmp(pillars.counts, all.counts, 4 * (size_t)all.count));
        CHECK(!memcmp(pillars.cells_zyx, all.cells, 12 * (size_t)all.count));
        fenced voxels = fence((size_t)(4 * all.count * grid.max_points * fields), draw(from, 2));
        CHECK(tio_pillars_voxels(&pillars, (float *)voxels.bytes, voxels.size, NULL) == TIO_OK);
        for (int pillar = 0; pillar < all.count; pillar++)
            for (int i = 0; i < all.counts[pillar]; i++)
                CHECK(!memcmp(voxels.bytes + 4 * (pillar * grid.max_points + i) * fields, all.points[pillar][i],
                              4 * (size_t)fields));
        release(voxels);
        check_packing(from, &all, &pillars);
    }
    release(workspace);
    release(cloud);
}
