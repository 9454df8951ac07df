/* Which line of the user's own code a call came from. */
#pragma once

#include "base/map.h"
#include "read/trace.h"
#include "symbols/symbols.h"

enum cs_framework { CS_NO_FRAMEWORK, CS_PYTORCH, CS_JAX, CS_CUPY, CS_NUMBA, CS_FRAMEWORK_COUNT };

/* Either file and line are set, or module and offset. Equal sites have equal addresses. */
struct cs_site {
    char *file;
    unsigned line;
    const char *function;
    const char *module;
    uint64_t offset;
};

struct cs_sites {
    const struct cs_trace *trace;
    struct cs_symbols *symbols; /* NULL to leave native frames unresolved */
    CS_VECTOR(struct cs_site *) sites;
    struct cs_map by_place;
    struct cs_map by_stacks;
};

/* NULL for a call without a stack. */
const struct cs_site *cs_site_of(struct cs_sites *sites, const struct cs_key *key);

void cs_sites_free(struct cs_sites *sites);

/* The functions on a call's stack, outermost first. */
void cs_each_function(struct cs_sites *sites, const struct cs_key *key, void (*visit)(const char *name, void *data),
                      void *data);

/* The framework that most of the trace's Python stacks end in. */
enum cs_framework cs_framework_of(const struct cs_trace *trace);
const char *cs_framework_name(enum cs_framework framework);
