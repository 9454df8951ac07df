#include "warm/planner.h"

#include "format/call_log.h"
#include "format/clock.h"
#include "warm/bytecode.h"
#include "warm/usage.h"

#include <sys/mman.h>
#include <unistd.h>

/* A program that goes on running has started once it has read nothing new for so long, or has run this long. */
#define QUIET_NS (20 * CS_SECOND)
#define LONGEST_START_NS (900 * CS_SECOND)

/* Looking at a process's pages holds up its changes to them, so the planner rests for longer than it looks. */
#define LEAST_REST_NS (5 * CS_MS)
#define RESTS_A_LOOK 2

#define LONGEST_TICK_NS (50 * CS_MS)

struct process {
    pid_t pid;
    char *executable;
    bool has_ended;
};

struct planner {
    struct cs_journal *journal;
    size_t read_bytes;
    CS_VECTOR(struct process) processes;
    struct cs_map by_pid;
    struct cs_usage_list usage;
    struct cs_imports_seen imports;
    struct cs_milestones milestones;
    const char *caches;
    bool has_bytecode;
};

/* The launcher keeps the descriptor, so that the program inherits none. */
void *cs_share_memory(const char *variable, size_t bytes)
{
    int descriptor = memfd_create("coldspot", MFD_CLOEXEC);

    if (descriptor < 0 || ftruncate(descriptor, (off_t)bytes))
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return NULL;
    char *path = cs_format("/proc/%d/fd/%d", getpid(), descriptor);
    setenv(variable, path, 1);
    free(path);
    return memory;
}

struct cs_journal *cs_journal_create(void)
{
    struct cs_journal *journal = cs_share_memory(CS_JOURNAL_VARIABLE, sizeof *journal);

    if (journal)
        journal->magic = CS_JOURNAL_MAGIC;
    return journal;
}

/* Files are dated by the coarse clock, which lags by a tick. The wait is bounded in case the clock is set back. */
uint64_t cs_mark_file_time(void)
{
    uint64_t epoch_ns = cs_clock_ns(CLOCK_REALTIME), until_ns = cs_now_ns() + LONGEST_TICK_NS;

    while (cs_clock_ns(CLOCK_REALTIME_COARSE) < epoch_ns && cs_now_ns() < until_ns)
        usleep(CS_MS / CS_US);
    return epoch_ns;
}

static void take_entry(struct planner *planner, const struct cs_journal_entry *entry, const char *path)
{
    struct process *process = CS_ROW_FOR(&planner->by_pid, entry->pid, planner->processes);
    char *source = cs_source_of_bytecode(path);

    process->pid = (pid_t)entry->pid;
    process->has_ended = false;
    if (source) {
        cs_note_reading(&planner->usage, source, 0, 0); /* Python looks at its date */
        cs_note_import(&planner->imports, process->executable, source, path);
        free(source);
    }
    if (entry->kind == CS_PROCESS_BEGAN) {
        free(process->executable);
        process->executable = cs_copy(path);
    } else if (entry->kind == CS_FILE_OPENED) {
        cs_note_opening(&planner->usage, path);
    } else if (entry->kind == CS_FILE_READ) {
        cs_note_reading(&planner->usage, path, entry->offset, entry->length);
    } else if (entry->kind >= CS_MAIN_BEGAN) {
        *CS_PUSH(planner->milestones.all) = (struct cs_milestone){
            .kind = entry->kind, .pid = entry->pid, .time_ns = entry->offset, .identity = entry->length};
    }
}

/* The program could have written anything there. */
static void read_journal(struct planner *planner)
{
    for (size_t left;
         (left = sizeof planner->journal->entries - planner->read_bytes) > sizeof(struct cs_journal_entry);) {
        const struct cs_journal_entry *entry = (const void *)(planner->journal->entries + planner->read_bytes);
        uint32_t bytes = __atomic_load_n(&entry->bytes, __ATOMIC_ACQUIRE);
        if (bytes <= sizeof *entry || bytes > left || bytes % 8)
            return;
        char *path = cs_format("%.*s", (int)(bytes - sizeof *entry), entry->path);
        take_entry(planner, entry, path);
        free(path);
        planner->read_bytes += bytes;
    }
}

static uint64_t state_of(const struct planner *planner)
{
    return __atomic_load_n(&planner->journal->state, __ATOMIC_ACQUIRE);
}

static void watch(struct planner *planner)
{
    uint64_t start_ns = cs_now_ns(), changed_ns = start_ns, open = CS_JOURNAL_OPEN;

    for (bool is_over = false; !is_over;) {
        uint64_t before_ns = cs_now_ns(), changes = planner->usage.changes;
        is_over = state_of(planner) != CS_JOURNAL_OPEN || before_ns - changed_ns > QUIET_NS ||
                  before_ns - start_ns > LONGEST_START_NS;
        read_journal(planner);
        CS_EACH(process, planner->processes)
            process->has_ended = process->has_ended || !cs_note_mappings(&planner->usage, process->pid);
        changed_ns = planner->usage.changes != changes ? before_ns : changed_ns;
        uint64_t rest_ns = MAX(RESTS_A_LOOK * (cs_now_ns() - before_ns), LEAST_REST_NS);
        if (!is_over)
            usleep((useconds_t)(MIN(rest_ns, CS_SECOND / 2) / CS_US));
    }
    __atomic_compare_exchange_n(&planner->journal->state, &open, CS_JOURNAL_DONE, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static bool is_read_again(const char *path, const void *data)
{
    const struct planner *planner = data;

    if (planner->caches && cs_starts_with(path, planner->caches))
        return false;
    return !(planner->has_bytecode && strstr(path, "/__pycache__"));
}

/* With the bytecode at hand, Python only looks its sources up. */
static void spare_sources(const struct planner *planner, struct cs_reads *reads)
{
    CS_EACH(read, reads->in_order)
        if (cs_map_get(&planner->imports.by_path, cs_mix_text(0, reads->files.items[read->file].path)) != CS_NONE)
            read->length = 0;
}

char *cs_make_plan(struct cs_journal *journal, struct cs_planning *planning)
{
    const char *caches = planning->caches;
    struct cs_cuda_plan *cuda = planning->recording.directory ? &planning->cuda : NULL;
    struct planner planner = {.journal = journal, .caches = caches, .imports.began_epoch_ns = planning->began_epoch_ns};
    struct cs_reads reads = {0};
    char *problem = NULL;

    watch(&planner);
    if (planning->recording.calls)
        __atomic_store_n(&planning->recording.calls->is_closed, true, __ATOMIC_RELAXED);
    if (state_of(&planner) != CS_JOURNAL_ABANDONED) {
        if (cuda)
            cs_judge_cuda_use(cuda, &planning->recording, &planner.milestones, &planner.usage);
        planner.has_bytecode = caches && cs_compile_imports(&planner.imports, caches);
        cs_usage_to_reads(&planner.usage, planning->began_epoch_ns, is_read_again, &planner, &reads);
        if (planner.has_bytecode)
            spare_sources(&planner, &reads);
        problem = cs_plan_save(planning->directory, planning->id, &reads, caches, cuda);
    }
    cs_reads_free(&reads);
    CS_EACH(process, planner.processes)
        free(process->executable);
    free(planner.processes.items);
    free(planner.milestones.all.items);
    cs_map_free(&planner.by_pid);
    cs_usage_list_free(&planner.usage);
    cs_imports_seen_free(&planner.imports);
    return problem;
}
