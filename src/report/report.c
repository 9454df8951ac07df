#include "report/merge.h"
#include "report/process.h"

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
    struct cs_merge *merge;
    json_t *warnings;
    char *error;
    pthread_mutex_t lock;
    pthread_cond_t merged_one;
    size_t next;
    size_t merged;
    size_t unreadable;
};

static void add_warning(const char *message, void *warnings)
{
    char *text = cs_printable(message, strlen(message));

    if (json_array_size(warnings) < MOST_WARNINGS)
        json_array_append_new(warnings, json_string(text));
    else if (json_array_size(warnings) == MOST_WARNINGS)
        json_array_append_new(warnings, json_string("there are more such warnings"));
    free(text);
}

static bool is_chosen(const struct cs_trace *trace, const struct cs_report_options *options)
{
    const char *rank = cs_trace_fact(trace, "rank");

    return (options->pid < 0 || options->pid == trace->header.pid) &&
           (options->rank < 0 || (rank && strtol(rank, NULL, 10) == options->rank));
}

static json_t *read_part(struct job *job, const char *path, char **problem)
{
    struct cs_trace trace;
    uint64_t calls = 0;

    if (cs_trace_open(&trace, path, problem))
        return NULL;
    json_t *part = is_chosen(&trace, job->options) ? cs_report_process(&trace, job->options, job->symbols) : NULL;
    CS_EACH_ROW(row, json_object_get(part, "calls"))
        calls += cs_count(row, "calls");
    if (part && trace.damage)
        *problem = cs_format("%s %s; reporting the %s calls that can be read", path, trace.damage, CS_NUMBER(calls));
    cs_trace_close(&trace);
    return part;
}

static void *work(void *data)
{
    struct job *job = data;

    for (size_t at; (at = __atomic_fetch_add(&job->next, 1, __ATOMIC_RELAXED)) < job->run->paths.count;) {
        char *problem = NULL;
        json_t *part = read_part(job, job->run->paths.items[at], &problem);
        pthread_mutex_lock(&job->lock);
        while (job->merged != at)
            pthread_cond_wait(&job->merged_one, &job->lock);
        if (part)
            cs_merge_add(job->merge, part);
        if (problem)
            add_warning(problem, job->warnings);
        if (problem && !job->error)
            job->error = cs_copy(problem);
        job->unreadable += problem && !part;
        job->merged++;
        pthread_cond_broadcast(&job->merged_one);
        pthread_mutex_unlock(&job->lock);
        free(problem);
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

    while (started < MIN(MIN(wanted, job->run->paths.count), MOST_WORKERS) &&
           !pthread_create(&workers[started], NULL, work, job))
        started++;
    if (!started)
        work(job);
    if (job->options->show_progress)
        show_progress(job);
    while (started)
        pthread_join(workers[--started], NULL);
}

static json_t *describe_filters(const struct cs_report_options *options)
{
    json_t *filters = json_array();

    if (options->pid >= 0)
        json_array_append_new(filters, json_sprintf("--pid %ld", options->pid));
    if (options->rank >= 0)
        json_array_append_new(filters, json_sprintf("--rank %ld", options->rank));
    if (options->from_ns)
        json_array_append_new(filters, json_sprintf("--from %gs", cs_seconds(options->from_ns)));
    if (options->to_ns)
        json_array_append_new(filters, json_sprintf("--to %gs", cs_seconds(options->to_ns)));
    return filters;
}

json_t *cs_report_make(const struct cs_run *run, const struct cs_report_options *options, struct cs_symbols *symbols,
                       char **error)
{
    struct job job = {.run = run,
                      .options = options,
                      .symbols = symbols,
                      .merge = cs_merge_begin(),
                      .warnings = json_array(),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .merged_one = PTHREAD_COND_INITIALIZER};

    CS_EACH(warning, run->warnings) {
        add_warning(*warning, job.warnings);
        job.unreadable += cs_ends_with(*warning, "leaving it out");
    }
    CS_EACH(path, run->paths)
        cs_symbols_load_beside(symbols, *path);
    read_all(&job);
    cs_symbols_each_warning(symbols, add_warning, job.warnings);
    json_t *report = cs_merge_end(job.merge);
    if (!report) {
        *error = job.error
                     ? job.error
                     : cs_format(
                           "%s has no process with that pid or rank; list them with: coldspot report --table processes",
                           run->name);
        json_decref(job.warnings);
        return NULL;
    }
    json_object_set_new(report, "trace", json_string(run->name));
    json_object_set_new(report, "filters", describe_filters(options));
    json_object_set_new(report, "unreadable_files", json_integer((json_int_t)job.unreadable));
    json_object_set_new(report, "warnings", job.warnings);
    free(job.error);
    return report;
}
