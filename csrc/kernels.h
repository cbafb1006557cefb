/* The kernels' interface. Each instruction set exports one table of them. Kernels check nothing. */
#ifndef TIO_KERNELS_H
#define TIO_KERNELS_H

#include "loops.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define TIO_X86 1
#elif defined(__GNUC__) && defined(__aarch64__) && defined(__AARCH64EL__)
#define TIO_NEON 1
#endif

enum {
    TIO_LINE = 64,      /* bytes in a line of the cache */
    TIO_MAX_LANES = 16, /* floats in the widest vector */
    TIO_MAX_BLOCK = 64, /* elements in one step of a conversion's main loop */
    TIO_CHUNK = 256,    /* points that are located together */
    TIO_FEW_FIELDS = 5, /* from 3 to this many, each number of fields has a fused loop of its own */
    TIO_MAX_PERIOD = 256,
    TIO_TABLE_LENGTH = TIO_MAX_PERIOD + TIO_MAX_BLOCK
};

/* All give the codes of the IEEE quotient where the planner chooses them. */
typedef enum {
    TIO_BY_PRODUCT, /* the divisors are powers of two */
    TIO_BY_SPLIT,   /* two products, with the reciprocal and with its residue */
    TIO_BY_FMA,     /* a product and two fused corrections */
    TIO_BY_DIVIDE
} tio_division;

typedef enum {
    TIO_SKIP,
    /* float32 to integers, with no division TIO_BY_DIVIDE and no need for 64 bits. If that gives TIO_NAN or raises the
     * invalid-operation flag, the codes are void, and TIO_ENCODE must make them again. */
    TIO_ENCODE_QUICKLY,
    TIO_ENCODE, /* float32 to any codes */
    TIO_DECODE, /* any type to float32 */
    TIO_RECAST  /* integers to other integers, or to float32 on their way to a float to_type, exactly */
} tio_stage;

/* What is the same for every element of a conversion. */
typedef struct {
    tio_dtype from_type, to_type;
    tio_division division;
    tio_rounding rounding;
    bool has_divisor, has_bias, has_factor, has_zero_point;
    bool has_code_range;
    bool clamps;        /* saturating to 8 or 16 bits is not enough */
    bool needs_64_bits; /* a zero point or the code range leaves no headroom in 32-bit lanes */
    bool watches;       /* the invalid-operation flag would not report every code that overflows its lane */
    bool stream;        /* the destination is too large to be worth caching */
    int64_t code_min, code_max;
    tio_pack_options options;
} tio_recipe;

/* The encoding's entries in the order that a kernel meets them. Packing divides by the step and multiplies by the
 * gain; unpacking does the opposite. Only the columns that the recipe uses are filled. */
typedef struct {
    _Alignas(64) float divisor[TIO_TABLE_LENGTH];
    float reciprocal[TIO_TABLE_LENGTH], residue[TIO_TABLE_LENGTH]; /* 1 / divisor, and what its rounding lost */
    float bias[TIO_TABLE_LENGTH], factor[TIO_TABLE_LENGTH];
    int32_t zero_point[TIO_TABLE_LENGTH];
    int64_t wide_zero_point[TIO_TABLE_LENGTH];
    int64_t period;   /* element i of a row takes entry i % period; 0 if a whole row takes one entry */
    int64_t cycle;    /* the entries repeat after this many, of which the period is a multiple */
    int64_t row_step; /* with no period, row r takes entry r * row_step */
} tio_table;

/* Rows of `length` gapless elements. */
typedef struct {
    const uint8_t *from;
    uint8_t *to;
    int64_t from_pitch, to_pitch;
    int64_t length, count;
    int64_t from_ahead;          /* how far past each address floats that are read are prefetched */
    int64_t to_ahead;            /* the same for floats that are written, unless it is 0 */
    int64_t fields, plane_pitch; /* for a fused loop */
} tio_rows;

typedef tio_status tio_converter(const tio_rows *, const tio_recipe *, const tio_table *);

/* Each gapless run of exactly `elements` in the destination is followed by at least `padding` more that may be
 * set to pad_bits, except the last run. */
typedef struct {
    int64_t elements, padding;
    uint64_t pad_bits;
} tio_room;

/* Rows this far apart fall into so few of the cache's sets that many of them evict each other. */
static inline bool tio_crowded(int64_t pitch) { return pitch % 1024 == 0; }

typedef struct tio_block tio_block;
typedef void tio_copier(const tio_block *, const uint8_t *from, uint8_t *to);

/* A copy of unchanged elements over three loops. */
struct tio_block {
    int element_bytes;
    tio_loop along;  /* has the destination's smallest stride */
    tio_loop across; /* has the source's smallest stride, if that is another loop */
    tio_loop outer;
    tio_room room;
    int64_t ahead[2]; /* how far past each address a side's planes are prefetched; 0 for not at all */
    tio_copier *copy;
    bool slow;          /* the copier moves single elements, or fills few lanes */
    int64_t transposed; /* points that the copier moves in registers */
};

/* Points on their way into pillars. */
typedef struct {
    _Alignas(64) float xyz[3][TIO_CHUNK];
    int32_t cells[3][TIO_CHUNK]; /* floor((xyz - min) / size), or -1 if that is outside the grid */
    uint32_t keys[TIO_CHUNK];    /* the low bits of the cell's index */
} tio_chunk;

typedef struct {
    const char *name;
    int lanes; /* with more than one, products are fused and roundings raise the invalid-operation flag */
    tio_converter *(*choose_converter)(tio_stage, const tio_recipe *);
    /* A loop that transposes as it packs quickly or unpacks, for codes of 8 or 16 bits; NULL if there is none for the
     * recipe, or if rows are given and too short. With `fields`, each row holds points to pack, of a few fields or of
     * `lanes` or more, whose planes lie `plane_pitch` apart; the table runs along the rows. Without, each row is a
     * plane with an entry of its own, and the codes are gapless points of 4, 8 or 16 bytes, or when packing of 3
     * fields. */
    tio_converter *(*choose_fused)(const tio_rows *, const tio_recipe *);
    /* A copy to whole lines that bypasses the cache; NULL where the CPU sees to that by itself. */
    void (*stream)(uint8_t *to, const uint8_t *from, int64_t bytes);
    /* Sets a block's last three members from the others. */
    void (*choose_copier)(tio_block *);
    /* Sets a chunk's cells and keys from its xyz, all TIO_CHUNK of them, and returns how many are not finite. */
    int (*locate)(tio_chunk *, const tio_grid *, const int32_t *cells_xyz, uint32_t outside_key);
} tio_kernels;

extern const tio_kernels tio_kernels_scalar, tio_kernels_avx2, tio_kernels_avx512, tio_kernels_neon;

/* The table behind tio_isa, or NULL. */
const tio_kernels *tio_choose_kernels(tio_error *error);

/* Sets IEEE defaults (round to nearest, subnormals kept, no traps), lowers the invalid-operation flag, and returns
 * the caller's mode for tio_restore_float_mode. That may leave raised what was raised between the two. */
uint64_t tio_default_float_mode(void);
void tio_restore_float_mode(uint64_t mode);

/* Whether the flag has been raised since. Some emulators, Valgrind for one, never raise it. */
bool tio_invalid_raised(void);
bool tio_invalid_flag_works(void);

/* Orders the stores that bypassed the cache before any later ones. */
void tio_end_streaming(void);

#endif
