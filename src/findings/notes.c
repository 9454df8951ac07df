/* What helps in reading a report, or in timing a program, but is no time to be won. */
#include "findings/rule.h"

#define MOST_TIMING_NOTES 3
#define SLOWEST_NS_PER_BYTE 1

static uint64_t hidden_wait(const struct cs_findings *findings, const struct cs_key *key,
                            const struct cs_summary *calls)
{
    uint64_t blocked_ns = cs_blocked_ns(&findings->bus, key, calls);

    /* Where a large copy's own speed was not measured, even a slow bus must not explain the time. */
    if (key->role == CS_ROLE_COPY && !calls->clean_calls)
        blocked_ns = cs_excess(blocked_ns, calls->bytes * SLOWEST_NS_PER_BYTE);
    /* An explicit wait surprises no one. One that comes with a copy does. */
    return key->role == CS_ROLE_WAIT ? (key->python ? MIN(blocked_ns, calls->settle_ns) : 0) : blocked_ns;
}

static void note_misleading_timers(struct cs_findings *findings)
{
    struct cs_tallies tallies = cs_tally_by_site(findings, hidden_wait, 1);

    CS_EACH(line, tallies.by_site)
        if (line < tallies.by_site.items + MOST_TIMING_NOTES && cs_matters(findings, line->cost_ns, 0.1))
            cs_add_note(
                findings, "timing", line->key,
                "A timer around this line would measure %s, nearly all of it the wait for work that earlier lines "
                "queued; timers around those lines would miss it. To time either, call %s before each reading of the "
                "clock.",
                CS_TIME(line->cost_ns), cs_wait_call(findings));
    free(tallies.by_site.items);
}

static uint64_t same_size_uploads(const struct cs_findings *findings, const struct cs_key *key,
                                  const struct cs_summary *copies)
{
    bool is_candidate = cs_key_direction(key) == CS_HOST_TO_DEVICE && cs_size_bits(key) > CS_TINY_COPY_BITS &&
                        copies->bytes % copies->calls == 0 && copies->after_work >= CS_LEAST_CALLS;

    return is_candidate ? cs_cost_of_copies(&findings->bus, key, copies).own_ns : 0;
}

static void suggest_hashing(struct cs_findings *findings)
{
    struct cs_tallies tallies = cs_tally_by_site(findings, same_size_uploads, 2 * CS_LEAST_CALLS);
    const struct cs_tally *line = tallies.by_site.items;

    if (tallies.by_site.count && !(findings->model->trace->header.flags & CS_FILE_HASHES) &&
        cs_matters(findings, line->cost_ns, 0.05))
        cs_add_note(findings, "hash-transfers", line->key,
                    "%s goes up %s times from this line, in %s. Record with --hash-transfers to see whether it is the "
                    "same bytes.",
                    CS_BYTES(line->sum.bytes / line->sum.calls), CS_NUMBER(line->sum.calls), CS_TIME(line->cost_ns));
    free(tallies.by_site.items);
}

/* Without cuDNN, a framework unfolds the image into columns and multiplies. */
static void note_convolutions_without_cudnn(struct cs_findings *findings)
{
    const struct cs_model *model = findings->model;
    const struct cs_config *unfolding = NULL;
    bool multiplies = false;

    CS_EACH(config, model->configs) {
        if (config->is_work && !strcmp(cs_api_library(model, config->key), "cuDNN"))
            return;
        multiplies |= config->key->role == CS_ROLE_WORK;
        if (config->key->role == CS_ROLE_LAUNCH &&
            (strstr(config->description, "im2col") || strstr(config->description, "vol2col")))
            unfolding = config;
    }
    if (unfolding && multiplies)
        cs_add_note(
            findings, "no-cudnn", unfolding->key,
            "Convolutions seem to run without cuDNN: this line unfolds images into columns, and cuDNN ran nothing.%s",
            CS_ADVICE(findings, "", [CS_PYTORCH] = " Check torch.backends.cudnn.enabled."));
}

static void note_what_is_left_out(struct cs_findings *findings)
{
    const struct cs_model *model = findings->model;
    const char *blocking = cs_trace_fact(model->trace, "env.CUDA_LAUNCH_BLOCKING");
    const char *no_gpu_time = cs_trace_fact(model->trace, "no-gpu-time");
    uint64_t graph_launches = 0;

    CS_EACH_CELL(cell, model)
        graph_launches += cs_key_of_cell(model, cell)->role == CS_ROLE_GRAPH_LAUNCH ? cell->all.calls : 0;
    if (graph_launches)
        cs_add_note(findings, "graphs", NULL,
                    "Copies inside CUDA graphs are left out of the transfers; graphs were launched %s times.",
                    CS_NUMBER(graph_launches));
    if (model->trace->header.flags & CS_FILE_FOLDED && !model->trace->header.lost_events)
        cs_add_note(findings, "folded", NULL,
                    "The trace ran out of room: %s calls were folded into summaries, and %s more are counted only by "
                    "their API. Totals are exact; medians are rougher. --max-size sets the limit.",
                    CS_NUMBER(model->folded_calls), CS_NUMBER(model->unplaced_calls));
    if (cs_trace_fact(model->trace, "overflow"))
        cs_add_note(findings, "overflow", NULL,
                    "There were more configurations and lines than the trace could name. Later ones are counted under "
                    "\"other\" for their API, without a line.");
    if (blocking && !strcmp(blocking, "1"))
        cs_add_note(findings, "blocking", NULL,
                    "CUDA_LAUNCH_BLOCKING=1 makes every launch wait for its kernel. Unset it to measure speed.");
    if (no_gpu_time)
        cs_add_note(findings, "gpu-time", NULL, "There are no GPU times: %s.", no_gpu_time);
}

void cs_add_notes(struct cs_findings *findings)
{
    note_misleading_timers(findings);
    suggest_hashing(findings);
    note_convolutions_without_cudnn(findings);
    note_what_is_left_out(findings);
}
