/* Finds the files of one run. */
#pragma once

#include "base/memory.h"
#include "format/format.h"

#include <stdbool.h>

struct cs_run {
    CS_VECTOR(char *) paths;                  /* oldest process first */
    CS_VECTOR(struct cs_file_header) headers; /* of each of those */
    CS_VECTOR(char *) warnings;               /* other runs that were passed over, and files that could not be read */
    size_t unreadable;                        /* how many of those files */
    bool has_single_files;                    /* some were named, and not their directories */
    char *name;                               /* the directory or file, as the user would type it */
};

/* Each place is a trace directory or file; with none, the newest trace in the working directory is taken. Of each
 * directory, the run with this id is taken, or else the newest. On failure, error names the cause and the way out. */
int cs_run_find(struct cs_run *run, char *const *places, size_t count, const char *run_id, char **error);

void cs_run_free(struct cs_run *run);
