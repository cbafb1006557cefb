/* Copying nests of any depth through the kernels' copiers, and filling padding with them. */
#include "plan.h"

/* Between rows shorter than this, filling everything costs less than visiting each gap. */
enum { SHORT_ROW_BYTES = 128 };

/* Puts second the loop with the source's smallest stride, unless that is the first. */
static void promote_across(tio_nest *nest) {
    int64_t limit = tio_abs(nest->loops[0].stride[TIO_FROM]);
    int best = 1;
    for (int other = 1; other < nest->depth; other++) {
        int64_t stride = tio_abs(nest->loops[other].stride[TIO_FROM]);
        if (stride && stride < limit) {
            limit = stride;
            best = other;
        }
    }
    tio_nest_promote(nest, best, 1);
}

void tio_mover_init(tio_mover *mover, const tio_kernels *kernels, const tio_nest *elements, int element_bytes,
                    tio_room room) {
    tio_nest *nest = &mover->nest;
    tio_nest_copy(nest, elements, elements->depth);
    for (int level = 0; level < nest->depth; level++) nest->loops[level].stride[TIO_ENTRY] = 0;
    tio_nest_normalise(nest, TIO_TO);
    while (nest->depth < 3) nest->loops[nest->depth++] = (tio_loop){.count = 1};
    promote_across(nest);
    int longest = 2;
    for (int level = 3; level < nest->depth; level++)
        if (nest->loops[level].count > nest->loops[longest].count) longest = level;
    tio_nest_promote(nest, longest, 2);
    if (nest->loops[1].stride[TIO_FROM] < 0) tio_loop_reverse(&nest->loops[1], nest->start);
    mover->block = (tio_block){.element_bytes = element_bytes,
                               .along = nest->loops[0],
                               .across = nest->loops[1],
                               .outer = nest->loops[2],
                               .room = room};
    kernels->choose_copier(&mover->block);
}

void tio_move(tio_mover *mover, const uint8_t *from, uint8_t *to) {
    int64_t index[TIO_MAX_LOOPS], *at = mover->nest.start; /* a whole turn brings `at` back */
    for (int level = 3; level < mover->nest.depth; level++) index[level] = 0;
    do mover->block.copy(&mover->block, from + at[TIO_FROM], to + at[TIO_TO]);
    while (tio_nest_next(&mover->nest, 3, index, at));
}

tio_room tio_find_room(const tio_layout *layout, bool last_block) {
    int64_t element = tio_dtype_bytes(layout->dtype);
    if (layout->block_size) {
        int64_t lanes = last_block ? layout->shape[layout->block_axis] % layout->block_size : 0;
        return (tio_room){lanes, layout->block_size - lanes, layout->pad_bits};
    }
    tio_nest nest = tio_layout_nest(layout);
    if (nest.depth < 2 || nest.loops[0].stride[TIO_TO] != element) return (tio_room){0};
    tio_room room = {nest.loops[0].count, TIO_MAX_SIZE, layout->pad_bits};
    int64_t span = room.elements * element;
    for (const tio_loop *loop = nest.loops + 1; loop < nest.loops + nest.depth; loop++) {
        room.padding = tio_min(room.padding, (loop->stride[TIO_TO] - span) / element);
        span += (loop->count - 1) * loop->stride[TIO_TO];
    }
    return room;
}

/* Fills `bytes` from `start` on, and again at every step of the loops of `repeats`. */
static void fill(const tio_job *job, uint8_t *buffer, int64_t start, int64_t bytes, tio_nest repeats) {
    int element = job->element_bytes[TIO_TO];
    if (bytes < element) return;
    if (!repeats.depth && (element == 1 || !job->layout.pad_bits)) {
        memset(buffer + start, (uint8_t)job->layout.pad_bits, (size_t)bytes);
        return;
    }
    uint8_t pad[8];
    tio_store_bits(pad, job->layout.pad_bits, element);
    repeats.loops[repeats.depth++] = (tio_loop){bytes / element, {[TIO_TO] = element}};
    repeats.start[TIO_TO] = start;
    tio_mover mover;
    tio_mover_init(&mover, job->kernels, &repeats, element, (tio_room){0});
    tio_move(&mover, pad, buffer);
}

void tio_fill_padding(const tio_job *job, uint8_t *buffer, int64_t buffer_bytes, bool rows_bring_gaps) {
    const tio_layout *layout = &job->layout;
    const tio_nest once = {0};
    tio_nest nest = tio_layout_nest(layout);
    int64_t span = job->element_bytes[TIO_TO];
    int level = 0;
    if (nest.depth && nest.loops[0].stride[TIO_TO] == span) span *= nest.loops[level++].count;
    bool ragged = layout->block_size && layout->shape[layout->block_axis] % layout->block_size;
    if (ragged || (level < nest.depth && span < SHORT_ROW_BYTES)) {
        fill(job, buffer, 0, buffer_bytes, once);
        return;
    }
    fill(job, buffer, 0, layout->offset_bytes, once);
    for (bool brought = rows_bring_gaps; level < nest.depth; level++, brought = false) {
        const tio_loop *loop = &nest.loops[level];
        tio_nest gaps = {.depth = nest.depth - level};
        memcpy(gaps.loops, loop, (size_t)gaps.depth * sizeof *loop);
        gaps.loops[0].count--;
        if (!brought) fill(job, buffer, layout->offset_bytes + span, loop->stride[TIO_TO] - span, gaps);
        span += (loop->count - 1) * loop->stride[TIO_TO];
    }
    fill(job, buffer, layout->offset_bytes + span, buffer_bytes - layout->offset_bytes - span, once);
}
