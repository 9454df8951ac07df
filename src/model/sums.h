/* What lies behind some of the host's time, for the words of a finding. */
#pragma once

#include "ledger/ledger.h"

struct cs_package_time {
    const char *name; /* not ended by a zero; empty for the standard library */
    int length;
    uint64_t ns;
};

struct cs_helper_time {
    const struct cs_key *stood;
    uint64_t ns;
};

/* Of some frames, the one whose function had the most time. */
struct cs_top_function {
    uint32_t frame;
    uint64_t ns;
    struct cs_map all_ns;
};

struct cs_program_time {
    const char *name;
    uint64_t ns;
    uint64_t runs; /* that a tick saw */
};

/* Zeroed, it is empty. */
struct cs_host_sum {
    uint64_t ns;
    uint64_t details_ns[CS_DETAIL_COUNT];
    uint64_t direct_ns; /* in an activity that the user's own line began, as an import statement does */
    uint64_t helped_ns;
    uint64_t helpers_import_ns;
    uint64_t on_lock_ns;              /* a library's own */
    uint64_t respawning_ns;           /* in importing what its parent had, as a spawned child does before it starts */
    struct cs_top_function entry;     /* of those that the user's code called */
    struct cs_top_function hottest;   /* of the innermost frames that are not the user's */
    const struct cs_habit_row *habit; /* that had the most, or NULL */
    uint64_t habit_ns;
    CS_VECTOR(struct cs_package_time) packages; /* whose own modules were running; most first */
    CS_VECTOR(struct cs_helper_time) helpers;   /* the lines of those that were waited for; most first */
    CS_VECTOR(struct cs_program_time) programs; /* that were waited for; most first */
    struct cs_map remedies_ns;                  /* the habits', by their words */
    struct cs_map package_index;
    struct cs_map helper_index;
    struct cs_map program_index;
    struct cs_map awaited; /* a bit for each process, 32 to a key */
};

/* Calls visit with each of the entry's moments, and its share of ns. */
void cs_each_moment(const struct cs_host *host, const struct cs_entry *entry, uint64_t ns,
                    void (*visit)(const struct cs_moment *, uint64_t ns, void *data), void *data);

/* Adds so much of the entry. */
void cs_host_sum_add(struct cs_host_sum *sum, struct cs_host *host, const struct cs_entry *entry, uint64_t ns);

/* After the last has been added. */
void cs_host_sum_rank(struct cs_host_sum *sum);

void cs_host_sum_free(struct cs_host_sum *sum);

/* How often the thread came to do what these moments show. They are sorted in passing. */
uint64_t cs_count_episodes(struct cs_host *host, const struct cs_book *book, const struct cs_moment **moments,
                           size_t count);

/* Calls visit once for each activity and innermost frame, with their share of the book. The frame may be 0. */
void cs_each_host_stack(const struct cs_host *host, const struct cs_book *book,
                        void (*visit)(enum cs_activity, uint32_t frame, uint64_t ns, void *data), void *data);

/* CS_NO_ACTIVITY for one that fell in a call. The caller frees them. */
enum cs_activity *cs_activities_by_instant(const struct cs_host *host);
