#include "warm/scripting.h"

#include "warm/cudnn_problems.h"

#define MOST_SCRIPT_BYTES (8U << 20)

struct step {
    enum cs_item_kind kind;
    uint64_t start_ns;
    uint64_t library; /* its key */
    bool is_wanted;
    void *content;
    size_t bytes;
};

struct scripting {
    CS_VECTOR(struct cs_logged *) entries; /* copies, since the program can still write to the log */
    CS_VECTOR(struct step) steps;
    struct cs_map matmuls; /* from a problem's hash to its step */
    struct cs_backend_history backend;
    uint64_t cudnn;
    CS_VECTOR(uint64_t) cudnn_helpers;
    bool resets;
    struct cs_map numbers; /* from a library's key to its number */
    CS_VECTOR(uint64_t) words;
};

static void read_log(struct scripting *scripting, const struct cs_call_log *log, uint64_t pid, uint64_t main_ns)
{
    for (size_t at = 0, left; (left = sizeof log->entries - at) >= sizeof(struct cs_logged);) {
        const struct cs_logged *entry = (const void *)(log->entries + at);
        uint32_t bytes = __atomic_load_n(&entry->bytes, __ATOMIC_ACQUIRE);
        if (bytes < sizeof *entry || bytes > left || bytes % 8)
            return;
        at += bytes;
        if (entry->pid != pid || entry->start_ns < main_ns)
            continue;
        struct cs_logged *copy = memcpy(cs_alloc(bytes, 1), entry, bytes);
        copy->bytes = bytes;
        *CS_PUSH(scripting->entries) = copy;
    }
}

static struct step *add_step(struct scripting *scripting, enum cs_item_kind kind, struct cs_logged *entry)
{
    struct step *step = CS_PUSH(scripting->steps);

    *step = (struct step){
        .kind = kind,
        .start_ns = entry->start_ns,
        .library = entry->library,
        .is_wanted = true,
        .content = entry->content,
        .bytes = entry->bytes - sizeof *entry,
    };
    return step;
}

/* A problem's heuristics and its run are one step, which is wanted if either was slow. */
static void take_matmul(struct scripting *scripting, struct cs_logged *entry)
{
    const struct cs_matmul *matmul = (const void *)entry->content;
    uint64_t hash = entry->library;

    for (size_t i = 0; i < sizeof matmul->problem / sizeof *entry->content; i++)
        hash = cs_mix(hash, entry->content[i]);
    size_t at = cs_map_intern(&scripting->matmuls, hash, scripting->steps.count);
    if (at == scripting->steps.count)
        add_step(scripting, CS_ITEM_MATMUL, entry)->is_wanted = false;
    struct step *step = &scripting->steps.items[at];
    struct cs_matmul *merged = step->content;
    step->is_wanted |= entry->duration_ns >= CS_WORTH_REHEARSING_NS;
    if (!(merged->flags & CS_MATMUL_RUNS))
        merged->flags |= matmul->flags & ~(uint64_t)CS_MATMUL_HAS_PREFERENCE;
}

/* Every kernel is wanted: its loading may have been timed under another call, and a quick one is as quick to rehearse.
 */
static void take_entry(struct scripting *scripting, struct cs_logged *entry)
{
    size_t bytes = entry->bytes - sizeof *entry;

    if (entry->kind == CS_LOGGED_KERNEL && bytes == sizeof(struct cs_kernel_stub)) {
        add_step(scripting, CS_ITEM_KERNEL, entry);
    } else if (entry->kind == CS_LOGGED_MATMUL && bytes == sizeof(struct cs_matmul)) {
        take_matmul(scripting, entry);
    } else if (entry->kind == CS_LOGGED_BATCH_NORM && bytes == sizeof(struct cs_batch_norm)) {
        add_step(scripting, CS_ITEM_BATCH_NORM, entry);
    } else if (entry->kind == CS_LOGGED_CUDNN_HANDLE && !scripting->cudnn) {
        scripting->cudnn = entry->library;
        add_step(scripting, CS_ITEM_CUDNN, entry)->bytes = 0;
    } else if (entry->kind == CS_LOGGED_CUDNN_HELPER && !scripting->backend.calls.count) {
        *CS_PUSH(scripting->cudnn_helpers) = entry->library;
    } else if (entry->kind == CS_LOGGED_BACKEND_CALL) {
        cs_backend_history_add(&scripting->backend, entry);
    }
    scripting->resets |= entry->kind == CS_LOGGED_RESET;
}

static void append(struct scripting *scripting, const void *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += sizeof(uint64_t))
        memcpy(CS_PUSH(scripting->words), (const char *)bytes + at, sizeof(uint64_t));
}

static void append_item(struct scripting *scripting, struct cs_script_item *item, const void *content, size_t bytes)
{
    item->bytes = (uint32_t)(sizeof *item + bytes);
    append(scripting, item, sizeof *item);
    append(scripting, content, bytes);
}

static void append_libraries(struct scripting *scripting)
{
    CS_EACH(each, scripting->entries) {
        const struct cs_logged *entry = *each;
        size_t bytes = entry->bytes - sizeof *entry, count = cs_map_count(&scripting->numbers);
        bool is_library = entry->kind == CS_LOGGED_LIBRARY && bytes > sizeof(struct cs_library_file);
        if (is_library && count < CS_MOST_SCRIPT_LIBRARIES &&
            cs_map_intern(&scripting->numbers, entry->library, count) == count)
            append_item(scripting, &(struct cs_script_item){.kind = CS_ITEM_LIBRARY}, entry->content, bytes);
    }
}

/* Returns whether the script has that library. */
static bool add_need(const struct scripting *scripting, struct cs_script_item *item, uint64_t key)
{
    size_t number = cs_map_get(&scripting->numbers, key);

    item->needs |= number == CS_NONE ? 0 : 1ULL << number;
    return number != CS_NONE;
}

static bool append_step(struct scripting *scripting, const struct step *step)
{
    size_t library = cs_map_get(&scripting->numbers, step->library);
    struct cs_script_item item = {.kind = step->kind, .library = (uint16_t)library};
    bool is_whole = library != CS_NONE, calls_cudnn = step->kind == CS_ITEM_CUDNN || step->kind == CS_ITEM_BATCH_NORM;

    if (step->kind == CS_ITEM_KERNEL) {
        struct cs_kernel_stub *stub = step->content;
        is_whole &= add_need(scripting, &item, stub->module);
        stub->module = cs_map_get(&scripting->numbers, stub->module);
    }
    CS_EACH(helper, scripting->cudnn_helpers)
        is_whole &= !calls_cudnn || add_need(scripting, &item, *helper);
    if (!is_whole || scripting->words.count * sizeof(uint64_t) + step->bytes > MOST_SCRIPT_BYTES)
        return false;
    append_item(scripting, &item, step->content, step->bytes);
    return true;
}

static int earliest_first(const void *left, const void *right)
{
    return CS_COMPARE(((const struct step *)left)->start_ns, ((const struct step *)right)->start_ns);
}

/* Returns how many steps it has. */
static size_t append_script(struct scripting *scripting, struct cs_script_heading heading, uint64_t main_ns)
{
    size_t count = 0;

    append(scripting, &heading, sizeof heading);
    append_libraries(scripting);
    CS_SORT(scripting->steps, earliest_first);
    CS_EACH(step, scripting->steps) {
        if (!step->is_wanted || count == CS_MOST_SCRIPT_STEPS || !append_step(scripting, step))
            continue;
        count++;
        heading.needed_ns = step->start_ns - main_ns;
    }
    heading.magic = CS_SCRIPT_MAGIC;
    heading.bytes = scripting->words.count * sizeof(uint64_t);
    memcpy(scripting->words.items, &heading, sizeof heading);
    return count;
}

void cs_write_script(struct cs_rehearsal *rehearsal, struct cs_script_heading heading, const struct cs_call_log *log,
                     uint64_t pid, uint64_t main_ns)
{
    struct scripting scripting = {0};

    read_log(&scripting, log, pid, main_ns);
    CS_EACH(entry, scripting.entries)
        take_entry(&scripting, *entry);
    struct cs_cudnn_problems problems = cs_find_cudnn_problems(&scripting.backend);
    CS_EACH(problem, problems.all)
        *CS_PUSH(scripting.steps) = (struct step){
            .kind = CS_ITEM_CUDNN,
            .start_ns = problem->start_ns,
            .library = scripting.cudnn,
            .is_wanted = problem->descriptors <= CS_MOST_DESCRIPTORS,
            .content = problem->words.items,
            .bytes = problem->words.count * sizeof(uint64_t),
        };
    bool has_steps = append_script(&scripting, heading, main_ns);
    if (has_steps && scripting.resets) {
        rehearsal->reason = cs_copy("it resets the GPU, which would destroy what the rehearsal is using");
    } else if (has_steps) {
        rehearsal->script = scripting.words.items;
        rehearsal->bytes = scripting.words.count * sizeof(uint64_t);
        scripting.words.items = NULL;
    }
    CS_EACH(problem, problems.all)
        free(problem->words.items);
    CS_EACH(entry, scripting.entries)
        free(*entry);
    free(problems.all.items);
    free(scripting.entries.items);
    free(scripting.steps.items);
    free(scripting.cudnn_helpers.items);
    free(scripting.words.items);
    cs_map_free(&scripting.matmuls);
    cs_map_free(&scripting.numbers);
}
