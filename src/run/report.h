/* A run's report, as typed rows. docs/json.md says what each means. All text in it belongs to the report. */
#pragma once

#include "rules/diagnosis.h"

#include <limits.h>

#define CS_SCHEMA 1
#define CS_NO_RANK LONG_MIN

/* As struct cs_site. Without a stack, both file and module are NULL. */
struct cs_site_row {
    const char *file;
    const char *function;
    const char *module;
    uint64_t position; /* a line, or an offset */
};

struct cs_place {
    struct cs_site_row site;
    const char *code; /* these two may be NULL */
    const char *range;
};

struct cs_frame_row {
    struct cs_site_row site;
    bool is_mine;
};

struct cs_fact_row {
    const char *name;
    const char *value;
};

struct cs_account_row {
    uint64_t ns;
    uint64_t busy_ns;
    uint64_t unknown_ns;
};

/* A row of the run's book. */
struct cs_book_row {
    uint32_t pid;
    enum cs_phase phase;
    enum cs_account account;
    enum cs_activity activity;
    struct cs_account_row time;
};

/* In a stage's name, between what it is a part of and the part. */
#define CS_STAGE_JOINT " > "

/* These two count from the launch. */
struct cs_stage_row {
    const char *name;
    const char *within; /* the functions that it was cut from, as "outer > inner"; NULL if a saved report lacks it */
    uint32_t pid;
    uint64_t start_ns;
    uint64_t ns;
    struct cs_site_row site;
};

struct cs_lane_row {
    uint32_t pid;
    const char *program;
    struct cs_interval life;
    CS_VECTOR(struct cs_interval) legs; /* where it holds the critical path */
};

/* A stretch of the critical path, exactly. It counts from the launch too. */
struct cs_leg_row {
    uint32_t pid;
    const char *program;
    struct cs_interval when;
};

struct cs_cold_event_row {
    uint32_t pid;
    enum cs_kind kind;
    enum cs_cause cause;
    uint64_t start_ns;
    uint64_t ns;
    uint64_t count;
    const char *api;
    const char *description;
    struct cs_place place;
};

/* Where a process's time went, in a few parts. */
enum cs_share {
    CS_SHARE_BEFORE_CUDA,
    CS_SHARE_SETUP,
    CS_SHARE_GPU,
    CS_SHARE_HOST,
    CS_SHARE_COPY,
    CS_SHARE_ALLOCATION,
    CS_SHARE_CALLS,
    CS_SHARE_COLLECTIVE,
    CS_SHARE_EXIT,
    CS_SHARE_COUNT,
};

/* It holds nothing but times, so that it can be scaled as a whole. */
struct cs_overview {
    uint64_t ns;
    uint64_t shares_ns[CS_SHARE_COUNT];
    uint64_t activities_ns[CS_ACTIVITY_COUNT]; /* of the host's two shares */
    uint64_t covered_ns;                       /* by findings */
    uint64_t gpu_ns;                           /* of the rest: the GPU at work */
    struct cs_warm_gain warm;                  /* only of the run */
};

struct cs_load_row {
    const char *path;
    uint64_t start_ns;
    uint64_t ns;
    bool estimated;
};

/* A stretch of the start-up, in which one activity had the most. With none, the time was CUDA's. */
struct cs_activity_row {
    uint64_t start_ns;
    uint64_t ns;
    enum cs_activity activity;
};

/* A function that the host spent time in, with those that it called after it. At depth 0 it is an activity. */
struct cs_flame_row {
    const char *name;
    unsigned depth;
    uint64_t ns;
};

struct cs_startup_row {
    uint64_t ns;
    uint64_t before_cuda_ns;
    uint64_t cuda_start_ns;
    uint64_t first_work_ns;
    struct cs_causes causes;
    uint64_t host_ns;
    uint64_t upload_ns;
    uint64_t download_ns;
    uint64_t wait_ns;
    CS_VECTOR(struct cs_load_row) loads;
    CS_VECTOR(struct cs_activity_row) timeline;
};

struct cs_slow_request_row {
    uint64_t number;
    uint64_t start_ns;
    uint64_t ns;
    const char *part;
    uint64_t part_ns;
    const char *reason;
    struct cs_site_row site;
};

/* As struct cs_requests, with times from the process's start. */
struct cs_requests_row {
    uint64_t count;
    uint64_t first_wait_ns;
    uint64_t busy_ns;
    uint64_t first_ns;
    uint64_t median_ns;
    uint64_t slowest_ns;
    uint64_t idle_in_startup_ns;
    bool is_partial;
    CS_VECTOR(struct cs_slow_request_row) slow;
    CS_VECTOR(struct cs_latency) series;
};

/* What a trace could not keep. */
struct cs_blind_spots {
    uint64_t lost_events;
    uint64_t unplaced_calls;
    bool cold_was_folded;
    bool keys_ran_out;
    const char *unknown_release; /* a library that was left alone, or NULL */
    bool began_late;             /* the process was not preloaded... */
    bool missed_init;            /* ...and had started CUDA by then... */
    bool may_miss_calls;         /* ...or even used it, so that later calls may have escaped */
    bool region_is_blurred;      /* the chosen region's warm calls are in summaries, with others */
};

struct cs_region_row {
    const char *name;
    uint64_t count;
    uint64_t ns;
    uint64_t cold_ns;
    enum cs_cause cause; /* these two are of its costliest set-up */
    struct cs_site_row site;
    bool is_partial;
};

struct cs_process_row {
    uint32_t pid;
    long rank;
    const char *command;
    bool has_other_ranks;
    const char *file;
    const char *run_id;
    const char *host; /* these four may be NULL */
    const char *gpu;
    const char *framework;
    const char *damage;
    CS_VECTOR(struct cs_fact_row) versions;
    CS_VECTOR(struct cs_fact_row) environment;
    bool is_complete;
    bool was_stopped; /* by a signal that asks it to end */
    struct cs_end end;
    size_t seat_part; /* of the run */
    bool submits;     /* anything to the GPU */
    bool shares_gpu;
    bool is_estimated;
    bool is_light; /* its counts of warm calls are estimates too */
    bool is_gpu_measured;
    struct cs_blind_spots blind;
    uint64_t start_epoch_ns;
    uint64_t life_ns; /* with the recorder's time */
    uint64_t wall_ns;
    uint64_t steady_ns;
    uint64_t starved_ns; /* of its loop, with the GPU known to be idle; 0 if that is a lesser part of the loop */
    uint64_t cold_ns;
    uint64_t before_submitting_ns; /* the loop's host time that ended in giving the GPU work */
    uint64_t connecting_ns;        /* set-up in which it also waits for other ranks */
    uint64_t work_calls;
    uint64_t folded_calls;
    bool has_warmup;
    uint64_t warmup_end_ns;
    struct cs_account_row accounts[CS_PHASE_COUNT][CS_ACCOUNT_COUNT];    /* but for the host's... */
    struct cs_account_row activities[CS_PHASE_COUNT][CS_ACTIVITY_COUNT]; /* ...which is here */
    uint64_t ticks;
    uint64_t torn_ticks;
    struct cs_interval sampler; /* when the `run` that sampled it began and ended, on its host's clock */
    struct cs_requests_row requests;
    CS_VECTOR(struct cs_flame_row) flames;
    struct cs_overview overview;
    struct cs_startup_row startup;
    struct cs_device_time device;
    CS_VECTOR(struct cs_cold_event_row) cold_after_warmup;
    CS_VECTOR(struct cs_unfinished) unfinished;
};

/* One process's part in a finding. */
struct cs_sufferer {
    size_t process; /* CS_NONE for one that is not among the report's */
    uint32_t pid;
    long rank;
    size_t part; /* of the run */
    uint32_t team;
    uint64_t cost_ns;
    uint64_t saving_ns;
    uint64_t kept_ns; /* what full caches would spare */
    bool is_job;      /* it works for itself, and does not only start the one that does */
    double counted;   /* the share of those for which the run was waiting */
    struct cs_causes causes;
};

struct cs_inside_row {
    const char *function;
    const char *library;
    uint64_t ns;
};

struct cs_loaded_row {
    const char *name;
    uint64_t ns;
    bool estimated;
};

/* As struct cs_remedy, with its times as multiples of the finding's saving, which the merge may still change. */
struct cs_remedy_row {
    const char *title;
    const char *why_missed;
    double wins;
    double kept;
    unsigned reach;
    bool only_moves;
};

struct cs_finding_row {
    const char *id;
    const char *kind_name; /* a saved report may have kinds that this version lacks */
    enum cs_kind kind;
    enum cs_topic topic;
    enum cs_activity activity;
    const char *title;
    const char *evidence;
    const char *fix;
    const char *timing;
    struct cs_remedy_row remedy;
    struct cs_place place;
    uint64_t cost_ns;
    uint64_t saving_ns;
    uint64_t rank_ns;   /* what findings are sorted by */
    size_t in_sequence; /* how many processes' costs are added up */
    uint32_t overlaps;
    bool is_estimated; /* from a sample of the calls */
    struct cs_causes causes;
    CS_VECTOR(struct cs_frame_row) stack;
    CS_VECTOR(struct cs_loaded_row) loaded;
    CS_VECTOR(struct cs_inside_row) inside;
    CS_VECTOR(uint64_t) configs;             /* their identities */
    CS_VECTOR(struct cs_sufferer) sufferers; /* worst first */
};

struct cs_cure {
    const char *finding; /* its id */
    uint64_t ns;
};

struct cs_action_row {
    const char *title;
    const char *fix;
    const char *cause; /* the title of the finding that it is chosen for */
    uint64_t saving_ns;
    bool only_moves;
    bool recurs;
    bool is_cpu;
    CS_VECTOR(struct cs_cure) cures; /* that finding first, and then the largest */
};

struct cs_note_row {
    enum cs_note_topic topic;
    const char *text;
    struct cs_place place;
    uint64_t saving_ns;
    bool stands_in; /* for processes that had yet to write their traces */
};

struct cs_call_row {
    const char *api;
    const char *library;
    struct cs_api_total total;
};

struct cs_config_row {
    uint64_t identity;
    const char *api;
    const char *library;
    const char *description;
    struct cs_site_row site;
    bool is_incidental; /* a call that only happened to be the one that started something */
    size_t context;
    size_t processes;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t device_ns;
    uint64_t first_ns;
    bool has_warm;
    uint64_t warm_ns;
    uint64_t spread_ns;
    uint64_t penalty_ns;
    struct cs_causes causes;
};

/* Each of the three tables tells its rows apart by some of the first four fields. */
struct cs_transfer_row {
    enum cs_direction direction;
    enum cs_memory memory;
    struct cs_site_row site;
    uint64_t size_bits;
    uint64_t calls;
    uint64_t bytes;
    uint64_t ns;
    uint64_t latency_ns;
    uint64_t waiting_ns;
    struct cs_mean timed;
};

struct cs_transfer_table {
    CS_VECTOR(struct cs_transfer_row) rows;
};

struct cs_slowest {
    size_t process; /* CS_NONE unless several did work */
    uint64_t ns;
    uint64_t typical_ns;
    uint64_t waited_for_ns; /* by the others */
    bool keeps_pace;        /* it is the longest only by chance */
    const char *finding;    /* its id, or NULL */
    struct cs_site_row site;
    const char *reason;
};

/* Working processes that ran one after another. */
struct cs_sequence {
    size_t count;
    uint64_t startup_ns;
};

/* How the run ended, and what of it could not be recorded. */
struct cs_ending {
    struct cs_end end;   /* of its first process */
    const char *failure; /* why the run counts as failed, or NULL */
    CS_VECTOR(const char *) hidden;
};

struct cs_report {
    const char *name;
    const char *command; /* of the first process, or NULL */
    uint64_t launch_epoch_ns;
    uint64_t wall_ns;
    uint64_t ready_ns;
    uint64_t processes_wall_ns; /* from the first that uses CUDA to the last */
    bool has_accounts;          /* one that was saved before these two existed lacks them */
    bool has_book;
    bool ran_nothing; /* on the GPU, and nothing went unseen */
    bool serves;      /* it became ready by waiting for a request */
    CS_VECTOR(struct cs_book_row) book;
    CS_VECTOR(struct cs_stage_row) stages;
    CS_VECTOR(struct cs_lane_row) lanes;
    CS_VECTOR(struct cs_region_row) regions;
    const char *region;   /* the one that it is limited to, or NULL */
    bool may_lack_region; /* some of that one was not recorded */
    CS_VECTOR(struct cs_leg_row) legs;
    struct cs_overview overview;
    size_t unreadable_files;
    size_t longest;       /* the process that holds the others up... */
    size_t slowest_start; /* ...and the one that the start-up is of */
    struct cs_ending ending;
    struct cs_slowest slowest;
    struct cs_sequence sequence;
    const char *rerun; /* the warning that several runs have this id, or NULL */
    CS_VECTOR(const char *) filters;
    CS_VECTOR(const char *) warnings;
    CS_VECTOR(struct cs_process_row) processes;
    CS_VECTOR(struct cs_finding_row) findings;
    CS_VECTOR(struct cs_action_row) actions;
    CS_VECTOR(struct cs_note_row) notes;
    CS_VECTOR(struct cs_call_row) calls;
    CS_VECTOR(struct cs_config_row) configs;
    CS_VECTOR(struct cs_cold_event_row) cold_events;
    struct cs_transfer_table transfers;
    struct cs_transfer_table transfer_totals;
    struct cs_transfer_table transfer_sizes;
    CS_VECTOR(char *) texts;
    struct cs_map text_index;
};

struct cs_report *cs_report_new(void);
void cs_report_free(struct cs_report *report);
void cs_finding_row_free(struct cs_finding_row *finding);

/* From its findings, in place of any that it has. */
void cs_choose_actions(struct cs_report *report);
void cs_actions_free(struct cs_report *report);

/* The answer in one sentence. */
char *cs_verdict_of(const struct cs_report *report);

/* The report's own copy of the text, which equal texts share. NULL for NULL. */
const char *cs_keep(struct cs_report *report, const char *text);

/* The same, and frees the text. */
const char *cs_keep_own(struct cs_report *report, char *text);

/* From the start of the first process that uses CUDA to the end of the last, placed by the wall clock. */
uint64_t cs_wall_of_processes(const struct cs_report *report);

/* The finding that a process ran nothing on the GPU, or NULL. */
const struct cs_finding_row *cs_why_nothing_ran(const struct cs_report *report);

/* "train.py:41", "libfoo.so+0x1a2b", or empty. With full, the whole path. */
char *cs_site_words(const struct cs_site_row *site, bool full);

/* A server's start-up may last until a first request, however long that takes to come. This leaves the waiting out. */
static inline uint64_t cs_own_startup_ns(const struct cs_process_row *process)
{
    return cs_excess(process->startup.ns, process->requests.idle_in_startup_ns);
}

/* Over all phases. */
static inline uint64_t cs_activity_ns(const struct cs_process_row *process, enum cs_activity activity)
{
    uint64_t ns = 0;

    for (unsigned phase = 0; phase < CS_PHASE_COUNT; phase++)
        ns += process->activities[phase][activity].ns;
    return ns;
}

/* Equal for equal sites of one report. */
static inline uint64_t cs_site_hash(const struct cs_site_row *site)
{
    return cs_mix(cs_mix(cs_mix(0, (uintptr_t)site->file), (uintptr_t)site->module), site->position);
}
