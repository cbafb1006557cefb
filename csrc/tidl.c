/* TIDL's description of a tensor, as a layout. */
#include "common.h"

tio_status tio_tidl_dtype(int element_type, tio_dtype *dtype, tio_error *error) {
    /* The last is bool, one byte each. */
    static const tio_dtype dtypes[] = {TIO_UINT8, TIO_INT8,    TIO_UINT16, TIO_INT16, TIO_UINT32,
                                       TIO_INT32, TIO_FLOAT32, TIO_UINT64, TIO_INT64, TIO_UINT8};
    TIO_TRY(tio_check_range("elementType", element_type, 0, sizeof dtypes / sizeof *dtypes - 1, error));
    *dtype = dtypes[element_type];
    return TIO_OK;
}

static tio_status check_fields(const tio_tidl_tensor *tensor, tio_error *error) {
    const struct {
        const char *name;
        int64_t value, least;
    } fields[] = {
        {"width", tensor->width, 1},
        {"height", tensor->height, 1},
        {"channels", tensor->channels, 1},
        {"dim1", tensor->dim1, 0},
        {"dim2", tensor->dim2, 0},
        {"batches", tensor->batches, 0},
        {"pad_left", tensor->pad_left, 0},
        {"pad_top", tensor->pad_top, 0},
        {"pad_right", tensor->pad_right, 0},
        {"pad_bottom", tensor->pad_bottom == -1 ? 0 : tensor->pad_bottom, 0},
        {"pad_channels", tensor->pad_channels, 0},
        {"channel_pitch", tensor->channel_pitch, 0},
        {"the stored buffer size", tensor->buffer_size, 0},
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        TIO_TRY(tio_check_range(fields[i].name, fields[i].value, fields[i].least, TIO_MAX_SIZE, error));
    return TIO_OK;
}

/* Makes the channel pitch and the bottom pad agree: a padded plane is the pitch rounded up to whole rows. */
static tio_status settle_pitch(tio_tidl_tensor *tensor, int64_t line, tio_error *error) {
    int64_t filled_rows = tensor->pad_top + tensor->height;
    if (!tensor->channel_pitch) tensor->channel_pitch = tio_times(line, filled_rows + tio_max(tensor->pad_bottom, 0));
    TIO_TRY(tio_check_range("a plane's size", tensor->channel_pitch, 1, TIO_MAX_SIZE, error));
    int64_t least = tio_times(line, filled_rows) - tensor->pad_right;
    if (tensor->channel_pitch < least)
        return tio_fail(error, TIO_INVALID,
                        "channel_pitch must be at least %" PRId64 " elements to hold %" PRId64
                        " rows at a line pitch of %" PRId64 ", found %" PRId64 "; the planes would overlap",
                        least, filled_rows, line, tensor->channel_pitch);
    int64_t derived = tio_ceil_div(tensor->channel_pitch, line) - filled_rows;
    if (tensor->pad_bottom < 0) tensor->pad_bottom = derived;
    if (tensor->pad_bottom >= derived) return TIO_OK;
    return tio_fail(error, TIO_INVALID,
                    "a channel_pitch of %" PRId64 " needs a pad_bottom of %" PRId64 ", found %" PRId64
                    "; leave pad_bottom out and it follows from the pitch",
                    tensor->channel_pitch, derived, tensor->pad_bottom);
}

static void add_axis(tio_layout *layout, int64_t length, int64_t pitch) {
    layout->shape[layout->rank] = length;
    layout->stride_bytes[layout->rank++] = tio_times(pitch, tio_dtype_bytes(layout->dtype));
}

tio_status tio_tidl_layout(tio_tidl_tensor *tensor, tio_layout *layout, tio_error *error) {
    TIO_TRY(check_fields(tensor, error));
    tensor->dim1 = tio_max(tensor->dim1, 1);
    tensor->dim2 = tio_max(tensor->dim2, 1);
    tensor->batches = tio_max(tensor->batches, 1);
    int64_t line = tensor->pad_left + tensor->width + tensor->pad_right;
    TIO_TRY(settle_pitch(tensor, line, error));

    int64_t plane = tio_times(line, tensor->pad_top + tensor->height + tensor->pad_bottom);
    int64_t groups = tio_times(tensor->dim1, tensor->dim2);
    int64_t one_channel = tio_times(plane, tio_times(groups, tensor->batches));
    int64_t own = tio_times(one_channel, tensor->channels);
    if (!tensor->buffer_size) tensor->buffer_size = tio_times(one_channel, tensor->channels + tensor->pad_channels);
    TIO_TRY(tio_check_range("the tensor's size", tio_max(own, tensor->buffer_size), 1, TIO_MAX_SIZE, error));

    int element = tio_dtype_bytes(tensor->dtype);
    *layout = (tio_layout){.dtype = tensor->dtype,
                           .offset_bytes = (tensor->pad_top * line + tensor->pad_left) * element,
                           .size_bytes = tensor->buffer_size * element,
                           .spare_bytes = tio_max(tensor->buffer_size - own, 0) * element};
    int64_t volume = tensor->channels * tensor->channel_pitch;
    add_axis(layout, tensor->batches, groups * volume);
    if (tensor->channels_last) {
        if (plane != tensor->width * tensor->height || groups > 1)
            return tio_fail(error, TIO_INVALID,
                            "an NHWC tensor has no pads, no DIM1 or DIM2, and width * height as its channel pitch; "
                            "leave them out or use NCHW");
        add_axis(layout, tensor->height, tensor->width * tensor->channels);
        add_axis(layout, tensor->width, tensor->channels);
        add_axis(layout, tensor->channels, 1);
    } else {
        if (tensor->dim1 > 1) add_axis(layout, tensor->dim1, tensor->dim2 * volume);
        if (tensor->dim2 > 1) add_axis(layout, tensor->dim2, volume);
        add_axis(layout, tensor->channels, tensor->channel_pitch);
        add_axis(layout, tensor->height, line);
        add_axis(layout, tensor->width, 1);
    }
    return tio_layout_check(layout, error);
}
