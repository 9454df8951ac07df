/* Finds this process's script, and checks its outline. */
#pragma once

#include "warm/script.h"

struct cs_script {
    struct cs_script_heading *heading; /* NULL if the process has none; the rest points into it */
    const struct cs_library_file *libraries[CS_MOST_SCRIPT_LIBRARIES];
    size_t library_count;
    const struct cs_script_item **steps;
    size_t step_count;
};

/* Returns NULL, or what is wrong with it. If nothing is, each path ends, each library that a step names exists, and
 * each step of a fixed size has that size. */
const char *cs_script_read(struct cs_script *script, uint64_t identity);

void cs_script_free(struct cs_script *script);
