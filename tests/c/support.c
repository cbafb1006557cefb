#define _DEFAULT_SOURCE
#include "support.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int64_t draw(source *from, int64_t count) {
    int64_t value = 0;
    for (int64_t reach = 1; reach < count && from->left; reach *= 256, from->left--)
        value = value * 256 + *from->bytes++;
    return value % count;
}

uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state ^ *state >> 32;
}

fenced fence(size_t size, bool at_start) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), inner = (size + page - 1) / page * page;
    uint8_t *mapping = mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED && (!inner || !mprotect(mapping + page, inner, PROT_READ | PROT_WRITE)));
    return (fenced){mapping + page + (at_start ? 0 : inner - size), mapping, size, inner + 2 * page};
}

void release(fenced memory) { munmap(memory.mapping, memory.mapped); }

static uint16_t to_half(float x) {
    uint16_t sign = signbit(x) ? 0x8000 : 0;
    if (isinf(x)) return sign | 0x7C00;
    double magnitude = fmin(fabs(x), 65504);
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(magnitude, 10 - exponent))));
}

static float from_half(uint64_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                     : ldexpf((float)fraction, -24);
    return half & 0x8000 ? -magnitude : magnitude;
}

static bool is_signed(tio_dtype dtype) {
    return dtype == TIO_INT8 || dtype == TIO_INT16 || dtype == TIO_INT32 || dtype == TIO_INT64;
}

uint64_t reference_encode(float x, const tio_spec *spec, int64_t entry) {
    const tio_encoding *e = &spec->encoding;
    volatile float scaled = x;
    if (e->step) scaled = scaled / e->step[entry];
    if (e->bias) scaled = scaled + e->bias[entry];
    if (e->gain) scaled = scaled * e->gain[entry];
    if (spec->layout.dtype >= TIO_FLOAT16) {
        float code = e->zero_point ? scaled + (float)e->zero_point[entry] : scaled;
        uint32_t bits;
        memcpy(&bits, &code, 4);
        return spec->layout.dtype == TIO_FLOAT16 ? to_half(code) : bits;
    }
    double t = scaled;
    t = e->rounding == TIO_HALF_EVEN   ? rint(t)
        : e->rounding == TIO_HALF_AWAY ? round(t)
        : e->rounding == TIO_HALF_UP   ? floor(t + 0.5)
                                       : trunc(t);
    /* The drawn zero points are small, so a sum that doubles cannot hold exactly is far from 0 or saturates. */
    int64_t zero_point = e->zero_point ? e->zero_point[entry] : 0;
    uint64_t mask = UINT64_MAX >> (64 - 8 * tio_dtype_bytes(spec->layout.dtype));
    int64_t low = e->has_code_range ? e->code_min : is_signed(spec->layout.dtype) ? -(int64_t)(mask / 2) - 1 : 0;
    uint64_t high = e->has_code_range ? (uint64_t)e->code_max : is_signed(spec->layout.dtype) ? mask / 2 : mask;
    if (t - (double)low < (double)-zero_point) return (uint64_t)low & mask;
    if (t + (double)zero_point >= (double)high) return high;
    return ((t < 0 ? (uint64_t)(int64_t)t : (uint64_t)t) + (uint64_t)zero_point) & mask;
}

float reference_decode(uint64_t code, const tio_spec *spec, int64_t entry) {
    const tio_encoding *e = &spec->encoding;
    int64_t zero_point = e->zero_point ? e->zero_point[entry] : 0;
    uint64_t mask = UINT64_MAX >> (64 - 8 * tio_dtype_bytes(spec->layout.dtype));
    float single;
    memcpy(&single, &code, 4);
    volatile float x;
    if (spec->layout.dtype >= TIO_FLOAT16)
        x = (spec->layout.dtype == TIO_FLOAT32 ? single : from_half(code)) - (float)zero_point;
    else if (is_signed(spec->layout.dtype) && code > mask / 2)
        x = -(float)(mask - code + 1 + (uint64_t)zero_point);
    else
        x = code < (uint64_t)zero_point ? -(float)((uint64_t)zero_point - code) : (float)(code - (uint64_t)zero_point);
    if (e->gain) x = x / e->gain[entry];
    if (e->bias) x = x - e->bias[entry];
    if (e->step) x = x * e->step[entry];
    return x;
}

int64_t reference_offset(const tio_layout *layout, const int64_t *index) {
    int64_t offset = layout->offset_bytes;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t lanes = layout->block_size && layout->block_axis == axis ? layout->block_size : 1;
        offset +=
            index[axis] / lanes * layout->stride_bytes[axis] + index[axis] % lanes * tio_dtype_bytes(layout->dtype);
    }
    return offset;
}

bool next_index(int rank, const int64_t *shape, int64_t *index) {
    for (int axis = rank - 1; axis >= 0; index[axis--] = 0)
        if (++index[axis] < shape[axis]) return true;
    return false;
}

static void draw_layout(source *from, tio_layout *layout) {
    int order[TIO_MAX_RANK], rank = layout->rank, element = tio_dtype_bytes(layout->dtype);
    int64_t align[TIO_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        int other = draw(from, 2) ? (int)draw(from, axis + 1) : axis;
        order[axis] = other == axis ? axis : order[other];
        order[other] = axis;
        align[axis] = element * (axis < 4 ? PICK(from, 0, 0, 0, 0, 0, 0, 2, 3, 4, 7) : 0);
    }
    if (rank && !draw(from, 4)) {
        layout->block_axis = (int)draw(from, rank);
        layout->block_size = PICK(from, 1, 2, 3, 4, 8, 16, 32);
    }
    layout->offset_bytes = element * PICK(from, 0, 1, 9);
    layout->spare_bytes = element * PICK(from, 0, 5);
    layout->pad_bits = (uint64_t)PICK(from, 0, 0x0102030405060708);
    CHECK(tio_layout_dense(layout, order, align, NULL) == TIO_OK);
}

void draw_spec(source *from, int rank, const int64_t *shape, drawn_spec *drawn) {
    tio_layout *layout = &drawn->spec.layout;
    *layout = (tio_layout){.dtype = (tio_dtype)draw(from, draw(from, 2) ? TIO_UINT32 : TIO_FLOAT64), .rank = rank};
    memcpy(layout->shape, shape, (size_t)rank * sizeof *shape);
    draw_layout(from, layout);

    tio_encoding *encoding = &drawn->spec.encoding;
    *encoding = (tio_encoding){.rounding = (tio_rounding)draw(from, 4), .count = 1};
    if (rank && draw(from, 2)) encoding->count = shape[encoding->axis = (int)draw(from, rank)];
    bool exact = !draw(from, 4);
    for (int64_t i = 0; i < encoding->count; i++) {
        drawn->step[i] = exact ? 0.25f : (float)(next_random(&from->state) % 9999 + 1) / 3000;
        drawn->bias[i] = (float)(next_random(&from->state) % 999 + 1) / 8;
        drawn->gain[i] = exact ? 2 : (float)(next_random(&from->state) % 999 + 1) / 300;
        drawn->zero_point[i] = (int64_t)(next_random(&from->state) % 100) + 1;
    }
    if (draw(from, 4)) encoding->step = drawn->step;
    if (draw(from, 2)) encoding->bias = drawn->bias;
    if (draw(from, 2)) encoding->gain = drawn->gain;
    if (draw(from, 2)) encoding->zero_point = drawn->zero_point;
    encoding->has_code_range = layout->dtype < TIO_FLOAT16 && draw(from, 8) == 7;
    encoding->code_min = 3;
    encoding->code_max = 110;
}
