#include "kernels.h"

#ifdef TIO_NEON
#include "simd/neon.h"
#define KERNELS tio_kernels_neon
#include "kernels/all.h"
#endif
