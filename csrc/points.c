/* Point clouds in the slots of a tensor. Any run of slots is a few boxes, and each box is planned like a tensor. */
#include "plan.h"

/* The axes along which points lie, the outermost first. The last is the field axis, counted in whole points. */
typedef struct {
    int rank;
    int axes[TIO_MAX_RANK];
    int64_t lengths[TIO_MAX_RANK];
    int64_t slots;
} slot_grid;

static tio_status find_slots(const tio_layout *layout, int field_axis, const tio_cloud *cloud, slot_grid *grid,
                             tio_error *error) {
    TIO_TRY(tio_check_range("the field axis", field_axis, 0, layout->rank - 1, error));
    TIO_TRY(tio_check_range("the number of fields", cloud->fields, 1, TIO_MAX_SIZE, error));
    TIO_TRY(tio_check_range("the number of points", cloud->count, 0, TIO_MAX_SIZE, error));
    int64_t length = layout->shape[field_axis];
    if (length % cloud->fields || (length > cloud->fields && layout->block_size && layout->block_axis == field_axis))
        return tio_fail(error, TIO_INVALID,
                        "axis %d has length %" PRId64 ", which does not hold whole points of %" PRId64 " fields",
                        field_axis, length, cloud->fields);
    *grid = (slot_grid){.rank = layout->rank, .slots = 1};
    for (int place = 0; place < layout->rank; place++) {
        int axis = place == layout->rank - 1 ? field_axis : place + (place >= field_axis);
        grid->axes[place] = axis;
        grid->lengths[place] = axis == field_axis ? length / cloud->fields : layout->shape[axis];
        grid->slots *= grid->lengths[place];
    }
    if (cloud->count <= grid->slots) return TIO_OK;
    return tio_fail(error, TIO_WRONG_SIZE, "the tensor holds %" PRId64 " points, found %" PRId64, grid->slots,
                    cloud->count);
}

/* Turns a loop over the elements of interleaved points into one over the fields and one over the points. */
static void split_points(tio_nest *nest, int level, const tio_job *job, const tio_cloud *cloud) {
    tio_loop *fields = &nest->loops[level], *points = &nest->loops[nest->depth++];
    points->count = fields->count / cloud->fields;
    for (int track = 0; track < TIO_TRACKS; track++) points->stride[track] = fields->stride[track] * cloud->fields;
    points->stride[job->values_track] = cloud->point_stride_bytes;
    fields->count = cloud->fields;
}

/* Converts slots [slot, end) with the points of the same numbers, of which the first is at byte `origin`. */
static tio_status run_slots(const tio_job *job, const slot_grid *grid, const tio_cloud *cloud, int64_t origin,
                            int64_t slot, int64_t end, const void *from, void *to, tio_error *error) {
    int field_axis = grid->axes[grid->rank - 1];
    while (slot < end) {
        /* Axes are taken whole from the innermost while they fit; the first that does not is taken in part. */
        int64_t first[TIO_MAX_RANK], counts[TIO_MAX_RANK], strides[TIO_MAX_RANK], inside = 1, taken = 1;
        for (int place = grid->rank - 1; place >= 0; inside *= grid->lengths[place--]) {
            int axis = grid->axes[place];
            first[axis] = slot / inside % grid->lengths[place];
            counts[axis] =
                taken < inside ? 1 : tio_max(tio_min(grid->lengths[place] - first[axis], (end - slot) / inside), 1);
            strides[axis] = counts[axis] > 1 ? inside * cloud->point_stride_bytes : 0;
            taken *= counts[axis];
        }
        bool interleaved = counts[field_axis] > 1;
        first[field_axis] *= cloud->fields;
        counts[field_axis] *= cloud->fields;
        strides[field_axis] = cloud->field_stride_bytes;

        tio_nest nests[3];
        for (int i = 0, count = tio_lower_box(job, first, counts, strides, nests); i < count; i++) {
            if (interleaved) split_points(&nests[i], field_axis, job, cloud);
            nests[i].start[job->values_track] += origin + slot * cloud->point_stride_bytes;
            if (!job->convert && !cloud->point_stride_bytes) { /* repeating one point needs no tiles */
                tio_mover mover;
                tio_mover_init(&mover, job->kernels, &nests[i], job->element_bytes[TIO_TO], (tio_room){0});
                tio_move(&mover, from, to);
                continue;
            }
            tio_schedule schedule;
            tio_schedule_nest(&schedule, job, &nests[i], (tio_room){0});
            TIO_TRY(tio_run_schedule(job, &schedule, from, to, 0, 1, error));
        }
        slot += taken;
    }
    return TIO_OK;
}

tio_status tio_cloud_extent(const tio_cloud *cloud, tio_extent *extent, tio_error *error) {
    *extent = (tio_extent){0};
    if (!cloud->count) return TIO_OK;
    return tio_measure_extent(2, (int64_t[]){cloud->count, cloud->fields},
                              (int64_t[]){cloud->point_stride_bytes, cloud->field_stride_bytes},
                              tio_dtype_bytes(cloud->dtype), extent, error);
}

static tio_status run_cloud(const tio_job *job, int field_axis, const tio_cloud *cloud, slot_grid *grid,
                            const void *from, size_t from_bytes, void *to, size_t to_bytes, tio_error *error) {
    tio_extent extent;
    TIO_TRY(find_slots(&job->layout, field_axis, cloud, grid, error));
    TIO_TRY(tio_cloud_extent(cloud, &extent, error));
    TIO_TRY(tio_begin(job, extent, from, from_bytes, to, to_bytes, false, error));
    return run_slots(job, grid, cloud, extent.origin, 0, cloud->count, from, to, error);
}

/* Gives the slots after the cloud's the code of 0.0. Where that is one code for all, it is made once and copied. */
static tio_status clear_slots(tio_job *job, const slot_grid *grid, const tio_cloud *cloud, void *buffer,
                              tio_error *error) {
    const tio_cloud zeros = {.fields = cloud->fields};
    const tio_recipe *recipe = &job->recipe;
    uint8_t zero[8] = {0}, code[8];
    bool unshifted = !recipe->has_bias && !recipe->has_zero_point && tio_is_integer(recipe->to_type);
    if (job->encoding.count <= 1 || unshifted) {
        tio_schedule once;
        tio_schedule_nest(&once, job, &(tio_nest){0}, (tio_room){0});
        TIO_TRY(tio_run_schedule(job, &once, zero, code, 0, 1, error));
        memcpy(zero, code, (size_t)job->element_bytes[TIO_TO]);
        job->convert = TIO_SKIP;
        job->encoding.count = 0;
        job->element_bytes[TIO_FROM] = job->element_bytes[TIO_TO];
    }
    return run_slots(job, grid, &zeros, 0, cloud->count, grid->slots, zero, buffer, error);
}

tio_status tio_points_pack(const tio_spec *spec, int field_axis, const tio_cloud *cloud, const void *points,
                           size_t points_bytes, void *buffer, size_t buffer_bytes, tio_error *error) {
    tio_job job;
    slot_grid grid;
    TIO_TRY(tio_job_init(&job, spec, TIO_FROM, cloud->dtype, &(tio_pack_options){.replace_nan = true}, error));
    TIO_TRY(run_cloud(&job, field_axis, cloud, &grid, points, points_bytes, buffer, buffer_bytes, error));

    if (cloud->count == grid.slots) return TIO_OK;
    if (cloud->dtype != TIO_FLOAT32) TIO_TRY(tio_job_init(&job, spec, TIO_FROM, TIO_FLOAT32, NULL, error));
    return clear_slots(&job, &grid, cloud, buffer, error);
}

tio_status tio_points_unpack(const tio_spec *spec, int field_axis, const tio_cloud *cloud, const void *buffer,
                             size_t buffer_bytes, void *points, size_t points_bytes, tio_error *error) {
    tio_job job;
    slot_grid grid;
    TIO_TRY(tio_job_init(&job, spec, TIO_TO, cloud->dtype, NULL, error));
    return run_cloud(&job, field_axis, cloud, &grid, buffer, buffer_bytes, points, points_bytes, error);
}
