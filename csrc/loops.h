/* Nests of strided loops: the one form to which every layout is lowered. */
#ifndef TIO_LOOPS_H
#define TIO_LOOPS_H

#include "common.h"

/* What a loop steps through: the source's bytes, the destination's bytes and the encoding's entries. */
enum { TIO_FROM, TIO_TO, TIO_ENTRY, TIO_TRACKS };

/* A blocked axis, an axis of interleaved points and a spare row loop can each add one. */
enum { TIO_MAX_LOOPS = TIO_MAX_RANK + 3 };

typedef struct {
    int64_t count;
    int64_t stride[TIO_TRACKS];
} tio_loop;

typedef struct {
    int depth;
    tio_loop loops[TIO_MAX_LOOPS]; /* the innermost first */
    int64_t start[TIO_TRACKS];
} tio_nest;

/* The steps of the loops below `depth` together. */
static inline int64_t tio_nest_volume(const tio_nest *nest, int depth) {
    int64_t steps = 1;
    for (int level = 0; level < depth; level++) steps *= nest->loops[level].count;
    return steps;
}

/* Copies only the loops that are in use. */
static inline void tio_nest_copy(tio_nest *to, const tio_nest *from, int depth) {
    to->depth = depth;
    for (int level = 0; level < depth; level++) to->loops[level] = from->loops[level];
    memcpy(to->start, from->start, sizeof to->start);
}

/* Makes a loop run backwards, moving `start` to what was its last step. */
void tio_loop_reverse(tio_loop *loop, int64_t *start);

/* Visits the same elements with the fewest loops, ordered by their strides on `track`, which become positive.
 * Loops that stand still on that track go outermost. */
void tio_nest_normalise(tio_nest *nest, int track);

/* Moves loop `from` inwards to position `to`, keeping the order of the others. */
void tio_nest_promote(tio_nest *nest, int from, int to);

/* Steps loops `first` and outwards like an odometer, updating `index` and `at`; false after the last step. */
static inline bool tio_nest_next(const tio_nest *nest, int first, int64_t *index, int64_t *at) {
    for (int level = first; level < nest->depth; level++) {
        const tio_loop *loop = &nest->loops[level];
        int64_t steps = ++index[level] < loop->count ? 1 : 1 - loop->count;
        for (int track = 0; track < TIO_TRACKS; track++) at[track] += steps * loop->stride[track];
        if (steps == 1) return true;
        index[level] = 0;
    }
    return false;
}

/* A checked layout's elements on track TIO_TO, normalised. A blocked axis counts whole blocks. */
tio_nest tio_layout_nest(const tio_layout *layout);

/* Fails with TIO_WRONG_SIZE unless tio_layout_accepts the length. */
tio_status tio_layout_check_length(const tio_layout *layout, size_t buffer_bytes, tio_error *error);

#endif
