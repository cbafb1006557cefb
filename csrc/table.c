/* Laying out an encoding's entries in the order that a tile's kernel meets them. */
#include "plan.h"

/* A multiple of `count` that holds a whole block, and if there is room, keeps the vectors aligned. */
static int64_t choose_period(int64_t count) {
    int64_t unit = count;
    while (unit % TIO_MAX_LANES && 2 * unit <= TIO_MAX_PERIOD) unit *= 2;
    return tio_ceil_div(TIO_MAX_BLOCK, unit) * unit;
}

/* The entries that some loops visit, as runs of one length, in which the entry stays the same or rises by one. */
typedef struct {
    int64_t firsts[TIO_MAX_PERIOD], count, length;
    bool rising;
} runs;

static void list_runs(runs *list, const tio_nest *varying) {
    const tio_loop *loop = varying->loops, *end = loop + varying->depth;
    list->rising = loop < end && loop->stride[TIO_ENTRY];
    for (list->length = 1; loop < end && loop->stride[TIO_ENTRY] == list->rising * list->length; loop++)
        list->length *= loop->count;
    int64_t *firsts = list->firsts, count = 1;
    firsts[0] = varying->start[TIO_ENTRY];
    for (; loop < end; count *= loop++->count)
        for (int64_t step = 1; step < loop->count; step++)
            for (int64_t i = 0; i < count; i++) firsts[step * count + i] = firsts[i] + step * loop->stride[TIO_ENTRY];
    list->count = count;
}

/* Repeats the first `count` slots of a column up to `length`. */
static void repeat(void *column, size_t slot_bytes, int64_t count, int64_t length) {
    for (; count < length; count *= 2)
        memcpy((char *)column + (size_t)count * slot_bytes, column,
               (size_t)tio_min(count, length - count) * slot_bytes);
}

/* A column's `value` is in terms of the encoding's `entry`. */
#define FILL(column, used, value)                                            \
    do {                                                                     \
        if (!(used)) break;                                                  \
        for (int64_t run = 0, slot = 0; run < list.count; run++) {           \
            int64_t entry = list.firsts[run], end = slot + list.length;      \
            if (list.rising)                                                 \
                for (; slot < end; entry++) table->column[slot++] = (value); \
            else                                                             \
                while (slot < end) table->column[slot++] = (value);          \
        }                                                                    \
        repeat(table->column, sizeof *table->column, count, length);         \
    } while (0)

void tio_load_table(tio_table *restrict table, const tio_job *job, const tio_nest *varying, bool along_rows) {
    runs list;
    list_runs(&list, varying);
    int64_t count = list.count * list.length;
    table->cycle = count;
    table->row_step = !along_rows && count > 1;
    table->period = along_rows ? choose_period(count) : 0;
    int64_t length = along_rows ? table->period + TIO_MAX_BLOCK : count;

    const tio_encoding *encoding = &job->encoding;
    const tio_recipe *recipe = &job->recipe;
    bool packing = job->values_track == TIO_FROM;
    const float *divisors = packing ? encoding->step : encoding->gain,
                *factors = packing ? encoding->gain : encoding->step;
    FILL(divisor, recipe->has_divisor, divisors[entry]);
    FILL(reciprocal, packing || recipe->has_divisor, recipe->has_divisor ? 1 / divisors[entry] : 1);
    FILL(residue, recipe->division == TIO_BY_SPLIT,
         recipe->has_divisor ? tio_residue(divisors[entry], 1 / divisors[entry]) : 0);
    bool shifts = packing && (recipe->has_bias || recipe->has_factor); /* one loop applies both */
    FILL(bias, shifts || recipe->has_bias,
         !recipe->has_bias ? 0
         : packing         ? encoding->bias[entry]
                           : -encoding->bias[entry]);
    FILL(factor, shifts || recipe->has_factor, recipe->has_factor ? factors[entry] : 1);
    FILL(zero_point, recipe->has_zero_point, (int32_t)encoding->zero_point[entry]);
    FILL(wide_zero_point, recipe->has_zero_point && job->layout.dtype >= TIO_UINT32, encoding->zero_point[entry]);
}
