/* Finding points' cells in a grid. */

static int locate(tio_chunk *chunk, const tio_grid *grid, const int32_t *cells_xyz, uint32_t outside_key) {
    for (int axis = 0; axis < 3; axis++) {
        vf min = vf_splat(grid->min[axis]), size = vf_splat(grid->cell_size[axis]),
           limit = vf_splat((float)cells_xyz[axis]);
        for (int i = 0; i < TIO_CHUNK; i += LANES) {
            /* The test is on the quotient, as a float, so NaN fails it on any CPU. */
            vf quotient =
                vf_keep_within((vf_load(chunk->xyz[axis] + i) - min) / size, vf_splat(0), limit, vf_splat(-1));
            vi_store(chunk->cells[axis] + i, vi_toward_zero(quotient));
        }
    }
    uint32_t width = (uint32_t)cells_xyz[0], depth = (uint32_t)cells_xyz[1];
    int not_finite = 0;
    for (int i = 0; i < TIO_CHUNK; i++) {
        int32_t x = chunk->cells[0][i], y = chunk->cells[1][i], z = chunk->cells[2][i];
        chunk->keys[i] = (x | y | z) < 0 ? outside_key : ((uint32_t)z * depth + (uint32_t)y) * width + (uint32_t)x;
        float zero_if_finite = chunk->xyz[0][i] * 0 + chunk->xyz[1][i] * 0 + chunk->xyz[2][i] * 0;
        not_finite += zero_if_finite != 0;
    }
    return not_finite;
}
