/* Reads all of one array and writes all of another, in step and with no arithmetic. Both start on a cache line. */
#include <stddef.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
typedef __m512i vector;
#define STREAM _mm512_stream_si512
#elif defined(__AVX__)
typedef __m256i vector;
#define STREAM _mm256_stream_si256
#else
typedef long long vector __attribute__((vector_size(16)));
#define STREAM(to, x) (*(to) = (x))
#endif

static inline void touch_by(const vector *from, vector *to, size_t steps, int reads, int writes, int stream,
                            int ahead) {
    for (; steps; steps--) {
        for (size_t line = 0; ahead && line < reads * sizeof *from; line += 64)
            __builtin_prefetch((const char *)from + ahead + line);
        vector x = *from++;
        for (int i = 1; i < reads; i++) x |= *from++;
        for (int i = 0; i < writes; i++, to++) {
            if (stream)
                STREAM(to, x);
            else
                *to = x;
        }
    }
}

#define RATIO(reads, writes)                                              \
    if (from_bytes * writes == to_bytes * reads) {                        \
        size_t steps = from_bytes / reads / sizeof(vector);               \
        if (way == 0) touch_by(from, to, steps, reads, writes, 0, 0);     \
        if (way == 1) touch_by(from, to, steps, reads, writes, 1, 0);     \
        if (way == 2) touch_by(from, to, steps, reads, writes, 1, 12288); \
    }

/* The ways: plain stores, stores that bypass the cache, and those with the source prefetched. */
void touch(const vector *from, size_t from_bytes, vector *to, size_t to_bytes, int way) {
    RATIO(4, 1) RATIO(2, 1) RATIO(1, 1) RATIO(1, 2) RATIO(1, 4)
}
