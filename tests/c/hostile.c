/* Descriptions full of wrong numbers are refused with a message, or else are safe to use. */
#include <math.h>
#include <string.h>

#include "support.h"

enum { MOST_BYTES = 1 << 20 };

static int64_t any_number(source *from) {
    int64_t small = draw(from, 9), power = INT64_C(1) << draw(from, 63);
    return draw(from, 8) ? small * PICK(from, 1, 1, 4, 64)
                         : PICK(from, -1, power, power - 1, -power, INT64_MAX, INT64_MIN);
}

static bool accepted(tio_status status, tio_error *error) {
    CHECK(status == TIO_OK || error->message[0]);
    error->message[0] = 0;
    return status == TIO_OK;
}

static void use_layout(source *from, const tio_layout *layout) {
    tio_error error = {""};
    int64_t index[TIO_MAX_RANK], dims[TIO_OPENVX_MAX_RANK], byte = any_number(from);
    if (tio_layout_index(layout, byte, index))
        CHECK(tio_layout_offset(layout, index) == byte - byte % tio_dtype_bytes(layout->dtype));
    int rank;
    tio_openvx_patch patch;
    if (accepted(tio_openvx_dims(layout, dims, &rank, &error), &error) &&
        accepted(tio_openvx_map_patch(rank, dims, layout->dtype, NULL, NULL, &patch, &error), &error))
        CHECK(patch.size_bytes >= tio_layout_end(layout));

    static const float scales[] = {0.1f, 1, 0, NAN, INFINITY, 1e-40f, 1e30f, -3};
    int64_t zero_point = any_number(from);
    tio_spec spec = {*layout,
                     {.step = scales + draw(from, 8),
                      .zero_point = &zero_point,
                      .rounding = (tio_rounding)draw(from, 5),
                      .has_code_range = !draw(from, 4),
                      .code_min = any_number(from),
                      .code_max = any_number(from)}};
    if (draw(from, 2)) spec.encoding.step = NULL, zero_point = 0;
    tio_array array = {.dtype = (tio_dtype)draw(from, 12)};
    for (int axis = 0; axis < layout->rank; axis++) array.stride_bytes[axis] = any_number(from);
    tio_plan plan;
    bool packing = draw(from, 2);
    accepted(
        packing ? tio_plan_pack(&plan, &spec, &array, NULL, &error) : tio_plan_unpack(&plan, &spec, &array, &error),
        &error);
    if (layout->size_bytes > MOST_BYTES) return;

    fenced buffer = fence((size_t)layout->size_bytes, draw(from, 2)),
           values = fence((size_t)draw(from, 1 << 16), draw(from, 2));
    for (size_t at = 0; at < values.size; at++) values.bytes[at] = (uint8_t)next_random(&from->state);
    fenced in = packing ? values : buffer, out = packing ? buffer : values;
    accepted(tio_run(&plan, in.bytes, in.size, out.bytes, out.size, &error), &error);
    tio_cloud cloud = {array.dtype, any_number(from), any_number(from), any_number(from), any_number(from)};
    accepted((packing ? tio_points_pack : tio_points_unpack)(&spec, (int)draw(from, 9) - 1, &cloud, in.bytes, in.size,
                                                             out.bytes, out.size, &error),
             &error);
    release(buffer);
    release(values);
}

void check_hostile_descriptions(source *from) {
    tio_error error = {""};
    tio_layout layout = {.dtype = (tio_dtype)draw(from, 12), .rank = (int)PICK(from, 0, 1, 2, 2, 3, 8, 9, -1)};
    for (int axis = 0; axis < TIO_MAX_RANK; axis++) {
        layout.shape[axis] = any_number(from);
        layout.stride_bytes[axis] = any_number(from);
    }
    int64_t *scalars[] = {&layout.offset_bytes, &layout.spare_bytes, &layout.block_size};
    for (int i = 0; i < 3; i++) *scalars[i] = draw(from, 3) ? 0 : any_number(from);
    layout.block_axis = (int)draw(from, 4) - 1;
    layout.size_bytes = any_number(from);

    tio_tidl_tensor tensor = {.dtype = layout.dtype, .channels_last = !draw(from, 4), .pad_bottom = -1};
    int64_t *fields[] = {&tensor.width,      &tensor.height,       &tensor.channels,   &tensor.dim1,
                         &tensor.dim2,       &tensor.batches,      &tensor.pad_left,   &tensor.pad_top,
                         &tensor.pad_right,  &tensor.pad_channels, &tensor.pad_bottom, &tensor.channel_pitch,
                         &tensor.buffer_size};
    for (int i = 0; i < 13; i++)
        if (i < 3 || !draw(from, 4)) *fields[i] = any_number(from);

    int64_t way = draw(from, 4);
    tio_status status = way == 0   ? tio_layout_check(&layout, &error)
                        : way == 1 ? tio_layout_fit_size(&layout, &error)
                        : way == 2 ? tio_layout_dense(&layout, NULL, NULL, &error)
                                   : tio_tidl_layout(&tensor, &layout, &error);
    if (accepted(status, &error)) use_layout(from, &layout);
}
