/* What `coldspot warm` would win by itself, along the critical path of the whole run. */
#include "advice/advice.h"
#include "rules/thresholds.h"
#include "run/rows.h"

static void put_first(struct cs_report *report, enum cs_note_topic topic, uint64_t saving_ns)
{
    (void)CS_PUSH(report->notes);
    struct cs_note_row *first = report->notes.items;
    memmove(first + 1, first, (report->notes.count - 1) * sizeof *first);
    *first = (struct cs_note_row){
        .topic = topic, .saving_ns = saving_ns, .text = cs_keep_own(report, cs_warm_note_text(topic, saving_ns))};
}

static bool any_submits(const struct cs_report *report)
{
    CS_EACH(process, report->processes)
        if (process->submits)
            return true;
    return false;
}

void cs_suggest_warm_start(struct cs_report *report)
{
    const struct cs_warm_gain *gain = &report->overview.warm;
    uint64_t ns = cs_warm_gain_ns(gain);

    if (!any_submits(report))
        return;
    if (gain->starting_ns >= CS_LEAST_WARM_NS && cs_ratio(ns + gain->starting_ns, gain->startup_ns) >= CS_LARGE_SHARE)
        put_first(report, CS_NOTE_WARM_CUDA, gain->starting_ns);
    if (ns >= CS_LEAST_WARM_NS && cs_ratio(ns, gain->startup_ns) >= CS_LARGE_SHARE)
        put_first(report, CS_NOTE_WARM, ns);
}
