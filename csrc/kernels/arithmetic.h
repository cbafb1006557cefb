/* The encoding's formula on up to four vectors at a time. Each flag is tested once for all of them. */

#define EACH(v) TIO_UNROLL for (int v = 0; v < vectors; v++)

enum { VECTOR_BYTES = LANES * sizeof(float) };

/* Where the vectors find their entries: at `entry` onwards in the table, or the same in every lane. */
typedef struct {
    const tio_table *table;
    int64_t entry;
    bool per_lane;
    vf divisor, reciprocal, bias, factor;
    vi zero_point;
} terms;

#define FLOAT_TERM(name, v) (t->per_lane ? vf_load(t->table->name + t->entry + (v)*LANES) : t->name)
#define ZERO_POINT(v) (t->per_lane ? vi_load(t->table->zero_point + t->entry + (v)*LANES) : t->zero_point)

TIO_INLINE void splat_terms(terms *t, int64_t entry) {
    t->entry = entry;
    t->divisor = vf_splat(t->table->divisor[entry]);
    t->reciprocal = vf_splat(t->table->reciprocal[entry]);
    t->bias = vf_splat(t->table->bias[entry]);
    t->factor = vf_splat(t->table->factor[entry]);
    t->zero_point = vi_splat(t->table->zero_point[entry]);
}

/* x = (x / divisor + bias) * factor. The table holds the bias negated for unpacking.
 *
 * With a correctly rounded reciprocal, one fused correction of the product gives the correctly rounded quotient
 * (Brisebarre, Muller and Raina, 2004). It turns infinity into NaN, so it needs `finite`, or a check afterwards. */
TIO_INLINE void scale(vf *x, int vectors, const terms *t, const tio_recipe *recipe, bool finite) {
    if (recipe->division == TIO_BY_FMA && HAS_FMA && finite) {
        EACH(v) {
            vf reciprocal = FLOAT_TERM(reciprocal, v), estimate = x[v] * reciprocal;
            x[v] = vf_fma(vf_fnma(estimate, FLOAT_TERM(divisor, v), x[v]), reciprocal, estimate);
        }
    } else if (recipe->division != TIO_BY_PRODUCT) {
        EACH(v) x[v] = x[v] / FLOAT_TERM(divisor, v);
    } else if (recipe->has_divisor) {
        EACH(v) x[v] = x[v] * FLOAT_TERM(reciprocal, v);
    }
    if (recipe->has_bias)
        EACH(v) x[v] = x[v] + FLOAT_TERM(bias, v);
    if (recipe->has_factor)
        EACH(v) x[v] = x[v] * FLOAT_TERM(factor, v);
}

TIO_INLINE void round_to_codes(vi *codes, const vf *x, int vectors, tio_rounding rounding) {
    if (rounding == TIO_HALF_EVEN)
        EACH(v) codes[v] = vi_half_even(x[v]);
    else if (rounding == TIO_HALF_AWAY)
        EACH(v) codes[v] = vi_half_away(x[v]);
    else if (rounding == TIO_HALF_UP)
        EACH(v) codes[v] = vi_half_up(x[v]);
    else
        EACH(v) codes[v] = vi_toward_zero(x[v]);
}
