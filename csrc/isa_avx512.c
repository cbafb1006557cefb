#include "kernels.h"

#ifdef TIO_X86
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl"))), \
                             apply_to = function)
#else
#pragma GCC target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")
#endif

#include "simd/avx512.h"
#define KERNELS tio_kernels_avx512
#include "kernels/all.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
