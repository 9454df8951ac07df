#include "aftermath.h"
#include "sampler/sampler.h"
#include "verbs.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct cs_option options[] = {
    {.name = "output",
     .key = 'o',
     .value = "DIR",
     .help = "where the trace goes (default: coldspot.PROGRAM.PID)",
     .has_letter = true},
    {.name = "light",
     .key = 'L',
     .help = "cheap enough to stay on: all set-up, but only a sample of the quick, warm calls"},
    {.name = "hash-transfers", .key = 'H', .help = "hash what is copied, to find bytes that cross the bus twice"},
    {.name = "gpu-time", .key = 'G', .help = "add the GPU's own times for kernels and copies, from CUPTI"},
    {.name = "max-size",
     .key = 'M',
     .value = "SIZE",
     .help = "for each process; past it, warm calls are summarised (default: 256M)"},
    {.name = "sample-rate",
     .key = 'S',
     .value = "HZ",
     .help = "how often to see what the host does, up to 1000; 0 for never (default: 100)"},
    {.name = "sample-native", .key = 'N', .help = "add native stacks, for which running threads are stopped briefly"},
    {0},
};

static double rate_from(const char *name, const char *text)
{
    double rate;

    if (cs_parse_sample_rate(text, &rate))
        cs_usage_error("%s takes samples a second, from 0.1 to %d, or 0 for none, not \"%s\"", name,
                       CS_MOST_SAMPLE_RATE, text);
    return rate;
}

/* Each of the recorder's flags only sets its variable, so that this and a bare LD_PRELOAD are one recorder. */
static void read_options(int count, char **arguments, struct cs_sampler_options *sampling)
{
    const char *variable = getenv("COLDSPOT_SAMPLE_RATE"), *rate = NULL;
    uint64_t bytes;

    for (int option; (option = cs_next_option(count, arguments)) != -1;) {
        if (option == 'M' && cs_parse_size(optarg, &bytes))
            cs_usage_error("--max-size takes a size of 256K or more, such as 64M, not \"%s\"", optarg);
        if (option == 'o' && !*optarg)
            cs_usage_error("-o needs a directory's name");
        if (option == 'S')
            rate = optarg;
        else if (option == 'N')
            sampling->with_native = true;
        else if (option == 'o' || option == 'M')
            setenv(option == 'o' ? "COLDSPOT_OUTPUT" : "COLDSPOT_MAX_SIZE", optarg, 1);
        else if (option == 'L')
            setenv("COLDSPOT_LIGHT", "1", 1);
        else
            setenv(option == 'H' ? "COLDSPOT_HASH_TRANSFERS" : "COLDSPOT_GPU_TIME", "1", 1);
    }
    if (rate)
        sampling->rate = rate_from("--sample-rate", rate);
    else if (variable && *variable)
        sampling->rate = rate_from("COLDSPOT_SAMPLE_RATE", variable);
    if (optind == count)
        cs_usage_error("name a program, as in: coldspot run -- python train.py");
}

static struct cs_settings settings;
static struct cs_stopped stopped;

static void note_those_running(void)
{
    if (!stopped.paths.count)
        cs_note_stopped(&stopped, settings.directory, settings.run_id, 0);
}

static void complete_the_stopped(const struct cs_launch *launch)
{
    if (cs_ended_normally(launch) && WIFSIGNALED(launch->status))
        cs_note_stopped(&stopped, settings.directory, settings.run_id, launch->pid);
    if (cs_ended_normally(launch))
        cs_complete_stopped(&stopped, launch->end_ns);
    cs_stopped_free(&stopped);
}

/* A program can be run without its sampler. */
static void execute_sampled(struct cs_outcome *outcome, struct cs_sampler_options *sampling)
{
    struct cs_launch *launch = &outcome->launch;
    struct cs_sampler sampler = {0};

    sampling->directory = settings.directory;
    sampling->run_id = settings.run_id;
    sampling->max_bytes = settings.max_bytes;
    int status = sampling->rate > 0 ? cs_sampler_start(&sampler, sampling) : 0;
    if (status)
        cs_warn("cannot start the sampler: %s; the host's time will not be divided", strerror(-status));
    launch->on_stop = note_those_running;
    cs_launch(launch);
    complete_the_stopped(launch);
    outcome->hidden = cs_sampler_stop(&sampler, !launch->error);
    if (!outcome->hidden.how && launch->user != getuid()) {
        outcome->hidden = (struct cs_hidden){.how = CS_AS_ANOTHER_USER, .pid = launch->pid};
        snprintf(outcome->hidden.name, sizeof outcome->hidden.name, "%s", cs_basename(launch->command[0]));
    }
}

static int run_program(int count, char **arguments)
{
    struct cs_sampler_options sampling = {.rate = CS_DEFAULT_SAMPLE_RATE};

    read_options(count, arguments, &sampling);
    struct cs_outcome outcome = {.launch.command = arguments + optind};
    cs_settings_load(&settings, arguments[optind]);
    char *problem = cs_preload(CS_SHIM);
    if (problem)
        return cs_trouble(problem);
    bool existed = !access(settings.directory, F_OK);
    int error = cs_make_directory(settings.directory);
    if (error || access(settings.directory, W_OK | X_OK))
        return cs_trouble(cs_format("cannot write a trace in %s: %s; choose another directory with -o",
                                    settings.directory, strerror(error ? -error : errno)));
    outcome.no_preload = cs_why_no_preload(outcome.launch.command[0]);
    if (outcome.no_preload)
        cs_warn("%s", outcome.no_preload);
    execute_sampled(&outcome, &sampling);
    if (!outcome.launch.error)
        cs_sum_up(&settings, &outcome);
    else if (!existed)
        rmdir(settings.directory);
    free(outcome.no_preload);
    return cs_exit_status_of(&outcome.launch);
}

const struct cs_verb cs_verb_run = {
    .name = "run",
    .run = run_program,
    .synopsis = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Record a program and its children, then print the top findings",
    .options = options,
    .takes_a_command = true,
};
