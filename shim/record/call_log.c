#include "record/call_log.h"

#include "format/shared_log.h"

#include <unistd.h>

#define MOST_BYTES_A_PROCESS (12U << 20)
#define MOST_HASHES 8192
#define MOST_PROBES 32

CS_HOT_DATA struct cs_call_log *cs_call_log;

static uint64_t written_bytes;
static uint64_t hashes[MOST_HASHES];

void cs_call_log_join(void)
{
    cs_call_log = cs_map_shared_log(CS_CALL_LOG_VARIABLE, sizeof *cs_call_log, CS_CALL_LOG_MAGIC);
}

bool cs_call_log_is_open(void)
{
    return !__atomic_load_n(&cs_call_log->is_closed, __ATOMIC_RELAXED) &&
           __atomic_load_n(&written_bytes, __ATOMIC_RELAXED) < MOST_BYTES_A_PROCESS;
}

void cs_call_log_put(const struct cs_logged *heading, const void *first, size_t first_bytes, const void *rest,
                     size_t rest_bytes)
{
    size_t bytes = roundup(sizeof *heading + first_bytes + rest_bytes, 8);
    uint64_t at = __atomic_fetch_add(&cs_call_log->claimed, bytes, __ATOMIC_RELAXED);

    __atomic_fetch_add(&written_bytes, bytes, __ATOMIC_RELAXED);
    if (at + bytes > sizeof cs_call_log->entries)
        return;
    struct cs_logged *entry = (struct cs_logged *)(cs_call_log->entries + at);
    *entry = *heading;
    entry->pid = (uint64_t)getpid();
    if (first_bytes)
        memcpy(entry->content, first, first_bytes);
    if (rest_bytes)
        memcpy((char *)entry->content + first_bytes, rest, rest_bytes);
    __atomic_store_n(&entry->bytes, (uint32_t)bytes, __ATOMIC_RELEASE);
}

bool cs_call_log_is_new(uint64_t hash)
{
    for (uint64_t i = 0; i < MOST_PROBES; i++) {
        uint64_t found = 0;
        if (__atomic_compare_exchange_n(&hashes[(hash + i) % MOST_HASHES], &found, hash, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
        if (found == hash)
            break;
    }
    return false;
}
