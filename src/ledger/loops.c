/* Marks the entries that are paid again and again. The end of the start-up is a guess, so it does not decide that
 * alone. */
#include "ledger/keeper.h"

static uint64_t pauses_at(const struct cs_setup *setup, const struct cs_entry *entry, unsigned length_class)
{
    const struct cs_site *site = cs_site_of(setup->sites, &setup->trace->keys.items[entry->heading.key]);

    return cs_mix((uintptr_t)site, length_class);
}

static bool is_pause(const struct cs_entry *entry)
{
    return entry->heading.account == CS_ACCOUNT_HOST && entry->heading.length_class && !entry->heading.setup;
}

/* The pauses before this line that are not much shorter than these. */
static uint64_t count_like(const struct cs_setup *setup, const struct cs_map *pauses, const struct cs_entry *entry)
{
    uint64_t count = 0;

    for (unsigned i = entry->heading.length_class - 1U; i < CS_LENGTH_CLASSES; i++) {
        size_t known = cs_map_get(pauses, pauses_at(setup, entry, i));
        count += known == CS_NONE ? 0 : known;
    }
    return count;
}

void cs_mark_loops(struct cs_keeper *keeper, const struct cs_setup *setup)
{
    const struct cs_survey *survey = keeper->survey;
    uint64_t lasting_ns = MIN(setup->labels.startup_end_ns, cs_survey_halfway_ns(survey));
    struct cs_map pauses = {0};

    CS_EACH(entry, keeper->book.entries)
        if (is_pause(entry))
            cs_map_add(&pauses, pauses_at(setup, entry, entry->heading.length_class), entry->count);
    CS_EACH(entry, keeper->book.entries) {
        const struct cs_heading *heading = &entry->heading;
        uint64_t count =
            is_pause(entry) ? count_like(setup, &pauses, entry) : keeper->ledger->cells[heading->key].calls;
        if (heading->setup)
            continue;
        if (heading->phase == CS_STEADY)
            entry->repeats =
                !is_pause(entry) || count >= CS_LEAST_PAUSES || (heading->is_serving && !survey->any_submits);
        else if (heading->phase == CS_START_UP)
            entry->repeats = count >= CS_LEAST_CALLS && survey->keys[heading->key].last_ns >= lasting_ns;
    }
    cs_map_free(&pauses);
}
