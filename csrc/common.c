#include "common.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    int bytes;
} dtypes[] = {{"uint8", 1},  {"int8", 1},  {"uint16", 2},  {"int16", 2},   {"uint32", 4}, {"int32", 4},
              {"uint64", 8}, {"int64", 8}, {"float16", 2}, {"float32", 4}, {"float64", 8}};

int tio_dtype_bytes(tio_dtype dtype) { return (unsigned)dtype <= TIO_FLOAT64 ? dtypes[dtype].bytes : 0; }

const char *tio_dtype_name(tio_dtype dtype) { return tio_dtype_bytes(dtype) ? dtypes[dtype].name : "no known type"; }

uint64_t tio_dtype_max(tio_dtype dtype) { return UINT64_MAX >> (64 - 8 * dtypes[dtype].bytes + tio_is_signed(dtype)); }

int64_t tio_dtype_min(tio_dtype dtype) { return tio_is_signed(dtype) ? -(int64_t)tio_dtype_max(dtype) - 1 : 0; }

tio_status tio_fail(tio_error *error, tio_status status, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return status;
}

tio_status tio_check_range(const char *what, int64_t value, int64_t low, int64_t high, tio_error *error) {
    if (value >= low && value <= high) return TIO_OK;
    if (high != TIO_MAX_SIZE)
        return tio_fail(error, TIO_INVALID, "%s must be from %" PRId64 " to %" PRId64 ", found %" PRId64, what, low,
                        high, value);
    if (value < low)
        return tio_fail(error, TIO_INVALID, "%s must be at least %" PRId64 ", found %" PRId64, what, low, value);
    return tio_fail(error, TIO_INVALID, "%s is past the limit of 2^48; check the shape and the pitches", what);
}

tio_status tio_check_apart(const void *from, int64_t from_bytes, const void *to, int64_t to_bytes, tio_error *error) {
    uintptr_t a = (uintptr_t)from, b = (uintptr_t)to;
    if (!from_bytes || !to_bytes || (a < b ? b - a >= (uint64_t)from_bytes : a - b >= (uint64_t)to_bytes))
        return TIO_OK;
    return tio_fail(error, TIO_OVERLAP, "the output overlaps the input in memory; give each its own memory");
}
