/* Validating layouts and computing addresses. */
#include "loops.h"

static int64_t lanes_of(const tio_layout *layout, int axis) {
    return layout->block_size && axis == layout->block_axis ? layout->block_size : 1;
}

/* How often an axis's stride is taken: its length, or its number of blocks. */
static int64_t steps_of(const tio_layout *layout, int axis) {
    return tio_ceil_div(layout->shape[axis], lanes_of(layout, axis));
}

/* The bytes of one element, or of one block. */
static int64_t unit_bytes(const tio_layout *layout) {
    return tio_dtype_bytes(layout->dtype) * tio_max(layout->block_size, 1);
}

/* Lists the axes that take more than one step, by rising stride, and returns their number. */
static int moving_axes(const tio_layout *layout, int *axes) {
    int count = 0;
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        if (steps_of(layout, axis) == 1) continue;
        int place = count++;
        for (; place > 0 && layout->stride_bytes[axes[place - 1]] > layout->stride_bytes[axis]; place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    return count;
}

static tio_status check_shape(const tio_layout *layout, tio_error *error) {
    if (!tio_dtype_bytes(layout->dtype) || layout->dtype == TIO_FLOAT64)
        return tio_fail(error, TIO_INVALID, "a buffer holds integers, float16 or float32, found %s",
                        tio_dtype_name(layout->dtype));
    TIO_TRY(tio_check_range("the rank", layout->rank, 0, TIO_MAX_RANK, error));
    for (int axis = 0; axis < layout->rank; axis++)
        TIO_TRY(tio_check_range("the length of an axis", layout->shape[axis], 1, TIO_MAX_SIZE, error));
    TIO_TRY(tio_check_range("the block size", layout->block_size, 0, TIO_MAX_SIZE, error));
    if (!layout->block_size) return TIO_OK;
    return tio_check_range("the blocked axis", layout->block_axis, 0, layout->rank - 1, error);
}

static tio_status check_bytes(const tio_layout *layout, const char *what, int64_t bytes, tio_error *error) {
    TIO_TRY(tio_check_range(what, bytes, 0, TIO_MAX_SIZE, error));
    int element = tio_dtype_bytes(layout->dtype);
    if (bytes % element == 0) return TIO_OK;
    return tio_fail(error, TIO_INVALID, "%s counts bytes and must be a multiple of %d for %s, found %" PRId64, what,
                    element, tio_dtype_name(layout->dtype), bytes);
}

/* Checks everything but size_bytes. */
static tio_status check_placement(const tio_layout *layout, tio_error *error) {
    TIO_TRY(check_shape(layout, error));
    TIO_TRY(check_bytes(layout, "the offset", layout->offset_bytes, error));
    TIO_TRY(check_bytes(layout, "the spare room", layout->spare_bytes, error));
    for (int axis = 0; axis < layout->rank; axis++)
        TIO_TRY(check_bytes(layout, "a stride", layout->stride_bytes[axis], error));
    int axes[TIO_MAX_RANK], count = moving_axes(layout, axes);
    int64_t span = unit_bytes(layout);
    for (int i = 0; i < count; i++) {
        int64_t stride = layout->stride_bytes[axes[i]];
        if (stride < span)
            return tio_fail(error, TIO_INVALID,
                            "elements overlap or interleave: axis %d has a stride of %" PRId64
                            " bytes, but what lies inside it spans %" PRId64 "; strides count bytes, not elements",
                            axes[i], stride, span);
        span += tio_times(steps_of(layout, axes[i]) - 1, stride);
        TIO_TRY(tio_check_range("the tensor's size", span, 0, TIO_MAX_SIZE, error));
    }
    return TIO_OK;
}

tio_status tio_layout_dense(tio_layout *layout, const int *order, const int64_t *align_bytes, tio_error *error) {
    TIO_TRY(check_shape(layout, error));
    int64_t stride = unit_bytes(layout);
    unsigned seen = 0;
    for (int place = layout->rank - 1; place >= 0; place--) {
        int axis = order ? order[place] : place;
        if (axis < 0 || axis >= layout->rank || (seen >> axis & 1))
            return tio_fail(error, TIO_INVALID, "the order must name each axis once");
        seen |= 1u << axis;
        if (align_bytes && align_bytes[axis]) {
            TIO_TRY(check_bytes(layout, "an alignment", align_bytes[axis], error));
            stride = tio_ceil_div(stride, align_bytes[axis]) * align_bytes[axis];
        }
        layout->stride_bytes[axis] = stride;
        stride = tio_times(stride, steps_of(layout, axis));
        TIO_TRY(tio_check_range("the tensor's size", stride, 0, TIO_MAX_SIZE, error));
    }
    return tio_layout_fit_size(layout, error);
}

tio_status tio_layout_fit_size(tio_layout *layout, tio_error *error) {
    TIO_TRY(check_placement(layout, error));
    int64_t bytes = unit_bytes(layout);
    for (int axis = 0; axis < layout->rank; axis++)
        bytes = tio_max(bytes, steps_of(layout, axis) * layout->stride_bytes[axis]);
    layout->size_bytes = layout->offset_bytes + bytes + layout->spare_bytes;
    return tio_layout_check(layout, error);
}

tio_status tio_layout_check(const tio_layout *layout, tio_error *error) {
    TIO_TRY(check_placement(layout, error));
    TIO_TRY(check_bytes(layout, "the buffer's size", layout->size_bytes, error));
    int64_t end = tio_layout_end(layout);
    if (layout->size_bytes - layout->spare_bytes >= end) return TIO_OK;
    return tio_fail(error, TIO_INVALID,
                    "the last element ends at byte %" PRId64 ", but the buffer has %" PRId64 " bytes, %" PRId64
                    " of them spare; enlarge it or check the strides",
                    end, layout->size_bytes, layout->spare_bytes);
}

int64_t tio_layout_offset(const tio_layout *layout, const int64_t *index) {
    int64_t offset = layout->offset_bytes;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (index[axis] < 0 || index[axis] >= layout->shape[axis]) return -1;
        int64_t lanes = lanes_of(layout, axis);
        offset += index[axis] / lanes * layout->stride_bytes[axis];
        offset += index[axis] % lanes * tio_dtype_bytes(layout->dtype);
    }
    return offset;
}

int64_t tio_layout_end(const tio_layout *layout) {
    int64_t last[TIO_MAX_RANK] = {0};
    for (int axis = 0; axis < layout->rank; axis++) last[axis] = layout->shape[axis] - 1;
    return tio_layout_offset(layout, last) + tio_dtype_bytes(layout->dtype);
}

bool tio_layout_accepts(const tio_layout *layout, size_t buffer_bytes) {
    return buffer_bytes == (uint64_t)layout->size_bytes ||
           (buffer_bytes <= (uint64_t)(layout->size_bytes - layout->spare_bytes) &&
            buffer_bytes >= (uint64_t)tio_layout_end(layout));
}

tio_status tio_layout_check_length(const tio_layout *layout, size_t buffer_bytes, tio_error *error) {
    if (tio_layout_accepts(layout, buffer_bytes)) return TIO_OK;
    return tio_fail(error, TIO_WRONG_SIZE, "expected a buffer of %" PRId64 " bytes, found %zu", layout->size_bytes,
                    buffer_bytes);
}

bool tio_layout_index(const tio_layout *layout, int64_t byte, int64_t *index) {
    if (byte < layout->offset_bytes) return false;
    int64_t rest = byte - layout->offset_bytes;
    for (int axis = 0; axis < layout->rank; axis++) index[axis] = 0;
    int axes[TIO_MAX_RANK];
    for (int i = moving_axes(layout, axes) - 1; i >= 0; i--) {
        int axis = axes[i];
        int64_t steps = rest / layout->stride_bytes[axis];
        if (steps >= steps_of(layout, axis)) return false;
        index[axis] = steps * lanes_of(layout, axis);
        rest %= layout->stride_bytes[axis];
    }
    if (rest >= unit_bytes(layout)) return false;
    if (!layout->block_size) return true;
    index[layout->block_axis] += rest / tio_dtype_bytes(layout->dtype);
    return index[layout->block_axis] < layout->shape[layout->block_axis];
}

tio_nest tio_layout_nest(const tio_layout *layout) {
    tio_nest nest = {.start = {[TIO_TO] = layout->offset_bytes}};
    nest.loops[nest.depth++] = (tio_loop){tio_max(layout->block_size, 1), {[TIO_TO] = tio_dtype_bytes(layout->dtype)}};
    for (int axis = 0; axis < layout->rank; axis++)
        nest.loops[nest.depth++] = (tio_loop){steps_of(layout, axis), {[TIO_TO] = layout->stride_bytes[axis]}};
    tio_nest_normalise(&nest, TIO_TO);
    return nest;
}
