/* Builds the table named KERNELS over the simd header that was included before. */
#include "arithmetic.h"
#include "wide.h"

#include "convert.h"
#include "locate.h"
#include "move.h"
#include "rows.h"
#if GROUPS
#include "fused.h"
#include "lanes.h"
#endif

#include "choose.h"

const tio_kernels KERNELS = {.name = ISA_NAME,
                             .choose_converter = choose_converter,
#if GROUPS
                             .choose_fused = choose_fused,
#endif
                             .stream = STREAMS ? stream_lines : NULL,
                             .choose_copier = choose_copier,
                             .locate = locate,
                             .lanes = LANES};
