/* Builds the table named KERNELS over the simd header that was included before. */
#include "arithmetic.h"
#include "wide.h"

#include "convert.h"
#include "locate.h"
#include "move.h"
#include "rows.h"

const tio_kernels KERNELS = {.name = ISA_NAME,
                             .vectorised = LANES > 1,
                             .encode = encode,
                             .encode_to_planes = encode_to_planes,
                             .decode = decode,
                             .recast = recast,
                             .stream = STREAMS ? stream_bytes : NULL,
                             .choose_copier = choose_copier,
                             .locate = locate};
