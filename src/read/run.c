#include "read/run.h"

#include "base/map.h"
#include "base/words.h"
#include "format/run_id.h"
#include "read/trace.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#define HOW_TO_RECORD "record one with: coldspot run -- PROGRAM"

struct member {
    char *path;
    char run_id[CS_RUN_ID_BYTES + 1];
    struct cs_file_header header;
    uint64_t process;  /* the same in every copy of its file */
    uint64_t progress; /* greater in a later copy */
};

struct listing {
    CS_VECTOR(struct member) members;
    CS_VECTOR(char *) errors;
};

/* Beside the run's paths. */
struct taken {
    struct cs_map index;
    CS_VECTOR(uint64_t) progress;
};

static void free_listing(struct listing *listing)
{
    CS_EACH(member, listing->members)
        free(member->path);
    CS_EACH(error, listing->errors)
        free(*error);
    free(listing->members.items);
    free(listing->errors.items);
}

static void add_member(struct listing *listing, const char *path)
{
    struct cs_file_header header;
    struct stat status;
    char *error = NULL;

    if (cs_trace_read_header(path, &header, &error)) {
        *CS_PUSH(listing->errors) = error;
        return;
    }
    struct member *member = CS_PUSH(listing->members);
    member->path = cs_copy(path);
    member->header = header;
    member->process =
        cs_mix(cs_mix(cs_mix(cs_mix(0, header.pid), header.start_ns), header.origin_ns), header.start_epoch_ns);
    member->progress = stat(path, &status) ? 0 : 2 * (uint64_t)status.st_size + !!(header.flags & CS_FILE_COMPLETE);
    memcpy(member->run_id, header.run_id, CS_RUN_ID_BYTES);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    return a->header.start_epoch_ns != b->header.start_epoch_ns
               ? CS_COMPARE(a->header.start_epoch_ns, b->header.start_epoch_ns)
               : strcmp(a->path, b->path);
}

/* Names that begin with a dot are what macOS leaves beside each file that it copies. */
static int list_directory(struct listing *listing, const char *path)
{
    DIR *directory = opendir(path);

    if (!directory)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (cs_ends_with(entry->d_name, CS_TRACE_SUFFIX) && !cs_starts_with(entry->d_name, "._")) {
            char *file = cs_format("%s%s%s", path, cs_ends_with(path, "/") ? "" : "/", entry->d_name);
            add_member(listing, file);
            free(file);
        }
    closedir(directory);
    CS_SORT(listing->members, compare_members);
    return 0;
}

static void name_other_runs(struct cs_run *run, const struct listing *listing, const char *place, const char *taken)
{
    struct cs_map seen = {0};
    char *others = NULL;

    CS_EACH(member, listing->members) {
        size_t count = cs_map_count(&seen);
        if (strcmp(member->run_id, taken) != 0 &&
            cs_map_intern(&seen, cs_mix_text(0, member->run_id), count) == count && count < 8)
            cs_append(&others, "%s%s", count ? ", " : "", member->run_id);
    }
    if (others)
        *CS_PUSH(run->warnings) =
            cs_format("%s holds %zu runs; reading the newest, %s. Choose another with --run: %s%s", place,
                      cs_map_count(&seen) + 1, taken, others, cs_map_count(&seen) > 8 ? ", ..." : "");
    free(others);
    cs_map_free(&seen);
}

/* 0 if it cannot be read. */
static uint64_t host_of(const char *path)
{
    struct cs_trace trace;
    char *error = NULL;
    uint64_t host = 0;

    if (!cs_trace_open(&trace, path, &error)) {
        host = cs_trace_fact(&trace, "host") ? cs_mix_text(1, cs_trace_fact(&trace, "host")) : 0;
        cs_trace_close(&trace);
    }
    free(error);
    return host;
}

/* The host's name lies beyond the header, so it is read only where the headers are alike. */
static uint64_t identity_of(const struct cs_run *run, const struct taken *taken, const struct member *member)
{
    uint64_t identity = cs_mix_text(member->process, member->run_id);
    size_t alike = cs_map_get(&taken->index, identity);

    if (alike == CS_NONE)
        return identity;
    uint64_t host = host_of(member->path), other = host_of(run->paths.items[alike]);
    return host && other && host != other ? cs_mix(identity, host) : identity;
}

/* Of several copies of one process's file, the fullest is read. */
static void take(struct cs_run *run, struct taken *taken, const struct member *member)
{
    size_t at = cs_map_intern(&taken->index, identity_of(run, taken, member), run->paths.count);

    if (at == run->paths.count) {
        *CS_PUSH(run->paths) = NULL;
        (void)CS_PUSH(run->headers);
        *CS_PUSH(taken->progress) = 0;
    } else if (member->progress <= taken->progress.items[at]) {
        return;
    }
    free(run->paths.items[at]);
    run->paths.items[at] = cs_copy(member->path);
    run->headers.items[at] = member->header;
    taken->progress.items[at] = member->progress;
}

static char *why_not_found(const struct listing *listing, const char *place, const char *run_id, int status)
{
    if (listing->members.count)
        return cs_format("%s holds no run %s", place, run_id);
    if (listing->errors.count)
        return cs_copy(listing->errors.items[0]);
    if (status)
        return cs_format("cannot read %s: %s; " HOW_TO_RECORD, place, strerror(-status));
    return cs_format("%s holds no trace (no " CS_TRACE_SUFFIX " file); " HOW_TO_RECORD, place);
}

static int take_place(struct cs_run *run, struct taken *taken, const char *place, const char *run_id, char **error)
{
    struct listing listing = {0};
    int status = list_directory(&listing, place);
    bool found = false;

    run->has_single_files |= status == -ENOTDIR;
    if (status == -ENOTDIR)
        add_member(&listing, place);
    char fitted[CS_RUN_ID_BYTES];
    cs_fit_run_id(fitted, run_id ? run_id : "");
    const char *wanted = run_id ? fitted : NULL;
    if (!wanted && listing.members.count) {
        wanted = listing.members.items[listing.members.count - 1].run_id;
        name_other_runs(run, &listing, place, wanted);
    }
    CS_EACH(member, listing.members) {
        found |= wanted && !strcmp(member->run_id, wanted);
        if (wanted && !strcmp(member->run_id, wanted))
            take(run, taken, member);
    }
    CS_EACH(problem, listing.errors)
        *CS_PUSH(run->warnings) = cs_format("%s; leaving it out", *problem);
    run->unreadable += listing.errors.count;
    if (!found)
        *error = why_not_found(&listing, place, run_id, status);
    free_listing(&listing);
    return found ? 0 : -ENOENT;
}

static uint64_t newest_start(const char *path)
{
    struct listing listing = {0};

    list_directory(&listing, path);
    uint64_t newest =
        listing.members.count ? listing.members.items[listing.members.count - 1].header.start_epoch_ns : 0;
    free_listing(&listing);
    return newest;
}

static char *find_newest(void)
{
    DIR *directory = opendir(".");
    uint64_t newest = 0;
    char *name = NULL;

    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        uint64_t start = entry->d_type == DT_REG || !strcmp(entry->d_name, "..") ? 0 : newest_start(entry->d_name);
        if (start > newest) {
            free(name);
            name = cs_copy(entry->d_name);
            newest = start;
        }
    }
    if (directory)
        closedir(directory);
    return name;
}

int cs_run_find(struct cs_run *run, char *const *places, size_t count, const char *run_id, char **error)
{
    char *newest = count ? NULL : find_newest();
    struct taken taken = {0};
    int status = 0;

    *run = (struct cs_run){0};
    if (!count && !newest) {
        *error = cs_copy("no trace in this directory; " HOW_TO_RECORD);
        return -ENOENT;
    }
    for (size_t i = 0; i < MAX(count, 1) && !status; i++) {
        const char *place = newest ? newest : places[i];
        char *name = cs_printable(place, strlen(place));
        status = take_place(run, &taken, place, run_id, error);
        if (i < 3 || i + 1 == count)
            cs_append(&run->name, "%s%s", !i ? "" : i > 3 ? " ... " : " ", name);
        free(name);
    }
    free(newest);
    cs_map_free(&taken.index);
    free(taken.progress.items);
    if (status)
        cs_run_free(run);
    return status;
}

void cs_run_free(struct cs_run *run)
{
    CS_EACH(path, run->paths)
        free(*path);
    CS_EACH(warning, run->warnings)
        free(*warning);
    free(run->paths.items);
    free(run->headers.items);
    free(run->warnings.items);
    free(run->name);
    *run = (struct cs_run){0};
}
