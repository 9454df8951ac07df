#include "record/memo.h"

#include "record/file.h"

struct cs_memo_slot cs_memo_slots[CS_MEMO_SLOTS];
static uint32_t filled;

bool cs_memo_has_room(void)
{
    return __atomic_load_n(&filled, __ATOMIC_RELAXED) < CS_MEMO_SLOTS / 8 * 5;
}

static void put(uint64_t hash, uint64_t value, bool may_add)
{
    hash |= 1;
    for (uint32_t at = (uint32_t)(hash >> 32);; at++) {
        struct cs_memo_slot *slot = &cs_memo_slots[at % CS_MEMO_SLOTS];
        if (slot->hash && slot->hash != hash)
            continue;
        if (!slot->hash && !may_add)
            return;
        __atomic_store_n(&filled, filled + !slot->hash, __ATOMIC_RELAXED);
        __atomic_store_n(&slot->value, value, __ATOMIC_RELEASE);
        __atomic_store_n(&slot->hash, hash, __ATOMIC_RELEASE);
        return;
    }
}

void cs_memo_put(uint64_t hash, uint64_t value)
{
    put(hash, value, filled < CS_MEMO_SLOTS / 4 * 3);
}

void cs_memo_offer(uint64_t hash, uint64_t value)
{
    if (cs_memo_get(hash) == value)
        return;
    cs_lock();
    put(hash, value, cs_memo_has_room());
    cs_unlock();
}

void cs_memo_clear(void)
{
    if (filled)
        memset(cs_memo_slots, 0, sizeof cs_memo_slots);
    filled = 0;
}
