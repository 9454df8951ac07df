#include "run/reading.h"

#include "base/words.h"
#include "run/helpers.h"
#include "run/regions.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#define MOST_WORKERS 64
#define MOST_WARNINGS 20

/* Files are read side by side but merged in their order, so that the report does not depend on timing. */
struct job {
    const struct cs_run *run;
    const struct cs_report_options *options;
    struct cs_symbols *symbols;
    struct cs_sample_files *samples;
    struct cs_merge merge;
    struct cs_lineage lineage;
    char *region;        /* its name as a trace would have it, or NULL */
    char *other_regions; /* for an error, where no process has that one */
    struct cs_map listed_regions;
    char *error;
    pthread_mutex_t lock;
    pthread_cond_t merged_one;
    size_t next;
    size_t merged;
};

static void add_warning(const char *message, void *data)
{
    struct cs_report *report = data;

    if (report->warnings.count <= MOST_WARNINGS) {
        message = report->warnings.count < MOST_WARNINGS ? message : "there are more such warnings";
        *CS_PUSH(report->warnings) = cs_keep_own(report, cs_printable(message, strlen(message)));
    }
}

static bool is_chosen(const struct cs_trace *trace, const struct cs_report_options *options)
{
    const char *rank = cs_trace_fact(trace, "rank");

    return (options->pid < 0 || options->pid == trace->header.pid) &&
           (options->rank < 0 || (rank && strtol(rank, NULL, 10) == options->rank));
}

/* One file, read and diagnosed. */
struct process {
    struct cs_trace trace;
    struct cs_model model;
    struct cs_diagnosis diagnosis;
    struct cs_part_of_run *part;    /* or NULL */
    const struct cs_region *region; /* or NULL */
    const struct cs_tree *tree;     /* or NULL */
    bool is_open;
    bool is_chosen;
    char *problem;
};

static void read_process(const struct job *job, const char *path, struct process *process)
{
    const struct cs_report_options *options = job->options;
    struct cs_trace *trace = &process->trace;
    uint64_t calls = 0;

    process->is_open = !cs_trace_open(trace, path, &process->problem);
    process->is_chosen = process->is_open && is_chosen(trace, options);
    if (!process->is_chosen)
        return;
    struct cs_sampled sampled = cs_samples_beside(job->samples, path, trace);
    process->tree = sampled.tree;
    cs_lineage_hand_down(&job->lineage, trace, sampled);
    process->region = job->region ? cs_region_named(&trace->regions, job->region) : NULL;
    if (job->region && !(process->region && process->region->when.all.count)) {
        process->is_chosen = false;
        process->problem = trace->damage ? cs_format("%s %s", path, trace->damage) : NULL;
        return;
    }
    process->part = cs_part_with(&job->merge.book, sampled);
    struct cs_scope scope = process->part
                                ? cs_scope_on_path(process->part->path, sampled.process, cs_has_other_ranks(trace))
                                : CS_WHOLE_LIFE;
    scope.within = (struct cs_interval){
        .start_ns = options->from_ns ? trace->header.start_ns + options->from_ns : 0,
        .end_ns = options->to_ns ? trace->header.start_ns + options->to_ns : UINT64_MAX,
    };
    if (process->region)
        cs_scope_to_region(&scope, trace, process->region, options->is_alone);
    cs_model_build(&process->model, trace, sampled, job->symbols, &scope);
    free(scope.standings.items);
    cs_diagnose(&process->diagnosis, &process->model);
    for (size_t i = 0; i < trace->apis.count; i++)
        calls += process->model.ledger.apis[i].calls;
    if (trace->damage)
        process->problem =
            cs_format("%s %s; reporting the %s calls that can be read", path, trace->damage, CS_NUMBER(calls));
}

static void merge_in_turn(struct job *job, size_t at, const struct process *process)
{
    pthread_mutex_lock(&job->lock);
    while (job->merged != at)
        pthread_cond_wait(&job->merged_one, &job->lock);
    pthread_mutex_unlock(&job->lock);
    if (process->is_chosen)
        cs_merge_add(&job->merge, &process->diagnosis, job->options->warmup_ns);
    if (process->is_chosen && process->region)
        cs_note_chosen_region(job->merge.report, &process->model, process->region);
    else if (job->region && process->is_open)
        cs_note_other_process(&job->merge, &process->trace, process->tree, process->region);
    if (job->region)
        cs_list_regions(&job->other_regions, &job->listed_regions, &process->trace.regions);
    if (process->part && !process->model.survey.any_submits)
        process->part->booked[process->model.host.sampled.process].idle_trace = job->run->paths.items[at];
    if (process->problem)
        add_warning(process->problem, job->merge.report);
    if (process->problem && !job->error)
        job->error = cs_copy(process->problem);
    job->merge.report->unreadable_files += !process->is_open;
    pthread_mutex_lock(&job->lock);
    job->merged++;
    pthread_cond_broadcast(&job->merged_one);
    pthread_mutex_unlock(&job->lock);
}

static void *work(void *data)
{
    struct job *job = data;

    for (size_t at; (at = __atomic_fetch_add(&job->next, 1, __ATOMIC_RELAXED)) < job->run->paths.count;) {
        struct process process = {0};
        read_process(job, job->run->paths.items[at], &process);
        merge_in_turn(job, at, &process);
        if (process.is_chosen) {
            cs_diagnosis_free(&process.diagnosis);
            cs_model_free(&process.model);
        }
        if (process.is_open)
            cs_trace_close(&process.trace);
        free(process.problem);
    }
    return NULL;
}

/* A short read shows nothing. */
static void show_progress(struct job *job)
{
    struct timespec next;
    unsigned seconds = 0;

    clock_gettime(CLOCK_REALTIME, &next);
    next.tv_sec++;
    pthread_mutex_lock(&job->lock);
    while (job->merged < job->run->paths.count)
        if (pthread_cond_timedwait(&job->merged_one, &job->lock, &next)) {
            fprintf(stderr, "\rcoldspot: reading: %zu of %zu processes done, %u s", job->merged, job->run->paths.count,
                    ++seconds);
            next.tv_sec++;
        }
    pthread_mutex_unlock(&job->lock);
    if (seconds)
        fputs("\r\033[K", stderr);
}

static void read_all(struct job *job)
{
    pthread_t workers[MOST_WORKERS];
    cpu_set_t cores;
    size_t wanted = sched_getaffinity(0, sizeof cores, &cores) ? 1 : (size_t)CPU_COUNT(&cores), started = 0;
    bool is_worker = !job->options->show_progress;

    while (started + is_worker < MIN(MIN(wanted, job->run->paths.count), MOST_WORKERS) &&
           !pthread_create(&workers[started], NULL, work, job))
        started++;
    if (is_worker || !started)
        work(job);
    else
        show_progress(job);
    while (started)
        pthread_join(workers[--started], NULL);
}

static void describe_filters(struct cs_report *report, const struct cs_report_options *options)
{
    if (options->pid >= 0)
        *CS_PUSH(report->filters) = cs_keep_own(report, cs_format("--pid %ld", options->pid));
    if (options->rank >= 0)
        *CS_PUSH(report->filters) = cs_keep_own(report, cs_format("--rank %ld", options->rank));
    if (options->region)
        *CS_PUSH(report->filters) =
            cs_keep_own(report, cs_format("--region %s%s", report->region, options->is_alone ? " --alone" : ""));
    if (options->from_ns)
        *CS_PUSH(report->filters) = cs_keep_own(report, cs_format("--from %gs", cs_seconds(options->from_ns)));
    if (options->to_ns)
        *CS_PUSH(report->filters) = cs_keep_own(report, cs_format("--to %gs", cs_seconds(options->to_ns)));
}

static char *why_nothing_is_chosen(const struct job *job)
{
    const char *name = job->run->name;

    if (job->error)
        return cs_copy(job->error);
    if (!job->region || job->options->pid >= 0 || job->options->rank >= 0)
        return cs_format("%s has no process with that pid or rank%s; list them with: coldspot report --table processes",
                         name, job->region ? " in that region" : "");
    if (job->other_regions)
        return cs_format("%s has no region \"%s\"; it has %s", name, job->region, job->other_regions);
    return cs_format(
        "%s has no regions; mark them with coldspot.region() in Python, with coldspot_region_begin() in C, "
        "or as NVTX ranges",
        name);
}

struct cs_report *cs_report_make(const struct cs_run *run, const struct cs_report_options *options,
                                 struct cs_symbols *symbols, char **error)
{
    struct cs_report *report = cs_report_new();
    struct job job = {
        .run = run,
        .options = options,
        .symbols = symbols,
        .samples = cs_sample_files_new(),
        .merge = {.report = report, .endings.expects_all = true},
        .region =
            options->region ? cs_printable(options->region, strnlen(options->region, CS_MAX_TEXT_BYTES - 1)) : NULL,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .merged_one = PTHREAD_COND_INITIALIZER,
    };

    CS_EACH(warning, run->warnings)
        add_warning(*warning, report);
    report->unreadable_files = run->unreadable;
    CS_EACH(path, run->paths)
        cs_symbols_load_beside(symbols, *path);
    job.merge.book.is_filtered =
        options->pid >= 0 || options->rank >= 0 || options->from_ns || options->to_ns || options->region;
    if (!job.merge.book.is_filtered)
        cs_find_paths(&job.merge.book, run, job.samples);
    cs_lineage_find(&job.lineage, run, job.samples);
    read_all(&job);
    cs_lineage_free(&job.lineage);
    cs_merge_find_phases(&job.merge);
    cs_read_helpers(&job.merge, symbols);
    cs_symbols_each_warning(symbols, add_warning, report);
    cs_sample_files_each_warning(job.samples, add_warning, report);
    job.merge.endings.expects_all &= !run->has_single_files && options->pid < 0 && options->rank < 0;
    cs_merge_finish(&job.merge);
    cs_sample_files_free(job.samples);
    if (report->processes.count) {
        report->name = cs_keep(report, run->name);
        describe_filters(report, options);
    } else {
        *error = why_nothing_is_chosen(&job);
        cs_report_free(report);
        report = NULL;
    }
    cs_map_free(&job.listed_regions);
    free(job.other_regions);
    free(job.region);
    free(job.error);
    return report;
}
