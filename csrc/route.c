/* The way between a tile's place in memory and its rows in scratch memory. */
#include "plan.h"

/* The same elements on `track`, made gapless with loop `first` innermost and the others in their order. */
static tio_nest compacted(const tio_nest *nest, int track, int first, int bytes) {
    tio_nest result;
    tio_nest_copy(&result, nest, nest->depth);
    int64_t stride = bytes * nest->loops[first].count;
    for (int level = 0; level < nest->depth; level++) {
        result.loops[level].stride[track] = level == first ? bytes : stride;
        if (level != first) stride *= nest->loops[level].count;
    }
    return result;
}

/* Short runs at odd pitches suit no transposing network. Gapless, they may: then they are transposed in the relay, and
 * copied whole between there and their place. */
static void try_relay(tio_route *route, const tio_kernels *kernels, const tio_nest *nest, int track, int bytes) {
    int run = 0;
    while (run < nest->depth && (nest->loops[run].stride[track] != bytes || nest->loops[run].count == 1)) run++;
    if (run == nest->depth) return;
    tio_nest transposing = compacted(nest, track, run, bytes), copying = compacted(nest, !track, run, bytes);
    tio_mover_init(&route->relay, kernels, &transposing, bytes, (tio_room){0});
    route->relayed = route->relay.block.transposed && !(route->relay.block.slow && route->mover.block.transposed);
    if (route->relayed) tio_mover_init(&route->mover, kernels, &copying, bytes, (tio_room){0});
}

void tio_route_init(tio_route *route, const tio_job *job, const tio_schedule *schedule, const tio_nest *tile, int track,
                    bool has_relay) {
    int bytes = job->element_bytes[track];
    tio_nest nest;
    if (job->convert)
        nest = compacted(tile, !track, 0, bytes);
    else
        tio_nest_copy(&nest, tile, tile->depth);
    memset(nest.start, 0, sizeof nest.start);
    route->relayed = false;
    tio_mover_init(&route->mover, job->kernels, &nest, bytes, track == TIO_TO ? schedule->room : (tio_room){0});
    route->mover.block.ahead[track] = schedule->ahead[track];
    if (has_relay && route->mover.block.slow) try_relay(route, job->kernels, &nest, track, bytes);
}

void tio_gather(tio_route *route, const uint8_t *place, uint8_t *relay, uint8_t *rows) {
    tio_move(&route->mover, place, route->relayed ? relay : rows);
    if (route->relayed) tio_move(&route->relay, relay, rows);
}

void tio_scatter(tio_route *route, const uint8_t *rows, uint8_t *relay, uint8_t *place) {
    if (route->relayed) tio_move(&route->relay, rows, relay);
    tio_move(&route->mover, route->relayed ? relay : rows, place);
}
