#include "warm/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define VERSION 1
#define MOST_CACHED_FILE_BYTES (512 << 20)

static const char schema[] = "PRAGMA journal_mode = OFF; BEGIN;"
                             "CREATE TABLE plan (version INTEGER, id TEXT);"
                             "CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB, size INTEGER);"
                             "CREATE TABLE reads (file INTEGER, offset INTEGER, length INTEGER);"
                             "CREATE TABLE caches (path BLOB, executable INTEGER, hash INTEGER, content BLOB);";

static const char cuda_schema[] =
    "CREATE TABLE cuda (reason BLOB, command INTEGER);"
    "CREATE TABLE starts (identity INTEGER, forks INTEGER, changes INTEGER, devices INTEGER, flags INTEGER,"
    " forks_later INTEGER, hash INTEGER);"
    "CREATE TABLE rehearsals (reason BLOB, identity INTEGER, hash INTEGER, script BLOB);";

void cs_cuda_plan_free(struct cs_cuda_plan *cuda)
{
    CS_EACH(rehearsal, cuda->rehearsals) {
        free(rehearsal->reason);
        free(rehearsal->script);
    }
    free(cuda->rehearsals.items);
    free(cuda->starts.items);
    free(cuda->reason);
}

void cs_reads_free(struct cs_reads *reads)
{
    CS_EACH(file, reads->files)
        free(file->path);
    free(reads->files.items);
    free(reads->in_order.items);
    *reads = (struct cs_reads){0};
}

bool cs_is_trusted(const struct stat *status)
{
    return (status->st_uid == geteuid() || !status->st_uid) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* SQLite could take a relative name for a URI. */
static char *file_in(const char *directory)
{
    return cs_format("%s%s/" CS_PLAN_FILE, *directory == '/' ? "" : "./", directory);
}

static sqlite3_stmt *prepare(sqlite3 *database, const char *text)
{
    sqlite3_stmt *statement = NULL;

    sqlite3_prepare_v2(database, text, -1, &statement, NULL);
    return statement;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return text ? text : "";
}

static char *why_damaged(sqlite3 *database, int status)
{
    if (status == SQLITE_DONE)
        return NULL;
    return cs_format("it is damaged (%s)", status == SQLITE_ROW ? "a row is wrong" : sqlite3_errmsg(database));
}

static char *why_untrusted(const char *path)
{
    struct stat status;

    if (stat(path, &status))
        return cs_format("%s cannot be read: %m", path);
    if (cs_is_trusted(&status))
        return NULL;
    return cs_format("it holds code, and %s %s", path,
                     status.st_mode & (S_IWGRP | S_IWOTH) ? "can be written by its group or by others"
                                                          : "belongs to another user");
}

static char *read_heading(struct cs_plan *plan)
{
    sqlite3_stmt *row = prepare(plan->database, "SELECT version, id FROM plan");
    int status = row ? sqlite3_step(row) : SQLITE_ERROR;
    char *problem = NULL;

    if (status == SQLITE_ROW && sqlite3_column_int(row, 0) > VERSION)
        problem = cs_copy("a newer coldspot made it");
    else if (status != SQLITE_ROW || strspn(text_at(row, 1), "0123456789abcdef") != sizeof plan->id - 1)
        problem = why_damaged(plan->database, status == SQLITE_DONE ? SQLITE_ROW : status);
    else
        memcpy(plan->id, text_at(row, 1), sizeof plan->id - 1);
    sqlite3_finalize(row);
    return problem;
}

/* A plan is never changed in place, so it needs no locks, which a shared volume may not offer. */
char *cs_plan_open(struct cs_plan *plan, const char *directory)
{
    char *path = file_in(directory);
    char *problem = why_untrusted(directory);

    *plan = (struct cs_plan){0};
    problem = problem ? problem : why_untrusted(path);
    if (!problem && sqlite3_open_v2(path, &plan->database, SQLITE_OPEN_READONLY, "unix-none"))
        problem = cs_format("%s cannot be read: %s", path, strerror(sqlite3_system_errno(plan->database)));
    problem = problem ? problem : read_heading(plan);
    if (problem)
        cs_plan_close(plan);
    free(path);
    return problem;
}

void cs_plan_close(struct cs_plan *plan)
{
    sqlite3_close(plan->database);
    plan->database = NULL;
}

/* Until take refuses one. */
static char *each_row(const struct cs_plan *plan, const char *query, bool (*take)(sqlite3_stmt *, void *), void *data)
{
    sqlite3_stmt *row = prepare(plan->database, query);
    int status = SQLITE_ERROR;

    while (row && (status = sqlite3_step(row)) == SQLITE_ROW && take(row, data))
        ;
    char *problem = why_damaged(plan->database, status);
    sqlite3_finalize(row);
    return problem;
}

static bool take_file(sqlite3_stmt *row, void *data)
{
    struct cs_reads *reads = data;

    *CS_PUSH(reads->files) =
        (struct cs_planned_file){.path = cs_copy(text_at(row, 0)), .size = sqlite3_column_int64(row, 1)};
    return true;
}

static bool take_read(sqlite3_stmt *row, void *data)
{
    struct cs_reads *reads = data;
    struct cs_planned_read read = {
        .file = (size_t)sqlite3_column_int64(row, 0),
        .offset = (uint64_t)sqlite3_column_int64(row, 1),
        .length = (uint64_t)sqlite3_column_int64(row, 2),
    };

    if (read.file >= reads->files.count)
        return false;
    uint64_t size = (uint64_t)MAX(reads->files.items[read.file].size, 0);
    *CS_PUSH(reads->in_order) = read;
    return read.offset <= size && read.length <= size - read.offset;
}

char *cs_plan_load_reads(const struct cs_plan *plan, struct cs_reads *reads)
{
    char *problem = each_row(plan, "SELECT path, size FROM files ORDER BY id", take_file, reads);

    return problem ? problem
                   : each_row(plan, "SELECT file, offset, length FROM reads ORDER BY rowid", take_read, reads);
}

static int64_t hash_of(const char *path, const void *content, size_t bytes)
{
    return (int64_t)XXH3_64bits_withSeed(bytes ? content : "", bytes, cs_mix_text(0, path));
}

static bool take_cuda(sqlite3_stmt *row, void *data)
{
    struct cs_cuda_plan *cuda = data;

    free(cuda->reason);
    cuda->reason = cs_copy(text_at(row, 0));
    cuda->command = (uint64_t)sqlite3_column_int64(row, 1);
    return true;
}

/* A wrong count would start CUDA too soon, so each row has a hash. */
static bool take_start(sqlite3_stmt *row, void *data)
{
    struct cs_cuda_plan *cuda = data;
    struct cs_early_start *start = CS_PUSH(cuda->starts);

    for (int i = 0; i < CS_EARLY_FIELDS; i++)
        start->fields[i] = (uint64_t)sqlite3_column_int64(row, i);
    return hash_of("", start, sizeof *start) == sqlite3_column_int64(row, CS_EARLY_FIELDS);
}

char *cs_plan_load_cuda(const struct cs_plan *plan, struct cs_cuda_plan *cuda)
{
    free(each_row(plan, "SELECT reason, command FROM cuda", take_cuda, cuda));
    if (!cuda->reason)
        return cs_copy("it was made without --cuda; " CS_REMAKE_PLAN);
    return each_row(plan, "SELECT identity, forks, changes, devices, flags, forks_later, hash FROM starts", take_start,
                    cuda);
}

static bool take_rehearsal(sqlite3_stmt *row, void *data)
{
    struct cs_cuda_plan *cuda = data;
    struct cs_rehearsal *rehearsal = CS_PUSH(cuda->rehearsals);
    const void *script = sqlite3_column_blob(row, 3);

    rehearsal->reason = *text_at(row, 0) ? cs_copy(text_at(row, 0)) : NULL;
    rehearsal->identity = (uint64_t)sqlite3_column_int64(row, 1);
    rehearsal->bytes = script ? (size_t)sqlite3_column_bytes(row, 3) : 0;
    rehearsal->script = script ? memcpy(cs_alloc(rehearsal->bytes, 1), script, rehearsal->bytes) : NULL;
    return hash_of("", script, rehearsal->bytes) == sqlite3_column_int64(row, 2);
}

char *cs_plan_load_rehearsals(const struct cs_plan *plan, struct cs_cuda_plan *cuda)
{
    sqlite3_stmt *table = prepare(plan->database, "SELECT 1 FROM sqlite_master WHERE name = 'rehearsals'");
    bool is_absent = table && sqlite3_step(table) == SQLITE_DONE;

    sqlite3_finalize(table);
    return is_absent ? NULL
                     : each_row(plan, "SELECT reason, identity, hash, script FROM rehearsals", take_rehearsal, cuda);
}

static bool write_file(char *path, size_t existing, mode_t mode, const void *content, size_t bytes)
{
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, descriptor = open(path, flags, mode);

    for (char *slash = path + existing; descriptor < 0 && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    descriptor = descriptor < 0 ? open(path, flags, mode) : descriptor;
    if (descriptor < 0)
        return false;
    bool is_written = !bytes || write(descriptor, content, bytes) == (ssize_t)bytes;
    return !close(descriptor) && is_written;
}

struct unpacking {
    const char *into;
    int error;
};

static bool take_cached_file(sqlite3_stmt *row, void *data)
{
    struct unpacking *unpacking = data;
    const char *name = text_at(row, 0);
    const void *content = sqlite3_column_blob(row, 3);
    size_t bytes = (size_t)sqlite3_column_bytes(row, 3);
    char *path = cs_format("%s/%s", unpacking->into, name);
    bool is_sound = hash_of(name, content, bytes) == sqlite3_column_int64(row, 2) &&
                    !strstr(path + strlen(unpacking->into), "/../");

    errno = ENOSPC; /* which a short write does not say */
    if (is_sound &&
        !write_file(path, strlen(unpacking->into), sqlite3_column_int(row, 1) ? 0700 : 0600, content, bytes))
        unpacking->error = errno;
    free(path);
    return is_sound && !unpacking->error;
}

char *cs_plan_unpack(const struct cs_plan *plan, const char *into)
{
    struct unpacking unpacking = {.into = into};
    char *problem = each_row(plan, "SELECT path, executable, hash, content FROM caches", take_cached_file, &unpacking);

    if (!unpacking.error)
        return problem;
    free(problem);
    return cs_format("%s cannot be written: %s", into, strerror(unpacking.error));
}

static bool insert(sqlite3_stmt *row, const char *path, int first, const int64_t *numbers, int count)
{
    if (path)
        sqlite3_bind_blob(row, 1, path, (int)strlen(path), SQLITE_STATIC);
    for (int i = 0; i < count; i++)
        sqlite3_bind_int64(row, first + i, numbers[i]);
    bool is_done = sqlite3_step(row) == SQLITE_DONE;
    sqlite3_reset(row);
    return is_done;
}

static bool put_reads(sqlite3 *database, const struct cs_reads *reads)
{
    sqlite3_stmt *file_row = prepare(database, "INSERT INTO files (path, id, size) VALUES (?, ?, ?)");
    sqlite3_stmt *read_row = prepare(database, "INSERT INTO reads VALUES (?, ?, ?)");
    bool is_good = true;

    CS_EACH(file, reads->files)
        is_good = is_good && insert(file_row, file->path, 2, (int64_t[]){file - reads->files.items, file->size}, 2);
    CS_EACH(read, reads->in_order)
        is_good = is_good && insert(read_row, NULL, 1,
                                    (int64_t[]){(int64_t)read->file, (int64_t)read->offset, (int64_t)read->length}, 3);
    sqlite3_finalize(file_row);
    sqlite3_finalize(read_row);
    return is_good;
}

static bool put_rehearsal(sqlite3 *database, const struct cs_rehearsal *rehearsal)
{
    sqlite3_stmt *row = prepare(database, "INSERT INTO rehearsals VALUES (?, ?, ?, ?)");
    int64_t numbers[] = {(int64_t)rehearsal->identity, hash_of("", rehearsal->script, rehearsal->bytes)};

    sqlite3_bind_blob(row, 4, rehearsal->script, (int)rehearsal->bytes, SQLITE_STATIC);
    bool is_good = insert(row, rehearsal->reason, 2, numbers, 2);
    sqlite3_finalize(row);
    return is_good;
}

static bool put_cuda(sqlite3 *database, const struct cs_cuda_plan *cuda)
{
    bool is_good = !sqlite3_exec(database, cuda_schema, NULL, NULL, NULL);
    sqlite3_stmt *heading = prepare(database, "INSERT INTO cuda VALUES (?, ?)");
    sqlite3_stmt *row = prepare(database, "INSERT INTO starts VALUES (?, ?, ?, ?, ?, ?, ?)");

    is_good = is_good && insert(heading, cuda->reason, 2, (int64_t[]){(int64_t)cuda->command}, 1);
    CS_EACH(start, cuda->starts) {
        sqlite3_bind_int64(row, CS_EARLY_FIELDS + 1, hash_of("", start, sizeof *start));
        is_good = is_good && insert(row, NULL, 1, (const int64_t *)start->fields, CS_EARLY_FIELDS);
    }
    CS_EACH(rehearsal, cuda->rehearsals)
        is_good = is_good && put_rehearsal(database, rehearsal);
    sqlite3_finalize(heading);
    sqlite3_finalize(row);
    return is_good;
}

/* A file that a compiler is still writing is left out, since a part of one could pass for the whole. */
static bool put_cached_file(sqlite3_stmt *row, const FTSENT *file, const char *name)
{
    size_t bytes = (size_t)file->fts_statp->st_size;
    char *content = cs_alloc(bytes + 1, 1);
    int descriptor = open(file->fts_path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool is_good = true;

    if (descriptor >= 0 && read(descriptor, content, bytes + 1) == (ssize_t)bytes) {
        sqlite3_bind_blob(row, 4, content, (int)bytes, SQLITE_STATIC);
        is_good =
            insert(row, name, 2, (int64_t[]){!!(file->fts_statp->st_mode & S_IXUSR), hash_of(name, content, bytes)}, 2);
    }
    if (descriptor >= 0)
        close(descriptor);
    free(content);
    return is_good;
}

static bool put_caches(sqlite3 *database, const char *caches)
{
    sqlite3_stmt *row = prepare(database, "INSERT INTO caches VALUES (?, ?, ?, ?)");
    FTS *tree = fts_open((char *[]){(char *)caches, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool is_good = true;

    for (const FTSENT *file; is_good && tree && (file = fts_read(tree));)
        if (file->fts_info == FTS_F && file->fts_statp->st_size <= MOST_CACHED_FILE_BYTES)
            is_good = put_cached_file(row, file, file->fts_path + strlen(caches) + 1);
    if (tree)
        fts_close(tree);
    sqlite3_finalize(row);
    return is_good;
}

char *cs_plan_save(const char *directory, const char *id, const struct cs_reads *reads, const char *caches,
                   const struct cs_cuda_plan *cuda)
{
    char *path = file_in(directory);
    char *partial = cs_format("%s.%s", path, id), *problem = NULL;
    char *heading = cs_format("%s INSERT INTO plan VALUES (%d, '%s')", schema, VERSION, id);
    sqlite3 *database = NULL;

    if (sqlite3_open_v2(partial, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "unix-none") ||
        sqlite3_exec(database, heading, NULL, NULL, NULL) || !put_reads(database, reads) ||
        (caches && !put_caches(database, caches)) || (cuda && !put_cuda(database, cuda)) ||
        sqlite3_exec(database, "COMMIT", NULL, NULL, NULL))
        problem = cs_copy(sqlite3_errmsg(database));
    sqlite3_close(database);
    if (!problem && rename(partial, path))
        problem = cs_format("%m");
    if (problem)
        unlink(partial);
    free(heading);
    free(partial);
    free(path);
    return problem;
}
