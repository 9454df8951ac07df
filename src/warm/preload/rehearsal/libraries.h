/* Waits for the program to load a script's libraries. Nothing here loads one. */
#pragma once

#include "warm/preload/rehearsal/reading.h"

#include <stdbool.h>

struct cs_loaded {
    void *handle; /* never closed, so the library outlasts the rehearsal */
    uintptr_t base;
    uintptr_t bytes;
};

/* Zeroed, it has found nothing. The masks have a bit for each library. */
struct cs_libraries {
    struct cs_loaded loaded[CS_MOST_SCRIPT_LIBRARIES];
    uint64_t ready;
    uint64_t stale; /* another build is loaded from that path */
    unsigned long long loads_seen;
};

/* Waits for the constructors of any that it finds. */
void cs_libraries_look(struct cs_libraries *libraries, const struct cs_script *script);
