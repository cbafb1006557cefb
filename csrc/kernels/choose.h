/* Which loop runs a recipe.
 *
 * Packing first tries a quick loop, which saturates as it narrows and leaves it to the CPU to flag NaN, infinity or
 * a value too large for 32-bit lanes. If it does, a loop that expects those packs the rows again, and all that follow.
 *
 * The common formulas for 8 and 16 bits have so little arithmetic that testing the recipe's flags would take a third of
 * their time. They get loops in which the flags are constants. */

typedef enum { ANY_FORMULA, PLAIN, AFFINE, TIDL, BY_STEP, BY_GAIN } formula;

static formula packing_formula(const tio_recipe *r) {
    if (LANES == 1 || r->clamps || r->division != TIO_BY_SPLIT) return ANY_FORMULA;
    if (r->has_bias || r->has_factor) return r->rounding == TIO_HALF_AWAY ? TIDL : ANY_FORMULA;
    return r->rounding == TIO_HALF_EVEN && !r->has_zero_point ? PLAIN : AFFINE;
}

static formula unpacking_formula(const tio_recipe *r) {
    if (r->has_bias || r->stream || r->has_divisor == r->has_factor) return ANY_FORMULA;
    return r->has_factor ? BY_STEP : LANES > 1 && r->division == TIO_BY_SPLIT ? BY_GAIN : ANY_FORMULA;
}

/* The recipe, with what its formula says as constants. */
TIO_INLINE tio_recipe fixed(const tio_recipe *r, formula known) {
    if (known == ANY_FORMULA) return *r;
    return (tio_recipe){.division = known == BY_STEP ? TIO_BY_PRODUCT : TIO_BY_SPLIT,
                        .rounding = known == AFFINE ? r->rounding
                                    : known == TIDL ? TIO_HALF_AWAY
                                                    : TIO_HALF_EVEN,
                        .has_divisor = known == BY_GAIN,
                        .has_bias = known == TIDL,
                        .has_factor = known == TIDL || known == BY_STEP,
                        .has_zero_point = known != PLAIN && r->has_zero_point};
}

/* Entries that repeat within a vector, such as those of four fields, need no loads while packing. */
TIO_INLINE tio_status choose_loop(const tio_rows *rows, tio_recipe recipe, const tio_table *table, variant kind) {
    bool fits_a_vector = kind.method <= GUARDED && table->cycle <= LANES && !(table->cycle & (table->cycle - 1));
    return table->period && !fits_a_vector ? convert_rows(*rows, recipe, table, kind, true)
                                           : convert_rows(*rows, recipe, table, kind, false);
}

/* Defines a function that has a loop for each type of 8 and 16 bits. Compiled apart, they take less time and memory. */
#define NARROW_LOOPS(name, loop, method, known)                                                            \
    static tio_status name(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {       \
        switch (method == QUICK ? recipe->to_type : recipe->from_type) {                                   \
        case TIO_UINT8: return loop(rows, fixed(recipe, known), table, (variant){method, TIO_UINT8, 1});   \
        case TIO_INT8: return loop(rows, fixed(recipe, known), table, (variant){method, TIO_INT8, 1});     \
        case TIO_UINT16: return loop(rows, fixed(recipe, known), table, (variant){method, TIO_UINT16, 2}); \
        default: return loop(rows, fixed(recipe, known), table, (variant){method, TIO_INT16, 2});          \
        }                                                                                                  \
    }

NARROW_LOOPS(encode_any, choose_loop, QUICK, ANY_FORMULA)
NARROW_LOOPS(encode_plain, choose_loop, QUICK, PLAIN)
NARROW_LOOPS(encode_affine, choose_loop, QUICK, AFFINE)
NARROW_LOOPS(encode_tidl, choose_loop, QUICK, TIDL)
NARROW_LOOPS(decode_any, choose_loop, DECODE, ANY_FORMULA)
NARROW_LOOPS(decode_by_step, choose_loop, DECODE, BY_STEP)
NARROW_LOOPS(decode_by_gain, choose_loop, DECODE, BY_GAIN)

#define CONVERT(method, type, bytes) choose_loop(rows, *recipe, table, (variant){method, type, bytes})

static tio_status encode_long(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    return recipe->to_type <= TIO_INT32 ? CONVERT(QUICK, TIO_INT32, 4) : CONVERT(QUICK, TIO_INT64, 8);
}

static tio_status encode_guarded(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    switch (recipe->to_type) {
    case TIO_UINT8:
    case TIO_INT8: return CONVERT(GUARDED, recipe->to_type, 1);
    case TIO_UINT16:
    case TIO_INT16: return CONVERT(GUARDED, recipe->to_type, 2);
    case TIO_FLOAT16: return CONVERT(TO_FLOAT, TIO_FLOAT16, 2);
    case TIO_FLOAT32: return CONVERT(TO_FLOAT, TIO_FLOAT32, 4);
    default: return CONVERT(WIDE, recipe->to_type, tio_dtype_bytes(recipe->to_type));
    }
}

static tio_status decode_others(const tio_rows *rows, const tio_recipe *recipe, const tio_table *table) {
    switch (recipe->from_type) {
    case TIO_UINT32: return CONVERT(DECODE, TIO_UINT32, 4);
    case TIO_INT32: return CONVERT(DECODE, TIO_INT32, 4);
    case TIO_UINT64: return CONVERT(DECODE_WIDE, TIO_UINT64, 8);
    case TIO_INT64: return CONVERT(DECODE_WIDE, TIO_INT64, 8);
    case TIO_FLOAT16: return CONVERT(DECODE, TIO_FLOAT16, 2);
    case TIO_FLOAT32: return CONVERT(DECODE, TIO_FLOAT32, 4);
    default: return CONVERT(DECODE, TIO_FLOAT64, 8);
    }
}

static tio_converter *choose_converter(tio_stage stage, const tio_recipe *recipe) {
    static tio_converter *const encoders[] = {encode_any, [PLAIN] = encode_plain, encode_affine, encode_tidl};
    static tio_converter *const decoders[] = {decode_any, [BY_STEP] = decode_by_step, decode_by_gain};
    switch (stage) {
    case TIO_ENCODE_QUICKLY: return recipe->to_type <= TIO_INT16 ? encoders[packing_formula(recipe)] : encode_long;
    case TIO_ENCODE: return encode_guarded;
    case TIO_DECODE: return recipe->from_type <= TIO_INT16 ? decoders[unpacking_formula(recipe)] : decode_others;
    default: return recast;
    }
}

#if GROUPS
TIO_INLINE tio_status fuse(const tio_rows *rows, tio_recipe recipe, const tio_table *table, variant kind) {
    if (kind.method == QUICK && rows->fields > TIO_FEW_FIELDS) {
        spread_lanes(*rows, recipe, table, kind);
    } else if (kind.method == QUICK && rows->fields) {
        UP_TO(fields, TIO_FEW_FIELDS + 1)
            if (fields >= 3 && rows->fields == fields) spread_rows(*rows, recipe, table, kind, fields);
    } else if (kind.method == QUICK && rows->count == 3) {
        merge_three(*rows, recipe, table, kind);
    } else {
        UP_TO(doublings, 3) {
            if (rows->count * kind.bytes != 4 << doublings) continue;
            if (kind.method == QUICK)
                merge_lanes(*rows, recipe, table, kind, 1 << doublings);
            else
                peel_lanes(*rows, recipe, table, kind, 1 << doublings);
        }
    }
    return TIO_OK;
}

NARROW_LOOPS(fused_plain, fuse, QUICK, PLAIN)
NARROW_LOOPS(fused_affine, fuse, QUICK, AFFINE)
NARROW_LOOPS(fused_tidl, fuse, QUICK, TIDL)
NARROW_LOOPS(fused_by_step, fuse, DECODE, BY_STEP)
NARROW_LOOPS(fused_by_gain, fuse, DECODE, BY_GAIN)

static tio_converter *choose_fused(const tio_rows *rows, const tio_recipe *recipe) {
    static tio_converter *const loops[] = {
        [PLAIN] = fused_plain, fused_affine, fused_tidl, fused_by_step, fused_by_gain};
    tio_converter *loop = loops[recipe->to_type == TIO_FLOAT32 ? unpacking_formula(recipe) : packing_formula(recipe)];
    if (!rows) return loop;
    bool in_lanes = !rows->fields && rows->count != 3;
    int64_t step = in_lanes ? PLANE_STEP : tio_max(rows->fields, 1) * VECTOR_BYTES / tio_dtype_bytes(recipe->to_type);
    return rows->length >= step ? loop : NULL;
}
#endif
