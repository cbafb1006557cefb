/* Runs the checks on every instruction set: on seeded cases, or on libFuzzer's with -DFUZZER. */
#include <string.h>

#include "support.h"

static const char *const isas[] = {"scalar", "avx2", "avx512", "neon"};
static void (*const checks[])(source *) = {check_conversion, check_points_and_planes, check_pillars,
                                           check_hostile_descriptions};
enum { ISAS = sizeof isas / sizeof *isas, CHECKS = sizeof checks / sizeof *checks };

#ifdef FUZZER
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    source from = {bytes, size, size};
    if (tio_use_isa(isas[draw(&from, ISAS)], NULL) == TIO_OK) checks[draw(&from, CHECKS)](&from);
    return 0;
}
#else
int main(int count, char **arguments) {
    int cases = count > 1 ? atoi(arguments[1]) : 1000;
    for (int isa = 0; isa < ISAS; isa++) {
        if (tio_use_isa(isas[isa], NULL) != TIO_OK) continue;
        CHECK(!strcmp(tio_isa(NULL), isas[isa]));
        uint64_t state = 1;
        for (int i = 0; i < cases * CHECKS; i++) {
            uint8_t bytes[256];
            for (size_t at = 0; at < sizeof bytes; at++) bytes[at] = (uint8_t)(next_random(&state) >> 8);
            checks[i % CHECKS](&(source){bytes, sizeof bytes, state});
        }
        printf("%s: %d cases agree with the reference\n", isas[isa], cases * CHECKS);
    }
    return 0;
}
#endif
