/* Plans for whole tensors. */
#include "plan.h"

typedef struct {
    tio_job job;
    tio_extent values;
    int schedule_count;
    tio_schedule schedules[2]; /* the whole blocks, and a last one that is not full */
} tensor_plan;

_Static_assert(sizeof(tensor_plan) <= sizeof(tio_plan), "tio_plan is too small");

static tio_loop axis_loop(const tio_job *job, int64_t count, int64_t values, int64_t codes, int64_t entries) {
    tio_loop loop = {count, {[TIO_ENTRY] = entries}};
    loop.stride[job->values_track] = values;
    loop.stride[!job->values_track] = codes;
    return loop;
}

int tio_lower_box(const tio_job *job, const int64_t *first, const int64_t *counts, const int64_t *value_strides,
                  tio_nest nests[3]) {
    const tio_layout *layout = &job->layout;
    int entry_axis = job->encoding.count > 1 ? job->encoding.axis : -1;
    int block_axis = layout->block_size ? layout->block_axis : -1;
    tio_nest whole = {.depth = layout->rank};
    for (int axis = 0; axis < layout->rank; axis++)
        whole.loops[axis] =
            axis_loop(job, counts[axis], value_strides[axis], layout->stride_bytes[axis], axis == entry_axis);

    int64_t index[TIO_MAX_RANK], lanes = layout->block_size;
    memcpy(index, first, (size_t)layout->rank * sizeof *first);
    for (int made = 0;;) {
        tio_nest *nest = &nests[made++];
        *nest = whole;
        nest->start[!job->values_track] = tio_layout_offset(layout, index);
        nest->start[TIO_ENTRY] = entry_axis < 0 ? 0 : index[entry_axis];
        if (block_axis < 0) return made;

        int64_t done = index[block_axis] - first[block_axis], left = counts[block_axis] - done;
        int64_t taken = tio_min(lanes - index[block_axis] % lanes, left), blocks = taken == lanes ? left / lanes : 1;
        int64_t stride = value_strides[block_axis], entries = block_axis == entry_axis;
        nest->start[job->values_track] = done * stride;
        nest->loops[block_axis] =
            axis_loop(job, blocks, taken * stride, layout->stride_bytes[block_axis], taken * entries);
        nest->loops[nest->depth++] = axis_loop(job, taken, stride, tio_dtype_bytes(layout->dtype), entries);
        if (blocks * taken == left) return made;
        index[block_axis] += blocks * taken;
    }
}

tio_status tio_measure_extent(int rank, const int64_t *shape, const int64_t *strides, int element_bytes,
                              tio_extent *extent, tio_error *error) {
    *extent = (tio_extent){.bytes = element_bytes};
    for (int axis = 0; axis < rank; axis++) {
        TIO_TRY(tio_check_range("a stride of the values", strides[axis], -TIO_MAX_SIZE, TIO_MAX_SIZE, error));
        int64_t reach = tio_times(shape[axis] - 1, tio_abs(strides[axis]));
        extent->bytes += reach;
        if (strides[axis] < 0) extent->origin += reach;
    }
    return tio_check_range("the span of the values", extent->bytes, 0, TIO_MAX_SIZE, error);
}

static tio_status make_plan(tio_plan *storage, const tio_spec *spec, int values_track, const tio_array *values,
                            const tio_pack_options *options, tio_error *error) {
    tensor_plan *plan = (tensor_plan *)storage;
    const tio_layout *layout = &spec->layout;
    plan->schedule_count = 0;
    TIO_TRY(tio_job_init(&plan->job, spec, values_track, values ? values->dtype : TIO_FLOAT32, options, error));
    tio_array dense = {.dtype = TIO_FLOAT32};
    if (!values) {
        int64_t stride = sizeof(float);
        for (int axis = layout->rank - 1; axis >= 0; stride *= layout->shape[axis--]) dense.stride_bytes[axis] = stride;
        values = &dense;
    }
    TIO_TRY(tio_measure_extent(layout->rank, layout->shape, values->stride_bytes, tio_dtype_bytes(values->dtype),
                               &plan->values, error));

    tio_nest nests[3];
    plan->schedule_count =
        tio_lower_box(&plan->job, (int64_t[TIO_MAX_RANK]){0}, layout->shape, values->stride_bytes, nests);
    for (int i = 0; i < plan->schedule_count; i++) {
        nests[i].start[values_track] += plan->values.origin;
        bool pads = values_track == TIO_FROM && !plan->job.recipe.options.keep_padding;
        tio_schedule_nest(&plan->schedules[i], &plan->job, &nests[i],
                          pads ? tio_find_room(layout, i == plan->schedule_count - 1) : (tio_room){0});
    }
    return TIO_OK;
}

tio_status tio_plan_pack(tio_plan *plan, const tio_spec *spec, const tio_array *values, const tio_pack_options *options,
                         tio_error *error) {
    return make_plan(plan, spec, TIO_FROM, values, options, error);
}

tio_status tio_plan_unpack(tio_plan *plan, const tio_spec *spec, const tio_array *values, tio_error *error) {
    return make_plan(plan, spec, TIO_TO, values, NULL, error);
}

tio_status tio_begin(const tio_job *job, tio_extent values, const void *from, size_t from_bytes, void *to,
                     size_t to_bytes, bool rows_bring_gaps, tio_error *error) {
    bool packing = job->values_track == TIO_FROM;
    size_t values_bytes = packing ? from_bytes : to_bytes, buffer_bytes = packing ? to_bytes : from_bytes;
    TIO_TRY(tio_layout_check_length(&job->layout, buffer_bytes, error));
    if (values_bytes < (uint64_t)values.bytes)
        return tio_fail(error, TIO_WRONG_SIZE, "the values span %" PRId64 " bytes, but their memory has %zu",
                        values.bytes, values_bytes);
    TIO_TRY(tio_check_apart(packing ? from : to, values.bytes, packing ? to : from, (int64_t)buffer_bytes, error));
    if (packing && job->padded && !job->recipe.options.keep_padding)
        tio_fill_padding(job, to, (int64_t)to_bytes, rows_bring_gaps);
    return TIO_OK;
}

static tio_status check_made(const tensor_plan *plan, tio_error *error) {
    return plan->schedule_count
               ? TIO_OK
               : tio_fail(error, TIO_INVALID,
                          "the plan was not made; check what tio_plan_pack or tio_plan_unpack returned");
}

tio_status tio_run_begin(const tio_plan *storage, const void *from, size_t from_bytes, void *to, size_t to_bytes,
                         tio_error *error) {
    const tensor_plan *plan = (const tensor_plan *)storage;
    TIO_TRY(check_made(plan, error));
    return tio_begin(&plan->job, plan->values, from, from_bytes, to, to_bytes, false, error);
}

tio_status tio_run_part(const tio_plan *storage, const void *from, void *to, int part, int parts, tio_error *error) {
    const tensor_plan *plan = (const tensor_plan *)storage;
    TIO_TRY(check_made(plan, error));
    TIO_TRY(tio_check_range("the part", part, 0, (int64_t)parts - 1, error));
    for (int i = 0; i < plan->schedule_count; i++)
        TIO_TRY(tio_run_schedule(&plan->job, &plan->schedules[i], from, to, part, parts, error));
    return TIO_OK;
}

tio_status tio_run(const tio_plan *storage, const void *from, size_t from_bytes, void *to, size_t to_bytes,
                   tio_error *error) {
    const tensor_plan *plan = (const tensor_plan *)storage;
    TIO_TRY(check_made(plan, error));
    TIO_TRY(
        tio_begin(&plan->job, plan->values, from, from_bytes, to, to_bytes, plan->schedules[0].streamed_gap, error));
    return tio_run_part(storage, from, to, 0, 1, error);
}
