#include "record/lane.h"

#include "record/clock.h"
#include "record/define.h"
#include "record/folder.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_CHUNK_BYTES (64 * CS_PAGE_BYTES)

static struct cs_lane *idle_lanes;
static uint32_t last_lane_id;

/* A chunk is half of what came before it, so that the unused end of the last one stays the lesser part. */
static bool grow(struct cs_lane *lane, enum cs_priority priority)
{
    uint64_t bytes = priority == CS_PRIORITY_WARM ? MIN(lane->written_bytes / 2, LARGEST_CHUNK_BYTES) : 0;

    bytes = MAX(bytes - bytes % CS_PAGE_BYTES, CS_PAGE_BYTES);
    cs_lock();
    struct cs_chunk *chunk = cs_file_add_chunk(CS_CHUNK_EVENTS, lane->id, (uint32_t)bytes, priority);
    cs_unlock();
    if (!chunk)
        return false;
    struct cs_chunk *old = lane->chunk;
    chunk->base_ns = lane->last_end_ns;
    lane->chunk = chunk;
    lane->written_bytes += bytes;
    if (old) {
        cs_lane_set_running(lane, old->running_api, old->running_start_ns);
        old->running_api = 0;
        cs_chunk_unmap(old);
    }
    return true;
}

bool cs_lane_make_room(struct cs_lane *lane, bool cold)
{
    if (!lane->folding) {
        /* All lanes fold together. One that went on alone would be unseen by the rest, and leave gaps in their time. */
        if (!cs_folding_has_begun() &&
            (cs_chunk_room(lane->chunk) >= CS_EVENT_MAX_BYTES || grow(lane, CS_PRIORITY_WARM)))
            return true;
        lane->folding = true;
        cs_folding_begin();
    }
    if (!cold || lane->full)
        return false;
    lane->full = cs_chunk_room(lane->chunk) < CS_EVENT_MAX_BYTES && !grow(lane, CS_PRIORITY_COLD);
    return !lane->full;
}

void cs_chunk_put_record(struct cs_chunk *chunk, enum cs_tag tag, const uint64_t *fields, unsigned count)
{
    uint8_t *record = cs_chunk_next(chunk), *out = record + 2;

    for (unsigned i = 0; i < count; i++)
        out = cs_varint_put(out, fields[i]);
    record[0] = (uint8_t)tag;
    record[1] = (uint8_t)(out - record - 2);
    cs_chunk_commit(chunk, out);
}

static void put_record(struct cs_lane *lane, enum cs_tag tag, const uint64_t *fields, unsigned count)
{
    if (cs_lane_make_room(lane, true))
        cs_chunk_put_record(lane->chunk, tag, fields, count);
}

void cs_lane_put_nested(struct cs_lane *lane, uint32_t key_id, const struct cs_timed_call *call, unsigned depth)
{
    const uint64_t fields[] = {key_id, cs_excess(call->start_ns, lane->last_end_ns), call->duration_ns, depth,
                               call->amount};

    if (key_id)
        put_record(lane, CS_TAG_NESTED, fields, CS_COUNT(fields));
}

void cs_lane_put_usage(struct cs_lane *lane, const struct cs_usage *usage)
{
    const uint64_t fields[] = {usage->cpu_ns, usage->major_faults, usage->read_bytes};

    put_record(lane, CS_TAG_USAGE, fields, CS_COUNT(fields));
}

void cs_lane_put_slowly(struct cs_lane *lane, uint32_t key_id, const struct cs_timed_call *call, uint64_t hash,
                        bool cold)
{
    if (key_id && cs_lane_make_room(lane, cold)) {
        cs_lane_append(lane, key_id, call, hash);
        if (lane->folding)
            cs_folder_pass(lane->folder, call);
    } else {
        cs_folder_add(&lane->folder, lane->id, key_id, call);
    }
}

/* It allocates without the lock: in a fork, an allocator's own locks may be taken before ours. */
static struct cs_lane *new_lane(uint64_t now_ns)
{
    struct cs_lane *lane = calloc(1, sizeof *lane);

    cs_lock();
    uint32_t id = lane && last_lane_id + 1 < CS_MAX_LANES ? ++last_lane_id : 0;
    cs_unlock();
    if (!id) {
        free(lane);
        return NULL;
    }
    lane->id = id;
    lane->last_end_ns = now_ns;
    return lane;
}

struct cs_lane *cs_lane_acquire(uint64_t now_ns)
{
    char name[17] = "";

    cs_lock();
    struct cs_lane *lane = idle_lanes;
    if (lane)
        idle_lanes = lane->next_idle;
    cs_unlock();
    if (!lane)
        lane = new_lane(now_ns);
    if (lane) {
        prctl(PR_GET_NAME, name);
        const uint64_t fields[] = {(uint64_t)syscall(SYS_gettid), now_ns, cs_define_string(name)};
        put_record(lane, CS_TAG_THREAD_START, fields, CS_COUNT(fields));
    }
    return lane;
}

void cs_lane_release(struct cs_lane *lane)
{
    uint64_t now_ns = cs_now_ns();

    cs_lane_set_running(lane, 0, 0);
    put_record(lane, CS_TAG_THREAD_EXIT, &now_ns, 1);
    cs_lock();
    lane->next_idle = idle_lanes;
    idle_lanes = lane;
    cs_unlock();
}

void cs_lanes_forget(void)
{
    idle_lanes = NULL;
    last_lane_id = 0;
    cs_folding_forget();
}
