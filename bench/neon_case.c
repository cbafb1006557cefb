/* One conversion for neon_estimate.py, between two calls of mark().
 * Arguments: pack|unpack, the buffer's element bytes, channels, height, width, whether the floats are HWC, and the
 * channels in a block of the buffer, or 0 for padded planes. */
#include <stdlib.h>
#include <string.h>

#include "tensorio.h"

__attribute__((noinline)) void mark(void) { __asm__ volatile(""); }

int main(int count, char **arguments) {
    if (count != 8) return 2;
    int64_t channels = atoi(arguments[3]), height = atoi(arguments[4]), width = atoi(arguments[5]);
    static float steps[256];
    for (int c = 0; c < 256; c++) steps[c] = 0.03f + (float)c / 1000;
    tio_tidl_tensor tensor = {.dtype = atoi(arguments[2]) == 1 ? TIO_INT8 : TIO_INT16,
                              .width = width,
                              .height = height,
                              .channels = channels,
                              .pad_left = 1,
                              .pad_top = 1};
    tio_spec spec = {.encoding = {.step = steps, .count = channels, .axis = 1, .rounding = TIO_HALF_AWAY}};
    tio_array hwc = {TIO_FLOAT32, {0, 4, 4 * width * channels, 4 * channels}},
              *values = atoi(arguments[6]) ? &hwc : NULL;
    bool packs = !strcmp(arguments[1], "pack");
    tio_plan plan;
    if (tio_tidl_layout(&tensor, &spec.layout, NULL)) return 1;
    if (atoi(arguments[7])) {
        spec.layout = (tio_layout){
            tensor.dtype, 4, {1, channels, height, width}, .block_axis = 1, .block_size = atoi(arguments[7])};
        if (tio_layout_dense(&spec.layout, NULL, NULL, NULL)) return 1;
    }
    if (packs ? tio_plan_pack(&plan, &spec, values, NULL, NULL) : tio_plan_unpack(&plan, &spec, values, NULL)) return 1;
    size_t bytes[] = {(size_t)(4 * channels * height * width), (size_t)spec.layout.size_bytes};
    void *memory[] = {calloc(1, bytes[0]), calloc(1, bytes[1])};
    mark();
    tio_status status = tio_run(&plan, memory[!packs], bytes[!packs], memory[packs], bytes[packs], NULL);
    mark();
    return status;
}
