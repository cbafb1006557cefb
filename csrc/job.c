/* Choosing the stages and the arithmetic of a conversion. */
#include "plan.h"

/* With more floats than this, output does not stay in any cache until it is read. Checks lower it. */
#ifndef TIO_STREAM_BYTES
#define TIO_STREAM_BYTES (24 << 20)
#endif

/* An entry that serves fewer elements costs more to split than that saves. */
enum { SPLIT_ELEMENTS = 32 };

static bool any_differs(const float *values, int64_t count, float identity) {
    for (int64_t i = 0; values && i < count; i++)
        if (values[i] != identity) return true;
    return false;
}

static void set_arithmetic(tio_recipe *recipe, const tio_encoding *encoding, bool packing) {
    int64_t count = tio_max(encoding->count, 1), headroom = 1 << 29;
    const float *divisors = packing ? encoding->step : encoding->gain,
                *factors = packing ? encoding->gain : encoding->step;
    recipe->rounding = encoding->rounding;
    recipe->division = tio_choose_division(divisors, factors, count); /* by product if there is no divisor */
    recipe->has_divisor = any_differs(divisors, count, 1);
    recipe->has_bias = any_differs(encoding->bias, count, 0);
    recipe->has_factor = any_differs(factors, count, 1);
    for (int64_t i = 0; encoding->zero_point && i < count; i++) {
        recipe->has_zero_point |= encoding->zero_point[i] != 0;
        recipe->needs_64_bits |= encoding->zero_point[i] > headroom || encoding->zero_point[i] < -headroom;
    }
    recipe->needs_64_bits |= recipe->code_min > headroom || recipe->code_max < -headroom;
}

static void set_code_range(tio_recipe *recipe, const tio_encoding *encoding, tio_dtype dtype) {
    recipe->has_code_range = encoding->has_code_range;
    if (encoding->has_code_range) {
        recipe->code_min = encoding->code_min;
        recipe->code_max = encoding->code_max;
    } else if (tio_is_integer(dtype)) {
        recipe->code_min = tio_dtype_min(dtype);
        recipe->code_max = dtype == TIO_UINT64 ? INT64_MAX : (int64_t)tio_dtype_max(dtype);
    } else {
        recipe->code_max = dtype == TIO_FLOAT16 ? 65504 : INT64_MAX;
        recipe->code_min = -recipe->code_max;
    }
}

static int64_t count_elements(const tio_layout *layout) {
    int64_t elements = 1;
    for (int axis = 0; axis < layout->rank; axis++) elements *= layout->shape[axis];
    return elements;
}

/* Leaves overflow to the CPU's flag and splits the reciprocal, where the results stay the same. */
static void shorten_arithmetic(tio_job *job) {
    tio_recipe *recipe = &job->recipe;
    const tio_encoding *encoding = &job->encoding;
    bool packing = job->values_track == TIO_FROM, narrow = job->layout.dtype <= TIO_INT16;
    recipe->clamps = packing && (!narrow || recipe->has_code_range || recipe->options.clip_is_error);
    recipe->watches =
        job->kernels->lanes == 1 || !tio_invalid_flag_works() || (recipe->has_zero_point && recipe->clamps);
    bool worth_a_residue = encoding->count <= tio_max(count_elements(&job->layout) / SPLIT_ELEMENTS, TIO_MAX_LANES);
    if (!narrow || !worth_a_residue || recipe->watches || recipe->division == TIO_BY_DIVIDE) return;
    bool only_rounded = packing && !recipe->has_bias && !recipe->has_factor;
    if (tio_safe_to_split(packing ? encoding->step : encoding->gain, tio_max(encoding->count, 1),
                          only_rounded ? 8 * tio_dtype_bytes(job->layout.dtype) : TIO_EVERY_BIT))
        recipe->division = TIO_BY_SPLIT;
}

static bool is_identity(const tio_recipe *recipe) {
    return !(recipe->has_divisor || recipe->has_bias || recipe->has_factor || recipe->has_zero_point);
}

static bool should_stream(const tio_job *job) {
    return job->kernels->stream && count_elements(&job->layout) * (int64_t)sizeof(float) >= TIO_STREAM_BYTES;
}

static tio_status choose_pack_stages(tio_job *job, tio_error *error) {
    const tio_recipe *recipe = &job->recipe;
    tio_dtype from = recipe->from_type, to = recipe->to_type;
    bool from_integers = tio_is_integer(from);
    if (from_integers && !is_identity(recipe))
        return tio_fail(error, TIO_INVALID, "%s input could be codes or values under this encoding",
                        tio_dtype_name(from));
    if (from == to && (from_integers ? !recipe->has_code_range : is_identity(recipe) && !recipe->options.replace_nan))
        return TIO_OK;
    bool quickly = tio_is_integer(to) && !recipe->needs_64_bits && recipe->division != TIO_BY_DIVIDE;
    job->convert = from_integers && tio_is_integer(to) ? TIO_RECAST : quickly ? TIO_ENCODE_QUICKLY : TIO_ENCODE;
    job->streams_codes = should_stream(job);
    if (job->convert == TIO_RECAST || from == TIO_FLOAT32) return TIO_OK;
    bool may_not_fit = from_integers && tio_dtype_bytes(from) >= tio_dtype_bytes(to);
    job->widen = may_not_fit ? TIO_RECAST : TIO_DECODE;
    return TIO_OK;
}

static tio_status choose_unpack_stages(tio_job *job, tio_error *error) {
    tio_recipe *recipe = &job->recipe;
    if (recipe->from_type == recipe->to_type && is_identity(recipe)) return TIO_OK;
    if (recipe->to_type != TIO_FLOAT32)
        return tio_fail(error, TIO_INVALID, "unpacking gives float32, or unscaled codes in their own type; found %s",
                        tio_dtype_name(recipe->to_type));
    job->convert = TIO_DECODE;
    recipe->stream = should_stream(job);
    return TIO_OK;
}

tio_status tio_job_init(tio_job *job, const tio_spec *spec, int values_track, tio_dtype values_type,
                        const tio_pack_options *options, tio_error *error) {
    if (spec->encoding.unknown)
        return tio_fail(error, TIO_INVALID, "the encoding is not known: %s", spec->encoding.unknown);
    TIO_TRY(tio_encoding_check(&spec->encoding, &spec->layout, error));
    if (!tio_dtype_bytes(values_type)) return tio_fail(error, TIO_INVALID, "%d is no tio_dtype", (int)values_type);
    if (options && options->replace_nan && isnan(options->nan_value) && tio_is_integer(spec->layout.dtype))
        return tio_fail(error, TIO_INVALID, "the value to pack for NaN must be a number, found NaN");

    bool packing = values_track == TIO_FROM;
    tio_dtype from = packing ? values_type : spec->layout.dtype, to = packing ? spec->layout.dtype : values_type;
    *job = (tio_job){.kernels = tio_choose_kernels(error),
                     .layout = spec->layout,
                     .encoding = spec->encoding,
                     .recipe = {.from_type = from, .to_type = to},
                     .values_track = values_track,
                     .element_bytes = {tio_dtype_bytes(from), tio_dtype_bytes(to)}};
    if (!job->kernels) return TIO_INVALID;
    job->padded = spec->layout.size_bytes > count_elements(&spec->layout) * tio_dtype_bytes(spec->layout.dtype);
    if (options) job->recipe.options = *options;
    set_code_range(&job->recipe, &spec->encoding, spec->layout.dtype);
    set_arithmetic(&job->recipe, &spec->encoding, packing);
    shorten_arithmetic(job);
    if (is_identity(&job->recipe)) job->encoding = (tio_encoding){0};
    return packing ? choose_pack_stages(job, error) : choose_unpack_stages(job, error);
}
