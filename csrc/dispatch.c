/* Everything that asks the CPU: which kernels it runs, and its floating-point mode. */
#include "kernels.h"

#include <stdatomic.h>
#include <stdlib.h>

static const tio_kernels *_Atomic chosen;

/* Lists what this CPU runs, the best first, and returns how many. */
static int usable_kernels(const tio_kernels **usable) {
    int count = 0;
#if defined(TIO_X86)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        usable[count++] = &tio_kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable[count++] = &tio_kernels_avx2;
#elif defined(TIO_NEON)
    usable[count++] = &tio_kernels_neon;
#endif
    usable[count++] = &tio_kernels_scalar;
    return count;
}

tio_status tio_use_isa(const char *name, tio_error *error) {
    const tio_kernels *usable[3];
    char names[32] = "";
    for (int i = 0, count = usable_kernels(usable); i < count; i++) {
        if (!name || !*name || !strcmp(name, usable[i]->name)) {
            atomic_store(&chosen, usable[i]);
            return TIO_OK;
        }
        strcat(strcat(names, i ? ", " : ""), usable[i]->name);
    }
    return tio_fail(error, TIO_INVALID, "this CPU runs %s, but '%.40s' was asked for; change or unset TENSORIO_ISA",
                    names, name);
}

const tio_kernels *tio_choose_kernels(tio_error *error) {
    if (!atomic_load(&chosen) && tio_use_isa(getenv("TENSORIO_ISA"), error) != TIO_OK) return NULL;
    return atomic_load(&chosen);
}

const char *tio_isa(tio_error *error) {
    const tio_kernels *kernels = tio_choose_kernels(error);
    return kernels ? kernels->name : NULL;
}

/* A mode is the control bits and the flags together. */
#if defined(TIO_X86)
static const uint64_t DEFAULT_MODE = 0x1F80, INVALID_FLAG = 1, OTHER_FLAGS = 0x3E;
static uint64_t read_mode(void) { return __builtin_ia32_stmxcsr(); }
static void write_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
static void round_to_integers(float x) { __asm__ volatile("cvtps2dq %0, %0" : "+x"(x)); }
#elif defined(TIO_NEON)
static const uint64_t DEFAULT_MODE = 0, INVALID_FLAG = UINT64_C(1) << 32, OTHER_FLAGS = UINT64_C(0xFFFFFFFE) << 32;
static uint64_t read_mode(void) {
    uint64_t control, flags;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(flags));
    return control | flags << 32;
}
static void write_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(mode & UINT32_MAX), "r"(mode >> 32) : "memory");
}
static void round_to_integers(float x) { __asm__ volatile("fcvtns %0.4s, %0.4s" : "+w"(x)); }
#else
static const uint64_t DEFAULT_MODE = 0, INVALID_FLAG = 0, OTHER_FLAGS = 0;
static uint64_t read_mode(void) { return DEFAULT_MODE; }
static void write_mode(uint64_t mode) { (void)mode; }
static void round_to_integers(float x) { (void)x; }
#endif

static bool is_default(uint64_t mode) { return (mode & ~OTHER_FLAGS) == DEFAULT_MODE; }

uint64_t tio_default_float_mode(void) {
    uint64_t mode = read_mode();
    if (!is_default(mode)) write_mode(DEFAULT_MODE | (mode & OTHER_FLAGS));
    return mode;
}

void tio_restore_float_mode(uint64_t mode) {
    if (!is_default(mode)) write_mode(mode);
}

bool tio_invalid_raised(void) { return read_mode() & INVALID_FLAG; }

static bool rounding_raises_invalid(float x) {
    uint64_t mode = read_mode();
    write_mode(DEFAULT_MODE);
    round_to_integers(x);
    bool raised = tio_invalid_raised();
    write_mode(mode);
    return raised;
}

bool tio_invalid_flag_works(void) {
    enum { UNTRIED, WORKS, FAILS };
    static _Atomic int verdict;
    if (verdict == UNTRIED) verdict = rounding_raises_invalid(NAN) && rounding_raises_invalid(0x1p31f) ? WORKS : FAILS;
    return verdict == WORKS;
}

void tio_end_streaming(void) {
#if defined(TIO_X86)
    __builtin_ia32_sfence();
#endif
}
