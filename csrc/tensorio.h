/* tensorio: convert between a float model's arrays and an accelerator's padded integer buffers.
 *
 * The library allocates nothing, starts no threads and keeps no pointer except where a comment says so.
 * Every function may be called from many threads at once. Pointers need no alignment beyond their C type's.
 * A function that returns a tio_status describes a failure in `error`, which may be NULL. */
#ifndef TENSORIO_H
#define TENSORIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TIO_MAX_RANK = 8 };

typedef enum {
    TIO_OK = 0,
    TIO_INVALID,    /* a description that cannot be right */
    TIO_WRONG_SIZE, /* a buffer or array whose length does not fit its description */
    TIO_OVERLAP,    /* the source and the destination share memory */
    TIO_NAN,        /* NaN has no integer code */
    TIO_CLIPPED,    /* a value saturated, and the options make that an error */
    TIO_INEXACT     /* an integer that the buffer's type cannot hold */
} tio_status;

typedef struct {
    char message[256];
} tio_error;

typedef enum {
    TIO_UINT8,
    TIO_INT8,
    TIO_UINT16,
    TIO_INT16,
    TIO_UINT32,
    TIO_INT32,
    TIO_UINT64,
    TIO_INT64,
    TIO_FLOAT16,
    TIO_FLOAT32,
    TIO_FLOAT64 /* only as the source of a pack */
} tio_dtype;

/* The size of one element; 0 if `dtype` is none of the above. */
int tio_dtype_bytes(tio_dtype dtype);

/* Where each element lies. Strides, offset and sizes are multiples of the element's size.
 * Taken in order of stride, each axis must step past everything inside it. */
typedef struct {
    tio_dtype dtype;
    int rank;
    int64_t shape[TIO_MAX_RANK];        /* in the float model's order */
    int64_t stride_bytes[TIO_MAX_RANK]; /* on the blocked axis: from one block to the next */
    int64_t offset_bytes;               /* of element (0, ..., 0) */
    int64_t size_bytes;
    int64_t spare_bytes; /* the end of size_bytes that a buffer may leave out */
    int block_axis;
    int64_t block_size; /* this many neighbours along block_axis lie side by side; 0 if no axis is blocked */
    uint64_t pad_bits;  /* the padding's code, as the unsigned integer with the same bits */
} tio_layout;

/* Sets gapless strides and size_bytes from the other fields. `order` lists the axes from the outermost in
 * memory to the innermost; NULL is the shape's order. `align_bytes` has one entry per axis, to a multiple of
 * which that axis's stride is raised; NULL or 0 raises nothing. */
tio_status tio_layout_dense(tio_layout *layout, const int *order, const int64_t *align_bytes, tio_error *error);

/* Sets size_bytes to the offset, every step of the outermost axis in full, and spare_bytes. */
tio_status tio_layout_fit_size(tio_layout *layout, tio_error *error);

tio_status tio_layout_check(const tio_layout *layout, tio_error *error);

/* The next four take a layout that tio_layout_check accepted. */

/* One past the last byte of the last element. */
int64_t tio_layout_end(const tio_layout *layout);

/* Whether a buffer may have this length: size_bytes, or from tio_layout_end up to size_bytes - spare_bytes. */
bool tio_layout_accepts(const tio_layout *layout, size_t buffer_bytes);

/* An element's distance in bytes from the start of the buffer; -1 if `index` is outside the shape. */
int64_t tio_layout_offset(const tio_layout *layout, const int64_t *index);

/* Stores the index of the element that covers `byte`; false if no element does. */
bool tio_layout_index(const tio_layout *layout, int64_t byte, int64_t *index);

typedef enum { TIO_HALF_EVEN, TIO_HALF_AWAY, TIO_HALF_UP, TIO_TOWARD_ZERO } tio_rounding;

/* What a code means:  code = clamp(round((x / step + bias) * gain) + zero_point)
 *                     x    = ((code - zero_point) / gain - bias) * step
 * A zeroed struct is the identity. */
typedef struct {
    const float *step; /* each array has `count` entries; NULL leaves its operation out */
    const float *bias;
    const float *gain;
    const int64_t *zero_point;
    int64_t count; /* 0 or 1: one value for the whole tensor; otherwise the length of `axis` */
    int axis;
    tio_rounding rounding;
    bool has_code_range; /* whether the next two narrow the clamp */
    int64_t code_min, code_max;
    const char *unknown; /* if not NULL, why the parameters are not known; no plan can then be made */
} tio_encoding;

/* Checks the parameters, and unless `layout` is NULL, that they suit it. */
tio_status tio_encoding_check(const tio_encoding *encoding, const tio_layout *layout, tio_error *error);

typedef struct {
    tio_layout layout;
    tio_encoding encoding;
} tio_spec;

/* The float model's side of a conversion; it has the layout's shape. Strides may be zero or negative, and the
 * pointer that goes with it is always that of its lowest byte. NULL stands for dense row-major float32. */
typedef struct {
    tio_dtype dtype;
    int64_t stride_bytes[TIO_MAX_RANK];
} tio_array;

/* NULL or a zeroed struct gives the defaults. */
typedef struct {
    bool keep_padding;  /* the buffer's padding is in place: write only the elements */
    bool clip_is_error; /* fail with TIO_CLIPPED instead of saturating */
    bool replace_nan;   /* pack nan_value instead of failing with TIO_NAN */
    float nan_value;
} tio_pack_options;

/* A conversion worked out once, to be run often. It may be copied. It points at the encoding's arrays, which
 * must outlive it unchanged. */
typedef union {
    unsigned char opaque[2048];
    int64_t align_integer;
    void *align_pointer;
} tio_plan;

/* Integer values are copied exactly, so they need the identity encoding. */
tio_status tio_plan_pack(tio_plan *plan, const tio_spec *spec, const tio_array *values, const tio_pack_options *options,
                         tio_error *error);

/* `values` is float32, or the buffer's own integer type under the identity encoding. */
tio_status tio_plan_unpack(tio_plan *plan, const tio_spec *spec, const tio_array *values, tio_error *error);

/* Packs values into a buffer, or unpacks a buffer into values. After a failure `to` holds no result. */
tio_status tio_run(const tio_plan *plan, const void *from, size_t from_bytes, void *to, size_t to_bytes,
                   tio_error *error);

/* tio_run in pieces, for the caller's threads. tio_run_begin checks the memory and fills the padding. Once it
 * has succeeded, run parts 0 to parts - 1 on the same pointers, in any order or at once. */
tio_status tio_run_begin(const tio_plan *plan, const void *from, size_t from_bytes, void *to, size_t to_bytes,
                         tio_error *error);
tio_status tio_run_part(const tio_plan *plan, const void *from, void *to, int part, int parts, tio_error *error);

/* A point cloud: `count` rows of `fields` values. The pointer that goes with it is that of its lowest byte. */
typedef struct {
    tio_dtype dtype;
    int64_t count, fields;
    int64_t point_stride_bytes, field_stride_bytes;
} tio_cloud;

/* Packs a cloud with its fields along `field_axis` and its points along the other axes, in order. If that axis
 * is several times as long as a point, it holds points one after another (x y z r x y z r ...) and fills first.
 * Unused slots and NaN get the code of 0.0. */
tio_status tio_points_pack(const tio_spec *spec, int field_axis, const tio_cloud *cloud, const void *points,
                           size_t points_bytes, void *buffer, size_t buffer_bytes, tio_error *error);

/* Reads back the first cloud->count points. */
tio_status tio_points_unpack(const tio_spec *spec, int field_axis, const tio_cloud *cloud, const void *buffer,
                             size_t buffer_bytes, void *points, size_t points_bytes, tio_error *error);

/* The cells of PointPillars or of 3D voxels, in x, y, z order, and the limits of the network's input. */
typedef struct {
    float min[3], max[3], cell_size[3];
    int32_t max_points; /* in one pillar */
    int32_t max_pillars;
} tio_grid;

/* Checks a grid and gives its number of cells along x, y and z. */
tio_status tio_grid_cells(const tio_grid *grid, int32_t *cells_xyz, tio_error *error);

/* The workspace that tio_pillars_group needs. It grows with the points and the limits, not with the grid.
 * 0 if the grid or the count is not valid. */
size_t tio_pillars_workspace_bytes(const tio_grid *grid, int64_t point_count);

/* A grouped cloud. It points into the cloud and the workspace, which must outlive it unchanged. */
typedef struct {
    tio_grid grid;
    const float *points;
    int32_t point_count, fields;
    int32_t count;            /* of pillars, numbered in order of first appearance */
    const int32_t *cells_zyx; /* three for each pillar */
    const int64_t *indices;   /* of the cells: (z * cells along y + y) * cells along x + x */
    const int32_t *counts;    /* of the points that each pillar kept */
    const int32_t *members;   /* the kept points' rows, pillar after pillar */
    const int32_t *owners;    /* the pillar of each of those */
    const int32_t *starts;    /* where each pillar's members start, and where the last one's end */
    int64_t not_finite, out_of_range, over_max_points, over_max_pillars; /* the dropped points */
} tio_pillars;

/* Groups `count` dense rows of `fields` floats that start with x, y, z, exactly as spconv and mmcv do on a CPU. */
tio_status tio_pillars_group(tio_pillars *pillars, const tio_grid *grid, const float *points, int64_t count,
                             int32_t fields, void *workspace, size_t workspace_bytes, tio_error *error);

/* Writes the pillars' points as floats of shape (pillars->count, max_points, fields), padded with zeros. */
tio_status tio_pillars_voxels(const tio_pillars *pillars, float *voxels, size_t voxels_bytes, tio_error *error);

/* Writes max_pillars scatter indices as TI's networks take them: the cells' indices, then -1. */
tio_status tio_pillars_scatter_indices(const tio_pillars *pillars, int32_t *indices, size_t indices_bytes,
                                       tio_error *error);

enum { TIO_MAX_FEATURES = 64 };

typedef enum {
    TIO_FIELD,        /* a field of the point */
    TIO_MINUS_MEAN,   /* a field less its mean over the pillar's kept points; x, y or z */
    TIO_MINUS_CENTRE, /* x, y or z less the cell's centre */
    TIO_DISTANCE      /* from the origin; `field` is not used */
} tio_feature_kind;

typedef struct {
    tio_feature_kind kind;
    int32_t field;
} tio_feature;

/* The features of each point, and the axes of the tensor along which things lie. Its other axes have length 1. */
typedef struct {
    const tio_feature *features;
    int32_t feature_count;
    int pillar_axis, point_axis, feature_axis;
} tio_pillar_input;

/* Decorates, converts and places the pillars' points. Empty slots and NaN get the code of 0.0. The encoding holds
 * for the whole tensor or runs along the features. */
tio_status tio_pillars_pack(const tio_pillars *pillars, const tio_pillar_input *input, const tio_spec *spec,
                            void *buffer, size_t buffer_bytes, tio_error *error);

/* One tensor of TIDL's sTIDL_IOBufDesc_t. Pads, pitch and size count elements. */
typedef struct {
    tio_dtype dtype;
    bool channels_last; /* layout 1, NHWC */
    int64_t width, height, channels;
    int64_t dim1, dim2, batches; /* 0 stands for 1 */
    int64_t pad_left, pad_top, pad_right, pad_channels;
    int64_t pad_bottom;    /* -1: follows from the channel pitch, or is 0 without one */
    int64_t channel_pitch; /* 0: whole padded planes */
    int64_t buffer_size;   /* 0: the planes and the pad channels */
} tio_tidl_tensor;

/* The type behind TIDL's elementType number. */
tio_status tio_tidl_dtype(int element_type, tio_dtype *dtype, tio_error *error);

/* Gives shape (N, C, H, W) or (N, H, W, C), with DIM1 and DIM2 after N where they exceed 1.
 * Also completes the fields of `tensor` that were left to follow from the others. */
tio_status tio_tidl_layout(tio_tidl_tensor *tensor, tio_layout *layout, tio_error *error);

enum { TIO_OPENVX_MAX_RANK = 4 };

/* What tivxMapTensorPatch gives. Dimension 0 is the fastest. */
typedef struct {
    int64_t stride_bytes[TIO_OPENVX_MAX_RANK];
    int64_t offset_bytes; /* of the patch, from the start of the tensor */
    int64_t size_bytes;   /* of the whole tensor */
} tio_openvx_patch;

/* The dimensions for vxCreateTensor, dimension 0 first: the padded extents, without the spare bytes. */
tio_status tio_openvx_dims(const tio_layout *layout, int64_t *dims, int *rank, tio_error *error);

/* `start` and `end` bound a half-open view; NULL is the tensor's own start or end. */
tio_status tio_openvx_map_patch(int rank, const int64_t *dims, tio_dtype dtype, const int64_t *start,
                                const int64_t *end, tio_openvx_patch *patch, tio_error *error);

/* The instruction set that new plans use: "scalar", "avx2", "avx512" or "neon". It is the best that the CPU has,
 * or the one in the environment variable TENSORIO_ISA; NULL if that one cannot run here. */
const char *tio_isa(tio_error *error);

/* Chooses the instruction set for plans made from now on. */
tio_status tio_use_isa(const char *name, tio_error *error);

#ifdef __cplusplus
}
#endif
#endif
