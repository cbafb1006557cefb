/* Every float32, or every STRIDE-th, gets the reference's code under each rounding rule on each instruction set,
 * with flush-to-zero set as a caller might leave it. Usage: rounding STRIDE */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "support.h"

enum { CHUNK = 4096 };

static const char *const isas[] = {"scalar", "avx2", "avx512", "neon"};
static const struct {
    tio_dtype dtype;
    float step, bias, gain;
    int64_t zero_point;
} scales[] = {
    {TIO_INT32, 1, 0, 1, 0},
    {TIO_INT16, 0.0025f, 0, 1, 0},
    {TIO_UINT8, 0.3f, 128, 1, 0},
    {TIO_UINT8, 0.0171f, 0, 1, 128},
    {TIO_INT16, 0x1.fffffep-4f, -0.37f, 35.142269f, -77}, /* the reciprocal that is hardest to round */
    {TIO_INT8, 0x1.8p-125f, 0, 1, 3},                     /* here subnormal values reach a code */
};

static void set_flush_to_zero(bool on) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(on ? 0x9FC0 : 0x1F80);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)on << 24) : "memory");
#else
    (void)on;
#endif
}

static int32_t code_of(double scaled, int rounding, double zero_point, double low, double high) {
    double steps = rounding == TIO_HALF_EVEN   ? rint(scaled)
                   : rounding == TIO_HALF_AWAY ? copysign(floor(fabs(scaled) + 0.5), scaled)
                   : rounding == TIO_HALF_UP   ? floor(scaled + 0.5)
                                               : trunc(scaled);
    double code = steps + zero_point;
    return (int32_t)(code < low ? low : code > high ? high : code);
}

static void check_chunk(const float *values, size_t scale, tio_plan plans[4][4], const bool *usable) {
    static float scaled[CHUNK];
    static uint8_t expected[4 * CHUNK], found[4 * CHUNK];
    size_t bytes = (size_t)tio_dtype_bytes(scales[scale].dtype);
    double span = ldexp(1, 8 * (int)bytes), low = scales[scale].dtype == TIO_UINT8 ? 0 : -span / 2;
    for (int i = 0; i < CHUNK; i++)
        scaled[i] = (values[i] / scales[scale].step + scales[scale].bias) * scales[scale].gain;
    for (int rounding = 0; rounding < 4; rounding++) {
        int32_t codes[CHUNK];
        for (int i = 0; i < CHUNK; i++)
            codes[i] = code_of(scaled[i], rounding, (double)scales[scale].zero_point, low, low + span - 1);
        for (size_t i = 0; i < CHUNK; i++)
            memcpy(expected + i * bytes, codes + i, 4); /* little-endian; the next overwrites the rest */
        set_flush_to_zero(true);
        for (int isa = 0; isa < 4; isa++) {
            if (!usable[isa]) continue;
            CHECK(tio_run(&plans[isa][rounding], values, 4 * CHUNK, found, bytes * CHUNK, NULL) == TIO_OK);
            CHECK(!memcmp(found, expected, bytes * CHUNK));
        }
        set_flush_to_zero(false);
    }
}

/* The core reads this flag. The caller's own must not be lost. */
static void check_the_invalid_flag_is_kept(void) {
    float values[64] = {0};
    int8_t codes[64];
    tio_spec spec = {.layout = {.dtype = TIO_INT8, .rank = 1, .shape = {64}}};
    tio_plan plan;
    if (feraiseexcept(FE_INVALID)) return;
    CHECK(tio_layout_dense(&spec.layout, NULL, NULL, NULL) == TIO_OK);
    CHECK(tio_plan_pack(&plan, &spec, NULL, NULL, NULL) == TIO_OK);
    CHECK(tio_run(&plan, values, sizeof values, codes, sizeof codes, NULL) == TIO_OK);
    CHECK(fetestexcept(FE_INVALID));
}

int main(int count, char **arguments) {
    check_the_invalid_flag_is_kept();
    uint64_t stride = count > 1 ? (uint64_t)atoi(arguments[1]) : 1;
    for (size_t scale = 0; scale < sizeof scales / sizeof *scales; scale++) {
        static tio_plan plans[4][4];
        bool usable[4];
        tio_spec spec = {{.dtype = scales[scale].dtype, .rank = 1, .shape = {CHUNK}},
                         {.step = &scales[scale].step,
                          .bias = &scales[scale].bias,
                          .gain = &scales[scale].gain,
                          .zero_point = &scales[scale].zero_point}};
        CHECK(tio_layout_dense(&spec.layout, NULL, NULL, NULL) == TIO_OK);
        for (int isa = 0; isa < 4; isa++) {
            usable[isa] = tio_use_isa(isas[isa], NULL) == TIO_OK;
            for (int rounding = 0; rounding < 4; rounding++) {
                spec.encoding.rounding = (tio_rounding)rounding;
                CHECK(tio_plan_pack(&plans[isa][rounding], &spec, NULL, NULL, NULL) == TIO_OK);
            }
        }
        for (uint64_t next = 0; next <= UINT32_MAX;) {
            float values[CHUNK];
            for (int i = 0; i < CHUNK; i++, next += stride) {
                memcpy(values + i, &(uint32_t){(uint32_t)next}, 4);
                values[i] = isnan(values[i]) ? 0 : values[i];
            }
            check_chunk(values, scale, plans, usable);
        }
        printf("step %g: every rounding agrees on one float32 in %d\n", (double)scales[scale].step, (int)stride);
        fflush(stdout);
    }
    return 0;
}
