/* Laying out an encoding's entries in the order that a tile's kernel meets them. */
#include "plan.h"

/* A multiple of `count` that holds a whole block, and if there is room, keeps the vectors aligned. */
static int64_t choose_period(int64_t count) {
    int64_t unit = count;
    while (unit % TIO_MAX_LANES && 2 * unit <= TIO_MAX_PERIOD) unit *= 2;
    return tio_ceil_div(TIO_MAX_BLOCK, unit) * unit;
}

/* Lists the entries that the loops visit, and returns their number. */
static int64_t list_entries(const tio_nest *varying, int64_t *entries) {
    int64_t count = 1;
    entries[0] = varying->start[TIO_ENTRY];
    for (const tio_loop *loop = varying->loops; loop < varying->loops + varying->depth; count *= loop++->count)
        for (int64_t step = 1; step < loop->count; step++)
            for (int64_t i = 0; i < count; i++) entries[step * count + i] = entries[i] + step * loop->stride[TIO_ENTRY];
    return count;
}

/* Repeats the first `count` slots of a column up to `length`. */
static void repeat(void *column, size_t slot_bytes, int64_t count, int64_t length) {
    for (; count < length; count *= 2)
        memcpy((char *)column + (size_t)count * slot_bytes, column,
               (size_t)tio_min(count, length - count) * slot_bytes);
}

#define FILL(column, used, value)                                       \
    do {                                                                \
        if (!(used)) break;                                             \
        for (int64_t i = 0; i < count; i++) table->column[i] = (value); \
        repeat(table->column, sizeof *table->column, count, length);    \
    } while (0)

void tio_load_table(tio_table *table, const tio_job *job, const tio_nest *varying, bool along_rows) {
    int64_t entries[TIO_MAX_PERIOD], count = list_entries(varying, entries);
    table->cycle = count;
    table->row_step = !along_rows && count > 1;
    table->period = along_rows ? choose_period(count) : 0;
    int64_t length = along_rows ? table->period + TIO_MAX_BLOCK : count;

    const tio_encoding *encoding = &job->encoding;
    const tio_recipe *recipe = &job->recipe;
    bool packing = job->values_track == TIO_FROM;
    const float *divisors = packing ? encoding->step : encoding->gain,
                *factors = packing ? encoding->gain : encoding->step;
    FILL(divisor, recipe->has_divisor, divisors[entries[i]]);
    FILL(reciprocal, packing || recipe->has_divisor, recipe->has_divisor ? 1 / table->divisor[i] : 1);
    FILL(residue, recipe->division == TIO_BY_SPLIT,
         recipe->has_divisor ? tio_residue(table->divisor[i], table->reciprocal[i]) : 0);
    bool shifts = recipe->has_bias || recipe->has_factor; /* one loop for packing applies both */
    FILL(bias, shifts, !recipe->has_bias ? 0 : packing ? encoding->bias[entries[i]] : -encoding->bias[entries[i]]);
    FILL(factor, shifts, recipe->has_factor ? factors[entries[i]] : 1);
    FILL(zero_point, recipe->has_zero_point, (int32_t)encoding->zero_point[entries[i]]);
    FILL(wide_zero_point, recipe->has_zero_point && job->layout.dtype >= TIO_UINT32, encoding->zero_point[entries[i]]);
}
