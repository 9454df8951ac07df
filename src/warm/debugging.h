/* Whether the user asked the launcher and the rehearsal to tell what they do. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool cs_warm_is_debugged(void)
{
    const char *value = getenv("COLDSPOT_WARM_DEBUG");

    return value && !strcmp(value, "1");
}
