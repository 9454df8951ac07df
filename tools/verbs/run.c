#include "record/clock.h"
#include "record/define.h"
#include "record/facts.h"
#include "record/file.h"
#include "render/render.h"
#include "verbs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define FINDINGS_SHOWN 2
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127
#define EXIT_BY_SIGNAL 128

struct outcome {
    pid_t pid;
    int status; /* as from wait() */
    uint64_t start_ns;
    uint64_t end_ns;
};

/* Each flag only sets its variable, so that this and a bare LD_PRELOAD are one recorder. */
static void read_options(int count, char **arguments)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"hash-transfers", no_argument, NULL, 'H'},
                                            {"gpu-time", no_argument, NULL, 'G'},
                                            {"max-size", required_argument, NULL, 'M'},
                                            {0}};
    uint64_t bytes;

    for (int option; (option = cs_next_option(count, arguments, "+:o:", options)) != -1;) {
        if (option == 'M' && cs_parse_size(optarg, &bytes))
            cs_usage_error("--max-size takes a size of 256K or more, such as 64M, not \"%s\"", optarg);
        if (option == 'o' && !*optarg)
            cs_usage_error("-o needs a directory's name");
        if (option == 'o' || option == 'M')
            setenv(option == 'o' ? "COLDSPOT_OUTPUT" : "COLDSPOT_MAX_SIZE", optarg, 1);
        else
            setenv(option == 'H' ? "COLDSPOT_HASH_TRANSFERS" : "COLDSPOT_GPU_TIME", "1", 1);
    }
    if (optind == count)
        cs_usage_error("name a program, as in: coldspot run -- python train.py");
}

static _Noreturn void become(char **command, int report_to)
{
    execvp(command[0], command);
    int error = errno;
    (void)!write(report_to, &error, sizeof error);
    _exit(EXIT_NOT_FOUND);
}

/* The terminal signals the whole group, so what it sends has reached the program already. */
static void wait_passing_signals(struct outcome *outcome, const sigset_t *signals)
{
    siginfo_t info;

    while (!waitpid(outcome->pid, &outcome->status, WNOHANG)) {
        int number = sigwaitinfo(signals, &info);
        if (number > 0 && number != SIGCHLD && info.si_pid != outcome->pid &&
            (info.si_code != SI_KERNEL || (number == SIGHUP && getsid(0) == getpid())))
            kill(outcome->pid, number);
    }
    outcome->end_ns = cs_now_ns();
}

/* Returns 0, or why the program could not be started. */
static int execute(char **command, struct outcome *outcome)
{
    static const int passed[] = {SIGCHLD, SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGWINCH, SIGABRT, SIGXCPU};
    struct sigaction inherited;
    sigset_t signals, before;
    int errors[2], error = 0;

    sigemptyset(&signals);
    for (size_t i = 0; i < CS_COUNT(passed); i++)
        sigaddset(&signals, passed[i]);
    if (pipe2(errors, O_CLOEXEC))
        return errno;
    sigprocmask(SIG_BLOCK, &signals, &before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    outcome->start_ns = cs_now_ns();
    outcome->pid = fork();
    if (!outcome->pid) {
        sigaction(SIGCHLD, &inherited, NULL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(command, errors[1]);
    }
    error = outcome->pid < 0 ? errno : 0;
    close(errors[1]);
    if (!error) {
        (void)!read(errors[0], &error, sizeof error);
        wait_passing_signals(outcome, &signals);
    }
    close(errors[0]);
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        ;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

/* A program that never called CUDA wrote nothing, and that is a finding too. */
static int write_empty_trace(const struct cs_settings *settings, char **command, const struct outcome *outcome,
                             const char *unobserved)
{
    cs_lock();
    int error = cs_file_create(settings, outcome->start_ns, outcome->end_ns);
    cs_unlock();
    if (error)
        return cs_trouble(cs_format("cannot write a trace in %s: %s", settings->directory, strerror(-error)));
    cs_file_header()->pid = (uint32_t)outcome->pid;
    cs_record_process_facts(command);
    if (unobserved)
        cs_define_fact("unobserved", unobserved);
    cs_file_header()->end_ns = outcome->end_ns;
    if (WIFEXITED(outcome->status))
        cs_file_finish(outcome->end_ns);
    return CS_EXIT_DONE;
}

/* Relative to here where it can be, and quoted for a shell where it must be. */
static char *as_typed(const char *path)
{
    char *here = getcwd(NULL, 0), *text = NULL;
    size_t length = here ? strlen(here) : 0;

    if (length > 1 && !strncmp(path, here, length) && path[length] == '/' && path[length + 1] &&
        path[length + 1] != '-')
        path += length + 1;
    free(here);
    if (!strpbrk(path, " \t\n'\"\\$&|;<>()*?[]{}#~!`"))
        return cs_copy(path);
    cs_append(&text, "'");
    for (; *path; path++)
        cs_append(&text, *path == '\'' ? "'\\''" : "%c", *path);
    cs_append(&text, "'");
    return text;
}

/* Under a launcher, each rank's own `run` speaks for that rank alone. */
static void summarise(const struct cs_run *run, const char *directory)
{
    struct cs_report_options options = CS_WHOLE_RUN;
    struct cs_terminal terminal = cs_terminal_on(stderr);
    struct cs_symbols *symbols = cs_symbols_new();
    char *error = NULL, *name = as_typed(directory);

    options.show_progress = isatty(STDERR_FILENO);
    if (cs_rank_from_environment() && run->paths.count > 1)
        options.rank = strtol(cs_rank_from_environment(), NULL, 10);
    json_t *report = cs_report_make(run, &options, symbols, &error);
    if (report) {
        cs_symbols_save_beside(symbols, cs_text(json_array_get(json_object_get(report, "processes"), 0), "file"));
        cs_render_findings(&terminal, report, FINDINGS_SHOWN, 0);
        fputc('\n', stderr);
    }
    cs_warn("for the whole report: coldspot report %s", name);
    json_decref(report);
    cs_symbols_free(symbols);
    free(error);
    free(name);
}

static int find_own_run(struct cs_run *run, struct cs_settings *settings)
{
    char *directory = settings->directory, *error = NULL;
    int status = cs_run_find(run, &directory, 1, settings->run_id, &error);

    free(error);
    return status;
}

static int run_program(int count, char **arguments)
{
    static struct cs_settings settings;
    struct outcome outcome = {0};
    struct cs_run run;

    read_options(count, arguments);
    char **command = arguments + optind;
    cs_settings_load(&settings, command[0]);
    if (cs_preload_shim())
        return CS_EXIT_TROUBLE;
    bool existed = !access(settings.directory, F_OK);
    int error = cs_make_directory(settings.directory);
    if (error || access(settings.directory, W_OK | X_OK))
        return cs_trouble(cs_format("cannot write a trace in %s: %s; choose another directory with -o",
                                    settings.directory, strerror(error ? -error : errno)));
    char *unobserved = cs_why_no_preload(command[0]);
    if (unobserved)
        cs_warn("%s", unobserved);
    error = execute(command, &outcome);
    /* From here on, nothing may change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* The shell would have said this, but sees only an exit status. */
    if (!error && WIFSIGNALED(outcome.status))
        cs_warn("%s was ended by signal %d (%s)", command[0], WTERMSIG(outcome.status),
                strsignal(WTERMSIG(outcome.status)));
    if (error) {
        cs_warn("cannot run %s: %s", command[0], strerror(error));
        if (!existed)
            rmdir(settings.directory);
    } else if (!find_own_run(&run, &settings) ||
               (!write_empty_trace(&settings, command, &outcome, unobserved) && !find_own_run(&run, &settings))) {
        summarise(&run, settings.directory);
        cs_run_free(&run);
    }
    free(unobserved);
    if (error)
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    return WIFEXITED(outcome.status) ? WEXITSTATUS(outcome.status) : EXIT_BY_SIGNAL + WTERMSIG(outcome.status);
}

const struct cs_verb cs_verb_run = {
    "run", run_program, "[OPTION...] -- PROGRAM [ARGUMENT...]",
    "Record a program and its children, then print the top findings",
    "  -o, --output DIR   where the trace goes (default: coldspot.PROGRAM.PID)\n"
    "  --hash-transfers   hash what is copied, to find bytes that cross the bus twice\n"
    "  --gpu-time         add the GPU's own times for kernels and copies, from CUPTI\n"
    "  --max-size SIZE    for each process; past it, warm calls are summarised (default: 256M)\n"};
