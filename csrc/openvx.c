/* OpenVX tensors: dense, dimension 0 fastest, padding counted as part of each dimension. */
#include "common.h"

/* Lists the axes from the innermost in memory. Of equal strides, those of length 1 lie further in. */
static void sort_axes(const tio_layout *layout, int *axes) {
    for (int count = 0; count < layout->rank; count++) {
        int axis = layout->rank - 1 - count, place = count;
        for (; place > 0; place--) {
            int other = axes[place - 1];
            int64_t difference = layout->stride_bytes[other] - layout->stride_bytes[axis];
            if (difference < 0 || (difference == 0 && (layout->shape[axis] > 1 || layout->shape[other] == 1))) break;
            axes[place] = other;
        }
        axes[place] = axis;
    }
}

tio_status tio_openvx_dims(const tio_layout *layout, int64_t *dims, int *rank, tio_error *error) {
    TIO_TRY(tio_layout_check(layout, error));
    if (layout->block_size)
        return tio_fail(error, TIO_INVALID, "OpenVX has no blocked tensors; create a flat one of %" PRId64 " bytes",
                        layout->size_bytes);
    int axes[TIO_MAX_RANK];
    sort_axes(layout, axes);
    int64_t inner = tio_dtype_bytes(layout->dtype), outer = layout->size_bytes - layout->spare_bytes;

    /* A lone batch is left out, and axes past the third fold into it or into the batch. */
    int batch = layout->rank > 3 && layout->shape[axes[layout->rank - 1]] > 1;
    *rank = (int)tio_max(tio_min(layout->rank, 3), 1) + batch;
    if (batch) {
        dims[3] = layout->shape[axes[layout->rank - 1]];
        outer = tio_ceil_div(outer, dims[3]);
    }
    int last = *rank - batch - 1;
    int64_t planes = 1;
    for (int i = last; i < layout->rank - batch; i++) planes *= layout->shape[axes[i]];
    for (int i = 0; i < last; i++) {
        int64_t span = layout->stride_bytes[axes[i + 1]];
        /* Rows below a plane that its pitch does not count belong to the plane, not to one more channel. */
        if (i == 1 && outer % (planes * inner) == 0) span = tio_max(span, outer / planes);
        dims[i] = tio_max(tio_ceil_div(span, inner), 1);
        inner = tio_times(inner, dims[i]);
    }
    dims[last] = tio_ceil_div(outer, inner);
    return TIO_OK;
}

tio_status tio_openvx_map_patch(int rank, const int64_t *dims, tio_dtype dtype, const int64_t *start,
                                const int64_t *end, tio_openvx_patch *patch, tio_error *error) {
    TIO_TRY(tio_check_range("the number of dimensions", rank, 1, TIO_OPENVX_MAX_RANK, error));
    *patch = (tio_openvx_patch){.size_bytes = tio_dtype_bytes(dtype)};
    if (!patch->size_bytes) return tio_fail(error, TIO_INVALID, "%d is no tio_dtype", (int)dtype);
    for (int i = 0; i < rank; i++) {
        TIO_TRY(tio_check_range("a dimension", dims[i], 1, UINT32_MAX, error));
        int64_t first = start ? start[i] : 0, past = end ? end[i] : dims[i];
        if (first < 0 || past <= first || past > dims[i])
            return tio_fail(error, TIO_INVALID,
                            "the patch is out of bounds: dimension %d needs 0 <= start < end <= %" PRId64
                            ", found start %" PRId64 " and end %" PRId64 " (VX_ERROR_INVALID_PARAMETERS)",
                            i, dims[i], first, past);
        patch->stride_bytes[i] = patch->size_bytes;
        patch->size_bytes = tio_times(patch->size_bytes, dims[i]);
        if (patch->size_bytes > UINT32_MAX)
            return tio_fail(error, TIO_INVALID,
                            "the tensor has 4 GiB or more, and TIOVX computes sizes in 32 bits; split it");
        patch->offset_bytes += first * patch->stride_bytes[i];
    }
    return TIO_OK;
}
