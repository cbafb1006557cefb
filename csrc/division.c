/* Which shortcuts for a division give the same codes as dividing. */
#include "plan.h"

static bool all_within(const float *values, int64_t count, float low, float high) {
    for (int64_t i = 0; values && i < count; i++)
        if (fabsf(values[i]) < low || fabsf(values[i]) > high) return false;
    return true;
}

static uint32_t significand_of(float normal) {
    uint32_t bits;
    memcpy(&bits, &normal, sizeof bits);
    return (bits & 0x7FFFFF) | 0x800000;
}

static bool all_powers_of_two(const float *values, int64_t count) {
    for (int64_t i = 0; values && i < count; i++)
        if (significand_of(values[i]) != 0x800000) return false;
    return true;
}

/* Within these bounds a fused correction can underflow only for a quotient too small to reach a code. */
tio_division tio_choose_division(const float *divisors, const float *factors, int64_t count) {
    if (!all_within(divisors, count, 0x1p-40f, 0x1p40f)) return TIO_BY_DIVIDE;
    if (all_powers_of_two(divisors, count)) return TIO_BY_PRODUCT;
    return all_within(factors, count, 0, 0x1p30f) ? TIO_BY_FMA : TIO_BY_DIVIDE;
}

/* With x and the divisor scaled into [1, 2), the sum of the two products is within 2^-48 of the quotient. So it can
 * round to another float only where the significands X and S, and a midpoint M between floats, have
 * S * M - X * 2^25 = +-1. An odd S has at most one such X, which is tried here. */
static bool splits_exactly(uint32_t significand) {
    const uint32_t modulus = UINT32_C(1) << 25;
    uint32_t inverse = significand;
    for (int round = 0; round < 4; round++) inverse *= 2 - significand * inverse; /* Newton's iteration */
    inverse %= modulus;
    uint64_t midpoint = inverse > modulus / 2 ? inverse : modulus - inverse;
    float x = (float)((significand * midpoint + 1) / modulus), divisor = (float)significand, reciprocal = 1 / divisor;
    return fmaf(x, reciprocal, x * tio_residue(divisor, reciprocal)) == x / divisor;
}

/* The other float has another code of b bits only if M lies beside a multiple of one half. Then M, and so S, is +-1
 * modulo 2^(24 - b). A negative divisor could lose the sign of a zero. */
bool tio_safe_to_split(const float *divisors, int64_t count, int code_bits) {
    uint32_t mask = (UINT32_C(1) << (24 - code_bits)) - 1;
    uint64_t float_mode = tio_default_float_mode();
    bool safe = true;
    for (int64_t i = 0; divisors && safe && i < count; i++) {
        uint32_t significand = significand_of(divisors[i]), rest = significand & mask;
        safe = divisors[i] > 0 && ((rest != 1 && rest != mask) || splits_exactly(significand));
    }
    tio_restore_float_mode(float_mode);
    return safe;
}
