/* Where the start-up ends, and where its time went. */
#include "model/passes.h"

#include "base/words.h"

#define LEAST_COLD_NS (300 * CS_US)

static uint64_t one_time_ns(const struct cs_setup *setup)
{
    uint64_t total_ns = cs_causes_total(&setup->causes);

    return setup->recurrence == CS_ONCE && total_ns >= LEAST_COLD_NS ? total_ns : 0;
}

/* The steady state begins with the first stretch free of first uses that holds a fifth of the run's work and outlasts
 * the first uses still to come. Those that come later, as in a first validation, do not prolong the start-up. */
void cs_find_startup_end(struct cs_model *model)
{
    const struct cs_setup *previous = NULL;
    uint64_t remaining_ns = 0;

    model->startup.first_call_ns = model->startup.end_ns =
        MAX(model->trace->header.origin_ns, model->trace->header.start_ns);
    CS_EACH(setup, model->setups)
        remaining_ns += one_time_ns(setup);
    CS_EACH(setup, model->setups) {
        if (!one_time_ns(setup))
            continue;
        /* A trace fills only after much work, and the work between later first uses is not counted singly. */
        if (cs_excess(setup->start_ns, model->startup.end_ns) > 3 * remaining_ns &&
            setup->start_ns >= model->folded_from_ns)
            return;
        uint64_t work = previous ? cs_excess(setup->warm_work, previous->warm_work) : 0;
        if (work >= 10 && work >= model->warm_work / 5 &&
            cs_excess(setup->start_ns, model->startup.end_ns) > 3 * remaining_ns)
            return;
        model->startup.end_ns = MAX(model->startup.end_ns, setup->end_ns);
        remaining_ns -= one_time_ns(setup);
        previous = setup;
    }
}

/* Where threads set up side by side, the time is given to the one that began first, so the parts sum to the whole. */
void cs_account_startup(struct cs_model *model)
{
    struct cs_startup *startup = &model->startup;
    uint64_t covered_ns = 0, left_ns = cs_startup_ns(model);
    uint64_t allocation_ns = startup->causes.ns[CS_CAUSE_ALLOCATION];

    startup->causes.ns[CS_CAUSE_ALLOCATION] = 0;
    CS_EACH(setup, model->setups) {
        if (setup->start_ns >= startup->end_ns)
            break;
        uint64_t own_ns = cs_excess(MIN(setup->end_ns, startup->end_ns), MAX(setup->start_ns, covered_ns));
        double share = MIN(1, cs_ratio(own_ns, cs_causes_total(&setup->causes)));
        for (unsigned i = 0; i < CS_CAUSE_COUNT; i++) {
            uint64_t part_ns = MIN(left_ns, cs_whole((double)setup->causes.ns[i] * share));
            startup->causes.ns[i] += part_ns;
            left_ns -= part_ns;
        }
        /* An orphan can wait long for its work, and another thread's set-up meanwhile is no overlap. */
        if (2 * cs_causes_total(&setup->causes) >= setup->end_ns - setup->start_ns)
            covered_ns = MAX(covered_ns, setup->end_ns);
    }
    allocation_ns = MIN(allocation_ns, left_ns);
    startup->causes.ns[CS_CAUSE_ALLOCATION] += allocation_ns;
    startup->upload_ns = MIN(startup->upload_ns, left_ns - allocation_ns);
    startup->host_ns = left_ns - allocation_ns - startup->upload_ns;
}
