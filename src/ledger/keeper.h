/* What the single calls and the folded ones share while the books are being made. */
#pragma once

#include "ledger/ledger.h"
#include "ledger/sweep.h"

/* Polls that fail this soon after each other are a wait. */
#define CS_SPIN_GAP_NS (50 * CS_US)

/* The most pieces that one call is divided into. */
#define CS_MAX_PIECES 5

struct cs_estimate;

struct cs_keeper {
    struct cs_ledger *ledger;
    struct cs_trace *trace;
    const struct cs_survey *survey;
    struct cs_labels *labels;
    struct cs_open_book book;
    struct cs_sightings sightings;
    struct cs_queues queues;
    struct cs_gpu gpu;
    struct cs_sweep sweep;
    struct cs_estimate *estimate;
};

/* Lays the parts of a split end to end from start_ns. Returns how many pieces there are. */
unsigned cs_cut_pieces(struct cs_keeper *keeper, const struct cs_calls *calls, const struct cs_split *split,
                       uint64_t start_ns, struct cs_piece pieces[CS_MAX_PIECES]);

/* Books a launch that waits for nothing and overlaps nothing, with the short gap before it, and returns true. Otherwise
 * it does nothing. The sweep must have reached the call's start, and no other piece may begin before free_until_ns. */
bool cs_book_plain_launch(struct cs_keeper *keeper, const struct cs_step *step, uint64_t free_until_ns);

/* Books every single call. */
void cs_book_steps(struct cs_keeper *keeper);

/* A full trace's process book is estimated, a stretch at a time. Single calls are booked as ever, and the instants
 * that they leave are shared among the folded ones. */
struct cs_estimate *cs_estimate_new(struct cs_keeper *keeper);
void cs_estimate_free(struct cs_estimate *estimate);

/* When the stretch in hand ends, or UINT64_MAX if none is left. */
uint64_t cs_estimate_due_ns(const struct cs_estimate *estimate);

/* The gap before a single call among folded ones. */
void cs_estimate_add_gap(struct cs_estimate *estimate, const struct cs_step *step, const struct cs_heading *heading,
                         uint64_t ns);

/* Books the stretch in hand, once the sweep has reached its end. */
void cs_estimate_book(struct cs_estimate *estimate);

/* The steps after the calls are booked, in this order. The first divides set-up's entries by cause, and adds their
 * teardown to the spans that recur. */
void cs_divide_by_cause(struct cs_keeper *keeper, const struct cs_scanned *scanned);
void cs_mark_loops(struct cs_keeper *keeper, const struct cs_setup *setup);
void cs_unmark_growth(struct cs_keeper *keeper);
void cs_divide_by_activity(struct cs_keeper *keeper, const struct cs_scanned *scanned);
void cs_book_saving(struct cs_keeper *keeper, const struct cs_scanned *scanned);
void cs_label_copies(struct cs_keeper *keeper, const struct cs_scanned *scanned);

/* Gives the spans that recompile the host time before them, or as much of it as samples have left under their labels.
 */
void cs_keep_compiling_seen(const struct cs_keeper *keeper, const struct cs_scanned *scanned);

/* Whether the lane with this number in its chunks has a thread that submits work. */
static inline bool cs_folded_lane_submits(const struct cs_survey *survey, uint32_t lane)
{
    return !survey->any_submits || cs_map_get(&survey->submitting_lanes, lane) != CS_NONE;
}
