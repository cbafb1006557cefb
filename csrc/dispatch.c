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

#if defined(TIO_X86)
enum { DEFAULT_MODE = 0x1F80, STATUS_FLAGS = 0x3F };
static uint64_t read_mode(void) { return __builtin_ia32_stmxcsr(); }
static void write_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(TIO_NEON)
enum { DEFAULT_MODE = 0, STATUS_FLAGS = 0 };
static uint64_t read_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void write_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
enum { DEFAULT_MODE = 0, STATUS_FLAGS = 0 };
static uint64_t read_mode(void) { return DEFAULT_MODE; }
static void write_mode(uint64_t mode) { (void)mode; }
#endif

static bool is_default(uint64_t mode) { return (mode & ~(uint64_t)STATUS_FLAGS) == DEFAULT_MODE; }

uint64_t tio_default_float_mode(void) {
    uint64_t mode = read_mode();
    if (!is_default(mode)) write_mode(DEFAULT_MODE);
    return mode;
}

void tio_restore_float_mode(uint64_t mode) {
    if (!is_default(mode)) write_mode(mode);
}
