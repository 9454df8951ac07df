/* A large cost, on one line or spread over many, for which the GPU was not the reason, and which no rule has claimed.
 */
#include "rules/rule.h"

static uint64_t residue(const struct cs_model *model, const struct cs_entry *entry, const void *unused)
{
    const struct cs_heading *heading = &entry->heading;

    (void)model, (void)unused;
    if (heading->account == CS_ACCOUNT_HOST && !entry->repeats)
        return 0;
    return heading->phase != CS_EXIT || heading->account == CS_ACCOUNT_SETUP ? CS_ALL_OF_IT : 0;
}

void cs_find_unexplained(struct cs_diagnosis *diagnosis)
{
    const struct cs_query query = {.measure = residue, .gpu = CS_NOT_AWAITED};
    struct cs_lines lines = cs_tally_lines(diagnosis, &query);

    CS_EACH(line, lines.all)
        if (cs_is_large(diagnosis->model, line->ns))
            cs_claim(diagnosis, CS_UNEXPLAINED, line, 0);
    cs_lines_free(&lines);
    struct cs_tally spread = cs_tally(diagnosis, &query);
    if (cs_is_large(diagnosis->model, spread.ns) && cs_matters(diagnosis->model, &spread, spread.ns, CS_BOUND_SHARE))
        cs_claim(diagnosis, CS_UNEXPLAINED, &spread, 0);
    cs_tally_free(&spread);
}
