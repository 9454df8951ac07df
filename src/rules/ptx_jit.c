/* The driver compiles PTX, because a module has no machine code for this GPU. */
#include "rules/rule.h"

/* cuDNN compiles a little PTX of its own the first time that it runs on a machine. With a working cache that is a
 * cold start like any other. A library that compiles for seconds is older than the GPU. */
static uint64_t avoidable(const struct cs_model *model, const struct cs_entry *entry, const void *cache_works)
{
    const struct cs_group *group = cs_group_of(model, entry);

    if (!entry->heading.setup || entry->heading.cause != CS_CAUSE_PTX_JIT)
        return 0;
    bool is_a_little =
        cs_api_has(model->trace, group->key, CS_API_LIBRARY) && group->booked.ns[CS_CAUSE_PTX_JIT] < CS_SECOND;
    return is_a_little && *(const bool *)cache_works ? 0 : CS_ALL_OF_IT;
}

void cs_find_ptx_jit(struct cs_diagnosis *diagnosis)
{
    const struct cs_trace *trace = diagnosis->model->trace;
    bool cache_works =
        !cs_trace_fact_is(trace, "jit-cache", "off") && !cs_trace_fact_is(trace, "jit-cache", "unwritable");
    struct cs_tally tally = cs_tally(diagnosis, &(struct cs_query){.measure = avoidable, .data = &cache_works});

    if (tally.ns >= CS_LEAST_AVOIDABLE_SETUP_NS)
        cs_claim_setup(diagnosis, CS_PTX_JIT, &tally, cs_unhidden_ns(&tally));
    cs_tally_free(&tally);
}
