/* What every source file shares: exact floats, failures, checked sizes and facts about types. Include it first. */
#ifndef TIO_COMMON_H
#define TIO_COMMON_H

/* A product fused into the next sum rounds once instead of twice and changes codes. Saying so here, and not in
 * the build, keeps the bytes the same under a vendor's makefile. */
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "tensorio needs IEEE arithmetic: build it without -ffast-math, -Ofast and -ffinite-math-only"
#elif defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensorio.h"

/* Kernels are specialised by inlining and unrolling, except in debug builds and those for size. */
#if !defined(__GNUC__) || !defined(__OPTIMIZE__) || defined(__OPTIMIZE_SIZE__)
#define TIO_INLINE static inline
#define TIO_UNROLL
#define TIO_UNROLL_BY_4
#define TIO_KEEP_ROLLED
#else
#define TIO_INLINE static inline __attribute__((always_inline))
#define TIO_UNROLL_BY_4 _Pragma("GCC unroll 4")
#define TIO_KEEP_ROLLED _Pragma("GCC unroll 1")
#ifdef __clang__
#define TIO_UNROLL _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define TIO_UNROLL _Pragma("GCC unroll 16")
#endif
#endif

/* A prefetch is a hint and no access: its address may lie outside every buffer. */
#ifdef __GNUC__
#define TIO_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define tio_prefetch(base, offset) __builtin_prefetch((const void *)((uintptr_t)(base) + (uintptr_t)(offset)))
#else
#define TIO_PRINTF(text, first)
#define tio_prefetch(base, offset) ((void)(base), (void)(offset))
#endif

/* These two hide their result from the optimiser, which would otherwise work out all that follows from it ahead of a
 * loop: more than it has registers for. An address may lie outside the buffer, if it is not used. */
TIO_INLINE int64_t tio_hide(int64_t value) {
#if defined(__GNUC__) && INTPTR_MAX == INT64_MAX
    __asm__ volatile("" : "+r"(value));
#endif
    return value;
}

TIO_INLINE uint8_t *tio_walk(const uint8_t *from, int64_t bytes) {
    uintptr_t next = (uintptr_t)from + (uintptr_t)bytes;
#ifdef __GNUC__
    __asm__("" : "+r"(next));
#endif
    return (uint8_t *)next;
}

#define TIO_TRY(call)                          \
    do {                                       \
        tio_status status_ = (call);           \
        if (status_ != TIO_OK) return status_; \
    } while (0)

/* The limit on every size, count and stride. Sums of a few such numbers cannot overflow. */
#define TIO_MAX_SIZE (INT64_C(1) << 48)

tio_status tio_fail(tio_error *error, tio_status status, const char *format, ...) TIO_PRINTF(3, 4);

/* Fails, naming `what`, unless low <= value <= high. */
tio_status tio_check_range(const char *what, int64_t value, int64_t low, int64_t high, tio_error *error);

/* Fails if the two stretches of memory share a byte. */
tio_status tio_check_apart(const void *from, int64_t from_bytes, const void *to, int64_t to_bytes, tio_error *error);

static inline int64_t tio_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tio_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t tio_abs(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t tio_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/* The product of two sizes that are not negative, or TIO_MAX_SIZE + 1 if it is past the limit. */
static inline int64_t tio_times(int64_t a, int64_t b) {
    return (double)a * (double)b > (double)TIO_MAX_SIZE ? TIO_MAX_SIZE + 1 : a * b;
}

static inline bool tio_is_integer(tio_dtype dtype) { return dtype <= TIO_INT64; }
static inline bool tio_is_signed(tio_dtype dtype) { return dtype % 2 == 1; }

const char *tio_dtype_name(tio_dtype dtype);

/* The range of an integer type. */
int64_t tio_dtype_min(tio_dtype dtype);
uint64_t tio_dtype_max(tio_dtype dtype);

/* Stores the low `bytes` bytes of `bits` as an integer of that size. */
static inline void tio_store_bits(void *to, uint64_t bits, int bytes) {
    switch (bytes) {
    case 1: memcpy(to, &(uint8_t){(uint8_t)bits}, 1); break;
    case 2: memcpy(to, &(uint16_t){(uint16_t)bits}, 2); break;
    case 4: memcpy(to, &(uint32_t){(uint32_t)bits}, 4); break;
    default: memcpy(to, &bits, 8);
    }
}

#endif
