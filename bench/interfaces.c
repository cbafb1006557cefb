/* The C column of interfaces.py: prints the best seconds of packing a cloud, unpacking it, and packing its pillars.
 * Argument: a KITTI-like .bin whose number of points is a multiple of 100. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tensorio.h"

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)(time.tv_sec % 100000) + (double)time.tv_nsec / 1e9;
}

#define PRINT_BEST(failed)                         \
    do {                                           \
        double best = 1e9;                         \
        for (int round = 0; round < 30; round++) { \
            double start = now();                  \
            if (failed) return 1;                  \
            double took = now() - start;           \
            best = took < best ? took : best;      \
        }                                          \
        printf("%g\n", best);                      \
    } while (0)

int main(int count, char **arguments) {
    enum { MOST_BYTES = 1 << 26 };
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 2;
    float *points = malloc(MOST_BYTES), step = 0.0025f;
    void *buffer = malloc(MOST_BYTES), *workspace = malloc(MOST_BYTES);
    size_t bytes = fread(points, 1, MOST_BYTES, file);
    tio_cloud cloud = {TIO_FLOAT32, (int64_t)bytes / 16, 4, 16, 4};

    tio_spec spec = {.encoding = {.step = &step, .rounding = TIO_HALF_AWAY}};
    tio_tidl_tensor slots = {TIO_INT16, .width = cloud.count / 100, .height = 100, .channels = 4, .pad_left = 1};
    if (tio_tidl_layout(&slots, &spec.layout, NULL)) return 1;
    size_t size = (size_t)spec.layout.size_bytes;
    PRINT_BEST(tio_points_pack(&spec, 1, &cloud, points, bytes, buffer, size, NULL));
    PRINT_BEST(tio_points_unpack(&spec, 1, &cloud, buffer, size, workspace, bytes, NULL));

    tio_feature features[10]; /* ti10 */
    for (int f = 0; f < 10; f++)
        features[f] = (tio_feature){f == 3           ? TIO_FIELD
                                    : f > 3 && f < 7 ? TIO_MINUS_MEAN
                                                     : TIO_MINUS_CENTRE,
                                    f < 4 ? f : (f - 4) % 3};
    tio_pillar_input input = {features, 10, .pillar_axis = 3, .point_axis = 2, .feature_axis = 1};
    tio_grid grid = {{0, -39.68f, -3}, {69.12f, 39.68f, 1}, {0.16f, 0.16f, 4}, 32, 16000};
    tio_tidl_tensor decorated = {TIO_INT16, .width = 16000, .height = 32, .channels = 10};
    if (tio_tidl_layout(&decorated, &spec.layout, NULL)) return 1;
    tio_pillars pillars;
    PRINT_BEST(tio_pillars_group(&pillars, &grid, points, cloud.count, 4, workspace, MOST_BYTES, NULL) ||
               tio_pillars_pack(&pillars, &input, &spec, buffer, (size_t)spec.layout.size_bytes, NULL));
    return 0;
}
