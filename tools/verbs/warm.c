/* Whatever is wrong with a plan, the program still runs. */
#include "format/clock.h"
#include "launch.h"
#include "record/settings.h"
#include "sampler/helper.h"
#include "verbs.h"
#include "warm/caches.h"
#include "warm/debugging.h"
#include "warm/headroom.h"
#include "warm/planner.h"
#include "warm/reader.h"
#include "warm_cuda.h"

#include <errno.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#define EARLY_START "the early start of CUDA"

/* The program needs memory of its own too. */
#define PARTS_OF_FREE_MEMORY 2

static const struct cs_option options[] = {
    {.name = "plan",
     .key = 'p',
     .value = "DIR",
     .help = "where the plan is kept (default: in ~/.cache/coldspot/plans)"},
    {.name = "cuda",
     .key = 'c',
     .help = "also start CUDA, load kernels and set up cuDNN and cuBLASLt while the program imports"},
    {0},
};

/* One for each command in each directory. NULL if the user has no cache folder. */
static char *default_directory(char **command)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache == '/';
    char *here = getcwd(NULL, 0);
    uint64_t hash = cs_hash_command(cs_mix_text(0, here ? here : ""), command);

    free(here);
    if (!has_cache && !(home && *home))
        return NULL;
    return cs_format("%s%s/coldspot/plans/%.100s-%016llx", has_cache ? cache : home, has_cache ? "" : "/.cache",
                     cs_basename(*command), (unsigned long long)hash);
}

static void skip(const char *part, const char *directory, char *problem)
{
    cs_warn("starting without %s in %s: %s", part, directory, problem);
    free(problem);
}

/* Returns as fork does. The child has only its standard error. */
static pid_t fork_helper(void)
{
    pid_t launcher = getpid(), pid = fork();

    if (!pid && !cs_become_helper(launcher, STDERR_FILENO))
        _exit(CS_EXIT_DONE);
    return pid;
}

static void read_ahead(const struct cs_reads *reads, const char *directory)
{
    uint64_t start_ns = cs_now_ns();
    struct cs_read_ahead done = cs_read_ahead(reads, cs_free_memory_bytes() / PARTS_OF_FREE_MEMORY);
    struct cs_stale_files stale = done.stale;

    if (cs_warm_is_debugged())
        cs_warn("read ahead in %s, with %zu thread%s: %s of the plan's %s had to come from the disk",
                CS_TIME(cs_now_ns() - start_ns), done.threads, CS_PLURAL(done.threads), CS_BYTES(done.missed_bytes),
                CS_BYTES(done.bytes));
    if (stale.are_many)
        cs_warn("the plan in %s is stale: %s file%s changed or went, such as %s; " CS_REMAKE_PLAN, directory,
                CS_NUMBER(stale.count), CS_PLURAL(stale.count), stale.largest);
}

static void follow_plan(struct cs_launch *launch, const char *directory, bool with_cuda)
{
    struct cs_reads reads = {0};
    struct cs_plan plan;
    char *problem = cs_plan_open(&plan, directory);
    pid_t reader = -1;

    problem = problem ? problem : cs_plan_load_reads(&plan, &reads);
    if (problem) {
        cs_append(&problem, "; " CS_REMAKE_PLAN);
        skip("the plan", directory, problem);
    } else {
        reader = fork_helper();
        if (!reader) {
            read_ahead(&reads, directory);
            _exit(CS_EXIT_DONE);
        }
        char *place = cs_place_caches(&plan, &problem);
        if (place)
            cs_use_caches(place);
        else
            skip("the caches of the plan", directory, problem);
        free(place);
        if (with_cuda && (problem = cs_start_cuda_early(&plan, launch->command)))
            skip(EARLY_START " by the plan", directory, problem);
        else if (with_cuda && (problem = cs_offer_rehearsals(&plan)))
            skip("the rehearsal of the plan", directory, problem);
    }
    cs_plan_close(&plan);
    cs_reads_free(&reads);
    cs_launch(launch);
    /* It may be stuck on a slow disk, so it is not waited for. */
    if (reader > 0 && !waitpid(reader, NULL, WNOHANG))
        kill(reader, SIGKILL);
}

/* One that the user names is for an image or a volume, and so is made readable by all. */
static char *prepare_directory(const char *directory, bool is_shared)
{
    char *path = cs_format("%s/", directory);
    struct stat status;

    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, is_shared ? 0755 : 0700);
        *slash = '/';
    }
    bool is_writable = !access(path, W_OK | X_OK) && !stat(path, &status);
    char *problem = is_writable ? NULL : cs_format("it cannot be written: %m");
    free(path);
    if (is_writable && !cs_is_trusted(&status))
        return cs_copy("a plan holds code, and others could write there; use chmod go-w, or name a new directory");
    return problem;
}

static void prepare_planning(struct cs_planning *planning, bool with_cuda)
{
    struct cs_plan plan = {0};
    uint64_t number = 0;
    char *problem = NULL;

    (void)!getrandom(&number, sizeof number, 0);
    snprintf(plan.id, sizeof plan.id, "%016llx", (unsigned long long)number);
    memcpy(planning->id, plan.id, sizeof plan.id);
    planning->caches = cs_place_caches(&plan, &problem);
    if (planning->caches)
        cs_use_caches(planning->caches);
    else
        skip("caches for the plan", planning->directory, problem);
    if (with_cuda && (problem = cs_record_cuda_use(&planning->recording)))
        skip(EARLY_START " for the plan", planning->directory, problem);
    planning->began_epoch_ns = cs_mark_file_time();
}

static pid_t start_planner(struct cs_journal *journal, struct cs_planning *planning)
{
    pid_t planner = fork_helper();

    if (planner)
        return planner;
    unsetenv(CS_JOURNAL_VARIABLE);
    char *problem = cs_make_plan(journal, planning);
    const char *reason = planning->cuda.reason ? planning->cuda.reason : cs_why_no_rehearsal(&planning->cuda);
    const char *lack = planning->cuda.reason ? "; it cannot start CUDA early, since " : "; it has no rehearsal, since ";
    if (problem)
        cs_warn("cannot save the plan in %s: %s", planning->directory, problem);
    else if (journal->state == CS_JOURNAL_DONE)
        cs_warn("made a plan in %s, for the next start%s%s", planning->directory, reason ? lack : "",
                reason ? reason : "");
    _exit(CS_EXIT_DONE);
}

static struct cs_journal *prepare_journal(const char *program, const char *directory, bool is_shared)
{
    char *problem = cs_why_no_preload(program);
    struct cs_journal *journal = NULL;

    problem = problem ? problem : prepare_directory(directory, is_shared);
    problem = problem ? problem : cs_preload(CS_JOURNAL_LIBRARY);
    if (!problem && !(journal = cs_journal_create()))
        problem = cs_format("%m");
    if (problem)
        skip("making a plan", directory, problem);
    return journal;
}

/* A start that failed would make a poor plan, and one that nothing replaces. */
static void make_plan(struct cs_launch *launch, const char *directory, bool is_shared, bool with_cuda)
{
    struct cs_journal *journal = prepare_journal(launch->command[0], directory, is_shared);
    struct cs_planning planning = {.directory = directory, .cuda.command = cs_hash_command(0, launch->command)};
    uint64_t open = CS_JOURNAL_OPEN;

    if (journal)
        prepare_planning(&planning, with_cuda);
    pid_t planner = journal ? start_planner(journal, &planning) : -1;
    cs_launch(launch);
    bool was_stopped = launch->was_asked_to_stop || WIFSIGNALED(launch->status);
    bool has_started = cs_ended_normally(launch) && (was_stopped || !WEXITSTATUS(launch->status));
    if (journal && planner > 0) {
        bool is_cut =
            __atomic_compare_exchange_n(&journal->state, &open, has_started ? CS_JOURNAL_DONE : CS_JOURNAL_ABANDONED,
                                        false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
        waitpid(planner, NULL, 0);
        if (is_cut && !has_started && !launch->error)
            cs_warn("made no plan, since %s failed", launch->command[0]);
        if (is_cut && !has_started && planning.caches)
            cs_remove_tree(planning.caches);
    }
    cs_end_recording(&planning.recording);
    free(planning.caches);
}

static int warm(int count, char **arguments)
{
    const char *given = NULL;
    bool with_cuda = false;

    for (int option; (option = cs_next_option(count, arguments)) != -1;) {
        with_cuda |= option == 'c';
        given = option == 'p' ? optarg : given;
    }
    if (given && !*given)
        cs_usage_error("--plan needs a directory's name");
    if (optind == count)
        cs_usage_error("name a program, as in: coldspot warm -- python serve.py");
    struct cs_launch launch = {.command = arguments + optind};
    const char *home = given ? cs_take_home(&given) : NULL;
    char *directory = given ? cs_format("%s%s", home, given) : default_directory(launch.command);
    char *file = cs_format("%s/" CS_PLAN_FILE, directory ? directory : "");
    setenv(CS_WARM_VARIABLE, "1", 1);
    if (!directory) {
        cs_warn("starting without a plan: there is no HOME to keep one in; name a directory with --plan");
        cs_launch(&launch);
    } else if (access(file, F_OK) && errno == ENOENT) {
        make_plan(&launch, directory, given, with_cuda);
    } else {
        follow_plan(&launch, directory, with_cuda);
    }
    free(file);
    free(directory);
    return cs_exit_status_of(&launch);
}

const struct cs_verb cs_verb_warm = {
    .name = "warm",
    .run = warm,
    .synopsis = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Start a program faster, by a plan that its first start makes",
    .options = options,
    .takes_a_command = true,
};
