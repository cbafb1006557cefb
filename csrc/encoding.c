/* Validating encodings. */
#include "common.h"

#include <float.h>

static tio_status check_scale(const char *name, const float *scales, int64_t entry, tio_error *error) {
    if (!scales || isnormal(scales[entry])) return TIO_OK;
    return tio_fail(error, TIO_INVALID,
                    "%s must be a finite float32 that is not zero or subnormal, found %g; "
                    "a tensor that is not quantised takes no encoding",
                    name, (double)scales[entry]);
}

static tio_status check_entry(const tio_encoding *encoding, int64_t entry, tio_error *error) {
    TIO_TRY(check_scale("the scale (step)", encoding->step, entry, error));
    TIO_TRY(check_scale("the tensor scale (gain)", encoding->gain, entry, error));
    double bias = encoding->bias ? encoding->bias[entry] : 0, gain = encoding->gain ? encoding->gain[entry] : 1;
    if (!isfinite(bias)) return tio_fail(error, TIO_INVALID, "the mean (bias) must be finite, found %g", bias);
    if (fabs(bias * gain) <= 0x1p20) return TIO_OK;
    return tio_fail(error, TIO_INVALID,
                    "float32 cannot resolve this encoding: |bias * gain| must be at most 2^20, found %g; "
                    "subtract an origin from the values first",
                    fabs(bias * gain));
}

static bool holds(tio_dtype dtype, int64_t code) {
    if (!tio_is_integer(dtype)) return code >= -(1 << FLT_MANT_DIG) && code <= 1 << FLT_MANT_DIG;
    return code < 0 ? code >= tio_dtype_min(dtype) : (uint64_t)code <= tio_dtype_max(dtype);
}

static tio_status check_code(const char *name, int64_t code, tio_dtype dtype, tio_error *error) {
    if (holds(dtype, code)) return TIO_OK;
    if (!tio_is_integer(dtype)) return tio_check_range(name, code, -(1 << FLT_MANT_DIG), 1 << FLT_MANT_DIG, error);
    tio_dtype other_sign = (tio_dtype)(dtype ^ 1);
    bool suggest = holds(other_sign, code);
    return tio_fail(error, TIO_INVALID, "%s must fit %s (%" PRId64 " to %" PRIu64 "), found %" PRId64 "; %s%s", name,
                    tio_dtype_name(dtype), tio_dtype_min(dtype), tio_dtype_max(dtype), code,
                    suggest ? "the buffer may really be " : "check the buffer's type",
                    suggest ? tio_dtype_name(other_sign) : "");
}

static tio_status check_against(const tio_encoding *encoding, const tio_layout *layout, tio_error *error) {
    TIO_TRY(tio_layout_check(layout, error));
    if (encoding->count > 1) {
        TIO_TRY(tio_check_range("the encoding's axis", encoding->axis, 0, layout->rank - 1, error));
        if (encoding->count != layout->shape[encoding->axis])
            return tio_fail(error, TIO_INVALID,
                            "the encoding has %" PRId64 " values, but axis %d has length %" PRId64
                            "; give one value, or one for each entry of that axis",
                            encoding->count, encoding->axis, layout->shape[encoding->axis]);
    }
    for (int64_t entry = 0; encoding->zero_point && entry < tio_max(encoding->count, 1); entry++)
        TIO_TRY(check_code("the zero point", encoding->zero_point[entry], layout->dtype, error));
    if (!encoding->has_code_range) return TIO_OK;
    if (!tio_is_integer(layout->dtype))
        return tio_fail(error, TIO_INVALID, "a code range needs an integer buffer, found %s; leave it out",
                        tio_dtype_name(layout->dtype));
    TIO_TRY(check_code("the code range", encoding->code_min, layout->dtype, error));
    return check_code("the code range", encoding->code_max, layout->dtype, error);
}

tio_status tio_encoding_check(const tio_encoding *encoding, const tio_layout *layout, tio_error *error) {
    TIO_TRY(tio_check_range("the number of encoding entries", encoding->count, 0, TIO_MAX_SIZE, error));
    TIO_TRY(tio_check_range("the rounding rule", encoding->rounding, TIO_HALF_EVEN, TIO_TOWARD_ZERO, error));
    if (encoding->has_code_range && encoding->code_min > encoding->code_max)
        return tio_fail(error, TIO_INVALID,
                        "the code range must be (lowest, highest), found (%" PRId64 ", %" PRId64 ")",
                        encoding->code_min, encoding->code_max);
    if (layout) TIO_TRY(check_against(encoding, layout, error));
    if (!encoding->step && !encoding->bias && !encoding->gain) return TIO_OK;
    for (int64_t entry = 0; entry < tio_max(encoding->count, 1); entry++) TIO_TRY(check_entry(encoding, entry, error));
    return TIO_OK;
}
