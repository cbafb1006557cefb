#include "kernels.h"

#include "simd/scalar.h"
#define KERNELS tio_kernels_scalar
#include "kernels/all.h"
