/* Packs a lidar scan for a network, and unpacks the network's output. Files stand in for the device's buffers.
 * model_io.h comes from `tensorio header`; docs/c-api.md has the commands. */
#include <stdio.h>
#include <stdlib.h>

#include "model_io.h"

enum { FIELDS = 4, FIELD_AXIS = 1, MAX_POINTS = MODEL_IO_IN_CLOUD_ELEMENTS / FIELDS };

static float points[MAX_POINTS][FIELDS], scores[MODEL_IO_OUT_SCORES_ELEMENTS];
static unsigned char input[MODEL_IO_IN_CLOUD_BYTES], output[MODEL_IO_OUT_SCORES_BYTES];

static void fail(const char *subject, const char *message) {
    fprintf(stderr, "%s: %s\n", subject, message);
    exit(2);
}

static size_t read_file(const char *path, void *data, size_t room) {
    FILE *file = fopen(path, "rb");
    if (!file) fail(path, "cannot be opened");
    size_t bytes = fread(data, 1, room, file);
    if (ferror(file)) fail(path, "cannot be read");
    if (fgetc(file) != EOF) fail(path, "holds more than the tensor has room for");
    fclose(file);
    return bytes;
}

static void write_file(const char *path, const void *data, size_t bytes) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file)) fail(path, "cannot be written");
}

int main(int argc, char **argv) {
    if (argc != 5) fail("usage", "board SCAN.bin PACKED_INPUT.bin DEVICE_OUTPUT.bin SCORES.bin");
    tio_error error;

    /* At start-up: work out the conversion once. */
    tio_plan unpack;
    if (tio_plan_unpack(&unpack, &model_io_out_scores, NULL, &error)) fail("scores", error.message);

    /* For each frame: pack the scan, which is x, y, z and r as float32. */
    size_t scan_bytes = read_file(argv[1], points, sizeof points);
    if (scan_bytes % sizeof *points) fail(argv[1], "does not hold whole points of four floats");
    tio_cloud cloud = {.dtype = TIO_FLOAT32,
                       .count = (int64_t)(scan_bytes / sizeof *points),
                       .fields = FIELDS,
                       .point_stride_bytes = sizeof *points,
                       .field_stride_bytes = sizeof **points};
    if (tio_points_pack(&model_io_in_cloud, FIELD_AXIS, &cloud, points, scan_bytes, input, sizeof input, &error))
        fail(argv[1], error.message);

    /* Here the network would run. */
    size_t output_bytes = read_file(argv[3], output, sizeof output);
    if (tio_run(&unpack, output, output_bytes, scores, sizeof scores, &error)) fail(argv[3], error.message);

    write_file(argv[2], input, sizeof input);
    write_file(argv[4], scores, sizeof scores);
    printf("Packed %d points with the %s kernels. The first score is %g.\n", (int)cloud.count, tio_isa(NULL),
           scores[0]);
    return 0;
}
