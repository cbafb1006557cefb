/* Runs the functions of docs/c-api.md, which the test gathers in page.h, against mocks of TI's types. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

typedef struct {
    int32_t inLayout[1], inWidth[1], inHeight[1], inNumChannels[1], inDIM1[1], inDIM2[1], inNumBatches[1], inPadL[1],
        inPadT[1], inPadR[1], inPadB[1], inPadCh[1], inChannelPitch[1], inBufSize[1], inElementType[1], inZeroPoint[1];
    float inTensorScale[1];
} sTIDL_IOBufDesc_t;

typedef size_t vx_size;
typedef int vx_map_id;
typedef struct mock_tensor {
    size_t element_bytes, bytes;
    unsigned char *data;
    int maps;
} * vx_tensor;
enum { VX_SUCCESS, VX_WRITE_ONLY, VX_MEMORY_TYPE_HOST };

static int tivxMapTensorPatch(vx_tensor tensor, vx_size rank, const vx_size *start, const vx_size *end, vx_map_id *map,
                              vx_size *stride, void **pointer, int usage, int memory) {
    tensor->bytes = tensor->element_bytes;
    for (vx_size i = 0; i < rank; i++) {
        stride[i] = tensor->bytes;
        tensor->bytes *= end[i] - start[i];
    }
    *pointer = tensor->data = malloc(tensor->bytes);
    *map = ++tensor->maps;
    return usage != VX_WRITE_ONLY || memory != VX_MEMORY_TYPE_HOST;
}

static int tivxUnmapTensorPatch(vx_tensor tensor, vx_map_id map) { return map != tensor->maps--; }

#include "page.h"

static float values[1 << 22];
static tio_error error;

/* Reads a descriptor and values, and writes the mapped tensor. */
static bool map_and_pack(void) {
    sTIDL_IOBufDesc_t io;
    int64_t zero_point;
    tio_spec spec;
    tio_plan plan;
    if (!fread(&io, sizeof io, 1, stdin) || input_spec(&io, 0, &zero_point, &spec, &error)) return false;
    if (tio_plan_pack(&plan, &spec, NULL, NULL, &error)) return false;
    struct mock_tensor tensor = {.element_bytes = (size_t)tio_dtype_bytes(spec.layout.dtype)};
    if (!fill_tensor(&tensor, &spec, &plan, values, fread(values, 1, sizeof values, stdin)) || tensor.maps)
        return false;
    return fwrite(tensor.data, tensor.bytes, 1, stdout);
}

/* Reads a grid and points, and writes the indices and the buffer. */
static bool group_and_pack(void) {
    static unsigned char buffer[MODEL_IN_PILLARS_BYTES];
    tio_grid grid;
    if (!fread(&grid, sizeof grid, 1, stdin)) return false;
    int64_t count = (int64_t)fread(values, 4 * sizeof(float), sizeof values / sizeof(float) / 4, stdin);
    size_t bytes = tio_pillars_workspace_bytes(&grid, count), pillars = (size_t)grid.max_pillars;
    int32_t *indices = calloc(pillars, sizeof *indices);
    if (pack_pillars(&grid, &model_in_pillars, values, count, malloc(bytes), bytes, buffer, indices, &error))
        return false;
    return fwrite(indices, sizeof *indices, pillars, stdout) && fwrite(buffer, sizeof buffer, 1, stdout);
}

static void *work(void *mode) { return (strcmp(mode, "pillars") ? map_and_pack() : group_and_pack()) ? mode : NULL; }

/* The work runs on a painted stack, and stack.txt says how much of the paint it wore off. */
int main(int argc, char **argv) {
    static _Alignas(4096) unsigned char stack[1 << 20];
    memset(stack, 0xA5, sizeof stack);
    pthread_attr_t attributes;
    pthread_t thread;
    void *done = NULL;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    if (pthread_create(&thread, &attributes, work, argv[argc - 1]) || pthread_join(thread, &done) || !done) {
        fputs(error.message, stderr);
        return 2;
    }
    size_t untouched = 0;
    while (stack[untouched] == 0xA5) untouched++;
    FILE *file = fopen("stack.txt", "w");
    return fprintf(file, "%zu", sizeof stack - untouched) < 0 || fclose(file);
}
