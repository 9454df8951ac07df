#include "setup/phases.h"

/* A cheaper first use does not prolong the start-up. */
#define LEAST_COLD_NS (300 * CS_US)

/* Fewer warm calls in a row are a part of a first step. */
#define LEAST_STEADY_WORK 10

static uint64_t one_time_ns(const struct cs_span *span)
{
    uint64_t total_ns = cs_causes_total(&span->causes);

    return span->recurrence == CS_ONCE && total_ns >= LEAST_COLD_NS ? total_ns : 0;
}

/* The steady state begins with the first stretch of warm work that outlasts the first uses still to come, and that
 * either holds a fifth of the run's work or belongs to a loop which goes on after them all. Those that come later, as
 * in a first validation, do not prolong the start-up. */
uint64_t cs_find_startup_end(const struct cs_setup *setup, const struct cs_survey *survey, uint64_t serving_ns)
{
    const struct cs_span *previous = NULL;
    uint64_t end_ns = MAX(setup->trace->header.origin_ns, setup->trace->header.start_ns), remaining_ns = 0, last_ns = 0;

    CS_EACH(span, setup->spans) {
        remaining_ns += one_time_ns(span);
        last_ns = one_time_ns(span) ? span->when.start_ns : last_ns;
    }
    CS_EACH(span, setup->spans) {
        if (!one_time_ns(span))
            continue;
        uint64_t work = previous ? cs_excess(span->warm_work, previous->warm_work) : 0;
        bool outlasts = work >= LEAST_STEADY_WORK && cs_excess(span->when.start_ns, end_ns) > 3 * remaining_ns;
        bool loop_goes_on = survey->keys[cs_key_id(setup->trace, span->warm_key)].last_ns > last_ns;
        if (outlasts && (work >= setup->warm_work / 5 || loop_goes_on))
            break;
        end_ns = MAX(end_ns, span->when.end_ns);
        remaining_ns -= one_time_ns(span);
        previous = span;
    }
    return serving_ns == UINT64_MAX ? end_ns : MAX(end_ns, MIN(serving_ns, survey->last_work_ns));
}
