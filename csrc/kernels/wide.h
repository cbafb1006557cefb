/* Exact integer work that 32-bit lanes cannot hold, in plain loops. */

static double round_wide(double x, tio_rounding rounding) {
    return rounding == TIO_HALF_EVEN   ? rint(x)
           : rounding == TIO_HALF_AWAY ? round(x)
           : rounding == TIO_HALF_UP   ? floor(x + 0.5)
                                       : trunc(x);
}

/* The bits of clamp(round(x) + zero_point). x is not NaN, and the zero point is within the type. */
static uint64_t wide_code(float x, int64_t zero_point, const tio_recipe *recipe, bool *clipped) {
    double steps = round_wide(x, recipe->rounding);
    uint64_t zero = (uint64_t)zero_point;
    uint64_t room = steps < 0 ? zero - (uint64_t)tio_dtype_min(recipe->to_type) : tio_dtype_max(recipe->to_type) - zero;
    bool fits = fabs(steps) < 0x1p64 && (uint64_t)fabs(steps) <= room;
    uint64_t distance = fits ? (uint64_t)fabs(steps) : room, code = steps < 0 ? zero - distance : zero + distance;
    *clipped |= !fits;
    if (!recipe->has_code_range) return code;
    int64_t comparable = recipe->to_type == TIO_UINT64 && code > INT64_MAX ? INT64_MAX : (int64_t)code;
    uint64_t clamped = (uint64_t)tio_min(tio_max(comparable, recipe->code_min), recipe->code_max);
    *clipped |= clamped != code;
    return clamped;
}

#define WIDEN(type)                                              \
    for (int64_t i = 0; i < count; i++) {                        \
        type code;                                               \
        memcpy(&code, from + i * (int)sizeof code, sizeof code); \
        to[i] = (int64_t)code;                                   \
    }                                                            \
    break

/* A uint64 past INT64_MAX comes out negative. */
TIO_INLINE void widen_integers(int64_t *to, const uint8_t *from, int64_t count, tio_dtype type) {
    switch (type) {
    case TIO_UINT8: WIDEN(uint8_t);
    case TIO_INT8: WIDEN(int8_t);
    case TIO_UINT16: WIDEN(uint16_t);
    case TIO_INT16: WIDEN(int16_t);
    case TIO_UINT32: WIDEN(uint32_t);
    case TIO_INT32: WIDEN(int32_t);
    default: WIDEN(int64_t);
    }
}

/* code - zero_point, rounded once. */
TIO_INLINE float wide_difference(int64_t code, int64_t zero_point, tio_dtype type) {
    uint64_t difference = (uint64_t)code - (uint64_t)zero_point;
    bool below = type == TIO_UINT64 ? (uint64_t)code < (uint64_t)zero_point : code < zero_point;
    float distance = (float)(below ? -difference : difference);
    return below ? -distance : distance;
}

/* Whether a float with this many significant bits holds x exactly. */
TIO_INLINE bool is_float(int64_t x, int significant_bits) {
    uint64_t magnitude = x < 0 ? -(uint64_t)x : (uint64_t)x, lowest_bit = magnitude & -magnitude;
    return magnitude >> significant_bits <= lowest_bit - 1;
}

#define NARROW(type)                                           \
    for (int64_t i = 0; i < count; i++) {                      \
        type code = (type)from[i];                             \
        memcpy(to + i * (int)sizeof code, &code, sizeof code); \
    }                                                          \
    break

TIO_INLINE void narrow_integers(uint8_t *to, const int64_t *from, int64_t count, tio_dtype type) {
    switch (tio_is_integer(type) ? tio_dtype_bytes(type) : 0) {
    case 1: NARROW(uint8_t);
    case 2: NARROW(uint16_t);
    case 4: NARROW(uint32_t);
    case 8: NARROW(uint64_t);
    default: NARROW(float);
    }
}

static tio_status recast(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    (void)table;
    enum { CHUNK = 256 };
    tio_dtype from_type = recipe->from_type, to_type = recipe->to_type;
    int from_bytes = tio_dtype_bytes(from_type), to_bytes = tio_is_integer(to_type) ? tio_dtype_bytes(to_type) : 4;
    int significant_bits = to_type == TIO_FLOAT16 ? 11 : to_type == TIO_FLOAT32 ? 24 : 0;
    int64_t low = from_type == TIO_UINT64 ? tio_max(recipe->code_min, 0) : recipe->code_min, high = recipe->code_max;
    int64_t misfits = 0, values[CHUNK];
    for (int64_t row = 0; row < rows->count; row++) {
        for (int64_t at = 0; at < rows->length; at += CHUNK) {
            int64_t count = tio_min(CHUNK, rows->length - at);
            widen_integers(values, rows->from + row * rows->from_pitch + at * from_bytes, count, from_type);
            for (int64_t i = 0; i < count; i++) misfits |= (values[i] < low) | (values[i] > high);
            if (significant_bits)
                for (int64_t i = 0; i < count; i++) misfits |= !is_float(values[i], significant_bits);
            narrow_integers(rows->to + row * rows->to_pitch + at * to_bytes, values, count, to_type);
        }
    }
    return misfits ? TIO_INEXACT : TIO_OK;
}
