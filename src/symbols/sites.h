/* Which line of the user's own code a call came from. */
#pragma once

#include "base/map.h"
#include "frameworks/frameworks.h"
#include "read/trace.h"
#include "symbols/owners.h"
#include "symbols/symbols.h"

/* Either file and line are set, or module and offset. Equal sites have equal addresses. */
struct cs_site {
    char *file;
    unsigned line;
    const char *function;
    const char *module;
    uint64_t offset;
    enum cs_owner owner;
};

struct cs_sites {
    const struct cs_trace *trace;
    struct cs_symbols *symbols; /* NULL to leave native frames unresolved */
    const char *directory;      /* that the process worked in, or NULL */
    struct cs_program program;
    CS_VECTOR(struct cs_site *) sites;
    CS_VECTOR(const struct cs_site *) found;
    CS_VECTOR(const struct cs_site *) shown;
    struct cs_map owners; /* of files */
    struct cs_map merits; /* of modules */
    struct cs_map by_place;
    struct cs_map by_stacks;
    struct cs_map shown_by_stacks;
};

void cs_sites_start(struct cs_sites *sites, const struct cs_trace *trace, struct cs_symbols *symbols);
void cs_sites_free(struct cs_sites *sites);

/* The line that detection goes by. NULL for a call without a stack. It takes no notice of --mine, so that the choice
 * of a frame to show changes nothing that is found; frames.h has that. */
const struct cs_site *cs_site_of(struct cs_sites *sites, const struct cs_key *key);

static inline bool cs_is_users_site(const struct cs_site *site)
{
    return site && site->owner >= CS_APPLICATION;
}

/* The framework that most of the trace's Python stacks end in. */
const struct cs_framework *cs_framework_of(const struct cs_trace *trace);

/* For this folder's own files. A site's file belongs to the caller until the site is kept. */
struct cs_site cs_python_site(struct cs_sites *sites, const struct cs_stack *stack, unsigned at);
const struct cs_site *cs_keep_site(struct cs_sites *sites, struct cs_site site);
bool cs_is_kernel_wrapper(const char *function, const char *callee);

/* Others' libraries are not read, unless is_users says that this one is the user's after all. */
const struct cs_location *cs_locate(struct cs_sites *sites, const struct cs_frame *frame, bool is_users);

static inline const char *cs_module_of(const struct cs_sites *sites, const struct cs_frame *frame)
{
    return CS_DEFINED(sites->trace->modules, frame->place)->name;
}

static inline uint64_t cs_stacks_of(const struct cs_key *key)
{
    return key->python | (uint64_t)key->native << 32;
}
