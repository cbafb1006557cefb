/* What the C checks share. A case is drawn from bytes, which come from a seed or from the fuzzer. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>

#include "tensorio.h"

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                        \
        }                                                                   \
    } while (0)

typedef struct {
    const uint8_t *bytes;
    size_t left;
    uint64_t state; /* for bulk data */
} source;

/* From 0 to count - 1, or 0 once the bytes have run out. */
int64_t draw(source *from, int64_t count);
#define PICK(from, ...) ((int64_t[]){__VA_ARGS__})[draw(from, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))]
uint64_t next_random(uint64_t *state);

/* Memory with an unmapped page right after it, or right before. */
typedef struct {
    uint8_t *bytes, *mapping;
    size_t size, mapped;
} fenced;

fenced fence(size_t size, bool at_start);
void release(fenced memory);

/* The formula one element at a time, sharing no code with the library. Codes travel as their bits. */
uint64_t reference_encode(float x, const tio_spec *spec, int64_t entry);
float reference_decode(uint64_t code, const tio_spec *spec, int64_t entry);
int64_t reference_offset(const tio_layout *layout, const int64_t *index);
bool next_index(int rank, const int64_t *shape, int64_t *index);

enum { MAX_LENGTH = 1200 };

typedef struct {
    tio_spec spec;
    float step[MAX_LENGTH], bias[MAX_LENGTH], gain[MAX_LENGTH];
    int64_t zero_point[MAX_LENGTH];
} drawn_spec;

/* A valid layout of the given shape, and an encoding for it. */
void draw_spec(source *from, int rank, const int64_t *shape, drawn_spec *drawn);

void check_conversion(source *from);
void check_points_and_planes(source *from);
void check_pillars(source *from);
void check_hostile_descriptions(source *from);

#endif
