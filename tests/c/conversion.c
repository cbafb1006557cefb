/* A drawn tensor packs and unpacks as the reference does, touching nothing else. */
#include <math.h>
#include <string.h>

#include "support.h"

typedef struct {
    tio_array array;
    int64_t origin;
    fenced memory;
} values;

static values draw_values(source *from, const tio_layout *layout, tio_dtype dtype) {
    values drawn = {.array.dtype = dtype};
    int64_t span = tio_dtype_bytes(dtype), first = layout->rank ? draw(from, layout->rank) : 0;
    for (int place = layout->rank - 1; place >= 0; place--) {
        int axis = (int)((place + first) % layout->rank);
        int64_t stride = span + PICK(from, 0, 0, 0, 0, 0, 0, 1, 4), reach = (layout->shape[axis] - 1) * stride;
        bool backwards = draw(from, 10) == 9;
        drawn.array.stride_bytes[axis] = backwards ? -stride : stride;
        drawn.origin += backwards ? reach : 0;
        span += reach;
    }
    drawn.memory = fence((size_t)span, draw(from, 2));
    return drawn;
}

static uint8_t *value_at(const values *x, int rank, const int64_t *index) {
    int64_t offset = x->origin;
    for (int axis = 0; axis < rank; axis++) offset += index[axis] * x->array.stride_bytes[axis];
    return x->memory.bytes + offset;
}

static float random_value(uint64_t *state, bool extremes) {
    static const float special[] = {INFINITY, -INFINITY, NAN, 3e38f, -1e-40f, 0x1p31f, -0.0f, 0.49999997f};
    uint64_t bits = next_random(state);
    if (extremes && bits % 97 == 0) return special[bits >> 8 & 7];
    return (float)((int64_t)(bits >> 8 & 0xFFFFF) - 0x80000) / (bits & 1 ? 8 : 2048);
}

static int64_t entry_at(const tio_spec *spec, const int64_t *index) {
    return spec->encoding.count > 1 ? index[spec->encoding.axis] : 0;
}

static void run_in_parts(const tio_plan *plan, fenced from, fenced to, int parts) {
    CHECK(tio_run_begin(plan, from.bytes, from.size, to.bytes, to.size, NULL) == TIO_OK);
    for (int part = parts - 1; part >= 0; part--)
        CHECK(tio_run_part(plan, from.bytes, to.bytes, part, parts, NULL) == TIO_OK);
}

static void check_pack(source *from, const tio_spec *spec, fenced buffer) {
    const tio_layout *layout = &spec->layout;
    size_t element = (size_t)tio_dtype_bytes(layout->dtype);
    bool extremes = draw(from, 2), doubles = draw(from, 4) == 3;
    tio_pack_options options = {.keep_padding = draw(from, 4) == 3, .replace_nan = extremes, .nan_value = 2.5f};
    values x = draw_values(from, layout, doubles ? TIO_FLOAT64 : TIO_FLOAT32);
    uint8_t *expected = malloc(buffer.size);
    memset(buffer.bytes, 0xEE, buffer.size);
    memset(expected, 0xEE, buffer.size);
    for (size_t at = 0; !options.keep_padding && at < buffer.size; at += element)
        memcpy(expected + at, &layout->pad_bits, element);
    int64_t index[TIO_MAX_RANK] = {0};
    do {
        float value = random_value(&from->state, extremes);
        memcpy(value_at(&x, layout->rank, index), doubles ? (void *)&(double){value} : &value, doubles ? 8 : 4);
        uint64_t code = reference_encode(isnan(value) ? 2.5f : value, spec, entry_at(spec, index));
        memcpy(expected + reference_offset(layout, index), &code, element);
    } while (next_index(layout->rank, layout->shape, index));

    tio_plan plan;
    CHECK(tio_plan_pack(&plan, spec, &x.array, &options, NULL) == TIO_OK);
    CHECK(tio_run(&plan, x.memory.bytes, x.memory.size - 1, buffer.bytes, buffer.size, NULL) == TIO_WRONG_SIZE);
    run_in_parts(&plan, x.memory, buffer, (int)PICK(from, 1, 1, 3));
    CHECK(!memcmp(buffer.bytes, expected, buffer.size));
    free(expected);
    release(x.memory);
}

static void check_unpack(source *from, const tio_spec *spec, fenced buffer) {
    const tio_layout *layout = &spec->layout;
    for (size_t at = 0; at < buffer.size; at++) buffer.bytes[at] = (uint8_t)next_random(&from->state);
    values x = draw_values(from, layout, TIO_FLOAT32);
    tio_plan plan;
    CHECK(tio_plan_unpack(&plan, spec, &x.array, NULL) == TIO_OK);
    run_in_parts(&plan, buffer, x.memory, (int)PICK(from, 1, 1, 2));
    int64_t index[TIO_MAX_RANK] = {0};
    do {
        uint64_t code = 0;
        memcpy(&code, buffer.bytes + reference_offset(layout, index), (size_t)tio_dtype_bytes(layout->dtype));
        float expected = reference_decode(code, spec, entry_at(spec, index)), found;
        memcpy(&found, value_at(&x, layout->rank, index), 4);
        CHECK(isnan(expected) ? isnan(found) : !memcmp(&found, &expected, 4));
        memset(value_at(&x, layout->rank, index), 0, 4);
    } while (next_index(layout->rank, layout->shape, index));
    for (size_t at = 0; at < x.memory.size; at++) CHECK(!x.memory.bytes[at]);
    release(x.memory);
}

static void check_both_ways(source *from, const tio_spec *spec) {
    fenced buffer = fence((size_t)PICK(from, tio_layout_end(&spec->layout), spec->layout.size_bytes), draw(from, 2));
    check_pack(from, spec, buffer);
    check_unpack(from, spec, buffer);
    release(buffer);
}

/* Points and planes have loops of their own, which freely drawn layouts seldom reach. */
void check_points_and_planes(source *from) {
    static drawn_spec drawn;
    tio_spec *spec = &drawn.spec;
    int64_t shape[] = {PICK(from, 2, 3, 4, 5, 8, 15, 16, 47), 1 + draw(from, PICK(from, 100, 300, MAX_LENGTH))};
    draw_spec(from, 2, shape, &drawn);
    spec->layout = (tio_layout){.dtype = (tio_dtype)draw(from, TIO_UINT32), .rank = 2, .shape = {shape[0], shape[1]}};
    CHECK(tio_layout_dense(&spec->layout, draw(from, 2) ? (int[]){1, 0} : NULL, NULL, NULL) == TIO_OK);
    spec->encoding.has_code_range = false;
    if (spec->encoding.bias || spec->encoding.gain) spec->encoding.rounding = TIO_HALF_AWAY;
    check_both_ways(from, spec);
}

void check_conversion(source *from) {
    int rank = (int)PICK(from, 0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 8);
    int64_t shape[TIO_MAX_RANK], room = PICK(from, 3000, 3000, 60000);
    for (int axis = 0; axis < rank; room /= shape[axis++]) {
        int64_t length = 1 + draw(from, PICK(from, 5, 5, 20, 70, 300, MAX_LENGTH));
        shape[axis] = length < room ? length : room;
    }
    static drawn_spec drawn;
    draw_spec(from, rank, shape, &drawn);
    check_both_ways(from, &drawn.spec);
}
