#include "read/sample_files.h"

#include "base/map.h"
#include "format/cells.h"
#include "root/spawn.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* Four times what the sampler writes. */
#define MOST_BYTES (64 << 20)

#define LONGEST_TICK_NS (2 * CS_SECOND)

#define MOST_LOOKS_FOR_THE_END 1000
#define LOOK_APART_US 2000

/* The two files of one tree have the same name, but for their endings. */
struct files_of_tree {
    char *stem;
    uint64_t directory; /* its hash */
    struct cs_tree tree;
    struct cs_run_events log;
    struct cs_samples_header header;
    struct cs_samples samples;
    bool has_samples;
    const char *problem;
};

struct cs_sample_files {
    pthread_mutex_t lock;
    struct cs_map directories;
    struct cs_map stems;
    struct cs_map joined; /* which tree a trace is in */
    CS_VECTOR(struct files_of_tree *) all;
};

struct cs_sample_files *cs_sample_files_new(void)
{
    struct cs_sample_files *files = cs_alloc(1, sizeof *files);

    pthread_mutex_init(&files->lock, NULL);
    return files;
}

void cs_sample_files_free(struct cs_sample_files *files)
{
    CS_EACH(each, files->all) {
        cs_samples_free(&(*each)->samples);
        cs_cells_free(&(*each)->tree.cells);
        free((*each)->log.all.items);
        free((*each)->stem);
        free(*each);
    }
    free(files->all.items);
    cs_map_free(&files->directories);
    cs_map_free(&files->stems);
    cs_map_free(&files->joined);
    free(files);
}

/* The file's first bytes, as many as size says at most. It is set to how many there were. NULL if there is no
 * such file. */
static uint8_t *read_start(const char *stem, const char *suffix, size_t *size)
{
    struct stat status;
    char *path = cs_format("%s%s", stem, suffix);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), error = errno;
    bool is_plain = descriptor >= 0 && !fstat(descriptor, &status) && S_ISREG(status.st_mode);
    size_t wanted = is_plain ? MIN(*size, (size_t)status.st_size) : 0;
    uint8_t *bytes = cs_alloc(wanted + 1, 1);
    ssize_t length = wanted ? read(descriptor, bytes, wanted) : 0;

    if (descriptor >= 0)
        close(descriptor);
    free(path);
    *size = (size_t)MAX(length, 0);
    if (descriptor >= 0 || error != ENOENT)
        return bytes;
    free(bytes);
    return NULL;
}

static void read_log(struct files_of_tree *files)
{
    size_t size = MOST_BYTES;
    uint8_t *bytes = read_start(files->stem, CS_RUN_LOG_SUFFIX, &size);

    free(files->log.all.items);
    cs_run_events_read(&files->log, bytes, size);
    files->tree.log = bytes ? &files->log : NULL;
    free(bytes);
}

/* Without a launcher, a command returns a moment before its sampler has written the end. */
static bool is_being_finished(const struct files_of_tree *files)
{
    char host[CS_HOST_BYTES] = "", *own = NULL;
    const struct cs_run_events *log = &files->log;

    if (log->is_sampled || !log->sampler || !cs_is_sampler((pid_t)(log->sampler & INT_MAX)))
        return false;
    gethostname(host, sizeof host - 1);
    cs_append(&own, "%s.%u-", host, log->pid);
    bool is_of_this_host = cs_starts_with(cs_basename(files->stem), own);
    free(own);
    return is_of_this_host && kill((pid_t)(log->pid & INT_MAX), 0) && errno == ESRCH;
}

static void read_header(struct files_of_tree *files)
{
    size_t size = sizeof files->header;
    uint8_t *bytes = read_start(files->stem, CS_SAMPLES_SUFFIX, &size);

    if (!bytes)
        return;
    memcpy(&files->header, bytes, size);
    if (size < sizeof files->header || memcmp(files->header.magic, CS_SAMPLES_MAGIC, sizeof files->header.magic) != 0)
        files->problem = "cannot be read as samples, so the host's time may not be divided";
    else if (files->header.version > CS_SAMPLES_VERSION)
        files->problem = "is newer than this coldspot, so the host's time is not divided; upgrade coldspot";
    files->has_samples = !files->problem;
    free(bytes);
}

static void read_cells(struct files_of_tree *files)
{
    size_t size = MOST_BYTES;
    uint8_t *bytes = read_start(files->stem, CS_CELLS_SUFFIX, &size);

    cs_cells_read(&files->tree.cells, (const char *)bytes, size);
    free(bytes);
}

static uint64_t identity_of(uint64_t directory, uint32_t pid, uint64_t start_ns)
{
    return cs_mix(cs_mix(directory, pid), start_ns);
}

static void add_tree(struct cs_sample_files *files, char *stem, uint64_t directory)
{
    struct files_of_tree *added = cs_alloc(1, sizeof *added);

    added->stem = stem;
    added->directory = directory;
    read_log(added);
    for (unsigned look = 0; look < MOST_LOOKS_FOR_THE_END && is_being_finished(added); look++) {
        usleep(LOOK_APART_US);
        read_log(added);
    }
    read_header(added);
    read_cells(added);
    CS_EACH(event, added->log.all)
        if (event->kind == CS_RUN_JOINED)
            cs_map_put(&files->joined, identity_of(directory, event->pid, event->time_ns), files->all.count);
    *CS_PUSH(files->all) = added;
}

/* Names that begin with a dot are what macOS leaves beside each file that it copies. */
static int is_of_a_tree(const struct dirent *entry)
{
    return (cs_ends_with(entry->d_name, CS_SAMPLES_SUFFIX) || cs_ends_with(entry->d_name, CS_RUN_LOG_SUFFIX)) &&
           !cs_starts_with(entry->d_name, "._");
}

static uint64_t list_beside(struct cs_sample_files *files, const char *trace_path)
{
    int length = (int)(cs_basename(trace_path) - trace_path);
    char *path = cs_format("%.*s.", length, trace_path);
    uint64_t hash = cs_mix_text(0, path);
    struct dirent **entries = NULL;
    int count = cs_map_insert(&files->directories, hash) ? scandir(path, &entries, is_of_a_tree, alphasort) : 0;

    for (int i = 0; i < count; i++) {
        char *stem = cs_format("%.*s%s", length, trace_path, entries[i]->d_name);
        *strrchr(stem, '.') = 0;
        if (cs_map_insert(&files->stems, cs_mix_text(0, stem)))
            add_tree(files, stem, hash);
        else
            free(stem);
        free(entries[i]);
    }
    free(entries);
    free(path);
    return hash;
}

static const struct cs_samples *samples_of(struct files_of_tree *files)
{
    size_t size = MOST_BYTES;

    if (files->has_samples && !files->tree.samples) {
        uint8_t *bytes = read_start(files->stem, CS_SAMPLES_SUFFIX, &size);
        size_t start = MIN(files->header.header_bytes, size);
        cs_samples_read(&files->samples, bytes ? bytes + start : NULL, size - start);
        CS_EACH(text, files->samples.texts)
            *text = cs_name_of_cell(&files->tree.cells, *text);
        files->tree.samples = &files->samples;
        free(bytes);
    }
    return files->tree.samples;
}

/* A pid may have been used before, by a process that had ended when the trace began. */
uint32_t cs_sampled_process_of(const struct cs_samples *samples, const struct cs_trace *trace)
{
    const struct cs_sampled_process *all = samples->processes.items;
    size_t began = cs_tick_from(samples, trace->header.start_ns);
    uint32_t latest = samples->buckets ? samples->buckets[trace->header.pid % samples->processes.count] : 0, found = 0;

    for (uint32_t i = latest; i; i = all[i].next_in_bucket) {
        if (all[i].pid != trace->header.pid || !all[i].threads.count)
            continue;
        const struct cs_stretch *then = cs_main_stretch_at(samples, i, began);
        bool had_ended = began == samples->ticks_ns.count || (then && then->state == CS_ENDED);
        found = had_ended ? found : i;
    }
    return found;
}

static bool was_sampling_at(const struct cs_samples *samples, uint64_t time_ns)
{
    const uint64_t *ticks_ns = samples->ticks_ns.items;
    size_t count = samples->ticks_ns.count;

    return count && ticks_ns[0] <= time_ns && cs_excess(time_ns, ticks_ns[count - 1]) < LONGEST_TICK_NS;
}

static struct cs_sampled find_in(struct files_of_tree *files, const struct cs_trace *trace)
{
    uint32_t process = samples_of(files) ? cs_sampled_process_of(&files->samples, trace) : 0;

    return (struct cs_sampled){.samples = process ? &files->samples : NULL, .process = process, .tree = &files->tree};
}

static bool is_named_for_host(const char *path, const char host[CS_HOST_BYTES])
{
    size_t length = strnlen(host, CS_HOST_BYTES);

    return !strncmp(cs_basename(path), host, length) && cs_basename(path)[length] == '.';
}

/* For a process that no log names: one of an older release, or one that could not write there. */
static struct cs_sampled search(struct cs_sample_files *files, uint64_t directory, const char *trace_path,
                                const struct cs_trace *trace)
{
    const char *host = cs_trace_fact(trace, "host");
    struct cs_sampled found = {0};

    CS_EACH(each, files->all) {
        struct files_of_tree *candidate = *each;
        bool is_of_run = !strncmp(candidate->header.run_id, trace->header.run_id, CS_RUN_ID_BYTES);
        bool is_of_host = host ? !strncmp(candidate->header.host, host, CS_HOST_BYTES)
                               : is_named_for_host(trace_path, candidate->header.host);
        if (found.process || !candidate->has_samples || candidate->directory != directory || !is_of_run || !is_of_host)
            continue;
        struct cs_sampled there = find_in(candidate, trace);
        if (there.process || was_sampling_at(&candidate->samples, trace->header.start_ns))
            found = there;
    }
    return found;
}

struct cs_end cs_end_of_trace(const struct cs_tree *tree, const struct cs_trace *trace)
{
    return tree && tree->log ? cs_end_of_process(tree->log, trace->header.pid, trace->header.start_ns)
                             : (struct cs_end){0};
}

static void complete_header(struct cs_trace *trace, struct cs_sampled sampled)
{
    struct cs_file_header *header = &trace->header;
    struct cs_end end = cs_end_of_trace(sampled.tree, trace);

    if (header->flags & CS_FILE_COMPLETE)
        return;
    if (end.kind)
        header->end_ns = end.time_ns;
    else if (sampled.samples)
        header->end_ns = MAX(header->end_ns,
                             cs_time_before(sampled.samples, cs_life_in_ticks(sampled.samples, sampled.process).end));
    if (end.kind == CS_END_EXITED || end.kind == CS_END_REPLACED)
        header->flags |= CS_FILE_COMPLETE;
    else if (end.kind && cs_was_stopped(sampled.tree->log, header->pid, end))
        header->flags |= CS_FILE_COMPLETE | CS_FILE_STOPPED;
}

struct cs_sampled cs_samples_beside(struct cs_sample_files *files, const char *trace_path, struct cs_trace *trace)
{
    pthread_mutex_lock(&files->lock);
    uint64_t directory = list_beside(files, trace_path);
    size_t at = cs_map_get(&files->joined, identity_of(directory, trace->header.pid, trace->header.start_ns));
    struct cs_sampled found =
        at == CS_NONE ? search(files, directory, trace_path, trace) : find_in(files->all.items[at], trace);
    pthread_mutex_unlock(&files->lock);
    complete_header(trace, found);
    if (found.tree)
        cs_name_cells(&found.tree->cells, trace->strings.items, trace->strings.count);
    return found;
}

void cs_sample_files_each_warning(const struct cs_sample_files *files, void (*visit)(const char *message, void *data),
                                  void *data)
{
    CS_EACH(each, files->all) {
        const struct files_of_tree *tree = *each;
        char *message = NULL;
        if (tree->problem || tree->samples.is_damaged)
            message = cs_format("%s" CS_SAMPLES_SUFFIX " %s", tree->stem,
                                tree->problem ? tree->problem : "is damaged; using the samples before the damage");
        else if (tree->tree.log && tree->log.is_damaged)
            message = cs_format("%s" CS_RUN_LOG_SUFFIX " is damaged, so it may not say how the run ended", tree->stem);
        if (message)
            visit(message, data);
        free(message);
    }
}

struct cs_numbers cs_sampled_family(struct cs_sampled sampled)
{
    struct cs_numbers family = {0};

    *CS_PUSH(family.all) = sampled.process;
    for (size_t i = 0; i < family.all.count; i++)
        CS_EACH(child, sampled.samples->processes.items[family.all.items[i]].children)
            *CS_PUSH(family.all) = *child;
    return family;
}
