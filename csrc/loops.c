#include "loops.h"

void tio_loop_reverse(tio_loop *loop, int64_t *start) {
    for (int track = 0; track < TIO_TRACKS; track++) {
        start[track] += (loop->count - 1) * loop->stride[track];
        loop->stride[track] = -loop->stride[track];
    }
}

static bool continues(const tio_loop *inner, const tio_loop *outer) {
    for (int track = 0; track < TIO_TRACKS; track++)
        if (inner->count * inner->stride[track] != outer->stride[track]) return false;
    return true;
}

static bool goes_inside(const tio_loop *a, const tio_loop *b, int track) {
    if (a->stride[track] == b->stride[track]) return tio_abs(a->stride[!track]) < tio_abs(b->stride[!track]);
    return a->stride[track] && (!b->stride[track] || a->stride[track] < b->stride[track]);
}

void tio_nest_normalise(tio_nest *nest, int track) {
    tio_loop *loops = nest->loops;
    int sorted = 0;
    for (int level = 0; level < nest->depth; level++) {
        tio_loop loop = loops[level];
        if (loop.count == 1) continue;
        if (loop.stride[track] < 0) tio_loop_reverse(&loop, nest->start);
        int place = sorted++;
        for (; place > 0 && goes_inside(&loop, &loops[place - 1], track); place--) loops[place] = loops[place - 1];
        loops[place] = loop;
    }
    nest->depth = 0;
    for (int level = 0; level < sorted; level++) {
        if (nest->depth && continues(&loops[nest->depth - 1], &loops[level]))
            loops[nest->depth - 1].count *= loops[level].count;
        else
            loops[nest->depth++] = loops[level];
    }
}

void tio_nest_promote(tio_nest *nest, int from, int to) {
    tio_loop loop = nest->loops[from];
    for (; from > to; from--) nest->loops[from] = nest->loops[from - 1];
    nest->loops[to] = loop;
}
