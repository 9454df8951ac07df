/* A query in a loop takes real time. */
#include "rules/rule.h"

static uint64_t asking(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    bool is_slow = cs_key_of(model, entry)->role == CS_ROLE_QUERY && cs_mean_piece_ns(entry) >= CS_LEAST_QUERY_NS;

    (void)unused;
    return cs_in_loop(entry, CS_ACCOUNT_QUERY) && is_slow ? CS_ALL_OF_IT : 0;
}

void cs_find_slow_query(struct cs_diagnosis *diagnosis)
{
    struct cs_tally queries = cs_tally(diagnosis, &(struct cs_query){.measure = asking, .least_count = CS_MANY_CALLS});

    if (cs_matters(diagnosis->model, &queries, cs_unhidden_ns(&queries), CS_WASTE_SHARE))
        cs_claim(diagnosis, CS_SLOW_QUERY, &queries, cs_unhidden_ns(&queries));
    cs_tally_free(&queries);
}
