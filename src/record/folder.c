#include "record/folder.h"

#include "record/file.h"

#include <stdlib.h>

#define MAX_CHUNKS 32
#define LARGEST_CHUNK_BYTES (16 * CS_PAGE_BYTES)
#define TOTAL_ROWS ((CS_TOTALS_BYTES - sizeof(struct cs_chunk)) / sizeof(struct cs_total))

/* Open addressing, with more slots than MAX_CHUNKS can hold summaries. */
#define INDEX_SLOTS 8192U

struct cs_folder {
    struct cs_flow flow;
    unsigned window;
    bool last_window; /* the file has no room for another, so this one runs to the end */
    unsigned chunk_count;
    struct cs_chunk *chunks[MAX_CHUNKS];
    struct cs_summary *index[INDEX_SLOTS];
};

_Static_assert(LARGEST_CHUNK_BYTES / sizeof(struct cs_summary) * MAX_CHUNKS < INDEX_SLOTS, "the index must not fill");

static struct cs_queue queue;
static struct cs_chunk *totals;
static CS_HOT_DATA bool begun;

bool cs_folding_has_begun(void)
{
    return __atomic_load_n(&begun, __ATOMIC_ACQUIRE);
}

void cs_folding_begin(void)
{
    if (cs_folding_has_begun())
        return;
    cs_lock();
    if (!begun) {
        cs_file_set_flag(CS_FILE_FOLDED);
        totals = cs_file_add_chunk(CS_CHUNK_TOTALS, 0, CS_TOTALS_BYTES, CS_PRIORITY_SUMMARY);
        if (totals)
            totals->used = TOTAL_ROWS * sizeof(struct cs_total);
        __atomic_store_n(&begun, true, __ATOMIC_RELEASE);
    }
    cs_unlock();
}

void cs_folding_forget(void)
{
    queue = (struct cs_queue){0};
    totals = NULL;
    begun = false;
}

static void count_in_total(const struct cs_timed_call *call)
{
    cs_folding_begin();
    if (!totals || !call->key->api || call->key->api >= TOTAL_ROWS) {
        cs_file_count_lost(1);
        return;
    }
    struct cs_total *total = (struct cs_total *)(totals + 1) + call->key->api;
    __atomic_fetch_add(&total->calls, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->failed, call->key->status && call->key->role != CS_ROLE_POLL, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->total_ns, call->duration_ns, __ATOMIC_RELAXED);
}

static struct cs_chunk *add_chunk(uint32_t lane, uint32_t bytes)
{
    cs_lock();
    struct cs_chunk *chunk = cs_file_add_chunk(CS_CHUNK_SUMMARIES, lane, bytes, CS_PRIORITY_SUMMARY);
    cs_unlock();
    return chunk;
}

/* A new window begins only if it has room for as many summaries as the old one, so that none goes short. */
static void turn_window(struct cs_folder *folder, uint32_t lane, unsigned window)
{
    uint32_t bytes = sizeof(struct cs_chunk);

    for (unsigned i = 0; i < folder->chunk_count; i++)
        bytes += folder->chunks[i]->used;
    struct cs_chunk *chunk = add_chunk(lane, MIN(roundup(bytes, CS_PAGE_BYTES), LARGEST_CHUNK_BYTES));
    if (!chunk) {
        folder->last_window = true;
        return;
    }
    cs_flow_detach(&folder->flow);
    while (folder->chunk_count)
        cs_chunk_unmap(folder->chunks[--folder->chunk_count]);
    memset(folder->index, 0, sizeof folder->index);
    folder->chunks[folder->chunk_count++] = chunk;
    folder->window = window;
}

static struct cs_summary *add_summary(struct cs_folder *folder, uint32_t lane, uint32_t key_id)
{
    struct cs_chunk *chunk = folder->chunk_count ? folder->chunks[folder->chunk_count - 1] : NULL;

    if (cs_chunk_room(chunk) < sizeof(struct cs_summary)) {
        if (folder->last_window || folder->chunk_count == MAX_CHUNKS)
            return NULL;
        chunk = add_chunk(lane, MIN((folder->chunk_count + 1) * CS_PAGE_BYTES, LARGEST_CHUNK_BYTES));
        folder->last_window = !chunk;
        if (!chunk)
            return NULL;
        folder->chunks[folder->chunk_count++] = chunk;
    }
    struct cs_summary *summary = (struct cs_summary *)cs_chunk_next(chunk);
    summary->bytes_of_record = sizeof *summary;
    summary->key = key_id;
    cs_chunk_commit(chunk, (uint8_t *)(summary + 1));
    return summary;
}

static struct cs_summary *find_summary(struct cs_folder *folder, uint32_t lane, uint32_t key_id, uint64_t now_ns)
{
    unsigned window = cs_window_of(cs_excess(now_ns, cs_file_header()->origin_ns)), at = key_id % INDEX_SLOTS;

    if ((window != folder->window || !folder->chunk_count) && !folder->last_window)
        turn_window(folder, lane, window);
    while (folder->index[at] && folder->index[at]->key != key_id)
        at = (at + 1) % INDEX_SLOTS;
    if (!folder->index[at])
        folder->index[at] = add_summary(folder, lane, key_id);
    return folder->index[at];
}

void cs_folder_add(struct cs_folder **folder, uint32_t lane, uint32_t key_id, const struct cs_timed_call *call)
{
    if (!*folder && key_id)
        *folder = calloc(1, sizeof **folder);
    struct cs_summary *summary = *folder && key_id ? find_summary(*folder, lane, key_id, call->start_ns) : NULL;
    if (summary) {
        cs_summary_fold(summary, call, &(*folder)->flow, &queue);
    } else {
        count_in_total(call);
        cs_folder_pass(*folder, call);
    }
}

void cs_folder_pass(struct cs_folder *folder, const struct cs_timed_call *call)
{
    struct cs_flow none = {0};

    cs_summary_pass(call, folder ? &folder->flow : &none, &queue);
}
