/* The notes. */
#include "advice/phrases.h"

#include <errno.h>

const char *cs_note_topic_name(enum cs_note_topic topic)
{
    static const char *const names[CS_NOTE_TOPIC_COUNT] = {
        "warm",      "warm-cuda",  "compiling", "unobserved", "timing",          "hash-transfers", "no-cudnn",
        "gpu-state", "own-client", "graphs",    "folded",     "overflow",        "blocking",       "gpu-time",
        "sampling",  "python",     "light",     "shared-gpu", "unknown-release", "gpu-bound",      "late",
    };

    return names[topic];
}

static const char *why_not_seen(const struct cs_host *host)
{
    const struct cs_run_events *log = host->sampled.tree ? host->sampled.tree->log : NULL;

    if (log && log->sampler_error == ENOENT)
        return "The sampler could not start, since the shim found no coldspot command beside it; install both.";
    if (log && log->sampler_error)
        return "The sampler could not start, since the system allowed no further process.";
    if (log && !log->sampler)
        return "Sampling was off, by --sample-rate 0 or COLDSPOT_SAMPLE_RATE=0.";
    if (!host->sampled.samples)
        return "The trace has no samples of it. Its .samples file must stay beside it.";
    if (host->sight == CS_SIGHT_DENIED)
        return "The sampler was not allowed to read this process. That needs kernel.yama.ptrace_scope at 0 or 1 and an "
               "unchanged user, or else CAP_SYS_PTRACE and a scope below 3.";
    if (host->instants.ns.count > host->ticks)
        return "The sampler ended before the program did.";
    return "Either this system does not say what a blocked thread waits for, as gVisor does not, or the samples were "
           "too few; --sample-rate takes more.";
}

static char *busy_gpu_text(const struct cs_model *model, const struct cs_note *note)
{
    char *text = cs_copy("The GPU sets the loop's pace, so only less work or better kernels can win much.");

    CS_EACH(config, model->setup.configs)
        if (note->key && config->key == note->key) {
            char *name = cs_short_name(config);
            cs_append(&text, " The most is here: %s, for %s in %s calls.", name, CS_TIME(note->figures.ns),
                      CS_NUMBER(note->figures.count));
            free(name);
            return text;
        }
    cs_append(&text, " Record with --gpu-time to see which kernels take its time, and their lines.");
    return text;
}

char *cs_warm_note_text(enum cs_note_topic topic, uint64_t saving_ns)
{
    if (topic == CS_NOTE_WARM)
        return cs_format("If each start is as cold as this one, as in a fresh container, put \"coldspot warm --\" "
                         "before the command. That alone would win about %s.",
                         CS_TIME(saving_ns));
    return cs_format("\"coldspot warm --cuda --\" before the command would start CUDA and load its kernels while the "
                     "program gets ready. That alone would win about %s, unless the program forks just before "
                     "it uses the GPU.",
                     CS_TIME(saving_ns));
}

char *cs_note_text(const struct cs_model *model, const struct cs_note *note)
{
    const struct cs_mean *figures = &note->figures;

    switch (note->topic) {
    case CS_NOTE_COMPILING:
        return cs_format("%s passed on the host before this line loaded code made at run time. It is not counted as "
                         "set-up, but much of it may be compiling, which a warm-up would move too.",
                         CS_TIME(figures->ns));
    case CS_NOTE_UNOBSERVED:
        return cs_format("Nothing was recorded: %s.", cs_trace_fact(model->trace, "unobserved"));
    case CS_NOTE_TIMING:
        return cs_format(
            "A timer around this line would measure %s, nearly all of it the wait for work that earlier lines "
            "queued; timers around those lines would miss it. To time either, call %s before each reading of the "
            "clock.",
            CS_TIME(figures->ns), cs_wait_call(model));
    case CS_NOTE_HASH_TRANSFERS:
        return cs_format(
            "%s goes up %s times from this line, in %s. Record with --hash-transfers to see whether it is the "
            "same bytes.",
            CS_BYTES(cs_each(figures->bytes, figures->count)), CS_NUMBER(figures->count), CS_TIME(figures->ns));
    case CS_NOTE_NO_CUDNN:
        return cs_format(
            "Convolutions seem to run without cuDNN: this line unfolds images into columns, and cuDNN ran nothing.%s",
            cs_say(model->framework, CS_SAY_CHECK_CUDNN));
    case CS_NOTE_GPU_STATE:
        return cs_format(
            "For %s, the host's calls do not show whether the GPU was busy, so no finding claims that time. "
            "Record with --gpu-time to measure it.",
            CS_TIME(figures->ns));
    case CS_NOTE_OWN_CLIENT:
        return cs_format("For %s, this line waits on a connection while a process that the program started sleeps. "
                         "That counts as idle time between requests. If the other is a worker and no client, its "
                         "sleeping costs that much.",
                         CS_TIME(figures->ns));
    case CS_NOTE_GRAPHS:
        return cs_format("Copies inside CUDA graphs are left out of the transfers; graphs were launched %s times.",
                         CS_NUMBER(figures->count));
    case CS_NOTE_FOLDED:
        return cs_format(
            "The trace ran out of room: %s calls were folded into summaries, and %s more are counted only by "
            "their API. Totals are exact; medians, and how threads shared the time, are estimates. --max-size sets the "
            "limit.",
            CS_NUMBER(model->ledger.folded_calls), CS_NUMBER(model->ledger.unplaced_calls));
    case CS_NOTE_LIGHT:
        return cs_copy(
            "This was recorded with --light, so only a sample of the warm launches, small copies, and quick library "
            "calls and waits was kept. Their counts and times, and the host's time between them, are scaled-up "
            "estimates. Set-up, and slow waits and library calls, were all kept.");
    case CS_NOTE_OVERFLOW:
        return cs_copy(
            "There were more configurations and lines than the trace could name. Later ones are counted under "
            "\"other\" for their API, without a line.");
    case CS_NOTE_SAMPLING:
        return cs_format("For %s, coldspot did not see what the host was doing. %s", CS_TIME(figures->ns),
                         why_not_seen(&model->host));
    case CS_NOTE_PYTHON:
        return cs_format(
            "There are no Python lines, since coldspot does not know this interpreter%s%s. It reads CPython "
            "3.9 to 3.15, free-threaded or not, but no debug build.",
            cs_trace_fact(model->trace, "unknown-python") ? ", version " : "",
            cs_trace_fact(model->trace, "unknown-python") ? cs_trace_fact(model->trace, "unknown-python") : "");
    case CS_NOTE_SHARED_GPU:
        return cs_copy("Another program kept this GPU busy during the run, so waits and copies took longer than they "
                       "would alone. No finding rests on them. Record again with the GPU to yourself.");
    case CS_NOTE_UNKNOWN_RELEASE:
        return cs_format("This coldspot does not know %s, so its calls were not recorded, and their time counts as the "
                         "host's. Upgrade coldspot.",
                         cs_trace_fact(model->trace, "unknown-release"));
    case CS_NOTE_GPU_BOUND:
        return busy_gpu_text(model, note);
    case CS_NOTE_BLOCKING:
        return cs_copy("CUDA_LAUNCH_BLOCKING=1 makes every launch wait for its kernel. Unset it to measure speed.");
    default:
        if (!cs_trace_fact(model->trace, "no-gpu-time"))
            return cs_copy("Some of the GPU's own times are missing or in doubt: records were dropped, the trace was "
                           "full, or the system's clock was set. So its idle time is inferred from the host's calls.");
        return cs_format("There are no GPU times: %s.", cs_trace_fact(model->trace, "no-gpu-time"));
    }
}
