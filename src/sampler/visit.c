/* A thread that has not run cannot have changed, and that is cheap to ask. Those that stay still, and a Python
 * program's native helpers, are asked less often. */
#include "sampler/visit.h"

#include "base/mask.h"
#include "base/words.h"
#include "format/clock.h"
#include "sampler/waits.h"

#define STILL_VISITS_A_STEP 8
#define MOST_TICKS_APART 8U
#define HELPER_TICKS_APART 4U
#define VISITS_TO_SETTLE 3U
#define MOST_THINNING_OF_ACTIVE 4

/* A process that has yet to call CUDA may be a rank in its imports. */
#define MOST_THINNING_OF_MAIN 8
#define MOST_SEARCH_DOUBLINGS 9U
#define MOST_ARGUMENTS 64
#define LEAST_LOGGED_BYTES (64U << 10)

struct arguments {
    CS_VECTOR(char *) words;
};

static bool add_argument(char *word, void *data)
{
    struct arguments *arguments = data;

    *CS_PUSH(arguments->words) = cs_copy(word);
    return arguments->words.count == MOST_ARGUMENTS;
}

/* In the middle of an exec a process has its new name, but no arguments yet. */
static void log_command(struct cs_followed *process, struct cs_log *log)
{
    struct arguments arguments = {0};
    char command[CS_MAX_TEXT_BYTES];

    cs_each_entry(process->pid, "cmdline", 0, add_argument, &arguments);
    /* A process that has set its own title pads it with empty words. */
    while (arguments.words.count && !*arguments.words.items[arguments.words.count - 1])
        free(arguments.words.items[--arguments.words.count]);
    *CS_PUSH(arguments.words) = NULL;
    cs_mask_arguments(command, sizeof command, arguments.words.items);
    process->lacks_command = !*command;
    if (*command)
        cs_log_command(log, process->number, command);
    CS_EACH(word, arguments.words)
        free(*word);
    free(arguments.words.items);
}

/* A program may load Python late, so the search goes on, ever more rarely. */
static void find_interpreter(struct cs_followed *process, const char *name, struct cs_log *log)
{
    bool is_renamed = strcmp(name, process->name) != 0;

    if (is_renamed || process->lacks_command)
        log_command(process, log);
    if (!is_renamed && (process->python.interpreter.layout || log->ticks < process->search_tick))
        return;
    enum cs_sight sight = cs_find_interpreter(process->pid, &process->python.interpreter);
    process->searches = is_renamed ? 0 : MIN(process->searches + 1, MOST_SEARCH_DOUBLINGS);
    process->search_tick = log->ticks + (1U << process->searches);
    /* What is left of a process that is ending has no mappings. */
    if (!is_renamed && (sight == process->sight || sight == CS_SIGHT_NATIVE))
        return;
    cs_python_forget_code(&process->python);
    cs_native_forget(&process->native);
    memmove(process->name, name, sizeof process->name);
    process->sight = sight;
    process->watch = (struct cs_watch){0};
    cs_log_program(log, process->number, cs_mask_name(name).text, sight);
}

/* New thread states come first, so the rest are known once one is. */
static bool match_thread(pid_t id, struct cs_python_thread found, void *data)
{
    struct cs_followed *process = data;

    CS_EACH(thread, process->threads)
        if (thread->task.id == id) {
            bool is_known = thread->python.state == found.state && thread->python.pthread == found.pthread;
            thread->python = is_known ? thread->python : found;
            return !is_known;
        }
    return true;
}

static bool match_any_thread(pid_t id, struct cs_python_thread found, void *data)
{
    match_thread(id, found, data);
    return true;
}

static void look_at_python(struct cs_followed *process, const struct cs_log *log)
{
    bool any_new = false;

    if (process->looked_tick == log->ticks || !process->python.interpreter.layout)
        return;
    process->looked_tick = log->ticks;
    if (!cs_python_look(&process->python)) {
        process->python.interpreter.layout = NULL;
        process->searches = process->search_tick = 0;
        return;
    }
    CS_EACH(thread, process->threads)
        any_new |= !thread->visited_tick;
    cs_python_each_thread(&process->python, any_new ? match_any_thread : match_thread, process);
}

/* Reading a cached file never blocks. It shows only as time in the kernel, after which bytes have moved. */
static enum cs_state running_state(struct cs_followed_thread *thread, const struct cs_task_status *status)
{
    uint64_t user = status->user_ticks - thread->user_ticks, kernel = status->kernel_ticks - thread->kernel_ticks;

    if (!thread->visited_tick)
        return CS_RUNNING;
    return kernel > user || (kernel == user && thread->state == CS_IN_KERNEL) ? CS_IN_KERNEL : CS_RUNNING;
}

static void note_bytes(struct cs_followed_thread *thread, struct cs_task_io io, struct cs_log *log)
{
    uint64_t bytes = cs_excess(io.moved_bytes, thread->io.moved_bytes);

    thread->io.fetched_bytes = io.fetched_bytes;
    if (bytes >= LEAST_LOGGED_BYTES) {
        cs_log_bytes(log, thread->number, bytes);
        thread->io.moved_bytes = io.moved_bytes;
    }
}

static enum cs_state state_of(struct cs_followed_thread *thread, const struct cs_task_status *status)
{
    bool may_serve = thread->python.state || thread->task.id == thread->task.pid;

    switch (status->state) {
    case 'R':
        return running_state(thread, status);
    case 'S':
        return cs_waiting_for(&thread->task, may_serve ? &thread->listening : NULL);
    case 'D':
        return CS_ON_DISK;
    case 'T':
        return CS_ON_EVENTS;
    default:
        return CS_BLOCKED;
    }
}

/* It came at some tick since the last visit, so halfway is the best guess. But a thread that was blocked has been
 * running for no longer than the system says, and that may be far less. ran_ns is 0 where it does not say. */
static void change(struct cs_followed_thread *thread, enum cs_state state, bool fills_cache, uint32_t frame,
                   uint64_t ran_ns, struct cs_log *log)
{
    uint32_t skipped = thread->visited_tick ? log->ticks - thread->visited_tick - 1 : 0;
    uint64_t ticks_ago = (skipped + log->ticks % 2) / 2;

    if (ran_ns && cs_state_runs(state) && thread->state >= CS_BLOCKED)
        ticks_ago = MIN(skipped, cs_scale(skipped + 1, ran_ns, log->tick_ns - thread->visited_ns));
    if (state != thread->state || frame != thread->frame || fills_cache != thread->fills_cache)
        cs_log_change(log, thread->number, (uint32_t)ticks_ago, fills_cache ? CS_FILLING_CACHE : state, frame);
    thread->fills_cache = fills_cache;
    thread->state = state;
    thread->frame = frame;
}

static void sample(struct cs_followed *process, struct cs_followed_thread *thread, uint64_t ran_ns, struct cs_log *log,
                   bool with_native)
{
    struct cs_task_status status;
    uint32_t frame = 0;

    thread->has_ended = !cs_task_status(&thread->task, &status) || status.state == 'Z' || status.state == 'X';
    if (thread->has_ended) {
        change(thread, CS_ENDED, false, 0, 0, log);
        if (thread->task.id == process->pid)
            CS_EACH(other, process->threads)
                other->due_tick = 0;
        return;
    }
    process->has_new_threads |= status.threads > process->threads.count;
    enum cs_state state = state_of(thread, &status);
    if (state == CS_BLOCKED && !process->was_blocked) {
        process->was_blocked = true;
        process->search_tick = 0;
    }
    if (thread->task.id == process->pid)
        find_interpreter(process, status.name, log);
    look_at_python(process, log);
    bool has_python = process->python.interpreter.layout;
    if (process->sight == CS_SIGHT_DENIED || (process->sight == CS_SIGHT_PYTHON && !has_python))
        state = CS_UNSEEN;
    else if (has_python && !cs_python_stack(&process->python, &thread->python, log, &frame))
        state = CS_TORN;
    if (cs_state_runs(state) && frame && process->python.is_collecting)
        state = CS_COLLECTING;
    if (cs_state_runs(state) && with_native)
        frame = cs_native_stack(&process->native, process->pid, thread->task.id, log, frame);
    bool was_in_kernel = thread->state == CS_IN_KERNEL || thread->state == CS_ON_DISK;
    struct cs_task_io io = was_in_kernel || state == CS_IN_KERNEL ? cs_task_io(&thread->task) : thread->io;
    change(thread, state, state == CS_IN_KERNEL && io.fetched_bytes > thread->io.fetched_bytes, frame, ran_ns, log);
    note_bytes(thread, io, log);
    thread->user_ticks = status.user_ticks;
    thread->kernel_ticks = status.kernel_ticks;
}

/* Rounding at random keeps threads that began together from being due together. */
static uint32_t ticks_apart(const struct cs_followed *process, const struct cs_followed_thread *thread, double thinning)
{
    bool is_main = thread->task.id == process->pid,
         is_helper = process->sight == CS_SIGHT_PYTHON && !thread->python.state;
    uint32_t ticks = is_main ? 1 : MIN(1 + thread->still_visits / STILL_VISITS_A_STEP, MOST_TICKS_APART);
    double chance = (double)(cs_mix(thread->number, thread->visited_tick) % 1024) / 1024;

    /* What a visit finds stands until the next. A new thread may not have its Python stack yet. */
    if (process->matters && (is_main || (!thread->frame && thread->visits < VISITS_TO_SETTLE)))
        return 1;
    if (process->matters && thread->python.state &&
        (cs_state_runs(thread->state) || thread->visits < 2 * VISITS_TO_SETTLE))
        thinning = MIN(thinning, MOST_THINNING_OF_ACTIVE);
    else if (is_main)
        thinning = MIN(thinning, MOST_THINNING_OF_MAIN);
    return (uint32_t)(MAX(ticks, is_helper ? HELPER_TICKS_APART : 1) * (1 + (thinning - 1) * 2 * chance) + chance);
}

/* These get their ticks however many other threads there are. */
static bool leads(const struct cs_followed *process, const struct cs_followed_thread *thread)
{
    bool is_active = thread->has_run && thread->still_visits < STILL_VISITS_A_STEP;
    bool is_helper = process->sight == CS_SIGHT_PYTHON && !thread->python.state;

    return thread->task.id == process->pid || (process->matters && is_active && !is_helper);
}

static void visit(struct cs_followed *process, struct cs_followed_thread *thread, struct cs_log *log,
                  struct cs_visiting how)
{
    uint64_t run_ns = cs_task_run_ns(&thread->task);
    bool is_still = run_ns && run_ns == thread->run_ns && thread->state >= CS_ON_DISK;
    enum cs_state before = thread->state;

    if (!is_still)
        sample(process, thread, run_ns ? MAX(cs_excess(run_ns, thread->run_ns), 1) : 0, log, how.with_native);
    /* Where the system does not say whether a thread ran, its staying blocked must do. */
    is_still |= !run_ns && before == CS_BLOCKED && thread->state == CS_BLOCKED;
    thread->still_visits = is_still ? thread->still_visits + 1 : 0;
    thread->has_run |= thread->visits && !is_still;
    thread->visits++;
    thread->run_ns = run_ns;
    thread->visited_tick = log->ticks;
    thread->visited_ns = log->tick_ns;
    thread->due_tick = log->ticks + MAX(ticks_apart(process, thread, how.thinning), 1);
}

static bool is_due(const struct cs_followed_thread *thread, const struct cs_log *log)
{
    return !thread->has_ended && log->ticks >= thread->due_tick;
}

bool cs_visit_leading(struct cs_family *family, struct cs_visiting how)
{
    bool any_ended = false;

    CS_EACH(process, family->processes)
        CS_EACH(thread, process->threads)
            if (is_due(thread, family->log) && leads(process, thread)) {
                visit(process, thread, family->log, how);
                any_ended |= thread->has_ended;
            }
    return any_ended;
}

bool cs_visit_others(struct cs_family *family, struct cs_visiting how, uint64_t most_ns)
{
    uint64_t until_ns = cs_now_ns() + most_ns;
    bool any_ended = false;

    for (size_t passed = 0; passed < family->threads; passed++, family->next.thread++) {
        while (family->next.process >= family->processes.count ||
               family->next.thread >= family->processes.items[family->next.process].threads.count) {
            family->next.process = (family->next.process + 1) % family->processes.count;
            family->next.thread = 0;
        }
        struct cs_followed *process = &family->processes.items[family->next.process];
        struct cs_followed_thread *thread = &process->threads.items[family->next.thread];
        if (!is_due(thread, family->log))
            continue;
        if (cs_now_ns() > until_ns)
            break;
        visit(process, thread, family->log, how);
        any_ended |= thread->has_ended;
    }
    return any_ended;
}
