/* The encoding's formula on one or several vectors at a time. Each flag is tested once for all of them. */

#define UP_TO(i, count) TIO_UNROLL for (int i = 0; i < (count); i++)
#define EACH(v) UP_TO(v, vectors)

enum { VECTOR_BYTES = LANES * sizeof(float), BLOCK = MOST_VECTORS * LANES };

/* Where the vectors find their entries: at `entry` onwards in the table, or held in registers. */
typedef struct {
    const tio_table *table;
    int64_t entry;
    int64_t period;
    bool per_lane;
    vf divisor, reciprocal, residue, bias, factor;
    vi zero_point;
} terms;

#define COLUMN(name, v) (tio_walk((const uint8_t *)t->table->name, 4 * t->entry) + (v)*VECTOR_BYTES)
#define FLOAT_TERM(name, v) (t->per_lane ? vf_load(COLUMN(name, v)) : t->name)
#define ZERO_POINT(v) (t->per_lane ? vi_load(COLUMN(zero_point, v)) : t->zero_point)

/* Holds one entry in every lane, or with `cyclic` LANES entries from it on, for the vectors that follow. */
TIO_INLINE void hold_terms(terms *t, int64_t entry, bool cyclic, const tio_recipe *recipe, bool quick) {
#define HELD(type, name) (cyclic ? type##_load(t->table->name + entry) : type##_splat(t->table->name[entry]))
    t->entry = entry;
    if (quick || recipe->has_divisor) t->reciprocal = HELD(vf, reciprocal);
    if (recipe->division == TIO_BY_SPLIT) t->residue = HELD(vf, residue);
    if (recipe->has_divisor) t->divisor = HELD(vf, divisor);
    if (recipe->has_bias) t->bias = HELD(vf, bias);
    if (recipe->has_factor) t->factor = HELD(vf, factor);
    if (recipe->has_zero_point) t->zero_point = HELD(vi, zero_point);
}

TIO_INLINE int64_t wide_zero_point(const terms *t, int lane, const tio_recipe *recipe) {
    return recipe->has_zero_point ? t->table->wide_zero_point[t->entry + (t->per_lane ? lane : 0)] : 0;
}

/* x = x / divisor, unless the recipe divides TIO_BY_DIVIDE. With a correctly rounded reciprocal, one fused correction
 * of the product gives the correctly rounded quotient (Brisebarre, Muller and Raina, 2004). That and the split turn
 * infinity into NaN, so they need finite values or a check afterwards. */
TIO_INLINE void divide_quickly(vf *x, int vectors, const terms *t, const tio_recipe *recipe) {
    if (recipe->division == TIO_BY_SPLIT) {
        EACH(v) x[v] = vf_fma(x[v], FLOAT_TERM(reciprocal, v), x[v] * FLOAT_TERM(residue, v));
    } else if (recipe->division == TIO_BY_PRODUCT) {
        EACH(v) x[v] = x[v] * FLOAT_TERM(reciprocal, v);
    } else if (HAS_FMA) {
        EACH(v) {
            vf quotient = x[v] * FLOAT_TERM(reciprocal, v);
            x[v] = vf_fma(vf_fnma(quotient, FLOAT_TERM(divisor, v), x[v]), FLOAT_TERM(reciprocal, v), quotient);
        }
    } else {
        EACH(v) x[v] = x[v] / FLOAT_TERM(divisor, v);
    }
}

TIO_INLINE void divide(vf *x, int vectors, const terms *t, const tio_recipe *recipe, bool finite) {
    if (!recipe->has_divisor) return;
    if (recipe->division == TIO_BY_PRODUCT || (recipe->division != TIO_BY_DIVIDE && finite))
        divide_quickly(x, vectors, t, recipe);
    else
        EACH(v) x[v] = x[v] / FLOAT_TERM(divisor, v);
}

/* x = (x + bias) * factor. For unpacking the table holds the bias negated. */
TIO_INLINE void shift_and_scale(vf *x, int vectors, const terms *t, const tio_recipe *recipe) {
    if (recipe->has_bias)
        EACH(v) x[v] = x[v] + FLOAT_TERM(bias, v);
    if (recipe->has_factor)
        EACH(v) x[v] = x[v] * FLOAT_TERM(factor, v);
}

TIO_INLINE void round_to_codes(vi *codes, const vf *x, int vectors, tio_rounding rounding, bool narrow) {
    if (rounding == TIO_HALF_EVEN)
        EACH(v) codes[v] = vi_half_even(x[v]);
    else if (rounding == TIO_HALF_AWAY)
        EACH(v) codes[v] = vi_half_away(x[v], narrow);
    else if (rounding == TIO_HALF_UP)
        EACH(v) codes[v] = vi_half_up(x[v]);
    else
        EACH(v) codes[v] = vi_toward_zero(x[v]);
}
