#include "kernels.h"

#ifdef TIO_X86
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,f16c")
#endif

#include "simd/avx2.h"
#define KERNELS tio_kernels_avx2
#include "kernels/all.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
