/* Writing grouped points: as voxels, as scatter indices, or decorated into a device's buffer. */
#include "plan.h"

enum { BATCH_VALUES = 2048, BATCH_POINTS = 128, BATCH_PILLARS = 128 };

static const float *point_at(const tio_pillars *pillars, int32_t row) {
    return pillars->points + (int64_t)row * pillars->fields;
}

/* Fails unless `bytes` of output fit their memory and leave the cloud and the workspace alone. */
static tio_status check_output(const tio_pillars *pillars, const void *output, int64_t bytes, size_t available,
                               tio_error *error) {
    if (available < (uint64_t)bytes)
        return tio_fail(error, TIO_WRONG_SIZE, "the output needs %" PRId64 " bytes, found %zu", bytes, available);
    TIO_TRY(
        tio_check_apart(pillars->points, INT64_C(4) * pillars->point_count * pillars->fields, output, bytes, error));
    int64_t workspace_bytes = (const char *)(pillars->owners + pillars->point_count) - (const char *)pillars->indices;
    return tio_check_apart(pillars->indices, workspace_bytes, output, bytes, error);
}

/* Copies 16 bytes at a time, the last piece overlapping, since points are too short to be worth a call. */
TIO_INLINE void copy_short(uint8_t *to, const uint8_t *from, int64_t bytes) {
    if (bytes < 16) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    memcpy(to, from, 16);
    for (int64_t at = bytes - 16; at > 0; at -= 16) memcpy(to + at, from + at, 16);
}

tio_status tio_pillars_voxels(const tio_pillars *grouped, float *voxels, size_t voxels_bytes, tio_error *error) {
    const tio_pillars own = *grouped, *pillars = &own; /* a copy, which the stores cannot alias */
    int64_t point_bytes = 4 * pillars->fields, voxel_bytes = point_bytes * pillars->grid.max_points;
    TIO_TRY(check_output(pillars, voxels, tio_times(voxel_bytes, pillars->count), voxels_bytes, error));
    int64_t batch = tio_max(TIO_SCRATCH_BYTES / voxel_bytes, 1); /* zeroed together, and then still in the cache */
    for (int64_t first = 0; first < pillars->count; first += batch) {
        int64_t end = tio_min(first + batch, pillars->count);
        memset((uint8_t *)voxels + first * voxel_bytes, 0, (size_t)((end - first) * voxel_bytes));
        for (int32_t member = pillars->starts[first], past = pillars->starts[end]; member < past; member++) {
            int32_t pillar = pillars->owners[member];
            uint8_t *to = (uint8_t *)voxels + pillar * voxel_bytes + (member - pillars->starts[pillar]) * point_bytes;
            copy_short(to, (const uint8_t *)point_at(pillars, pillars->members[member]), point_bytes);
        }
    }
    return TIO_OK;
}

tio_status tio_pillars_scatter_indices(const tio_pillars *pillars, int32_t *indices, size_t indices_bytes,
                                       tio_error *error) {
    TIO_TRY(check_output(pillars, indices, INT64_C(4) * pillars->grid.max_pillars, indices_bytes, error));
    for (int32_t pillar = 0; pillar < pillars->grid.max_pillars; pillar++) {
        int64_t index = pillar < pillars->count ? pillars->indices[pillar] : -1;
        if (index > INT32_MAX) return tio_check_range("an int32 scatter index", index, 0, INT32_MAX, error);
        indices[pillar] = (int32_t)index;
    }
    return TIO_OK;
}

static tio_status check_features(const tio_pillar_input *input, int32_t fields, tio_error *error) {
    TIO_TRY(tio_check_range("the number of features", input->feature_count, 1, TIO_MAX_FEATURES, error));
    for (const tio_feature *feature = input->features; feature < input->features + input->feature_count; feature++) {
        TIO_TRY(tio_check_range("a feature's kind", feature->kind, TIO_FIELD, TIO_DISTANCE, error));
        if (feature->kind == TIO_FIELD && feature->field >= fields)
            return tio_fail(error, TIO_INVALID,
                            "a feature takes field %d (from 0), but the cloud has %d fields; read more of them or list "
                            "other features",
                            feature->field, fields);
        if (feature->kind != TIO_DISTANCE)
            TIO_TRY(tio_check_range("a feature's field", feature->field, 0, feature->kind == TIO_FIELD ? fields - 1 : 2,
                                    error));
    }
    return TIO_OK;
}

static tio_status check_axes(const tio_grid *grid, const tio_pillar_input *input, const tio_spec *spec,
                             tio_error *error) {
    const int axes[] = {input->pillar_axis, input->point_axis, input->feature_axis};
    const int64_t lengths[] = {grid->max_pillars, grid->max_points, input->feature_count};
    int64_t expected[TIO_MAX_RANK] = {0};
    for (int i = 0; i < 3; i++) {
        TIO_TRY(
            tio_check_range("the axis of the pillars, points or features", axes[i], 0, spec->layout.rank - 1, error));
        if (expected[axes[i]]) return tio_fail(error, TIO_INVALID, "pillars, points and features need an axis each");
        expected[axes[i]] = lengths[i];
    }
    for (int axis = 0; axis < spec->layout.rank; axis++)
        if (spec->layout.shape[axis] != tio_max(expected[axis], 1))
            return tio_fail(error, TIO_INVALID, "axis %d must have length %" PRId64 ", found %" PRId64, axis,
                            tio_max(expected[axis], 1), spec->layout.shape[axis]);
    if (spec->encoding.count <= 1 || spec->encoding.axis == input->feature_axis) return TIO_OK;
    return tio_fail(error, TIO_INVALID,
                    "the encoding must hold for the whole tensor or run along the features (axis %d), found axis %d; "
                    "check the order",
                    input->feature_axis, spec->encoding.axis);
}

/* Decorated points on their way to the buffer. Their values lie feature after feature; a plan converts them
 * to codes in the buffer's own order of the two, and those are then placed. */
typedef struct {
    const tio_pillar_input *input;
    const tio_layout *layout;
    uint8_t *buffer;
    tio_plan plan;
    int count, capacity;
    size_t code_bytes; /* of a full batch */
    bool gapless;      /* whether a point's features lie side by side in the buffer */
    int64_t feature_offsets[TIO_MAX_FEATURES], point_offsets[BATCH_POINTS];
    float values[BATCH_VALUES];
    uint8_t codes[BATCH_VALUES * 8];
} batch;

TIO_INLINE int64_t offset_along(const tio_layout *layout, int axis, int64_t position) {
    int64_t lanes = layout->block_size, stride = layout->stride_bytes[axis];
    if (!lanes || layout->block_axis != axis) return position * stride;
    return position / lanes * stride + position % lanes * tio_dtype_bytes(layout->dtype);
}

static tio_status start_batch(batch *b, const tio_spec *spec, tio_error *error) {
    int features = b->input->feature_count, element = tio_dtype_bytes(spec->layout.dtype);
    b->count = 0;
    b->capacity = (int)tio_min(BATCH_VALUES / features, BATCH_POINTS);
    b->gapless = true;
    for (int f = 0; f < features; f++) {
        b->feature_offsets[f] = offset_along(b->layout, b->input->feature_axis, f);
        b->gapless &= b->feature_offsets[f] == f * element;
    }
    memset(b->values, 0, sizeof b->values);
    b->gapless &= features * element >= 16;
    tio_spec rows = {{.dtype = spec->layout.dtype, .rank = 2, .shape = {features, b->capacity}}, spec->encoding};
    rows.encoding.axis = 0;
    TIO_TRY(tio_layout_dense(&rows.layout, b->gapless ? (int[]){1, 0} : NULL, NULL, error));
    b->code_bytes = (size_t)rows.layout.size_bytes;
    return tio_plan_pack(&b->plan, &rows, NULL, &(tio_pack_options){.replace_nan = true}, error);
}

TIO_INLINE void place_by_feature(const batch *b, int bytes) {
    int features = b->input->feature_count, count = b->count;
    for (int f = 0; f < features; f++) {
        uint8_t *plane = b->buffer + b->feature_offsets[f];
        const uint8_t *codes = b->codes + f * b->capacity * bytes;
        TIO_UNROLL_BY_4
        for (int i = 0; i < count; i++) memcpy(plane + b->point_offsets[i], codes + i * bytes, (size_t)bytes);
    }
}

static tio_status flush(batch *b, tio_error *error) {
    TIO_TRY(tio_run(&b->plan, b->values, sizeof b->values, b->codes, b->code_bytes, error));
    int element = tio_dtype_bytes(b->layout->dtype), point_bytes = element * b->input->feature_count;
    if (b->gapless)
        for (int i = 0; i < b->count; i++)
            copy_short(b->buffer + b->point_offsets[i], b->codes + i * point_bytes, point_bytes);
    else if (element == 1)
        place_by_feature(b, 1);
    else if (element == 2)
        place_by_feature(b, 2);
    else if (element == 4)
        place_by_feature(b, 4);
    else
        place_by_feature(b, 8);
    return TIO_OK;
}

/* Gives every slot the code of 0.0, and the padding its value. The batch still holds zeros. */
static tio_status clear(batch *b, const tio_spec *spec, size_t buffer_bytes, tio_error *error) {
    TIO_TRY(flush(b, error));
    bool all_zero = !spec->layout.pad_bits;
    for (size_t i = 0; i < b->code_bytes; i++) all_zero &= !b->codes[i];
    if (all_zero) {
        memset(b->buffer, 0, buffer_bytes);
        return TIO_OK;
    }
    tio_cloud none = {.dtype = TIO_FLOAT32, .fields = b->input->feature_count};
    return tio_points_pack(spec, b->input->feature_axis, &none, NULL, 0, b->buffer, buffer_bytes, error);
}

/* What the features of some pillars subtract from x, y and z, and where the pillars lie in the buffer. */
typedef struct {
    int32_t first; /* pillar */
    float means[BATCH_PILLARS][3], centres[BATCH_PILLARS][3];
    int64_t offsets[BATCH_PILLARS];
} origins;

static void find_origins(origins *o, const batch *b, const tio_pillars *pillars, int32_t end) {
    const tio_grid grid = pillars->grid;
    for (int32_t pillar = o->first; pillar < end; pillar++) {
        float sums[3] = {0};
        for (int32_t member = pillars->starts[pillar]; member < pillars->starts[pillar + 1]; member++)
            for (int axis = 0; axis < 3; axis++) sums[axis] += point_at(pillars, pillars->members[member])[axis];
        for (int axis = 0; axis < 3; axis++) {
            float size = grid.cell_size[axis], cell = (float)pillars->cells_zyx[3 * pillar + 2 - axis];
            o->means[pillar - o->first][axis] = sums[axis] / (float)pillars->counts[pillar];
            o->centres[pillar - o->first][axis] = cell * size + (size / 2 + grid.min[axis]);
        }
        o->offsets[pillar - o->first] =
            b->layout->offset_bytes + offset_along(b->layout, b->input->pillar_axis, pillar);
    }
}

/* Fills the batch with its count of members from `first` on. */
static void decorate(batch *b, const tio_pillars *pillars, const origins *o, int32_t first) {
    float xyz[TIO_DISTANCE][3][BATCH_POINTS]; /* by the feature's kind */
    const int32_t *members = pillars->members + first, *owners = pillars->owners + first;
    const tio_pillar_input input = *b->input;
    int count = b->count;
    for (int i = 0; i < count; i++) {
        const float *point = point_at(pillars, members[i]);
        for (int axis = 0; axis < 3; axis++) {
            xyz[TIO_FIELD][axis][i] = point[axis];
            xyz[TIO_MINUS_MEAN][axis][i] = point[axis] - o->means[owners[i] - o->first][axis];
            xyz[TIO_MINUS_CENTRE][axis][i] = point[axis] - o->centres[owners[i] - o->first][axis];
        }
    }
    for (int i = 0; i < count; i++)
        b->point_offsets[i] = o->offsets[owners[i] - o->first] +
                              offset_along(b->layout, input.point_axis, first + i - pillars->starts[owners[i]]);
    for (int f = 0; f < input.feature_count; f++) {
        tio_feature feature = input.features[f];
        float *values = b->values + f * b->capacity, *x = xyz[TIO_FIELD][0], *y = xyz[TIO_FIELD][1],
              *z = xyz[TIO_FIELD][2];
        if (feature.kind == TIO_DISTANCE)
            for (int i = 0; i < count; i++) values[i] = sqrtf(x[i] * x[i] + y[i] * y[i] + z[i] * z[i]);
        else if (feature.field < 3)
            memcpy(values, xyz[feature.kind][feature.field], (size_t)count * sizeof *values);
        else
            for (int i = 0; i < count; i++) values[i] = point_at(pillars, members[i])[feature.field];
    }
}

static tio_status pack_members(const tio_pillars *pillars, batch *b, tio_error *error) {
    origins o;
    for (o.first = 0; o.first < pillars->count; o.first += BATCH_PILLARS) {
        int32_t end = (int32_t)tio_min(o.first + BATCH_PILLARS, pillars->count);
        find_origins(&o, b, pillars, end);
        for (int32_t member = pillars->starts[o.first]; member < pillars->starts[end]; member += b->capacity) {
            b->count = (int)tio_min(b->capacity, pillars->starts[end] - member);
            decorate(b, pillars, &o, member);
            TIO_TRY(flush(b, error));
        }
    }
    return TIO_OK;
}

tio_status tio_pillars_pack(const tio_pillars *pillars, const tio_pillar_input *input, const tio_spec *spec,
                            void *buffer, size_t buffer_bytes, tio_error *error) {
    TIO_TRY(tio_encoding_check(&spec->encoding, &spec->layout, error));
    TIO_TRY(check_features(input, pillars->fields, error));
    TIO_TRY(check_axes(&pillars->grid, input, spec, error));
    TIO_TRY(tio_layout_check_length(&spec->layout, buffer_bytes, error));
    TIO_TRY(check_output(pillars, buffer, (int64_t)buffer_bytes, buffer_bytes, error));
    batch b;
    b.input = input;
    b.layout = &spec->layout;
    b.buffer = buffer;
    TIO_TRY(start_batch(&b, spec, error));
    TIO_TRY(clear(&b, spec, buffer_bytes, error));
    uint64_t float_mode = tio_default_float_mode();
    tio_status status = pack_members(pillars, &b, error);
    tio_restore_float_mode(float_mode);
    return status;
}
