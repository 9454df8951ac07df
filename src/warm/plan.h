/* A plan: one SQLite file, with what a start reads and the caches that it filled. docs/warm.md has the schema. */
#pragma once

#include "base/memory.h"
#include "warm/early_start.h"

#include <stdbool.h>
#include <sys/stat.h>

#define CS_PLAN_FILE "plan.db"
#define CS_PLAN_ID_BYTES 17
#define CS_REMAKE_PLAN "delete it, and the next start makes a new one"

struct cs_planned_file {
    char *path;
    int64_t size; /* CS_A_DIRECTORY for one */
};

#define CS_A_DIRECTORY (-1)

/* With no length, the file is only looked up. */
struct cs_planned_read {
    size_t file;
    uint64_t offset;
    uint64_t length;
};

struct cs_reads {
    CS_VECTOR(struct cs_planned_file) files;
    CS_VECTOR(struct cs_planned_read) in_order;
};

void cs_reads_free(struct cs_reads *reads);

/* What the thread does after it has started the driver, for the processes with this identity. */
struct cs_rehearsal {
    uint64_t identity;
    char *reason; /* why there is no script, or NULL */
    void *script;
    size_t bytes;
};

/* The part that --cuda adds. */
struct cs_cuda_plan {
    uint64_t command; /* its hash */
    CS_VECTOR(struct cs_early_start) starts;
    char *reason; /* why there are none */
    CS_VECTOR(struct cs_rehearsal) rehearsals;
};

void cs_cuda_plan_free(struct cs_cuda_plan *cuda);

struct cs_plan {
    struct sqlite3 *database;
    char id[CS_PLAN_ID_BYTES];
};

/* Whether only this user and root could have written the file or directory. */
bool cs_is_trusted(const struct stat *status);

/* Each of the rest returns NULL, or what went wrong. */

char *cs_plan_open(struct cs_plan *plan, const char *directory);
void cs_plan_close(struct cs_plan *plan);

char *cs_plan_load_reads(const struct cs_plan *plan, struct cs_reads *reads);

char *cs_plan_load_cuda(const struct cs_plan *plan, struct cs_cuda_plan *cuda);

/* An older plan has none. */
char *cs_plan_load_rehearsals(const struct cs_plan *plan, struct cs_cuda_plan *cuda);

/* Writes the caches' files beneath an empty directory. */
char *cs_plan_unpack(const struct cs_plan *plan, const char *into);

/* Takes every regular file beneath caches, which may be NULL, as may cuda. The plan appears whole or not at all. */
char *cs_plan_save(const char *directory, const char *id, const struct cs_reads *reads, const char *caches,
                   const struct cs_cuda_plan *cuda);
