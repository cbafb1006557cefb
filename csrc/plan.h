/* From a spec to loops that kernels can run.
 *
 * A job says what happens to each element. A box says which elements, and is lowered to nests of loops. A schedule
 * cuts a nest into tiles that fit the first-level cache. Each tile passes through up to four stages:
 *
 *     gather -> widen to float32 -> convert -> scatter
 *
 * The arithmetic runs along gapless rows. A side that has such rows is read or written where it lies; only a side
 * that has none is gathered or scattered, through scratch memory on the stack. */
#ifndef TIO_PLAN_H
#define TIO_PLAN_H

#include "kernels.h"

enum { TIO_SCRATCH_BYTES = 16384 };

typedef struct {
    const tio_kernels *kernels;
    tio_layout layout;
    tio_encoding encoding;
    tio_recipe recipe;
    tio_stage widen, convert; /* a plain copy skips both */
    bool padded;
    bool streams_codes;   /* as recipe.stream does floats, where the schedule allows */
    int values_track;     /* TIO_FROM to pack, TIO_TO to unpack */
    int element_bytes[2]; /* of the source and the destination */
} tio_job;

/* Checks everything that does not depend on the memory. */
tio_status tio_job_init(tio_job *job, const tio_spec *spec, int values_track, tio_dtype values_type,
                        const tio_pack_options *options, tio_error *error);

/* How to divide by `divisors` before multiplying by `factors`. Either may be NULL. Never TIO_BY_SPLIT. */
tio_division tio_choose_division(const float *divisors, const float *factors, int64_t count);

/* Whether TIO_BY_SPLIT gives quotients that round to the right codes of so many bits, or are themselves right. */
enum { TIO_EVERY_BIT = 23 };
bool tio_safe_to_split(const float *divisors, int64_t count, int code_bits);

/* 1 / divisor - reciprocal, rounded once. */
static inline float tio_residue(float divisor, float reciprocal) {
    return (float)(1 - (double)divisor * reciprocal) / divisor;
}

/* Lowers the elements from `first` on, `counts` along each axis, and returns the number of nests: a blocked axis
 * can start and end in the middle of a block. The values' strides are per axis, and element `first` is at their 0. */
int tio_lower_box(const tio_job *job, const int64_t *first, const int64_t *counts, const int64_t *value_strides,
                  tio_nest nests[3]);

/* Loops [0, run_depth) form a tile's rows, and loop run_depth counts them. */
typedef struct {
    tio_nest nest;
    int64_t tile[TIO_MAX_LOOPS];   /* how much of each loop one tile takes */
    int64_t pieces[TIO_MAX_LOOPS]; /* how many tiles that makes along it */
    int order[TIO_MAX_LOOPS];      /* the loops in the order that tiles step through them, the fastest first */
    int64_t tiles;
    int run_depth;
    int period_depth;     /* the entries of a row repeat after loops [0, period_depth); 0 if it has only one */
    bool staged[2];       /* whether the source is gathered, and the destination scattered */
    bool spreads;         /* a row is a run of points, and each of their fields is gapless in the destination */
    bool rows_are_planes; /* of gapless points in the buffer, such as a fused loop takes */
    int64_t ahead[2];     /* how far ahead each side is prefetched, by the kernels that do */
    tio_room room;
    bool streams;         /* a tile's codes are one stretch of the buffer, and go there past the cache */
    int64_t streamed_gap; /* bytes of padding that go with them after each row */
} tio_schedule;

void tio_schedule_nest(tio_schedule *schedule, const tio_job *job, const tio_nest *nest, tio_room room);

/* Fills a table with the entries that the loops of `varying` visit: along each row, or else from row to row. */
void tio_load_table(tio_table *table, const tio_job *job, const tio_nest *varying, bool along_rows);

/* Runs one of `parts` equal shares of the tiles. */
tio_status tio_run_schedule(const tio_job *job, const tio_schedule *schedule, const uint8_t *from, uint8_t *to,
                            int part, int parts, tio_error *error);

/* A copy of a nest's elements, arranged for a copier. */
typedef struct {
    tio_block block;
    tio_nest nest; /* its loops past the block's three remain to be stepped */
} tio_mover;

void tio_mover_init(tio_mover *mover, const tio_kernels *kernels, const tio_nest *nest, int element_bytes,
                    tio_room room);
void tio_move(tio_mover *mover, const uint8_t *from, uint8_t *to);

typedef struct {
    tio_mover mover; /* touches the tile's place */
    bool relayed;
    tio_mover relay;
} tio_route;

/* Plans the gather (TIO_FROM) or the scatter (TIO_TO) of a tile. For a plain copy, the scatter's rows are the source
 * itself. A relay is scratch memory for as many bytes as the rows have. */
void tio_route_init(tio_route *route, const tio_job *job, const tio_schedule *schedule, const tio_nest *tile, int track,
                    bool has_relay);
void tio_gather(tio_route *route, const uint8_t *place, uint8_t *relay, uint8_t *rows);
void tio_scatter(tio_route *route, const uint8_t *rows, uint8_t *relay, uint8_t *place);

/* Starts with no end and nothing held. */
typedef struct {
    uint8_t *end; /* of the latest stretch */
    int64_t held; /* how many of its last bytes are not yet written; they end `line` */
    uint8_t line[TIO_LINE];
} tio_streamer;

/* Puts `gap` bytes of padding after each row of an image of the buffer, and returns the rows' pitch. */
int64_t tio_lay_out_gaps(const tio_job *job, uint8_t *image, int64_t length, int64_t count, int64_t gap);

/* Writes a stretch of the buffer from its image, before which a line of scratch memory is free. */
void tio_stream(tio_streamer *streamer, const tio_kernels *kernels, uint8_t *to, uint8_t *image, int64_t bytes);
void tio_stream_end(tio_streamer *streamer);

/* The padding that follows the innermost elements of a whole tensor, or of its last block along a blocked axis. */
tio_room tio_find_room(const tio_layout *layout, bool last_block);

/* Sets the padding to the pad value. It may overwrite elements too, so it goes before them. With
 * `rows_bring_gaps` it may leave out what lies between the innermost rows. */
void tio_fill_padding(const tio_job *job, uint8_t *buffer, int64_t buffer_bytes, bool rows_bring_gaps);

/* Where an array's element (0, ..., 0) lies past its lowest byte, and how many bytes it spans. */
typedef struct {
    int64_t origin, bytes;
} tio_extent;

tio_status tio_measure_extent(int rank, const int64_t *shape, const int64_t *strides, int element_bytes,
                              tio_extent *extent, tio_error *error);

tio_status tio_cloud_extent(const tio_cloud *cloud, tio_extent *extent, tio_error *error);

/* Checks both sides' lengths and that they lie apart; when packing, fills the padding. */
tio_status tio_begin(const tio_job *job, tio_extent values, const void *from, size_t from_bytes, void *to,
                     size_t to_bytes, bool rows_bring_gaps, tio_error *error);

#endif
