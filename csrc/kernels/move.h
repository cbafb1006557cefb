/* Copying elements between any two arrangements. */

/* Swaps two loops if the inner one is too short to pay for its start and the outer one is longer. */
TIO_INLINE void lengthen(tio_loop *inner, tio_loop *outer) {
    if (inner->count >= tio_min(outer->count, 8)) return;
    tio_loop shorter = *inner;
    *inner = *outer;
    *outer = shorter;
}

/* Copies each row in pieces of a fixed size. The one at `last` overlaps the one before. With `repeat`, every piece
 * comes from the source's start. */
TIO_INLINE void copy_pieces(tio_block block, const uint8_t *source, uint8_t *target, int64_t last, int piece,
                            bool repeat) {
    lengthen(&block.across, &block.outer);
    for (int64_t k = 0; k < block.outer.count; k++) {
        const uint8_t *from = source + k * block.outer.stride[TIO_FROM];
        uint8_t *to = target + k * block.outer.stride[TIO_TO];
        TIO_UNROLL_BY_4
        for (int64_t j = 0; j < block.across.count; j++) {
            if (last) memcpy(to, from, (size_t)piece);
            if (piece == VECTOR_BYTES)
                for (int64_t at = piece; at < last; at += piece)
                    memcpy(to + at, from + (repeat ? 0 : at), (size_t)piece);
            memcpy(to + last, from + (repeat ? 0 : last), (size_t)piece);
            from = repeat ? from : tio_walk(from, block.across.stride[TIO_FROM]);
            to = tio_walk(to, block.across.stride[TIO_TO]);
        }
    }
}

TIO_INLINE void copy_rows(const tio_block *block, const uint8_t *from, uint8_t *to, bool repeat) {
    int64_t row_bytes = block->along.count * block->element_bytes;
    UP_TO(halvings, 7) {
        int piece = VECTOR_BYTES >> halvings;
        if (!piece || row_bytes < piece || (halvings && row_bytes >= 2 * piece)) continue;
        if (row_bytes == piece)
            copy_pieces(*block, from, to, 0, piece, repeat);
        else
            copy_pieces(*block, from, to, row_bytes - piece, piece, repeat);
    }
}

static void copy_gapless_rows(const tio_block *block, const uint8_t *from, uint8_t *to) {
    copy_rows(block, from, to, false);
}

/* Sets every element of the block to the source's one element. */
static void fill_rows(const tio_block *block, const uint8_t *from, uint8_t *to) {
    uint8_t pattern[VECTOR_BYTES];
    uint8_t word[8];
    for (int i = 0; i < 8; i++) word[i] = from[i & (block->element_bytes - 1)];
    for (int i = 0; i < VECTOR_BYTES; i += 8) memcpy(pattern + i, word, VECTOR_BYTES < 8 ? VECTOR_BYTES : 8);
    copy_rows(block, pattern, to, true);
}

TIO_INLINE void copy_elements_of(tio_block block, const uint8_t *source, uint8_t *target, int bytes) {
    lengthen(&block.across, &block.outer);
    lengthen(&block.along, &block.across);
    for (int64_t k = 0; k < block.outer.count; k++) {
        for (int64_t j = 0; j < block.across.count; j++) {
            const uint8_t *from = source + k * block.outer.stride[TIO_FROM] + j * block.across.stride[TIO_FROM];
            uint8_t *to = target + k * block.outer.stride[TIO_TO] + j * block.across.stride[TIO_TO];
            TIO_UNROLL_BY_4
            for (int64_t i = 0; i < block.along.count; i++)
                memcpy(to + i * block.along.stride[TIO_TO], from + i * block.along.stride[TIO_FROM], (size_t)bytes);
        }
    }
}

static void copy_elements(const tio_block *block, const uint8_t *from, uint8_t *to) {
    switch (block->element_bytes) {
    case 1: copy_elements_of(*block, from, to, 1); break;
    case 2: copy_elements_of(*block, from, to, 2); break;
    case 4: copy_elements_of(*block, from, to, 4); break;
    default: copy_elements_of(*block, from, to, 8);
    }
}

static void stream_lines(uint8_t *to, const uint8_t *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) vf_stream(to + at, vf_load(from + at));
}

#if GROUPS
#include "transpose.h"
#endif

static void choose_copier(tio_block *block) {
    int bytes = block->element_bytes;
    block->transposed = 0;
    int64_t from_stride = block->along.stride[TIO_FROM];
    bool gapless = block->along.stride[TIO_TO] == bytes;
    bool constant = !from_stride && !block->across.stride[TIO_FROM] && !block->outer.stride[TIO_FROM];
    if (gapless && from_stride == bytes) {
        block->copy = copy_gapless_rows;
    } else if (gapless && constant && bytes <= VECTOR_BYTES) {
        block->copy = fill_rows;
    } else {
        block->copy = copy_elements;
#if GROUPS
        bool crosswise = block->across.count == 1 || block->across.stride[TIO_FROM] == bytes;
        if (gapless && crosswise && bytes <= 4 && block->along.count * block->across.count >= 48) choose_network(block);
#endif
    }
    int64_t sheet_bytes = block->along.count * block->across.count * bytes;
    block->slow = block->copy == copy_elements || (block->transposed && sheet_bytes < 256);
}
